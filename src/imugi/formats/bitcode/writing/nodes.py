"""Lays out a metadata node as a record, whose references are not yet numbers."""

from imugi.formats.bitcode.codes import MetadataCode
from imugi.formats.bitcode.faults import Unsupported
from imugi.formats.bitcode.fields import encode_wide
from imugi.formats.bitcode.node_layouts import (
    EXPRESSION_VERSION,
    FLAG_FIELDS,
    IS_LANGUAGE_NAME,
    POINTER_AUTHENTICATION,
    SUBPROGRAM_FLAGS,
    layout_of,
)
from imugi.ir.constants import const_int
from imugi.ir.debug.dwarf import enumeration
from imugi.ir.debug.schema import NodeField
from imugi.ir.metadata import MDNode, MDString, MDValue, MDWord, Metadata
from imugi.ir.types import I64
from imugi.support.bits import mask

Slot = int | Metadata


def lay_out(node: MDNode) -> tuple[int, list[Slot]]:
    """The code and the fields."""
    if not node.kind:
        code = MetadataCode.DISTINCT_NODE if node.distinct else MetadataCode.NODE
        return code, [operand or 0 for operand in node.operands]
    if node.kind == "DIExpression":
        words = [each.text for each in node.operands if isinstance(each, MDWord)]
        forms = ["encoding" if word.startswith("DW_ATE_") else "op" for word in words]
        numbers = [word_number(form, word) for form, word in zip(forms, words)]
        return MetadataCode.EXPRESSION, [EXPRESSION_VERSION, *numbers]
    if node.kind == "DIArgList":
        raise Unsupported("a DIArgList inside other metadata")
    layout = layout_of(node.kind)
    slots: dict[str, Slot] = {}
    for key, operand in zip(node.keys, node.operands):
        slots[key] = _encode(node.kind, layout.fields[key], operand)
    tail = _pack(node, slots)
    first = (
        layout.version | int(node.distinct) | _number(slots, FLAG_FIELDS.get(node.kind, "")) << 1
    )
    fields: list[Slot] = [first]
    for key in layout.keys:
        fields.append(slots[key] if key in slots else layout.defaults.get(key, 0))
    if node.kind == "DIFile" and "source" not in slots:
        fields.pop()
    return layout.code, fields + tail


def word_number(form: str, text: str) -> int:
    if text.isdigit() or text.startswith("-"):
        return int(text) if form == "integer" else int(text) & mask(64)
    if form == "bool":
        return int(text == "true")
    number = 0
    for word in text.split(" | "):
        part = int(word) if word.isdigit() else enumeration(form).get(word)
        if part is None:
            raise Unsupported(f"the word '{word}' in debug information")
        number |= part
    return number


def _encode(kind: str, field: NodeField, operand: Metadata | None) -> Slot:
    if isinstance(operand, MDString) and field.form == "string":
        return operand if operand.text or field.key == "source" else 0
    if not isinstance(operand, MDWord):
        return operand or 0
    number = word_number(field.form, operand.text)
    if not field.allows_node:
        return number
    if kind == "DIGenericSubrange":
        return MDNode([MDWord("DW_OP_consts"), operand], "DIExpression")
    return MDValue(const_int(I64, number))


def _number(slots: dict[str, Slot], key: str, default: int = 0) -> int:
    found = slots.get(key)
    return found if isinstance(found, int) else default


def _pack(node: MDNode, slots: dict[str, Slot]) -> list[Slot]:
    """Fills the slots that hold more than one field. Returns what follows the usual ones."""
    kind = node.kind
    tail: list[Slot] = []
    if kind == "DISubprogram" and "spFlags" not in slots:
        slots["isDefinition"] = _number(slots, "isDefinition", 1)
        slots["spFlags"] = sum([_number(slots, k) << bit for k, bit in SUBPROGRAM_FLAGS.items()])
    elif kind == "DIDerivedType":
        slots["dwarfAddressSpace"] = _number(slots, "dwarfAddressSpace", -1) + 1
        if _number(slots, "ptrAuthKey"):
            slots["ptrAuth"] = sum(
                [_number(slots, k) << bit for k, bit, _ in POINTER_AUTHENTICATION]
            )
    elif kind == "DICompileUnit" and "sourceLanguageName" in slots:
        slots["language"] = _number(slots, "sourceLanguageName") | IS_LANGUAGE_NAME
    elif kind == "DIEnumerator":
        value = _number(slots, "value")
        slots["width"] = _width(value)
        tail.extend(encode_wide(value, _width(value)))
    elif kind == "DIFixedPointType":
        for value in (_number(slots, "numerator"), _number(slots, "denominator")):
            words = encode_wide(value, _width(value))
            tail.extend([len(words) << 32 | _width(value), *words])
    elif kind == "GenericDINode":
        listed = node.node("operands")
        tail.extend([operand or 0 for operand in listed.operands] if listed else [])
    return tail


def _width(value: int) -> int:
    return max(value.bit_length() + 1, 64)
