"""Erases what has lost its last use."""

from typing import Final

from imugi.analysis.memory.effects import is_removable
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.value import Value

_MAX_CYCLE: Final = 40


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


def erase_dead_cycles(header: Block) -> None:
    """Erases the phis that feed nothing but their own next values."""
    for phi in header.phis:
        if phi.parent is not None:
            for operand in erase_together(_dead_cycle(phi)):
                erase_if_dead(operand)


def erase_together(cycle: list[Instruction]) -> list[Value]:
    """Erases instructions that only each other use. Returns the operands that they had."""
    operands = [operand for each in cycle for operand in each.operands]
    for each in reversed(cycle):
        each.salvage()
    for each in cycle:
        each.set_operands([])
    for each in cycle:
        each.erase()
    return operands


def _dead_cycle(phi: Instruction) -> list[Instruction]:
    found = [phi]
    position = 0
    while position < len(found):
        for user in found[position].users_view():
            if user not in found:
                if not Is.PURE[user.opcode] or len(found) > _MAX_CYCLE:
                    return []
                found.append(user)
        position += 1
    return found
