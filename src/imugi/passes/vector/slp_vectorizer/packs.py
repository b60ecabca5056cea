"""Packs of scalars that can be the lanes of one vector, and the instructions that make them."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.effects import always_continues, may_read_memory, may_write_memory
from imugi.analysis.memory.queries import AliasAnalysis, AliasResult, distance, location_of
from imugi.ir.builder import Builder
from imugi.ir.constants import (
    FALSE,
    ConstantFloat,
    ConstantInt,
    const_aggregate,
    const_int,
    const_null,
    const_poison,
    is_null,
)
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import BFLOAT, I1, I32, Type, vector_type
from imugi.ir.value import Value
from imugi.ir.vector_limits import VectorLimits

MAX_REGISTERS: Final = 4  # In the group of one pack, so that a few of them fit at once.
_MAX_DEPTH: Final = 8
_MAX_PACKS: Final = 40
_MAX_DISTANCE: Final = 600  # That a load or a store moves.
_BUDGET: Final = 100_000  # For a function, in lanes looked at and in instructions passed.
_INTRINSICS: Final = frozenset(
    "abs smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat fshl fshr fabs fma fmuladd".split()
)
# With this on its right, an operator gives what is on its left.
_IDENTITIES: Final = {
    Op.ADD: 0, Op.OR: 0, Op.XOR: 0, Op.SHL: 0, Op.LSHR: 0, Op.ASHR: 0, Op.MUL: 1, Op.AND: -1,
}  # fmt: skip


class PackKind:
    CONSTANT: Final = 0
    SPLAT: Final = 1
    GATHER: Final = 2  # The lanes are put in one at a time.
    LOAD: Final = 3
    OPERATION: Final = 4


@final
class Pack:
    def __init__(self, kind: int, lanes: list[Value]) -> None:
        self.kind = kind
        self.lanes = lanes
        self.type = vector_type(lanes[0].type, len(lanes))
        self.members: list[Instruction] = []  # The scalars whose work it does.
        self.operands: list[Pack] = []
        self.made: Value | None = None


@final
class Packer:
    """One for a function. `start` begins a try, whose vector code would stand before `place`."""

    def __init__(self, place: Instruction, limits: VectorLimits) -> None:
        self.place = place
        self.limits = limits
        self.aliases = AliasAnalysis(place.function)
        self.layout = self.aliases.layout
        self.packs: dict[tuple[Value, ...], Pack] = {}
        self.budget = _BUDGET
        self._stores: set[Instruction] = set()

    def start(self, place: Instruction, stores: list[Instruction]) -> None:
        """The `stores` move there too, and so stay after the loads that they follow."""
        self.place = place
        self._stores = set(stores)
        self.packs = {}

    def most_lanes(self, type: Type) -> int:
        """0 if vectors cannot hold the type."""
        if type.is_float:
            is_held = type.width in self.limits.float_widths and type is not BFLOAT
        else:
            is_held = type.is_int or type.is_pointer
        bits = self.layout.size_in_bits(type) if is_held else 0
        if bits not in (8, 16, 32, 64) or bits > self.limits.elen:
            return 0
        return MAX_REGISTERS * self.limits.least // bits

    def pack(self, lanes: list[Value], depth: int = 0) -> Pack:
        key = tuple(lanes)
        found = self.packs.get(key)
        if found is None:
            self.budget -= len(lanes)
            if all([_is_number(each) for each in lanes]):
                found = Pack(PackKind.CONSTANT, lanes)
            elif all([each is lanes[0] for each in lanes]):
                found = Pack(PackKind.SPLAT, lanes)
            elif depth < _MAX_DEPTH and len(self.packs) < _MAX_PACKS:
                found = self._loads(lanes) or self._operation(lanes, depth)
            found = self.packs[key] = found or Pack(PackKind.GATHER, lanes)
        return found

    def is_vector_access(self, accesses: list[Instruction]) -> bool:
        """Do these loads, or these stores, lie side by side, and may they all wait for `place`?"""
        first = self.aliases.location(accesses[0])
        for lane, each in enumerate(accesses):
            if not each.is_simple or each.parent is not self.place.parent:
                return False
            if each.get_metadata("nontemporal") is not None:
                return False
            if distance(first, self.aliases.location(each), self.layout) != lane * first.size:
                return False
        is_aligned = max([each.alignment for each in accesses]) >= first.size
        return is_aligned and self._can_sink(accesses)

    def _can_sink(self, accesses: list[Instruction]) -> bool:
        are_stores = accesses[0].opcode == Op.STORE
        each: Instruction | None = accesses[0]
        for access in accesses:
            if each is not None and access.comes_before(each):
                each = access
        members = set(accesses)
        passed: list[Instruction] = []
        for _ in range(_MAX_DISTANCE):
            if each is self.place or each is None or self.budget < 0:
                break
            self.budget -= 1
            if each in members:
                passed.append(each)
            elif are_stores and not always_continues(each):
                return False
            elif may_write_memory(each) or (are_stores and may_read_memory(each)):
                if each not in self._stores and not self._is_apart(each, passed):
                    return False
            each = each.next
        return each is self.place

    def _is_apart(self, other: Instruction, accesses: list[Instruction]) -> bool:
        if not Is.LOAD_OR_STORE[other.opcode] or not other.is_simple:
            return False
        self.budget -= len(accesses)
        # A store may change the type of what memory holds, so types prove nothing about it.
        place = location_of(other, other.opcode == Op.LOAD)
        aliases = self.aliases
        return all([aliases.alias(place, aliases.location(e)) == AliasResult.NO for e in accesses])

    def _loads(self, lanes: list[Value]) -> Pack | None:
        loads = [each for each in lanes if isinstance(each, Instruction) and each.opcode == Op.LOAD]
        if len(loads) < len(lanes) or not self.is_vector_access(loads):
            return None
        found = Pack(PackKind.LOAD, lanes)
        found.members = loads
        return found

    def _operation(self, lanes: list[Value], depth: int) -> Pack | None:
        model = lanes[-1]
        if not isinstance(model, Instruction) or not self._has_vector_form(model, len(lanes)):
            return None
        found = Pack(PackKind.OPERATION, lanes)
        rows: list[list[Value]] = []
        pattern = inputs_of(model)
        for each in lanes:
            if isinstance(each, Instruction) and _is_like(each, model):
                found.members.append(each)
                rows.append(self._ordered(each, pattern))
            elif model.opcode in _IDENTITIES and pattern[1].is_constant:
                rows.append([each, const_int(model.type, _IDENTITIES[model.opcode])])
            else:
                return None
        if 4 * (len(lanes) - len(found.members)) > len(lanes):
            return None
        for index in range(len(pattern)):
            operand = self.pack([row[index] for row in rows], depth + 1)
            if operand.type.element is I1 and operand.kind != PackKind.OPERATION:
                return None
            found.operands.append(operand)
        return found

    def _has_vector_form(self, model: Instruction, count: int) -> bool:
        if model.parent is not self.place.parent:
            return False
        opcode = model.opcode
        if opcode == Op.CALL:
            if model.intrinsic not in _INTRINSICS or model.details.bundles:
                return False
        elif not Is.ELEMENTWISE[opcode] or Is.DIVISION[opcode] or Is.POINTER_CAST[opcode]:
            return False
        elif opcode == Op.FREM:
            return False
        types = [each.type for each in inputs_of(model)[1 if model.opcode == Op.SELECT else 0 :]]
        if not Is.COMPARISON[model.opcode]:
            types.append(model.type)
        return all([count <= self.most_lanes(type) for type in types])

    def _ordered(self, lane: Instruction, pattern: list[Value]) -> list[Value]:
        """Its operands, swapped if they may be and then match those of the model better."""
        own = inputs_of(lane)
        if Is.COMMUTATIVE[lane.opcode] or lane.intrinsic in ("smin", "smax", "umin", "umax"):
            kept = self._likeness(own[0], pattern[0]) + self._likeness(own[1], pattern[1])
            if self._likeness(own[1], pattern[0]) + self._likeness(own[0], pattern[1]) > kept:
                own.reverse()
        return own

    def _likeness(self, one: Value, other: Value) -> int:
        if one is other:
            return 3
        if one.opcode != other.opcode:
            return 0
        if isinstance(one, Instruction) and isinstance(other, Instruction):
            first, second = first_load(one), first_load(other)
            if first is not None and second is not None:
                places = self.aliases.location(first), self.aliases.location(second)
                return 1 if distance(places[0], places[1], self.layout) is None else 2
        return 1


def inputs_of(instruction: Instruction) -> list[Value]:
    """The operands that have lanes."""
    if instruction.intrinsic == "abs":
        return instruction.operands[:1]
    return instruction.arguments if instruction.is_call else instruction.operands.copy()


def first_load(value: Value) -> Instruction | None:
    """One from which the value is computed, which tells what part of an array it is about."""
    for _ in range(_MAX_DEPTH):
        if not isinstance(value, Instruction):
            break
        if value.opcode == Op.LOAD:
            return value
        if not Is.ELEMENTWISE_OR_CALL[value.opcode]:
            break
        inner = [each for each in value.operands if isinstance(each, Instruction)]
        value = inner[0] if inner else value.operands[0]
    return None


def _is_number(value: Value) -> bool:
    return isinstance(value, ConstantInt | ConstantFloat) or is_null(value)


def _is_like(one: Instruction, model: Instruction) -> bool:
    return (
        one.opcode == model.opcode
        and one.parent is model.parent
        and one.predicate == model.predicate
        and one.operands[0].type is model.operands[0].type
        and (not one.is_call or (one.callee is model.callee and not one.details.bundles))
    )


def as_vector_access(made: Instruction, accesses: list[Instruction]) -> Instruction:
    """Gives it what holds of all the scalar accesses that it stands for."""
    size = made.function.module.layout.store_size(_lane_type(made))
    made.alignment = max(accesses[0].alignment, size)
    tag = accesses[0].get_metadata("tbaa")
    if all([each.get_metadata("tbaa") is tag for each in accesses]):
        made.set_metadata("tbaa", tag)
    return made


def _lane_type(access: Instruction) -> Type:
    return (access.type if access.opcode == Op.LOAD else access.operands[0].type).element


def build(pack: Pack, builder: Builder) -> Value:
    made = pack.made
    if made is None:
        made = pack.made = _build(pack, builder)
    return made


def _build(pack: Pack, builder: Builder) -> Value:
    type, lanes = pack.type, pack.lanes
    if pack.kind == PackKind.CONSTANT:
        return const_aggregate(type, lanes)
    if pack.kind == PackKind.LOAD:
        return as_vector_access(builder.load(type, lanes[0].operands[0]), pack.members)
    if pack.kind == PackKind.OPERATION:
        return _build_operation(pack, [build(each, builder) for each in pack.operands], builder)
    made: Value = const_poison(type)
    for index, lane in enumerate(lanes[:1] if pack.kind == PackKind.SPLAT else lanes):
        operands = [made, lane, const_int(I32, index)]
        made = builder.insert(Instruction(Op.INSERTELEMENT, type, operands))
    if pack.kind == PackKind.SPLAT:
        operands = [made, const_poison(type), const_null(type.with_scalar(I32))]
        made = builder.insert(Instruction(Op.SHUFFLEVECTOR, type, operands))
    return made


def _build_operation(pack: Pack, operands: list[Value], builder: Builder) -> Value:
    model = pack.members[0]
    if model.is_call:
        arguments = [*operands, FALSE] if model.intrinsic == "abs" else operands
        made = builder.intrinsic(model.intrinsic, [pack.type], pack.type, arguments)
        flags = model.flags & Flag.FAST
    else:
        made = builder.insert(Instruction(model.opcode, pack.type, operands))
        made.predicate = model.predicate
        flags = model.flags
    for each in pack.members:
        flags &= each.flags
    made.set_flags(flags)
    return made
