"""Decides which loop of each nest to vectorise, and tells the user.

Mostly that is the innermost. But if it is short, strides through memory, or has to gather a sum,
the loop around it may do better: each lane then runs the whole inner loop for a trip of its own.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.remarks import missed, remark, wants_remarks
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.vector_limits import BLOCK_BITS, NO_LOOP_VECTORS, VectorLimits
from imugi.passes.vector.loop_vectorize.accesses import AccessForm
from imugi.passes.vector.loop_vectorize.admitting import check_shape
from imugi.passes.vector.loop_vectorize.costs import scalar_cycles, usual_trips
from imugi.passes.vector.loop_vectorize.hints import LoopHints
from imugi.passes.vector.loop_vectorize.peeling import peel, trips_to_peel
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.planning import make_plan
from imugi.passes.vector.loop_vectorize.preparing import prepare_loops
from imugi.passes.vector.loop_vectorize.rewriting import rewrite
from imugi.support.statistics import Statistic
from imugi.transform.loop_form import simple_loops

_NAME: Final = "loop-vectorize"
_VECTORIZED: Final = Statistic(_NAME, "Loops vectorised")
_MAX_HEIGHT: Final = 2  # Of the loops inside one that is vectorised.
_SHORT: Final = 32
_STRIDED_GAIN: Final = 1.3  # That an outer loop must promise if only it strides: rows may be long.
# Dominators are found again after each edit, so this caps edits times blocks.
_BUDGET: Final = 200_000
_FORBIDDING: Final = ("noimplicitfloat", "strictfp", "interrupt")


def vectorize_loops(function: Function, limits: VectorLimits) -> None:
    if not LoopInfo.of(function).top_level:
        return
    edits = max(_BUDGET // len(function.blocks), 1)
    prepare_loops(function, limits, edits)
    # Outer loops come first, and an edit leaves the forest right for all that come later.
    loops = sorted(simple_loops(function), key=lambda each: each.index)
    chooser = _Chooser(limits, edits)
    for loop in loops:
        has_peeled = False
        while loop.header.is_placed:
            plan = chooser.decide(loop)
            if plan is None:
                break
            trips = 0 if has_peeled else trips_to_peel(plan)
            if trips:
                peel(plan, trips)
                has_peeled = True
            elif plan.first_trips:
                break  # Peeling has brought another edge to light.
            else:
                if wants_remarks():
                    remark(_NAME, _start(loop), _describe(plan))
                rewrite(plan)
                _VECTORIZED.add()
            chooser = _Chooser(limits, chooser.edits_left - 1)


@final
class _Chooser:
    """It lasts until the function is edited."""

    def __init__(self, limits: VectorLimits, edits_left: int) -> None:
        self.limits = limits
        self.edits_left = edits_left
        self._plans: dict[Loop, VectorPlan | StaysScalar] = {}

    def decide(self, loop: Loop) -> VectorPlan | None:
        if LoopHints(loop).is_done:
            return None
        found = self._plan(loop)
        if isinstance(found, StaysScalar):
            if wants_remarks():
                place = _start(loop)
                if found.place is not None and _is_near(found.place, place):
                    place = found.place
                missed(_NAME, place, f"the loop stays scalar: {found.reason}")
            return None
        return found

    def _plan(self, loop: Loop) -> VectorPlan | StaysScalar:
        if loop not in self._plans:
            try:
                self._plans[loop] = self._make_plan(loop)
            except StaysScalar as refusal:
                self._plans[loop] = refusal
        return self._plans[loop]

    def _make_plan(self, loop: Loop) -> VectorPlan:
        hints = LoopHints(loop)
        function = loop.function
        if hints.is_disabled or hints.is_done:
            raise StaysScalar("a pragma says so")
        attributes = function.attributes.function
        if attributes.string(NO_LOOP_VECTORS) is not None and not hints.is_forced:
            raise StaysScalar("vectorising is turned off")
        for name in _FORBIDDING:
            if attributes.has(name) or attributes.string(name) is not None:
                raise StaysScalar(f"its function is marked `{name}`")
        if not self.edits_left:
            raise StaysScalar("its function is too large")
        if self.limits.least < BLOCK_BITS:
            raise StaysScalar("the target's vectors may be shorter than 64 bits")
        if max([each.depth for each in loop.nest]) - loop.depth > _MAX_HEIGHT:
            raise StaysScalar("it holds too deep a nest")
        check_shape(loop)
        if not loop.children or hints.is_forced:
            return make_plan(loop, self.limits, hints)
        for each in loop.nest[1:]:
            inner = LoopHints(each)
            if inner.is_forced or inner.is_disabled or inner.is_done:
                raise StaysScalar("an inner loop has a pragma")
        if all([self._is_content(each) for each in loop.children]):
            raise StaysScalar("its inner loops are vectorised instead")
        plan = make_plan(loop, self.limits, hints)
        is_risky = _is_scattered(plan) and not any(
            [_is_scattered(self._plan(each)) for each in loop.children]
        )
        if plan.cycles * (_STRIDED_GAIN if is_risky else 1.0) >= self._cycles_as_scalar(loop):
            raise StaysScalar("its inner loops are vectorised instead")
        return plan

    def _is_content(self, loop: Loop) -> bool:
        """Is it, or all in it, vectorised so well that an outer loop could do no better?"""
        plan = self._plan(loop)
        if isinstance(plan, StaysScalar):
            return len(loop.children) > 0 and all([self._is_content(e) for e in loop.children])
        if plan.reductions or plan.choices or usual_trips(plan.evolution) < _SHORT:
            return False
        return not _is_scattered(plan)

    def _cycles_as_scalar(self, loop: Loop) -> float:
        """Of a usual run, with the best that can be done for the loops in it."""
        trip = scalar_cycles(loop)
        for each in loop.children:
            plan = self._plan(each)
            trip += self._cycles_as_scalar(each) if isinstance(plan, StaysScalar) else plan.cycles
        return trip * usual_trips(LoopEvolution(loop))


def _is_scattered(plan: VectorPlan | StaysScalar) -> bool:
    """Does it go through memory one element at a time?"""
    slow = (AccessForm.STRIDED, AccessForm.INDEXED)
    return isinstance(plan, StaysScalar) or any([each.form in slow for each in plan.accesses])


def _start(loop: Loop) -> Instruction:
    """An instruction with the loop's line: mostly its branch back."""
    places = [each.terminator for each in loop.latches] + loop.header.instructions
    return next(iter([each for each in places if each.location is not None]), places[0])


def _is_near(instruction: Instruction, start: Instruction) -> bool:
    """Is its line in the loop's text, and not in a function that was inlined there?"""
    own, other = instruction.location, start.location
    if own is None or other is None:
        return False
    return own.number("line") > 0 and own.node("inlinedAt") is other.node("inlinedAt")


def _describe(plan: VectorPlan) -> str:
    kind = "outer loop" if plan.loop.children else "loop"
    text = f"vectorised the {kind}, with vscale x {plan.lanes} lanes"
    if plan.longest:
        text += f", at most {plan.longest} at a time"
    tests = len(plan.length_limits) + len(plan.requirements)
    return f"{text}, after {tests} test{'s' if tests > 1 else ''} at run time" if tests else text
