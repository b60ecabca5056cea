"""How much of its scope each variable can be seen in at -O2 -g, with Imugi and with clang.

    python benchmarks/debug_coverage.py [--target rv32] [PROGRAM.c ...]

The figure is `llvm-dwarfdump --statistics`' bytes with a location over bytes in scope, summed over
parameters and locals. Clang's count includes entry values, which a debugger can resolve only for
some calls, so it is shown without them too. Each program is linked first, since that settles the
addresses, and `llvm-dwarfdump --verify` must pass on it.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from toolchain import INCLUDES, PROGRAMS, TARGETS, call

IN_SCOPE = "sum_all_variables(#bytes in parent scope)"
COVERED = "sum_all_variables(#bytes in parent scope covered by DW_AT_location)"
BY_ENTRY_VALUES = "sum_all_variables(#bytes in parent scope covered by DW_OP_entry_value)"


def statistics(compiler, source, flags, folder):
    code, program = folder / "code.o", folder / "program"
    call(*compiler, *flags, *INCLUDES, "-O2", "-g", "-w", "-c", source, "-o", code)
    call("ld.lld-22", "--unresolved-symbols=ignore-all", "--noinhibit-exec", code, "-o", program)
    call("llvm-dwarfdump-22", "--verify", program)
    return json.loads(call("llvm-dwarfdump-22", "--statistics", program).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("programs", nargs="*", type=Path, default=PROGRAMS)
    parser.add_argument("--target", choices=TARGETS, default="rv64")
    arguments = parser.parse_args()
    flags = TARGETS[arguments.target].clang
    print(f"{'program':14}{'Imugi':>8}{'clang':>8}{'ratio':>8}   clang without entry values")
    for source in arguments.programs:
        with tempfile.TemporaryDirectory() as folder:
            ours = statistics([sys.executable, "-m", "imugi", "cc"], source, flags, Path(folder))
            theirs = statistics(["clang-22"], source, flags, Path(folder))
        mine, other = [each[COVERED] / each[IN_SCOPE] for each in (ours, theirs)]
        plain = other - theirs[BY_ENTRY_VALUES] / theirs[IN_SCOPE]
        print(
            f"{source.stem:14}{mine:8.1%}{other:8.1%}{mine / other:8.2f}{plain:11.1%}", flush=True
        )


if __name__ == "__main__":
    main()
