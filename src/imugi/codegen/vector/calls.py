"""Vectors as arguments and results: what the psABI's variant for vectors adds to a call.

A mask goes in v0 and other vectors in v8 to v23. One that finds no room is passed by the address of
a copy. A vector too long for one group is passed as its pieces. From the first piece that finds no
room, they all lie in one copy; the later ones still use up a place each, as they do with LLVM.
"""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import load, scaled_index, store
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import lowered_type, member_types, scalar_types
from imugi.codegen.vector.carriers import carriers_of
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.conventions import FIXED_VECTOR_CONVENTIONS, PRIVATE_CONVENTIONS, VECTOR_CONVENTION
from imugi.ir.function import Function
from imugi.ir.types import Type, array_type
from imugi.isa.operations import Dag
from imugi.isa.registers import NO_REGISTER
from imugi.machine.convention import Passed, PassedVector
from imugi.mir.code import VectorDuty


def describe_vectors(
    graph: Graph, type: Type, is_variadic: bool, places: list[Passed]
) -> list[Type]:
    """The types in which such a value is passed. Adds a place for each."""
    if type.is_aggregate:
        members = member_types(lowered_type(graph, type))
        return [n for each in members for n in describe_vectors(graph, each, is_variadic, places)]
    types = carriers_of(graph, type, is_variadic) or scalar_types(graph, type)
    for index, each in enumerate(types):
        if not graph.vector_pieces(each):
            # Whatever is wider than two words is passed by its address.
            width = 3 * graph.width if each.is_aggregate else each.width
            places.append(Passed(width, each.is_float))
            continue
        shape = graph.vectors.shape(each)
        lanes = 1 << (shape.lanes - 1).bit_length() if shape.lanes else 0
        size = (lanes + 7) // 8 if shape.is_mask else lanes * shape.sew // 8
        made = PassedVector(shape.registers, shape.group, shape.is_mask, size, shape.sew // 8)
        made.piece, made.pieces = index, len(types)
        places.append(Passed(graph.layout.size_in_bits(each), False))
        places[-1].vector = made
        graph.function.has_vectors = True
    return types


def _pieces_before(places: list[Passed], index: int) -> int:
    """How many earlier pieces of its vector lie in the same copy as this one."""
    vector = places[index].vector
    piece = 0 if vector is None else vector.piece
    return next((n for n in range(piece, 0, -1) if places[index - n].is_indirect), 0)


def _piece_address(graph: Graph, type: Type, copy: Node, index: int) -> Node:
    distance = scaled_index(graph, graph.number(index), type, graph.layout.size_of(type))
    return graph.binary(Dag.ADD, copy, distance)


def _alignment(graph: Graph, type: Type) -> int:
    return min(graph.vectors.shape(type).sew // 8, graph.machine.convention.stack_alignment)


def _load_piece(graph: Graph, type: Type, copy: Node, index: int) -> Node:
    return load(graph, type, _piece_address(graph, type, copy, index), _alignment(graph, type))


def passed_vector(
    graph: Graph, value: Node, places: list[Passed], index: int, copies: dict[int, Node]
) -> Node | None:
    """What goes in its place, if anything: itself, or the address of a copy, kept in `copies`."""
    vector = places[index].vector
    before = _pieces_before(places, index)
    if vector is None or not (before or places[index].is_indirect):
        return value
    if not before and index not in copies:
        copies[index] = vector_slot(graph, array_type(value.type, vector.pieces - vector.piece))
    address = _piece_address(graph, value.type, copies[index - before], before)
    store(graph, value, address, _alignment(graph, value.type))
    return None if before else copies[index]


def receive_vector(
    graph: Graph,
    type: Type,
    places: list[Passed],
    index: int,
    words: list[Node],
    addresses: dict[int, Node],
) -> Node:
    """`words` are what its registers hold. Notes in `addresses` where a copy is."""
    place = places[index]
    if place.own_register != NO_REGISTER:
        return words[0]
    before = _pieces_before(places, index)
    if not before and not words:
        address = graph.frame(graph.function.fixed_slot(place.offset))
        if not place.is_indirect:
            return _load_piece(graph, type, address, 0)
        words = [load(graph, graph.word, address, graph.machine.word_size)]
    if not before:
        addresses[index] = words[0]
    return _load_piece(graph, type, addresses[index - before], before)


def vector_duty(
    graph: Graph, function: Function | None, convention: int, places: list[Passed]
) -> int:
    """Of a function with these arguments and results. None stands for any that is not known."""
    if convention == VECTOR_CONVENTION:
        return VectorDuty.PROMISED
    # After `musttail` the callee returns to its caller's caller, who may be in another module.
    is_hidden = function in graph.symbols.only_called and function not in graph.symbols.in_musttail
    if convention in PRIVATE_CONVENTIONS or is_hidden:  # The psABI has no say.
        return VectorDuty.NONE
    if convention in FIXED_VECTOR_CONVENTIONS:
        return VectorDuty.OWED
    for place in places:
        if place.vector is not None and place.vector.register != NO_REGISTER:
            return VectorDuty.OWED
    return VectorDuty.NONE
