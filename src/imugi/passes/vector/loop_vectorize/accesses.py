"""The loads and stores of a loop, and the form that each takes in vector code."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import ZERO, Sum, number
from imugi.analysis.memory.effects import accessed_type, is_sanitized, is_speculatable
from imugi.analysis.memory.queries import UNKNOWN_SIZE, Location
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import LaneRecipe
from imugi.transform.expand import pointer_base

_MOST_FIELDS: Final = 8


class AccessForm:
    ADJACENT: Final = 0
    BACKWARD: Final = 1  # Adjacent, but the first lane has the highest address.
    STRIDED: Final = 2
    SEGMENT: Final = 3  # One field of adjacent records, which are all accessed at once.
    INDEXED: Final = 4  # Each lane has an address of its own.
    SCALAR: Final = 5  # One load serves all lanes.
    POSTPONED: Final = 6  # A store to one place, of which only the last trip's matters.
    PACKED: Final = 7  # A store of the mask's lanes side by side, from `start` on.
    FLAG: Final = (
        8  # A store of one value to one place. In place of a mask it has a length, 0 or 1.
    )


@final
class LoopAccess:
    def __init__(
        self,
        plan: VectorPlan,
        instruction: Instruction,
        recipe: LaneRecipe,
        loop: Loop,
        at: Affine | None,
    ) -> None:
        self.instruction = instruction
        self.recipe = recipe
        self.loop = loop
        self.address = at
        self.is_store = instruction.opcode == Op.STORE
        self.type = accessed_type(instruction)
        self.size = plan.layout.store_size(self.type)
        # A greater one may hold only on the trips that make the access.
        self.alignment = min(instruction.alignment, self.size)
        self.is_promised = plan.hints.is_parallel(instruction)
        self.is_masked = not recipe.operands[0].is_true
        self.step = ZERO if at is None else at.steps[0]  # From one lane's trip to the next.
        self.start = ZERO if at is None else plan.simplified(at.start)
        pointer = instruction.operands[-1] if at is None else pointer_base(at.start)
        self.object = Location(pointer, UNKNOWN_SIZE, plan.layout, instruction.get_metadata("tbaa"))
        self.form = AccessForm.INDEXED if at is None else AccessForm.STRIDED
        self.segment: FieldGroup | None = None
        self.field = 0
        self.is_reload = False  # `instruction` is what loaded it on the trip before.
        self.is_speculative = False  # It may read past an exit.
        self.rank = 0  # Its place in the vector loop.
        if self.type is I1 or (self.alignment < self.size and not plan.limits.allows_unaligned):
            raise StaysScalar("an access may not be aligned", instruction)
        if at is not None and self.step.is_zero:
            self._stand_still(plan, all([step.is_zero for step in at.steps]))

    def _stand_still(self, plan: VectorPlan, is_invariant: bool) -> None:
        if self.is_store:
            mask, value = self.recipe.operands
            if not is_invariant or self.loop is not plan.loop or (self.is_masked and value.loop):
                raise StaysScalar("its trips store to the same place", self.instruction)
            self.form = AccessForm.FLAG if self.is_masked else AccessForm.POSTPONED
            if self.is_masked:
                count = plan.count(mask)
                one = plan.recipes.number(count.type, 1)
                self.recipe.operands[0] = plan.recipes.call("umin", [count, one])
        elif not (self.is_masked or plan.exits) or (is_invariant and self._is_harmless(plan)):
            self.form = AccessForm.SCALAR
            self.recipe.is_uniform = True
            self.recipe.operands[0] = plan.recipes.true
            self.recipe.loop = None if is_invariant else self.loop

    def _is_harmless(self, plan: VectorPlan) -> bool:
        pointer = self.instruction.operands[0]
        return plan.loop.is_invariant(pointer) and is_speculatable(self.instruction)

    @property
    def steps(self) -> list[Sum]:
        return [] if self.address is None else self.address.steps


@final
class FieldGroup:
    """The first member to be loaded loads all, and the last to be stored stores all."""

    def __init__(self, members: list[LoopAccess], fields: int) -> None:
        self.members = members  # In the order of the scalar loop.
        self.fields = fields
        self.lowest = min(members, key=lambda each: each.start.constant)
        self.leader = members[-1] if members[0].is_store else members[0]
        for each in members:
            each.field = (each.start.constant - self.lowest.start.constant) // each.size

    @property
    def overruns(self) -> bool:
        """Does it read past the last field that the loop uses?"""
        return max([each.field for each in self.members]) < self.fields - 1


def should_mirror(plan: VectorPlan) -> bool:
    """Do most accesses go down through memory, in a loop where no lane cares for its place?"""
    if plan.exits or plan.choices or plan.delayed or plan.loop.children:
        return False
    if any([each.is_ordered for each in plan.reductions.values()]):
        return False
    balance = 0
    for each in plan.accesses:
        if each.is_store and each.address is None:
            return False  # Of two lanes with one address, the later trip must win.
        if each.step.is_constant and 0 < abs(each.step.constant) <= _MOST_FIELDS * each.size:
            balance += 1 if each.step.constant < 0 else -1
    return balance > 0


def lane_step(plan: VectorPlan, access: LoopAccess) -> Sum:
    """From the address of one lane to that of the next."""
    return access.step.scaled(-1) if plan.is_mirrored else access.step


def choose_forms(plan: VectorPlan, allows_segments: bool) -> None:
    strided: list[LoopAccess] = []
    for each in plan.accesses:
        if each.form > AccessForm.SEGMENT:
            continue
        step = lane_step(plan, each)
        each.segment = None
        if step == number(each.size):
            each.form = AccessForm.ADJACENT
        elif step == number(-each.size) and not each.is_masked:
            each.form = AccessForm.BACKWARD
        else:
            each.form = AccessForm.STRIDED
            is_near = step.is_constant and 0 < step.constant <= _MOST_FIELDS * each.size
            if is_near and step.constant % each.size == 0 and not each.is_masked:
                strided.append(each)
    strided.sort(key=lambda each: each.start.constant)
    while allows_segments and strided:
        members = _record_of(strided, abs(strided[0].step.constant))
        strided = [each for each in strided if each not in members]
        _make_segment(plan, [each for each in plan.accesses if each in members])


def _record_of(accesses: list[LoopAccess], size: int) -> list[LoopAccess]:
    """The first access, and those of its kind that lie in the `size` bytes from it."""
    first = accesses[0]
    found: list[LoopAccess] = []
    offsets: list[int] = []
    for each in accesses:
        gap = each.start.minus(first.start)
        if each.is_store != first.is_store or each.size != first.size:
            continue
        if each.type.is_pointer != first.type.is_pointer:
            continue
        if each.steps != first.steps or each.loop is not first.loop or not gap.is_constant:
            continue
        is_field = gap.constant < size and gap.constant % each.size == 0
        if is_field and not (each.is_store and gap.constant in offsets):
            found.append(each)
            offsets.append(gap.constant)
    return found


def _make_segment(plan: VectorPlan, members: list[LoopAccess]) -> None:
    first = members[0]
    segment = FieldGroup(members, abs(first.step.constant) // first.size)
    used = len({each.field for each in members})
    if used < segment.fields and (first.is_store or is_sanitized(plan.loop.function)):
        return
    # A segment access takes two cycles for each register, and a strided one a cycle for each lane.
    if 2 * segment.fields * first.size * 3 > used * 32 * 2:
        return
    if segment.overruns:
        # The fields that it overruns lie before the next trip's, so leave that to the scalar loop.
        if plan.is_mirrored or not plan.has_whole_trips:
            return
        plan.leave_ordinary_trip()
    for each in members:
        each.form = AccessForm.SEGMENT
        each.segment = segment
