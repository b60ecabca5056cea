"""Moves an operation into the arms of a select, or out of them, where that leaves less to do."""

from __future__ import annotations

from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.constants import FALSE, TRUE, const_bool, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import inversion_cost, invert, is_logical, not_operand
from imugi.rewrite.draft import is_number
from imugi.rewrite.matcher import COMMUTATIVE


def is_operation(inst: Instruction) -> bool:
    """Is it a scalar function of its operands, which a copy may compute on other operands?"""
    if inst.type.is_vector:
        return False
    return Is.OPERATOR[inst.opcode] or (inst.opcode == Op.CALL and operation_of(inst) != "")


def _under(value: Value, condition: Value, outcome: bool) -> Value:
    if value is condition:
        return const_bool(outcome)
    if isinstance(condition, Instruction) and condition.opcode == Op.ICMP:
        is_equal = condition.predicate == (Pred.EQ if outcome else Pred.NE)
        if is_equal and value is condition.operands[0] and condition.operands[1].opcode == Op.INT:
            return condition.operands[1]
    opcode = value.opcode
    if opcode == Op.SELECT and value.operands[0] is condition:
        return value.operands[1 if outcome else 2]
    if opcode == Op.ZEXT or opcode == Op.SEXT:
        source = value.operands[0]
        if source is condition or not_operand(source) is condition:
            is_set = outcome == (source is condition)
            return const_int(value.type, (1 if opcode == Op.ZEXT else -1) if is_set else 0)
    return value


def _choice_in(inst: Instruction, operand: Value) -> Value | None:
    """The condition on which an operand is one thing or another."""
    opcode = operand.opcode
    if opcode == Op.SELECT:
        return operand.operands[0] if operand.operands[0].type is I1 else None
    if (opcode == Op.ZEXT or opcode == Op.SEXT) and operand.operands[0].type is I1:
        return None if Is.INTEGER_CAST[inst.opcode] else operand.operands[0]
    return None


def _may_split(inst: Instruction, folded: Value | None) -> bool:
    """One arm has folded. May the other be computed whatever the condition is?"""
    if folded is None or not Is.DIVISION[inst.opcode]:
        return folded is not None
    divisor = inst.operands[1]
    return divisor.opcode == Op.INT and not is_number(divisor, -1)


def fold_into_select(folder: Folder, inst: Instruction) -> Value | None:
    draft = folder.draft
    for operand in inst.operands:
        condition = _choice_in(inst, operand)
        if condition is None or not is_operation(inst) or (inst.type is I1 and is_logical(operand)):
            continue
        true_operands = [_under(each, condition, True) for each in inst.operands]
        false_operands = [_under(each, condition, False) for each in inst.operands]
        if_true = folder.existing(inst, true_operands)
        if_false = folder.existing(inst, false_operands)
        is_whole = if_true is not None and if_false is not None
        if not is_whole and not _may_split(inst, if_true or if_false):
            continue
        if_true = if_true or draft.like(inst, true_operands)
        if_false = if_false or draft.like(inst, false_operands)
        is_logic = if_true is TRUE or if_true is FALSE or if_false is TRUE or if_false is FALSE
        is_simpler = is_whole or is_logic
        keeps_extension = operand.opcode != Op.SELECT and inst.type is not I1
        saving = 0 if is_simpler and not keeps_extension else 1
        result = draft.accept(draft.select(condition, if_true, if_false), saving)
        if result is not None:
            return result
    return None


def fold_common_operation(folder: Folder, select: Instruction) -> Value | None:
    """`select(c, x + a, x + b)` is `x + select(c, a, b)`."""
    condition, first, second = select.operands
    if first.opcode != second.opcode or condition.type is not I1 or select.type.is_vector:
        return None
    if not isinstance(first, Instruction) or not isinstance(second, Instruction):
        return None
    is_address = first.opcode == Op.GETELEMENTPTR and len(first.operands) == 2
    if not (is_address or is_operation(first)) or first.subtype is not second.subtype:
        return None
    if len(first.operands) != len(second.operands):
        return None
    if first.predicate != second.predicate or (first.is_call and first.callee is not second.callee):
        return None
    others = second.operands
    if operation_of(first) in COMMUTATIVE and (
        others[0] is first.operands[1] or others[1] is first.operands[0]
    ):
        others = [others[1], others[0], *others[2:]]
    differing = [
        index for index in range(len(others)) if others[index] is not first.operands[index]
    ]
    if len(differing) != 1:
        return None
    index = differing[0]
    if others[index].type is not first.operands[index].type or others[index].type.is_vector:
        return None
    if Is.DIVISION[first.opcode] and (index == 1 or first.opcode in (Op.SDIV, Op.SREM)):
        return None  # A poison condition would make it trap.
    if first.is_call and (others[index].type is not first.type or first.type is I1):
        return None  # It may be a flag, which must be a constant.
    draft = folder.draft
    operands = first.operands.copy()
    operands[index] = draft.select(condition, operands[index], others[index])
    return draft.accept(draft.like(first, operands, second.flags), 1)


def fold_inverted_condition(folder: Folder, select: Instruction) -> Value | None:
    condition, if_true, if_false = select.operands
    if condition.type is not I1 or is_logical(select):
        return None
    if not_operand(condition) is None and inversion_cost(condition) >= 0:
        return None
    draft = folder.draft
    return draft.accept(draft.like(select, [invert(draft, condition), if_false, if_true]))
