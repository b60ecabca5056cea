"""Seconds from saving an edit of `examples/bbin_loops.py` to the output of the edited pass.

Run it with the Python whose Imugi is to be measured. It needs clang.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
IMUGI = [sys.executable, "-m", "imugi"]
RUNS = 11


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def edit_and_run(folder, bitcode, label):
    plugin = Path(folder, "bbin_loops.py")
    wall, processor = time.perf_counter(), processor_time()
    plugin.write_text((EXAMPLES / plugin.name).read_text().replace("#BBs", label))
    command = [*IMUGI, "opt", "-load", plugin, "--bbinLoops", "-disable-output"]
    done = subprocess.run(command, input=bitcode, capture_output=True, check=True)
    if f"Loop 1.1: {label} = 5".encode() not in done.stderr:
        sys.exit(f"the edit is not in the output:\n{done.stderr.decode()}")
    return time.perf_counter() - wall, processor_time() - processor


def main():
    clang = shutil.which("clang-22") or shutil.which("clang") or sys.exit("this needs clang")
    source = EXAMPLES / "loop_sample.c"
    bitcode = subprocess.check_output([clang, "-O0", "-emit-llvm", "-c", source, "-o", "-"])
    with tempfile.TemporaryDirectory() as folder:
        runs = [edit_and_run(folder, bitcode, f"edit{number}") for number in range(RUNS)]
    wall, processor = (statistics.median(column) for column in zip(*runs))
    version = subprocess.check_output([*IMUGI, "--version"], text=True).strip()
    print(f"{version}: {wall:.2f} s wall, {processor:.2f} s processor (median of {RUNS})")


if __name__ == "__main__":
    main()
