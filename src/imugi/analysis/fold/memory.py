"""Constants as bytes: what a load from an initialiser gives, and what a bitcast does."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.pointers import has_fixed_size, strip_offset
from imugi.ir.constants import (
    Constant,
    ConstantBytes,
    ConstantFloat,
    ConstantInt,
    const_aggregate,
    const_expression,
    const_float,
    const_int,
    const_null,
    const_poison,
    const_undef,
    element_of,
    is_null,
    is_undefined,
)
from imugi.ir.globals import GlobalAlias, GlobalVariable
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Op
from imugi.ir.types import PPC_FP128, Kind, Type, int_type
from imugi.ir.value import Value

_MAX_STRING: Final = 4096
_MAX_BYTES: Final = 256  # Of a value that is put together from bytes.


def constant_object(pointer: Value, layout: DataLayout) -> tuple[Constant | None, int]:
    """The unchanging contents that `pointer` points into, if any, and its offset in them."""
    base, offset = strip_offset(pointer, layout)
    if isinstance(base, GlobalAlias) and base.opcode == Op.ALIAS and not base.is_interposable:
        base, more = strip_offset(base.target, layout)
        offset += more
    return base.known_contents if isinstance(base, GlobalVariable) else None, offset


def fold_load(pointer: Value, type: Type, layout: DataLayout) -> Constant | None:
    contents, offset = constant_object(pointer, layout)
    return None if contents is None else read_constant(contents, offset, type, layout)


def read_constant(constant: Value, offset: int, type: Type, layout: DataLayout) -> Constant | None:
    """What a load of `type` gives `offset` bytes into memory that holds `constant`."""
    if not has_fixed_size(type) or not has_fixed_size(constant.type):
        return None
    size = layout.store_size(type)
    if offset < 0 or offset + size > layout.store_size(constant.type):
        return None
    while offset or constant.type is not type:
        outer = constant.type
        if is_undefined(constant):
            return const_undef(type) if constant.opcode == Op.UNDEF else const_poison(type)
        if is_null(constant):
            return const_null(type)
        index = _member_at(outer, offset, layout)
        member = element_of(constant, index)
        start = 0 if member is None else layout.offset_of(outer, index)
        if member is None or offset - start + size > layout.store_size(member.type):
            return _reinterpret(constant, offset, type, layout)
        constant = member
        offset -= start
    assert isinstance(constant, Constant)
    return constant


def read_bytes(constant: Value, offset: int, size: int, layout: DataLayout) -> bytes | None:
    """Padding and undefined bytes read as zero. None if some are of an address, or out of range."""
    if offset < 0 or offset + size > layout.store_size(constant.type):
        return None
    data = bytearray(size)
    return bytes(data) if _write(constant, -offset, data, layout) else None


def constant_bytes(pointer: Value, layout: DataLayout) -> bytes | None:
    """The constant bytes from `pointer` to the end of its object, or the first many of them."""
    constant, offset = constant_object(pointer, layout)
    if constant is None or not has_fixed_size(constant.type):
        return None
    size = min(layout.store_size(constant.type) - offset, _MAX_STRING)
    return read_bytes(constant, offset, size, layout) if size > 0 else None


def constant_string(pointer: Value, layout: DataLayout) -> bytes | None:
    """With its terminator."""
    data = constant_bytes(pointer, layout)
    return None if data is None or 0 not in data else data[: data.index(0) + 1]


def _member_at(type: Type, offset: int, layout: DataLayout) -> int:
    """-1 if it has no members that lie at whole bytes."""
    if type.kind == Kind.STRUCT:
        return layout.field_at(type, offset)
    if type.kind == Kind.ARRAY or (type.is_vector and _fills_bytes(type.element, layout)):
        return offset // max(layout.size_of(type.element), 1)
    return -1


def _fills_bytes(type: Type, layout: DataLayout) -> bool:
    return type is not PPC_FP128 and layout.size_in_bits(type) == 8 * layout.size_of(type)


def _reinterpret(constant: Value, offset: int, type: Type, layout: DataLayout) -> Constant | None:
    size = layout.store_size(type)
    if constant.type.is_pointer and type.is_int and type.width == 8 * size:
        is_whole = size == layout.store_size(constant.type)
        if is_whole and constant.type.address_space not in layout.non_integral_spaces:
            return const_expression(Op.PTRTOINT, type, [constant])
    data = read_bytes(constant, offset, size, layout) if size <= _MAX_BYTES else None
    return None if data is None else from_bytes(data, type, layout)


def _write(constant: Value, start: int, data: bytearray, layout: DataLayout) -> bool:
    """Lays `constant` out from `start`, which may be negative, keeping what falls in `data`."""
    type = constant.type
    if is_null(constant) or is_undefined(constant):
        return True
    if isinstance(constant, ConstantBytes):
        image = constant.data
    elif isinstance(constant, ConstantInt) and type.width % 8 == 0:
        image = constant.unsigned.to_bytes(
            type.width // 8, "big" if layout.big_endian else "little"
        )
    elif isinstance(constant, ConstantFloat) and type is not PPC_FP128:
        image = constant.bits.to_bytes(type.width // 8, "big" if layout.big_endian else "little")
    else:
        first = _member_at(type, max(-start, 0), layout)
        if first < 0:
            return False
        for index in range(first, type.member_count):
            place = start + layout.offset_of(type, index)
            if place >= len(data):
                break
            member = element_of(constant, index)
            if member is None or not _write(member, place, data, layout):
                return False
        return True
    part = image[max(-start, 0) : len(data) - start]
    data[max(start, 0) : max(start, 0) + len(part)] = part
    return True


def from_bytes(data: bytes, type: Type, layout: DataLayout) -> Constant | None:
    """The constant of `type` that is stored as `data`."""
    if not data.strip(b"\0"):
        return const_null(type)
    if _member_at(type, 0, layout) >= 0:
        members: list[Value] = []
        if type.member_count > _MAX_BYTES:
            return None
        for index in range(type.member_count):
            start = layout.offset_of(type, index)
            inner = type.member(index)
            member = from_bytes(data[start : start + layout.store_size(inner)], inner, layout)
            if member is None:
                return None
            members.append(member)
        return const_aggregate(type, members)
    if type.width != 8 * len(data) or type is PPC_FP128:
        return None
    return _from_bits(int.from_bytes(data, "big" if layout.big_endian else "little"), type)


def _from_bits(bits: int, type: Type) -> Constant:
    if type.is_int:
        return const_int(type, bits)
    return const_float(type, const_int(int_type(type.width), bits).unsigned)


def fold_bitcast(value: Value, type: Type, layout: DataLayout) -> Constant | None:
    """Between integers, floats and fixed vectors of them. The first lane is stored first."""
    old = value.type.scalar
    new = type.scalar
    if type.scalable or not old.width or not new.width or old is PPC_FP128 or new is PPC_FP128:
        return None
    count = max(value.type.count, 1)
    bits = 0
    for step in range(count):
        index = step if layout.big_endian else count - 1 - step
        lane = element_of(value, index) if value.type.is_vector else value
        if isinstance(lane, ConstantInt):
            bits = bits << old.width | lane.unsigned
        elif isinstance(lane, ConstantFloat):
            bits = bits << old.width | lane.bits
        else:
            return None
    if not type.is_vector:
        return _from_bits(bits, type)
    lanes: list[Value] = [_from_bits(bits >> i * new.width, new) for i in range(type.count)]
    return const_aggregate(type, lanes[::-1] if layout.big_endian else lanes)
