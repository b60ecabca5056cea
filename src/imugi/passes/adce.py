"""Aggressive dead code elimination: all is dead that no effect or branch is shown to need.

Unlike `dce`, it removes rings of values that only feed one another, such as an unused counter.
"""

from typing import Final

from imugi.analysis.effects import is_removable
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
    for instruction in function.instructions:
        if is_removable(instruction):
            doubtful.append(instruction)
        else:
            is_live[instruction.id] = True
            work.append(instruction)
    while work:
        for operand in work.pop().operands:
            if isinstance(operand, Instruction) and not is_live[operand.id]:
                is_live[operand.id] = True
                work.append(operand)
    dead = [instruction for instruction in doubtful if not is_live[instruction.id]]
    for instruction in dead:
        instruction.set_operands([])
    for instruction in dead:
        instruction.erase()
    _ERASED.add(len(dead))
