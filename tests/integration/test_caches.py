"""What BPF remembers of cgroups and policies, as bpftool sees it."""
import contextlib
import json
import re
from pathlib import Path

from rig import reset, run, sockfit, wait_until
from rig.config import Config


def bpftool_map(verb, map_id):
    return json.loads(run("bpftool", "-j", "map", verb, "id", map_id).stdout)


def map_named(agent, name):
    for info in Path(f"/proc/{agent.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found = re.search(r"map_id:\s*(\d+)", info.read_text())
            if found and bpftool_map("show", found[1])["name"] == name:
                return found[1]


def cgroup_ids(map_id):
    return sorted(int.from_bytes([int(byte, 16) for byte in entry["key"][:8]], "little")
                  for entry in bpftool_map("dump", map_id))


def test_removed_cgroups_and_old_policies_are_forgotten(lab, target, tmp_path):
    host = lab.host()
    agent = lab.agent("run", target, "-c", Config(tmp_path, "[rule a]\ncgroup = job*\nmss = auto"))
    paths, rules = map_named(agent, "cgroups"), map_named(agent, "cgroup_rules")
    jobs = [target.child(f"job{number}") for number in range(5)]
    ids = [job.path.stat().st_ino for job in jobs]
    for job in jobs:
        connection = lab.connect(host.within(job), host.within(job))
        agent.flow(connection.client, rule="a")
        for sock in connection.client, connection.server, connection.listener:
            reset(sock)
    assert cgroup_ids(rules) == ids and set(ids) <= set(cgroup_ids(paths))

    for job in jobs[1:]:
        job.remove()
    lab.connect(host.within(jobs[0]), host.within(jobs[0]))
    sockfit("reload", target, check=True)
    wait_until(lambda: cgroup_ids(rules) == ids[:1] and set(ids) & {*cgroup_ids(paths)} == {ids[0]},
               "one entry in each cache", step=0.5)
