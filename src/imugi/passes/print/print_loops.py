"""Prints the loop forest, in LLVM's format."""

import sys

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.formats.text.names import LocalNames
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("print<loops>", "Print the loops")
def print_loops(function: Function) -> None:
    names = LocalNames(function)
    lines = [f"Loop info for function '{function.name}':"]
    for loop in LoopInfo.of(function).outermost_first:
        blocks = ",".join([names.of(block) + _roles(loop, block) for block in loop.blocks])
        lines.append(f"{'    ' * (loop.depth - 1)}Loop at depth {loop.depth} containing: {blocks}")
    print("\n".join(lines), file=sys.stderr)


def _roles(loop: Loop, block: Block) -> str:
    header = "<header>" if block is loop.header else ""
    latch = "<latch>" if loop.header in block.succs else ""
    return header + latch + ("<exiting>" if loop.is_exiting(block) else "")
