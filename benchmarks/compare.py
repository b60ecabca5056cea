"""Measures Imugi beside LLVM 22: cycles, size, and compile time.

Run it with the Python whose Imugi is to be measured. docs/performance.md lists what it needs.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from toolchain import (
    PROGRAMS,
    TARGETS,
    TUNE,
    VARIED,
    compile_ir,
    compile_source,
    execute,
    front_end,
)

OWNERS = ("imugi", "llvm")
COLOURS = {"cycles": "#2a78d6", "size": "#1baf7a", "wall time": "#eb9500"}


def measure(source, target, arguments, folder):
    """Each owner's figures."""
    level = f"-O{arguments.level}"
    ir = front_end(source, target, level, folder, [TUNE])
    figures = {}
    for owner in OWNERS:
        flags = [f"-j{arguments.jobs}"] if arguments.jobs and owner == "imugi" else []
        runs = [compile_ir(owner, ir, target, level, folder, flags) for _ in range(arguments.runs)]
        builds = [compile_source(owner, source, target, level, folder, flags) for _ in runs]
        output, cycles, cost, size = execute(target, folder)
        figures[owner] = {
            "output": output,
            "cycles": cycles,
            "cost": cost,
            "size": size,
            "wall time": median(run.wall for run in runs),
            "processor time": median(run.processor for run in runs),
            "memory": max(run.megabytes for run in runs),
            "from C": median(build.wall for build in builds),
        }
    if figures["imugi"].pop("output") != figures["llvm"].pop("output"):
        sys.exit(f"{source.name} prints something else when Imugi compiles it")
    return figures


def ratios(figures):
    return {name: value / figures["llvm"][name] for name, value in figures["imugi"].items()}


def print_table(results):
    names = list(next(iter(results.values()))["imugi"])
    print("| Program | " + " | ".join(name[0].upper() + name[1:] for name in names) + " |")
    print("|---" * (len(names) + 1) + "|")
    for program, figures in results.items():
        print(f"| {program} | " + " | ".join(f"{r:.2f}" for r in ratios(figures).values()) + " |")
    means = [geometric_mean(ratios(each)[name] for each in results.values()) for name in names]
    print("| geometric mean | " + " | ".join(f"{mean:.2f}" for mean in means) + " |")


def chart(results):
    """Bars of each ratio, with a line at LLVM's."""
    left, unit, row, longest = 90, 200, 46, 2.5
    height = 40 + row * len(results)
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for index, (name, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{left + 60 * index}" y="16" fill="{colour}">{name}</text>')
    for line, (program, figures) in enumerate(results.items()):
        top = 28 + row * line
        parts.append(f'<text x="{left - 8}" y="{top + 22}" text-anchor="end">{program}</text>')
        for index, (name, colour) in enumerate(COLOURS.items()):
            ratio = ratios(figures)[name]
            width, y = min(ratio, longest) * unit, top + 12 * index
            parts.append(
                f'<rect x="{left}" y="{y}" width="{width:.0f}" height="10" fill="{colour}"/>'
            )
            label = f'x="{left + max(width, unit) + 5:.0f}" y="{y + 9}" font-size="10"'
            parts.append(f"<text {label}>{ratio:.2f}</text>")
    parts.append(f'<path d="M{left + unit} 22V{height - 8}" stroke="black"/>')
    parts.append(f'<text x="{left + unit - 2}" y="16">LLVM 22 = 1; less is better</text>')
    head = f'width="640" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {head}>', *parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=TARGETS, default="rv64")
    parser.add_argument("--level", choices=["0", "2", "s"], default="2")
    parser.add_argument("--only", default="", help="a pattern for the names of programs")
    parser.add_argument("--varied", action="store_true", help="the small programs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", type=int, help="processes for Imugi; by default all cores")
    parser.add_argument("--chart", type=Path, help="write a chart to this SVG file")
    arguments = parser.parse_args()
    chosen = [
        source
        for source in (VARIED if arguments.varied else PROGRAMS)
        if re.search(arguments.only, source.stem)
    ]
    if not chosen:
        parser.error(f"no program matches '{arguments.only}'")
    with tempfile.TemporaryDirectory() as folder:
        target = TARGETS[arguments.target]
        results = {each.stem: measure(each, target, arguments, Path(folder)) for each in chosen}
    print_table(results)
    if arguments.chart:
        arguments.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
