"""Counts the trips of a loop whose counter is not linear, as in `bit >>= 1`, by running it."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.loops.forest import Loop
from imugi.ir.constants import ConstantInt, const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value

_MAX_CHAIN: Final = 3
_MAX_TRIPS: Final = 64


def count_by_running(loop: Loop, test: Instruction, stays: bool) -> int | None:
    """How often `test` gives `stays` before it first does not."""
    to_test = _chain(test)
    latch = loop.latch
    if not to_test or latch is None or len(loop.header.preds) != 2:
        return None
    phi = to_test[0]
    if phi.parent is not loop.header:
        return None
    back = phi.incoming_index(latch)
    value = phi.operands[1 - back]
    to_next = _chain(phi.operands[back]) if isinstance(value, ConstantInt) else []
    if not to_next or to_next[0] is not phi:
        return None
    for count in range(_MAX_TRIPS):
        outcome = _run(to_test, value)
        if outcome is not const_bool(stays):
            return count if outcome is const_bool(not stays) else None
        value = _run(to_next, value)
    return None


def _chain(value: Value) -> list[Instruction]:
    """A phi, then the operations with constants that lead from it to the value; or nothing."""
    found: list[Instruction] = []
    while isinstance(value, Instruction) and len(found) <= _MAX_CHAIN:
        found.insert(0, value)
        opcode = value.opcode
        if opcode == Op.PHI:
            return found
        is_binary = Is.INTEGER_BINARY[opcode] or opcode == Op.ICMP
        if not (Is.INTEGER_CAST[opcode] or (is_binary and value.operands[1].opcode == Op.INT)):
            break
        value = value.operands[0]
    return []


def _run(chain: list[Instruction], value: Value) -> Value:
    """The last of the chain, if its phi has this value; no constant if that does not fold."""
    layout = chain[0].function.module.layout
    for each in chain[1:]:
        folded = fold_instruction(each, [value, *each.operands[1:]], layout)
        if not isinstance(folded, ConstantInt):
            return each
        value = folded
    return value
