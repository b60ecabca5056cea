"""Operands: local values, globals and constants."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from imugi.formats.text.parse.floats import float_bits
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token, Word
from imugi.formats.text.parse.types import parse_type
from imugi.ir import constants
from imugi.ir.constants import BlockAddress, Constant, const_expression, const_int
from imugi.ir.function import Function
from imugi.ir.opcodes import (
    FCMP_PREDICATES,
    ICMP_PREDICATES,
    OPCODE_NAMES,
    Flag,
    Is,
    Op,
)
from imugi.ir.type_rules import (
    address_type,
    allowed_flags,
    is_valid_cast,
    is_value_type,
)
from imugi.ir.types import I1, METADATA, TOKEN, Kind, Type
from imugi.ir.upgrade.expressions import cast_constant
from imugi.ir.upgrade.newer import FAST_MATH_ON_CONVERSION
from imugi.ir.value import NO_OPERANDS, Value
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_CONSTANT_WORDS: Final = "true false null none undef poison zeroinitializer".split()


def parse_typed_value(p: Parser) -> Value:
    return parse_value(p, parse_type(p))


def parse_value(p: Parser, type: Type) -> Value:
    if p.kind != Token.LOCAL:
        return parse_constant(p, type)
    value = p.word.value
    if value is None:
        value = _placeholder(p, type)
    elif value.type is not type:
        raise p.error(f"'%{p.word.spelling}' has type {value.type}, but {type} is expected here")
    p.advance()
    return value


def _placeholder(p: Parser, type: Type) -> Value:
    """Stands for a local until it is defined."""
    word = p.word
    if word.block is not None:
        raise p.error(f"'%{word.spelling}' is a block, but a value is expected here")
    if not is_value_type(type):
        raise p.error(f"a value cannot have type {type}")
    value = word.value = Value(Op.ARGUMENT, type, NO_OPERANDS)
    word.first_use = p.start
    p.locals.append(word)
    return value


def parse_then(p: Parser, parse: Callable[[], Constant], store: Callable[[Constant], None]) -> None:
    """Stores a constant now; and again at the end, if it names globals that are still to come."""
    start = p.start
    p.is_incomplete = False
    store(parse())
    if p.is_incomplete:

        def again() -> None:
            p.seek(start)
            store(parse())

        p.postponed.append(again)


def parse_typed_constant(p: Parser) -> Constant:
    return parse_constant(p, parse_type(p))


def parse_constant(p: Parser, type: Type) -> Constant:
    kind = p.kind
    start = p.start
    value: Constant
    if kind == Token.INTEGER:
        if not type.is_int:
            hint = "; write it with a decimal point" if type.is_float else ""
            raise p.error(f"an integer constant cannot have type {type}{hint}")
        value = const_int(type, p.number)
        p.advance()
        return value
    if kind == Token.GLOBAL:
        value = _parse_global(p, type)
    elif kind == Token.WORD:
        value = _parse_keyword(p, type)
    elif kind == Token.FLOAT:
        value = _parse_float(p, type, p.string.decode())
    elif kind == Token.OPEN_BRACKET or kind == Token.OPEN_BRACE or kind == Token.LESS:
        value = _parse_aggregate(p, type)
    else:
        raise p.expected("a constant" if kind == Token.LOCAL else f"a value of type {type}")
    if value.type is not type:
        raise p.error(f"this has type {value.type}, but {type} is expected here", start)
    return value


def undefined_global(p: Parser) -> InputError:
    name = f"@{p.word.spelling}"
    hint = did_you_mean(name, [f"@{each}" for each in p.module.symbols])
    return p.error(f"'{name}' is neither defined nor declared{hint}")


def _parse_global(p: Parser, type: Type) -> Constant:
    symbol: Constant | None = p.word.symbol
    if symbol is None:
        if p.has_all_globals:
            raise undefined_global(p)
        p.is_incomplete = True
        symbol = constants.const_poison(type)
    p.advance()
    return symbol


def _parse_float(p: Parser, type: Type, text: str) -> Constant:
    if not type.is_float:
        raise p.error(f"a floating-point constant cannot have type {type}")
    try:
        bits = float_bits(text, type)
    except ValueError as fault:
        raise p.error(str(fault)) from None
    p.advance()
    return constants.const_float(type, bits)


def _parse_keyword(p: Parser, type: Type) -> Constant:
    text = p.word.text
    if p.word.opcode:
        return parse_expression(p, type)
    if text in _CONSTANT_WORDS:
        value = _named_constant(text, type)
        if value is None:
            raise p.error(f"'{text}' cannot have type {type}")
        p.advance()
        return value
    if p.accept_keyword("c"):
        data = p.string
        p.take_string()
        return constants.const_bytes(data)
    if text == "splat":
        return _parse_splat(p, type)
    if text == "blockaddress":
        return _parse_block_address(p, type)
    if text.startswith("f0x"):
        return _parse_float(p, type, text)
    p.rescan_hexadecimal()
    if p.kind == Token.INTEGER:
        return parse_constant(p, type)
    raise p.expected(f"a value of type {type}", [*_CONSTANT_WORDS, f"%{text}"])


def _named_constant(text: str, type: Type) -> Constant | None:
    if text == "null":
        return constants.const_null(type) if type.is_pointer else None
    if text == "true" or text == "false":
        return constants.const_bool(text == "true")
    if text == "none":
        return constants.const_null(TOKEN)
    if not is_value_type(type) or type is METADATA:
        return None
    if text == "zeroinitializer":
        return constants.const_null(type)
    return constants.const_undef(type) if text == "undef" else constants.const_poison(type)


def _parse_splat(p: Parser, type: Type) -> Constant:
    if not type.is_vector:
        raise p.error(f"a splat is a vector, but {type} is expected here")
    p.advance()
    p.expect(Token.OPEN_PAREN)
    element = _parse_member(p, type.element)
    p.expect(Token.CLOSE_PAREN)
    return constants.const_splat(type, element)


def _parse_member(p: Parser, expected: Type) -> Constant:
    start = p.start
    type = parse_type(p)
    if type is not expected:
        raise p.error(f"this element has type {type}, but {expected} is expected here", start)
    return parse_constant(p, type)


def _parse_aggregate(p: Parser, type: Type) -> Constant:
    start = p.start
    opening = p.kind
    p.advance()
    packed = opening == Token.LESS and p.accept(Token.OPEN_BRACE)
    if packed or opening == Token.OPEN_BRACE:
        kind, close, what = (
            Kind.STRUCT,
            Token.CLOSE_BRACE,
            "a packed struct" if packed else "a struct",
        )
    elif opening == Token.LESS:
        kind, close, what = Kind.VECTOR, Token.GREATER, "a fixed-length vector"
    else:
        kind, close, what = Kind.ARRAY, Token.CLOSE_BRACKET, "an array"
    if type.kind != kind or type.packed != packed or type.scalable:
        raise p.error(f"this is {what}, but {type} is expected here", start)
    p.nest()
    count = type.member_count
    elements: list[Value] = []
    while p.has_item(close, len(elements)):
        if len(elements) == count:
            raise p.error(f"too many elements: {type} has {count}")
        elements.append(_parse_member(p, type.member(len(elements))))
    if len(elements) != count:
        raise p.error(f"{type} has {count} elements, but this has {len(elements)}", start)
    if packed:
        p.expect(Token.GREATER)
    p.depth -= 1
    if kind == Kind.ARRAY and count == 0:
        return constants.const_poison(type)  # As LLVM reads `[]`.
    return constants.const_aggregate(type, elements)


def _parse_block_address(p: Parser, type: Type) -> Constant:
    p.advance()
    p.expect(Token.OPEN_PAREN)
    start = p.start
    if p.kind != Token.GLOBAL:
        raise p.expected("the name of a function")
    function = _parse_global(p, type)
    p.expect(Token.COMMA)
    label_start = p.start
    label = p.take_word(Token.LOCAL, "the name of a block")
    p.expect(Token.CLOSE_PAREN)
    if function.opcode == Op.POISON:
        return function
    if not isinstance(function, Function):
        raise p.error("expected the name of a function", start)
    return _block_address(p, function, label, label_start)


def _block_address(p: Parser, function: Function, label: Word, position: int) -> BlockAddress:
    addresses = p.block_addresses.setdefault(function, {})
    address = addresses.get(label)
    if address is None:
        address = addresses[label] = BlockAddress(function, None)
        p.positions[address] = position
    return address


def parse_flags(p: Parser, opcode: int) -> int:
    flags = 0
    while p.kind == Token.WORD and p.word.flag:
        if p.word.flag & Flag.FAST and (opcode == Op.UITOFP or opcode == Op.SITOFP):
            p.lost_hints.add(FAST_MATH_ON_CONVERSION)
        else:
            flags |= p.word.flag
        if flags & ~allowed_flags(opcode):
            raise p.error(f"'{p.word.text}' does not apply to this operation")
        p.advance()
    return flags


def parse_predicate(p: Parser, opcode: int) -> int:
    table = ICMP_PREDICATES if opcode == Op.ICMP else FCMP_PREDICATES
    predicate = table.get(p.word.text, -1) if p.kind == Token.WORD else -1
    if predicate < 0:
        raise p.expected(f"a predicate ({', '.join(table)})", list(table))
    p.advance()
    return predicate


def parse_cast_type(p: Parser, opcode: int, source: Type) -> Type:
    p.expect_keyword("to")
    start = p.start
    type = parse_type(p)
    if not is_valid_cast(opcode, source, type):
        raise p.error(f"'{OPCODE_NAMES[opcode]}' cannot convert {source} to {type}", start)
    return type


def parse_expression(p: Parser, expected: Type) -> Constant:
    """A constant expression. The verifier checks the types of its operands."""
    start = p.start
    operator = p.word.opcode
    p.advance()
    if operator == Op.DSO_LOCAL_EQUIVALENT or operator == Op.NO_CFI:
        if p.kind != Token.GLOBAL:
            raise p.expected("the name of a global")
        symbol = _parse_global(p, expected)
        return const_expression(operator, symbol.type, [symbol])
    p.nest()
    flags = parse_flags(p, operator)
    if operator == Op.ICMP or operator == Op.FCMP:
        flags = parse_predicate(p, operator)
    in_range = _parse_in_range(p) if operator == Op.GETELEMENTPTR else None
    p.expect(Token.OPEN_PAREN)
    subtype: Type | None = None
    if operator == Op.GETELEMENTPTR:
        subtype = parse_type(p)
        p.expect(Token.COMMA)
    operands: list[Value] = [parse_typed_constant(p)]
    cast = parse_cast_type(p, operator, operands[0].type) if Is.CAST[operator] else None
    while p.has_item(Token.CLOSE_PAREN, 1):
        p.accept_keyword("inrange")  # The old form, on an index, has no equivalent.
        operands.append(parse_typed_constant(p))
    p.depth -= 1
    type = _expression_type(operator, operands, cast)
    if type is None:
        raise p.error("this is no constant expression, or has the wrong number of operands", start)
    first = operands[0]
    if cast is not None and isinstance(first, Constant):
        return cast_constant(operator, first, cast)
    return const_expression(operator, type, operands, flags, subtype, in_range)


def _parse_in_range(p: Parser) -> tuple[int, int] | None:
    if not p.accept_keyword("inrange"):
        return None
    p.expect(Token.OPEN_PAREN)
    low = p.take_number(-(1 << 63), 1 << 63)
    p.expect(Token.COMMA)
    high = p.take_number(low + 1, 1 << 63)
    p.expect(Token.CLOSE_PAREN)
    return low, high


def _expression_type(operator: int, operands: list[Value], cast: Type | None) -> Type | None:
    count = len(operands)
    first = operands[0].type
    if operator == Op.GETELEMENTPTR:
        return address_type(operands)
    if operator == Op.PTRAUTH:
        return first if 2 <= count <= 5 else None
    if count == 1:
        return first if operator == Op.FNEG else cast
    if count == 2 and Is.BINARY[operator]:
        return first
    if count == 2 and (operator == Op.ICMP or operator == Op.FCMP):
        return first.with_scalar(I1)
    if count == 2 and operator == Op.EXTRACTELEMENT:
        return first.scalar
    if count == 3 and operator == Op.SHUFFLEVECTOR and first.is_vector:
        return operands[2].type.with_scalar(first.scalar)
    if count == 3 and operator == Op.SELECT:
        return operands[1].type
    return first if count == 3 and operator == Op.INSERTELEMENT else None
