"""Function bodies: blocks, and the names of local values."""

from __future__ import annotations

from typing import final

from imugi.formats.text.parse.calls import parse_block_name
from imugi.formats.text.parse.instructions import parse_instruction
from imugi.formats.text.parse.metadata import parse_debug_record
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token, Word
from imugi.formats.text.parse.types import parse_type
from imugi.formats.text.parse.values import parse_value
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord
from imugi.ir.opcodes import Op
from imugi.ir.types import LABEL, VOID
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean


@final
class Body:
    """Where a body lies in the text, and what its header called the arguments."""

    def __init__(self, function: Function, start: int, end: int, arguments: list[Word]) -> None:
        self.function = function
        self.start = start
        self.end = end
        self.arguments = arguments


def parse_body(p: Parser, body: Body) -> list[int]:
    """Returns where each value starts in the text, by `id`."""
    function = p.function = body.function
    p.depth = 0
    p.next_local = 0
    p.defined_locals = len(body.arguments)
    positions: list[int] = []
    for index, word in enumerate(body.arguments):
        word.value = function.arguments[index]
        p.locals.append(word)
        p.next_local = max(p.next_local, word.number + 1)
        positions.append(body.start)
    try:
        p.seek(body.start + 1)
        while True:
            _parse_block(p, function, positions)
            while p.accept_keyword("uselistorder"):
                _skip_local_use_order(p)
            if p.kind == Token.CLOSE_BRACE:
                break
        _resolve_locals(p, function)
    finally:
        for word in p.locals:
            word.value = word.block = None
            word.first_use = -1
        p.locals = []
        p.placeholders = []
        p.local_metadata = []
        p.function = None
    return positions


def _claim(p: Parser, written: Word | None, position: int) -> Word:
    """The word for a new local: the one written, or else the next number."""
    word = p.numbered(p.next_local) if written is None else written
    if word.first_use < 0:
        if word.value is not None or word.block is not None:
            raise p.error(f"'%{word.spelling}' is defined twice", position)
        p.locals.append(word)
    if word.number >= 0:
        if word.number < p.next_local:
            raise p.error(f"numbers must rise: expected '%{p.next_local}' or greater", position)
        p.next_local = word.number + 1
    word.first_use = -1
    p.defined_locals += 1
    return word


def _parse_block(p: Parser, function: Function, positions: list[int]) -> None:
    word = _claim(p, p.word if p.kind == Token.LABEL else None, p.start)
    if word.value is not None:
        raise p.error(f"'%{word.spelling}' is a block, but was used as a value")
    p.accept(Token.LABEL)
    block = word.block = word.block or Block(function, word.text)
    function.place_block(block)
    while True:
        records: list[DebugRecord] | None = None
        while p.kind == Token.RECORD:
            records = records or []
            records.append(parse_debug_record(p))
        start = p.start
        name: Word | None = None
        if p.kind == Token.LOCAL:
            name = p.word
            p.advance()
            p.expect(Token.EQUALS)
        elif p.kind == Token.LABEL or p.kind == Token.CLOSE_BRACE:
            raise p.expected("a terminator, such as 'br' or 'ret', to end the block")
        instruction = parse_instruction(p)
        instruction.debug_records = records
        block.link(instruction, None)
        positions.append(start)
        if instruction.type is not VOID:
            _define(p, _claim(p, name, start), instruction, start)
        elif name is not None:
            raise p.error("this instruction has no result, so it cannot have a name", start)
        if instruction.is_terminator:
            return


def _define(p: Parser, word: Word, instruction: Instruction, start: int) -> None:
    placeholder = word.value
    if placeholder is not None:
        if placeholder.type is not instruction.type:
            message = f"'%{word.spelling}' has type {instruction.type}"
            raise p.error(f"{message}, but was used as {placeholder.type}", start)
        placeholder.replacement = instruction
        p.placeholders.append(placeholder)
    elif word.block is not None:
        raise p.error(f"'%{word.spelling}' is a value, but was used as a block", start)
    word.value = instruction
    instruction.name = word.text


def _resolve_locals(p: Parser, function: Function) -> None:
    if p.defined_locals < len(p.locals):
        raise _undefined_local(p, next(each for each in p.locals if each.first_use >= 0))
    # One sweep for each user, as a phi may have thousands of operands that were still to come.
    for user in dict.fromkeys([user for each in p.placeholders for user in each.users_view()]):
        for index, operand in enumerate(user.operands):
            if operand.opcode == Op.ARGUMENT and operand.replacement is not None:
                user.retype_operand(index, operand.replacement)
    for wrapper in p.local_metadata:
        wrapper.value = wrapper.value.replacement or wrapper.value
    if p.labels is not None:
        p.labels[function] = {word: word.block for word in p.locals if word.block is not None}


def _undefined_local(p: Parser, word: Word) -> InputError:
    is_block = word.block is not None
    known = [
        f"%{each.spelling}"
        for each in p.locals
        if each.first_use < 0 and each.number < 0 and (each.block is not None) == is_block
    ]
    name = f"%{word.spelling}"
    what = "block" if is_block else "value"
    return p.error(f"{what} '{name}' is not defined{did_you_mean(name, known)}", word.first_use)


def _skip_local_use_order(p: Parser) -> None:
    type = parse_type(p)
    if type is LABEL:
        parse_block_name(p)
    else:
        parse_value(p, type)
    skip_use_order(p)


def skip_use_order(p: Parser) -> None:
    """The permutation of a `uselistorder`, which says nothing about the program."""
    p.expect(Token.COMMA)
    start = p.start
    p.expect(Token.OPEN_BRACE)
    order: list[int] = []
    while p.has_item(Token.CLOSE_BRACE, len(order)):
        order.append(p.take_number(0, 0xFFFFFFFF))
    identity = list(range(len(order)))
    if sorted(order) != identity or order == identity:
        raise p.error("expected a permutation that changes the order", start)
