"""Writes the vector loop, one recipe after another.

Only loads, stores and what could go wrong past the end are told the length. Other instructions are
plain, and compute rubbish in the lanes beyond it, which nothing reads.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import ZERO, Sum, number
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, TRUE, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Op, Pred
from imugi.ir.types import I8, I32, I64, Type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.cursors import Cursors, NewLoop
from imugi.passes.vector.loop_vectorize.hints import mark_done
from imugi.passes.vector.loop_vectorize.lanes import Lanes, call_alike
from imugi.passes.vector.loop_vectorize.plan import VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.passes.vector.loop_vectorize.transfers import AccessWriter
from imugi.transform.expand import Expander
from imugi.transform.loop_form import latch_of

_ENDLESS: Final = 1 << 20  # Twice the lanes of any vector, and more.
_WITH_FLAG: Final = ("abs", "ctlz", "cttz", "is.fpclass")
_CONVERSIONS: Final = ("lrint", "llrint", "fptosi.sat", "fptoui.sat")


@final
class BodyWriter:
    """`setup` runs once before the loop, and ends in a jump to `body`, which is empty."""

    def __init__(self, plan: VectorPlan, setup: Block, body: Block) -> None:
        self.plan = plan
        self.lanes = Lanes(plan.lanes)
        self.setup = Expander(setup.terminator)
        self.builder = Builder(body)
        self.blocks = [body]
        self.length: Value = const_int(I32, 0)  # Of this trip. Exits and faults shorten it.
        self.position: Value | None = None  # With early exits, the trips done when it ends.
        self._loops = {plan.loop: NewLoop(setup, body)}
        self.cursors = Cursors(plan, self.setup, self._loops)
        self._values: dict[LaneRecipe, Value] = {}
        self._splats: dict[Value, Value] = {}
        self._ramps: dict[tuple[Sum, Type], Value] = {}
        self._goes_on: list[Value] = []
        self._accesses = AccessWriter(self)

    def run(self, trips: Value | None, limit: Value | None, after: Block) -> None:
        """No trip is longer than `limit`."""
        plan = self.plan
        loop = self._loops[plan.loop]
        body, self.builder = self.builder, self.setup.builder
        self._emit_all(None)
        is_single = plan.is_single_trip(plan.lanes)
        left = None if trips is None else trips if is_single else loop.phi(trips)
        if left is None:
            self.length = self._length(limit or const_int(plan.index, _ENDLESS))
        self.builder = body
        body.location = plan.loop.header.first_non_phi.location
        if left is not None and is_single:
            self.length = body.resize(left, I32)
        elif left is not None:
            wanted = left if limit is None else call_alike(body, "umin", [left, limit])
            self.length = self._length(wanted)
        self._emit_all(plan.loop)
        builder = self.builder
        builder.location = latch_of(plan.loop).terminator.location
        if is_single:
            builder.jump(after)
            return
        if plan.exits or left is None:
            trip = Affine(ZERO, [plan.loop], [number(1)])
            is_long = any([phi.type is I64 for phi in plan.counters])  # It may outrun an index.
            first = self.cursors.at_first_trip(builder, trip, I64 if is_long else plan.index)
            self.position = builder.binary(Op.ADD, first, builder.resize(self.length, first.type))
        if isinstance(left, Instruction):
            rest = builder.binary(Op.SUB, left, builder.resize(self.length, plan.index))
            loop.carried.append((left, rest))
            # Later passes would turn `!= 0` into a test of `left`, which then needs a copy.
            predicate = Pred.SGT if plan.has_signed_count else Pred.NE
            self._goes_on.append(builder.compare(predicate, rest, const_int(plan.index, 0)))
        goes_on = self._goes_on[0]
        for each in self._goes_on[1:]:
            goes_on = builder.binary(Op.AND, goes_on, each)
        self._close(plan.loop, self.length, goes_on, after)

    def value(self, recipe: LaneRecipe) -> Value:
        """A scalar if it is uniform."""
        return self._values[recipe]

    def vector(self, recipe: LaneRecipe) -> Value:
        value = self._values[recipe]
        if not recipe.is_uniform:
            return value
        if value not in self._splats:
            builder = self.setup.builder if recipe.loop is None else self.builder
            self._splats[value] = self.lanes.splat(builder, value)
        return self._splats[value]

    def _length(self, wanted: Value) -> Value:
        arguments = [wanted, const_int(I32, self.plan.lanes), TRUE]
        return self.builder.intrinsic(
            "experimental.get.vector.length", [wanted.type], I32, arguments
        )

    def _emit_all(self, loop: Loop | None) -> None:
        for each in self.plan.order[loop]:
            if each.source is not None and loop is not None:
                self.builder.location = each.source.location or self.builder.location
            self._values[each] = self._emit(each)
        for each in self.plan.order[loop]:
            phi = self._values[each]
            if each.next is not None and loop is not None and isinstance(phi, Instruction):
                following = self.value(each.next) if each.is_uniform else self.vector(each.next)
                self._loops[loop].carried.append((phi, following))

    def _close(self, loop: Loop, length: Value | None, goes_on: Value, after: Block) -> None:
        new = self._loops[loop]
        builder = self.builder
        for phi, step in new.stepped:
            phi.add_incoming(self.cursors.advanced(builder, phi, step, length), builder.block)
        for phi, following in new.carried:
            phi.add_incoming(following, builder.block)
        old = latch_of(loop).terminator.get_metadata("llvm.loop")
        mark_done(builder.branch(goes_on, new.header, after), old)

    def _emit(self, recipe: LaneRecipe) -> Value:
        kind = recipe.kind
        builder = self.builder
        if recipe.is_lane_wise:
            return self._lane_wise(recipe)
        if recipe.access is not None:
            return self._accesses.write(recipe.access)
        if recipe.inner is not None:
            return self._nested(recipe.inner)
        if recipe.affine is not None:
            return self._counter(recipe, recipe.affine)
        if kind == Does.GIVEN:
            assert recipe.value is not None
            return recipe.value
        if kind == Does.AFTER:
            return self.value(recipe.operands[0])
        if kind == Does.CARRY:
            return self._carry(recipe)
        if kind == Does.REDUCE:
            mask, total, term = recipe.operands
            arguments = [self.value(total), self.vector(term), self.vector(mask), self.length]
            return self._reduce(recipe.gathers, arguments, recipe.flags)
        if kind == Does.SPLICE:
            return self._splice(self.value(recipe.operands[0]), self.vector(recipe.operands[1]))
        operands = [self.vector(each) for each in recipe.operands]
        type = operands[-1].type
        if kind == Does.MERGE:
            return builder.intrinsic("vp.merge", [type], type, [*operands, self.length])
        if kind == Does.DIVIDE:
            name = f"vp.{OPCODE_NAMES[recipe.predicate]}"
            return call_alike(builder, name, [*operands[1:], operands[0], self.length])
        if kind == Does.COUNT:
            ones = builder.cast(Op.ZEXT, operands[0], self.lanes.type(I32))
            return self._reduce("add", [const_int(I32, 0), ones, self.lanes.all, self.length], 0)
        arguments = [builder.freeze(operands[0]), FALSE, self.lanes.all, self.length]
        first = builder.intrinsic("vp.cttz.elts", [I32, type], I32, arguments)
        self._goes_on.append(builder.compare(Pred.EQ, first, self.length))
        self.length = first
        return first

    def _lane_wise(self, recipe: LaneRecipe) -> Value:
        is_uniform = recipe.is_uniform
        type = recipe.type if is_uniform else self.lanes.type(recipe.type)
        if recipe.kind == Op.GETELEMENTPTR:
            base, offset = recipe.operands
            return self.builder.gep(I8, self.value(base), [self.value(offset)])
        operands = [self.value(e) if is_uniform else self.vector(e) for e in recipe.operands]
        if recipe.name:
            if recipe.name in _WITH_FLAG:
                operands[1] = self.value(recipe.operands[1])
            overloads = [type] if recipe.name in _CONVERSIONS else []
            call = self.builder.intrinsic(
                recipe.name, [*overloads, operands[0].type], type, operands
            )
            call.set_flags(recipe.flags)
            return call
        made = Instruction(recipe.kind, type, operands)
        made.predicate, made.flags = recipe.predicate, recipe.flags
        return self.builder.insert(made)

    def _reduce(self, name: str, arguments: list[Value], flags: int) -> Value:
        types = [arguments[1].type]
        call = self.builder.intrinsic(f"vp.reduce.{name}", types, arguments[0].type, arguments)
        call.set_flags(flags)
        return call

    def _carry(self, recipe: LaneRecipe) -> Value:
        assert recipe.loop is not None
        loop = self._loops[recipe.loop]
        start = self.value(recipe.operands[0])
        if recipe.operands[0].is_uniform and not recipe.is_uniform:
            start = self.lanes.splat(Builder(loop.before.terminator), start)
        return loop.phi(start)

    def _counter(self, recipe: LaneRecipe, affine: Affine) -> Value:
        builder = self.builder
        first = self.cursors.at_first_lane(builder, affine, recipe.type, self.length)
        if recipe.is_uniform:
            return first
        type = self.plan.index if recipe.type.is_pointer else recipe.type
        step = affine.steps[0].scaled(-1 if self.plan.is_mirrored else 1)
        if (step, type) not in self._ramps:
            setup = self.setup.builder
            ramp = self.lanes.numbers(setup, type)
            if step != number(1):
                factor = self.lanes.splat(setup, self.setup.expand(step, type))
                ramp = setup.binary(Op.MUL, ramp, factor)
            self._ramps[step, type] = ramp
        if recipe.type.is_pointer:
            return builder.gep(I8, first, [self._ramps[step, type]])
        return builder.binary(Op.ADD, self._ramps[step, type], self.lanes.splat(builder, first))

    def _splice(self, start: Value, current: Value) -> Value:
        """The last lane of the trip before, then all but the last of this one."""
        loop = self._loops[self.plan.loop]
        earlier = loop.phi(self.lanes.in_first_lane(self.setup.builder, start))
        earlier_length = loop.phi(const_int(I32, 1))
        loop.carried += [(earlier, current), (earlier_length, self.length)]
        rest = [const_int(I32, -1), self.lanes.all, earlier_length, self.length]
        return call_alike(self.builder, "experimental.vp.splice", [earlier, current, *rest])

    def _nested(self, inner: Loop) -> Value:
        index = self.plan.index
        before = self.builder.block
        header = before.function.add_block("vector.inner", before)
        self.builder.jump(header)
        self._continue_in(header)
        loop = self._loops[inner] = NewLoop(before, header)
        left = loop.phi(self.setup.expand(self.plan.inner_last_trips[inner].offset(1), index))
        self._emit_all(inner)
        rest = self.builder.binary(Op.ADD, left, const_int(index, -1))
        loop.carried.append((left, rest))
        after = before.function.add_block("vector.next", self.builder.block)
        self._close(inner, None, self.builder.compare(Pred.NE, rest, const_int(index, 0)), after)
        self._continue_in(after)
        return rest

    def _continue_in(self, block: Block) -> None:
        self.builder.block = block
        self.blocks.append(block)
