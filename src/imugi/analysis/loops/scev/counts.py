"""How many iterations pass an exit test before one fails it."""

from __future__ import annotations

from typing import final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.bodies import never_leaves_midway
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.recurrences import (
    Recurrences,
    as_less_than,
    comparisons_implied,
    reading_of,
)
from imugi.analysis.loops.scev.running import count_by_running
from imugi.analysis.loops.scev.sums import (
    ZERO,
    CompoundKind,
    Reading,
    Recurrence,
    Sum,
    compound,
    limits,
    number,
)
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two, to_unsigned, trailing_zeros


@final
class CountedExit:
    """A branch that every iteration passes, and that leaves once `count` back edges are taken.

    With `is_exact` it leaves no sooner. Without, `test` is only a part of its condition.
    """

    def __init__(self, block: Block, test: Instruction, count: Sum, stay: int) -> None:
        self.block = block
        self.test = test
        self.count = count
        self.stay = stay  # The index of the edge that stays in the loop.
        self.is_exact = block.terminator.operands[0] is test


def counted_exits(values: Recurrences, exiting: list[Block]) -> list[CountedExit]:
    loop = values.loop
    latch = loop.latch
    tree = DominatorTree.of(loop.function)
    found: list[CountedExit] = []
    for block in exiting:
        branch = block.terminator
        if latch is None or branch.opcode != Op.BR or not tree.dominates(block, latch):
            continue
        stay = 0 if loop.contains(branch.blocks[0]) else 1
        for test, predicate in comparisons_implied(branch.operands[0], stay == 0):
            count: Sum | None = None
            if predicate == Pred.NE:
                count = _until_equal(values, test, len(exiting) == 1 and test in branch.operands)
            elif predicate != Pred.EQ:
                count = _while_less(values, test, predicate, reading_of(predicate))
                if count is None and test.flags & Flag.SAMESIGN:
                    count = _while_less(values, test, predicate, Reading.SIGNED)
            if count is None:
                tried = count_by_running(loop, test, predicate == test.predicate)
                count = None if tried is None else number(tried)
            if count is not None:
                found.append(CountedExit(block, test, count, stay))
    return found


def _until_equal(values: Recurrences, test: Instruction, is_only_exit: bool) -> Sum | None:
    left = test.operands[0]
    right = test.operands[1]
    gap = values.difference(left, right, Reading.WRAPPED)
    if gap is None:
        return None
    width = values.width_of(left.type)
    step = gap.step.wrapped(width)
    if not step.is_constant or step.is_zero:
        return None
    stride = abs(step.constant)
    distance = gap.start.scaled(-1 if step.constant > 0 else 1).wrapped(width)
    if not is_only_exit:
        distance = values.through_addresses(distance).wrapped(width)
    if distance.is_constant:
        return _solve(stride, to_unsigned(distance.constant, width), width)
    if not is_power_of_two(stride) or distance.divided(stride) is None:
        # It may step over the bound. That is undefined if it then has to overflow.
        exact = values.difference(left, right, Reading.UNSIGNED)
        exact = exact or values.difference(left, right, Reading.SIGNED)
        if exact is None or exact.step != step or not is_only_exit:
            return None
        if not never_leaves_midway(values.loop):
            return None
    return _quotient(values.bounds.read(distance, width, Reading.UNSIGNED), stride, width)


def _solve(stride: int, distance: int, width: int) -> Sum | None:
    """The least `k` for which `stride * k` equals `distance`, modulo the width."""
    twos = trailing_zeros(stride, width)
    if distance & ((1 << twos) - 1):
        return None
    modulus = 1 << (width - twos)
    return number((distance >> twos) * pow(stride >> twos, -1, modulus) % modulus)


def _quotient(value: Sum, divisor: int, width: int) -> Sum:
    if value.is_constant:
        return number(value.constant // divisor)
    whole = Sum(0, value.terms).divided(divisor)
    if whole is not None:
        return whole.offset(value.constant // divisor)
    return compound(CompoundKind.QUOTIENT, [value, number(divisor)], width)


def _while_less(values: Recurrences, test: Instruction, predicate: int, reading: int) -> Sum | None:
    left, right, slack = as_less_than(test, predicate)
    width = values.width_of(left.type)
    low = values.of(left, reading)
    high = values.of(right, reading)
    if low is not None and high is not None:
        return count_while_less(
            values.bounds, low.as_number(), high.as_number(), slack, width, reading
        )
    # One side may wrap. Count as if it did not, and prove that it stops short of doing so.
    rises = low is None
    bound = high if rises else low
    if bound is None or not bound.is_invariant:
        return None
    assumed = _assume_exact(values, left if rises else right, reading)
    if assumed is None:
        return None
    moving, least, most = assumed
    bound = bound.as_number()
    low, high = (moving, bound) if rises else (bound, moving)
    count = count_while_less(values.bounds, low, high, slack, width, reading)
    if count is None:
        return None
    overshoot = abs(moving.step.constant) - 1 + slack
    for last in (bound.start.offset(overshoot if rises else -overshoot), moving.at(count)):
        if values.bounds.is_non_negative(
            number(most).minus(last) if rises else last.offset(-least)
        ):
            return count
    return None


def _assume_exact(
    values: Recurrences, value: Value, reading: int
) -> tuple[Recurrence, int, int] | None:
    """A recurrence that is exact for as long as it stays between the two limits."""
    if value.opcode == Op.ZEXT or (value.opcode == Op.SEXT and reading == Reading.SIGNED):
        reading = Reading.UNSIGNED if value.opcode == Op.ZEXT else Reading.SIGNED
        value = value.operands[0]
    wrapped = values.of(value)
    if wrapped is None:
        return None
    width = values.width_of(value.type)
    start = values.bounds.read(wrapped.start.as_number(), width, reading)
    least, most = limits(width, reading)
    return Recurrence(start, wrapped.step), least, most


def count_while_less(
    bounds: Bounds, low: Recurrence, high: Recurrence, slack: int, width: int, reading: int
) -> Sum | None:
    """Of the iterations in which `low < high + slack`, both being exact."""
    closing = low.step.minus(high.step)
    stride = closing.constant
    if not closing.is_constant or not 0 < stride < 1 << (width - 1):
        return None
    gap = high.start.minus(low.start).offset(slack)
    if bounds.is_non_negative(gap.scaled(-1)):
        return ZERO
    rounded = gap.offset(stride - 1)
    if bounds.is_non_negative(rounded) and (
        stride == 1 or bounds.fits(rounded, width, Reading.UNSIGNED)
    ):
        return _quotient(rounded, stride, width)
    amount = _quotient(gap.offset(-1), stride, width).offset(1)
    predicate = (Pred.SLT if reading == Reading.SIGNED else Pred.ULT) + slack
    return compound(CompoundKind.CHOICE, [low.start, high.start, amount], width, predicate)
