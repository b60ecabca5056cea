"""Counts the basic blocks of each loop."""

import sys

from imugi import Function, Loop, LoopInfo, Statistic, function_pass

visited = Statistic("bbinLoops", "Functions visited")


@function_pass("bbinLoops")
def count_blocks(function: Function) -> None:
    """Count the basic blocks in each loop"""
    visited.add()
    print(function.name, file=sys.stderr)
    for number, loop in enumerate(LoopInfo.of(function), 1):
        report(loop, str(number))


def report(loop: Loop, label: str) -> None:
    indent = "  " * (loop.depth - 1)
    print(f"{indent}Loop {label}: #BBs = {len(loop.blocks)}", file=sys.stderr)
    for number, inner in enumerate(loop.children, 1):
        report(inner, f"{label}.{number}")
