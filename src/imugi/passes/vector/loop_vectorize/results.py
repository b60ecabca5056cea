"""After the vector loop: the values that the scalar loop's phis would have by then."""

from __future__ import annotations

from typing import final

from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import CompoundKind, Sum, compound, of_term
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I32, I64, Type, vector_type
from imugi.ir.value import Value
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.passes.vector.loop_vectorize.choices import LaneChoice
from imugi.passes.vector.loop_vectorize.emitter import BodyWriter
from imugi.passes.vector.loop_vectorize.lanes import call_alike, lane_of
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.passes.vector.loop_vectorize.reductions import (
    OPERATORS,
    PRODUCTS,
    REDUCED_AS,
    Reduction,
    identity_of,
)
from imugi.transform.expand import Expander


@final
class Results:
    """`starts` has the value of each phi before the loop."""

    def __init__(self, emitter: BodyWriter, after: Block, starts: dict[Instruction, Value]) -> None:
        self.plan = emitter.plan
        self.emitter = emitter
        self.starts = starts
        self.expander = Expander(after.terminator)
        self.builder = self.expander.builder

    def of_phis(self) -> dict[Instruction, Value]:
        plan = self.plan
        builder = self.builder
        position = self.emitter.position
        done = plan.trips if position is None else _unsigned(position)
        assert done is not None
        found = {phi: self.at_trip(each, done, phi.type) for phi, each in plan.counters.items()}
        for phi, access in plan.reloaded.items():
            assert access.address is not None
            pointer = self.at_trip(access.address, done, access.instruction.operands[0].type)
            found[phi] = builder.load(phi.type, pointer, access.alignment)
        for phi, splice in plan.delayed.items():
            last = self.emitter.value(splice.operands[1])
            if last.type.is_vector:
                index = builder.binary(Op.ADD, self.emitter.length, const_int(I32, -1))
                last = lane_of(builder, last, index)
            is_signed = plan.values[phi].low < 0
            found[phi] = builder.resize(last, phi.type, is_signed)
        for phi, reduction in plan.reductions.items():
            found[phi] = self._total(reduction, phi)
            if reduction.kept:
                found[phi] = builder.binary(Op.AND, found[phi], const_int(phi.type, reduction.kept))
        for choice in plan.choices:
            self._choose(choice, found)
        return found

    def at_trip(self, value: Affine, trip: Sum, type: Type) -> Value:
        return self.expander.expand(value.start.plus(value.steps[0].times(trip)), type)

    def _last(self, carry: LaneRecipe) -> Value:
        assert carry.next is not None
        return self.emitter.value(carry.next)

    def _fold(self, name: str, vector: Value, flags: int = 0) -> Value:
        """All its lanes into one."""
        type = vector.type.element
        if name in PRODUCTS:
            used = vector_type(type, self.plan.lanes * self.plan.limits.least // BLOCK_BITS)
            arguments = [vector, const_int(I64, 0)]
            vector = self.builder.intrinsic("vector.extract", [used, vector.type], used, arguments)
        identity = identity_of(name, type) if type.is_float else None
        start = [] if identity is None else [identity]
        name = f"vector.reduce.{REDUCED_AS[name]}"
        call = self.builder.intrinsic(name, [vector.type], type, [*start, vector])
        call.set_flags(flags)
        return call

    def _total(self, reduction: Reduction, phi: Instruction) -> Value:
        builder = self.builder
        scalar = reduction.scalar
        total = self._last(scalar) if scalar.kind == Does.CARRY else self.starts[phi]
        vector = reduction.vector
        if vector is None:
            return total
        flags = reduction.flags if phi.type.is_float else 0
        lanes = self._fold(vector.gathers, self._last(vector), flags)
        if phi.type.is_int:
            lanes = builder.resize(lanes, phi.type, reduction.is_signed)
        if reduction.name in OPERATORS:
            return builder.binary(OPERATORS[reduction.name], total, lanes, flags)
        return call_alike(builder, reduction.name, [total, lanes], flags)

    def _choose(self, choice: LaneChoice, found: dict[Instruction, Value]) -> None:
        builder = self.builder
        lanes = self.emitter.lanes
        assert choice.assigned is not None
        happened = trips = winner = self._last(choice.assigned)
        if trips.type.is_vector:
            # The trips of lanes that never assigned are negative, and lose either way.
            type = trips.type.element
            trips = builder.binary(Op.ADD, trips, lanes.numbers(builder, type))
            rivals = trips
            if choice.key is not None:
                keys = self._last(choice.members[choice.key])
                best = self._fold(choice.extreme, keys)
                if best.type.is_int:
                    found[choice.key] = best
                equal = Pred.EQ if best.type.is_int else Pred.OEQ
                is_best = builder.compare(equal, keys, lanes.splat(builder, best))
                rivals = builder.select(is_best, trips, lanes.splat(builder, const_int(type, -1)))
            winner = self._fold("umin" if choice.first_wins else "smax", rivals)
            happened = builder.compare(Pred.SGE, winner, const_int(type, 0))
        for phi, member in choice.members.items():
            if phi in found:
                continue
            if member.loop is None:
                value = self.emitter.value(member)
            elif member.affine is not None:
                value = self.at_trip(member.affine, of_term(winner), phi.type)
            else:
                is_winner = builder.compare(Pred.EQ, trips, lanes.splat(builder, winner))
                types = [I32, is_winner.type]
                lane = builder.intrinsic("experimental.cttz.elts", types, I32, [is_winner, FALSE])
                value = lane_of(builder, self._last(member), lane)
            found[phi] = builder.select(happened, value, self.starts[phi])


def _unsigned(value: Value) -> Sum:
    return compound(CompoundKind.UNSIGNED, [of_term(value)], value.type.width)
