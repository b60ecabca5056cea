"""Cycles of array loops on a core with vectors, as a ratio to LLVM 22's code for the same IR."""

import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from toolchain import HERE, Target, call, compile_ir, front_end, tool

CORE = "-mtune=spacemit-x60"
TARGET = Target(
    ["--target=riscv64-linux-gnu", "-march=rv64gcv_zba_zbb_zbs", "-mabi=lp64d"],
    ["-mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbs", "-target-abi=lp64d", "-relocation-model=pic"],
    "",
)


def run(owner, ir, folder):
    """What the program prints, and its cycles."""
    compile_ir(owner, ir, TARGET, "-O2", folder)
    link = ["-static", "--ld-path=ld.lld-22", folder / "code.s", "-lm", "-o", folder / "program"]
    call("clang-22", *TARGET.clang, *link)
    done = call(*tool("imugi", "run"), "--cycles", "--vlen=256", CORE, folder / "program")
    return done.stdout, int(re.search(r"([\d,]+) cycles", done.stderr)[1].replace(",", ""))


def main():
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        for source in sorted(HERE.glob("programs/vector/*.c")):
            ir = front_end(source, TARGET, "-O2", Path(name), [CORE])
            (output, ours), (expected, theirs) = [run(o, ir, Path(name)) for o in ("imugi", "llvm")]
            if output != expected:
                sys.exit(f"{source.name} prints something else when Imugi compiles it")
            ratios.append(ours / theirs)
            print(f"{source.stem}: {ratios[-1]:.2f}")
    print(f"median {median(ratios):.2f}, geometric mean {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
