"""The top level of a module: everything but the bodies of functions."""

from __future__ import annotations

from typing import Final

from imugi.formats.text.parse.attributes import FunctionAttributes
from imugi.formats.text.parse.bodies import Body, skip_use_order
from imugi.formats.text.parse.metadata import parse_definition, parse_named_definition
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token
from imugi.formats.text.parse.symbols import parse_comdat_definition, parse_function, parse_global
from imugi.formats.text.parse.types import parse_fields, parse_type
from imugi.formats.text.parse.values import parse_then, parse_typed_constant
from imugi.ir.attributes import attribute_set
from imugi.ir.default_layouts import default_layout
from imugi.ir.layout import DataLayout
from imugi.ir.limits import check_struct_types
from imugi.ir.types import identified_struct
from imugi.ir.upgrade.debug_info import move_retained_nodes
from imugi.ir.upgrade.newer import ASSEMBLY_PROPERTIES
from imugi.support.names import did_you_mean, spell_name

_KEYWORDS: Final = ["define", "declare", "attributes", "target", "source_filename", "module"]


def parse_top_level(p: Parser) -> list[Body]:
    bodies: list[Body] = []
    p.advance()
    while p.kind != Token.END:
        kind = p.kind
        if kind == Token.METADATA_NUMBER:
            parse_definition(p)
        elif kind == Token.GLOBAL:
            parse_global(p)
        elif kind == Token.LOCAL:
            _parse_type_definition(p)
        elif kind == Token.COMDAT:
            parse_comdat_definition(p)
        elif kind == Token.METADATA_NAME:
            parse_named_definition(p)
        elif p.at("define") or p.at("declare"):
            body = parse_function(p)
            if body is not None:
                bodies.append(body)
        else:
            _parse_directive(p)
    _check_references(p)
    p.has_all_globals = True
    for finish in p.postponed:
        finish()
    p.postponed = []
    move_retained_nodes(list(p.nodes.values()))
    p.module.assembly = "".join([line.removesuffix("\n") + "\n" for line in p.assembly if line])
    return bodies


def _parse_type_definition(p: Parser) -> None:
    start = p.start
    word = p.word
    type = word.named_type
    if type is not None and p.undefined_types.pop(word, -1) < 0:
        raise p.error(f"type '%{word.spelling}' is defined twice")
    p.advance()
    p.expect(Token.EQUALS)
    if not p.accept_keyword("type"):
        raise p.expected("'type'; instructions belong inside a function")
    body_start = p.start
    packed = p.accept(Token.LESS)
    if p.kind != Token.OPEN_BRACE and (packed or not p.at("opaque")):
        p.seek(body_start)
        aliased = parse_type(p)
        if word.named_type is not None:
            raise p.error("only a struct type may be used before its definition", start)
        word.named_type = aliased
        return
    type = word.named_type = type or identified_struct(word.text, word.number)
    p.module.struct_types.append(type)
    p.positions[type] = start
    if not p.accept_keyword("opaque"):
        type.set_body(parse_fields(p), packed)
        if packed:
            p.expect(Token.GREATER)


def _parse_directive(p: Parser) -> None:
    module = p.module
    if p.accept_keyword("attributes"):
        _parse_attribute_group(p)
    elif p.accept_keyword("source_filename"):
        p.expect(Token.EQUALS)
        module.source_filename = p.take_string()
    elif p.accept_keyword("target"):
        _parse_target(p)
    elif p.accept_keyword("module"):
        _parse_module_assembly(p)
    elif p.accept_keyword("uselistorder"):
        parse_then(p, lambda: parse_typed_constant(p), lambda _: None)
        skip_use_order(p)
    elif p.accept_keyword("uselistorder_bb"):
        p.take_word(Token.GLOBAL, "the name of a function")
        p.expect(Token.COMMA)
        p.take_word(Token.LOCAL, "the name of a block")
        skip_use_order(p)
    elif p.accept(Token.CARET):
        _skip_summary_entry(p)
    else:
        raise p.expected("a function, a global or another top-level item", _KEYWORDS)


def _parse_module_assembly(p: Parser) -> None:
    p.expect_keyword("asm")
    if p.kind == Token.OPEN_PAREN:
        p.skip_parentheses()
        p.lost_hints.add(ASSEMBLY_PROPERTIES)
    p.assembly.append(p.take_string())
    while p.kind == Token.STRING:
        p.assembly.append(p.take_string())


def _parse_target(p: Parser) -> None:
    keyword = p.expect_one_of(["triple", "datalayout"], "'triple' or 'datalayout'")
    p.expect(Token.EQUALS)
    start = p.start
    text = p.take_string()
    module = p.module
    if keyword == "triple":
        module.triple = text
        if not module.layout.text:
            module.layout = default_layout(text)
        return
    try:
        module.layout = DataLayout(text) if text else default_layout(module.triple)
    except ValueError as fault:
        raise p.error(f"invalid data layout: {fault}", start) from None


def _parse_attribute_group(p: Parser) -> None:
    number = p.number
    if not p.accept(Token.GROUP):
        raise p.expected("the number of a group, such as #0")
    p.expect(Token.EQUALS)
    p.expect(Token.OPEN_BRACE)
    start = p.start
    p.is_in_group = True
    written = FunctionAttributes(p)
    p.is_in_group = False
    if written.groups or not written.attributes:
        raise p.error("a group must hold attributes, and no other group", start)
    p.expect(Token.CLOSE_BRACE)
    p.groups[number] = attribute_set(written.attributes)


def _skip_summary_entry(p: Parser) -> None:
    """`^1 = gv: (...)` describes the module to a linker, and goes stale with any edit."""
    p.take_number(0, 0xFFFFFFFF)
    p.expect(Token.EQUALS)
    p.take_word(Token.LABEL, "a kind of summary entry, such as 'gv:'")
    if p.kind == Token.OPEN_PAREN:
        p.skip_parentheses()
    else:
        p.take_number(0, (1 << 64) - 1)


def _check_references(p: Parser) -> None:
    for word, position in p.undefined_types.items():
        name = f"%{word.spelling}"
        hint = did_you_mean(name, [each.text for each in p.module.struct_types])
        raise p.error(f"type '{name}' is not defined{hint}", position)
    for name, position in p.undefined_comdats.items():
        raise p.error(f"comdat '${spell_name(name)}' is not defined", position)
    for number, position in p.undefined_nodes.items():
        raise p.error(f"metadata '!{number}' is not defined", position)
    fault = check_struct_types(p.module.struct_types)
    if fault is not None:
        raise p.error(fault[1], p.positions[fault[0]])
