"""Integers narrower than a register: computed in one, and extended only where it matters."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extend_in_register, extended, prefers_sign_extension
from imugi.codegen.isel.legalise.expansions import expand_operation
from imugi.codegen.isel.node import Node
from imugi.isa.operations import Dag, DagIs
from imugi.support.bits import is_power_of_two, mask

_ON_32_BITS: Final = {
    Dag.SHL: Dag.SHL32,
    Dag.LSHR: Dag.LSHR32,
    Dag.ASHR: Dag.ASHR32,
    Dag.ROTL: Dag.ROTL32,
    Dag.ROTR: Dag.ROTR32,
    Dag.UDIV: Dag.UDIV32,
    Dag.SDIV: Dag.SDIV32,
    Dag.UREM: Dag.UREM32,
    Dag.SREM: Dag.SREM32,
    Dag.CTPOP: Dag.CTPOP32,
    Dag.CTLZ: Dag.CTLZ32,
    Dag.CTTZ: Dag.CTTZ32,
}
_SIGNED: Final = (Dag.SDIV, Dag.SREM, Dag.SMIN, Dag.SMAX, Dag.ABS, Dag.SLT, Dag.SGE)


def promote(graph: Graph, node: Node) -> Node:
    word = _in_a_word(graph, node)
    if word is None:
        return expand_operation(graph, node)
    if node.type is graph.word:
        return word
    if node.type.width == 32 and (
        word.op == Dag.ADD or word.op == Dag.SUB or word.op == Dag.MUL or word.op == Dag.SHL
    ):
        # Free where the machine has `addw` and its kin, and dropped later if nothing needs it.
        word = extend_in_register(graph, word, 32, True)
    node.parts = [word]
    return node


def _loose(graph: Graph, value: Node) -> Node:
    """Its word, with any upper bits: for a constant, those that make it cheapest."""
    word = value.parts[0]
    if value.op == Dag.CONSTANT and not graph.machine.offsets.fits(word.value):
        return graph.number(value.value)
    return word


def _in_a_word(graph: Graph, node: Node) -> Node | None:
    op = node.op
    operands = node.operands
    a = operands[0]
    b = operands[-1]
    width = b.type.width
    if op == Dag.SELECT:
        return graph.select(a, operands[1].parts[0], b.parts[0])
    if op == Dag.ADD or op == Dag.SUB or op == Dag.MUL:
        addend = graph.number(b.value) if b.op == Dag.CONSTANT else b.parts[0]
        return graph.binary(op, _without_extension(a, b), addend)
    if op == Dag.AND or op == Dag.OR or op == Dag.XOR:
        return graph.binary(op, a.parts[0], _loose(graph, b))
    if width == 32 and op in _ON_32_BITS and _suits_32(graph, op, a, b):
        return graph.raw(_ON_32_BITS[op], graph.word, [each.parts[0] for each in operands])
    if DagIs.SHIFT[op]:
        shifted = a.parts[0] if op == Dag.SHL else extended(graph, a, op == Dag.ASHR)
        return graph.binary(op, shifted, extended(graph, b, False))
    if DagIs.COMPARISON[op] or DagIs.EXTREME[op] or DagIs.DIVISION[op] or op == Dag.ABS:
        signed = op in _SIGNED
        if not signed and op != Dag.UDIV and op != Dag.UREM:
            signed = prefers_sign_extension(graph, a, b)
        words = [extended(graph, each, signed) for each in operands]
        return graph.make(op, graph.word, words, node.marks)
    if DagIs.BIT_COUNT[op] or op == Dag.BSWAP or op == Dag.BITREVERSE:
        return _bit_operation(graph, op, a)
    if DagIs.SATURATING_SUM[op] or DagIs.OVERFLOW_TEST[op]:
        return _without_wrapping(graph, op, a, b)
    return None


def _without_extension(a: Node, b: Node) -> Node:
    """Looks through the extension of `x + 1`, so that adding a constant can merge with it."""
    word = a.parts[0]
    if word.op == Dag.SEXT32 and b.op == Dag.CONSTANT and word.operands[0].op == Dag.ADD:
        if word.operands[0].operands[1].op == Dag.CONSTANT and not word.marks:
            return word.operands[0]
    return word


def _suits_32(graph: Graph, op: int, a: Node, b: Node) -> bool:
    if not graph.table.is_legal(_ON_32_BITS[op]):
        return False
    if b.op != Dag.CONSTANT or DagIs.ROTATION[op]:
        return True
    if op == Dag.LSHR:
        return 0 < b.value < 32 and a.parts[0].zeros < 32
    is_division = DagIs.DIVISION[op]
    return is_division and not is_power_of_two(b.value) and (graph.is_tiny or not graph.optimises)


def _bit_operation(graph: Graph, op: int, a: Node) -> Node | None:
    width = a.type.width
    spare = graph.width - width
    reverses = not DagIs.BIT_COUNT[op]
    if not graph.table.is_legal(op) and (reverses or (is_power_of_two(width) and width >= 8)):
        return None
    if reverses:
        return graph.with_number(Dag.ASHR, graph.unary(op, a.parts[0]), spare)
    if op == Dag.CTTZ:
        return graph.unary(op, graph.with_number(Dag.OR, a.parts[0], 1 << width))
    count = graph.unary(op, extended(graph, a, False))
    return graph.with_number(Dag.ADD, count, -spare) if op == Dag.CTLZ else count


def _without_wrapping(graph: Graph, op: int, a: Node, b: Node) -> Node | None:
    """The exact result fits in the word, so it is clamped or compared with its wrapped self."""
    width = a.type.width
    saturates = DagIs.SATURATING_SUM[op]
    index = op - (Dag.SADD_SAT if saturates else Dag.SADDO)
    signed = index & 1 == 0
    plain = [Dag.ADD, Dag.SUB, Dag.MUL][index >> 1]
    if (plain == Dag.MUL and 2 * width > graph.width) or (plain != Dag.MUL and not signed):
        return None
    exact = graph.binary(plain, extended(graph, a, signed), extended(graph, b, signed))
    if not saturates:
        return graph.compare(Dag.NE, exact, extend_in_register(graph, exact, width, signed))
    highest = mask(width - 1)
    return graph.with_number(Dag.SMAX, graph.with_number(Dag.SMIN, exact, highest), ~highest)
