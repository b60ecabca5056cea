"""Moves `~` and `-` to where they cancel or cost nothing."""

from __future__ import annotations

from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, swapped_predicate
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import (
    inversion_cost,
    invert,
    invert_operation,
    negate,
    negation_cost,
    not_operand,
    operation_inversion_cost,
)
from imugi.rewrite.draft import is_number


def fold_not(folder: Folder, inst: Instruction) -> Value | None:
    inner = not_operand(inst)
    if inner is None or inversion_cost(inner) > 0:
        return None
    return folder.draft.accept(invert(folder.draft, inner))


def fold_inverted_operands(folder: Folder, inst: Instruction) -> Value | None:
    """`~a & ~b` is `~(a | b)`, `~a < ~b` is `b < a`, and so on for whatever inverts as cheaply."""
    if not inst.type.is_int or (inst.opcode == Op.CALL and not operation_of(inst)):
        return None
    draft = folder.draft
    if inst.opcode == Op.ICMP or inst.opcode == Op.SUB:
        left, right = inst.operands
        if left.type.is_int and inversion_cost(left) + inversion_cost(right) < 0:
            left, right = invert(draft, left), invert(draft, right)
            if inst.opcode == Op.SUB:
                return draft.accept(draft.binary(Op.SUB, right, left), 1)
            return draft.accept(draft.compare(swapped_predicate(inst.predicate), left, right), 1)
    elif not_operand(inst) is None and operation_inversion_cost(inst, 0) < -1:
        return draft.accept(draft.with_number(Op.XOR, invert_operation(draft, inst, 0), -1), 1)
    return None


def fold_negation(folder: Folder, inst: Instruction) -> Value | None:
    left, right = inst.operands
    if not inst.type.is_int:
        return None
    draft = folder.draft
    if inst.opcode == Op.SUB:
        if right.opcode != Op.INT and negation_cost(right) < (1 if is_number(left, 0) else 0):
            return draft.accept(draft.binary(Op.ADD, left, negate(draft, right)))
    elif inst.opcode == Op.MUL:
        if negation_cost(left) + negation_cost(right) < 0:
            return draft.accept(draft.binary(Op.MUL, negate(draft, left), negate(draft, right)), 1)
    elif negation_cost(right) < 0:
        return draft.accept(draft.binary(Op.SUB, left, negate(draft, right)), 1)
    elif negation_cost(left) < 0:
        return draft.accept(draft.binary(Op.SUB, right, negate(draft, left)), 1)
    return None
