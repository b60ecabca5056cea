"""Reads the table of types. A typed pointer becomes `ptr`, and its pointee is noted apart."""

from typing import Final

from imugi.formats.bitcode.codes import PLAIN_TYPES, TypeCode
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_text
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.limits import (
    MAX_ADDRESS_SPACE,
    MAX_INT_WIDTH,
    MAX_NESTING,
    MAX_VECTOR_LENGTH,
    check_struct_types,
)
from imugi.ir.type_rules import is_lane_type, is_member_type, is_value_type
from imugi.ir.types import (
    I64,
    LABEL,
    METADATA,
    VOID,
    X86_AMX,
    Kind,
    Type,
    array_type,
    function_type,
    identified_struct,
    int_type,
    pointer_type,
    struct_type,
    target_type,
    vector_type,
)

_LONGEST_SPELLING: Final = 1 << 20  # Parts are shared here, but the text spells each one out.


def read_types(tables: ReadTables, records: list[tuple[int, list[int]]]) -> None:
    entries = _named_entries(records)
    structs = _declare_structs(entries)
    for number, (code, fields, name) in enumerate(entries):
        if number in structs:
            made = structs[number]
            if code == TypeCode.STRUCT:
                made.set_body(_members(tables, structs, fields[1:]), fields[0] != 0)
        elif code in PLAIN_TYPES:
            made = PLAIN_TYPES[code]
        else:
            made = _derived_type(tables, structs, code, fields, name)
        if made.depth > MAX_NESTING:
            raise Unsupported(f"a type nested more than {MAX_NESTING} deep")
        tables.types.append(made)
    tables.module.struct_types = list(structs.values())
    fault = check_struct_types(tables.types)
    if fault is not None:
        raise Malformed(fault[1])


def _named_entries(records: list[tuple[int, list[int]]]) -> list[tuple[int, list[int], str]]:
    entries: list[tuple[int, list[int], str]] = []
    name = ""
    for code, fields in records:
        if code == TypeCode.NAME:
            name = decode_text(fields)
        elif code != TypeCode.COUNT:
            entries.append((code, fields, name))
            name = ""
    return entries


def _declare_structs(entries: list[tuple[int, list[int], str]]) -> dict[int, Type]:
    """Other types may refer to these before their records."""
    structs: dict[int, Type] = {}
    names: set[str] = set()
    unnamed = 0
    for number, (code, _, name) in enumerate(entries):
        if code == TypeCode.STRUCT or code == TypeCode.OPAQUE:
            if name and name in names or "\0" in name:
                raise Malformed("the name of a type is repeated or impossible")
            names.add(name)
            structs[number] = identified_struct(name, unnamed)
            unnamed += 0 if name else 1
    return structs


def _parts(tables: ReadTables, structs: dict[int, Type], numbers: list[int]) -> list[Type]:
    parts = [structs[number] if number in structs else tables.types[number] for number in numbers]
    if sum([len(part.text) for part in parts]) > _LONGEST_SPELLING:
        raise Unsupported(f"a type that takes more than {_LONGEST_SPELLING} characters to spell")
    if any(part.kind == Kind.FUNCTION or part is LABEL for part in parts):
        raise Malformed("a function type or a label is part of another type")
    return parts


def _members(tables: ReadTables, structs: dict[int, Type], numbers: list[int]) -> list[Type]:
    members = _parts(tables, structs, numbers)
    if not all(is_member_type(member) for member in members):
        raise Malformed("an aggregate has a member of an impossible type")
    return members


def _derived_type(
    tables: ReadTables, structs: dict[int, Type], code: int, fields: list[int], name: str
) -> Type:
    if code == TypeCode.INT:
        if not 0 < fields[0] <= MAX_INT_WIDTH:
            raise Unsupported(f"an integer type of {fields[0]} bits")
        return int_type(fields[0])
    if code == TypeCode.POINTER:
        return pointer_type(address_space(fields[0]))
    if code == TypeCode.TYPED_POINTER:
        tables.pointees[len(tables.types)] = fields[0]
        return pointer_type(address_space(fields[1]) if len(fields) > 1 else 0)
    if code == TypeCode.ARRAY or code == TypeCode.VECTOR:
        return _sequence(code, _members(tables, structs, [fields[1]])[0], fields)
    if code == TypeCode.LITERAL_STRUCT:
        return struct_type(_members(tables, structs, fields[1:]), fields[0] != 0)
    if code == TypeCode.FUNCTION:
        parts = _parts(tables, structs, fields[1:])
        if parts[0] is METADATA or VOID in parts[1:]:
            raise Malformed("a function type has an impossible part")
        tables.parameters[len(tables.types)] = fields[2:]
        return function_type(parts[0], parts[1:], fields[0] != 0)
    if code == TypeCode.TARGET:
        end = min(fields[0] + 1, len(fields))
        return target_type(name, _parts(tables, structs, fields[1:end]), fields[end:])
    if code == TypeCode.X86_MMX:
        return vector_type(I64, 1)
    raise Unsupported(f"an unknown kind of type (code {code})")


def _sequence(code: int, element: Type, fields: list[int]) -> Type:
    count = fields[0]
    if code == TypeCode.ARRAY and element is not X86_AMX:
        return array_type(element, count)
    if not is_lane_type(element) or not 0 < count <= MAX_VECTOR_LENGTH:
        raise Malformed("an array or vector type is impossible")
    return vector_type(element, count, len(fields) > 2 and fields[2] != 0)


def holds_values(type: Type) -> bool:
    return is_value_type(type) and type is not METADATA


def address_space(field: int) -> int:
    if field > MAX_ADDRESS_SPACE:
        raise Malformed("an address space is too large")
    return field
