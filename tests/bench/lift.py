"""Lifting a long fat flow past the sender's sysctls: 180 ms, 1 Gbit/s."""
from rig import M

from .tables import at_least, figure, judged, median, ratios, table, unjudged
from .transfers import Case, goodputs

LINK = {"rtt_ms": 180, "mbit": 1000, "mtu": 9000}
ROOMY_RECEIVER = {"tcp_rmem": f"4096 131072 {128 * M}"}
DEFAULTS, BY_HAND, OUTSIDE = "defaults", "`tcp_wmem` raised to 64M", "outside the cgroup"
FIXED, AUTO = "`--send-cap 32M`", "`--send-cap auto`"
SETTINGS = {
    DEFAULTS: {},
    BY_HAND: {"sender_sysctls": {"tcp_wmem": f"4096 16384 {64 * M}"}},
    FIXED: {"policy": ("--send-cap", "32M"), "inside": ("sender",)},
    AUTO: {"policy": ("--send-cap", "auto"), "inside": ("sender",)},
    OUTSIDE: {"policy": ("--send-cap", "32M"), "inside": ()},
}


def rows_for(cc, rates):
    def against(name, baseline):
        return figure(ratios(rates[name, cc], rates[baseline, cc]), "×")

    def row(name, baseline, verdict):
        return [cc, name, figure(rates[name, cc]), baseline, *verdict]

    yield row(DEFAULTS, "", unjudged(""))
    yield row(BY_HAND, DEFAULTS, unjudged(against(BY_HAND, DEFAULTS)))
    for name in FIXED, AUTO:
        yield row(name, DEFAULTS, at_least(against(name, DEFAULTS), 5))
        yield row(name, "raised", at_least(against(name, BY_HAND), 0.9))
    change = against(OUTSIDE, DEFAULTS)
    yield row(OUTSIDE, DEFAULTS, judged(change, "0.9 to 1.1 ×", 0.9 <= median(change) <= 1.1))


def run(effort):
    cases = {(name, cc): Case(LINK, cc, receiver_sysctls=ROOMY_RECEIVER, **settings)
             for cc in ("cubic", "bbr") for name, settings in SETTINGS.items()}
    rates = goodputs(cases, effort, at_once=5, warm_up=8, seconds=10)
    return [table("lift", "Lifting: 180 ms, 1 Gbit/s, MTU 9000",
                  ["Control", "Sender", "MB/s", "Against", "Ratio", "Target", ""],
                  [row for cc in ("cubic", "bbr") for row in rows_for(cc, rates)])]
