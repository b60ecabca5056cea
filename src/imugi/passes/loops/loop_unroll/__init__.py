"""Unrolls inner loops: fully if their trips are few and known, and small ones several times.

`<no-partial>` and `<no-runtime>` turn off the latter, for constant and for unknown trip counts.
`<stalling-runtime>` keeps it for unknown counts only where the loop would stall, and `<O3>` allows
more growth. A round plans for all inner loops and then edits them, so dominators and loops are
found once a round. Another round follows if an outer loop has become an inner one.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.function import Function
from imugi.passes.loops.loop_unroll.copying import unroll
from imugi.passes.loops.loop_unroll.planning import (
    Plan,
    UnrollLimits,
    plan_for,
    plan_for_block,
    plan_for_triangle,
)
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import merge_into_predecessor, remove_unreachable_blocks
from imugi.transform.loop_copies import tidy_blocks
from imugi.transform.loop_form import simple_loops

_unrolled: Final = Statistic("loop-unroll", "Loops unrolled")
_ROUNDS: Final = 6


@function_pass("loop-unroll", "Unrolls loops, fully or in part", parameters=True)
def unroll_loops(function: Function, words: list[str]) -> None:
    limits = UnrollLimits(function, words)
    for _ in range(_ROUNDS):
        loops = simple_loops(function)
        inner = [loop for loop in loops if not loop.children]
        has_vectors = len(loops) > 1 and MachineCosts.of(function).vectors is not None
        plans: list[Plan] = []
        if has_vectors:
            plans = [plan for loop in loops if (plan := plan_for_block(loop, limits)) is not None]
        if not plans:
            plans = [plan for loop in inner if (plan := plan_for(loop, limits)) is not None]
        if not plans and has_vectors:
            plans = [
                plan for loop in loops if (plan := plan_for_triangle(loop, limits)) is not None
            ]
        if not plans:
            return
        blocks = [block for plan in plans for block in unroll(plan)]
        _unrolled.add(len(plans))
        tidy_blocks(blocks)
        remove_unreachable_blocks(function)
        for block in blocks:
            if block.is_placed:
                merge_into_predecessor(block)
        if not any([e.is_full and (e.loop.parent is not None or e.loop.children) for e in plans]):
            return
