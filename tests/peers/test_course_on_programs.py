"""The course's passes keep a C++ program right, and LLVM accepts what they write."""

from shlex import quote

import pytest
from documents import ROOT

PIPELINES = {
    "call_counter": "call-counter",
    "bounds_checker": "bounds-checker",
    "edge_profiler": "edge-profiler",
    "constant_propagation": "mem2reg,constant-propagation",
    "ssa_construction": "ssa-construction",
    "code_motion": "mem2reg,loop-simplify,code-motion",
    "loop_unroller": "mem2reg,loop-simplify,loop-unroller",
    "flattening": "lower-switch,reg2mem,flattening",
}
CLANG = "clang++-22 --target=riscv64-linux-gnu -w"
RUN = "qemu-riscv64 -L /usr/riscv64-linux-gnu ./program | grep -Ev '^(calls of|edge) '"
OVERFLOWS = """
int table[4];
int main(int count, char **words) {
    for (int i = 0; i < count + 4; i++) table[i] = i;
}
"""


@pytest.mark.parametrize("flags", ["-O0 -Xclang -disable-O0-optnone", "-O2 -g"])
def test_all_in_a_row_keep_exceptions_working(shell, flags):
    loads = " ".join(f"-load {quote(str(ROOT))}/examples/course/{name}.py" for name in PIPELINES)
    source = quote(str(ROOT / "tests/peers/programs/exceptions.cpp"))
    shell(f"{CLANG} {flags} -S -emit-llvm {source} -o a.ll")
    shell(f"imugi opt {loads} -passes={','.join(PIPELINES.values())} -S a.ll -o b.ll")
    assert shell("opt-22 -passes=verify -disable-output b.ll") == ""
    before, after = [shell(f"{CLANG} -fuse-ld=lld {x}.ll -o program && {RUN}") for x in "ab"]
    assert before == after != ""


def test_the_bounds_checker_stops_an_overflow(shell):
    shell("imugi cc -g -S -emit-llvm bad.c -o bad.ll", {"bad.c": OVERFLOWS})
    plugin = ROOT / "examples/course/bounds_checker.py"
    shell(f"imugi opt -load {quote(str(plugin))} -passes=bounds-checker -S bad.ll -o checked.ll")
    assert shell("imugi run -O2 checked.ll", status=1).startswith("out of bounds in bad.c:4:")
