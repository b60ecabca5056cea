"""Tries choices on copies of a `minsize` function, and measures the code that each gives.

No estimate says whether a loop is shorter with pointers or with an index: that depends on which
registers each gets, and on what else is pushed out. So each choice that bears on the function is
tried in turn, on top of those that have paid so far.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from imugi.codegen.choices import Try
from imugi.ir.function import Function
from imugi.ir.opcodes import Flag, Op
from imugi.transform.clone import detached_copy
from imugi.transform.loop_form import shallow_loops

_LARGEST: Final = 3000  # In IR instructions.
_SURELY_SHORT: Final = 1 << 14  # Bytes: under 64 KiB even if nothing is compressed or relaxed.


def best_choices(
    source: Function, has_routines: bool, size_with: Callable[[Function, int], int]
) -> int:
    instructions = source.instructions
    if source.has_labels or len(instructions) > _LARGEST:
        return 0
    if source.prologue is not None or source.has_attribute('"patchable-function-entry'):
        return 0
    calls = [each for each in instructions if each.is_call and not each.intrinsic]
    has_loops = bool(shallow_loops(source))
    has_switch = any([each.opcode == Op.SWITCH and len(each.blocks) > 6 for each in instructions])
    has_assembly = any([each.callee.opcode == Op.INLINE_ASM for each in calls])  # Of any length.
    is_long = len(instructions) > 12
    candidates = [
        (Try.NO_TAIL_CALLS, has_routines and any([each.flags & Flag.TAIL for each in calls])),
        (Try.COUNTDOWNS, has_loops),
        (Try.INDICES, has_loops),
        (Try.NO_HOISTING, has_loops),
        (Try.LONG_SHARING, is_long),
        (Try.SHORT_TABLES, has_switch and not has_assembly),
    ]
    choices = [choice for choice, matters in candidates if matters]
    best = 0
    least = size_with(detached_copy(source), best) if choices else 0
    for choice in choices:
        size = size_with(detached_copy(source), best | choice)
        if size < least and (choice != Try.SHORT_TABLES or size < _SURELY_SHORT):
            best |= choice
            least = size
    return best
