"""Measures how processor time grows for ten times the input, on each module of shapes.py.

Run it with the Python whose Imugi is to be measured.
"""

import argparse
import tempfile
from pathlib import Path

import shapes
from toolchain import TARGETS, timed, tool

STEPS = {"opt": ("-O2", "-S"), "llc": ("-O2", *TARGETS["rv64"].llc)}
FLOOR = 0.05  # Seconds; a shorter time is mostly noise.


def seconds(step, shape, size, runs, folder):
    path = folder / "shape.ll"
    path.write_text("\n".join((shapes.HEADER, *shape(size), "")))
    command = [*tool("imugi", step), *STEPS[step], path, "-o", "/dev/null"]
    return min(timed([command]).processor for _ in range(runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    print("| Shape | opt | llc |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        start_up = {step: seconds(step, shapes.table, 1, runs, folder) for step in STEPS}
        for shape, size in shapes.GROWING.items():
            cells = []
            for step in STEPS:
                small, large = (
                    seconds(step, shape, each, runs, folder) - start_up[step]
                    for each in (size, 10 * size)
                )
                cells.append(f"{max(large, 0) / max(small, FLOOR):.1f}")
            print(f"| {shape.__name__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
