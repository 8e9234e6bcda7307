"""Draws the JSON of kjit-bench as an SVG, with a bar for each row's ratio and a tick at its target.

Usage: chart.py RESULTS.json CHART.svg [SUITE...]
"""

import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, STEP = 960, 290, 650, 62, 15
MET, MISSED, INK = "#2f7fb8", "#d9661f", "#222"


@dataclass
class Bar:
    suite: str
    name: str
    # Both are multiples of the baseline's speed, so that longer is always better.
    speed: float
    target: float
    is_met: bool
    label: str


def read_bars(path: Path, suites: list[str]) -> list[Bar]:
    """Leaves out counts, and rows whose baseline is a peer that gave no figure."""
    bars = []
    for row in json.loads(path.read_text())["rows"]:
        if row["ratio"] is None or (suites and row["suite"] not in suites):
            continue
        ratio, target = row["ratio"], row["target"]
        if row["ratio_of"] == "speed":
            label = f"{ratio:.2f}× the speed of {row['baseline_name']}; ≥ {target:g}"
        else:
            label = f"{ratio:.2f}× the time of {row['baseline_name']}; ≤ {target:g}"
            if row["slack"]:
                target = max(target, 1 + row["slack"] / row["baseline"])
            ratio, target = 1 / ratio, 1 / target
        if row["slack"]:
            label += f" or +{row['slack']:g} µs"
        bars.append(Bar(row["suite"], row["name"], ratio, target, row["met"], label))
    return bars


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def draw(bars: list[Bar]) -> str:
    powers = [math.log2(value) for bar in bars for value in (bar.speed, bar.target, 1)]
    low, high = math.floor(min(powers) - 0.5), math.ceil(max(powers) + 0.01)

    def place(speed: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(speed) - low) / (high - low)

    bottom = TOP + STEP * (len(bars) + len({bar.suite for bar in bars}))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 10}" '
        f'font-family="sans-serif" font-size="11" fill="{INK}">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(8, 18, "kjit's speed as a multiple of its baseline's", 'font-size="14"'),
        text(8, 34, "Log scale; longer is faster. A tick is the target, and orange misses it."),
    ]
    for power in range(low, high + 1):
        x = place(2**power)
        shade = "#ddd" if power else "#888"
        parts.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{shade}"/>')
        label = f"{2**power}×" if power >= 0 else f"1/{2**-power}"
        parts.append(text(x, TOP - 5, label, 'text-anchor="middle"'))
    y, suite = TOP, ""
    for bar in bars:
        if bar.suite != suite:
            suite = bar.suite
            parts.append(text(8, y + 11, suite, 'font-weight="bold"'))
            y += STEP
        parts += [
            text(LEFT - 6, y + 11, bar.name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y + 3}" width="{place(bar.speed) - LEFT:.1f}" height="9" '
            f'fill="{MET if bar.is_met else MISSED}"/>',
            f'<path d="M{place(bar.target):.1f} {y + 1}v13" stroke="{INK}" stroke-width="2"/>',
            text(RIGHT + 8, y + 11, bar.label),
        ]
        y += STEP
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        bars = read_bars(Path(sys.argv[1]), sys.argv[3:])
        if not bars:
            sys.exit(f"{sys.argv[1]} has no ratio to draw for those suites")
        Path(sys.argv[2]).write_text(draw(bars), encoding="utf-8")
    except OSError as error:
        sys.exit(str(error))
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"{sys.argv[1]} is not the output of kjit-bench --json: {error!r}")


if __name__ == "__main__":
    main()
