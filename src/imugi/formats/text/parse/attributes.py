"""Attributes. Arguments are stored as LLVM 22 prints them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token
from imugi.formats.text.parse.types import is_int_type_name, parse_type
from imugi.ir.attribute_table import (
    ALLOCATION_KINDS,
    ATTRIBUTE_POSITIONS,
    CAPTURES,
    FLOAT_CLASSES,
    TYPE_ATTRIBUTES,
    Position,
    covering_words,
)
from imugi.ir.attributes import (
    ACCESSES,
    EMPTY_SET,
    Attribute,
    AttributeSet,
    attribute_set,
)
from imugi.ir.conventions import CONVENTIONS, MAX_CONVENTION
from imugi.ir.types import Type
from imugi.ir.upgrade.attributes import upgrade_memory
from imugi.ir.upgrade.newer import SIZED_DEAD_ON_RETURN, translate_function_attribute
from imugi.support.bits import to_signed
from imugi.support.names import did_you_mean
from imugi.support.trace import warn

_PLACES: Final = [
    "argmem",
    "inaccessiblemem",
    "errnomem",
    "target_mem",
    "target_mem0",
    "target_mem1",
]
_UPGRADED: Final = (
    "nocapture argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly nooutline "
    "denormal_fpenv"
).split()
_U32: Final = 0xFFFFFFFF


def parse_convention(p: Parser) -> int:
    if p.kind != Token.WORD or p.word.type is not None:
        return 0
    if p.accept_keyword("riscv_vls_cc"):
        start = p.start
        length = p.skip_parentheses().strip() if p.kind == Token.OPEN_PAREN else "128"
        if f"riscv_vls_cc({length})" not in CONVENTIONS:
            raise p.error("expected a power of two from 32 to 65536", start)
        return CONVENTIONS[f"riscv_vls_cc({length})"]
    if p.accept_keyword("cc"):
        return p.take_number(0, MAX_CONVENTION)
    text = p.word.text
    number = CONVENTIONS.get(text, -1)
    if text.startswith("cc") and text[2:].isdigit() and len(text) < 7:
        number = int(text[2:])
    if number < 0:
        return 0
    if number > MAX_CONVENTION:
        raise p.expected(f"a calling convention from 0 to {MAX_CONVENTION}")
    p.advance()
    return number


def parse_value_attributes(p: Parser, position: int) -> AttributeSet:
    """Those of a parameter, an argument or a result."""
    if p.kind != Token.WORD and p.kind != Token.STRING:
        return EMPTY_SET
    word = p.word
    alone = word.as_attribute if p.kind == Token.WORD else None
    if alone is not None:
        p.advance()
        if p.kind != Token.STRING and (p.kind != Token.WORD or p.word.type is not None):
            return alone
    found = [] if alone is None else alone.attributes.copy()
    pointee = p.pointee
    while _at_attribute(p, position):
        attribute = _parse_attribute(p, pointee)
        if attribute.key == "dead_on_return" and p.kind == Token.OPEN_PAREN:
            p.skip_parentheses()
            p.lost_hints.add(SIZED_DEAD_ON_RETURN)
        else:
            found.append(attribute)
    return attribute_set(found) if found else EMPTY_SET


@final
class FunctionAttributes:
    """As written after a signature, a call or a global, or inside a group."""

    def __init__(self, p: Parser) -> None:
        self.attributes: list[Attribute] = []
        self.groups: list[int] = []
        while p.kind == Token.GROUP or _at_attribute(p, Position.FUNCTION):
            if p.kind == Token.GROUP:
                self.groups.append(p.number)
                p.advance()
            else:
                self.attributes += translate_function_attribute(_parse_attribute(p, None))
        if self.attributes:
            self.attributes = upgrade_memory(attribute_set(self.attributes)).attributes

    def resolve(self, p: Parser) -> AttributeSet:
        """Call it once all groups are read. As in LLVM, one that is never defined is empty."""
        if not self.attributes and len(self.groups) == 1:
            return p.groups.get(self.groups[0], EMPTY_SET)
        attributes = self.attributes.copy()
        for group in self.groups:
            attributes += p.groups.get(group, EMPTY_SET).attributes
        return attribute_set(attributes)


def _at_attribute(p: Parser, position: int) -> bool:
    if p.kind != Token.WORD:
        return p.kind == Token.STRING
    text = p.word.text
    if p.word.is_reserved or is_int_type_name(text):
        return text in ATTRIBUTE_POSITIONS
    if text in ATTRIBUTE_POSITIONS or text in _UPGRADED:
        return True
    if text[1:3] == "0x":
        return False
    return _at_unknown_attribute(p, position)


def _at_unknown_attribute(p: Parser, position: int) -> bool:
    """Tells a newer LLVM's attribute from a misspelt type, value or opcode, by what is near it."""
    previous_end = p.previous_end
    if position == Position.FUNCTION:
        return p.is_in_group or b"\n" not in p.data[previous_end : p.start]
    p.advance()
    if p.kind == Token.OPEN_PAREN:
        p.skip_parentheses()
    following = p.kind
    p.seek(previous_end)
    if position == Position.RESULT:
        return following == Token.WORD
    return p.function is None or (following != Token.COMMA and following != Token.CLOSE_PAREN)


def _parse_attribute(p: Parser, pointee: Type | None) -> Attribute:
    if p.kind == Token.STRING:
        key = p.take_string()
        return Attribute(key, p.take_string() if p.accept(Token.EQUALS) else "", None, True)
    word = p.word
    name = word.text
    if name not in ATTRIBUTE_POSITIONS and name not in _UPGRADED:
        _warn_of_unknown(p, name)
    p.advance()
    if name == "align" or name == "alignstack":
        enclosed = not p.accept(Token.EQUALS) and p.accept(Token.OPEN_PAREN)
        alignment = p.take_alignment()
        if enclosed:
            p.expect(Token.CLOSE_PAREN)
        return Attribute(name, str(alignment))
    if name in TYPE_ATTRIBUTES:
        return Attribute(name, "", _parse_type_argument(p, pointee))
    parse = _ARGUMENT_PARSERS.get(name)
    if parse is not None and (name != "uwtable" or p.kind == Token.OPEN_PAREN):
        p.expect(Token.OPEN_PAREN)
        argument = parse(p)
        p.expect(Token.CLOSE_PAREN)
        return Attribute(name, argument)
    if name not in ATTRIBUTE_POSITIONS:
        return Attribute(name, p.skip_parentheses() if p.kind == Token.OPEN_PAREN else "")
    attribute = Attribute(name)
    if parse is None and name != "dead_on_return":
        word.as_attribute = attribute_set([attribute])
    return attribute


def _warn_of_unknown(p: Parser, name: str) -> None:
    if name not in p.unknown_attributes:
        p.unknown_attributes.add(name)
        is_few = len(p.unknown_attributes) < 20
        hint = did_you_mean(name, list(ATTRIBUTE_POSITIONS)) if is_few else ""
        warn(f"{p.path}: unknown attribute '{name}' is kept as it is{hint}")


def _parse_type_argument(p: Parser, pointee: Type | None) -> Type:
    if p.kind != Token.OPEN_PAREN and pointee is not None:
        return pointee
    p.expect(Token.OPEN_PAREN)
    type = parse_type(p)
    p.expect(Token.CLOSE_PAREN)
    return type


def _byte_count(p: Parser) -> str:
    return str(p.take_number(1, (1 << 64) - 1))


def _allocation_size(p: Parser) -> str:
    first = p.take_number(0, _U32)
    return f"{first},{p.take_number(0, _U32 - 1)}" if p.accept(Token.COMMA) else str(first)


def _vscale_range(p: Parser) -> str:
    low = p.take_number(0, _U32)
    return f"{low},{p.take_number(0, _U32) if p.accept(Token.COMMA) else low}"


def _unwind_table(p: Parser) -> str:
    return "sync" if p.expect_one_of(["sync", "async"], "'sync' or 'async'") == "sync" else ""


def _allocation_kind(p: Parser) -> str:
    start = p.start
    kinds = p.take_string().split(",")
    if any(kind not in ALLOCATION_KINDS for kind in kinds):
        raise p.error(f"expected some of {', '.join(ALLOCATION_KINDS)}", start)
    return ",".join([kind for kind in ALLOCATION_KINDS if kind in kinds])


def _take_key(p: Parser, keys: list[str]) -> str:
    """An optional `key:`, which is one token or two."""
    key = p.word.text
    if key not in keys or (p.kind != Token.LABEL and p.kind != Token.WORD):
        return ""
    is_split = p.kind == Token.WORD
    p.advance()
    if is_split:
        p.expect(Token.COLON)
    return key + ": "


def _memory(p: Parser) -> str:
    parts: list[str] = []
    while not parts or p.accept(Token.COMMA):
        key = _take_key(p, _PLACES)
        if not key and any(":" in part for part in parts):
            raise p.expected("a kind of memory, since the default access comes first", _PLACES)
        access = p.expect_one_of(ACCESSES, "'none', 'read', 'write' or 'readwrite'")
        keys = ["target_mem0: ", "target_mem1: "] if key == "target_mem: " else [key]
        parts += [each + access for each in keys]
    return ", ".join(parts)


def _captures(p: Parser) -> str:
    parts: list[str] = []
    while not parts or p.accept(Token.COMMA):
        start = p.start
        key = _take_key(p, ["ret"])
        word = p.expect_one_of(["none", *CAPTURES], "'none', 'address' or 'provenance'")
        if key and any(":" in part for part in parts):
            raise p.error("'ret:' appears twice", start)
        if parts and not key and (word == "none" or parts[-1].endswith("none")):
            raise p.error("'none' cannot be combined with another component", start)
        parts.append(key + word)
    return ", ".join(parts)


def _float_classes(p: Parser) -> str:
    is_number = p.kind == Token.INTEGER
    classes = p.take_number(1, FLOAT_CLASSES["all"]) if is_number else 0
    while not is_number and (not classes or p.kind != Token.CLOSE_PAREN):
        classes |= FLOAT_CLASSES[p.expect_one_of(list(FLOAT_CLASSES), "a class such as 'nan'")]
    return " ".join(covering_words(classes, FLOAT_CLASSES))


def _range(p: Parser) -> str:
    start = p.start
    type = parse_type(p)
    if not type.is_int or type.width > 8192:
        raise p.error("a range must have an integer type of at most 8192 bits", start)
    least, most = -(1 << (type.width - 1)), (1 << type.width) - 1
    low = to_signed(p.take_number(least, most), type.width)
    p.expect(Token.COMMA)
    high = to_signed(p.take_number(least, most), type.width)
    if low == high != 0:
        raise p.error("a range with equal bounds must be written 0, 0", start)
    return f"{type} {low}, {high}"


def _initialized_ranges(p: Parser) -> str:
    parts: list[str] = []
    high = -(1 << 63) - 1
    while not parts or p.accept(Token.COMMA):
        p.expect(Token.OPEN_PAREN)
        low = p.take_number(high + 1, (1 << 63) - 1)  # Ranges rise and never touch.
        p.expect(Token.COMMA)
        high = p.take_number(low + 1, (1 << 63) - 1)
        p.expect(Token.CLOSE_PAREN)
        parts.append(f"({low}, {high})")
    return ", ".join(parts)


_ARGUMENT_PARSERS: Final[dict[str, Callable[[Parser], str]]] = {
    "allockind": _allocation_kind,
    "allocsize": _allocation_size,
    "captures": _captures,
    "dereferenceable": _byte_count,
    "dereferenceable_or_null": _byte_count,
    "initializes": _initialized_ranges,
    "memory": _memory,
    "nofpclass": _float_classes,
    "range": _range,
    "uwtable": _unwind_table,
    "vscale_range": _vscale_range,
}
