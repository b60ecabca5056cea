"""Addresses that move by a fixed step, perhaps on a condition that is tested before the loop.

With `unsigned i`, the index of `a[i + k]` may wrap at 32 bits, and the address then jumps. It
hardly ever does. So the address is taken to move evenly, and the plan requires that the first and
the last index lie on the same side of the wrap.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import (
    ZERO,
    Compound,
    CompoundKind,
    Reading,
    Sum,
    limits,
    number,
)
from imugi.analysis.memory.effects import accessed_type
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import I64, Kind
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.plan import Requirement, StaysScalar, VectorPlan

_MAX_DEPTH: Final = 8
_LOW_WORD: Final = (1 << 32) - 1


def address_of(plan: VectorPlan, access: Instruction, loop: Loop) -> Affine | None:
    """Of a load or a store that is right in `loop`."""
    assumer = _Assumer(plan, loop)
    found = assumer.of(access.operands[-1], 0)
    if found is None:
        return None
    for each in assumer.needed:
        plan.require(each.low, each.high, each.type)
    steps = [step.wrapped(plan.index.width) for step in found.steps]
    size = plan.layout.store_size(accessed_type(access))
    return _guess_unit_step(plan, Affine(found.start, found.loops, steps), size)


def may_be_one(plan: VectorPlan, step: Sum) -> bool:
    """In `x[i * step]`, a step that the caller gives is mostly 1. The fallback has the others."""
    term = step.sole_term
    if isinstance(term, Compound) and term.form <= CompoundKind.UNSIGNED:
        term = term.parts[0].sole_term
    if not isinstance(term, Value) or term.opcode not in (Op.ARGUMENT, Op.LOAD):
        return False
    if (
        plan.loop.children
        or plan.hints.has_other_steps
        or plan.loop.function.has_attribute("optsize")
    ):
        return False
    return plan.evolution.values.bounds.interval(step)[0] <= 1


def _guess_unit_step(plan: VectorPlan, address: Affine, size: int) -> Affine:
    last = plan.last_trip
    for step in (size, -size):
        factor = address.steps[0].divided(step)
        if factor is None or last is None or not may_be_one(plan, factor):
            continue
        # One that bounds the loop, or that the loop around it moves along, is the length of a row.
        root = plan.loop.parent or plan.loop
        is_row = not all([root.is_invariant(each) for each in address.start.values()])
        if plan.guesses_steps or not (is_row or factor.values()[0] in last.values()):
            plan.guess_one(factor, plan.index)
            return Affine(address.start, address.loops, [number(step)])
    return address


def scaled_indices(gep: Instruction, layout: DataLayout) -> tuple[int, list[tuple[Value, int]]]:
    """The bytes that a getelementptr adds: a constant, and indices with their factors."""
    type = gep.subtype
    if not has_fixed_size(type):
        raise StaysScalar("it already works on vectors", gep)
    constant = 0
    indices: list[tuple[Value, int]] = []
    for position, index in enumerate(gep.operands[1:]):
        if position > 0 and type.kind == Kind.STRUCT:
            assert isinstance(index, ConstantInt)
            constant += layout.offset_of(type, index.signed)
            type = type.fields[index.signed]
            continue
        type = type.element if position > 0 else type
        if isinstance(index, ConstantInt):
            constant += index.signed * layout.size_of(type)
        else:
            indices.append((index, layout.size_of(type)))
    return constant, indices


def _plus(left: Affine, right: Affine, factor: int) -> Affine:
    steps = [mine.plus(other, factor) for mine, other in zip(left.steps, right.steps)]
    return Affine(left.start.plus(right.start, factor), left.loops, steps)


@final
class _Assumer:
    def __init__(self, plan: VectorPlan, loop: Loop) -> None:
        self.plan = plan
        self.loop = loop
        self.needed: list[Requirement] = []

    def of(self, value: Value, depth: int) -> Affine | None:
        found = self.plan.settled.get(value) or self.plan.nest.of(value, self.loop)
        if found is not None or depth >= _MAX_DEPTH or not isinstance(value, Instruction):
            return found
        opcode = value.opcode
        operands = value.operands
        if opcode == Op.GETELEMENTPTR:
            return self._of_address(value, depth + 1)
        if opcode == Op.ZEXT or opcode == Op.SEXT:
            return self._unwrapped(operands[0], operands[0].type.width, opcode == Op.SEXT, depth)
        right = operands[-1] if operands else None
        amount = right.signed if isinstance(right, ConstantInt) else 0
        if opcode == Op.AND and amount == _LOW_WORD:
            return self._unwrapped(operands[0], 32, False, depth)
        is_sum = opcode in (Op.ADD, Op.SUB) or (opcode == Op.OR and value.flags & Flag.DISJOINT)
        is_scaled = opcode == Op.MUL or (opcode == Op.SHL and 0 < amount < value.type.width)
        left = self.of(operands[0], depth + 1) if is_sum or (is_scaled and amount) else None
        if left is None:
            return None
        if is_scaled:
            return _plus(left, left, (amount if opcode == Op.MUL else 1 << amount) - 1)
        other = self.of(operands[1], depth + 1)
        return None if other is None else _plus(left, other, -1 if opcode == Op.SUB else 1)

    def _of_address(self, gep: Instruction, depth: int) -> Affine | None:
        total = self.of(gep.operands[0], depth)
        constant, indices = scaled_indices(gep, self.plan.layout)
        for index, factor in indices:
            if total is None:
                return None
            is_narrow = index.type.width < self.plan.index.width
            width = index.type.width
            part = (
                self._unwrapped(index, width, True, depth) if is_narrow else self.of(index, depth)
            )
            total = None if part is None else _plus(total, part, factor)
        return total and Affine(total.start.offset(constant), total.loops, total.steps)

    def _unwrapped(self, value: Value, width: int, is_signed: bool, depth: int) -> Affine | None:
        plan = self.plan
        # An index of 8 bits is mostly meant to wrap.
        is_likely = width in (16, 32) or (width == 8 and plan.assumes_count)
        found = self.of(value, depth + 1) if is_likely else None
        if found is None or plan.last_trip is None:
            return None
        bounds = plan.evolution.values.bounds
        reading = Reading.SIGNED if is_signed else Reading.UNSIGNED
        start = bounds.read(found.start, width, reading)
        steps = [bounds.read(step, width, Reading.SIGNED) for step in found.steps]
        least, most = limits(width, reading)
        # It is linear, so it is in range throughout if it is at each corner. Each corner is one
        # product away from another, and so cannot overflow 64 bits unseen.
        corners = [start]
        for loop, step in zip(found.loops, steps):
            if step != ZERO:
                last: Sum = plan.inner_last_trips.get(loop, plan.last_trip)
                if bounds.interval(last)[1] > _LOW_WORD:
                    self.needed.append(Requirement(last, number(_LOW_WORD), I64))
                corners += [each.plus(step.times(last)) for each in corners]
        for corner in corners[1:]:
            if not bounds.fits(corner, width, reading):
                self.needed.append(Requirement(corner.offset(-least), number(most - least), I64))
        return Affine(start, found.loops, steps)
