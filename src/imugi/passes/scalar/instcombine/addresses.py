"""Addresses. In canonical form a getelementptr has one index, and a constant one counts bytes."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.known_bits import is_non_zero
from imugi.analysis.machine_costs import OFFSET_BITS
from imugi.analysis.memory.pointers import (
    constant_offset,
    has_fixed_size,
    is_null_valid,
    object_size,
    strip_offset,
)
from imugi.ir.constants import ConstantInt, const_bool, const_int, const_null, is_null
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Is, Op, Pred, is_equality_predicate, is_signed_predicate
from imugi.ir.types import I1, I8, Kind, Type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft
from imugi.support.bits import fits_signed

_GROWS: Final = -100  # A saving that any draft achieves.


def _is_step(value: Value) -> bool:
    """Is it a scalar getelementptr instruction with one index?"""
    return (
        isinstance(value, Instruction)
        and value.opcode == Op.GETELEMENTPTR
        and len(value.operands) == 2
        and value.type.is_pointer
        and has_fixed_size(value.subtype)
    )


def _joint_flags(first: int, second: int) -> int:
    flags = first & second
    return flags if flags & Flag.INBOUNDS else flags & Flag.NUW


def split_address(folder: Folder, gep: Instruction) -> Value | None:
    operands = gep.operands
    if not gep.type.is_pointer:
        return None
    layout = folder.layout
    index_type = layout.index_type(gep.type)
    if len(operands) == 2 and operands[1].type is index_type:
        if gep.subtype is I8 or operands[1].opcode != Op.INT:
            return None
    if not has_fixed_size(gep.subtype):
        return None
    draft = folder.draft
    pointer = operands[0]
    type = gep.subtype
    offset = 0
    for position in range(1, len(operands)):
        index = operands[position]
        if position > 1 and type.kind == Kind.STRUCT:
            assert isinstance(index, ConstantInt)
            offset += layout.offset_of(type, index.signed)
            type = type.fields[index.signed]
            continue
        if position > 1 and type.is_vector:
            return draft.accept(None)
        type = type.element if position > 1 else type
        if isinstance(index, ConstantInt):
            offset += index.signed * layout.size_of(type) if index.signed else 0
        else:
            pointer = _moved(draft, pointer, offset, gep.flags)
            offset = 0
            pointer = draft.gep(type, [pointer, draft.resize(index, index_type, True)], gep.flags)
    return draft.accept(_moved(draft, pointer, offset, gep.flags), _GROWS)


def _moved(draft: Draft, pointer: Value, distance: int, flags: int) -> Value:
    if distance == 0:
        return pointer
    return draft.offset(pointer, const_int(draft.layout.index_type(pointer.type), distance), flags)


def merge_addresses(folder: Folder, gep: Instruction) -> Value | None:
    inner = gep.operands[0]
    if inner.opcode != Op.GETELEMENTPTR or not _is_step(gep) or not isinstance(inner, Instruction):
        return None
    layout = folder.layout
    draft = folder.draft
    flags = _joint_flags(gep.flags, inner.flags)
    second = constant_offset(gep, layout)
    first = constant_offset(inner, layout)
    if first is not None and second is not None:
        return draft.accept(_moved(draft, inner.operands[0], first + second, flags))
    if not _is_step(inner) or inner.subtype is not gep.subtype:
        return None
    indices = [inner.operands[1], gep.operands[1]]
    if indices[0].type is not indices[1].type or indices[0].type is not layout.index_type(gep.type):
        return None
    total = Instruction(Op.ADD, indices[0].type, [])
    found = folder.existing(total, indices)
    if found is None:
        return None
    return draft.accept(draft.gep(gep.subtype, [inner.operands[0], found], flags))


def fold_index(folder: Folder, gep: Instruction) -> Value | None:
    """Takes a constant out of the index, for a load or a store to add it for nothing."""
    index = gep.operands[-1]
    if (
        not Is.INSTRUCTION[index.opcode]
        or not _is_step(gep)
        or index.type is not folder.layout.index_type(gep.type)
    ):
        return None
    draft = folder.draft
    base = gep.operands[0]
    size = folder.layout.size_of(gep.subtype)
    if size == 0:
        return base
    is_extended = index.opcode == Op.SEXT and index.use_count == 1
    total = index.operands[0] if is_extended else index
    if not isinstance(total, Instruction) or total.opcode != Op.ADD or total.use_count > 1:
        return None
    variable, constant = total.operands
    if not isinstance(constant, ConstantInt) or (is_extended and not total.flags & Flag.NSW):
        return None
    if not fits_signed(constant.signed * size, OFFSET_BITS):
        return None
    stays_inside = (
        total.flags & Flag.NSW and constant.signed > 0 and draft.facts.bits(variable).smin >= 0
    )
    flags = gep.flags if stays_inside else 0
    moved = draft.gep(gep.subtype, [base, draft.resize(variable, index.type, True)], flags)
    return draft.accept(_moved(draft, moved, constant.signed * size, flags))


def _offset_from(draft: Draft, pointer: Value, base: Value, type: Type) -> Value:
    """`pointer` is some steps from `base`."""
    if pointer is base:
        return const_int(type, 0)
    assert isinstance(pointer, Instruction)
    flags = Flag.NSW if pointer.flags & Flag.NUSW else 0
    index = draft.resize(pointer.operands[1], type, True)
    step = draft.with_number(Op.MUL, index, draft.layout.size_of(pointer.subtype), flags)
    return draft.binary(Op.ADD, _offset_from(draft, pointer.operands[0], base, type), step)


def _bases(pointer: Value, in_bounds: bool) -> list[Value]:
    found = [pointer]
    while len(found) < 4 and _is_step(pointer):
        assert isinstance(pointer, Instruction)
        if in_bounds and not pointer.flags & Flag.INBOUNDS:
            break
        pointer = pointer.operands[0]
        found.append(pointer)
    return found


def _common_base(first: Value, second: Value, in_bounds: bool) -> Value | None:
    if first.opcode != Op.GETELEMENTPTR and second.opcode != Op.GETELEMENTPTR:
        return None
    others = _bases(second, in_bounds)
    for base in _bases(first, in_bounds):
        if base in others:
            return base
    return None


def _is_flat(pointer: Type, integer: Type, layout: DataLayout) -> bool:
    """Is an address of this type just such an integer?"""
    return (
        pointer.is_pointer
        and pointer.address_space not in layout.non_integral_spaces
        and integer is layout.index_type(pointer)
        and integer.width == layout.pointer_width(pointer.address_space)
    )


def fold_pointer_difference(folder: Folder, sub: Instruction) -> Value | None:
    left, right = sub.operands
    if left.opcode != Op.PTRTOINT or right.opcode != Op.PTRTOINT:
        return None
    first = left.operands[0]
    second = right.operands[0]
    base = _common_base(first, second, False)
    if base is None or not _is_flat(base.type, sub.type, folder.layout):
        return None
    draft = folder.draft
    offsets = [_offset_from(draft, each, base, sub.type) for each in (first, second)]
    return draft.accept(draft.binary(Op.SUB, offsets[0], offsets[1]))


def fold_pointer_comparison(folder: Folder, compare: Instruction) -> Value | None:
    left, right = compare.operands
    layout = folder.layout
    draft = folder.draft
    predicate = compare.predicate
    if left.opcode == Op.PTRTOINT and _is_flat(left.operands[0].type, left.type, layout):
        pointer = left.operands[0]
        if is_null(right):
            return draft.accept(draft.compare(predicate, pointer, const_null(pointer.type)))
        if right.opcode == Op.PTRTOINT and right.operands[0].type is pointer.type:
            return draft.accept(draft.compare(predicate, pointer, right.operands[0]))
    if not left.type.is_pointer or is_signed_predicate(predicate):
        return None
    is_equality = is_equality_predicate(predicate)
    if is_equality and right.opcode == Op.NULL:
        return _fold_null_test(draft, compare, left)
    if is_equality and _are_apart(left, right, layout):
        return const_bool(predicate == Pred.NE)
    base = _common_base(left, right, not is_equality)
    if base is None:
        return None
    type = layout.index_type(base.type)
    offsets = [_offset_from(draft, each, base, type) for each in (left, right)]
    signed = predicate if is_equality else predicate + Pred.SGT - Pred.UGT
    return draft.accept(draft.compare(signed, offsets[0], offsets[1]))


def _fold_null_test(draft: Draft, compare: Instruction, pointer: Value) -> Value | None:
    if compare.type is I1 and pointer.use_count > 1 and is_non_zero(pointer, draft.place):
        return const_bool(compare.predicate == Pred.NE)
    if not isinstance(pointer, Instruction):
        return None
    source = pointer.operands[0] if pointer.operands else pointer
    if pointer.opcode == Op.INTTOPTR and _is_flat(pointer.type, source.type, draft.layout):
        return draft.accept(draft.test(compare.predicate, source, 0))
    if pointer.opcode == Op.GETELEMENTPTR and pointer.flags & Flag.INBOUNDS:
        if not is_null_valid(draft.place.function, pointer.type):
            return draft.accept(draft.compare(compare.predicate, source, compare.operands[1]))
    return None


def _are_apart(first: Value, second: Value, layout: DataLayout) -> bool:
    """Is one inside a stack slot, and the other inside a global variable?"""
    kinds: list[int] = []
    for pointer in (first, second):
        base, offset = strip_offset(pointer, layout)
        if not 0 <= offset < object_size(base, layout):
            return False
        kinds.append(base.opcode)
    return Op.ALLOCA in kinds and Op.VARIABLE in kinds
