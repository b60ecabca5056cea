"""Instructions. This checks only what it takes to give each a type; the verifier does the rest."""

from __future__ import annotations

from imugi.formats.text.keywords import TAIL_MARKERS
from imugi.formats.text.parse.calls import (
    parse_argument,
    parse_block_name,
    parse_call,
    parse_label,
    parse_labels,
)
from imugi.formats.text.parse.metadata import parse_node
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token
from imugi.formats.text.parse.types import parse_address_space, parse_type, parse_value_type
from imugi.formats.text.parse.values import (
    parse_cast_type,
    parse_flags,
    parse_predicate,
    parse_typed_constant,
    parse_typed_value,
    parse_value,
)
from imugi.ir.block import Block
from imugi.ir.constants import const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, ORDERING_NAMES, RMW_OPERATIONS, Flag, Is, Op, opcodes_in
from imugi.ir.type_rules import address_type, indexed_type
from imugi.ir.types import I1, I32, TOKEN, VOID, Kind, Type, pointer_type, struct_type
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two


def parse_instruction(p: Parser) -> Instruction:
    """From the opcode to the last attachment."""
    opcode = p.word.opcode if p.kind == Token.WORD else 0
    flags = 0
    if not Is.INSTRUCTION[opcode]:
        flags = TAIL_MARKERS.get(p.word.text, 0) if p.kind == Token.WORD else 0
        if not flags:
            names = [OPCODE_NAMES[each] for each in opcodes_in(Is.INSTRUCTION)]
            raise p.expected("an instruction", names)
        p.advance()
        if not p.at("call"):
            raise p.expected("'call'")
        opcode = Op.CALL
    p.advance()
    is_atomic = (opcode == Op.LOAD or opcode == Op.STORE) and p.accept_keyword("atomic")
    flags |= parse_flags(p, opcode)
    if opcode == Op.LOAD or opcode == Op.STORE:
        made = _parse_access(p, opcode, is_atomic)
    else:
        made = _parse_operation(p, opcode, flags)
    made.flags |= flags
    if _more(p):
        raise p.expected("metadata, such as '!dbg !0'")
    while p.kind == Token.METADATA_NAME:
        _parse_attachment(p, made)
    return made


def _more(p: Parser) -> bool:
    """Passes a comma; true if what follows is not yet the attachments."""
    return p.accept(Token.COMMA) and p.kind != Token.METADATA_NAME


def _parse_attachment(p: Parser, instruction: Instruction) -> None:
    kind = p.word.text
    p.advance()
    node = parse_node(p)
    metadata = instruction.metadata
    if kind == "dbg":
        instruction.location = node
    elif metadata is None:
        instruction.metadata = {kind: node}
    else:
        metadata[kind] = node
    if _more(p):
        raise p.expected("metadata, such as '!dbg !0'")


def _next_operand(p: Parser) -> Value:
    p.expect(Token.COMMA)
    return parse_typed_value(p)


def _parse_operation(p: Parser, opcode: int, flags: int) -> Instruction:
    if opcode == Op.BR:
        return _parse_branch(p)
    if Is.CALL_SITE[opcode]:
        return parse_call(p, opcode, flags)
    if opcode == Op.GETELEMENTPTR:
        return _parse_address(p)
    if Is.BINARY[opcode] or opcode == Op.ICMP or opcode == Op.FCMP:
        return _parse_binary(p, opcode)
    if Is.CAST[opcode]:
        source = parse_typed_value(p)
        return Instruction(opcode, parse_cast_type(p, opcode, source.type), [source])
    if opcode == Op.ALLOCA:
        return _parse_alloca(p)
    if opcode == Op.PHI:
        return _parse_phi(p)
    if opcode == Op.RET:
        type = parse_type(p)
        return Instruction(opcode, VOID, [] if type is VOID else [parse_value(p, type)])
    if opcode == Op.SWITCH:
        return _parse_switch(p)
    if opcode == Op.UNREACHABLE:
        return Instruction(opcode, VOID, [])
    if opcode in (Op.FENCE, Op.CMPXCHG, Op.ATOMICRMW):
        return _parse_atomic(p, opcode)
    if opcode == Op.LANDINGPAD:
        return _parse_landing_pad(p)
    if Is.FUNCLET_TERMINATOR[opcode] or Is.FUNCLET_PAD[opcode]:
        return _parse_funclet(p, opcode)
    return _parse_other(p, opcode)


def _parse_binary(p: Parser, opcode: int) -> Instruction:
    predicate = parse_predicate(p, opcode) if Is.COMPARISON[opcode] else 0
    type = parse_type(p)
    left = parse_value(p, type)
    p.expect(Token.COMMA)
    operands = [left, parse_value(p, type)]
    made = Instruction(opcode, type.with_scalar(I1) if Is.COMPARISON[opcode] else type, operands)
    made.predicate = predicate
    return made


def _parse_branch(p: Parser) -> Instruction:
    if p.accept_keyword("label"):
        return Instruction(Op.BR, VOID, [], [parse_block_name(p)])
    condition = parse_typed_value(p)
    p.expect(Token.COMMA)
    taken = parse_label(p)
    p.expect(Token.COMMA)
    return Instruction(Op.BR, VOID, [condition], [taken, parse_label(p)])


def _parse_switch(p: Parser) -> Instruction:
    operands = [parse_typed_value(p)]
    p.expect(Token.COMMA)
    blocks = [parse_label(p)]
    p.expect(Token.OPEN_BRACKET)
    while not p.accept(Token.CLOSE_BRACKET):
        operands.append(parse_typed_constant(p))
        p.expect(Token.COMMA)
        blocks.append(parse_label(p))
    return Instruction(Op.SWITCH, VOID, operands, blocks)


def _parse_phi(p: Parser) -> Instruction:
    type = parse_value_type(p)
    operands: list[Value] = []
    blocks: list[Block] = []
    while _more(p) if blocks else p.kind == Token.OPEN_BRACKET:
        p.expect(Token.OPEN_BRACKET)
        operands.append(parse_value(p, type))
        p.expect(Token.COMMA)
        blocks.append(parse_block_name(p))
        p.expect(Token.CLOSE_BRACKET)
    return Instruction(Op.PHI, type, operands, blocks)


def _parse_address(p: Parser) -> Instruction:
    subtype = parse_type(p)
    operands = [_next_operand(p)]
    while _more(p):
        operands.append(parse_typed_value(p))
    made = Instruction(Op.GETELEMENTPTR, address_type(operands), operands)
    made.subtype = subtype
    return made


def _parse_alignment(p: Parser) -> int:
    """An optional `, align N`; 0 if absent."""
    if not _more(p):
        return 0
    p.expect_keyword("align")
    return p.take_alignment()


def _parse_alloca(p: Parser) -> Instruction:
    subtype = parse_value_type(p)
    count: Value = const_int(I32, 1)
    alignment = 0
    address_space = 0
    is_first = True
    while _more(p):
        if not alignment and p.accept_keyword("align"):
            alignment = p.take_alignment()
        elif p.at("addrspace"):
            address_space = parse_address_space(p, 0)
            break
        elif is_first:
            count = parse_typed_value(p)
        else:
            raise p.expected("'align', 'addrspace' or metadata")
        is_first = False
    made = Instruction(Op.ALLOCA, pointer_type(address_space), [count])
    made.subtype = subtype
    made.alignment = alignment or p.module.layout.preferred_alignment(subtype)
    return made


def _parse_access(p: Parser, opcode: int, is_atomic: bool) -> Instruction:
    start = p.start
    type = parse_value_type(p)
    if opcode == Op.LOAD:
        made = Instruction(opcode, type, [_next_operand(p)])
    else:
        stored = parse_value(p, type)
        made = Instruction(opcode, VOID, [stored, _next_operand(p)])
    if is_atomic:
        _parse_ordering(p, made)
    made.alignment = _parse_alignment(p)
    if not made.alignment:
        if is_atomic:
            raise p.error("an atomic load or store needs an alignment", start)
        made.alignment = p.module.layout.alignment_of(type)
    return made


def _take_ordering(p: Parser) -> int:
    return ORDERING_NAMES.index(p.expect_one_of(ORDERING_NAMES, "an ordering, such as 'seq_cst'"))


def _parse_ordering(p: Parser, instruction: Instruction) -> None:
    details = instruction.own_details()
    if p.accept_keyword("syncscope"):
        p.expect(Token.OPEN_PAREN)
        details.sync_scope = p.take_string()
        p.expect(Token.CLOSE_PAREN)
    details.ordering = _take_ordering(p)
    if instruction.opcode == Op.CMPXCHG:
        details.failure_ordering = _take_ordering(p)


def _parse_atomic(p: Parser, opcode: int) -> Instruction:
    if opcode == Op.FENCE:
        made = Instruction(opcode, VOID, [])
        _parse_ordering(p, made)
        return made
    operation = "xchg"
    if opcode == Op.ATOMICRMW:
        operation = p.expect_one_of(RMW_OPERATIONS, "an operation, such as 'add'")
    pointer = parse_typed_value(p)
    value = _next_operand(p)
    if opcode == Op.CMPXCHG:
        made = Instruction(
            opcode, struct_type([value.type, I1]), [pointer, value, _next_operand(p)]
        )
    else:
        made = Instruction(opcode, value.type, [pointer, value])
        made.predicate = RMW_OPERATIONS.index(operation)
    _parse_ordering(p, made)
    size = p.module.layout.least.store_size(value.type)
    made.alignment = _parse_alignment(p) or (size if is_power_of_two(size) else 1)
    return made


def _parse_landing_pad(p: Parser) -> Instruction:
    type = parse_value_type(p)
    is_cleanup = p.accept_keyword("cleanup")
    clauses: list[Value] = []
    while p.at("catch") or p.at("filter"):
        start = p.start
        is_filter = p.at("filter")
        p.advance()
        clauses.append(parse_typed_constant(p))
        if is_filter != (clauses[-1].type.kind == Kind.ARRAY):
            raise p.error("'filter' takes an array, and 'catch' anything else", start)
    made = Instruction(Op.LANDINGPAD, type, clauses)
    made.flags = Flag.CLEANUP if is_cleanup else 0
    return made


def _parse_unwind_target(p: Parser) -> list[Block]:
    p.expect_keyword("unwind")
    if not p.accept_keyword("to"):
        return [parse_label(p)]
    p.expect_keyword("caller")
    return []


def _parse_funclet(p: Parser, opcode: int) -> Instruction:
    p.expect_keyword("from" if opcode in (Op.CLEANUPRET, Op.CATCHRET) else "within")
    operands = [parse_value(p, TOKEN)]
    if opcode == Op.CLEANUPRET:
        return Instruction(opcode, VOID, operands, _parse_unwind_target(p))
    if opcode == Op.CATCHRET:
        p.expect_keyword("to")
        return Instruction(opcode, VOID, operands, [parse_label(p)])
    if opcode == Op.CATCHSWITCH:
        handlers = parse_labels(p)
        unwind = _parse_unwind_target(p)
        made = Instruction(opcode, TOKEN, operands, handlers + unwind)
        made.predicate = len(unwind)
        return made
    p.expect(Token.OPEN_BRACKET)
    while p.has_item(Token.CLOSE_BRACKET, len(operands) - 1):
        operands.append(parse_argument(p, parse_type(p)))
    return Instruction(opcode, TOKEN, operands)


def _parse_other(p: Parser, opcode: int) -> Instruction:
    """Those that start with a typed operand."""
    first = parse_typed_value(p)
    if opcode == Op.FNEG or opcode == Op.FREEZE or opcode == Op.RESUME:
        return Instruction(opcode, VOID if opcode == Op.RESUME else first.type, [first])
    if opcode == Op.EXTRACTVALUE:
        return _parse_indices(p, opcode, [first])
    p.expect(Token.COMMA)
    if opcode == Op.VA_ARG:
        return Instruction(opcode, parse_value_type(p), [first])
    if opcode == Op.INDIRECTBR:
        return Instruction(opcode, VOID, [first], parse_labels(p))
    second = parse_typed_value(p)
    if opcode == Op.INSERTVALUE:
        return _parse_indices(p, opcode, [first, second])
    if opcode == Op.EXTRACTELEMENT:
        return Instruction(opcode, first.type.scalar, [first, second])
    third = _next_operand(p)
    type = second.type if opcode == Op.SELECT else first.type
    if opcode == Op.SHUFFLEVECTOR and type.is_vector:
        type = third.type.with_scalar(type.element)
    return Instruction(opcode, type, [first, second, third])


def _parse_indices(p: Parser, opcode: int, operands: list[Value]) -> Instruction:
    aggregate = operands[0].type
    p.expect(Token.COMMA)
    start = p.start
    indices: list[int] = []
    while not indices or _more(p):
        indices.append(p.take_number(0, 0xFFFFFFFF))
    member: Type | None = indexed_type(aggregate, indices)
    if member is None:
        raise p.error(f"{aggregate} has no member at these indices", start)
    made = Instruction(opcode, member if opcode == Op.EXTRACTVALUE else aggregate, operands)
    made.own_details().indices = indices
    return made
