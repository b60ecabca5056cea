"""Extension of integers that do not fill their registers."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.isa.operations import Dag
from imugi.support.bits import mask


def extend_in_register(graph: Graph, word: Node, bits: int, signed: bool) -> Node:
    """The word, with all above its low `bits` made zeros or copies of the sign."""
    spare = graph.width - bits
    if not signed:
        return word if word.zeros >= spare else graph.with_number(Dag.AND, word, mask(bits))
    if word.sign_bits > spare:
        return word
    if bits == 1:
        return graph.binary(Dag.SUB, graph.number(0), extend_in_register(graph, word, 1, False))
    if bits == 8 or bits == 16 or bits == 32:
        return graph.unary(Dag.SEXT8 + (bits >> 4), word)
    return graph.with_number(Dag.ASHR, graph.with_number(Dag.SHL, word, spare), spare)


def extended_words(graph: Graph, value: Node, signed: bool) -> list[Node]:
    """The words of an integer, with the last one extended."""
    words = graph.words_of(value)
    bits = value.type.width % graph.width
    if not bits:
        return words
    return [*words[:-1], extend_in_register(graph, words[-1], bits, signed)]


def extended(graph: Graph, value: Node, signed: bool) -> Node:
    """An integer no wider than a word, as a word."""
    if value.type is graph.word:
        return value
    return extend_in_register(graph, value.parts[0], value.type.width, signed)


def sign_word(graph: Graph, word: Node) -> Node:
    return graph.with_number(Dag.ASHR, word, graph.width - 1)


def prefers_sign_extension(graph: Graph, a: Node, b: Node) -> bool:
    """For two narrow integers that may be extended either way: is that the cheaper?"""
    spare = graph.width - a.type.width
    balance = 1 if a.type.width == 32 else -1
    for each in (a, b):
        word = each.parts[0]
        if each.op != Dag.CONSTANT:
            balance += 2 * (int(word.sign_bits > spare) - int(word.zeros >= spare))
    return balance > 0
