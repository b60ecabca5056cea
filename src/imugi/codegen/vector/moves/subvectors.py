"""Cuts runs of lanes out of vectors, and puts them in.

A vector is held in one or more equal pieces, lowest lanes first, and the last may be partly unused.
Positions and counts here are as the type writes them: if it is scalable, they stand for `vscale`
times as many lanes.

A run of a scalable vector that fills whole registers is those registers, and costs nothing. A fixed
vector has no such runs, since a longer VLEN puts more of its lanes into the first register. Any
other run is slid. Masks cannot be slid, so they move as the bytes that they fill, or else are
widened to a byte a lane.
"""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces
from imugi.codegen.vector.scalable import times_vscale
from imugi.ir.types import I1, I8, Type, vector_type
from imugi.isa.operations import Dag
from imugi.mir.vectors import AGNOSTIC, LONGEST_IMMEDIATE
from imugi.support.errors import InputError


def pieces_of(value: Node) -> list[Node]:
    return value.parts if value.op == Dag.PARTS else [value]


def piece_type(graph: Graph, type: Type) -> Type:
    pieces = graph.vector_pieces(type)
    if not pieces:
        raise InputError(f"the target's vector registers cannot hold a value of type {type}")
    return pieces[0]


def with_count(type: Type, count: int) -> Type:
    return vector_type(type.element, count, type.scalable)


def lane_count(graph: Graph, type: Type, count: int) -> Node:
    """A position in the type, as a word."""
    return times_vscale(graph, count) if type.scalable else graph.number(count)


def clamped(graph: Graph, length: Node | None, type: Type, first: int, part: Type) -> Node | None:
    """How many of a vector's first `length` lanes lie in the part at `first`. None is all."""
    count = min(part.count, type.count - first)
    if length is None:
        return None if count == part.count else lane_count(graph, type, count)
    if first:
        start = lane_count(graph, type, first)
        length = graph.binary(Dag.SUB, graph.binary(Dag.UMAX, length, start), start)
    if first + count < type.count:
        length = graph.binary(Dag.UMIN, length, lane_count(graph, type, count))
    return length


def by_position(position: Node, name: str) -> tuple[str, Node | int]:
    """The form of a slide or a gather that takes the position, and its operand."""
    if position.op == Dag.CONSTANT and 0 <= position.value <= LONGEST_IMMEDIATE:
        return f"{name}.vi", position.value
    return f"{name}.vx", position


def slide_down(
    graph: Graph, type: Type, value: Node, amount: Node, length: Node | None = None
) -> Node:
    if amount.is_number(0):
        return graph.vectors.resized(value, type)
    name, operand = by_position(amount, "vslidedown")
    return graph.vectors.emit(name, type, [value, operand], length=length)


def slide_up(
    graph: Graph, low: Node, value: Node, amount: Node, length: Node | None, policy: int = -1
) -> Node:
    """`low`, with the value's lanes from `amount` up to `length`."""
    emit = graph.vectors.emit
    if amount.is_number(0):
        return emit("vmv.v.v", low.type, [value], length=length, passthru=low, policy=policy)
    name, operand = by_position(amount, "vslideup")
    return emit(name, low.type, [value, operand], length=length, passthru=low, policy=policy)


def widen_mask(graph: Graph, mask: Node) -> Node:
    """A byte, 0 or 1, for each lane."""
    vectors = graph.vectors
    pieces: list[Node] = []
    for each in pieces_of(mask):
        type = each.type.with_scalar(I8)
        if vectors.is_undefined(each):
            pieces.append(vectors.undefined(type))
        else:
            pieces.append(vectors.emit("vmerge.vim", type, [vectors.zero(type), 1], mask=each))
    return from_pieces(graph, mask.type.with_scalar(I8), pieces)


def narrow_to_mask(graph: Graph, value: Node) -> Node:
    pieces = [graph.vectors.emit("vmsne.vi", each.type, [each, 0]) for each in pieces_of(value)]
    return from_pieces(graph, value.type.with_scalar(I1), pieces)


def undefined(graph: Graph, type: Type) -> Node:
    piece_type(graph, type)
    pieces = [graph.vectors.undefined(each) for each in graph.vector_pieces(type)]
    return from_pieces(graph, type, pieces)


def extract(graph: Graph, whole: Node, first: int, type: Type) -> Node:
    """The lanes from `first` on. The two types are both scalable, or both fixed."""
    pieces: list[Node] = []
    start = 0
    for each in graph.vector_pieces(type):
        count = min(each.count, type.count - start, whole.type.count - first - start)
        pieces.append(_run(graph, whole, first + start, count, each))
        start += each.count
    return from_pieces(graph, type, pieces)


def part_at(graph: Graph, whole: Node, first: int, like: Type) -> Node:
    """The lanes from `first` on, as many as the legal type `like` has."""
    type = with_count(pieces_of(whole)[0].type, like.count)
    return _run(graph, whole, first, min(like.count, whole.type.count - first), type)


def insert(graph: Graph, whole: Node, value: Node, first: int) -> Node:
    """The two are both scalable, or both fixed. Lanes beyond the whole's are dropped."""
    pieces = pieces_of(whole).copy()
    size = pieces[0].type.count
    end = min(first + value.type.count, whole.type.count)
    position = first
    step = pieces_of(value)[0].type
    while position < end:
        index = position // size
        done = position - first
        count = min(end - position, size - position % size, step.count - done % step.count)
        run = _run(graph, value, done, count, step)
        is_last = position + count == whole.type.count or (position + count) % size == 0
        pieces[index] = _put(graph, pieces[index], run, position % size, count, is_last)
        position += count
    return from_pieces(graph, whole.type, pieces)


def concatenate(graph: Graph, type: Type, values: list[Node]) -> Node:
    whole = undefined(graph, type)
    first = 0
    for each in values:
        whole = insert(graph, whole, each, first)
        first += each.type.count
    return whole


def _run(graph: Graph, whole: Node, first: int, count: int, type: Type) -> Node:
    """`count` lanes, as the lowest of a legal type."""
    if count <= 0:
        return graph.vectors.undefined(type)
    pieces = pieces_of(whole)
    size = pieces[0].type.count
    here = min(count, size - first % size)
    run = _take(graph, pieces[first // size], first % size, here, type)
    if here == count:
        return run
    rest = _run(graph, whole, first + here, count - here, type)
    return _put(graph, run, rest, here, count - here, True)


def _take(graph: Graph, piece: Node, first: int, count: int, type: Type) -> Node:
    vectors = graph.vectors
    if first == 0 or vectors.is_undefined(piece):
        return vectors.resized(piece, type)
    if piece.type.element is I1:
        packed = _as_bytes(graph, piece, first, count)
        if packed is not None:
            return vectors.resized(_take(graph, packed, first // 8, count // 8, packed.type), type)
        lanes = _take(graph, widen_mask(graph, piece), first, count, type.with_scalar(I8))
        return narrow_to_mask(graph, lanes)
    if not piece.type.scalable:
        reach = with_count(piece.type, first + count)
        slid = slide_down(graph, reach, piece, graph.number(first), graph.number(count))
        return vectors.resized(slid, type)
    around = _enclosing(graph, piece.type, first, count)
    group = vectors.part(piece, around, first // around.count)
    amount = lane_count(graph, around, first % around.count)
    return vectors.resized(slide_down(graph, around, group, amount), type)


def _put(graph: Graph, piece: Node, run: Node, first: int, count: int, is_last: bool) -> Node:
    """If it `is_last`, no lanes above it matter."""
    vectors = graph.vectors
    type = piece.type
    is_last = is_last or first + count == type.count or vectors.is_undefined(piece)
    if vectors.is_undefined(run):
        return piece
    if first == 0 and is_last:
        return vectors.resized(run, type)
    if type.element is I1:
        packed = _as_bytes(graph, piece, first, count)
        if packed is not None:
            return vectors.resized(_put(graph, packed, run, first // 8, count // 8, is_last), type)
        wide = widen_mask(graph, run)
        return narrow_to_mask(
            graph, _put(graph, widen_mask(graph, piece), wide, first, count, False)
        )
    around = _enclosing(graph, type, first, count) if type.scalable else type
    if around is not type:
        index = first // around.count
        group = vectors.part(piece, around, index)
        group = _put(graph, group, run, first % around.count, count, is_last)
        return vectors.with_part(piece, group, index)
    end = None if first + count == type.count else lane_count(graph, type, first + count)
    amount = lane_count(graph, type, first)
    return slide_up(graph, piece, run, amount, end, AGNOSTIC if is_last else 0)


def _enclosing(graph: Graph, type: Type, first: int, count: int) -> Type:
    """The smallest group, within a scalable one, that has the run."""
    while graph.vectors.shape(type).group > 1:
        half = type.count // 2
        if first // half != (first + count - 1) // half:
            break
        type = with_count(type, half)
    return type


def _as_bytes(graph: Graph, mask: Node, first: int, count: int) -> Node | None:
    type = vector_type(I8, (mask.type.count + 7) // 8, mask.type.scalable)
    if (first | count) & 7 or graph.vectors.shapes.of(type) is None:
        return None
    return graph.vectors.resized(mask, type)
