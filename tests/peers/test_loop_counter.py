"""The tutorial's pass and the printers, on what clang writes and beside LLVM's `opt`."""

import re
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGIN = EXAMPLES / "bbin_loops.py"
SPELLINGS = {
    "old": ["-enable-new-pm=0", "-f", "-load", PLUGIN, "--bbinLoops"],
    "new": [f"-load-pass-plugin={PLUGIN}", "-passes=bbinLoops"],
}


def bitcode(clang):
    command = [clang, "-O0", "-emit-llvm", EXAMPLES / "loop_sample.c", "-c", "-o", "-"]
    return subprocess.run(command, check=True, capture_output=True).stdout


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("clang", ["clang-14", "clang-22"])
def test_counts_the_blocks_of_nested_loops(imugi, clang, spelling):
    done = imugi("opt", *SPELLINGS[spelling], "--disable-output", input=bitcode(clang))
    assert done.stderr == b"main\nLoop 1: #BBs = 10\n  Loop 1.1: #BBs = 5\n"
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize("printer", ["domtree", "postdomtree"])
def test_trees_are_llvms(imugi, printer):
    flags = [f"-passes=print<{printer}>", "-disable-output"]
    module = bitcode("clang-22")
    theirs = subprocess.run(["opt-22", *flags], input=module, check=True, capture_output=True)
    ours = imugi("opt", *flags, input=module)
    levels = [set(re.findall(rb"\[\d+\] %\d+", done.stderr)) for done in (ours, theirs)]
    assert levels[0] == levels[1] != set()


def test_instrumented_program_counts_its_calls(imugi, tmp_path):
    source = "int f(int n) { return n ? f(n - 1) : 0; } int main(void) { return f(4); }"
    command = ["clang-22", "-xc", "-S", "-emit-llvm", "-", "-o", "-"]
    text = subprocess.run(command, input=source, text=True, check=True, capture_output=True).stdout
    plugin = EXAMPLES / "count_calls.py"
    imugi("opt", "-load", plugin, "-count-calls", "-S", "-o", tmp_path / "a.ll", input=text)
    subprocess.run(["clang-22", "a.ll"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True)
    assert printed == "calls of f: 5\ncalls of main: 1\n"
