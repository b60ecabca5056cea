"""Integers wider than a register: the school methods, a word at a time."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words, sign_word
from imugi.codegen.isel.legalise.constants import divide_by_constant
from imugi.codegen.isel.legalise.expansions import build, call_arithmetic, expand_operation
from imugi.codegen.isel.node import Node
from imugi.ir.types import int_type
from imugi.isa.operations import Dag, DagIs
from imugi.support.bits import is_power_of_two, log2


def expand_integer(graph: Graph, node: Node) -> Node:
    op = node.op
    a = node.operands[0]
    b = node.operands[-1]
    if DagIs.COMPARISON[op]:
        return _compare(graph, op, a, b)
    if DagIs.DIVISION[op]:
        return _divide(graph, node)
    if op == Dag.MUL and b.op == Dag.CONSTANT and is_power_of_two(b.value):
        return graph.with_number(Dag.SHL, a, log2(b.value))
    if op == Dag.MUL and len(a.parts) == 2 and not graph.table.is_legal(Dag.MULHU):
        return call_arithmetic(graph, node)
    if op == Dag.SELECT:
        node.parts = [graph.select(a, x, y) for x, y in zip(node.operands[1].parts, b.parts)]
    elif op == Dag.AND or op == Dag.OR or op == Dag.XOR:
        node.parts = [graph.binary(op, x, y) for x, y in zip(a.parts, b.parts)]
    elif op == Dag.ADD or op == Dag.SUB:
        node.parts = _add(graph, op, a.parts, b.parts)
    elif op == Dag.MUL:
        node.parts = _multiply(graph, a.parts, b.parts)
    elif DagIs.SHIFT[op]:
        node.parts = _shift(graph, op, a, b.parts[0])
    elif DagIs.BIT_COUNT[op]:
        return graph.resize(_count(graph, op, a), node.type)
    elif op == Dag.BSWAP or op == Dag.BITREVERSE:
        whole = int_type(len(a.parts) * graph.width)
        reversed_words = graph.bundle(whole, [graph.unary(op, each) for each in a.parts[::-1]])
        spare = whole.width - a.type.width
        return graph.resize(graph.with_number(Dag.LSHR, reversed_words, spare), node.type)
    else:
        return expand_operation(graph, node)
    return node


def _carry(graph: Graph, op: int, x: Node, y: Node, result: Node) -> Node:
    if op == Dag.SUB:
        return graph.compare(Dag.ULT, x, y)
    if y.is_number(1):
        return graph.compare(Dag.EQ, result, graph.number(0))
    return graph.compare(Dag.ULT, result, y if x.op == Dag.CONSTANT else x)


def _add(graph: Graph, op: int, xs: list[Node], ys: list[Node]) -> list[Node]:
    words: list[Node] = []
    carry = graph.number(0)
    for x, y in zip(xs, ys):
        partial = graph.binary(op, x, y)
        words.append(graph.binary(op, partial, carry))
        if len(words) < len(xs):
            first = _carry(graph, op, x, y, partial)
            carry = graph.binary(Dag.OR, first, _carry(graph, op, partial, carry, words[-1]))
    return words


def _is_sign_of(high: Node, low: Node, width: int) -> bool:
    if high.op == Dag.ASHR:
        return high.operands[0] is low and high.operands[1].is_number(width - 1)
    return high.op == Dag.CONSTANT and low.op == Dag.CONSTANT and high.value == low.value >> width


def _multiply(graph: Graph, xs: list[Node], ys: list[Node]) -> list[Node]:
    count = len(xs)
    if count == 2 and graph.table.is_legal(Dag.MULHS):
        if _is_sign_of(xs[1], xs[0], graph.width) and _is_sign_of(ys[1], ys[0], graph.width):
            return [graph.binary(Dag.MUL, xs[0], ys[0]), graph.binary(Dag.MULHS, xs[0], ys[0])]
    zero = graph.number(0)
    total = [zero] * count
    for row, y in enumerate(ys):
        carry = zero
        for column in range(row, count if y is not zero else row):
            x = xs[column - row]
            low = graph.binary(Dag.MUL, x, y)
            if column == count - 1:
                total[column] = build(graph, "a + b + c", [total[column], low, carry])
                break
            # The product and two more words cannot overflow two words.
            pair = _add(graph, Dag.ADD, [low, graph.binary(Dag.MULHU, x, y)], [carry, zero])
            total[column], carry = _add(graph, Dag.ADD, pair, [total[column], zero])
    return total


def _shift(graph: Graph, op: int, value: Node, amount: Node) -> list[Node]:
    """Moves bits between neighbouring words, then whole words."""
    width = graph.width
    is_left = op == Dag.SHL
    # In the order in which words receive bits from the one before them.
    words = value.parts if is_left else extended_words(graph, value, op == Dag.ASHR)[::-1]
    fill = sign_word(graph, words[0]) if op == Dag.ASHR else graph.number(0)
    onward = Dag.SHL if is_left else Dag.LSHR
    back = Dag.LSHR if is_left else Dag.SHL
    bits = graph.with_number(Dag.AND, amount, width - 1)
    moved = [graph.binary(op, words[0], bits)]
    for index in range(1, len(words)):
        if bits.op == Dag.CONSTANT:
            spilt = graph.with_number(back, words[index - 1], width - bits.value)
        else:
            rest = graph.with_number(Dag.AND, graph.with_number(Dag.XOR, amount, -1), width - 1)
            spilt = graph.binary(back, graph.with_number(back, words[index - 1], 1), rest)
        moved.append(graph.binary(Dag.OR, graph.binary(onward, words[index], bits), spilt))
    step = 1
    while step < len(words):
        is_far = graph.compare(
            Dag.NE, graph.with_number(Dag.AND, amount, step * width), graph.number(0)
        )
        further = [fill] * step + moved[:-step]
        moved = [graph.select(is_far, x, y) for x, y in zip(further, moved)]
        step *= 2
    return moved if is_left else moved[::-1]


def _compare(graph: Graph, op: int, a: Node, b: Node) -> Node:
    signed = op == Dag.SLT or op == Dag.SGE
    xs = extended_words(graph, a, signed)
    ys = extended_words(graph, b, signed)
    result = graph.number(0)
    if DagIs.EQUALITY[op]:
        for x, y in zip(xs, ys):
            result = graph.binary(Dag.OR, result, graph.binary(Dag.XOR, x, y))
        return graph.compare(op, result, graph.number(0))
    for index, (x, y) in enumerate(zip(xs, ys)):
        less = graph.compare(Dag.SLT if signed and index == len(xs) - 1 else Dag.ULT, x, y)
        if not result.is_number(0):
            less = graph.select(graph.compare(Dag.EQ, x, y), result, less)
        result = less
    return result if op == Dag.SLT or op == Dag.ULT else graph.invert(result)


def _count(graph: Graph, op: int, value: Node) -> Node:
    words = extended_words(graph, value, False)
    spare = len(words) * graph.width - value.type.width
    if op == Dag.CTTZ:
        if spare:
            words = [*words[:-1], graph.with_number(Dag.OR, words[-1], -1 << graph.width - spare)]
        words = words[::-1]
    total = graph.unary(op, words[0])
    for word in words[1:]:
        own = graph.unary(op, word)
        if op == Dag.CTPOP:
            total = graph.binary(Dag.ADD, total, own)
        else:
            beyond = graph.with_number(Dag.ADD, total, graph.width)
            total = graph.select(graph.compare(Dag.NE, word, graph.number(0)), own, beyond)
    return graph.with_number(Dag.ADD, total, -spare) if op == Dag.CTLZ else total


def _divide(graph: Graph, node: Node) -> Node:
    op = node.op
    a, b = node.operands
    signed = op == Dag.SDIV or op == Dag.SREM
    if not signed and all(each.is_number(0) for each in a.parts[1:] + b.parts[1:]):
        return graph.resize(graph.binary(op, a.parts[0], b.parts[0]), node.type)
    simpler = divide_by_constant(graph, node) if b.op == Dag.CONSTANT else None
    if simpler is not None:
        return simpler
    if len(a.parts) == 2:
        return call_arithmetic(graph, node)
    if op == Dag.SDIV:
        quotient = build(graph, "udiv(abs(a), abs(b))", [a, b])
        return build(graph, "(a ^ b) - b", [quotient, build(graph, "ashr(a ^ b, W - 1)", [a, b])])
    if op == Dag.SREM:
        remainder = build(graph, "urem(abs(a), abs(b))", [a, b])
        return build(graph, "(a ^ b) - b", [remainder, build(graph, "ashr(a, W - 1)", [a])])
    return _long_division(graph, a, b)[op == Dag.UREM]


def _long_division(graph: Graph, a: Node, b: Node) -> list[Node]:
    """The quotient and the remainder, a bit each time round. The library has none so wide."""
    type = a.type
    starts = [a, graph.constant(type, 0), graph.number(type.width)]
    bits, remainder, left = graph.begin_loop(starts)
    doubled = build(graph, "a << 1 | b >> W - 1", [remainder, bits])
    fits = build(graph, "slt(a, 0) | uge(b, c)", [remainder, doubled, b])
    wide_fits = graph.resize(fits, type)
    remainder = build(graph, "a - (b & -c)", [doubled, b, wide_fits])
    bits = build(graph, "a << 1 | b", [bits, wide_fits])
    left = graph.with_number(Dag.ADD, left, -1)
    graph.end_loop([bits, remainder, left], graph.compare(Dag.NE, left, graph.number(0)))
    return [bits, remainder]
