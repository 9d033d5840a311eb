"""Ten minutes of churn, reloads, and namespaces and cgroups that come and go."""
import itertools
import json
import time

import rig
from rig import K, Lab, sockfit

from . import agents, meters
from .loads import Load, crowd
from .tables import figure, judged, table
from .transfers import Flows

SECONDS, CHECKPOINTS = 600, 10
CAPS = "auto", "256K", "8M", "off"
HASH_MAP_TYPES = {"1", "5", "9", "10"}  # hash and LRU hash, each plain and per CPU
# How far the second half's highest reading may exceed the first half's.
ALLOWANCES = {"Resident, MB": 0.5, "Descriptors": 0, "Entries in hash maps": 0, "BPF maps, MB": 0.1}


def write_rules(path, cap):
    path.write_text(f"[rule all]\nmss = auto\nsend_cap = {cap}\nrecv_cap = {cap}\n")


def visit(target, config, number):
    """A container starts, holds connections, has a flow lifted, sees a reload, and goes."""
    with Lab() as lab:
        cgroup = target.child(f"visitor-{number}")
        lab.cleanup.callback(cgroup.remove)
        near, far = lab.delayed(rtt_ms=20, mbit=50)
        near.sysctl("net.ipv4.tcp_wmem", f"4096 16384 {64 * K}")
        held = crowd(near.within(cgroup), 200)
        flows = Flows(near.within(cgroup), far.within(cgroup))
        time.sleep(0.5)
        write_rules(config, CAPS[number % len(CAPS)])
        sockfit("reload", target, check=True)
        time.sleep(0.5)
        flows.end()
        held.end()


def checkpoint(tally):
    """Taken at rest, so that what remains is what was kept."""
    for _ in range(3):
        tally.wait_for(lambda status: status["flows"] == 0)
    pid = tally.agent.pid
    entries = sum(len(json.loads(rig.run("bpftool", "-j", "map", "dump", "id", map_id).stdout))
                  for map_id, info in meters.bpf_maps(pid).items()
                  if info["map_type"] in HASH_MAP_TYPES)
    descriptors = min(len(meters.descriptors(pid)) for _ in range(20))
    return meters.resident_mb(pid), descriptors, entries, meters.bpf_map_mb(pid)


def flatness(name, readings):
    half = len(readings) // 2
    growth = max(readings[half:]) - max(readings[:half])
    return [name, figure(readings[0]), figure(readings[half - 1]), figure(readings[-1]),
            *judged(figure(round(growth, 3)), f"≤ {ALLOWANCES[name]}", growth <= ALLOWANCES[name])]


def run(effort):
    with Lab() as lab:
        target, config = lab.cgroup("target"), agents.scratch(lab) / "rules.conf"
        write_rules(config, CAPS[0])
        tally = agents.Tally(lab, "run", target, "--config", config, interval="250ms")
        churn = Load(lab.host().within(target.child("churn")), "spin", "connections", "-p", 1000)
        period = 2 if effort.quick else SECONDS / CHECKPOINTS
        visits, readings = itertools.count(), []
        for _ in range(2 if effort.quick else CHECKPOINTS):
            churn.tell(int(period * 1000))
            end = time.monotonic() + period
            while time.monotonic() < end:
                visit(target, config, next(visits))
            churn.answer()
            readings.append(checkpoint(tally))
        totals = {"closes": tally.closes, "lost closes": tally.status["lost_closes"],
                  "reloads, each with new namespaces and a new cgroup": next(visits)}
    return [
        table("soak", "Ten-minute soak",
              ["Reading", "Minute 1", "Minute 5", "Minute 10", "Growth in the second half",
               "Target", ""], [flatness(*pair) for pair in zip(ALLOWANCES, zip(*readings))]),
        table("soak-work", "What the soak did", ["Event", "Count"],
              [[name, figure(count)] for name, count in totals.items()]),
    ]
