"""Values as the bytes that memory would hold: what a load sees of an earlier store."""

from imugi.analysis.fold.constants import fold_instruction
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int, const_null, const_undef, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Type, int_type
from imugi.ir.value import Value
from imugi.support.bits import mask


def is_plain_scalar(type: Type, layout: DataLayout) -> bool:
    """Can it become an integer and come back? Vectors cannot: one lane's poison would spread."""
    if type.is_pointer:
        return type.address_space not in layout.non_integral_spaces
    return type.is_int or (type.is_float and type.name != "ppc_fp128")


def _layout(builder: Builder) -> DataLayout:
    return builder.block.function.module.layout


def _folded(made: Instruction) -> Value:
    if not all(operand.is_constant for operand in made.operands):
        return made
    constant = fold_instruction(made, made.operands, made.function.module.layout)
    if constant is None:
        return made
    made.erase()
    return constant


def _to_integer(builder: Builder, value: Value) -> Value:
    type = value.type
    whole = int_type(_layout(builder).store_size(type) * 8)
    if type.is_int:
        return builder.resize(value, whole)
    return _folded(builder.cast(Op.PTRTOINT if type.is_pointer else Op.BITCAST, value, whole))


def _shift_for(builder: Builder, whole: Type, offset: int, size: int) -> int:
    return whole.width - (offset + size) * 8 if _layout(builder).big_endian else offset * 8


def extract_bytes(builder: Builder, value: Value, offset: int, type: Type) -> Value:
    """What a load of `type` sees, `offset` bytes into a stored `value`."""
    if value.type is type:
        return value
    if is_undefined(value):
        return const_undef(type)
    size = _layout(builder).store_size(type)
    value = _to_integer(builder, value)
    shift = _shift_for(builder, value.type, offset, size)
    if shift:
        value = _folded(builder.binary(Op.LSHR, value, const_int(value.type, shift)))
    if type.is_int:
        return builder.resize(value, type)
    value = builder.resize(value, int_type(size * 8))
    return _folded(builder.cast(Op.INTTOPTR if type.is_pointer else Op.BITCAST, value, type))


def insert_bytes(builder: Builder, old: Value, value: Value, offset: int) -> Value:
    """The integer `old` after a store of `value`, `offset` bytes into it."""
    if is_undefined(value):
        return old
    whole = old.type
    value = _to_integer(builder, value)
    width = value.type.width
    shift = _shift_for(builder, whole, offset, width // 8)
    value = builder.resize(value, whole)
    if shift:
        value = _folded(builder.binary(Op.SHL, value, const_int(whole, shift), Flag.NUW))
    if isinstance(old, ConstantInt) and old.signed == 0:
        return value
    kept = _folded(builder.binary(Op.AND, old, const_int(whole, ~(mask(width) << shift))))
    return _folded(builder.binary(Op.OR, kept, value, Flag.DISJOINT))


def repeat_byte(builder: Builder, byte: Value, type: Type) -> Value:
    """What a load of `type` sees after a memset of `byte`."""
    if isinstance(byte, ConstantInt) and byte.signed == 0:
        return const_null(type)
    if is_undefined(byte):
        return const_undef(type)
    whole = int_type(_layout(builder).store_size(type) * 8)
    value = builder.resize(byte, whole)
    if whole.width > 8:
        value = _folded(builder.binary(Op.MUL, value, const_int(whole, mask(whole.width) // 255)))
    return extract_bytes(builder, value, 0, type)
