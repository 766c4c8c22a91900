"""Draws Gyre's speed against each rival, as SVG: chart.py BENCH_OUTPUT FLOORS_OUTPUT."""

import math
import sys
from html import escape
from pathlib import Path

from report import Comparison, read

WIDTH, TOP, ROW = 950, 64, 18
LABELS_END, EVEN, DOUBLING = 440, 590, 44
FONT = 'font-family="sans-serif" font-size="12"'


def speedups(comparisons: list[Comparison]) -> list[tuple[float, str]]:
    found = []
    for one in comparisons:
        if one.target and one.target.floor and one.target.is_rival and one.floor:
            speedup = one.value / one.floor if one.target.at_least else one.floor / one.value
            rival, owns, _ = one.target.floor.partition("'s ")
            found.append((speedup, f"{one.name} / {rival if owns else one.target.floor}"))
    return sorted(found, reverse=True)


def place(speedup: float) -> float:
    return round(EVEN + DOUBLING * math.log2(speedup), 1)


def text(x: float, y: float, anchor: str, content: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(content)}</text>'


def chart(device: str, bars: list[tuple[float, str]]) -> str:
    bottom = TOP + ROW * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" {FONT}>',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 22, "middle", f"How many times as fast Gyre is as each rival, on {device}"),
    ]
    for power in range(-2, 7):
        x = place(2**power)
        parts.append(f'<path d="M{x:g} {TOP - 6}V{bottom}" stroke="{"#ddd" if power else "black"}"/>')
        parts.append(text(x, TOP - 12, "middle", f"{2**power:g}"))
    for row, (speedup, label) in enumerate(bars):
        y, end = TOP + ROW * row, place(speedup)
        colour, anchor, gap = ("#2b6cb0", "start", 4) if speedup >= 1 else ("#dd6b20", "end", -4)
        parts.append(text(LABELS_END, y + 12, "end", label))
        parts.append(f'<path d="M{EVEN} {y + 8}H{end:g}" stroke="{colour}" stroke-width="12"/>')
        parts.append(text(end + gap, y + 12, anchor, f"{speedup:.{2 if speedup < 10 else 0}f}"))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    notes, compared = read(Path(sys.argv[1]), Path(sys.argv[2]))
    print(chart(notes[0], speedups(compared)))
