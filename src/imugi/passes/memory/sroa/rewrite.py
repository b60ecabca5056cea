"""Gives each part its own alloca, and turns every access into accesses of whole parts."""

from __future__ import annotations

from bisect import bisect_right

from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int, const_null
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDValue
from imugi.ir.opcodes import Flag
from imugi.ir.types import I8, Type, array_type, int_type
from imugi.ir.value import Value
from imugi.passes.memory.sroa.lanes import read_lanes, write_lane
from imugi.passes.memory.sroa.partition import Part
from imugi.passes.memory.sroa.slices import Accesses, Slice
from imugi.support.bits import common_alignment
from imugi.transform.bytes import extract_bytes, insert_bytes, is_plain_scalar, repeat_byte
from imugi.transform.memory_calls import declared_alignment, resized_call, set_pointer


def rewrite_slices(alloca: Instruction, found: Accesses, parts: list[Part]) -> None:
    """Leaves `alloca` without users."""
    builder = Builder(alloca)
    for part in parts:
        type = part.type or array_type(I8, part.end - part.start)
        part.slot = alloca.clone()
        part.slot.subtype = type
        part.slot.alignment = common_alignment(alloca.alignment, part.start)
        part.slot.metadata = None
        builder.insert(part.slot, alloca.name and f"{alloca.name}.{part.start}")
    ends = [part.end for part in parts]
    for each in found.slices:
        first = last = bisect_right(ends, each.start)
        while last < len(parts) and parts[last].start < each.end:
            last += 1
        if each.type is None:
            _rewrite_intrinsic(each, parts[first:last] if each.start < each.end else [])
        else:
            _rewrite_scalar(each, each.type, parts[first:last])
    for marker in found.markers:
        for part in parts:
            if marker.operands[0] is alloca and (
                part.type is None or marker.intrinsic == "lifetime.start"
            ):
                marker.clone([part.slot, marker.callee]).insert_before(marker)
        marker.erase()
    for address in reversed(found.addresses):
        address.erase()


def _read(builder: Builder, part: Part, start: int, type: Type) -> Value:
    whole = builder.load(part.slot.subtype, part.slot, part.slot.alignment)
    if whole.type.is_vector:
        return read_lanes(builder, whole, start - part.start, type)
    return extract_bytes(builder, whole, start - part.start, type)


def _write(builder: Builder, part: Part, start: int, value: Value) -> None:
    slot = part.slot
    layout = slot.function.module.layout
    type = slot.subtype
    if layout.store_size(value.type) != part.end - part.start:
        old = builder.load(type, slot, slot.alignment)
        if type.is_vector:
            value = write_lane(builder, old, value, start - part.start)
        else:
            value = insert_bytes(builder, old, value, start - part.start)
    elif type.is_vector:
        value = read_lanes(builder, value, 0, type)
    else:
        value = extract_bytes(builder, value, 0, type)
    builder.store(value, slot, slot.alignment)


def _rewrite_scalar(each: Slice, type: Type, parts: list[Part]) -> None:
    access = each.access
    builder = Builder(access)
    part = parts[0]
    if part.type is None or (part.type is type and len(parts) == 1):
        offset = each.start - part.start
        pointer = builder.offset(part.slot, offset, Flag.INBOUNDS)
        access.set_operand(1 if each.is_write else 0, pointer)
        access.alignment = common_alignment(part.slot.alignment, offset)
        return
    if each.is_write:
        value = access.operands[0]
        for part in parts:
            piece = value
            if len(parts) > 1:
                piece = extract_bytes(builder, value, part.start - each.start, part.slot.subtype)
            _write(builder, part, max(part.start, each.start), piece)
    elif len(parts) == 1:
        access.replace_all_uses_with(_read(builder, part, each.start, type))
    else:
        value = const_null(type)
        for part in parts:
            piece = _read(builder, part, part.start, part.slot.subtype)
            value = insert_bytes(builder, value, piece, part.start - each.start)
        access.replace_all_uses_with(value)
    access.erase()


def _rewrite_intrinsic(each: Slice, parts: list[Part]) -> None:
    for part in parts:
        start = max(part.start, each.start)
        size = min(part.end, each.end) - start
        type = part.type
        if type is None:
            _copy_in_memory(each, part, start, size)
        else:
            is_whole = size == part.end - part.start
            _copy_scalar(each, part, start, type if is_whole else int_type(size * 8))
    each.access.erase()


def _copy_in_memory(each: Slice, part: Part, start: int, size: int) -> None:
    made = resized_call(each.access, start - each.start, size)
    side = 0 if each.is_write else 1
    offset = start - part.start
    alignment = common_alignment(part.slot.alignment, offset)
    set_pointer(made, side, Builder(made).offset(part.slot, offset, Flag.INBOUNDS), alignment)


def _copy_scalar(each: Slice, part: Part, start: int, type: Type) -> None:
    call = each.access
    builder = Builder(call)
    layout = call.function.module.layout
    if call.intrinsic.startswith("memset"):
        if is_plain_scalar(type, layout) or call.operands[1] is const_int(I8, 0):
            _write(builder, part, start, repeat_byte(builder, call.operands[1], type))
        else:
            _copy_in_memory(each, part, start, layout.store_size(type))
        return
    side = 1 if each.is_write else 0
    offset = start - each.start
    pointer = builder.offset(call.operands[side], offset, Flag.INBOUNDS)
    alignment = common_alignment(declared_alignment(call, side), offset)
    if each.is_write:
        access = builder.load(type, pointer, alignment)
        _write(builder, part, start, access)
    else:
        access = builder.store(_read(builder, part, start, type), pointer, alignment)
    access.set_metadata("tbaa", _field_tag(call, offset, layout.store_size(type)))


def _field_tag(call: Instruction, offset: int, size: int) -> MDNode | None:
    """The type tag that `!tbaa.struct` gives to exactly these bytes."""
    fields = call.get_metadata("tbaa.struct")
    operands = [] if fields is None else fields.operands
    for index in range(0, len(operands) - 2, 3):
        numbers = [each.value for each in operands[index : index + 2] if isinstance(each, MDValue)]
        if [each.signed for each in numbers if isinstance(each, ConstantInt)] == [offset, size]:
            tag = operands[index + 2]
            return tag if isinstance(tag, MDNode) else None
    return None
