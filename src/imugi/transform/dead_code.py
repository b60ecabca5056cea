"""Erases what has lost its last use."""

from imugi.analysis.effects import is_removable
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value


def erase_if_dead(value: Value) -> bool:
    """Erases an unused instruction that has no effects, and what only it needed."""
    if not isinstance(value, Instruction) or not _is_dead(value):
        return False
    erase_with_operands(value)
    return True


def erase_with_operands(instruction: Instruction) -> None:
    """Erases an unused instruction, whatever its effects, and what only it needed."""
    work = instruction.operands.copy()
    instruction.erase()
    while work:
        value = work.pop()
        if isinstance(value, Instruction) and _is_dead(value):
            work.extend(value.operands)
            value.erase()


def _is_dead(instruction: Instruction) -> bool:
    return (
        instruction.use_count == 0 and instruction.parent is not None and is_removable(instruction)
    )
