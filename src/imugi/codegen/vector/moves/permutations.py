"""Rearrangements of any number of lanes: reversing, splicing, interleaving and packing.

None is given masks, which are first widened to bytes. Where no instruction fits, as for a vector of
several pieces, the lanes go through a slot on the stack.
"""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces
from imugi.codegen.vector.moves.accesses import (
    VectorAccess,
    chunk_type,
    load_fields,
    load_vector,
    narrowed,
    store_fields,
    store_vector,
)
from imugi.codegen.vector.moves.subvectors import (
    clamped,
    concatenate,
    lane_count,
    part_at,
    pieces_of,
    slide_down,
    slide_up,
    with_count,
)
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.types import I16, Type, int_type
from imugi.isa.operations import Dag
from imugi.mir.vectors import AGNOSTIC, TAIL_AGNOSTIC, VLMAX
from imugi.support.bits import fits_signed


def retyped(graph: Graph, value: Node, type: Type) -> Node:
    """As another type whose pieces hold the same bits."""
    if value.type is type:
        return value
    pairs = zip(pieces_of(value), graph.vector_pieces(type))
    return from_pieces(graph, type, [graph.vectors.resized(piece, new) for piece, new in pairs])


def lane_address(graph: Graph, type: Type, address: Node, index: Node) -> Node:
    distance = graph.with_number(Dag.MUL, index, graph.layout.size_of(type.element))
    return graph.binary(Dag.ADD, address, distance)


def _length_or_all(graph: Graph, type: Type, length: Node | None) -> Node:
    return lane_count(graph, type, type.count) if length is None else length


def gather(
    graph: Graph,
    source: Node,
    indices: Node,
    length: Node | None = None,
    mask: Node | None = None,
    rest: Node | None = None,
) -> Node:
    vectors = graph.vectors
    is_alike = vectors.shape(indices.type).sew == vectors.shape(source.type).sew
    return vectors.emit(
        "vrgather.vv" if is_alike else "vrgatherei16.vv",
        source.type,
        [source, indices],
        length=length,
        mask=mask,
        passthru=rest,
        policy=TAIL_AGNOSTIC,
    )


def reverse(graph: Graph, value: Node, length: Node | None) -> Node:
    """A gather takes the square of its registers. So each is reversed alone, and then all slide."""
    vectors = graph.vectors
    type = value.type
    pieces = pieces_of(value)
    piece = pieces[0].type
    if len(pieces) > 1:
        if length is None and type.count == piece.count * len(pieces):
            return from_pieces(graph, type, [reverse(graph, e, None) for e in reversed(pieces)])
        return _reverse_in_memory(graph, value, length)
    shape = vectors.shape(piece)
    length = clamped(graph, length, type, 0, piece)
    if shape.group == 1:
        count = _length_or_all(graph, piece, length)
        return from_pieces(graph, type, [_reverse_register(graph, pieces[0], count, length)])
    one = vectors.shapes.filling(piece.element)
    full = vectors.set_length(one)
    registers = [
        _reverse_register(graph, each, full, graph.number(VLMAX))
        for each in vectors.parts(pieces[0], one)
    ]
    made = vectors.join(piece, registers[::-1])
    if length is not None or not type.scalable:
        room = graph.with_number(Dag.MUL, full, shape.group)
        unused = graph.binary(Dag.SUB, room, _length_or_all(graph, piece, length))
        made = slide_down(graph, piece, made, unused, length)
    return from_pieces(graph, type, [made])


def _reverse_register(graph: Graph, value: Node, count: Node, length: Node | None) -> Node:
    emit = graph.vectors.emit
    is_short = count.op == Dag.CONSTANT and count.value <= 256
    width = graph.vectors.shape(value.type).sew
    type = value.type.with_scalar(int_type(width) if width > 8 or is_short else I16)
    last = graph.with_number(Dag.ADD, count, -1)
    lanes = emit("vid.v", type, [])
    if last.op == Dag.CONSTANT and fits_signed(last.value, 5):
        indices = emit("vrsub.vi", type, [lanes, last.value], length=length)
    else:
        indices = emit("vrsub.vx", type, [lanes, last], length=length)
    return gather(graph, value, indices, length)


def _reverse_in_memory(graph: Graph, value: Node, length: Node | None) -> Node:
    type = value.type
    slot = vector_slot(graph, type)
    store_vector(graph, value, VectorAccess(slot))
    last = graph.with_number(Dag.ADD, _length_or_all(graph, type, length), -1)
    access = VectorAccess(lane_address(graph, type, slot, last))
    access.stride = graph.number(-graph.layout.size_of(type.element))
    access.length = length
    return load_vector(graph, type, access)


def splice(
    graph: Graph, low: Node, high: Node, offset: int, low_length: Node | None, length: Node | None
) -> Node:
    """The lanes of `low` from `offset`, counted from its end if negative; then those of `high`."""
    type = low.type
    end = _length_or_all(graph, type, low_length)
    skipped = graph.number(offset) if offset >= 0 else graph.with_number(Dag.ADD, end, offset)
    if len(pieces_of(low)) > 1:
        slot = vector_slot(graph, with_count(type, 2 * type.count))
        store_vector(graph, low, VectorAccess(slot))
        store_vector(graph, high, VectorAccess(lane_address(graph, type, slot, end)))
        return load_vector(graph, type, VectorAccess(lane_address(graph, type, slot, skipped)))
    kept = graph.number(-offset) if offset < 0 else graph.with_number(Dag.ADD, end, -offset)
    piece = pieces_of(low)[0]
    made = slide_down(graph, piece.type, piece, skipped, length)
    made = slide_up(graph, made, pieces_of(high)[0], kept, length, AGNOSTIC)
    return from_pieces(graph, type, [made])


def can_pair(graph: Graph, type: Type) -> bool:
    """Can two of its lanes be one lane of a legal type?"""
    shape = graph.vectors.shapes.of(type)
    return shape is not None and graph.vectors.has("vwaddu.vv", type)


def zipped(graph: Graph, even: Node, odd: Node) -> Node:
    """`even + odd * 2^SEW` in lanes twice as wide. That factor is 1 more than a scalar of ones."""
    vectors = graph.vectors
    type = even.type
    whole = with_count(type, 2 * type.count)
    total = vectors.emit("vwaddu.vv", type, [even, odd])
    return vectors.resized(vectors.emit("vwmaccu.vx", type, [total, -1, odd]), whole)


def unzipped(graph: Graph, type: Type, whole: Node, field: int) -> Node:
    return narrowed(graph, type, whole, field * graph.vectors.shape(type).sew)


def interleave(graph: Graph, type: Type, fields: list[Node]) -> Node:
    own = fields[0].type
    if len(fields) == 2 and can_pair(graph, own):
        return zipped(graph, fields[0], fields[1])
    slot = vector_slot(graph, type)
    store_fields(graph, fields, VectorAccess(slot))
    return load_vector(graph, type, VectorAccess(slot))


def deinterleave(graph: Graph, whole: Node, count: int) -> list[Node]:
    type = with_count(whole.type, whole.type.count // count)
    if count == 2 and can_pair(graph, type):
        return [unzipped(graph, type, whole, field) for field in range(2)]
    slot = vector_slot(graph, whole.type)
    store_vector(graph, whole, VectorAccess(slot))
    return load_fields(graph, type, count, VectorAccess(slot))


def compress(graph: Graph, value: Node, mask: Node, rest: Node | None) -> Node:
    """The lanes that are on, side by side, and then those of `rest`."""
    type = value.type
    if value.op != Dag.PARTS:
        return graph.vectors.emit("vcompress.vm", type, [value, mask], passthru=rest)
    slot = vector_slot(graph, type)
    if rest is not None:
        store_vector(graph, rest, VectorAccess(slot))
    store_compressed(graph, value, mask, VectorAccess(slot))
    return load_vector(graph, type, VectorAccess(slot))


def packed_chunks(graph: Graph, value: Node, mask: Node) -> list[tuple[Node, Node]]:
    """For each piece, the lanes that are on, and how many they are."""
    emit = graph.vectors.emit
    part = pieces_of(value)[0].type
    found: list[tuple[Node, Node]] = []
    for first in range(0, value.type.count, part.count):
        active = part_at(graph, mask, first, part)
        length = clamped(graph, None, value.type, first, part)
        lanes = part_at(graph, value, first, part)
        packed = emit("vcompress.vm", part, [lanes, active], length=length)
        found.append((packed, emit("vcpop.m", active.type, [active], length=length)))
    return found


def store_compressed(graph: Graph, value: Node, mask: Node, access: VectorAccess) -> None:
    chunk_type(graph, value.type, 8)  # Refuses packed lanes.
    for packed, count in packed_chunks(graph, value, mask):
        access.length = count
        store_vector(graph, packed, access)
        access.address = lane_address(graph, value.type, access.address, count)


def load_expanded(
    graph: Graph, type: Type, mask: Node, rest: Node | None, access: VectorAccess
) -> Node:
    emit = graph.vectors.emit
    part = chunk_type(graph, type, 16)
    chunks: list[Node] = []
    for first in range(0, type.count, part.count):
        active = part_at(graph, mask, first, part)
        length = clamped(graph, None, type, first, part)
        count = access.length = emit("vcpop.m", active.type, [active], length=length)
        packed = load_vector(graph, part, access)
        indices = emit("viota.m", part.with_scalar(I16), [active])
        kept = None if rest is None else part_at(graph, rest, first, part)
        chunks.append(gather(graph, packed, indices, None, active, kept))
        access.address = lane_address(graph, type, access.address, count)
    return concatenate(graph, type, chunks)
