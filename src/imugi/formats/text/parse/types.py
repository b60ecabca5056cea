"""Types. An old typed pointer, `T*`, is read as `ptr`."""

from typing import Final

from imugi.formats.text.parse.parser import SIMPLE_TYPES, Parser
from imugi.formats.text.parse.scanner import Token, Word
from imugi.ir import types
from imugi.ir.limits import (
    MAX_ADDRESS_SPACE,
    MAX_ARRAY_LENGTH,
    MAX_INT_WIDTH,
    MAX_NESTING,
    MAX_VECTOR_LENGTH,
)
from imugi.ir.type_rules import is_lane_type, is_member_type, is_value_type
from imugi.ir.types import LABEL, METADATA, PTR, VOID, Kind, Type

_C_TYPES: Final = {"int": "i32", "char": "i8", "short": "i16", "long": "i64", "bool": "i1"}


def parse_type(p: Parser) -> Type:
    """Any type, `void` included."""
    type = p.word.type if p.kind == Token.WORD else None
    if type is None:
        type = _parse_base(p)
    else:
        p.advance()
    kind = p.kind
    if kind == Token.STAR or kind == Token.OPEN_PAREN or p.at("addrspace"):
        return _parse_suffixes(p, type)
    p.pointee = None
    return type


def parse_value_type(p: Parser) -> Type:
    start = p.start
    type = parse_type(p)
    if not is_value_type(type):
        raise p.error(f"a value cannot have type {type}", start)
    return type


def is_int_type_name(text: str) -> bool:
    return text.startswith("i") and text[1:].isdigit()


def _parse_base(p: Parser) -> Type:
    kind = p.kind
    word = p.word
    if kind == Token.LOCAL:
        type = word.named_type or _declare_struct(p, word)
        p.advance()
        return type
    start = p.start
    p.nest()
    if p.accept(Token.OPEN_BRACKET):
        type = _parse_sequence(p, False)
    elif kind == Token.OPEN_BRACE:
        type = types.struct_type(parse_fields(p))
    elif p.accept(Token.LESS):
        if p.kind == Token.OPEN_BRACE:
            type = types.struct_type(parse_fields(p), True)
            p.expect(Token.GREATER)
        else:
            type = _parse_sequence(p, True)
    elif p.accept_keyword("target"):
        type = _parse_target_type(p)
    else:
        type = word.type = _keyword_type(p)
        word.is_reserved = True
        p.advance()
    p.depth -= 1
    return _limited(p, type, start)


def _limited(p: Parser, type: Type, start: int) -> Type:
    if type.depth > MAX_NESTING:
        raise p.error(f"types are nested more than {MAX_NESTING} deep", start)
    if len(type.text) > len(p.data) + 1_000_000:  # Each alias of aliases can double it.
        raise p.error("this type is too large when its aliases are written out", start)
    return type


def _keyword_type(p: Parser) -> Type:
    text = p.word.text if p.kind == Token.WORD else ""
    if is_int_type_name(text):
        if len(text) > 10 or not 0 < int(text[1:]) <= MAX_INT_WIDTH:
            raise p.error(f"an integer type must have from 1 to {MAX_INT_WIDTH} bits")
        return types.int_type(int(text[1:]))
    if text == "x86_mmx":
        return types.vector_type(types.I64, 1)
    if text in _C_TYPES:
        raise p.error(f"expected a type, found '{text}'; did you mean '{_C_TYPES[text]}'?")
    raise p.expected("a type", ["i1", "i8", "i32", "i64", *[each.text for each in SIMPLE_TYPES]])


def _declare_struct(p: Parser, word: Word) -> Type:
    if p.has_all_globals:
        raise p.expected("a type" if word.value else "a type that is defined")
    p.undefined_types[word] = p.start
    type = word.named_type = types.identified_struct(word.text, word.number)
    return type


def parse_fields(p: Parser) -> list[Type]:
    p.expect(Token.OPEN_BRACE)
    fields: list[Type] = []
    while p.has_item(Token.CLOSE_BRACE, len(fields)):
        start = p.start
        field = parse_type(p)
        if not is_member_type(field):
            raise p.error(f"a struct cannot hold {field}", start)
        fields.append(field)
    return fields


def _parse_sequence(p: Parser, is_vector: bool) -> Type:
    scalable = is_vector and p.accept_keyword("vscale")
    if scalable:
        p.expect_keyword("x")
    count = p.take_number(1, MAX_VECTOR_LENGTH) if is_vector else p.take_number(0, MAX_ARRAY_LENGTH)
    p.expect_keyword("x")
    start = p.start
    element = parse_type(p)
    if is_vector:
        if not is_lane_type(element):
            raise p.error(f"a vector cannot hold {element}", start)
        p.expect(Token.GREATER)
        return types.vector_type(element, count, scalable)
    if not is_member_type(element) or element is types.X86_AMX:
        raise p.error(f"an array cannot hold {element}", start)
    p.expect(Token.CLOSE_BRACKET)
    return types.array_type(element, count)


def _parse_target_type(p: Parser) -> Type:
    p.expect(Token.OPEN_PAREN)
    name = p.take_string()
    parameters: list[Type] = []
    numbers: list[int] = []
    while p.has_item(Token.CLOSE_PAREN, 1):
        if numbers or p.kind == Token.INTEGER:
            numbers.append(p.take_number(0, 0xFFFFFFFF))
        else:
            parameters.append(parse_type(p))
    return types.target_type(name, parameters, numbers)


def _parse_suffixes(p: Parser, type: Type) -> Type:
    pointee: Type | None = None
    if type is PTR and p.at("addrspace"):
        type = types.pointer_type(parse_address_space(p, 0))
    while True:
        start = p.start
        if p.kind == Token.OPEN_PAREN:
            type = _limited(p, _parse_function_type(p, type), start)
            pointee = None
        elif p.kind == Token.STAR or p.at("addrspace"):
            if type is VOID or type is LABEL or (type.is_pointer and pointee is None):
                raise p.error(f"there is no type '{type}*'; did you mean 'ptr'?")
            pointee = type
            type = types.pointer_type(parse_address_space(p, 0))
            p.expect(Token.STAR)
        else:
            p.pointee = pointee
            return type


def check_result_type(p: Parser, type: Type, start: int) -> None:
    if type.kind == Kind.FUNCTION or type is LABEL or type is METADATA:
        raise p.error(f"a function cannot return {type}", start)


def _parse_function_type(p: Parser, result: Type) -> Type:
    check_result_type(p, result, p.start)
    p.nest()
    p.advance()
    parameters: list[Type] = []
    variadic = False
    while p.has_item(Token.CLOSE_PAREN, len(parameters)):
        if p.accept_keyword("..."):
            variadic = True
            p.expect(Token.CLOSE_PAREN)
            break
        parameters.append(parse_value_type(p))
    p.depth -= 1
    return types.function_type(result, parameters, variadic)


def parse_address_space(p: Parser, default: int) -> int:
    """An optional `addrspace(N)`."""
    if not p.accept_keyword("addrspace"):
        return default
    p.expect(Token.OPEN_PAREN)
    if p.kind == Token.STRING:
        start = p.start
        space = p.module.layout.named_address_space(p.take_string())
        if space < 0:
            raise p.error("the data layout names no such address space", start)
    else:
        space = p.take_number(0, MAX_ADDRESS_SPACE)
    p.expect(Token.CLOSE_PAREN)
    return space
