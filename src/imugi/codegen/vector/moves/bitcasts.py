"""Bitcasts. Lanes lie in a group as they do in memory, and a mask's bits too, so most are free."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import concatenate, cut
from imugi.codegen.vector.moves.accesses import VectorAccess, load_vector, store_vector
from imugi.codegen.vector.moves.lanes import from_lanes, to_lanes
from imugi.codegen.vector.moves.permutations import retyped
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.types import Type, int_type, vector_type
from imugi.support.bits import align_up


def bitcast(graph: Graph, value: Node, type: Type) -> Node | None:
    """None if one side is a vector that is kept as scalars."""
    type = graph.word if type.is_pointer else type
    old = graph.vector_pieces(value.type)
    new = graph.vector_pieces(type)
    bits = graph.layout.size_in_bits
    for whole, pieces in [(value.type, old), (type, new)]:
        if whole.is_vector and (not pieces or bits(pieces[0].element) != bits(whole.element)):
            return None
    if old and new:
        if len(old) == len(new) and (len(old) == 1 or bits(old[0]) == bits(new[0])):
            return retyped(graph, value, type)
        slot = vector_slot(graph, type)
        store_vector(graph, value, VectorAccess(slot))
        return load_vector(graph, type, VectorAccess(slot))
    scalar = type if old else value.type
    words = _words_type(graph, scalar)
    whole = int_type(bits(words))
    if old:
        held = bitcast(graph, value, words)
        assert held is not None
        lanes = to_lanes(graph, held).parts
        if words.element is scalar:
            return lanes[0]
        return graph.bitcast(graph.resize(concatenate(graph, lanes), int_type(type.width)), type)
    lanes = [value]
    if words.element is not scalar:
        lanes = cut(graph, graph.resize(graph.bits_of(value), whole), words.element)
    return bitcast(graph, from_lanes(graph, words, lanes), type)


def _words_type(graph: Graph, scalar: Type) -> Type:
    """A vector with room for the scalar's bits, in as few lanes as can be moved at once."""
    if scalar.is_float and graph.vectors.shapes.of(vector_type(scalar, 1)) is not None:
        return vector_type(scalar, 1)
    widest = min(graph.width, graph.vectors.shapes.elen)
    width = min(max(1 << (scalar.width - 1).bit_length(), 8), widest)
    return vector_type(int_type(width), align_up(scalar.width, width) // width)
