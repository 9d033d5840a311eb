"""The CPU that one round of samples takes, against ss."""
import statistics
import time

from rig import Lab, sockfit, wait_until

from . import agents, meters
from .loads import crowd
from .tables import at_least, at_most, figure, table, unjudged

SIZES = 1000, 10_000, 100_000
INTERVAL = 1  # the default, so that each round also pays for a second of the agent's idling


def bytes_per_round(target, sockets):
    output = sockfit("watch", target, "--once", "--format", "json", check=True).stdout
    if (flows := output.count('"type":"flow"')) != sockets:
        raise RuntimeError(f"a round has {flows} flows of {sockets}")
    return len(output)


def sockfit_ms(target, sockets, effort):
    """All of the agent's CPU for each interval. The bytes written prove that the round was made."""
    expected = bytes_per_round(target, sockets)
    with Lab() as lab:
        pid = agents.discarding(lab, "watch", target).pid
        wait_until(lambda: meters.bytes_written(pid) > 0.9 * expected, "the first round")
        time.sleep(INTERVAL / 4)
        samples = []
        for _ in effort.runs(5):
            cpu, written = meters.cpu_seconds(pid), meters.bytes_written(pid)
            time.sleep(INTERVAL)
            samples.append((meters.cpu_seconds(pid) - cpu) * 1000)
            if not effort.quick and abs((meters.bytes_written(pid) - written) / expected - 1) > 0.2:
                raise RuntimeError("an interval did not hold exactly one round")
        return samples


def ss_ms(host, effort, *conditions):
    """Less the cost of starting the program, which an agent pays only once."""
    launch = statistics.median(meters.command_cpu_seconds(host, "ss", "-V") for _ in range(5))
    return [(meters.command_cpu_seconds(host, "ss", "-tinmH", *conditions) - launch) * 1000
            for _ in effort.runs(5)]


def compared(name, ours, theirs, bound):
    saving = figure([statistics.median(theirs) / each for each in ours], "×")
    return [name, figure(ours), figure(theirs), *at_least(saving, bound)]


def all_ours(sockets, effort):
    with Lab() as lab:
        host, target = lab.host(), lab.cgroup("target")
        crowd(host.within(target), sockets)
        return sockfit_ms(target, sockets, effort), ss_ms(host, effort)


def few_among_many(effort):
    with Lab() as lab:
        host, target = lab.host(), lab.cgroup("target")
        crowd(host.within(lab.cgroup("others")), effort.count(100_000))
        crowd(host.within(target), 100)
        return sockfit_ms(target, 100, effort), ss_ms(host, effort, "cgroup", target)


def spread_out(effort):
    with Lab() as lab:
        target, namespaces = lab.cgroup("target"), effort.count(100)
        for _ in range(namespaces):
            crowd(lab.host().within(target), 100)
        return sockfit_ms(target, namespaces * 100, effort)


def run(effort):
    costs = {size: all_ours(effort.count(size), effort) for size in SIZES}
    rows = [compared(f"{size:,} sockets", *costs[size], 6) for size in SIZES]
    rows.append(compared("100 of ours among 100,000", *few_among_many(effort), 50))

    def growth(name, samples, bound):
        ratio = figure([each / statistics.median(costs[10_000][0]) for each in samples], "×")
        return [name, figure(samples), *at_most(ratio, bound)]

    return [
        table("rounds", "CPU for one round of samples",
              ["Sockets", "sockfit, ms", "`ss`, ms", "Less CPU by", "Target", ""], rows),
        table("growth", "Growth of that cost",
              ["Sockets", "sockfit, ms", "Ratio", "Target", ""],
              [["10,000 in one namespace", figure(costs[10_000][0]), *unjudged("")],
               growth("10,000 in 100 namespaces", spread_out(effort), 2),
               growth("100,000 in one namespace", costs[100_000][0], 10)]),
    ]
