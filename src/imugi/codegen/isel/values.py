"""Values of IR types as nodes: pointers are words, and vectors and aggregates are their members.

A group of vector registers counts as one scalar here.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.ir.types import PPC_FP128, X86_FP80, Kind, Type, int_type
from imugi.isa.operations import Dag
from imugi.support.errors import InputError

MAX_SCALARS: Final = 1 << 16


def lowered_type(graph: Graph, type: Type) -> Type:
    """Raises InputError for a type that has no place on this machine."""
    kind = type.kind
    if kind == Kind.INT:
        return type
    if kind == Kind.POINTER:
        return graph.word
    if graph.has_vectors and graph.vector_pieces(type):
        return type
    if type.scalable:
        raise InputError(f"scalable vectors such as {type} are not supported")
    if kind >= Kind.FUNCTION or type is X86_FP80 or type is PPC_FP128 or type.opaque:
        raise InputError(f"values of type {type} are not supported")
    return type


def is_composite(type: Type) -> bool:
    return type.is_vector or type.is_aggregate


def _scalar_count(type: Type) -> int:
    if type.kind == Kind.STRUCT:
        count = 1
        for field in type.fields:
            count += _scalar_count(field) if count <= MAX_SCALARS else 0
        return count
    return type.count * _scalar_count(type.element) if is_composite(type) else 1


def member_types(type: Type) -> list[Type]:
    if _scalar_count(type) > MAX_SCALARS:
        raise InputError(f"a value of type {type} has more than the limit of {MAX_SCALARS} members")
    return type.fields if type.kind == Kind.STRUCT else [type.element] * type.count


def scalar_types(graph: Graph, type: Type) -> list[Type]:
    type = lowered_type(graph, type)
    if graph.has_vectors and graph.vector_pieces(type):
        return graph.vector_pieces(type)
    if not is_composite(type):
        return [] if type.kind == Kind.VOID else [type]
    return [each for member in member_types(type) for each in scalar_types(graph, member)]


def scalars_of(value: Node) -> list[Node]:
    if not is_composite(value.type) or value.op != Dag.PARTS:
        return [value]
    return [each for member in value.parts for each in scalars_of(member)]


def from_scalars(graph: Graph, type: Type, scalars: list[Node]) -> Node:
    """The inverse of `scalars_of`."""
    return _gather(graph, type, scalars[::-1]) if is_composite(type) else scalars[0]


def _gather(graph: Graph, type: Type, stack: list[Node]) -> Node:
    if not is_composite(type):
        return stack.pop()
    pieces = graph.vector_pieces(type)
    if pieces:
        return from_pieces(graph, type, [stack.pop() for _ in pieces])
    return graph.bundle(type, [_gather(graph, member, stack) for member in member_types(type)])


def from_pieces(graph: Graph, type: Type, pieces: list[Node]) -> Node:
    """A value in vector registers, given its groups. `scalars_of` gives them back."""
    return pieces[0] if pieces[0].type is type else graph.bundle(type, pieces)


def zero_of(graph: Graph, type: Type) -> Node:
    type = lowered_type(graph, type)
    pieces = graph.vector_pieces(type)
    if pieces:
        return from_pieces(graph, type, [graph.vectors.zero(each) for each in pieces])
    if is_composite(type):
        return graph.bundle(type, [zero_of(graph, member) for member in member_types(type)])
    return graph.bitcast(graph.constant(int_type(type.width), 0), type)


def concatenate(graph: Graph, values: list[Node]) -> Node:
    """One integer of the values' bits, with the first lowest."""
    if len(values) == 1:
        return graph.bits_of(values[0])
    low = concatenate(graph, values[: len(values) // 2])
    high = concatenate(graph, values[len(values) // 2 :])
    whole = int_type(low.type.width + high.type.width)
    upper = graph.with_number(Dag.SHL, graph.resize(high, whole), low.type.width)
    return graph.binary(Dag.OR, graph.resize(low, whole), upper)


def cut(graph: Graph, value: Node, piece: Type) -> list[Node]:
    """The inverse of `concatenate`, for pieces of one type."""
    count = value.type.width // piece.width
    if count == 1:
        return [graph.bitcast(value, piece)]
    low_width = count // 2 * piece.width
    upper = graph.with_number(Dag.LSHR, value, low_width)
    low = graph.resize(value, int_type(low_width))
    high = graph.resize(upper, int_type(value.type.width - low_width))
    return cut(graph, low, piece) + cut(graph, high, piece)


def join_lanes(graph: Graph, vector: Node) -> Node:
    return concatenate(graph, vector.parts)


def split_lanes(graph: Graph, value: Node, type: Type) -> Node:
    return graph.bundle(type, cut(graph, value, lowered_type(graph, type.element)))


def reinterpret(graph: Graph, value: Node, type: Type) -> Node:
    """The IR's `bitcast`."""
    type = lowered_type(graph, type)
    if not (value.type.is_vector or type.is_vector):
        return graph.bitcast(value, type)
    lane = lowered_type(graph, type.scalar)
    old = scalars_of(value)
    old_width = old[0].type.width
    if old_width % lane.width == 0:
        lanes = [each for part in old for each in cut(graph, graph.bits_of(part), lane)]
    elif lane.width % old_width == 0:
        step = lane.width // old_width
        groups = [old[start : start + step] for start in range(0, len(old), step)]
        lanes = [graph.bitcast(concatenate(graph, group), lane) for group in groups]
    else:
        lanes = cut(graph, concatenate(graph, old), lane)
    return graph.bundle(type, lanes) if type.is_vector else lanes[0]
