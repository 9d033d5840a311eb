"""Comparing the cost of two loads by letting them share one CPU.

The scheduler swaps them every few milliseconds, so both meet the same clock speed, caches and
neighbours. Runs made one after the other differ by 10% on a virtual machine; these, by about 1%.
"""
from .loads import Load
from .meters import pinned_to


def contender(host, *arguments):
    return Load(host, "spin", *arguments, prefix=pinned_to(0))


def duel(contenders, effort, runs, seconds):
    """For each contender, its answers, with `rate` added: work per second of CPU."""
    answers = [[] for _ in contenders]
    for _ in effort.runs(runs):
        for each in contenders:
            each.tell(int(effort.seconds(seconds) * 1000))
        for each, kept in zip(contenders, answers):
            answer = each.answer()
            kept.append({**answer, "rate": answer["work"] / answer["cpu_seconds"]})
    return answers


def rates(answers):
    return [answer["rate"] for answer in answers]
