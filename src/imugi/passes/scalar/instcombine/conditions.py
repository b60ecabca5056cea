"""Folds that suppose a condition: in the arms of a select, or beside it in an `and` or an `or`."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.constants import TRUE, ConstantInt, const_bool, const_int, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Is,
    Op,
    Pred,
    inverse_predicate,
    is_equality_predicate,
    swapped_predicate,
)
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.dependence import PoisonSources, are_related, is_transparent
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.complements import not_operand
from imugi.rewrite.draft import Draft

_MAX_DEPTH: Final = 3


@final
class _Supposition:
    """What values come to, as values that exist, if `condition` has the given outcome."""

    def __init__(self, folder: Folder, condition: Value, outcome: bool) -> None:
        self.folder = folder
        self.condition = condition
        self.outcome = outcome
        self.is_swapped = False
        self.old = condition
        self.new: Value = const_bool(outcome)
        if isinstance(condition, Instruction) and condition.opcode == Op.ICMP:
            left, right = condition.operands
            is_equal = condition.predicate == (Pred.EQ if outcome else Pred.NE)
            if is_equal and left.type.is_int and not is_undefined(right):
                self.old = left
                self.new = right

    def swap(self) -> bool:
        """Substitutes the other way round, if both sides are variables; only once."""
        if self.new.is_constant or self.is_swapped:
            return False
        self.is_swapped = True
        self.old, self.new = self.new, self.old
        return True

    def substituted(self, value: Value, depth: int = 0) -> Value:
        if value is self.old:
            return self.new
        if value is self.condition:
            return const_bool(self.outcome)
        if depth == _MAX_DEPTH or not is_transparent(value):
            return value
        assert isinstance(value, Instruction)
        operands = [self.substituted(operand, depth + 1) for operand in value.operands]
        if operands == value.operands:
            return value
        found = self.folder.existing(value, operands)
        return value if found is None or is_undefined(found) else found

    def value_of(self, value: Value) -> Value:
        found = self.substituted(value)
        if found.is_constant or not value.type.is_int:
            return found
        facts = self.folder.draft.facts
        known = facts.bits_assuming(value, self.condition, self.outcome)
        if known.is_constant:
            return const_int(value.type, known.smin)
        bits = found.operands[1] if found.opcode == Op.AND or found.opcode == Op.OR else found
        if isinstance(bits, ConstantInt):  # It may only set or clear what the condition has tested.
            known = facts.bits_assuming(found.operands[0], self.condition, self.outcome)
            idle = (
                known.zeros | bits.signed if found.opcode == Op.AND else known.ones | ~bits.signed
            )
            return found.operands[0] if idle == -1 else found
        return found


def _as_order(compare: Value, outcome: bool) -> tuple[int, Value, Value] | None:
    """What the outcome says, as `low < high` or `low <= high`."""
    if not isinstance(compare, Instruction) or compare.opcode != Op.ICMP:
        return None
    predicate = compare.predicate if outcome else inverse_predicate(compare.predicate)
    left, right = compare.operands
    if is_equality_predicate(predicate) or not left.type.is_int:
        return None
    if predicate in (Pred.ULT, Pred.ULE, Pred.SLT, Pred.SLE):
        return predicate, left, right
    return swapped_predicate(predicate), right, left


def _follows_by_order(
    folder: Folder, premise: Value, outcome: bool, question: Value
) -> bool | None:
    """From `a < b` follows `c < b` for any `c <= a`, and likewise at the other end."""
    given = _as_order(premise, outcome)
    for answer in (True, False):
        asked = _as_order(question, answer)
        if given is None or asked is None or asked[0] not in (given[0], given[0] | 1):
            continue
        if asked[1] is not given[1] and asked[2] is not given[2]:
            continue
        pair = [given[2], asked[2]] if asked[1] is given[1] else [asked[1], given[1]]
        model = Instruction(Op.ICMP, I1, [])
        model.predicate = given[0] | 1
        if folder.existing(model, pair) is TRUE:
            return answer
    return None


def fold_implied(folder: Folder, inst: Instruction) -> Value | None:
    """In `a & b`, either side may suppose that the other is true."""
    left, right = inst.operands
    if inst.type is not I1 or not are_related(left, right):
        return None
    draft = folder.draft
    passes = inst.opcode == Op.AND  # The outcome of one side that lets the other through.
    for first, second in ((left, right), (right, left)):
        outcome = draft.facts.implies(first, passes, second)
        if outcome is None:
            outcome = _follows_by_order(folder, first, passes, second)
        found = (
            _Supposition(folder, first, passes).value_of(second)
            if outcome is None
            else const_bool(outcome)
        )
        if found.opcode == Op.INT:
            return draft.accept(first if (found is TRUE) == passes else found)
        if _Supposition(folder, first, not passes).substituted(second) is const_bool(not passes):
            return draft.accept(second)
        if found is not second and found.type is I1:
            result = draft.accept(draft.binary(inst.opcode, first, found))
            if result is not None:
                return result
    return None


def fold_implication(folder: Folder, compare: Instruction) -> Value | None:
    """On booleans, `ule(a, b)` says that `a` implies `b`."""
    left, right = compare.operands
    if (
        left.type is not I1
        or is_equality_predicate(compare.predicate)
        or not are_related(left, right)
    ):
        return None
    is_strict = compare.predicate & 1 == 0
    if compare.predicate not in (Pred.ULE, Pred.UGT, Pred.SGE, Pred.SLT):
        left, right = right, left
    follows = folder.draft.facts.implies(left, True, right) or _follows_by_order(
        folder, left, True, right
    )
    return const_bool(not is_strict) if follows else None


def _arm_under(folder: Folder, arm: Value, condition: Value, outcome: bool) -> Value:
    """The arm, simpler for knowing the condition."""
    if arm.opcode == Op.SELECT and arm.operands[0].type is I1:
        inner = arm.operands[0]
        if inner is condition or are_related(inner, condition):
            decided = folder.draft.facts.implies(condition, outcome, inner)
            if decided is None:
                decided = _follows_by_order(folder, condition, outcome, inner)
            if decided is not None:
                return arm.operands[1 if decided else 2]
    if not Is.INSTRUCTION[arm.opcode] or not are_related(arm, condition):
        return arm
    supposition = _Supposition(folder, condition, outcome)
    if arm is supposition.old:
        return arm
    found = supposition.value_of(arm)
    if found is arm and supposition.swap() and arm is not supposition.old:
        found = supposition.substituted(arm)
    return found if found.is_constant or _is_part_of(found, arm, 0) else arm


def _is_part_of(part: Value, whole: Value, depth: int) -> bool:
    if part is whole:
        return True
    if depth > _MAX_DEPTH or not is_transparent(whole):
        return False
    return any([_is_part_of(part, operand, depth + 1) for operand in whole.operands])


def fold_select_arms(folder: Folder, select: Instruction) -> Value | None:
    condition, if_true, if_false = select.operands
    if condition.type is not I1 or select.type.is_vector:
        return None
    draft = folder.draft
    for outcome in (True, False):
        taken, other = (if_true, if_false) if outcome else (if_false, if_true)
        if _covers(folder, condition, outcome, taken, other):
            return draft.accept(other)
    simpler_true = _arm_under(folder, if_true, condition, True)
    simpler_false = _arm_under(folder, if_false, condition, False)
    if simpler_true is if_true and simpler_false is if_false:
        return None
    return draft.accept(draft.like(select, [condition, simpler_true, simpler_false]))


def _covers(folder: Folder, condition: Value, outcome: bool, taken: Value, other: Value) -> bool:
    """Does `other` give what `taken` does, even where the condition has this outcome?"""
    if not (are_related(other, condition) or are_related(taken, condition)):
        return False
    supposition = _Supposition(folder, condition, outcome)
    while supposition.value_of(other) is not supposition.value_of(taken):
        if not supposition.swap():
            return False
    sources = PoisonSources(other, [condition, taken])
    if sources.risks or (sources.flagged and not folder.draft.may_create):
        return False
    if any([inst.is_call for inst in sources.flagged]):
        return False
    flags = sources.drop_flags(folder.draft)
    if not flags or supposition.value_of(other) is supposition.value_of(taken):
        return True
    sources.restore_flags(flags)
    return False


def fold_decided_selects(folder: Folder, select: Instruction) -> Value | None:
    """Takes uses of the condition out of the operations in an arm."""
    condition, if_true, if_false = select.operands
    if condition.type is not I1:
        return None
    draft = folder.draft
    arms = [
        _decided(draft, if_true, condition, True, 0),
        _decided(draft, if_false, condition, False, 0),
    ]
    if arms[0] is if_true and arms[1] is if_false:
        return draft.accept(None)
    return draft.accept(draft.like(select, [condition, *arms]))


def _decided(draft: Draft, value: Value, condition: Value, outcome: bool, depth: int) -> Value:
    if value is condition or not_operand(value) is condition or value is not_operand(condition):
        return const_bool(outcome == (value is condition))
    if depth == _MAX_DEPTH or not is_transparent(value) or Is.DIVISION[value.opcode]:
        return value
    assert isinstance(value, Instruction)
    if value.opcode == Op.SELECT and value.operands[0] is condition:
        return value.operands[1 if outcome else 2]
    if value.use_count > 1:
        return value
    operands = [_decided(draft, each, condition, outcome, depth + 1) for each in value.operands]
    return value if operands == value.operands else draft.like(value, operands)
