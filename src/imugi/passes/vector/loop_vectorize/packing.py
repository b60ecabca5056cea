"""Loops that keep some elements and close the gaps: `if (x > 0) out[kept++] = x`.

The kept lanes are moved to the front of a vector, which is stored with their count as its length.
The place moves on by that count, so it is a scalar.
"""

from __future__ import annotations

from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import ZERO, Reading, Sum, limits, number
from imugi.ir.opcodes import Op
from imugi.ir.types import I64
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.extents import as_sum
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe, conjuncts_of


def pack_stores(
    plan: VectorPlan, place: LaneRecipe, start: Value, mask: LaneRecipe, step: int
) -> None:
    """`place` is a phi that begins as `start`, and gains `step` in the lanes of the mask."""
    if plan.exits or plan.last_trip is None or mask.is_uniform:
        return
    for access in plan.accesses:
        if not access.is_store or access.form != AccessForm.INDEXED or access.loop is not plan.loop:
            continue
        if set(conjuncts_of(access.recipe.operands[0])) == set(conjuncts_of(mask)):
            found = _address(plan, access.recipe.operands[2], place, start, step, access.size)
            if found is not None:
                _pack(plan, access, found, mask)


def _address(
    plan: VectorPlan, address: LaneRecipe, place: LaneRecipe, start: Value, step: int, size: int
) -> Sum | None:
    """The first, if each is `size` bytes after the last."""
    values = plan.evolution.values
    if place.type.is_pointer:
        first = values.of(start)
        offset = 0 if address is place else added_to(address, place)
        return (
            None if first is None or offset is None or step != size else first.start.offset(offset)
        )
    if address.kind != Op.GETELEMENTPTR or step != 1:
        return None
    base, index = as_sum(address.operands[0]), address.operands[1]
    if size > 1:
        if index.kind != Op.SHL or index.operands[1].constant != size.bit_length() - 1:
            return None
        index = index.operands[0]
    reading = Reading.UNSIGNED if index.kind == Op.ZEXT else Reading.SIGNED
    narrow = index.operands[0] if index.is_extension else index
    offset = 0 if narrow is place else added_to(narrow, place)
    first = values.of(start)
    if base is None or offset is None or first is None or plan.last_trip is None:
        return None
    lowest = first.start.offset(offset)
    if narrow is not index:  # It must not wrap.
        width = narrow.type.width
        lowest = values.bounds.read(lowest, width, reading)
        if not values.bounds.fits(lowest.plus(plan.last_trip), width, reading):
            plan.require(plan.last_trip, number(limits(width, reading)[1]).minus(lowest), I64)
    return base.plus(lowest, size)


def added_to(value: LaneRecipe, base: LaneRecipe) -> int | None:
    """The constant, if the value is the base plus one."""
    is_sum = value.kind == Op.ADD or value.kind == Op.GETELEMENTPTR
    return value.operands[1].constant if is_sum and value.operands[0] is base else None


def _pack(plan: VectorPlan, access: LoopAccess, first: Sum, mask: LaneRecipe) -> None:
    recipes = plan.recipes
    type = access.recipe.operands[2].type
    start = recipes.special(Does.COUNTER, type, [], None)
    start.affine = Affine(first, [plan.loop], [ZERO])
    start.is_uniform = True
    pointer = plan.carry(start, True)
    count = plan.count(mask)
    size = recipes.number(plan.index, access.size)
    advance = recipes.binary(Op.MUL, recipes.resize(count, plan.index, False), size)
    pointer.next = recipes.make(Op.GETELEMENTPTR, type, [pointer, advance])
    access.recipe.operands[2:] = [count, pointer]
    access.form = AccessForm.PACKED
    access.start = plan.simplified(first)
