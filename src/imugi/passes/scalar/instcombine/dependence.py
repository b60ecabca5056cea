"""What a value depends on, a little way down: for its poison, and in common with another.

A select hides the poison of the arm that it does not take. So before a fold lets that arm be seen,
`PoisonSources` finds every way in which it could be poison while the condition is not.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.poison import (
    can_create_poison,
    drop_poison_sources,
    has_poison_sources,
    implies_poison,
)
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.rewrite.draft import Draft, is_pure

_MAX_DEPTH: Final = 3


def is_transparent(value: Value) -> bool:
    """Is it a scalar function of its operands and nothing else?"""
    if not isinstance(value, Instruction) or not is_pure(value) or value.type.is_vector:
        return False
    return Is.ELEMENTWISE_OR_CALL[value.opcode] and not value.operands[0].type.is_vector


@final
class PoisonSources:
    """`value` is poison only if a witness or one of `risks` is, once `flagged` lose their flags."""

    def __init__(self, value: Value, witnesses: list[Value]) -> None:
        self.witnesses = witnesses
        self.flagged: list[Instruction] = []
        self.risks: list[Value] = []
        self._add(value, 0)

    def _add(self, value: Value, depth: int) -> None:
        if Is.LITERAL[value.opcode] or value.opcode == Op.FUNCTION:
            return
        for witness in self.witnesses:
            if implies_poison(value, witness):
                return
        if depth > _MAX_DEPTH or not is_transparent(value):
            self.risks.append(value)
            return
        assert isinstance(value, Instruction)
        if can_create_poison(value, False):
            self.risks.append(value)
            return
        if has_poison_sources(value):
            self.flagged.append(value)
        for operand in value.operands:
            self._add(operand, depth + 1)

    def drop_flags(self, draft: Draft) -> list[int]:
        """Gives what `restore_flags` takes."""
        flags = [inst.flags for inst in self.flagged]
        for inst in self.flagged:
            drop_poison_sources(inst)
            draft.facts.forget()
        return flags

    def restore_flags(self, flags: list[int]) -> None:
        for inst, own in zip(self.flagged, flags):
            inst.set_flags(inst.flags | own)


def _variables(value: Value, depth: int, found: list[Value]) -> None:
    if Is.LOCAL[value.opcode]:
        found.append(value)
        if depth > 0 and Is.ELEMENTWISE_OR_CALL[value.opcode] and len(value.operands) <= 4:
            for operand in value.operands:
                _variables(operand, depth - 1, found)


def are_related(first: Value, second: Value) -> bool:
    """Do they share a value near their tops? Nothing can follow from one for the other if not."""
    mine: list[Value] = []
    theirs: list[Value] = []
    _variables(first, _MAX_DEPTH, mine)
    _variables(second, _MAX_DEPTH, theirs)
    for value in mine:
        if value in theirs:
            return True
    return False
