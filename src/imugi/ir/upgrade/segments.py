"""Until LLVM 19, a RISC-V segment load or store named each field. Now it takes one tuple.

In LLVM 14, a load without a mask named none, since it kept nothing of them.
"""

from __future__ import annotations

from imugi.ir.builder import Builder
from imugi.ir.constants import const_int, const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.types import (
    I8,
    I32,
    VOID,
    Kind,
    Type,
    function_type,
    struct_type,
    target_type,
    vector_type,
)
from imugi.ir.value import Value


def _field_count(base: str) -> int:
    return int(base.partition("seg")[2][0])


def segment_signature(base: str, old: Type) -> Type:
    """`old` itself, if it is not of the old form."""
    count = _field_count(base)
    parameters = old.fields
    if parameters and parameters[0].is_pointer and old.element.kind == Kind.STRUCT:
        parameters = old.element.fields[:count] + parameters
    if len(parameters) <= count or not parameters[0].scalable or not parameters[-1].is_int:
        return old
    field = parameters[0]
    bytes = vector_type(I8, max(field.count * field.element.width // 8, 1), True)
    tuple_type = target_type("riscv.vector.tuple", [bytes], [count])
    result = old.element
    if parameters[:count] != [field] * count:
        return old
    if result is not VOID:
        if result.fields[:count] != [field] * count:
            return old
        lengths = result.fields[count:]
        result = struct_type([tuple_type, *lengths]) if lengths else tuple_type
    return function_type(result, [tuple_type, *parameters[count:], parameters[-1]])


def declare_tuple_access(old: Function, new: Function) -> tuple[Function, Function]:
    """What puts a field into the tuple, and what takes one out."""
    field = (old.value_type if old.return_type is VOID else old.return_type).fields[0]
    whole = new.arguments[0].type
    declared: list[Function] = []
    for base, overloads, signature in [
        ("riscv.tuple.insert", [whole, field], function_type(whole, [whole, field, I32])),
        ("riscv.tuple.extract", [field, whole], function_type(field, [whole, I32])),
    ]:
        declared.append(new.module.declare_function(intrinsic_name(base, overloads), signature))
        declared[-1].attributes = intrinsic_attributes(base)
    return declared[0], declared[1]


def upgrade_segment_call(call: Instruction, old: Function, new: Function) -> None:
    insert, extract = declare_tuple_access(old, new)
    count, arguments = _field_count(new.intrinsic), call.arguments
    if arguments[0].type.is_pointer:
        arguments = [*[const_poison(extract.return_type)] * count, *arguments]
    builder = Builder(call)
    packed: Value = const_poison(insert.return_type)
    for index in range(count):
        if arguments[index] is not const_poison(arguments[index].type):
            packed = builder.call(insert, [packed, arguments[index], const_int(I32, index)])
    width = const_int(arguments[-1].type, extract.return_type.element.width.bit_length() - 1)
    access = builder.call(new, [packed, *arguments[count:], width])
    if call.type is VOID:
        call.erase()
        return
    has_length = len(call.type.fields) > count
    loaded = builder.extract_value(access, [0]) if has_length else access
    parts: list[Value] = [builder.call(extract, [loaded, const_int(I32, i)]) for i in range(count)]
    if has_length:
        parts.append(builder.extract_value(access, [1]))
    result: Value = const_poison(call.type)
    for index, part in enumerate(parts):
        result = builder.insert_value(result, part, [index])
    call.replace_and_erase(result)
