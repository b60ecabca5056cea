"""Prints dominance frontiers, in LLVM's format."""

import sys

from imugi.analysis.cfg.frontiers import DominanceFrontier
from imugi.formats.text.names import LocalNames
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("print<domfrontier>", "Print each block's dominance frontier")
def print_domfrontier(function: Function) -> None:
    names = LocalNames(function)
    frontiers = DominanceFrontier.of(function)
    lines = [f"DominanceFrontier for function: {function.name}"]
    for block in function.blocks:
        listed = "".join([f" {names.of(each)}" for each in frontiers.of_block(block)])
        lines.append(f"  DomFrontier for BB {names.of(block)} is:\t{listed}")
    print("\n".join(lines), file=sys.stderr)
