"""Seconds that `imugi explain` takes on a C file of 200 lines, and the size of its page.

Run it with the Python whose Imugi is to be measured. It needs clang and grandalf.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from edit_to_output import IMUGI, processor_time

SAMPLE = Path(__file__).with_name("explain_sample.c")
RUNS = 3


def explain(arguments):
    wall, processor = time.perf_counter(), processor_time()
    page = subprocess.check_output([*IMUGI, "explain", *arguments, "-o", "-"])
    return time.perf_counter() - wall, processor_time() - processor, len(page)


def main():
    runs = [explain(sys.argv[1:] or [SAMPLE]) for _ in range(RUNS)]
    wall, processor, size = (statistics.median(column) for column in zip(*runs))
    version = subprocess.check_output([*IMUGI, "--version"], text=True).strip()
    print(
        f"{version}: {wall:.2f} s wall, {processor:.2f} s processor, {size / 1000:.0f} kB"
        f" (median of {RUNS})"
    )


if __name__ == "__main__":
    main()
