"""Memory, start-up, mass closes and responsiveness with 100,000 sockets."""
import http.client
import time

from rig import Lab, sockfit

from . import agents, meters
from .loads import crowd
from .tables import at_most, exactly, figure, table

METRICS_PORT = 9464


def timed(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def start_up(verb, target, sockets):
    """Seconds to the first record; then, after two rounds, MB: resident, in maps, in new slab."""
    with Lab() as lab:
        slab, start = meters.slab_mb(), time.monotonic()
        tally = agents.Tally(lab, verb, target)
        seconds = time.monotonic() - start
        for _ in range(2):
            tally.wait_for(lambda status: status["flows"] == sockets)
        pid = tally.agent.pid
        return seconds, meters.resident_mb(pid), meters.bpf_map_mb(pid), meters.slab_mb() - slab


def footprint_rows(target, sockets, most_seconds, most_mb, effort):
    for verb in "watch", "run":
        seconds, resident, maps, slab = map(
            list, zip(*(start_up(verb, target, sockets) for _ in effort.runs(3))))
        yield [f"`{verb}`", f"{sockets:,}", *at_most(figure(seconds, "s"), most_seconds),
               *at_most(figure(resident, "MB"), most_mb), figure(maps, "MB"),
               figure([round(max(0, each)) for each in slab], "MB")]


def scrape(host):
    with host.entered():
        connection = http.client.HTTPConnection(host.ipv4, METRICS_PORT)
        connection.request("GET", "/metrics")
    if b"sockfit_" not in connection.getresponse().read():
        raise RuntimeError("the scrape holds no metrics")
    connection.close()


def overrun_rows(target, effort):
    """An interval of 10 ms is far too short for this many flows."""
    with Lab() as lab:
        host, config = lab.host(), agents.scratch(lab) / "rules.conf"
        config.write_text("[rule all]\nsend_cap = auto\n")
        with host.entered():
            tally = agents.Tally(lab, "run", target, "--config", config, "--listen",
                                 f"{host.ipv4}:{METRICS_PORT}", interval="10ms")
        tally.wait_for(lambda status: status["skipped_samples"] or effort.quick)
        waits = {
            "scrape": [timed(lambda: scrape(host)) for _ in effort.runs(5)],
            "`sockfit reload`": [timed(lambda: sockfit("reload", target, check=True))
                                 for _ in effort.runs(3)],
            "SIGTERM to exit, undo included": [timed(tally.agent.stop)],
        }
    return [[name, *at_most(figure(seconds, "s"), 1)] for name, seconds in waits.items()]


def mass_close(sockets, stalled):
    with Lab() as lab:
        target = lab.cgroup("target")
        tally = agents.Tally(lab, "watch", target)
        held = crowd(lab.host().within(target), sockets)
        tally.wait_for(lambda status: status["flows"] == sockets)
        if stalled:
            tally.stall()
        held.end()
        if stalled:
            time.sleep(2)
            tally.resume()
        # A status overtakes the closes that wait in the queue.
        written = None
        while written != tally.closes:
            written = tally.closes
            for _ in range(2):
                lost = tally.wait_for(lambda status: status["flows"] == 0)["lost_closes"]
        return tally.closes, lost, meters.resident_mb(tally.agent.pid, peak=True)


def close_row(sockets, stalled, effort):
    written, lost, peak = map(list, zip(*(mass_close(sockets, stalled) for _ in effort.runs(2))))
    counted = [sum(pair) for pair in zip(written, lost)] if stalled else written
    return ["stalled" if stalled else "fast", figure(written), figure(lost), figure(peak, "MB"),
            "written + lost" if stalled else "written", *exactly(figure(counted), sockets)]


def run(effort):
    sockets = effort.count(100_000)
    with Lab() as lab:
        target = lab.cgroup("target")
        footprint = list(footprint_rows(target, 0, 0.3, 12, effort))
        crowd(lab.host().within(target), sockets)
        footprint += footprint_rows(target, sockets, 2, 128, effort)
        overrun = overrun_rows(target, effort)
    return [
        table("footprint", "Start-up and memory",
              ["Verb", "Sockets", "First record", "Target", "", "Resident", "Target", "",
               "BPF maps", "New slab"], footprint),
        table("overrun", "Waits while rounds of 100,000 flows overrun a 10 ms interval",
              ["Request", "Wait", "Target", ""], overrun),
        table("closes", "100,000 sockets close at once",
              ["Reader", "Written", "`lost_closes`", "Peak resident", "Counted", "Count", "Target",
               ""], [close_row(sockets, stalled, effort) for stalled in (False, True)]),
    ]
