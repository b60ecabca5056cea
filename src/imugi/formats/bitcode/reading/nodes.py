"""Fills a metadata node from its record, with the fields that LLVM would print."""

from typing import Final

from imugi.formats.bitcode.codes import MetadataCode
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_wide
from imugi.formats.bitcode.node_layouts import (
    FLAG_FIELDS,
    IS_LANGUAGE_NAME,
    KINDS_BY_CODE,
    POINTER_AUTHENTICATION,
    SUBPROGRAM_FLAGS,
    NodeLayout,
    layout_of,
)
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.constants import ConstantInt
from imugi.ir.debug.dwarf import enumeration
from imugi.ir.debug.schema import NodeField
from imugi.ir.metadata import MDNode, MDString, MDValue, MDWord, Metadata
from imugi.support.bits import mask, to_signed

_ALWAYS_STATED: Final = frozenset(
    [
        *["DILocation.line", "DISubprogram.spFlags", "DICompileUnit.language"],
        *["DICompileUnit.isOptimized", "DICompileUnit.runtimeVersion"],
        *["DIGlobalVariable.isLocal", "DIGlobalVariable.isDefinition"],
    ]
)
_OLD_SUBPROGRAM: Final = (
    "scope name linkageName file line type isLocal isDefinition scopeLine containingType "
    "virtuality virtualIndex flags isOptimized unit templateParams declaration retainedNodes "
    "thisAdjustment thrownTypes"
)
_OLD_MAIN_SUBPROGRAM: Final = 1 << 21
_OLD_GLOBAL_VARIABLE: Final = (
    "scope name linkageName file line type isLocal isDefinition - declaration align"
)
# By kind and the length of the record.
_OLD_KEYS: Final = {
    ("DITemplateValueParameter", 5): "tag name type value",
    ("DIModule", 6): "scope name configMacros includePath",
    ("DIModule", 5): "scope name configMacros includePath",
    ("DIModule", 8): "file scope name configMacros includePath apinotes line",
    ("DIStringType", 8): "tag name stringLength stringLengthExpression size align encoding",
}
# The operations of an expression that have arguments, without their `DW_OP_`.
_ARGUMENT_COUNTS: Final = {
    **dict.fromkeys(["LLVM_convert", "LLVM_fragment", "bregx"], 2),
    **dict.fromkeys(["LLVM_extract_bits_sext", "LLVM_extract_bits_zext"], 2),
    **dict.fromkeys(["constu", "consts", "deref_size", "plus_uconst", "regx", "breg"], 1),
    **dict.fromkeys(["LLVM_tag_offset", "LLVM_entry_value", "LLVM_arg"], 1),
}
_CLOSED_FORMS: Final = ("checksum", "emission", "fixedpoint", "nametable")
_WIDEST_NUMBER: Final = 8192
_WORDS: Final[dict[str, dict[int, MDWord]]] = {}


def make_location(tables: ReadTables, fields: list[int]) -> MDNode:
    """An instruction's location: the record of a `DILocation` but for two details."""
    if not fields[2]:
        raise Malformed("a location has no scope")
    made = MDNode([])
    record = [0, fields[0], fields[1], fields[2] - 1, *fields[3:]]
    fill_node(tables, made, layout_of("DILocation").code, record)
    return made


def fill_node(tables: ReadTables, node: MDNode, code: int, fields: list[int]) -> None:
    if code == MetadataCode.NODE or code == MetadataCode.DISTINCT_NODE:
        node.distinct = code == MetadataCode.DISTINCT_NODE
        node.operands = [_reference(tables, field) for field in fields]
    elif code == MetadataCode.ARGUMENT_LIST:
        node.kind = "DIArgList"
        node.operands = [tables.metadata[field] for field in fields]
        if not all(isinstance(operand, MDValue) for operand in node.operands):
            raise Malformed("a list of arguments holds something other than values")
    elif code == MetadataCode.EXPRESSION:
        node.kind = "DIExpression"
        node.operands = _expression(fields[1:])
    elif code in KINDS_BY_CODE:
        node.kind = KINDS_BY_CODE[code]
        node.distinct = fields[0] & 1 != 0 or node.kind in ("DIAssignID", "DICompileUnit")
        _fill_fields(tables, node, fields)
    else:
        raise Unsupported(f"an unknown kind of metadata (code {code})")


def _reference(tables: ReadTables, field: int) -> Metadata | None:
    if not field:
        return None
    found = tables.metadata[field - 1]
    if isinstance(found, MDValue) and found in tables.local_values:
        raise Malformed("a metadata node holds a value of a function")
    return found


def _fill_fields(tables: ReadTables, node: MDNode, fields: list[int]) -> None:
    kind = node.kind
    layout = layout_of(kind)
    numbers = dict(zip(_keys(kind, layout, fields), fields[1:]))
    ready = _unpack(tables, kind, fields, numbers)
    keys: list[str] = []
    for key, field in layout.fields.items():
        number = numbers.get(key, -1)
        if key in ready:
            operand = ready[key]
        elif number >= 0 and number != layout.defaults.get(key, 0):
            operand = _decode(tables, kind, field, number)
        elif field.is_required or number >= 0 and f"{kind}.{key}" in _ALWAYS_STATED:
            operand = _decode(tables, kind, field, max(number, 0))
        else:
            continue
        if operand is None and not field.allows_null:
            raise Malformed(f"a {kind} has no {key}")
        if operand is not None or field.is_required:
            keys.append(key)
            node.operands.append(operand)
    node.keys = keys


def _keys(kind: str, layout: NodeLayout, fields: list[int]) -> list[str]:
    if kind == "DISubprogram" and not fields[0] & 4:
        return _OLD_SUBPROGRAM.split()
    if kind == "DIGlobalVariable" and fields[0] >> 1 < 2:
        return _OLD_GLOBAL_VARIABLE.split()
    old = _OLD_KEYS.get((kind, len(fields)))
    return layout.keys if old is None else old.split()


def _unpack(
    tables: ReadTables, kind: str, fields: list[int], numbers: dict[str, int]
) -> dict[str, Metadata | None]:
    """Sorts out packed and outdated fields, in `numbers` or in the operands that it returns."""
    ready: dict[str, Metadata | None] = {}
    version = fields[0]
    if "size" in numbers and not version & (4 if kind == "DICompositeType" else 2):
        for key in ("size", "offset"):  # Plain numbers before LLVM 21.
            ready[key] = _word("u64", numbers[key]) if numbers.get(key, 0) else None
    if kind in FLAG_FIELDS:
        numbers[FLAG_FIELDS[kind]] = version >> 1 & 1
    if kind == "DILocation":
        numbers["scope"] += 1
    elif kind == "DISubprogram":
        _merge_subprogram_flags(numbers)
    elif kind == "DIDerivedType":
        if numbers.get("dwarfAddressSpace", 0):
            ready["dwarfAddressSpace"] = _word("u32", numbers["dwarfAddressSpace"] - 1)
        for key, shift, width in POINTER_AUTHENTICATION:
            numbers[key] = numbers.get("ptrAuth", 0) >> shift & mask(width)
    elif kind == "DIEnumerator":
        ready["value"] = _enumerator_value(fields)
    elif kind == "DISubrange" and version >> 1 < 2:
        ready["lowerBound"] = MDWord(str(_unrotated(fields[2])))
    elif kind == "DICompileUnit" and numbers["language"] >= IS_LANGUAGE_NAME:
        numbers["sourceLanguageName"] = numbers.pop("language") - IS_LANGUAGE_NAME
    elif kind == "GenericDINode":
        ready["operands"] = MDNode([_reference(tables, field) for field in fields[4:]])
    elif kind == "DIFixedPointType":
        rest = fields[9:]
        for key in ("numerator", "denominator"):
            end = 1 + (rest[0] >> 32)
            ready[key] = _wide_word(rest[1:end], rest[0] & 0xFFFFFFFF, True)
            rest = rest[end:]
    return ready


def _merge_subprogram_flags(numbers: dict[str, int]) -> None:
    flags = numbers.get("spFlags", 0)
    for key, shift in SUBPROGRAM_FLAGS.items():
        flags |= numbers.pop(key, 0) << shift
    if numbers["flags"] & _OLD_MAIN_SUBPROGRAM:
        numbers["flags"] -= _OLD_MAIN_SUBPROGRAM
        flags |= enumeration("spflag")["DISPFlagMainSubprogram"]
    numbers["spFlags"] = flags


def _unrotated(field: int) -> int:
    return ~(field >> 1) if field & 1 else field >> 1


def _enumerator_value(fields: list[int]) -> MDWord:
    is_signed = not fields[0] & 2
    if fields[0] & 4:
        return _wide_word(fields[3:], fields[1], is_signed)
    value = _unrotated(fields[1])
    return MDWord(str(value if is_signed else value & mask(64)))


def _wide_word(fields: list[int], width: int, is_signed: bool) -> MDWord:
    if not 0 < width <= _WIDEST_NUMBER:
        raise Unsupported(f"a number of {width} bits in debug information")
    value = decode_wide(fields) & mask(width)
    return MDWord(str(to_signed(value, width) if is_signed else value))


def _decode(tables: ReadTables, kind: str, field: NodeField, number: int) -> Metadata | None:
    form = field.form
    if form == "string":
        text = _reference(tables, number) or MDString("")
        if not isinstance(text, MDString):
            raise Malformed(f"the {field.key} of a {kind} is no string")
        return text
    if not field.allows_node:
        return _word(form, number)
    found = _reference(tables, number)
    value = found.value if isinstance(found, MDValue) else None
    if not isinstance(value, ConstantInt) or form == "node" or value.type.width > 64:
        return found
    return _word(form, value.signed)


def _word(form: str, number: int) -> MDWord:
    words = _WORDS.get(form)
    if words is None:
        words = _WORDS[form] = {}
    found = words.get(number)
    if found is None:
        found = words[number] = MDWord(_spell(form, number))
    return found


def _spell(form: str, number: int) -> str:
    if form == "bool":
        return "true" if number else "false"
    if form == "i32" or form == "i64":
        return str(to_signed(number, int(form[1:])))
    if form[0] == "u":
        return str(number & mask(int(form[1:])))
    names = {bits: name for name, bits in enumeration(form).items()}
    if number not in names and (form in _CLOSED_FORMS or number >> 32):
        raise Unsupported(f"an unknown {form} kind in debug information")
    if not form.endswith("flag"):
        return names.get(number, str(number))
    parts: list[str] = []
    for bits in sorted(names, key=lambda bits: -bits.bit_count()):  # Some flags take two bits.
        if bits and number & bits == bits:
            parts.append(names[bits])
            number -= bits
    parts.sort(key=enumeration(form).__getitem__)
    return " | ".join([*parts, str(number)] if number or not parts else parts)


def _expression(fields: list[int]) -> list[Metadata | None]:
    words: list[Metadata | None] = []
    while len(words) < len(fields):
        operation = _word("op", fields[len(words)])
        words.append(operation)
        count = _ARGUMENT_COUNTS.get(operation.text[6:].rstrip("0123456789"), 0)
        for index, field in enumerate(fields[len(words) : len(words) + count]):
            is_encoding = index == 1 and operation.text == "DW_OP_LLVM_convert"
            words.append(_word("encoding" if is_encoding else "u64", field))
    return words
