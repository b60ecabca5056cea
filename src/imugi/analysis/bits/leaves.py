"""Facts that need no other value: of constants, and from attributes and metadata."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.domain import (
    KnownBits,
    empty,
    exactly,
    join,
    meet,
    tighten,
    unknown,
    with_unsigned,
    wrapped,
)
from imugi.analysis.memory.pointers import is_null_valid
from imugi.ir.attributes import AttributeSet
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Argument, Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDValue
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.support.bits import mask

_MAX_LANES: Final = 64
_INTEGERS: Final[dict[ConstantInt, KnownBits]] = {}


def integer_facts(constant: ConstantInt) -> KnownBits:
    found = _INTEGERS.get(constant)
    if found is None:
        found = _INTEGERS[constant] = exactly(constant.type.width, constant.signed)
    return found


def constant_facts(constant: Value, width: int) -> KnownBits:
    opcode = constant.opcode
    if isinstance(constant, ConstantInt):
        return integer_facts(constant)
    if opcode == Op.NULL:
        return exactly(width, 0)
    if isinstance(constant, Global):
        if opcode == Op.ALIAS or opcode == Op.IFUNC or constant.get_metadata("absolute_symbol"):
            return unknown(width)
        non_null = constant.linkage != "extern_weak" and constant.type.address_space == 0
        # Some targets keep a mode in the low bits of a function's address.
        return pointer_facts(width, constant.alignment if opcode == Op.VARIABLE else 1, non_null)
    is_lanes = opcode == Op.SPLAT or (opcode == Op.AGGREGATE and constant.type.is_vector)
    if not is_lanes or len(constant.operands) > _MAX_LANES:
        return unknown(width)
    merged = empty(width)
    for lane in constant.operands:
        if lane.opcode != Op.POISON:
            merged = join(merged, constant_facts(lane, width))
    return unknown(width) if merged.is_empty else merged


def pointer_facts(width: int, alignment: int, non_null: bool) -> KnownBits:
    if alignment <= 1 and not non_null:
        return unknown(width)
    known = tighten(with_unsigned(width, max(alignment, 1) - 1, 0, int(non_null), mask(width)))
    return unknown(width) if known.is_empty else known


def _interval(width: int, low: int, end: int) -> KnownBits:
    """From `low` up to but without `end`, wrapping."""
    return tighten(wrapped(width, low, low + ((end - low - 1) & mask(width))))


def _with_attributes(
    known: KnownBits, attributes: AttributeSet, type: Type, function: Function
) -> KnownBits:
    if not attributes.attributes:
        return known
    if not type.scalar.is_pointer:
        bounds = attributes.range()
        return known if bounds is None else meet(known, _interval(known.width, *bounds))
    non_null = attributes.has("nonnull") or (
        attributes.number("dereferenceable") > 0 and not is_null_valid(function, type)
    )
    return meet(known, pointer_facts(known.width, attributes.number("align"), non_null))


def argument_facts(argument: Argument, width: int) -> KnownBits:
    return _with_attributes(unknown(width), argument.attributes, argument.type, argument.function)


def _numbers(node: MDNode) -> list[int]:
    values = [each.value for each in node.operands if isinstance(each, MDValue)]
    return [value.signed for value in values if isinstance(value, ConstantInt)]


def with_promises(known: KnownBits, instruction: Instruction) -> KnownBits:
    """`known`, with what the metadata and attributes of a load or a call promise."""
    width = known.width
    parent = instruction.parent
    if instruction.is_call and parent is not None:
        type, function = instruction.type, parent.function
        known = _with_attributes(known, instruction.attributes.result, type, function)
        callee = instruction.called_function
        if callee is not None:
            known = _with_attributes(known, callee.attributes.result, type, function)
    metadata = instruction.metadata
    if metadata is None:
        return known
    if instruction.type.is_pointer:
        node = metadata.get("align")
        alignment = 1 if node is None else max([1, *_numbers(node)])
        return meet(known, pointer_facts(width, alignment, "nonnull" in metadata))
    node = metadata.get("range")
    if node is None:
        return known
    bounds = _numbers(node)
    merged = empty(width)
    for index in range(0, len(bounds) - 1, 2):
        merged = join(merged, _interval(width, bounds[index], bounds[index + 1]))
    return known if merged.is_empty else meet(known, merged)
