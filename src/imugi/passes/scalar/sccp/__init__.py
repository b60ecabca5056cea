"""Replaces the values that are constant on every path that can run."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_removable
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.ir.types import TOKEN
from imugi.passes.registry import function_pass
from imugi.passes.scalar.sccp.propagation import ConstantSolver, Propagation
from imugi.support.statistics import Statistic
from imugi.transform.cfg import fold_terminator, remove_unreachable_blocks

_REPLACED: Final = Statistic("sccp", "Values found constant")


@function_pass("sccp", "Propagates constants along the edges that can be taken.")
def propagate_constants(function: Function) -> None:
    solver = ConstantSolver(function.module.layout)
    propagation = solver.add(function)
    solver.solve()
    apply_constants(function, propagation)


def apply_constants(function: Function, propagation: Propagation) -> None:
    if not propagation.has_constants:
        return
    edits = function.edits
    for argument in function.arguments:
        constant = propagation.constant(argument)
        if constant is not None and argument.use_count and argument.type is not TOKEN:
            argument.replace_all_uses_with(constant)
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            following = instruction.next
            constant = propagation.constant(instruction)
            if constant is not None and instruction.use_count and _may_replace(instruction):
                _REPLACED.add()
                instruction.replace_all_uses_with(constant)
                if is_removable(instruction):
                    instruction.erase()
            instruction = following
    if function.edits != edits:
        for block in function.blocks:
            fold_terminator(block)
        remove_unreachable_blocks(function)


def _may_replace(instruction: Instruction) -> bool:
    """The results of some calls are used by more than their users."""
    is_tied = instruction.flags & Flag.MUSTTAIL or instruction.details.bundles
    return not is_tied and instruction.type is not TOKEN
