"""Calls of all three kinds, and references to blocks."""

from __future__ import annotations

from imugi.formats.text.parse.attributes import (
    FunctionAttributes,
    parse_convention,
    parse_value_attributes,
)
from imugi.formats.text.parse.implied import implied_intrinsic
from imugi.formats.text.parse.metadata import parse_local_metadata
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token
from imugi.formats.text.parse.types import check_result_type, parse_address_space, parse_type
from imugi.formats.text.parse.values import parse_value
from imugi.ir.attribute_table import Position
from imugi.ir.attributes import EMPTY_SET, Attribute, AttributeSet, attribute_list, attribute_set
from imugi.ir.block import Block
from imugi.ir.constants import ASSEMBLY_KEYWORDS, InlineAsm
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MetadataOperand
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import METADATA, Kind, Type, function_type, pointer_type
from imugi.ir.value import Value


def parse_block_name(p: Parser) -> Block:
    if p.kind != Token.LOCAL:
        raise p.expected("the name of a block, such as %entry")
    word = p.word
    block = word.block
    if block is None:
        if word.value is not None:
            raise p.error(f"'%{word.spelling}' is a value, but a block is expected here")
        assert p.function is not None
        block = word.block = Block(p.function, word.text)
        word.first_use = p.start
        p.locals.append(word)
    p.advance()
    return block


def parse_label(p: Parser) -> Block:
    p.expect_keyword("label")
    return parse_block_name(p)


def parse_labels(p: Parser) -> list[Block]:
    p.expect(Token.OPEN_BRACKET)
    blocks: list[Block] = []
    while p.has_item(Token.CLOSE_BRACKET, len(blocks)):
        blocks.append(parse_label(p))
    return blocks


def parse_argument(p: Parser, type: Type) -> Value:
    return MetadataOperand(parse_local_metadata(p)) if type is METADATA else parse_value(p, type)


def parse_call(p: Parser, opcode: int, flags: int) -> Instruction:
    convention = parse_convention(p)
    result_attributes = parse_value_attributes(p, Position.RESULT)
    address_space = parse_address_space(p, p.module.layout.program_address_space)
    type_start = p.start
    type = parse_type(p)
    callee_start = p.start
    name = p.word
    callee = _parse_callee(p, pointer_type(address_space))

    operands: list[Value] = []
    parameter_attributes: list[AttributeSet] = []
    p.expect(Token.OPEN_PAREN)
    while p.has_item(Token.CLOSE_PAREN, len(operands)):
        if flags & Flag.MUSTTAIL and p.accept_keyword("..."):
            p.expect(Token.CLOSE_PAREN)
            break
        argument_type = parse_type(p)
        pointee = p.pointee
        own = parse_value_attributes(p, Position.PARAMETER)
        if pointee is not None and isinstance(callee, InlineAsm):
            own = _with_element_type(own, pointee, callee, len(operands))
        parameter_attributes.append(own)
        operands.append(parse_argument(p, argument_type))
    if type.kind != Kind.FUNCTION:
        check_result_type(p, type, type_start)
        type = _implied_signature(type, operands, callee)
    if callee is None:
        callee = implied_intrinsic(p, name.text, type, callee_start)

    own = EMPTY_SET
    if (
        p.kind == Token.GROUP
        or p.kind == Token.STRING
        or (p.kind == Token.WORD and not p.word.opcode)
    ):
        own = FunctionAttributes(p).resolve(p)
    bundles = _parse_bundles(p, operands) if p.kind == Token.OPEN_BRACKET else None
    operands.append(callee)
    call = Instruction(opcode, type.element, operands, _parse_destinations(p, opcode))
    call.subtype = type
    call.predicate = convention
    call.attributes = attribute_list(own, result_attributes, parameter_attributes)
    if bundles is not None:
        call.own_details().bundles = bundles
    return call


def _parse_callee(p: Parser, type: Type) -> Value | None:
    """None for an intrinsic that is not declared."""
    if p.kind == Token.GLOBAL and p.word.symbol is None and p.word.text.startswith("llvm."):
        p.advance()
        return None
    if not p.accept_keyword("asm"):
        return parse_value(p, type)
    keywords = [keyword for keyword in ASSEMBLY_KEYWORDS if p.accept_keyword(keyword)]
    text = p.take_string()
    p.expect(Token.COMMA)
    return InlineAsm(text, p.take_string(), keywords)


def _with_element_type(
    own: AttributeSet, pointee: Type, asm: InlineAsm, index: int
) -> AttributeSet:
    """Before LLVM 14, the pointer's type told that of an indirect operand."""
    if own.has("elementtype") or asm.indirect_arguments[index : index + 1] != [True]:
        return own
    return attribute_set([*own.attributes, Attribute("elementtype", "", pointee)])


def _implied_signature(result: Type, arguments: list[Value], callee: Value | None) -> Type:
    if isinstance(callee, Function):
        known = callee.value_type
        fields = known.fields
        if known.element is result and len(fields) == len(arguments) and not known.variadic:
            index = 0
            while index < len(fields) and fields[index] is arguments[index].type:
                index += 1
            if index == len(fields):
                return known
    return function_type(result, [argument.type for argument in arguments])


def _parse_bundles(p: Parser, operands: list[Value]) -> list[tuple[str, int]]:
    p.advance()
    bundles: list[tuple[str, int]] = []
    while not bundles or p.has_item(Token.CLOSE_BRACKET, 1):
        tag = p.take_string()
        p.expect(Token.OPEN_PAREN)
        first = len(operands)
        while p.has_item(Token.CLOSE_PAREN, len(operands) - first):
            operands.append(parse_argument(p, parse_type(p)))
        bundles.append((tag, len(operands) - first))
    return bundles


def _parse_destinations(p: Parser, opcode: int) -> list[Block] | None:
    if opcode == Op.CALL:
        return None
    p.expect_keyword("to")
    normal = parse_label(p)
    if opcode == Op.CALLBR:
        return [normal, *parse_labels(p)]
    p.expect_keyword("unwind")
    return [normal, parse_label(p)]
