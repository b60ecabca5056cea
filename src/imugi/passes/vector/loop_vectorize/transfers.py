"""Writes the loads and stores of the vector loop, each in its form."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from imugi.analysis.loops.scev.nests import Affine
from imugi.ir.constants import const_int, const_poison
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import I8, I32, VOID, Type, struct_type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.accesses import (
    AccessForm,
    FieldGroup,
    LoopAccess,
    lane_step,
)
from imugi.passes.vector.loop_vectorize.lanes import Lanes, call_alike, with_alignment
from imugi.transform.expand import Expander
from imugi.transform.loop_form import preheader_of

if TYPE_CHECKING:
    from imugi.passes.vector.loop_vectorize.emitter import BodyWriter


@final
class AccessWriter:
    def __init__(self, body: BodyWriter) -> None:
        self.body = body
        self.plan = body.plan
        self.lanes = body.lanes
        self._records: dict[FieldGroup, Value] = {}

    def _pointer(self, access: LoopAccess) -> Value:
        if access.address is None:
            return self.body.vector(access.recipe.operands[-1])
        type = access.instruction.operands[-1].type
        address = Affine(access.start, access.address.loops, access.address.steps)
        return self.body.cursors.at_first_lane(self.body.builder, address, type, self.body.length)

    def write(self, access: LoopAccess) -> Value:
        builder = self.body.builder
        operands = access.recipe.operands
        if access.segment is not None:
            return self._field(access, access.segment)
        if access.form == AccessForm.PACKED:
            return self._pack(access)
        if access in self.plan.hoisted:
            return self._hoist(access)
        pointer = self._pointer(access)
        if access.form == AccessForm.SCALAR:
            load = builder.load(access.type, pointer, access.alignment)
            load.set_metadata("tbaa", access.instruction.get_metadata("tbaa"))
            return load
        stored = [self.body.vector(operands[1])] if access.is_store else []
        type = self.lanes.type(access.type)
        if access.form == AccessForm.FLAG:
            rest = [self.lanes.all, self.body.value(operands[0])]
            return self._transfer(access, type, stored, [pointer], rest)
        mask = self.body.vector(operands[0])
        if access.is_speculative:
            mask = builder.freeze(mask) if access.is_masked else mask
            both = struct_type([type, I32])
            arguments = [pointer, mask, self.body.length]
            call = builder.intrinsic("vp.load.ff", [type, pointer.type], both, arguments)
            self.body.length = builder.extract_value(with_alignment(call, 0, access.alignment), [1])
            return builder.extract_value(call, [0])
        if access.form == AccessForm.BACKWARD:
            last = builder.binary(Op.SUB, const_int(I32, 1), self.body.length)
            back = builder.binary(Op.MUL, last, const_int(I32, access.size))
            pointer = builder.gep(I8, pointer, [builder.resize(back, self.plan.index, True)])
            stored = [self._reversed(each) for each in stored]
        address = [pointer]
        if access.form == AccessForm.STRIDED:
            address.append(self.body.setup.expand(lane_step(self.plan, access), self.plan.index))
        made = self._transfer(access, type, stored, address, [mask, self.body.length])
        return self._reversed(made) if access.form == AccessForm.BACKWARD and not stored else made

    def _transfer(
        self,
        access: LoopAccess,
        type: Type,
        stored: list[Value],
        address: list[Value],
        rest: list[Value],
    ) -> Value:
        name = "vp.store" if stored else "vp.load"
        if access.form == AccessForm.INDEXED:
            name = "vp.scatter" if stored else "vp.gather"
        elif access.form == AccessForm.STRIDED:
            name = "experimental.vp.strided.store" if stored else "experimental.vp.strided.load"
        types = [type, *[each.type for each in address]]
        call = self.body.builder.intrinsic(
            name, types, VOID if stored else type, stored + address + rest
        )
        return with_alignment(call, len(stored), access.alignment)

    def _hoist(self, access: LoopAccess) -> Value:
        around, trips = self.plan.loop.parent, self.plan.trips
        assert around is not None and trips is not None
        expander = Expander(preheader_of(around).terminator)
        type = self.lanes.type(access.type)
        pointer = expander.expand(access.start, access.instruction.operands[0].type)
        arguments = [pointer, self.lanes.all, const_int(I32, trips.constant)]
        load = expander.builder.intrinsic("vp.load", [type, pointer.type], type, arguments)
        return with_alignment(load, 0, access.alignment)

    def _pack(self, access: LoopAccess) -> Value:
        """Lanes past the length may be packed too, but land behind those that are stored."""
        mask, value, count, pointer = access.recipe.operands
        vector = self.body.vector(value)
        arguments = [
            vector,
            self.body.builder.freeze(self.body.vector(mask)),
            const_poison(vector.type),
        ]
        packed = call_alike(self.body.builder, "experimental.vector.compress", arguments)
        rest = [self.lanes.all, self.body.value(count)]
        return self._transfer(access, vector.type, [packed], [self.body.value(pointer)], rest)

    def _reversed(self, vector: Value) -> Value:
        arguments = [vector, self.lanes.all, self.body.length]
        return call_alike(self.body.builder, "experimental.vp.reverse", arguments)

    def _field(self, access: LoopAccess, segment: FieldGroup) -> Value:
        builder = self.body.builder
        if access.is_store and access is not segment.leader:
            return self.body.length
        field = self.lanes.type(segment.lowest.type)
        if segment not in self._records:
            fields = segment.fields
            records = Lanes(self.plan.lanes * fields)
            type = records.type(segment.lowest.type)
            address = [self._pointer(segment.lowest)]
            length = builder.binary(
                Op.MUL, self.body.length, const_int(I32, fields), Flag.NUW | Flag.NSW
            )
            stored: list[Value] = []
            if access.is_store:
                members = sorted(segment.members, key=lambda each: each.field)
                parts = [
                    self._as(self.body.vector(each.recipe.operands[1]), field) for each in members
                ]
                stored = [builder.intrinsic(f"vector.interleave{fields}", [type], type, parts)]
            made = self._transfer(segment.lowest, type, stored, address, [records.all, length])
            if stored:
                return made
            split = struct_type([field] * fields)
            name = f"vector.deinterleave{fields}"
            self._records[segment] = builder.intrinsic(name, [type], split, [made])
        loaded = builder.extract_value(self._records[segment], [access.field])
        return self._as(loaded, self.lanes.type(access.type))

    def _as(self, vector: Value, type: Type) -> Value:
        return vector if vector.type is type else self.body.builder.cast(Op.BITCAST, vector, type)
