"""Prints each loop's trip count and recurrences."""

import sys

from imugi.analysis.loops.forest import LoopInfo
from imugi.analysis.loops.scev import ScalarEvolution
from imugi.formats.text.names import LocalNames
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("print<scalar-evolution>", "Print trip counts and induction variables")
def print_evolution(function: Function) -> None:
    names = LocalNames(function)
    scev = ScalarEvolution.of(function)
    lines = [f"Scalar evolution for function '{function.name}':"]
    for loop in LoopInfo.of(function).outermost_first:
        count = scev.symbolic_trip_count(loop)
        trips = "unknown" if count is None else count.spell(names.of)
        lines.append(f"Loop {names.of(loop.header)}: trip count {trips}")
        for value in [each for block in loop.own_blocks for each in block.instructions]:
            found = scev.recurrence(value, loop)
            if found is not None and not found.is_invariant:
                lines.append(f"  {names.of(value)} = {found.spell(names.of)}")
    print("\n".join(lines), file=sys.stderr)
