"""A fixed cap delivers cap / RTT: 180 ms, 100 Mbit/s."""
from rig import K, M

from .tables import at_least, figure, median, table, unjudged
from .transfers import LONG, Case, goodputs

CAPS = {"256K": 256 * K, "512K": 512 * K, "1M": M, "2M": 2 * M, "4M": 4 * M}
# Where the published figure is a range, its middle.
OPENBSD_2011 = {"256K": 1.5, "512K": 2.75, "1M": 5.5, "2M": 8.0, "4M": 8.0}
SERIES = {f"{side}, {cc}": (side, cc) for side in ("send", "recv") for cc in ("cubic", "bbr")}
LINE_MB_PER_S = LONG["mbit"] / 8 * 1448 / 1500


def ideal(cap):
    return min(cap / LONG["rtt_ms"] / 1000, LINE_MB_PER_S)


def case(cap, side, cc):
    inside = ("sender",) if side == "send" else ("receiver",)
    return Case(LONG, cc, (f"--{side}-cap", cap) if cap else (), inside)


def run(effort):
    # In this order each batch mixes slow flows with fast ones.
    cases = {(cap, name): case(cap, *series)
             for name, series in SERIES.items() for cap in [*CAPS, None]}
    # BBR pauses every ten seconds, so that is the shortest fair window.
    rates = goodputs(cases, effort, at_once=8, warm_up=5, seconds=10)
    rows = []
    for cap, size in CAPS.items():
        cells = [figure(rates[cap, name]) for name in SERIES]
        worst = figure(min(map(median, cells)) / ideal(size))
        rows.append([cap, figure(OPENBSD_2011[cap]), figure(ideal(size)), *cells,
                     *at_least(worst, 0.9)])
    rows.append(["no agent", "", figure(LINE_MB_PER_S),
                 *(figure(rates[None, name]) for name in SERIES), *unjudged("")])
    return [table("caps", "Goodput in MB/s against cap: 180 ms, 100 Mbit/s",
                  ["Cap", "OpenBSD 2011", "Ideal", *SERIES, "Worst / ideal", "Target", ""], rows)]
