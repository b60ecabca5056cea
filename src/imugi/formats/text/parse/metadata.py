"""Metadata. A node that is used before its definition is made empty, and filled in later."""

from __future__ import annotations

from typing import Final

from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token
from imugi.formats.text.parse.types import parse_type
from imugi.formats.text.parse.values import parse_constant, parse_then, parse_value
from imugi.ir.constants import Constant, const_poison
from imugi.ir.debug.dwarf import enumeration
from imugi.ir.debug.schema import NODE_KINDS, RECORD_SIZES, NodeField, record_holds_value, schema_of
from imugi.ir.metadata import DebugRecord, MDNode, MDString, MDValue, MDWord, Metadata
from imugi.ir.types import METADATA
from imugi.ir.upgrade.expressions import as_metadata
from imugi.support.names import did_you_mean

_U64: Final = (1 << 64) - 1
_RANGES: Final = {
    "u3": (0, 7),
    "u8": (0, 0xFF),
    "u16": (0, 0xFFFF),
    "u32": (0, 0xFFFFFFFF),
    "u64": (0, _U64),
    "i32": (-(1 << 31), (1 << 31) - 1),
    "i64": (-(1 << 63), (1 << 63) - 1),
    "integer": (-(1 << 8192), 1 << 8192),
    "tag": (0, 0xFFFF),
    "language": (0, 0xFFFF),
    "encoding": (0, 0xFF),
    "cc": (0, 0xFF),
    "macinfo": (0, 0xFF),
    "virtuality": (0, 2),
    "emission": (0, 3),
    "nametable": (0, 3),
    "fixedpoint": (0, 2),
    "op": (0, _U64),
}
# Flags that were renamed, or that now say nothing.
_OLD_FLAGS: Final = {
    "DIFlagFixedEnum": "DIFlagEnumClass",
    "DIFlagTrivial": "0",
    "DIFlagBlockByrefStruct": "0",
    "DIFlagMainSubprogram": "0",
    "DIFlagArgumentNotModified": "0",
    "DIFlagZero": "0",
    "DISPFlagZero": "0",
}
_DROPPED_FIELDS: Final = ["gnuPubnames", "isysroot"]
_TRUE: Final = MDWord("true")
_FALSE: Final = MDWord("false")


def parse_definition(p: Parser) -> None:
    """`!1 = ...`"""
    number = p.number
    start = p.start
    node = p.nodes.get(number)
    if node is None:
        node = p.nodes[number] = MDNode([])
    elif p.undefined_nodes.pop(number, -1) < 0:
        raise p.error(f"'!{number}' is defined twice")
    p.advance()
    p.expect(Token.EQUALS)
    node.distinct = p.accept_keyword("distinct")
    _parse_body(p, node)
    if node.kind != "DILocation":
        p.positions[node] = start


def parse_named_definition(p: Parser) -> None:
    """`!name = !{...}`"""
    nodes = p.module.named_metadata.setdefault(p.word.text, [])
    p.advance()
    p.expect(Token.EQUALS)
    p.expect(Token.BANG)
    p.expect(Token.OPEN_BRACE)
    count = len(nodes)
    while p.has_item(Token.CLOSE_BRACE, len(nodes) - count):
        nodes.append(parse_node(p))


def parse_node(p: Parser) -> MDNode:
    if p.kind != Token.METADATA_NUMBER:
        made = MDNode([])
        _parse_body(p, made)
        return made
    node = p.nodes.get(p.number)
    if node is None:
        if p.has_all_globals:
            raise p.expected("metadata that is defined")
        node = p.nodes[p.number] = MDNode([])
        p.undefined_nodes[p.number] = p.start
    p.advance()
    return node


def _parse_body(p: Parser, node: MDNode) -> None:
    p.nest()
    if p.kind == Token.METADATA_NAME:
        _parse_specialised(p, node)
    elif p.accept(Token.BANG):
        node.operands = _parse_tuple(p)
    else:
        raise p.expected("a metadata node, such as !0 or !{}")
    p.depth -= 1


def _parse_tuple(p: Parser) -> list[Metadata | None]:
    p.expect(Token.OPEN_BRACE)
    operands: list[Metadata | None] = []
    while p.has_item(Token.CLOSE_BRACE, len(operands)):
        operands.append(None if p.accept_keyword("null") else _parse_metadata(p))
    return operands


def _parse_metadata(p: Parser) -> Metadata:
    """What a node may hold, which is nothing local to a function."""
    kind = p.kind
    if kind == Token.METADATA_NUMBER or kind == Token.METADATA_NAME:
        return parse_node(p)
    if kind == Token.BANG:
        start = p.start
        p.advance()
        if p.kind == Token.STRING:
            return MDString(p.take_string())
        p.seek(start)
        return parse_node(p)
    type = parse_type(p)
    if type is METADATA:
        raise p.expected("a value; metadata has no type before it")
    wrapper = MDValue(const_poison(type))

    def store(constant: Constant) -> None:
        wrapper.value = as_metadata(constant)

    parse_then(p, lambda: parse_constant(p, type), store)
    return wrapper


def parse_local_metadata(p: Parser) -> Metadata:
    """An argument of an intrinsic or of a debug record."""
    kind = p.kind
    if kind == Token.METADATA_NAME and p.word.text == "DIArgList":
        p.advance()
        p.expect(Token.OPEN_PAREN)
        operands: list[Metadata | None] = []
        while p.has_item(Token.CLOSE_PAREN, len(operands)):
            operands.append(_parse_local_value(p))
        return MDNode(operands, "DIArgList")
    if kind == Token.METADATA_NUMBER or kind == Token.METADATA_NAME or kind == Token.BANG:
        return _parse_metadata(p)
    return _parse_local_value(p)


def _parse_local_value(p: Parser) -> MDValue:
    wrapper = MDValue(as_metadata(parse_value(p, parse_type(p))))
    if wrapper.value.id < 0:
        p.local_metadata.append(wrapper)
    return wrapper


def parse_debug_record(p: Parser) -> DebugRecord:
    start = p.start
    text = p.word.text
    kind = text[4:]
    if not text.startswith("dbg_") or kind not in RECORD_SIZES:
        raise p.expected("a debug record, such as #dbg_value")
    p.advance()
    p.expect(Token.OPEN_PAREN)
    operands: list[Metadata | None] = []
    while p.has_item(Token.CLOSE_PAREN, len(operands)):
        is_value = record_holds_value(kind, len(operands))
        operands.append(parse_local_metadata(p) if is_value else parse_node(p))
    if len(operands) != RECORD_SIZES[kind]:
        raise p.error(f"'#{text}' takes {RECORD_SIZES[kind]} operands", start)
    return DebugRecord(kind, operands)


def _parse_specialised(p: Parser, node: MDNode) -> None:
    start = p.start
    kind = node.kind = p.word.text
    schema = schema_of(kind)
    if schema is None and kind != "DIExpression":
        if kind == "DIArgList":
            raise p.error("'!DIArgList' can only be an argument of a call or a debug record")
        raise p.error(f"unknown kind of metadata '{kind}'{did_you_mean(kind, NODE_KINDS)}")
    p.advance()
    p.expect(Token.OPEN_PAREN)
    operands = node.operands
    if schema is None:
        while p.has_item(Token.CLOSE_PAREN, len(operands)):
            operands.append(_parse_word(p, "op"))
        return
    keys: list[str] = []
    node.keys = keys
    while p.has_item(Token.CLOSE_PAREN, len(keys)):
        if p.kind != Token.LABEL:
            raise p.expected("the name of a field and ':'")
        key = p.word.text
        field = schema.fields.get(key)
        if field is None and key in _DROPPED_FIELDS and keys:
            p.advance()
            p.advance()
            continue
        if field is None:
            raise p.error(f"{kind} has no field '{key}'{did_you_mean(key, list(schema.fields))}")
        if key in keys:
            raise p.error(f"field '{key}' appears twice")
        p.advance()
        keys.append(field.key)
        operands.append(_parse_field(p, field))
    for key in schema.required:
        if key not in keys:
            raise p.error(f"{kind} needs the field '{key}'", start)
    if kind == "DICompileUnit" and ("language" in keys) == ("sourceLanguageName" in keys):
        raise p.error("DICompileUnit needs either 'language' or 'sourceLanguageName'", start)
    if not node.distinct and (kind == "DICompileUnit" or kind == "DIAssignID"):
        raise p.error(f"{kind} must be 'distinct'", start)


def _parse_field(p: Parser, field: NodeField) -> Metadata | None:
    form = field.form
    if field.allows_node and (p.kind != Token.INTEGER or form == "node"):
        if not p.at("null"):
            return _parse_metadata(p)
        if not field.allows_null:
            raise p.error(f"'{field.key}' cannot be null")
        p.advance()
        return None
    if form == "string":
        return MDString(p.take_string())
    if form == "bool":
        return _TRUE if p.expect_one_of(["true", "false"], "true or false") == "true" else _FALSE
    if form == "list":
        return MDNode(_parse_tuple(p))
    word = _parse_word(p, form)
    if p.kind != Token.BAR or not form.endswith("flag"):
        return word
    parts = [word.text]
    while p.accept(Token.BAR):
        parts.append(_parse_word(p, form).text)
    return MDWord(" | ".join(parts))


def _parse_word(p: Parser, form: str) -> MDWord:
    if p.kind == Token.WORD:
        names = enumeration(form)
        text = p.word.text
        if form.endswith("flag") and text in _OLD_FLAGS:
            text = _OLD_FLAGS[text]
        elif text not in names and not (form == "op" and text in enumeration("encoding")):
            raise p.expected(
                f"a name such as {list(names)[1]}" if names else "an integer", list(names)
            )
        p.advance()
        return MDWord(text)
    low, high = _RANGES.get(form, (0, 0xFFFFFFFF))
    number = p.take_number(low, high)
    word = p.number_words.get(number)
    if word is None:
        word = p.number_words[number] = MDWord(str(number))
    return word
