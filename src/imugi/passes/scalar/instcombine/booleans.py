"""Arithmetic on one or two booleans, such as `zext(a) + sext(b) < 0`, is logic on them."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.constants import fold_instruction
from imugi.ir.constants import FALSE, TRUE
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import invert
from imugi.rewrite.draft import Draft

_MAX_DEPTH: Final = 3


def _collect(inst: Instruction, booleans: list[Value], depth: int) -> bool:
    """Is it made of constants and `booleans` alone, and poison if any of these is?"""
    if (
        inst.opcode == Op.SELECT
        and not inst.operands[1].opcode == inst.operands[2].opcode == Op.INT
    ):
        return False
    for operand in inst.operands:
        if operand.type is I1 and Is.LOCAL[operand.opcode]:
            if operand not in booleans:
                booleans.append(operand)
        elif operand.opcode != Op.INT:
            if depth == _MAX_DEPTH or not isinstance(operand, Instruction):
                return False
            is_integer = Is.INTEGER_BINARY[operand.opcode] or Is.INTEGER_CAST[operand.opcode]
            if not (is_integer or operand.opcode == Op.SELECT) or not _collect(
                operand, booleans, depth + 1
            ):
                return False
    return True


def _evaluate(value: Value, booleans: list[Value], row: int, layout: DataLayout) -> Value:
    if value in booleans:
        return TRUE if row >> booleans.index(value) & 1 else FALSE
    if not isinstance(value, Instruction):
        return value
    operands = [_evaluate(operand, booleans, row, layout) for operand in value.operands]
    return fold_instruction(value, operands, layout) or value


def _draft_table(draft: Draft, booleans: list[Value], rows: list[int]) -> Value:
    """True in just these rows: one, or two."""
    first, second = booleans[0], booleans[-1]
    if len(rows) == 1:
        if rows[0] == 0 and len(booleans) == 2:
            return invert(draft, draft.binary(Op.OR, first, second))
        sides = [
            each if rows[0] >> at & 1 else invert(draft, each) for at, each in enumerate(booleans)
        ]
        return draft.binary(Op.AND, sides[0], sides[-1])
    steady = ~(rows[0] ^ rows[1]) & 3
    test = draft.binary(Op.XOR, first, second) if steady == 0 else booleans[steady >> 1]
    return test if (rows[0] & steady if steady else rows[0] == 1) else invert(draft, test)


def fold_booleans(folder: Folder, inst: Instruction) -> Value | None:
    source = inst.operands[0]
    if not Is.ELEMENTWISE[source.opcode] or not source.type.is_int or source.type is I1:
        return None
    booleans: list[Value] = []
    if not _collect(inst, booleans, 0) or not 1 <= len(booleans) <= 2:
        return None
    results = [_evaluate(inst, booleans, row, folder.layout) for row in range(1 << len(booleans))]
    outcomes = list(dict.fromkeys(results))
    if len(outcomes) > 2 or any([outcome.opcode != Op.INT for outcome in outcomes]):
        return None
    draft = folder.draft
    if len(outcomes) == 1:
        return outcomes[0]
    rare, common = outcomes if results.count(outcomes[0]) == 1 < len(booleans) else outcomes[::-1]
    test = _draft_table(draft, booleans, [row for row, each in enumerate(results) if each is rare])
    if inst.type is I1:
        return draft.accept(test if rare is TRUE else invert(draft, test))
    return draft.accept(draft.select(test, rare, common), 1)
