"""Takes one loop through the steps that lead to a plan. Any of them may raise `StaysScalar`."""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.bodies import is_used_outside
from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.opcodes import Op
from imugi.ir.types import BFLOAT, HALF, Type
from imugi.ir.vector_limits import VectorLimits
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, should_mirror
from imugi.passes.vector.loop_vectorize.carried import understand_phis
from imugi.passes.vector.loop_vectorize.costs import choose_lanes
from imugi.passes.vector.loop_vectorize.counting import count_trips, guard_count
from imugi.passes.vector.loop_vectorize.edges import settle_edges
from imugi.passes.vector.loop_vectorize.flatten import Flattener
from imugi.passes.vector.loop_vectorize.hazards import schedule
from imugi.passes.vector.loop_vectorize.hints import LoopHints
from imugi.passes.vector.loop_vectorize.narrowing import Narrower
from imugi.passes.vector.loop_vectorize.plan import MOST_LANES, StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does
from imugi.transform.loop_form import latch_of

_MOVES: Final = (Does.LOAD, Does.STORE, Op.FPEXT, Op.FPTRUNC)
_MAX_ACCESSES: Final = 96


def make_plan(loop: Loop, limits: VectorLimits, hints: LoopHints) -> VectorPlan:
    """For a loop that has passed `check_shape`."""
    plan = VectorPlan(loop, limits, hints, AliasAnalysis(loop.function))
    if hints.width and not hints.is_scalable:
        plan.longest = min(hints.width * hints.interleave, MOST_LANES)
    counted = count_trips(plan)
    settle_edges(plan)
    flattener = Flattener(plan, counted)
    flattener.run()
    if len(plan.accesses) > _MAX_ACCESSES:
        raise StaysScalar("it is too large")
    latch = latch_of(loop)
    understand_phis(plan, lambda value: flattener.recipe_of(value, latch))
    _plan_last_trip(plan)
    narrower = Narrower(plan.recipes)
    for each in [*plan.exits, *plan.effects, *plan.carries, *plan.delayed.values()]:
        narrower.whole(each)
    plan.is_mirrored = should_mirror(plan)
    schedule(plan)
    _check_types(plan)
    sweeps = [
        e for e in plan.accesses if e.step.constant and e.step.is_constant and not e.is_masked
    ]
    guard_count(plan, len(sweeps) > 0 and not plan.exits)
    choose_lanes(plan)
    return plan


def _plan_last_trip(plan: VectorPlan) -> None:
    """Leaves it to the scalar loop, if it makes something that the vector loop does not keep."""
    loop = plan.loop
    for access in plan.accesses:
        if access.form == AccessForm.POSTPONED:
            if not plan.has_whole_trips:
                raise StaysScalar("its trips store to the same place", access.instruction)
            plan.leave_ordinary_trip()
    if len(loop.exits[0].preds) > 1:
        plan.resumes = True
    nexts = [phi.incoming(latch_of(loop)) for phi in loop.header.phis]
    for each in loop.instructions:
        if not plan.resumes and is_used_outside(each, loop):
            recipe = plan.values.get(each)
            is_counter = recipe is not None and recipe.kind == Does.COUNTER
            if recipe is None or recipe.type is not each.type or not (is_counter or each in nexts):
                plan.resumes = True
            elif is_counter and recipe.loop is not None and recipe.loop is not loop:
                plan.resumes = True


def _check_types(plan: VectorPlan) -> None:
    for recipes in plan.order.values():
        for each in recipes:
            if not each.is_uniform or each.kind == Does.REDUCE:
                for type in [each.type, *[operand.type for operand in each.operands]]:
                    if not _has_lanes(plan, type, each.kind in _MOVES):
                        raise StaysScalar(f"the target has no vectors of {type}", each.source)


def _has_lanes(plan: VectorPlan, type: Type, is_only_moved: bool) -> bool:
    limits = plan.limits
    if type is BFLOAT:
        return is_only_moved and limits.converts_bfloat
    if type.is_float:
        is_converted = type is HALF and is_only_moved and limits.converts_half
        return type.width in limits.float_widths or is_converted
    return (plan.index.width if type.is_pointer else type.width) <= plan.limits.elen
