"""Constant expressions of the kinds that LLVM has removed, which become instructions.

A reader builds them like any other, with a comparison's predicate as the flags. Readers limit the
nesting of constants, so these walks may recurse.
"""

from typing import Final, final

from imugi.ir.block import Block
from imugi.ir.constants import (
    Constant,
    ConstantExpression,
    const_expression,
    const_int,
    const_poison,
)
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, VOID, Type
from imugi.ir.value import Value
from imugi.support.context import PerContext
from imugi.support.errors import InputError

_SURVIVING: Final = frozenset(
    [
        *[Op.ADD, Op.SUB, Op.XOR, Op.GETELEMENTPTR],
        *[Op.TRUNC, Op.PTRTOINT, Op.PTRTOADDR, Op.INTTOPTR, Op.BITCAST, Op.ADDRSPACECAST],
        *[Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.SHUFFLEVECTOR],
        *[Op.DSO_LOCAL_EQUIVALENT, Op.NO_CFI, Op.PTRAUTH],
    ]
)
_MOST_REPEATS: Final = 1024  # Of the element of a splat.
_VERDICTS: Final[PerContext[dict[Value, bool]]] = PerContext(dict, is_cache=True)


def cast_constant(operator: int, value: Constant, type: Type) -> Constant:
    """A cast, unless it is one between typed pointers, which now does nothing."""
    if operator == Op.BITCAST and value.type is type:
        return value
    return const_expression(operator, type, [value])


def is_outdated(value: Value) -> bool:
    """Is it a constant that holds a removed kind of expression?"""
    if not Is.COMPOUND_CONSTANT[value.opcode]:
        return False
    verdict = _VERDICTS.current.get(value)
    if verdict is None:
        is_removed = isinstance(value, ConstantExpression) and value.operator not in _SURVIVING
        verdict = is_removed or any(is_outdated(operand) for operand in value.operands)
        _VERDICTS.current[value] = verdict
    return verdict


def as_metadata(value: Value) -> Value:
    """Metadata cannot hold instructions, so there a removed expression reads as poison."""
    return const_poison(value.type) if is_outdated(value) else value


@final
class ConstantExpander:
    """Makes the instructions for one function, and names them as LLVM does."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._names: set[str] = set()
        self._repeats = 0
        self._edge_blocks: set[Block] = set()

    def expand_operands(self, user: Instruction) -> None:
        for index in range(len(user.operands)):
            operand = user.operands[index]
            if not is_outdated(operand):
                continue
            if user.opcode == Op.PHI:
                self._expand_incoming(user, user.blocks[index], operand)
            else:
                user.set_operand(index, self._expand(operand, user, {}))

    def _expand_incoming(self, phi: Instruction, source: Block, constant: Value) -> None:
        # A division may trap, so it runs only on its own edge.
        if source not in self._edge_blocks and source.terminator.opcode in (Op.BR, Op.SWITCH):
            source = self._split_edge(source, phi.block)
        value = self._expand(constant, source.terminator, {})
        for index, block in enumerate(phi.blocks):
            if block is source and phi.operands[index] is constant:
                phi.set_operand(index, value)

    def _split_edge(self, source: Block, target: Block) -> Block:
        edges = source.succs.count(target)
        if edges != 1:
            return source
        middle = self._function.add_block(self._name("phi.constexpr"), target.previous)
        middle.append(Instruction(Op.BR, VOID, [], [target]))
        source.terminator.replace_successor(target, middle)
        target.replace_incoming(source, middle)
        self._edge_blocks.add(middle)
        return middle

    def _expand(self, constant: Value, before: Instruction, done: dict[Value, Value]) -> Value:
        if constant in done or not is_outdated(constant):
            return done.get(constant, constant)
        operands = [self._expand(operand, before, done) for operand in constant.operands]
        if isinstance(constant, ConstantExpression):
            made = Instruction(constant.operator, constant.type, operands)
            if made.opcode == Op.ICMP or made.opcode == Op.FCMP:
                made.predicate = constant.flags
            else:
                made.flags = constant.flags
            if made.opcode == Op.GETELEMENTPTR:
                made.subtype = constant.subtype
            done[constant] = self._insert(made, "constexpr", before)
        else:
            done[constant] = self._assemble(constant.type, operands, before)
        return done[constant]

    def _assemble(self, type: Type, members: list[Value], before: Instruction) -> Value:
        if type.scalable or type.member_count > len(members) + _MOST_REPEATS:
            message = f"a constant of type {type} holds a kind of expression that LLVM has removed"
            raise InputError(message, self._function.module.path, self._function.line, 1)
        whole: Value = const_poison(type)
        for index in range(type.member_count):
            member = members[index % len(members)]  # A splat has one.
            if type.is_vector:
                made = Instruction(Op.INSERTELEMENT, type, [whole, member, const_int(I32, index)])
            else:
                made = Instruction(Op.INSERTVALUE, type, [whole, member])
                made.own_details().indices = [index]
            whole = self._insert(made, "constexpr.ins", before)
        return whole

    def _insert(self, made: Instruction, name: str, before: Instruction) -> Instruction:
        made.name = self._name(name)
        made.insert_before(before)
        return made

    def _name(self, name: str) -> str:
        if name not in self._names:
            self._names.add(name)
            return name
        self._repeats += 1
        return f"{name}{self._repeats}"
