"""Aggressive dead code elimination: all is dead that no effect or branch is shown to need.

Unlike `dce`, it removes rings of values that only feed one another, such as an unused counter.
"""

from typing import Final

from imugi.analysis.memory.effects import is_removable
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic

_ERASED: Final = Statistic("adce", "Instructions erased")


@function_pass("adce", "Erases all that no effect or branch needs, unused cycles of phis too.")
def adce(function: Function) -> None:
    is_live = [False] * function.value_limit
    work: list[Instruction] = []
    doubtful: list[Instruction] = []
    # Users come first, so most are known to be live by their turn, and are touched only then.
    is_passed = [False] * function.value_limit
    for block in reversed(function.blocks):
        instruction = block.last
        while instruction is not None:
            is_passed[instruction.id] = True
            if is_live[instruction.id] or not is_removable(instruction):
                is_live[instruction.id] = True
                work.append(instruction)
            else:
                doubtful.append(instruction)
            while work:
                for operand in work.pop().operands:
                    if isinstance(operand, Instruction) and not is_live[operand.id]:
                        is_live[operand.id] = True
                        if is_passed[operand.id]:
                            work.append(operand)
            instruction = instruction.previous
    dead = [instruction for instruction in reversed(doubtful) if not is_live[instruction.id]]
    for instruction in reversed(dead):
        instruction.salvage()
    for instruction in dead:
        instruction.set_operands([])
    for instruction in dead:
        instruction.erase()
    _ERASED.add(len(dead))
