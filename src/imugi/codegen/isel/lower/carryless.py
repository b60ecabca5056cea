"""`llvm.clmul`: multiplication in which the partial products are joined by exclusive or."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.expansions import build
from imugi.codegen.isel.node import Node
from imugi.isa.operations import Dag


def multiply_carryless(graph: Graph, a: Node, b: Node) -> Node:
    low = graph.machine.target.isa.find("clmul")
    high = graph.machine.target.isa.find("clmulh")
    if low is None or high is None or low.is_custom or high.is_custom:
        return _bit_by_bit(graph, a, b)
    xs = graph.words_of(a)
    total = [graph.number(0)] * len(xs)
    for row, y in enumerate(graph.words_of(b)):
        for column in range(row, len(xs)):
            for at, half in enumerate([low, high][: len(xs) - column], column):
                product = graph.chosen(half, graph.word, [xs[column - row], y])
                total[at] = graph.binary(Dag.XOR, total[at], product)
    return graph.from_words(a.type, total)


def _bit_by_bit(graph: Graph, a: Node, b: Node) -> Node:
    """It takes the same time for any operands, as cryptography needs."""
    starts = [a, b, graph.constant(a.type, 0), graph.number(a.type.width)]
    a, b, total, left = graph.begin_loop(starts)
    total = build(graph, "c ^ a & -(b & 1)", [a, b, total])
    left = graph.with_number(Dag.ADD, left, -1)
    nexts = [graph.with_number(Dag.SHL, a, 1), graph.with_number(Dag.LSHR, b, 1), total, left]
    graph.end_loop(nexts, graph.compare(Dag.NE, left, graph.number(0)))
    return total
