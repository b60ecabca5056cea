"""Matches a pattern against IR, without allocating.

A pattern becomes a list of steps, outermost first. Each step tests the value in its slot and puts
that value's operands in the slots of its own operands. A step that can read its value in two ways
(a commutative operator, a select with its condition inverted) is tried both ways by backtracking.

One pattern covers its equivalent spellings: `ult(a, b)` matches `ugt b, a`, and `ule a, 4` as
`ult(a, 5)`; `add` matches `or disjoint`, and `sext` matches `zext nneg`. A comparison, or an `and`
of two, also matches its own negation, and `is_inverted` then asks for the result to be negated.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import FLAG_BITS, INTRINSIC_OPERATIONS, flags_of
from imugi.ir.constants import FALSE, TRUE, ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    ICMP_PREDICATES,
    OPCODE_NAMES,
    Flag,
    Is,
    Op,
    Pred,
    inverse_predicate,
    is_equality_predicate,
    is_signed_predicate,
    opcodes_in,
    swapped_predicate,
)
from imugi.ir.value import Value
from imugi.rewrite.terms import Term, TermKind
from imugi.support.bits import mask

ANY_SHAPE: Final = 127
_FIRST_INTRINSIC: Final = 100
_INTRINSIC_SHAPES: Final = {
    name: _FIRST_INTRINSIC + index for index, name in enumerate(INTRINSIC_OPERATIONS)
}
# The shape of each operation that a pattern can match: its opcode, or a number of its own.
SHAPES: Final[dict[str, int]] = {
    **{OPCODE_NAMES[op]: op for op in opcodes_in(Is.INTEGER_BINARY, Is.INTEGER_CAST)},
    "select": Op.SELECT,
    **dict.fromkeys(ICMP_PREDICATES, Op.ICMP),
    **{INTRINSIC_OPERATIONS[name]: shape for name, shape in _INTRINSIC_SHAPES.items()},
}
COMMUTATIVE: Final = frozenset(
    "add mul and or xor eq ne smin smax umin umax uadd_sat sadd_sat".split()
)

_OPERATION: Final = 0
_COMPARISON: Final = 1
_SAME: Final = 2
_CONSTANT: Final = 3
_LITERAL: Final = 4


def shape_of(value: Value) -> int:
    opcode = value.opcode
    if opcode != Op.CALL:
        return opcode
    callee = value.operands[-1]
    if isinstance(callee, Function) and callee.intrinsic:
        return _INTRINSIC_SHAPES.get(callee.intrinsic, opcode)
    return opcode


def is_intrinsic_shape(shape: int) -> bool:
    return shape >= _FIRST_INTRINSIC


def with_other_strictness(predicate: int, bound: ConstantInt) -> ConstantInt | None:
    """The bound with which `predicate ^ 1`, as `ule` for `ult`, says the same; if there is one."""
    rises = predicate in (Pred.UGT, Pred.ULE, Pred.SGT, Pred.SLE)
    if not is_signed_predicate(predicate):
        overflows = bound.signed == (-1 if rises else 0)
    else:
        overflows = (bound.signed if rises else ~bound.signed) == mask(bound.type.width - 1)
    return None if overflows else const_int(bound.type, bound.signed + (1 if rises else -1))


@final
class MatchStep:
    def __init__(self, kind: int, term: Term, slot: int) -> None:
        self.kind = kind
        self.term = term
        self.slot = slot
        self.shape = SHAPES.get(term.name, ANY_SHAPE)
        self.predicate = ICMP_PREDICATES.get(term.name, 0)
        self.flags = sum(FLAG_BITS[flag] for flag in term.flags)
        self.number = term.number  # A literal, or the slot that must hold the same value.
        self.arity = len(term.operands)
        self.first_operand = 0
        self.is_commutable = False
        self.is_commuted = False
        self.is_shielded = False  # In an arm of a select, where poison may go unnoticed.
        self.inverter: MatchStep | None = (
            None  # The select that inverts this comparison when commuted.
        )
        self.follows_root = False  # Is it inverted with the whole pattern?
        self.is_inverted = False


@final
class RulePattern:
    """`terms[i]` stands for `slots[i]` after a match. Terms outlive it; slots do not."""

    def __init__(self, root: Term) -> None:
        self.terms = [root]
        self.steps: list[MatchStep] = []
        self.computed: list[int] = []  # Slots of constants like `W - 1`, which the caller checks.
        self.is_inverted = False
        self._add_steps(0, {}, False)
        self.slots: list[Value] = [FALSE] * len(self.terms)
        top = self.steps[0]
        tests = [step for step in self.steps if step.kind == _COMPARISON and step.slot <= 2]
        for step in [top] if top.kind == _COMPARISON else tests:
            step.follows_root = True

    def _add_steps(self, slot: int, bound: dict[str, int], is_shielded: bool) -> None:
        term = self.terms[slot]
        if term.form <= TermKind.CONSTANT:
            if term.name in bound:
                self.steps.append(MatchStep(_SAME, term, slot))
                self.steps[-1].number = bound[term.name]
            elif term.form == TermKind.CONSTANT:
                self.steps.append(MatchStep(_CONSTANT, term, slot))
            bound.setdefault(term.name, slot)
        elif term.form == TermKind.LITERAL:
            self.steps.append(MatchStep(_LITERAL, term, slot))
        elif term.is_constant:
            self.steps.append(MatchStep(_CONSTANT, term, slot))
            self.computed.append(slot)
        else:
            self._add_operation(slot, bound, is_shielded)

    def _add_operation(self, slot: int, bound: dict[str, int], is_shielded: bool) -> None:
        term = self.terms[slot]
        step = MatchStep(_COMPARISON if term.name in ICMP_PREDICATES else _OPERATION, term, slot)
        step.first_operand = len(self.terms)
        step.is_shielded = is_shielded
        step.is_commutable = term.name in COMMUTATIVE and not term.operands[1].is_constant
        self.steps.append(step)
        self.terms += term.operands
        position = len(self.steps)
        for index in range(step.arity):
            is_arm = step.shape == Op.SELECT and index > 0
            self._add_steps(step.first_operand + index, bound, is_shielded or is_arm)
        if step.shape == Op.SELECT and term.operands[0].name in ICMP_PREDICATES:
            if not term.operands[0].is_constant:
                step.is_commutable = True
                self.steps[position].inverter = step

    def match(self, root: Instruction, is_inverted: bool) -> bool:
        self.slots[0] = root
        self.is_inverted = is_inverted
        return self._run(0)

    def forget(self) -> None:
        self.slots = [FALSE] * len(self.terms)

    def match_again(self) -> bool:
        """Finds the next way in which the same value matches."""
        position = self._backtrack(len(self.steps))
        return position >= 0 and self._run(position)

    def _run(self, position: int) -> bool:
        steps = self.steps
        while position < len(steps):
            step = steps[position]
            step.is_commuted = False
            position = position + 1 if self._test(step) else self._backtrack(position + 1)
            if position < 0:
                return False
        return True

    def _backtrack(self, end: int) -> int:
        """Commutes the last step before `end` that still can be, and says where to go on."""
        for position in range(end - 1, -1, -1):
            step = self.steps[position]
            if step.is_commutable and not step.is_commuted:
                step.is_commuted = True
                if self._test(step):
                    return position + 1
        return -1

    def _test(self, step: MatchStep) -> bool:
        slots = self.slots
        value = slots[step.slot]
        kind = step.kind
        if kind == _SAME:
            return value is slots[step.number]
        if kind == _CONSTANT:
            return value.opcode == Op.INT
        if kind == _LITERAL:
            if not isinstance(value, ConstantInt):
                return False
            # The one bit of `true` reads as -1, never as 1: few rules about 1 would survive it.
            return value.signed == step.number or (
                value.unsigned == step.number and value is not TRUE
            )
        if not isinstance(value, Instruction):
            return False
        if kind == _COMPARISON:
            return value.opcode == Op.ICMP and self._test_comparison(step, value)
        if shape_of(value) == step.shape:
            if step.flags and step.flags & ~flags_of(value, value.operands):
                return False
        elif not (_stands_in(step, value) if step.slot else self.is_inverted):
            return False
        operands = value.operands
        first = step.first_operand
        for index in range(step.arity):
            slots[first + index] = operands[index]
        if step.is_commuted:
            last = step.arity - 1
            slots[first + last] = operands[last - 1]
            slots[first + last - 1] = operands[last]
        return True

    def _test_comparison(self, step: MatchStep, compare: Instruction) -> bool:
        inverter = step.inverter
        step.is_inverted = (
            step.follows_root and self.is_inverted if inverter is None else inverter.is_commuted
        )
        predicate = inverse_predicate(compare.predicate) if step.is_inverted else compare.predicate
        wanted = step.predicate
        left = compare.operands[0]
        right = compare.operands[1]
        is_equality = is_equality_predicate(predicate)
        if step.flags & ~compare.flags or is_equality != is_equality_predicate(wanted):
            return False
        if is_equality:
            if predicate != wanted:
                return False
            if step.is_commuted:
                left, right = right, left
        else:
            if is_signed_predicate(predicate) != is_signed_predicate(wanted):
                if not compare.flags & Flag.SAMESIGN:
                    return False
                predicate += 4 if is_signed_predicate(wanted) else -4
            if predicate != wanted and swapped_predicate(predicate) != wanted:
                if not isinstance(right, ConstantInt) or step.flags:
                    return False
                other = with_other_strictness(predicate, right)
                if other is None:
                    return False
                right = other
                predicate ^= 1
            if predicate != wanted:
                left, right = right, left
        self.slots[step.first_operand] = left
        self.slots[step.first_operand + 1] = right
        return True


def _stands_in(step: MatchStep, value: Instruction) -> bool:
    if step.shape == Op.ADD:
        return value.opcode == Op.OR and value.flags & Flag.DISJOINT != 0
    return step.shape == Op.SEXT and value.opcode == Op.ZEXT and value.flags & Flag.NNEG != 0
