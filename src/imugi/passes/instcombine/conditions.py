"""Folds that suppose a condition: in the arms of a select, and beside it in an `and` or an `or`.

A select hides the poison of the arm that it does not take. So before a fold lets that arm be seen,
`Exposure` finds every way in which it could be poison while the condition is not.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.known_bits import implies, known_bits_assuming
from imugi.analysis.poison import (
    can_create_poison,
    drop_poison_sources,
    has_poison_sources,
    implies_poison,
)
from imugi.ir.constants import FALSE, TRUE, const_bool, const_int, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred, inverse_predicate, swapped_predicate
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.instcombine.folder import Folder, ghost
from imugi.rewrite.complements import is_logical, logical_operand, not_operand
from imugi.rewrite.draft import Draft, is_pure

_MAX_DEPTH: Final = 3


def _is_transparent(value: Value) -> bool:
    """Is it a scalar function of its operands and nothing else?"""
    if not isinstance(value, Instruction) or not is_pure(value) or value.type.is_vector:
        return False
    return value.opcode <= Op.SELECT and not value.operands[0].type.is_vector


@final
class Exposure:
    """`value` is poison only if a witness or one of `risks` is, once `flagged` lose their flags."""

    def __init__(self, value: Value, witnesses: list[Value]) -> None:
        self.witnesses = witnesses
        self.flagged: list[Instruction] = []
        self.risks: list[Value] = []
        self._add(value, 0)

    def _add(self, value: Value, depth: int) -> None:
        if value.opcode <= Op.NULL or value.opcode == Op.FUNCTION:
            return
        for witness in self.witnesses:
            if implies_poison(value, witness):
                return
        if depth > _MAX_DEPTH or not _is_transparent(value):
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


def _fold_pair(folder: Folder, opcode: int, first: Value, second: Value) -> Value | None:
    return folder.fold(ghost(opcode, folder.draft.place, [first, second]))


def _fold_shielded(folder: Folder, opcode: int, first: Value, second: Value) -> Value | None:
    """`first & second` or `first | second`, as something that is poison only if `first` is.

    That refines the select too: it is right for whatever a poison `second` might have been.
    """
    draft = folder.draft
    result = _fold_pair(folder, opcode, first, second)
    if result is None:
        return None
    if result is first or result is const_bool(opcode == Op.OR):
        return result
    exposure = Exposure(second, [first])
    is_opaque = any([_is_transparent(risk) for risk in exposure.risks])
    if is_opaque or _depends_on(result, exposure.risks, 0):
        return draft.accept(None)
    if not exposure.flagged:
        return result
    if not draft.may_create or any([inst.is_call for inst in exposure.flagged]):
        return draft.accept(None)
    draft.discard()
    flags = exposure.drop_flags(folder.draft)
    result = _fold_pair(folder, opcode, first, second)
    if result is not None and not _depends_on(result, exposure.risks, 0):
        return result
    exposure.restore_flags(flags)
    return draft.accept(None)


def _depends_on(value: Value, risks: list[Value], depth: int) -> bool:
    if value in risks:
        return True
    if not risks or not _is_transparent(value):
        return False
    return depth > 2 * _MAX_DEPTH or any([_depends_on(o, risks, depth + 1) for o in value.operands])


def _joiner(value: Value) -> int:
    """AND or OR, for a boolean instruction or a select that is one; else 0."""
    if is_logical(value):
        return Op.AND if value.operands[2] is FALSE else Op.OR
    return value.opcode if value.opcode == Op.AND or value.opcode == Op.OR else 0


def _sides(joined: Value) -> list[Value]:
    if joined.opcode != Op.SELECT:
        return joined.operands
    return [joined.operands[0], logical_operand(joined)]


def fold_logical(folder: Folder, select: Instruction) -> Value | None:
    """A select that is an `and` or an `or` takes their folds, or becomes one."""
    if not is_logical(select):
        return None
    opcode = _joiner(select)
    first, second = _sides(select)
    if implies_poison(second, first):
        return folder.draft.accept(folder.draft.binary(opcode, first, second))
    return _fold_shielded(folder, opcode, first, second)


def fold_chain(folder: Folder, inst: Instruction) -> Value | None:
    """In `(a & b) & c`, folds `c` with `a` or with `b`."""
    opcode = _joiner(inst)
    if inst.type is not I1 or inst.parent is None or not opcode:
        return None
    draft = folder.draft
    sides = _sides(inst)
    for position in (0, 1):
        inner = sides[position]
        outer = sides[1 - position]
        if _joiner(inner) != opcode or inner.use_count > 1 or outer.opcode != Op.ICMP:
            continue
        is_plain = inst.opcode != Op.SELECT and inner.opcode != Op.SELECT
        for index, part in enumerate(_sides(inner)):
            if part.opcode != Op.ICMP or not _are_related(part, outer):
                continue
            earlier, later = (outer, part) if position else (part, outer)
            merged = (_fold_pair if is_plain else _fold_shielded)(folder, opcode, earlier, later)
            if merged is None:
                continue
            rest = _sides(inner)[1 - index]
            first, second = (merged, rest) if position or index == 0 else (rest, merged)
            if is_plain:
                return draft.accept(draft.binary(opcode, first, second))
            arms = [second, FALSE] if opcode == Op.AND else [TRUE, second]
            return draft.accept(draft.make(Op.SELECT, I1, [first, *arms]))
    return None


def _variables(value: Value, depth: int, found: list[Value]) -> None:
    if value.opcode >= Op.ARGUMENT:
        found.append(value)
        if depth > 0 and value.opcode <= Op.SELECT and len(value.operands) <= 4:
            for operand in value.operands:
                _variables(operand, depth - 1, found)


def _are_related(first: Value, second: Value) -> bool:
    """Do they share a value near their tops? Nothing can follow from one for the other if not."""
    mine: list[Value] = []
    theirs: list[Value] = []
    _variables(first, _MAX_DEPTH, mine)
    _variables(second, _MAX_DEPTH, theirs)
    for value in mine:
        if value in theirs:
            return True
    return False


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
        if depth == _MAX_DEPTH or not _is_transparent(value):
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
        known = known_bits_assuming(value, self.condition, self.outcome, self.folder.draft.facts.at)
        return const_int(value.type, known.smin) if known.is_constant else found


def _as_order(compare: Value, outcome: bool) -> tuple[int, Value, Value] | None:
    """What the outcome says, as `low < high` or `low <= high`."""
    if not isinstance(compare, Instruction) or compare.opcode != Op.ICMP:
        return None
    predicate = compare.predicate if outcome else inverse_predicate(compare.predicate)
    left, right = compare.operands
    if predicate <= Pred.NE or not left.type.is_int:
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
    if inst.type is not I1 or not _are_related(left, right):
        return None
    draft = folder.draft
    passes = inst.opcode == Op.AND  # The outcome of one side that lets the other through.
    for first, second in ((left, right), (right, left)):
        outcome = implies(first, passes, second, draft.facts.at)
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


def _arm_under(folder: Folder, arm: Value, condition: Value, outcome: bool) -> Value:
    """The arm, simpler for knowing the condition."""
    if arm.opcode == Op.SELECT and arm.operands[0].type is I1:
        inner = arm.operands[0]
        if inner is condition or _are_related(inner, condition):
            decided = implies(condition, outcome, inner, folder.draft.facts.at)
            if decided is None:
                decided = _follows_by_order(folder, condition, outcome, inner)
            if decided is not None:
                return arm.operands[1 if decided else 2]
    if arm.opcode <= Op.ARGUMENT or not _are_related(arm, condition):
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
    if depth > _MAX_DEPTH or not _is_transparent(whole):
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
    if not (_are_related(other, condition) or _are_related(taken, condition)):
        return False
    supposition = _Supposition(folder, condition, outcome)
    while supposition.value_of(other) is not supposition.value_of(taken):
        if not supposition.swap():
            return False
    exposure = Exposure(other, [condition, taken])
    if exposure.risks or (exposure.flagged and not folder.draft.may_create):
        return False
    if any([inst.is_call for inst in exposure.flagged]):
        return False
    flags = exposure.drop_flags(folder.draft)
    if not flags or supposition.value_of(other) is supposition.value_of(taken):
        return True
    exposure.restore_flags(flags)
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
    if depth == _MAX_DEPTH or not _is_transparent(value) or Op.UDIV <= value.opcode <= Op.SREM:
        return value
    assert isinstance(value, Instruction)
    if value.opcode == Op.SELECT and value.operands[0] is condition:
        return value.operands[1 if outcome else 2]
    if value.use_count > 1:
        return value
    operands = [_decided(draft, each, condition, outcome, depth + 1) for each in value.operands]
    return value if operands == value.operands else draft.like(value, operands)
