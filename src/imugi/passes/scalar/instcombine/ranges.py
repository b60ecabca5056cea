"""Comparisons with constants, as exact sets of values.

A comparison is a test of its operand: the words for which it is true, and those for which it is
false. The rest make poison or cannot occur, and may go either way. An operation with a constant
pulls the test back to its other operand. Wherever one run of words separates the two sets, one
comparison does the job of the whole chain, or of two chains joined by `and`, `or` or `xor`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import flags_of, operation_of
from imugi.ir.constants import FALSE, TRUE, ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.passes.scalar.instcombine.intervals import (
    Intervals,
    combine,
    complemented,
    holds,
    satisfying,
    separating,
    shifted,
    span,
)
from imugi.rewrite.draft import Draft
from imugi.support.bits import is_power_of_two, mask, to_signed
from imugi.support.operations import INTEGERS, OPERATIONS

_MAX_CHAIN: Final = 3
_MAX_WIDTH: Final = 128
# With a constant, these are monotonic on the negative words and on the others, in this order.
_UNSIGNED: Final = "lshr udiv umin umax uadd_sat usub_sat ctlz abs".split()
_SIGNED: Final = "ashr sdiv smin smax sadd_sat ssub_sat".split()


@final
class Test:
    def __init__(self, value: Value, yes: Intervals, no: Intervals) -> None:
        self.value = value
        self.yes = yes
        self.no = no

    def within(self, words: Intervals) -> Test:
        return Test(self.value, combine(Op.AND, self.yes, words), combine(Op.AND, self.no, words))


def test_of(value: Value) -> Test | None:
    if not isinstance(value, Instruction) or value.opcode != Op.ICMP:
        return None
    bound = value.operands[1]
    if not isinstance(bound, ConstantInt) or bound.type.width > _MAX_WIDTH:
        return None
    yes = satisfying(value.predicate, bound.signed, bound.type.width)
    return Test(value.operands[0], yes, combine(Op.SUB, [0, 1 << bound.type.width], yes))


def _is_link(value: Value) -> bool:
    """At a glance, might a test be pulled back through it?"""
    opcode = value.opcode
    if opcode == Op.AND or opcode == Op.OR:
        other = value.operands[1]
        if not isinstance(other, ConstantInt):
            return False
        return is_power_of_two(-other.signed if opcode == Op.AND else other.signed + 1)
    if Is.INTEGER_BINARY[opcode]:
        return value.operands[1].opcode == Op.INT or value.operands[0].opcode == Op.INT
    return Is.INTEGER_CAST[opcode] or (opcode == Op.CALL and len(value.operands) == 3)


@final
class _Monotonic:
    """An operation as a function of operand `index`, with results read as signed or not."""

    def __init__(self, inst: Instruction, index: int, constant: int, signed: bool) -> None:
        self.meaning = OPERATIONS[operation_of(inst)].value
        self.width = inst.type.width
        self.index = index
        self.constant = constant
        self.signed = signed

    def at(self, word: int) -> int:
        words: list[object] = [self.constant, word] if self.index else [word, self.constant]
        result: int = self.meaning(INTEGERS, self.width, self.width, words)
        return result ^ 1 << (self.width - 1) if self.signed else result

    def preimage(self, results: Intervals, domain: Intervals) -> Intervals:
        half = 1 << (self.width - 1)
        if self.signed:
            results = shifted(results, half, self.width)
        found: Intervals = []
        for part in ([0, half], [half, 2 * half]):
            pieces = combine(Op.AND, domain, part)
            if pieces:
                low, high = pieces
                rises = self.at(low) <= self.at(high - 1)
                points = sorted([self._crossing(each, low, high, rises) for each in results])
                for index in range(0, len(points), 2):
                    found = combine(
                        Op.OR, found, span(points[index], points[index + 1], self.width)
                    )
        return found

    def _crossing(self, result: int, low: int, high: int, rises: bool) -> int:
        while low < high:
            middle = (low + high) >> 1
            if (self.at(middle) >= result) == rises:
                high = middle
            else:
                low = middle + 1
        return low


def _scaling_domain(factor: int, signed: bool, width: int) -> Intervals:
    """The words that may be multiplied by `factor` without overflow."""
    if not signed:
        return [0, mask(width) // factor + 1]
    half = 1 << (width - 1)
    down = half // abs(factor)
    up = (half - 1) // abs(factor)
    return span(-down, up + 1, width) if factor > 0 else span(-up, min(down + 1, half), width)


def _through_cast(test: Test, cast: Instruction) -> Test | None:
    source = cast.operands[0]
    width = source.type.width
    if width > _MAX_WIDTH or (cast.opcode == Op.TRUNC and not cast.flags):
        return None
    narrow = min(width, cast.type.width)
    signed = cast.opcode == Op.SEXT or (cast.opcode == Op.TRUNC and not cast.flags & Flag.NUW)
    bias = 1 << (narrow - 1) if signed else 0
    sets: list[Intervals] = []
    for words in (test.yes, test.no):
        kept = combine(Op.AND, shifted(words, bias, cast.type.width), [0, 1 << narrow])
        sets.append(shifted(kept, -bias, width))
    return Test(source, sets[0], sets[1])


def _through_sum(test: Test, inst: Instruction, constant: ConstantInt) -> Test:
    width = inst.type.width
    half = 1 << (width - 1)
    number = constant.signed
    if inst.opcode == Op.SUB:  # C - x is ~x + C + 1.
        yes = complemented(shifted(test.yes, ~number, width), width)
        no = complemented(shifted(test.no, ~number, width), width)
        test = Test(inst.operands[1], yes, no)
        unsigned = [0, constant.unsigned + 1]
        signed = span(max(number - half + 1, -half), min(number + half + 1, half), width)
    else:
        yes = shifted(test.yes, -number, width)
        test = Test(inst.operands[0], yes, shifted(test.no, -number, width))
        unsigned = [0, 2 * half - constant.unsigned]
        signed = span(max(-half - number, -half), min(half - number, half), width)
    if inst.flags & Flag.NUW:
        test = test.within(unsigned)
    return test.within(signed) if inst.flags & Flag.NSW else test


def _through_amount(test: Test, shift: Instruction, constant: int) -> Test:
    function = _Monotonic(shift, 1, constant, False)
    result = Test(shift.operands[1], [], [])
    for amount in range(shift.type.width):
        word = function.at(amount)
        if holds(test.yes, word):
            result.yes = combine(Op.OR, result.yes, [amount, amount + 1])
        elif holds(test.no, word):
            result.no = combine(Op.OR, result.no, [amount, amount + 1])
    return result


def pull_back(test: Test) -> Test | None:
    """The same test, of the operand that is not constant."""
    inst = test.value
    if not _is_link(inst) or not isinstance(inst, Instruction):
        return None
    name = operation_of(inst)
    opcode = inst.opcode
    if Is.CAST[opcode]:
        return _through_cast(test, inst)
    index = 0 if inst.operands[1].opcode == Op.INT else 1
    constant = inst.operands[1 - index]
    if not name or not isinstance(constant, ConstantInt):
        return None
    width = inst.type.width
    if opcode == (Op.SUB if index else Op.ADD):
        return _through_sum(test, inst, constant)
    if index and Is.SHIFT[opcode]:
        return _through_amount(test, inst, constant.unsigned)
    if opcode == Op.XOR and not index:
        return _through_xor(test, inst.operands[0], constant.signed, width)
    domain = [0, 1 << width]
    signed = name in _SIGNED
    if index:
        if opcode != Op.UDIV:
            return None
        domain[0] = 1
    elif opcode == Op.MUL or opcode == Op.SHL:
        signed = not inst.flags & Flag.NUW
        factor = constant.signed if signed else constant.unsigned
        if (
            not flags_of(inst, inst.operands)
            or not factor
            or (opcode == Op.SHL and constant.unsigned >= width)
        ):
            return None
        domain = _scaling_domain(
            1 << constant.unsigned if opcode == Op.SHL else factor, signed, width
        )
    elif not (signed or name in _UNSIGNED or opcode == Op.AND or opcode == Op.OR):
        return None
    elif opcode == Op.SDIV and constant.signed == -1:
        return None
    function = _Monotonic(inst, index, constant.unsigned, signed)
    yes = function.preimage(test.yes, domain)
    return Test(inst.operands[index], yes, function.preimage(test.no, domain))


def _through_xor(test: Test, source: Value, number: int, width: int) -> Test | None:
    yes = test.yes
    no = test.no
    if number & 1 and width > 1:
        yes, no, number = complemented(yes, width), complemented(no, width), ~number
    if number & mask(width - 1):
        return None
    return Test(source, shifted(yes, number, width), shifted(no, number, width))


def _possible(test: Test, draft: Draft) -> Test:
    known = draft.facts.bits(test.value)
    if known.is_unknown:
        return test
    test = test.within([known.umin, known.umax + 1])
    return test.within(span(known.smin, known.smax + 1, known.width))


def draft_test(draft: Draft, test: Test) -> Value | None:
    if not test.yes or not test.no:
        return TRUE if test.yes else FALSE
    value = test.value
    width = value.type.width
    run = separating(test.yes, test.no, width)
    if run is None:
        return _draft_twin_runs(draft, test)
    size = 1 << width
    start = run[0] % size
    length = run[1]
    if length == 1 or length == size - 1:
        return (
            draft.test(Pred.EQ, value, start)
            if length == 1
            else draft.test(Pred.NE, value, start - 1)
        )
    end = (start + length) % size
    if start == 0 or start == size >> 1:
        return draft.test(Pred.SLT if start else Pred.ULT, value, end)
    if end == 0 or end == size >> 1:
        return draft.test(Pred.SGT if end else Pred.UGT, value, start - 1)
    return draft.test(Pred.ULT, draft.with_number(Op.ADD, value, to_signed(-start, width)), length)


def _draft_twin_runs(draft: Draft, test: Test) -> Value | None:
    """Two runs that differ in one bit are one run once that bit is cleared."""
    for words in (test.yes, test.no):
        if len(words) == 4:
            bit = words[2] - words[0]
            low = words[0]
            high = words[1] - 1
            if is_power_of_two(bit) and words[3] - words[1] == bit and not (low | high) & bit:
                run = words[:2]
                rest = combine(Op.SUB, [0, 1 << test.value.type.width], run)
                cleared = draft.with_number(Op.AND, test.value, ~bit)
                is_yes = words is test.yes
                return draft_test(
                    draft, Test(cleared, run if is_yes else rest, rest if is_yes else run)
                )
    return None


def _is_worth_skipping(value: Value) -> bool:
    """Comparing what lies behind a value that stays only keeps two values alive."""
    if value.use_count <= 1 or value.opcode == Op.ZEXT or value.opcode == Op.SEXT:
        return True
    return value.use_count <= 4 and all(user.opcode == Op.ICMP for user in value.users_view())


def fold_comparison(folder: Folder, compare: Instruction) -> Value | None:
    if not _is_link(compare.operands[0]):
        return None
    draft = folder.draft
    test = test_of(compare)
    for _ in range(_MAX_CHAIN):
        if test is None or not _is_worth_skipping(test.value):
            break
        test = pull_back(test)
        if test is not None:
            result = draft_test(draft, _possible(test, draft))
            result = draft.accept(result, 0 if len(draft.made) <= 1 else 1)
            if result is not None:
                return result
    return None


def _chain_values(value: Value) -> list[Value]:
    values = [value]
    while len(values) <= _MAX_CHAIN and _is_link(value):
        value = value.operands[1 if value.operands[0].opcode == Op.INT else 0]
        values.append(value)
    return values


def _test_at(compare: Value, value: Value) -> Test | None:
    test = test_of(compare)
    while test is not None and test.value is not value:
        test = pull_back(test)
    return test


def _is_bound_test(value: Value) -> bool:
    return value.opcode == Op.ICMP and value.operands[1].opcode == Op.INT


def fold_two_comparisons(folder: Folder, inst: Instruction) -> Value | None:
    left, right = inst.operands
    if not _is_bound_test(left) or not _is_bound_test(right):
        return None
    others = _chain_values(right.operands[0])
    shared = [value for value in _chain_values(left.operands[0]) if value in others]
    first = _test_at(left, shared[0]) if shared else None
    second = _test_at(right, shared[0]) if shared else None
    if first is None or second is None:
        return None
    defined = combine(
        Op.AND, combine(Op.OR, first.yes, first.no), combine(Op.OR, second.yes, second.no)
    )
    yes = combine(inst.opcode, first.yes, second.yes)
    draft = folder.draft
    test = _possible(Test(shared[0], yes, combine(Op.SUB, defined, yes)).within(defined), draft)
    for side, own in ((left, first), (right, second)):
        if test.yes and test.no:
            if not combine(Op.AND, own.yes, test.no) and not combine(Op.AND, own.no, test.yes):
                return draft.accept(side)
    return draft.accept(draft_test(draft, test))
