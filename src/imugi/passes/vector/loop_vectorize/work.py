"""The vector instructions that the recipes become: how long they take, and what registers.

One instruction often does several recipes: `vwmacc` extends twice, multiplies and adds. The ones
that it does besides its own are *absorbed*, and take neither time nor a register.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.cores.model import VectorUnit
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I1, VOID
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.support.bits import is_power_of_two

# The intrinsics that work lane by lane, by about how many instructions each takes.
_INTRINSICS: Final = {
    1: "smax smin umax umin sadd.sat ssub.sat uadd.sat usub.sat fabs sqrt fma fmuladd minnum "
    "maxnum minimumnum maximumnum copysign lrint llrint",
    2: "abs",
    3: "fshl fshr is.fpclass fptosi.sat fptoui.sat",
    5: "floor ceil trunc rint nearbyint round roundeven minimum maximum",
    8: "ctlz cttz bswap",
    12: "ctpop",
    20: "bitreverse",
}
LANE_INTRINSICS: Final = {name: n for n, names in _INTRINSICS.items() for name in names.split()}
_FREE: Final = (Op.FREEZE, Op.BITCAST, Op.PTRTOINT, Op.PTRTOADDR, Op.INTTOPTR, Does.AFTER)
_WIDENING_SUMS: Final = (Op.ADD, Op.SUB, Op.FADD, Op.FSUB)
_WIDENING_PRODUCTS: Final = (Op.MUL, Op.FMUL, Op.SHL)
_EXTENSIONS: Final = (Op.ZEXT, Op.SEXT, Op.FPEXT)
_USUAL_LENGTH: Final = 256  # VLEN, where the target leaves it open.
_REGISTERS: Final = 32
_LARGEST_GROUP: Final = 8


@final
class VectorWork:
    def __init__(self, plan: VectorPlan, unit: VectorUnit) -> None:
        self.plan = plan
        self.unit = unit
        limits = plan.limits
        self.length = min(max(limits.least, _USUAL_LENGTH), limits.greatest)
        self._beats = max(self.length // unit.width, 1) if unit.width else 1  # For a register.
        self.recipes = self._in_sequence(plan.loop)
        self._users: dict[LaneRecipe, list[LaneRecipe]] = {}
        for each in self.recipes:
            for operand in each.operands:
                self._users.setdefault(operand, []).append(each)
        self.absorbed: set[LaneRecipe] = set()
        for each in self.recipes:
            if each.is_lane_wise and not each.is_uniform and self._is_absorbed(each):
                self.absorbed.add(each)

    def _in_sequence(self, loop: Loop) -> list[LaneRecipe]:
        found: list[LaneRecipe] = []
        for each in self.plan.order[loop]:
            found += [each] if each.inner is None else [*self._in_sequence(each.inner), each]
        return found

    def width_of(self, recipe: LaneRecipe) -> int:
        type = recipe.type if recipe.access is None else recipe.access.type
        return self.plan.index.width if type.is_pointer else type.width

    def most_lanes(self) -> int:
        """For each 64 bits of a register, so that no value needs more than the largest group."""
        widest = 8
        for each in self.recipes:
            access = each.access
            fields = 1 if access is None or access.segment is None else access.segment.fields
            if not each.is_uniform or each.kind == Does.REDUCE:
                widest = max(widest, self.width_of(each) << (fields - 1).bit_length())
        return _LARGEST_GROUP * BLOCK_BITS // widest

    def _is_absorbed(self, recipe: LaneRecipe) -> bool:
        users = self._users.get(recipe, [])
        kind = recipe.kind
        if kind in _FREE or (kind == Op.GETELEMENTPTR and recipe.operands[0].is_uniform):
            return True
        if kind in _EXTENSIONS and self._is_half(recipe):
            return all([self._widens(each) for each in users])
        if len(users) != 1:
            return False
        user = users[0]
        if kind == Op.MUL:
            return user.kind == Op.ADD and (
                recipe is user.operands[1] or user.operands[1].kind != kind
            )
        if kind == Op.ZEXT:
            return user.kind == Op.GETELEMENTPTR
        if kind == Op.ADD and user.kind == Op.LSHR and user.operands[1].constant == 1:
            return self._is_cut(user)  # An average.
        is_clamp = recipe.name in ("smin", "smax", "umin") and recipe.operands[1].is_uniform
        return (is_clamp or kind == Op.LSHR or kind == Op.ASHR) and self._is_cut(recipe)

    def _is_cut(self, recipe: LaneRecipe) -> bool:
        """Is it only narrowed, perhaps after a clamp?"""
        users = self._users.get(recipe, [])
        if len(users) == 1 and users[0].name in ("smin", "smax") and recipe.name:
            users = self._users.get(users[0], [])
        return len(users) == 1 and users[0].kind == Op.TRUNC

    def _is_half(self, recipe: LaneRecipe) -> bool:
        half = recipe.type.width // 2
        if recipe.is_uniform:
            return recipe.high < 1 << half and recipe.low >= -1 << half - 1
        return recipe.kind in _EXTENSIONS and recipe.operands[0].type.width == half

    def _widens(self, user: LaneRecipe) -> bool:
        if user.kind in _WIDENING_PRODUCTS:
            return all([self._is_half(each) for each in user.operands])
        return user.kind in _WIDENING_SUMS or user.kind == Op.GETELEMENTPTR

    def _is_masked_operation(self, recipe: LaneRecipe) -> bool:
        """A choice between `a` and `a + b` is an addition under a mask."""
        _, new, old = recipe.operands
        is_operation = new.is_lane_wise and not new.is_uniform and new.kind != Op.SELECT
        return is_operation and old in new.operands and len(self._users[new]) == 1

    def cycles(self, recipe: LaneRecipe, lanes: int, elements: int) -> int:
        """Of the vector unit, for `elements` in a type of so many `lanes`."""
        kind = recipe.kind
        unit = self.unit
        if recipe.access is not None:
            return self._access_cycles(recipe.access, lanes, elements)
        if kind == Does.EXIT or kind == Does.COUNT or (kind == Does.REDUCE and recipe.type is I1):
            return 1
        is_ordered = recipe.gathers == "fadd" and not recipe.flags & Flag.REASSOC
        width = max([self.width_of(each) for each in [recipe, *recipe.operands]])
        group = self.group(width, lanes) * self._beats
        if kind == Does.REDUCE:
            return 2 + (elements * unit.ordered_sum if is_ordered else group + unit.reduction)
        if (
            recipe.is_uniform
            or recipe in self.absorbed
            or kind in (Does.CARRY, Does.NESTED, Does.AFTER)
        ):
            return 0
        if kind == Op.FDIV or recipe.name == "sqrt":
            return elements * unit.float_divide
        if kind == Does.DIVIDE:
            return elements * unit.divide
        if kind == Does.SPLICE:
            return 3 * group
        if kind == Does.MERGE or kind == Op.SELECT:
            return 0 if self._is_masked_operation(recipe) else group
        if kind == Does.COUNTER:
            return group
        if Is.DIVISION[kind]:
            divisor = recipe.operands[1].constant or 0
            return group * (3 if kind in (Op.UDIV, Op.SDIV) or is_power_of_two(divisor) else 4)
        if Is.CAST[kind] and not recipe.is_extension:
            # Each step halves or doubles the width.
            narrow = max(min(self.width_of(recipe), self.width_of(recipe.operands[0])), 8)
            steps = [each for each in (32, 16) if narrow < each < width]
            return group + sum([self.group(each, lanes) * self._beats for each in steps])
        return group * LANE_INTRINSICS.get(recipe.name, 1)

    def _access_cycles(self, access: LoopAccess, lanes: int, elements: int) -> int:
        group = self.group(8 * access.size, lanes)
        form = access.form
        if form == AccessForm.ADJACENT or form == AccessForm.FLAG:
            return group * self._beats
        if form == AccessForm.PACKED:
            return (group + 1) * group * self._beats
        if form == AccessForm.BACKWARD:
            return 3 * group * self._beats + 3
        if access.segment is not None:
            fields = access.segment.fields if access is access.segment.leader else 0
            return 2 * fields * group * self._beats
        return 0 if form == AccessForm.SCALAR else elements * self.unit.access

    def group(self, width: int, lanes: int) -> int:
        return max(lanes * width // BLOCK_BITS, 1)

    def spilled_registers(self, lanes: int) -> int:
        """How many more it needs at once than there are."""
        recipes = self.recipes
        end = len(recipes)
        starts: dict[LaneRecipe, int] = {}
        ends: dict[LaneRecipe, int] = {}
        kept: dict[object, int] = {}  # The groups that are computed once, before the loop.
        for index, each in enumerate(recipes):
            segment = None if each.access is None else each.access.segment
            place = index
            if segment is not None:
                places = [recipes.index(member.recipe) for member in segment.members]
                place = max(places) if each.kind == Does.STORE else min(places)
            if each.kind == Does.COUNTER and each.affine is not None and not each.is_uniform:
                kept[each.affine.steps[0], each.type] = self.group(self.width_of(each), lanes)
            elif each.kind == Does.SPLICE:
                kept[each] = self.group(self.width_of(each), lanes)
            elif each.kind in (Op.SELECT, Does.STORE) and not each.is_uniform:
                operand = each.operands[2 if each.kind == Op.SELECT else 1]
                if operand.is_uniform and operand.type is not I1:
                    kept[operand] = self.group(self.width_of(operand), lanes)
            if each in self.absorbed or (each.is_uniform and each.is_lane_wise):
                continue
            if not each.is_uniform and each.type is not VOID and not self._updates_in_place(each):
                starts[each] = (
                    0 if each.kind == Does.CARRY and each.loop is self.plan.loop else place
                )
                ends[each] = end if starts[each] == 0 and each.kind == Does.CARRY else index
            for read in self._reads(each) if each.kind != Does.NESTED else each.operands:
                # An instruction that changes the width cannot write over what it reads.
                is_alike = each.type is VOID or self.width_of(read) == self.width_of(each)
                last = max(place, index) - is_alike
                if read.loop is not each.loop and each.loop is not self.plan.loop:
                    last = next(
                        iter([n for n in range(index, end) if recipes[n].inner is each.loop])
                    )
                if read in ends:
                    ends[read] = max(ends[read], last)
        totals = [sum(kept.values())] * (end + 1)
        largest = 1
        for each, start in starts.items():
            size = self.group(self.width_of(each), lanes)
            largest = max(largest, size)
            for index in range(start, ends[each] + 1):
                totals[index] += size
        has_masks = any([each.type is I1 and not each.is_uniform for each in recipes])
        # A mask must be in v0, which breaks up the first group.
        return max(max(totals) - _REGISTERS + (1 if has_masks else 0), 0)

    def _updates_in_place(self, recipe: LaneRecipe) -> bool:
        """Is it the next value of a `CARRY`, and so in its register?"""
        users = self._users.get(recipe, [])
        if len(users) == 1 and users[0].kind == Does.MERGE and users[0].operands[1] is recipe:
            return self._is_masked_operation(users[0])
        if recipe.kind == Does.AFTER or recipe.kind == Does.MERGE:
            return recipe.kind == Does.MERGE
        return any([each.next is recipe for each in recipe.operands])

    def _reads(self, recipe: LaneRecipe) -> list[LaneRecipe]:
        found: dict[LaneRecipe, None] = {}
        for each in recipe.operands:
            for read in self._reads(each) if each in self.absorbed else [each]:
                found[read] = None
        return list(found)
