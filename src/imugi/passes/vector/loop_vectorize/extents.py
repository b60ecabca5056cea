"""Tests, before the loop, that the bytes which two accesses cover in all its trips are apart."""

from __future__ import annotations

from typing import Final, TypeAlias, final

from imugi.analysis.loops.scev.sums import Sum, number, of_term
from imugi.ir.opcodes import Op
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe

_LARGEST_TABLE: Final = 1 << 20
_NEAR: Final = 256  # Ranges of unknown length that start so few bytes apart mostly overlap.

# The terms of the start and of the length, and whether it is written.
_Key: TypeAlias = tuple[Sum, Sum, bool]


@final
class Extents:
    """Ranges that differ only by constants, as those of `a[i]` and `a[i + 1]`, are joined."""

    def __init__(self, plan: VectorPlan) -> None:
        self.plan = plan
        self._keys: dict[LoopAccess, _Key] = {}
        self._constants: dict[_Key, tuple[int, int]] = {}  # Of the start and the end.
        self._pairs: dict[tuple[_Key, _Key], LoopAccess] = {}

    def keep_apart(self, first: LoopAccess, second: LoopAccess) -> None:
        one, two = self._key(first), self._key(second)
        if (two, one) not in self._pairs:
            self._pairs[one, two] = second

    def add_requirements(self) -> None:
        width = self.plan.index.width
        for (one, two), access in self._pairs.items():
            first, first_length = self._range(one)
            second, second_length = self._range(two)
            gap = second.minus(first).as_number().wrapped(width)
            if gap.is_constant:
                lower = first_length if gap.constant >= 0 else second_length
                if lower.is_constant and lower.constant <= abs(gap.constant):
                    continue
                if lower.is_constant or abs(gap.constant) < _NEAR:
                    raise StaysScalar("its trips may touch the same memory", access.instruction)
            # They overlap if the gap lies between minus the second length and the first.
            lengths = first_length.plus(second_length)
            self.plan.require(lengths.offset(-1), gap.plus(second_length).offset(-1))

    def _range(self, key: _Key) -> tuple[Sum, Sum]:
        start, end = self._constants[key]
        return key[0].offset(start), key[1].offset(end - start)

    def _key(self, access: LoopAccess) -> _Key:
        if access not in self._keys:
            start, length = (
                self._of_table(access) if access.address is None else self._swept(access)
            )
            key = self._keys[access] = Sum(0, start.terms), Sum(0, length.terms), access.is_store
            low, high = start.constant, start.constant + length.constant
            least, most = self._constants.get(key, (low, high))
            self._constants[key] = min(low, least), max(high, most)
        return self._keys[access]

    def _swept(self, access: LoopAccess) -> tuple[Sum, Sum]:
        plan = self.plan
        address = access.address
        assert address is not None
        start, length = access.start, number(access.size)
        # If it does touch both ends they are in one object, and the length cannot wrap.
        is_tight = not access.is_masked and not plan.exits
        width = plan.index.width
        for loop, step in zip(address.loops, address.steps):
            if step.is_zero:
                continue
            last = plan.inner_last_trips.get(loop, plan.last_trip)
            if last is None:
                raise _unbounded(access)
            if step.is_constant and not is_tight:
                self._at_most(last, (1 << width - 4) // abs(step.constant))
            elif not step.is_constant:
                self._at_most(step, 1 << (width - 2 if is_tight else width // 2 - 2))
                if not is_tight:
                    self._at_most(last, 1 << width // 2 - 2)
            span = step.times(last)
            is_down = step.is_constant and step.constant < 0
            start = start.plus(span) if is_down else start
            length = length.plus(span, -1 if is_down else 1)
        return start, length

    def _at_most(self, value: Sum, most: int) -> None:
        bounds = self.plan.evolution.values.bounds
        if not bounds.is_non_negative(value) or bounds.interval(value)[1] > most:
            self.plan.require(value, number(most))

    def _of_table(self, access: LoopAccess) -> tuple[Sum, Sum]:
        """For `table[x]`, where `x` is small, or counts some of the trips."""
        last = self.plan.last_trip
        if access.form == AccessForm.PACKED and last is not None:
            self._at_most(last, (1 << self.plan.index.width - 4) // access.size)
            return access.start, last.offset(1).scaled(access.size)
        address = access.recipe.operands[-1]
        if address.kind != Op.GETELEMENTPTR:
            raise _unbounded(access)
        base, offset = as_sum(address.operands[0]), address.operands[1]
        if base is None or offset.high - offset.low > _LARGEST_TABLE:
            raise _unbounded(access)
        start = self.plan.simplified(base.offset(offset.low))
        return start, number(offset.high - offset.low + access.size)


def as_sum(pointer: LaneRecipe) -> Sum | None:
    if pointer.kind == Does.GIVEN and pointer.value is not None:
        return of_term(pointer.value)
    if pointer.affine is not None and pointer.loop is None:
        return pointer.affine.start
    offset = pointer.operands[1].constant if pointer.kind == Op.GETELEMENTPTR else None
    base = None if offset is None else as_sum(pointer.operands[0])
    return None if base is None or offset is None else base.offset(offset)


def _unbounded(access: LoopAccess) -> StaysScalar:
    reason = "two accesses may overlap, and the bounds of one are not known"
    return StaysScalar(reason, access.instruction)
