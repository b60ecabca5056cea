"""How operands are printed: constants, attributes and metadata, with the numbers that they need."""

from __future__ import annotations

from typing import Final, final

from imugi.formats.text.keywords import FLAGS
from imugi.formats.text.names import UNKNOWN, LocalNames
from imugi.ir import floats
from imugi.ir.attribute_table import covering_words
from imugi.ir.attributes import Attribute, AttributeSet
from imugi.ir.block import Block
from imugi.ir.constants import (
    BlockAddress,
    ConstantBytes,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    InlineAsm,
)
from imugi.ir.conventions import CONVENTION_NAMES
from imugi.ir.debug.schema import schema_of
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.metadata import MDNode, MDString, MDValue, MDWord, Metadata, MetadataOperand
from imugi.ir.module import Module
from imugi.ir.opcodes import OPCODE_NAMES, Is, Op
from imugi.ir.removed import names_removed_global
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, TOKEN, X86_FP80, Kind, Type
from imugi.ir.value import Value
from imugi.support.bits import mask
from imugi.support.names import quote, quote_bytes, spell_name, to_bytes
from imugi.support.trace import warn

_WIDEST_DECIMAL: Final = 14_000  # In bits: Python refuses to print much more.
_FLAG_TEXTS: Final = {0: ""}


def spell_flags(flags: int) -> str:
    """Each with a space before it."""
    text = _FLAG_TEXTS.get(flags)
    if text is None:
        text = _FLAG_TEXTS[flags] = "".join([" " + word for word in covering_words(flags, FLAGS)])
    return text


def spell_convention(number: int) -> str:
    """With a space before it; empty for C's."""
    return " " + CONVENTION_NAMES.get(number, f"cc{number}") if number else ""


def spell_float(type: Type, bits: int) -> str:
    if type is DOUBLE or type is FLOAT:
        double = floats.convert(type, bits, DOUBLE)
        number = floats.to_double(DOUBLE, double)
        short = f"{number:.5e}".replace("e", "0e")
        return short if floats.is_finite(type, bits) and float(short) == number else f"0x{double:X}"
    if type is HALF or type is BFLOAT:
        return f"0x{'H' if type is HALF else 'R'}{bits:04X}"
    if type is X86_FP80:
        return f"0xK{bits:020X}"
    return f"0x{'L' if type is FP128 else 'M'}{bits & mask(64):016X}{bits >> 64:016X}"


def spell_metadata_name(name: str) -> str:
    spelled = "!"
    for byte in to_bytes(name):
        character = chr(byte)
        is_plain = (
            character.isalpha() or character in "-$._" or (character.isdigit() and spelled != "!")
        )
        spelled += character if byte < 128 and is_plain else f"\\{byte:02X}"
    return spelled


def spell_attribute(attribute: Attribute, in_group: bool = False) -> str:
    name = attribute.name
    argument = attribute.argument
    if attribute.is_string:
        return f"{quote(name)}={quote(argument)}" if argument else quote(name)
    if attribute.type is not None:
        return f"{name}({attribute.type.text})"
    if in_group and (name == "align" or name == "alignstack"):
        return f"{name}={argument}"
    if name == "align":
        return f"align {argument}"
    if name == "allockind":
        return f"allockind({quote(argument)})"
    return f"{name}({argument})" if argument else name


def _spellable(attributes: AttributeSet) -> list[Attribute]:
    """Without those that bitcode gave only a number."""
    kept: list[Attribute] = []
    for attribute in attributes.attributes:
        if attribute.key.startswith("#"):
            warn(
                f"attribute {attribute.name} of a newer LLVM has no known spelling, and is left out"
            )
        else:
            kept.append(attribute)
    return kept


@final
class Speller:
    """Numbers metadata and attribute groups as it meets them."""

    def __init__(self, module: Module | None) -> None:
        self.module = module
        self.names: LocalNames | None = None  # Of the function that is being printed.
        self.nodes: list[MDNode] = []
        self.groups: dict[str, int] = {}  # By their contents.
        self._group_names: dict[AttributeSet, str] = {}
        self._constants: dict[Value, str] = {}
        self._sets: dict[AttributeSet, str] = {}
        self._kinds: dict[str, str] = {}
        self._node_names: dict[MDNode, str] = {}
        self._unnamed: dict[Global, int] | None = None
        self._other_names: dict[Function, LocalNames] = {}

    def typed(self, value: Value) -> str:
        return f"{value.type.text} {self.value(value)}"

    def typed_list(self, values: list[Value]) -> str:
        parts: list[str] = []
        for value in values:  # Nested constants recurse through here, so it keeps to one frame.
            if isinstance(value, ConstantInt) and 1 < value.type.width <= 64:
                parts.append(f"{value.type.text} {value.signed}")  # Tables would flood the cache.
            else:
                parts.append(f"{value.type.text} {self.value(value)}")
        return ", ".join(parts)

    def value(self, value: Value) -> str:
        if Is.LOCAL[value.opcode]:
            names = self.names
            return UNKNOWN if names is None else names.of_value(value)
        if isinstance(value, MetadataOperand):
            return self.metadata(value.metadata)
        text = self._constants.get(value)
        if text is None:
            text = self._constants[value] = self._constant(value)
        return text

    def block(self, block: Block) -> str:
        names = self.names
        return UNKNOWN if names is None else names.of_block(block)

    def attributes(self, attributes: AttributeSet) -> str:
        """Each with a space before it."""
        if not attributes.attributes:
            return ""
        text = self._sets.get(attributes)
        if text is None:
            text = "".join([" " + spell_attribute(each) for each in _spellable(attributes)])
            self._sets[attributes] = text
        return text

    def group(self, attributes: AttributeSet) -> str:
        """` #1`, or nothing for the empty set."""
        if not attributes.attributes:
            return ""
        text = self._group_names.get(attributes)
        if text is None:
            listed = " ".join([spell_attribute(each, True) for each in _spellable(attributes)])
            text = f" #{self.groups.setdefault(listed, len(self.groups))}" if listed else ""
            self._group_names[attributes] = text
        return text

    def _constant(self, value: Value) -> str:
        type = value.type
        opcode = value.opcode
        if isinstance(value, ConstantInt):
            if type.width == 1:
                return "true" if value.signed else "false"
            if type.width > _WIDEST_DECIMAL and value.signed.bit_length() > _WIDEST_DECIMAL:
                return f"u0x{value.unsigned:X}"
            return str(value.signed)
        if isinstance(value, Global):
            return "@" + (spell_name(value.name) if value.name else self._global_number(value))
        if isinstance(value, ConstantFloat):
            return spell_float(type, value.bits)
        if isinstance(value, ConstantBytes):
            return "c" + quote_bytes(value.data)
        if isinstance(value, ConstantExpression):
            return self._expression(value)
        if isinstance(value, BlockAddress):
            return self._block_address(value)
        if isinstance(value, InlineAsm):
            words = " ".join(["asm", *value.keywords])
            return f"{words} {quote(value.text)}, {quote(value.constraints)}"
        if opcode == Op.NULL:
            return "null" if type.is_pointer else "none" if type is TOKEN else "zeroinitializer"
        if opcode == Op.SPLAT:
            return f"splat ({self.typed(value.operands[0])})"
        if opcode != Op.AGGREGATE:
            return OPCODE_NAMES[opcode]
        members = self.typed_list(value.operands)
        if type.kind == Kind.STRUCT:
            return f"<{{ {members} }}>" if type.packed else f"{{ {members} }}"
        return f"<{members}>" if type.is_vector else f"[{members}]"

    def _global_number(self, symbol: Global) -> str:
        if self._unnamed is None:
            module = self.module or symbol.parent
            symbols = [] if module is None else [each for each in module.globals if not each.name]
            self._unnamed = {each: number for number, each in enumerate(symbols)}
        return str(self._unnamed[symbol]) if symbol in self._unnamed else UNKNOWN

    def _expression(self, expression: ConstantExpression) -> str:
        operator = expression.operator
        head = OPCODE_NAMES[operator] + spell_flags(expression.flags)
        if operator == Op.DSO_LOCAL_EQUIVALENT or operator == Op.NO_CFI:
            return f"{head} {self.value(expression.operands[0])}"
        operands = self.typed_list(expression.operands)
        if Is.CAST[operator]:
            return f"{head} ({operands} to {expression.type.text})"
        if operator != Op.GETELEMENTPTR:
            return f"{head} ({operands})"
        if expression.in_range is not None:
            head += f" inrange({expression.in_range[0]}, {expression.in_range[1]})"
        return f"{head} ({expression.subtype.text}, {operands})"

    def _block_address(self, address: BlockAddress) -> str:
        function = address.function
        function.load()
        if address.block is None:
            return f"inttoptr (i32 1 to {address.type.text})"
        if function not in self._other_names:
            self._other_names[function] = LocalNames(function)
        label = self._other_names[function].of_block(address.block)
        return f"blockaddress({self.value(function)}, {label})"

    def attachment(self, kind: str, node: MDNode) -> str:
        name = self._kinds.get(kind)
        if name is None:
            name = self._kinds[kind] = spell_metadata_name(kind)
        return f"{name} {self.node(node)}"

    def metadata(self, metadata: Metadata | None) -> str:
        if isinstance(metadata, MDNode):
            return self.node(metadata)
        if isinstance(metadata, MDWord):
            return metadata.text
        if isinstance(metadata, MDString):
            return "!" + quote(metadata.text)
        if not isinstance(metadata, MDValue):
            return "null"
        value = metadata.current()
        if value is None or names_removed_global(value):
            return f"{metadata.value.type.text} poison"
        return self.typed(value)

    def node(self, node: MDNode) -> str:
        name = self._node_names.get(node)
        if name is not None:
            return name
        if _is_inline(node):
            return self.node_body(node)
        self._number(node)
        return self._node_names[node]

    def _number(self, root: MDNode) -> None:
        stack = [root]
        while stack:
            node = stack.pop()
            if node in self._node_names or _is_inline(node):
                continue
            self._node_names[node] = f"!{len(self.nodes)}"
            self.nodes.append(node)
            listed = node.node("operands") if node.kind == "GenericDINode" else None
            operands = node.operands if listed is None else listed.operands
            for index in range(len(operands) - 1, -1, -1):
                operand = operands[index]
                if isinstance(operand, MDNode):
                    stack.append(operand)

    def node_body(self, node: MDNode) -> str:
        parts: list[str] = []
        keys = node.keys
        for index, operand in enumerate(node.operands):
            if keys:
                parts.append(f"{keys[index]}: {self._field(node, keys[index], operand)}")
            else:
                parts.append(self._member(node, operand))
        listed = ", ".join(parts)
        return f"!{node.kind}({listed})" if node.kind else f"!{{{listed}}}"

    def _member(self, node: MDNode, operand: Metadata | None) -> str:
        if isinstance(operand, MDValue) and node.kind != "DIArgList":
            if names_removed_global(operand.value):
                return "null"
        return self.metadata(operand)

    def _field(self, node: MDNode, key: str, operand: Metadata | None) -> str:
        if isinstance(operand, MDString):
            schema = schema_of(node.kind)
            field = None if schema is None else schema.fields.get(key)
            if field is None or not field.allows_node:
                return quote(operand.text)
        elif isinstance(operand, MDNode) and key == "operands":
            return self.node_body(operand)[1:]
        return self._member(node, operand)


def _is_inline(node: MDNode) -> bool:
    return node.kind == "DIExpression" or node.kind == "DIArgList"
