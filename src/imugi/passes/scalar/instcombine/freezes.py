"""`freeze` goes where nothing is poison, and else moves up to where the poison comes from."""

from __future__ import annotations

from imugi.analysis.bits.poison import can_create_poison, is_never_poison
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder


def fold_freeze(folder: Folder, freeze: Instruction) -> Value | None:
    source = freeze.operands[0]
    if is_never_poison(source, freeze):
        folder.draft.facts.forget()  # Some may date from when it could still be poison.
        return source
    if not isinstance(source, Instruction) or source.use_count > 1:
        return None
    if not Is.OPERATOR[source.opcode] or can_create_poison(source, False):
        return None
    doubtful = [operand for operand in source.operands if not is_never_poison(operand, freeze)]
    if any([operand is not doubtful[0] for operand in doubtful]):
        return None
    draft = folder.draft
    operands = [
        draft.make(Op.FREEZE, each.type, [each]) if each in doubtful else each
        for each in source.operands
    ]
    return draft.accept(draft.like(source, operands, ~Flag.MAKES_POISON))
