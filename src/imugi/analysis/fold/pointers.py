"""Folds of constant addresses. A constant getelementptr is a base and a number of bytes."""

from __future__ import annotations

from imugi.analysis.memory.pointers import (
    constant_offset,
    has_fixed_size,
    object_size,
    strip_offset,
    wrap_offset,
)
from imugi.ir.constants import (
    Constant,
    ConstantExpression,
    ConstantInt,
    const_bool,
    const_expression,
    const_int,
    const_null,
    is_null,
)
from imugi.ir.globals import Global
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import (
    PREDICATE_NAMES,
    Flag,
    Op,
    Pred,
    is_equality_predicate,
    is_signed_predicate,
)
from imugi.ir.types import I8, Type, int_type
from imugi.ir.value import Value
from imugi.support.bits import to_unsigned
from imugi.support.operations import INTEGERS, OPERATIONS


def _operand_of(value: Value, operator: int) -> Value | None:
    if isinstance(value, ConstantExpression) and value.operator == operator:
        return value.operands[0]
    return None


def fold_address(
    indexed: Type, operands: list[Value], flags: int, layout: DataLayout
) -> Constant | None:
    base = operands[0]
    if not base.type.is_pointer or not has_fixed_size(indexed):
        return None
    offset = constant_offset(
        const_expression(Op.GETELEMENTPTR, base.type, operands, flags, indexed), layout
    )
    if offset is None:
        return None
    while isinstance(base, ConstantExpression) and base.in_range is None:
        inner = constant_offset(base, layout)
        if inner is None:
            break
        offset = wrap_offset(offset + inner, base.type, layout)
        flags &= base.flags if flags & base.flags & Flag.INBOUNDS else base.flags & Flag.NUW
        base = base.operands[0]
    assert isinstance(base, Constant)
    if offset == 0:
        return base
    if 0 < offset <= object_size(base, layout):
        flags = Flag.INBOUNDS | Flag.NUSW | Flag.NUW
    index = const_int(layout.index_type(base.type), offset)
    return const_expression(Op.GETELEMENTPTR, base.type, [base, index], flags, I8)


def _address_number(pointer: Value, layout: DataLayout) -> int | None:
    """The address, if it is a plain number."""
    base, offset = strip_offset(pointer, layout)
    space = pointer.type.address_space
    width = layout.pointer_width(space)
    if space in layout.non_integral_spaces or layout.index_type(pointer.type).width != width:
        return None
    number = _operand_of(base, Op.INTTOPTR)
    if isinstance(number, ConstantInt):
        return to_unsigned(number.unsigned + offset, width)
    return to_unsigned(offset, width) if base.opcode == Op.NULL else None


def fold_pointer_cast(opcode: int, value: Value, type: Type, layout: DataLayout) -> Constant | None:
    if opcode == Op.PTRTOINT:
        number = _address_number(value, layout)
        return None if number is None else const_int(type, number)
    if opcode != Op.INTTOPTR or type.address_space in layout.non_integral_spaces:
        return None
    if isinstance(value, ConstantInt):
        address = const_int(int_type(layout.pointer_width(type.address_space)), value.unsigned)
        return const_null(type) if is_null(address) else const_expression(opcode, type, [address])
    pointer = _operand_of(value, Op.PTRTOINT)
    if isinstance(pointer, Constant) and pointer.type is type:
        return pointer if value.type.width >= layout.pointer_width(type.address_space) else None
    return None


def fold_difference(left: Value, right: Value, layout: DataLayout) -> Constant | None:
    """Of two addresses in one object, as integers."""
    first = _operand_of(left, Op.PTRTOINT)
    second = _operand_of(right, Op.PTRTOINT)
    if first is None or second is None or left.type.width > layout.index_type(first.type).width:
        return None
    base, offset = strip_offset(first, layout)
    other_base, other_offset = strip_offset(second, layout)
    return const_int(left.type, offset - other_offset) if base is other_base else None


def _is_inside(base: Value, offset: int, layout: DataLayout) -> bool:
    """Is it the address of something, which no other object and no null pointer shares?"""
    if not isinstance(base, Global) or base.linkage == "extern_weak" or base.type.address_space:
        return False
    if base.get_metadata("absolute_symbol") is not None:
        return False  # It stands for a number.
    if base.opcode == Op.FUNCTION:
        return offset == 0
    if base.opcode != Op.VARIABLE or not has_fixed_size(base.value_type):
        return False
    return 0 <= offset < layout.size_of(base.value_type)


def _is_unique(base: Value) -> bool:
    return (
        isinstance(base, Global)
        and not base.is_interposable
        and base.unnamed_addr != "unnamed_addr"
    )


def fold_pointer_comparison(
    predicate: int, left: Value, right: Value, layout: DataLayout
) -> Constant | None:
    compare = OPERATIONS[PREDICATE_NAMES[predicate]].value
    width = layout.pointer_width(left.type.address_space)
    first = _address_number(left, layout)
    second = _address_number(right, layout)
    if first is not None and second is not None:
        return const_bool(compare(INTEGERS, width, 1, [first, second]) == 1)
    base, offset = strip_offset(left, layout)
    other_base, other_offset = strip_offset(right, layout)
    is_equality = is_equality_predicate(predicate)
    if base is other_base and not is_signed_predicate(predicate):
        size = object_size(base, layout)
        if is_equality or (0 <= offset <= size and 0 <= other_offset <= size):
            return const_bool(compare(INTEGERS, width, 1, [offset, other_offset]) == 1)
    if not is_equality:
        return None
    inside = _is_inside(base, offset, layout)
    other_inside = _is_inside(other_base, other_offset, layout)
    differ = (inside and second == 0) or (other_inside and first == 0)
    if differ or (inside and other_inside and _is_unique(base) and _is_unique(other_base)):
        return const_bool(predicate == Pred.NE)
    return None
