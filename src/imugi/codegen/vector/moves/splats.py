"""Vectors with one scalar in every lane, and the forms in which a scalar enters a vector."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces
from imugi.codegen.vector.moves.subvectors import piece_type
from imugi.ir.types import I1, I8, I32, Type
from imugi.isa.operations import Dag
from imugi.support.bits import fits_signed, to_signed


def has_float_moves(graph: Graph, type: Type) -> bool:
    """Can its lanes come from float registers? If not, they move as bits."""
    element = type.element
    return element.is_float and graph.is_legal_type(element) and graph.vectors.has("vfmv.v.f", type)


def is_float_form(graph: Graph, type: Type, scalar: Node) -> bool:
    """Is the scalar best given in a float register?"""
    return scalar.type.is_float and scalar.op != Dag.FROM_BITS and has_float_moves(graph, type)


def words_for(graph: Graph, type: Type, scalar: Node) -> list[Node]:
    """The scalar's bits: one word, or two if its sign does not fill an element's upper half."""
    words = graph.words_of(graph.bits_of(scalar))
    low = words[0]
    if len(words) == 1:
        sew = graph.vectors.shape(type).sew
        return [graph.number(to_signed(low.value, sew)) if low.op == Dag.CONSTANT else low]
    high = words[1]
    if high.op == Dag.CONSTANT:
        is_negative = low.op == Dag.CONSTANT and low.value < 0
        is_extended = high.value == -1 if is_negative else high.value == 0 and low.zeros > 0
    else:
        is_shift = high.op == Dag.ASHR and high.operands[1].is_number(graph.width - 1)
        is_extended = is_shift and high.operands[0] is low
    return [low] if is_extended else words


def small_number(word: Node) -> int | None:
    """Its value, if an immediate can hold that."""
    return word.value if word.op == Dag.CONSTANT and fits_signed(word.value, 5) else None


def splat(graph: Graph, type: Type, scalar: Node, length: Node | None = None) -> Node:
    """With a length, a vector of one piece has only so many lanes set."""
    piece = piece_type(graph, type)
    count = len(graph.vector_pieces(type))
    made = _splat_piece(graph, piece, scalar, length if count == 1 else None)
    return from_pieces(graph, type, [made] * count)


def _splat_piece(graph: Graph, type: Type, scalar: Node, length: Node | None) -> Node:
    vectors = graph.vectors
    emit = vectors.emit
    if type.element is I1:
        if scalar.op == Dag.CONSTANT:
            return vectors.constant_mask(type, scalar.value != 0)
        wide = type.with_scalar(I8)
        lanes = emit("vmv.v.x", wide, [graph.resize(scalar, graph.word)], length=length)
        return emit("vmsne.vi", wide, [lanes, 0], length=length)
    if is_float_form(graph, type, scalar):
        return emit("vfmv.v.f", type, [scalar], length=length)
    words = words_for(graph, type, scalar)
    number = small_number(words[-1])
    if number is None:
        made = emit("vmv.v.x", type, [words[-1]], length=length)
    else:
        made = emit("vmv.v.i", type, [number], length=length)
    if len(words) == 1:
        return made
    if number != 0:
        made = emit("vsll.vx", type, [made, 32], length=length)
    return emit("vwaddu.wx", type.with_scalar(I32), [made, words[0]], length=length, result=type)
