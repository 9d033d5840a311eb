"""`auto` at both ends of a flow, against no agent."""
import dataclasses
import statistics

from rig import Lab

from .tables import at_least, figure, ratios, table, unjudged
from .transfers import AUTO, LONG, Case, Transfer, goodputs, measure

CONTROLS = "cubic", "bbr"
TURNS = 12
VETH, NULL, RIVAL = "bulk, 0 ms (veth)", "null control, veth", "rival, 90 ms queue"


def gigabit(rtt_ms):
    return {"rtt_ms": rtt_ms, "mbit": 1000, "mtu": 9000}


FAST = {
    "bulk, 1 ms": Case(gigabit(1)),
    "bulk, 5 ms": Case(gigabit(5)),
    "bulk, 20 ms": Case(gigabit(20)),
    "sendfile, 4 ms": Case(gigabit(4), job="sendfile"),
    "10 MB/s, then 100; 4 ms": Case(gigabit(4), pacing=(10_000_000, 100_000_000)),
}
# Several flows each, where one alone is at the mercy of chance.
SLOW = {
    "bulk, 180 ms": Case(LONG),
    "1% loss, 20 ms": Case({"rtt_ms": 20, "mbit": 100, "loss_percent": 1}, flows=4),
    "small requests, 2 ms": Case({"rtt_ms": 2, "mbit": 100}, job="answer"),
    RIVAL: Case({"rtt_ms": 2, "mbit": 50, "queue_ms": 90}, rival=True),
}


def variants(cases):
    return {(name, cc, tuned): dataclasses.replace(case, cc=cc, policy=AUTO if tuned else ())
            for cc in CONTROLS for name, case in cases.items() for tuned in (False, True)}


def short_transfer(transfer):
    flows = transfer.start()
    rate, = measure([flows], 0.05, 0.05)
    flows.end()
    return rate


def over_veth(cc, effort):
    """These take both CPUs, so they take turns. One turn can differ from the next by half."""
    policies = {(VETH, cc, False): (), (VETH, cc, True): AUTO, (NULL, cc, True): ()}
    rates = {key: [] for key in policies}
    with Lab() as first, Lab() as second, Lab() as third:
        transfers = [Transfer(lab, Case({}, cc, policy))
                     for lab, policy in zip((first, second, third), policies.values())]
        for _ in effort.runs(5):
            turns = [[short_transfer(each) for each in transfers] for _ in effort.runs(TURNS)]
            for key, samples in zip(policies, zip(*turns)):
                rates[key].append(statistics.mean(samples))
    return {**rates, (NULL, cc, False): rates[VETH, cc, False]}


def run(effort):
    rates = {key: samples for cc in CONTROLS for key, samples in over_veth(cc, effort).items()}
    rates |= goodputs(variants(FAST), effort, at_once=4, warm_up=1, seconds=1.5)
    rates |= goodputs(variants(SLOW), effort, at_once=8, warm_up=6, seconds=10)
    rows = []
    for name in VETH, NULL, *FAST, *SLOW:
        for cc in CONTROLS:
            untuned, tuned = rates[name, cc, False], rates[name, cc, True]
            ratio = figure(ratios(tuned, untuned), "×")
            verdict = (unjudged(ratio) if name == NULL
                       else at_least(ratio, 0.85 if name == RIVAL else 0.95))
            rows.append([name, cc, figure(untuned), figure(tuned), *verdict])
    return [table("harm", "No harm from auto",
                  ["Case", "Control", "Untuned, MB/s", "`auto`, MB/s", "Ratio", "Target", ""],
                  rows)]
