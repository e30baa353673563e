"""Draws one group of `make bench` results as an SVG bar chart: chart.py RESULTS.json [GROUP] > CHART.svg"""

import json
import math
import sys
from html import escape
from pathlib import Path

SERIES = {
    "pgo": ("LTO + PGO + native", "#b8bec6"),
    "hand": ("specialized by hand", "#6b7480"),
    "stock": ("autojit, -fembed-bitcode", "#f2b46b"),
    "packed": ("autojit, autojit cflags", "#d9600f"),
}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 120, 50, 74, 11, 10


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(content)}</text>'


def draw(title: str, rows: dict[str, dict[str, float]]) -> str:
    series = [name for name in SERIES if any(name in row for row in rows.values())]
    longest = max(max(row.values(), default=1) for row in rows.values())
    unit = (WIDTH - LEFT - RIGHT) / max(longest, 1)
    pitch = len(series) * BAR + GAP
    bottom = TOP + len(rows) * pitch
    parts = ['<rect width="100%" height="100%" fill="#fff"/>', text(12, 22, title, 'font-weight="bold"')]
    for index, name in enumerate(series):
        parts += [f'<rect x="{12 + index * 185}" y="35" width="11" height="11" fill="{SERIES[name][1]}"/>',
                  text(28 + index * 185, 45, SERIES[name][0])]
    step = math.ceil(longest / 10)
    for tick in sorted({1, *range(step, math.floor(longest) + 1, step)}):
        parts += [f'<path d="M{LEFT + tick * unit:.1f} {TOP - 4}V{bottom}" stroke="{"#777" if tick == 1 else "#e4e4e4"}"/>',
                  text(LEFT + tick * unit, TOP - 8, f"{tick}x", 'text-anchor="middle" fill="#666"')]
    for line, (label, row) in enumerate(rows.items()):
        top = TOP + line * pitch
        parts.append(text(LEFT - 8, top + (pitch - GAP) / 2 + 4, label, 'text-anchor="end"'))
        for index, name in enumerate(series):
            if name in row:
                y, length = top + index * BAR, row[name] * unit
                parts += [f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 1}" fill="{SERIES[name][1]}"/>',
                          text(LEFT + length + 4, y + BAR - 2, f"{row[name]:.2f}", 'font-size="10"')]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 6}" font-family="sans-serif" '
            f'font-size="12" fill="#222" role="img">\n<title>{escape(title)}</title>\n' + "\n".join(parts) + "\n</svg>")


def main(file: str, name: str = "workloads") -> None:
    results = json.loads(Path(file).read_bytes())
    if name not in results["groups"]:
        sys.exit(f"{file} has no group {name}, only: {' '.join(results['groups'])}")
    group = results["groups"][name]
    rows = {program: {build: row[build]["speedup"] for build in SERIES if "speedup" in row.get(build, {})}
            for program, row in group["programs"].items()}
    rows["geometric mean"] = {build: mean for build in SERIES if (mean := group["geometric_means"].get(build))}
    print(draw(f"Speed against -O2, whole process, warm-up included ({results['cpu']})", rows))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
