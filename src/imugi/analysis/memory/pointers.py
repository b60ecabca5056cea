"""Where a pointer points: its object, its offset and its alignment."""

from typing import Final

from imugi.ir.constants import ConstantExpression, ConstantInt
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value
from imugi.support.bits import common_alignment, to_signed

MAX_STEPS: Final = 24  # Along a chain of pointers, which in unreachable code may be a ring.
_TIED_TO_STACK: Final = ("inalloca", "preallocated", "swifterror")
SAME_OBJECT_INTRINSICS: Final = frozenset(
    ["ptrmask", "launder.invariant.group", "strip.invariant.group", "threadlocal.address"]
)


def has_fixed_size(type: Type) -> bool:
    """Is its size known now? Not so for scalable vectors and opaque or target types."""
    kind = type.kind
    if kind <= Kind.POINTER:
        return kind != Kind.VOID
    if type.holds_scalable:
        return False
    if kind == Kind.ARRAY:
        return has_fixed_size(type.element)
    if kind == Kind.STRUCT:
        return not type.opaque and (not type.fields or has_fixed_size(type.fields[0]))
    return kind == Kind.VECTOR


def indexed_type(value: Value) -> Type | None:
    """What a getelementptr, instruction or constant, indexes. None for other values."""
    if isinstance(value, Instruction):
        return value.subtype if value.opcode == Op.GETELEMENTPTR else None
    if isinstance(value, ConstantExpression) and value.operator == Op.GETELEMENTPTR:
        return value.subtype
    return None


def is_in_bounds(gep: Value) -> bool:
    if isinstance(gep, Instruction):
        return gep.flags & Flag.INBOUNDS != 0
    return isinstance(gep, ConstantExpression) and gep.flags & Flag.INBOUNDS != 0


def constant_offset(gep: Value, layout: DataLayout) -> int | None:
    """The bytes that a scalar getelementptr adds, if that is what it is and they are constant."""
    type = indexed_type(gep)
    if type is None or not gep.type.is_pointer or not has_fixed_size(type):
        return None
    operands = gep.operands
    offset = 0
    for position in range(1, len(operands)):
        index = operands[position]
        if not isinstance(index, ConstantInt):
            return None
        number = index.signed
        if position == 1:
            if number:
                offset = number * layout.size_of(type)
        else:
            offset += layout.offset_of(type, number)
            type = type.member(number)
    return wrap_offset(offset, gep.type, layout)


def wrap_offset(offset: int, pointer: Type, layout: DataLayout) -> int:
    """The offset as a signed number of the pointer's index type."""
    return offset if -128 <= offset < 128 else to_signed(offset, layout.index_type(pointer).width)


def strip_offset(pointer: Value, layout: DataLayout, in_bounds: bool = False) -> tuple[Value, int]:
    """A base and a constant that add up to `pointer`; with `in_bounds`, by such steps only."""
    total = 0
    for _ in range(MAX_STEPS):
        offset = constant_offset(pointer, layout)
        if offset is None or (in_bounds and not is_in_bounds(pointer)):
            break
        total += offset
        pointer = pointer.operands[0]
    return pointer, wrap_offset(total, pointer.type, layout)


def _derived_from(pointer: Value) -> Value | None:
    opcode = pointer.opcode
    if isinstance(pointer, ConstantExpression):
        opcode = pointer.operator
    if opcode == Op.GETELEMENTPTR or opcode == Op.BITCAST or opcode == Op.ADDRSPACECAST:
        return pointer.operands[0]
    if isinstance(pointer, Instruction):
        if opcode == Op.CALL and pointer.intrinsic in SAME_OBJECT_INTRINSICS:
            return pointer.operands[0]
    elif isinstance(pointer, GlobalAlias) and opcode == Op.ALIAS and not pointer.is_interposable:
        return pointer.target
    return None


def underlying_object(pointer: Value) -> Value:
    """The pointer without its offsets and casts, as far as a short walk gets."""
    for _ in range(MAX_STEPS):
        source = _derived_from(pointer)
        if source is None:
            break
        pointer = source
    return pointer


def underlying_objects(pointer: Value) -> list[Value]:
    """As `underlying_object`, through a few phis and selects: `pointer` is in one of these."""
    first = underlying_object(pointer)
    if first.opcode != Op.PHI and first.opcode != Op.SELECT:
        return [first]
    found: list[Value] = []
    seen = [first]
    position = 0
    while position < len(seen):
        value = seen[position]
        position += 1
        if value.opcode != Op.PHI and value.opcode != Op.SELECT:
            found.append(value)
            continue
        if len(seen) + len(value.operands) > MAX_STEPS:
            return [first]
        for index in range(1 if value.opcode == Op.SELECT else 0, len(value.operands)):
            source = underlying_object(value.operands[index])
            if source not in seen:
                seen.append(source)
    return found or [first]


def is_fresh_memory(value: Value) -> bool:
    """Is it the result of a call such as malloc, to which nothing else points?"""
    if not isinstance(value, Instruction) or not value.is_call:
        return False
    callee = value.called_function
    return value.attributes.result.has("noalias") or (
        callee is not None and callee.attributes.result.has("noalias")
    )


def is_local_object(value: Value) -> bool:
    """Is it memory that only this function can name, until it passes the address on?"""
    if isinstance(value, Argument):
        return value.attributes.has("noalias") or value.attributes.has("byval")
    return value.opcode == Op.ALLOCA or is_fresh_memory(value)


def is_identified_object(value: Value) -> bool:
    """Is it an object that differs from every other identified one?"""
    return value.opcode == Op.VARIABLE or value.opcode == Op.FUNCTION or is_local_object(value)


def _allocation_size(value: Value, layout: DataLayout) -> int:
    if isinstance(value, Instruction):
        if value.opcode == Op.ALLOCA and has_fixed_size(value.subtype):
            count = value.operands[0]
            if isinstance(count, ConstantInt):
                return count.unsigned * layout.size_of(value.subtype)
    elif isinstance(value, GlobalVariable):
        if has_fixed_size(value.value_type):
            return layout.size_of(value.value_type)
    elif isinstance(value, Argument):
        type = value.attributes.type_of("byval")
        if type is not None and has_fixed_size(type):
            return layout.size_of(type)
    return -1


def object_size(value: Value, layout: DataLayout) -> int:
    """The exact bytes of an alloca, a global variable or a byval argument; -1 if unknown."""
    if isinstance(value, GlobalVariable) and (value.is_declaration or value.is_interposable):
        return -1
    return _allocation_size(value, layout)


def dereferenceable_bytes(value: Value, layout: DataLayout) -> int:
    """How many bytes from `value` on may be read wherever `value` is available."""
    if isinstance(value, GlobalVariable) and value.linkage == "extern_weak":
        return 0
    size = _allocation_size(value, layout)
    if size >= 0:
        return size
    if isinstance(value, Argument):
        type = value.attributes.type_of("sret")
        if type is not None and has_fixed_size(type):
            return layout.store_size(type)
        return value.attributes.number("dereferenceable")
    if isinstance(value, Instruction) and value.is_call:
        return value.attributes.result.number("dereferenceable")
    return 0


def known_alignment(pointer: Value, layout: DataLayout) -> int:
    """In bytes, from the object's alignment and a constant offset."""
    base, offset = strip_offset(pointer, layout)
    alignment = 1
    if isinstance(base, Instruction):
        if base.opcode == Op.ALLOCA:
            alignment = base.alignment
        elif base.is_call:
            alignment = base.attributes.result.number("align")
    elif isinstance(base, GlobalVariable):
        alignment = base.alignment
        if not alignment and has_fixed_size(base.value_type):
            alignment = layout.alignment_of(base.value_type)
    elif isinstance(base, Argument):
        alignment = base.attributes.number("align")
    return common_alignment(max(alignment, 1), offset)


def is_dereferenceable(pointer: Value, type: Type, alignment: int, layout: DataLayout) -> bool:
    """Is a load of `type` with this alignment safe wherever `pointer` is available?"""
    base, offset = strip_offset(pointer, layout)
    if offset < 0 or not has_fixed_size(type):
        return False
    size = dereferenceable_bytes(base, layout)
    return (
        size > 0
        and offset + layout.store_size(type) <= size
        and known_alignment(pointer, layout) >= alignment
    )


def is_null_valid(function: Function, pointer: Type) -> bool:
    """May there be an object at address zero?"""
    return pointer.scalar.address_space != 0 or function.has_attribute("null_pointer_is_valid")


def is_static_alloca(instruction: Instruction) -> bool:
    """Is it a fixed part of the frame?"""
    return (
        instruction.opcode == Op.ALLOCA
        and instruction.operands[0].opcode == Op.INT
        and instruction.block.previous is None
        and not instruction.flags & Flag.INALLOCA
    )


def is_tied_to_stack(argument: Argument) -> bool:
    """Does the calling convention give it a place of its own, which the caller sets up?"""
    attributes = argument.attributes
    return any(attributes.has(name) for name in _TIED_TO_STACK)


def is_in_frame(argument: Argument) -> bool:
    """Does it point to memory that comes with the call, rather than to what was passed?"""
    return argument.attributes.has("byval") or is_tied_to_stack(argument)
