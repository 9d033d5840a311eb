"""Goodput against cap as an SVG, with both axes logarithmic so that cap / RTT is a line."""
import math

from . import caps
from .tables import median

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 680, 380, 60, 480, 40, 330
LOWEST, HIGHEST = 1, 16
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]


def x_of(cap):
    return LEFT + 20 + (RIGHT - LEFT - 40) * (math.log(cap / min(caps.CAPS.values()))
                                              / math.log(max(caps.CAPS.values())
                                                         / min(caps.CAPS.values())))


def y_of(rate):
    return BOTTOM - (BOTTOM - TOP) * math.log(max(rate, LOWEST) / LOWEST, HIGHEST / LOWEST)


def text(x, y, words, anchor="middle"):
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def line(points, colour, dashes="none", width=1.5):
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return (f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
            f'stroke-dasharray="{dashes}"/>')


def axes():
    yield text((LEFT + RIGHT) / 2, 22, "Goodput in MB/s over 180 ms and 100 Mbit/s")
    yield text((LEFT + RIGHT) / 2, BOTTOM + 40, "cap")
    for rate in (1, 2, 4, 8, 16):
        yield line([(LEFT, y_of(rate)), (RIGHT, y_of(rate))], "#dddddd", width=1)
        yield text(LEFT - 8, y_of(rate) + 4, rate, "end")
    for name, cap in caps.CAPS.items():
        yield text(x_of(cap), BOTTOM + 20, name)


def series(slot, name, rates, colour, dashes="none"):
    points = [(x_of(cap), y_of(rate)) for cap, rate in zip(caps.CAPS.values(), rates)]
    yield line(points, colour, dashes)
    for x, y in points:
        yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>'
    y = TOP + 10 + 22 * slot
    yield line([(RIGHT + 15, y), (RIGHT + 40, y)], colour, dashes)
    yield text(RIGHT + 46, y + 4, name, "start")


def svg(table):
    """`table` is the one that the caps section saved."""
    parts = list(axes())
    parts += series(0, "min(cap / RTT, line)", map(caps.ideal, caps.CAPS.values()), "black", "6 4")
    for slot, (name, colour) in enumerate(zip(caps.SERIES, COLOURS), start=1):
        column = table["columns"].index(name)
        rates = [median(row[column]) for row in table["rows"] if row[0] in caps.CAPS]
        parts += series(slot, name, rates, colour)
    parts += series(len(COLOURS) + 1, "OpenBSD, 2011", caps.OPENBSD_2011.values(), "#888888", "2 3")
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>', *parts, "</svg>\n"])
