"""Parts that are vectors, though some accesses have other types.

The calling convention passes a small vector as an integer, and a union reaches its lanes one by
one. An integer cannot stand for such a part, since one lane's poison would spread to the others.
So the part is the vector with the narrowest lanes, and other accesses become casts of it:

    store <4 x float> %v, ptr %s
    %w = load i128, ptr %s                    ; bitcast <4 x float> %v to i128
    %p = getelementptr i8, ptr %s, i64 8
    %x = load i64, ptr %p                     ; lane 1 of %v as a <2 x i64>

A cast, like a load, is poison wherever a bit that it reads is. So a load may take any view of the
vector. A store must be of the whole or of one lane, which leaves the other lanes as they were.
"""

from __future__ import annotations

from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I32, PPC_FP128, Type, int_type, vector_type
from imugi.ir.value import Value
from imugi.passes.memory.sroa.slices import Slice
from imugi.support.bits import is_power_of_two


def vector_for(group: list[Slice], start: int, end: int) -> Type | None:
    """The type that can stand for these overlapping loads and stores, if a vector can."""
    size = end - start
    found: Type | None = None
    for each in group:
        type = each.type
        if type is None or not _is_made_of_numbers(type):
            return None
        if not type.is_vector:
            continue
        if each.end - each.start != size:
            return None
        if found is None or type.count > found.count:
            found = type
    if found is None:
        return None
    for each in group:
        own = each.end - each.start
        if size % own or (each.start - start) % own:
            return None
        if each.is_write and own != size and own * found.count != size:
            return None
    return found


def _is_made_of_numbers(type: Type) -> bool:
    """Of integers or floats that fill their bytes."""
    lane = type.scalar
    return lane.width >= 8 and is_power_of_two(lane.width) and lane is not PPC_FP128


def _viewed(builder: Builder, value: Value, type: Type) -> Value:
    return value if value.type is type else builder.cast(Op.BITCAST, value, type)


def _bits(type: Type) -> int:
    return type.scalar.width * max(type.count, 1)


def read_lanes(builder: Builder, vector: Value, offset: int, type: Type) -> Value:
    """What a load of `type` sees, `offset` bytes into a stored vector."""
    if _bits(type) == _bits(vector.type):
        return _viewed(builder, vector, type)
    lane = vector.type.element
    if lane.width != type.width:
        lane = int_type(type.width)
        vector = _viewed(builder, vector, vector_type(lane, _bits(vector.type) // lane.width))
    index = const_int(I32, 8 * offset // lane.width)
    taken = builder.insert(Instruction(Op.EXTRACTELEMENT, lane, [vector, index]))
    return _viewed(builder, taken, type)


def write_lane(builder: Builder, vector: Value, value: Value, offset: int) -> Value:
    """The vector after a store of one lane, `offset` bytes into it."""
    lane = vector.type.element
    operands = [vector, _viewed(builder, value, lane), const_int(I32, 8 * offset // lane.width)]
    return builder.insert(Instruction(Op.INSERTELEMENT, vector.type, operands))
