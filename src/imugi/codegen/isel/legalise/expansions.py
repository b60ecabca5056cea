"""Operations in terms of simpler ones, at any integer width, for machines that lack them."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.ir.types import Type, int_type
from imugi.isa.operations import OPERATION_NAMES, SPELLINGS, Dag, DagIs, expand, operation_of
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.support.bits import is_power_of_two, mask
from imugi.support.errors import InputError

# Operands are a, b and c. W is the width and MIN the least signed value.
EXPANSIONS: Final = {
    "smin": "select(slt(a, b), a, b)",
    "smax": "select(slt(b, a), a, b)",
    "umin": "select(ult(a, b), a, b)",
    "umax": "select(ult(b, a), a, b)",
    "abs": "(a ^ ashr(a, W - 1)) - ashr(a, W - 1)",
    "rotl": "a << urem(b, W) | a >> urem(W - urem(b, W), W)",
    "rotr": "a >> urem(b, W) | a << urem(W - urem(b, W), W)",
    "fshl": "a << urem(c, W) | b >> 1 >> W - 1 - urem(c, W)",
    "fshr": "a << 1 << W - 1 - urem(c, W) | b >> urem(c, W)",
    "cttz": "ctpop(~a & a - 1)",
    "sext8": "ashr(a << W - 8, W - 8)",
    "sext16": "ashr(a << W - 16, W - 16)",
    "sext32": "ashr(a << W - 32, W - 32)",
    "urem": "a - udiv(a, b) * b",
    "srem": "a - sdiv(a, b) * b",
    "uaddo": "ult(a + b, a)",
    "usubo": "ult(a, b)",
    "saddo": "slt(a + b, a) ^ slt(b, 0)",
    "ssubo": "slt(a - b, a) ^ slt(0, b)",
    "umulo": "mulhu(a, b) != 0",
    "smulo": "mulhs(a, b) != ashr(a * b, W - 1)",
    "uadd_sat": "a + b | -uaddo(a, b)",
    "usub_sat": "a - b & usubo(a, b) - 1",
    "sadd_sat": "select(saddo(a, b), ashr(a + b, W - 1) ^ MIN, a + b)",
    "ssub_sat": "select(ssubo(a, b), ashr(a - b, W - 1) ^ MIN, a - b)",
    "ushl_sat": "select(a << b >> b == a, a << b, -1)",
    "sshl_sat": "select(ashr(a << b, b) == a, a << b, ashr(a, W - 1) ^ ~MIN)",
}
FOR_POWERS_OF_TWO: Final = {
    "rotl": "a << (b & W - 1) | a >> (-b & W - 1)",
    "rotr": "a >> (b & W - 1) | a << (-b & W - 1)",
}
_LIBRARY: Final = {
    Dag.MUL: "mul",
    Dag.UDIV: "udiv",
    Dag.SDIV: "div",
    Dag.UREM: "umod",
    Dag.SREM: "mod",
}
MODES: Final = {32: "si", 64: "di", 128: "ti"}
_PARSED: Final[dict[str, Expression]] = {}


def build(graph: Graph, formula: str, operands: list[Node]) -> Node:
    """The nodes for a formula over a, b and c, at the type of `a`."""
    tree = _PARSED.get(formula)
    if tree is None:
        tree = _PARSED[formula] = expand(parse_expression(formula), SPELLINGS)
    return instantiate(graph, tree, operands, operands[0].type)


def instantiate(graph: Graph, tree: Expression, operands: list[Node], type: Type) -> Node:
    """A test gives a word. It is resized where it meets other values."""
    if tree.operation == NUMBER:
        return graph.constant(type, tree.number)
    if tree.operation == NAME:
        if tree.name == "W" or tree.name == "MIN":
            return graph.constant(type, type.width if tree.name == "W" else 1 << type.width - 1)
        return operands["abc".index(tree.name)]
    op = operation_of(tree.operation)
    inputs = [instantiate(graph, each, operands, type) for each in tree.operands]
    if op == Dag.SELECT:
        return graph.select(inputs[0], inputs[1], inputs[2])
    if any(each.type is type for each in inputs):
        inputs = [graph.resize(each, type) for each in inputs]
    return graph.make(op, graph.word if is_test(op) else inputs[0].type, inputs)


def is_test(op: int) -> bool:
    return DagIs.COMPARISON[op] or DagIs.OVERFLOW_TEST[op]


def call_arithmetic(graph: Graph, node: Node) -> Node:
    """A multiplication or a division of one or two words, by the run-time library."""
    type = int_type(graph.word_count(node.type) * graph.width)
    signed = node.op == Dag.SDIV or node.op == Dag.SREM
    arguments = [graph.resize(each, type, signed) for each in node.operands]
    name = f"__{_LIBRARY[node.op]}{MODES[type.width]}3"
    return graph.resize(call_library(graph, name, type, arguments), node.type)


def expand_operation(graph: Graph, node: Node) -> Node:
    op = node.op
    operands = node.operands
    a = operands[0]
    width = a.type.width
    name = OPERATION_NAMES[op]
    if (op == Dag.FSHL or op == Dag.FSHR) and operands[2].op == Dag.CONSTANT:
        amount = (operands[2].value & mask(width)) % width
        if amount == 0:
            return operands[op - Dag.FSHL]
        left = amount if op == Dag.FSHL else width - amount
        low = graph.with_number(Dag.LSHR, operands[1], width - left)
        return graph.binary(Dag.OR, graph.with_number(Dag.SHL, a, left), low)
    if is_power_of_two(width) and name in FOR_POWERS_OF_TWO:
        return build(graph, FOR_POWERS_OF_TWO[name], operands)
    if name in EXPANSIONS:
        return build(graph, EXPANSIONS[name], operands)
    if op == Dag.MULHU or op == Dag.MULHS:
        double = int_type(2 * width)
        x, y = [graph.resize(each, double, op == Dag.MULHS) for each in operands]
        return graph.resize(graph.with_number(Dag.LSHR, graph.binary(Dag.MUL, x, y), width), a.type)
    if op == Dag.CTPOP:
        return _count_ones(graph, a)
    if op == Dag.CTLZ:
        return graph.unary(Dag.CTPOP, graph.with_number(Dag.XOR, _smear(graph, a), -1))
    if op == Dag.BSWAP or op == Dag.BITREVERSE:
        return _reverse(graph, a, op)
    raise InputError(
        f"cannot legalise '{name}' on {a.type}",
        detail=f'The target needs an instruction with does="{name}(rs1, rs2)", or a pattern.',
    )


def stripes(width: int, run: int) -> int:
    """`run` ones, `run` zeros, and so on, from the lowest bit."""
    return mask(width) // ((1 << run) + 1)


def _count_ones(graph: Graph, a: Node) -> Node:
    """Sums neighbouring bits, pairs and nibbles, then the bytes. The width is a power of two."""
    type = a.type
    width = type.width
    pairs = build(graph, "a - (a >> 1 & b)", [a, graph.constant(type, stripes(width, 1))])
    mask2 = graph.constant(type, stripes(width, 2))
    nibbles = build(graph, "(a & b) + (a >> 2 & b)", [pairs, mask2])
    total = build(graph, "a + (a >> 4) & b", [nibbles, graph.constant(type, stripes(width, 4))])
    if graph.table.is_legal(Dag.MUL):
        return build(graph, "a * b >> W - 8", [total, graph.constant(type, mask(width) // 255)])
    step = 8
    while step < width:
        total = graph.binary(Dag.ADD, total, graph.with_number(Dag.LSHR, total, step))
        step *= 2
    return graph.with_number(Dag.AND, total, 127)


def _smear(graph: Graph, a: Node) -> Node:
    step = 1
    while step < a.type.width:
        a = graph.binary(Dag.OR, a, graph.with_number(Dag.LSHR, a, step))
        step *= 2
    return a


def _reverse(graph: Graph, a: Node, op: int) -> Node:
    """Swaps halves, then quarters and so on, down to bytes or to bits."""
    width = a.type.width
    if not is_power_of_two(width):
        whole = int_type(1 << width.bit_length())
        reversed_whole = graph.unary(op, graph.resize(a, whole))
        return graph.resize(
            graph.with_number(Dag.LSHR, reversed_whole, whole.width - width), a.type
        )
    run = width // 2
    if op == Dag.BITREVERSE and width > 8:
        a = graph.unary(Dag.BSWAP, a)
        run = 4
    while run >= (8 if op == Dag.BSWAP else 1):
        if 2 * run == width:
            a = graph.with_number(Dag.ROTL, a, run)
        else:
            others = [graph.constant(a.type, stripes(width, run)), graph.constant(a.type, run)]
            a = build(graph, "(a & b) << c | a >> c & b", [a, *others])
        run //= 2
    return a
