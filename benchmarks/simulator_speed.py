"""Processor seconds that `programs/png.c` takes under QEMU, and in the simulator counting cycles.

Run it with the Python whose Imugi is to be measured. It needs clang, QEMU and libstb-dev.
"""

import statistics
import tempfile
from pathlib import Path

from edit_to_output import IMUGI, processor_time
from toolchain import HERE, INCLUDES, call

RUNS = 5
PLUGINS = [f"-load={HERE.parent}/examples/{name}.py" for name in ("absdiff", "mac")]
BUILDS = {"rv64gc": [], "with Zbb": ["-march=rv64gc_zbb"], "with custom instructions": PLUGINS}


def seconds(*command):
    times = []
    for _ in range(RUNS + 1):
        start = processor_time()
        call(*command)
        times.append(processor_time() - start)
    return statistics.median(times[1:])  # The first may have to compile the simulator.


def main():
    with tempfile.TemporaryDirectory() as folder:
        program, empty = Path(folder, "png"), Path(folder, "empty")
        Path(folder, "empty.c").write_text("int main(void) { return 0; }")
        call(*IMUGI, "cc", "-static", f"{empty}.c", "-o", empty)
        print(f"{seconds(*IMUGI, 'run', '--cycles', empty):.2f}  --cycles, an empty program")
        for name, flags in BUILDS.items():
            source = [*INCLUDES, HERE / "programs/png.c", "-lm"]
            call(*IMUGI, "cc", "-O2", "-w", "-static", *flags, *source, "-o", program)
            if not flags:
                print(f"{seconds('qemu-riscv64', program):.2f}  qemu-riscv64")
                print(f"{seconds(*IMUGI, 'run', program):.2f}  imugi run, in QEMU")
            loads = [flag for flag in flags if flag in PLUGINS]
            print(f"{seconds(*IMUGI, 'run', '--cycles', *loads, program):.2f}  --cycles, {name}")


if __name__ == "__main__":
    main()
