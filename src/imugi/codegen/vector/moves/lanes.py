"""Moves single lanes between scalars and vectors. Only lane 0 has instructions for that."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import offset_address, store
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces, lowered_type
from imugi.codegen.vector.moves.constants import mask_of, number_vector
from imugi.codegen.vector.moves.splats import (
    has_float_moves,
    is_float_form,
    small_number,
    splat,
    words_for,
)
from imugi.codegen.vector.moves.subvectors import (
    lane_count,
    narrow_to_mask,
    pieces_of,
    slide_down,
    slide_up,
    widen_mask,
    with_count,
)
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.types import I1, I8, I32, Type, int_type, vector_type
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.isa.operations import Dag
from imugi.support.bits import log2

_MOST_MERGES: Final = 4


def first_lane(graph: Graph, piece: Node, element: Type) -> Node:
    vectors = graph.vectors
    type = piece.type
    element = lowered_type(graph, element)
    if type.element is element and has_float_moves(graph, type):
        return vectors.emit("vfmv.f.s", type, [piece])
    words = [vectors.emit("vmv.x.s", type, [piece])]
    if element.width > graph.width:
        one = with_count(type, 1)
        words.append(
            vectors.emit("vmv.x.s", one, [vectors.emit("vsrl.vx", one, [piece, 32], length=1)])
        )
    return graph.bitcast(graph.from_words(int_type(element.width), words), element)


def with_first_lane(graph: Graph, type: Type, scalar: Node, rest: Node | None = None) -> Node:
    """Of a legal type. The other lanes are those of `rest`, or undefined."""
    vectors = graph.vectors
    one = _within_register(graph, type)
    source = scalar.instruction
    if rest is None and source is not None and scalar.block is graph.block:
        if source.declaration.name == "vfmv.f.s":  # It is in a first lane already.
            return vectors.resized(vectors.resized(scalar.operands[0], one), type)
    low = None if rest is None else vectors.part(rest, one)
    if is_float_form(graph, type, scalar):
        made = vectors.emit("vfmv.s.f", one, [scalar], passthru=low, result=one)
    else:
        words = words_for(graph, type, scalar)
        number = small_number(words[0])
        if len(words) == 2 or (number is not None and low is None):
            made = splat(graph, one, scalar, graph.number(1))
            if low is not None:
                made = slide_up(graph, low, made, graph.number(0), graph.number(1))
        else:
            made = vectors.emit("vmv.s.x", one, [words[0]], passthru=low, result=one)
    return vectors.resized(made, type) if rest is None else vectors.with_part(rest, made, 0)


def _within_register(graph: Graph, type: Type) -> Type:
    return _reaching(graph, type, graph.number(0))


def _reaching(graph: Graph, type: Type, index: Node) -> Type:
    """The smallest group at the bottom of the type's that is sure to have the lane."""
    vectors = graph.vectors
    scale = max(vectors.shapes.least_vlen // BLOCK_BITS, 1) if type.scalable else 1
    while index.op == Dag.CONSTANT and vectors.shape(type).group > 1:
        half = 1 << log2(type.count - 1)
        if not 0 <= index.value < half * scale:
            break
        type = with_count(type, half)
    return type


def _candidates(graph: Graph, vector: Node, index: Node) -> list[int]:
    """The pieces in which a lane may be."""
    pieces = pieces_of(vector)
    if index.op != Dag.CONSTANT or index.value < 0:
        return list(range(len(pieces)))
    last = min(index.value // pieces[0].type.count, len(pieces) - 1)
    return list(range(last + 1)) if vector.type.scalable else [last]


def extract_lane(graph: Graph, vector: Node, index: Node, element: Type) -> Node:
    pieces = pieces_of(vector)
    result: Node | None = None
    for number in _candidates(graph, vector, index):
        piece = pieces[number]
        start = lane_count(graph, piece.type, number * piece.type.count)
        found = _lane_of_piece(graph, piece, graph.binary(Dag.SUB, index, start), element)
        if result is not None:
            found = graph.select(graph.compare(Dag.ULT, index, start), result, found)
        result = found
    assert result is not None
    return result


def _lane_of_piece(graph: Graph, piece: Node, index: Node, element: Type) -> Node:
    vectors = graph.vectors
    if element is I1:
        width = min(graph.width, vectors.shapes.elen)
        is_near = index.op == Dag.CONSTANT and 0 <= index.value < width
        if not is_near and (piece.type.scalable or piece.type.count > width):
            return graph.resize(_lane_of_piece(graph, widen_mask(graph, piece), index, I8), I1)
        bits = vectors.emit("vmv.x.s", vector_type(int_type(width), 1), [piece])
        return graph.resize(graph.binary(Dag.LSHR, bits, index), I1)
    type = _reaching(graph, piece.type, index)
    return first_lane(graph, slide_down(graph, type, piece, index, graph.number(1)), element)


def insert_lane(graph: Graph, vector: Node, scalar: Node, index: Node) -> Node:
    if vector.type.element is I1:
        wide = insert_lane(graph, widen_mask(graph, vector), graph.resize(scalar, I8), index)
        return narrow_to_mask(graph, wide)
    pieces = pieces_of(vector).copy()
    candidates = _candidates(graph, vector, index)
    for number in candidates:
        old = pieces[number]
        start = lane_count(graph, old.type, number * old.type.count)
        place = graph.binary(Dag.SUB, index, start)
        new = _piece_with_lane(graph, old, scalar, place)
        if len(candidates) > 1:
            size = lane_count(graph, old.type, old.type.count)
            new = graph.select(graph.compare(Dag.ULT, place, size), new, old)
        pieces[number] = new
    return from_pieces(graph, vector.type, pieces)


def _piece_with_lane(graph: Graph, piece: Node, scalar: Node, index: Node) -> Node:
    vectors = graph.vectors
    if index.is_number(0):
        rest = None if vectors.is_undefined(piece) else piece
        return with_first_lane(graph, piece.type, scalar, rest)
    type = _reaching(graph, piece.type, index)
    lane = with_first_lane(graph, type, scalar)
    end = graph.with_number(Dag.ADD, index, 1)
    return vectors.with_part(piece, slide_up(graph, vectors.part(piece, type), lane, index, end), 0)


def to_lanes(graph: Graph, vector: Node) -> Node:
    """A fixed vector as a bundle of scalars."""
    type = vector.type
    lanes = [extract_lane(graph, vector, graph.number(i), type.element) for i in range(type.count)]
    return graph.bundle(type, lanes)


def from_lanes(graph: Graph, type: Type, scalars: list[Node]) -> Node:
    return build_vector(graph, type, list(scalars))


def build_vector(graph: Graph, type: Type, scalars: list[Node | None]) -> Node:
    """None is a lane that does not matter."""
    pieces: list[Node] = []
    start = 0
    for each in graph.vector_pieces(type):
        pieces.append(_build_piece(graph, each, scalars[start : start + each.count]))
        start += each.count
    return from_pieces(graph, type, pieces)


def _constant_bits(graph: Graph, scalar: Node) -> int | None:
    if scalar.type.is_float and scalar.op != Dag.FROM_BITS and scalar.op != Dag.PARTS:
        return None
    bits = graph.bits_of(scalar)
    return bits.value if bits.op == Dag.CONSTANT else None


def _build_piece(graph: Graph, type: Type, scalars: list[Node | None]) -> Node:
    """Constants or the commonest scalar first, with the others merged in. Or else one by one."""
    numbers = [None if each is None else _constant_bits(graph, each) for each in scalars]
    places: dict[Node, list[int]] = {}
    for index, each in enumerate(scalars):
        if each is not None and numbers[index] is None:
            places.setdefault(each, []).append(index)
    if not places:
        return number_vector(graph, type, numbers)
    has_numbers = any([each is not None for each in numbers])
    if len(places) == 1 and not has_numbers:
        scalar = next(iter(places))
        if places[scalar] == [0] and type.element is not I1:
            return with_first_lane(graph, type, scalar)
        return splat(graph, type, scalar)
    if type.element is I1:
        wide = [None if each is None else graph.resize(each, I8) for each in scalars]
        return narrow_to_mask(graph, _build_piece(graph, type.with_scalar(I8), wide))
    order = sorted(places, key=lambda each: -len(places[each]))
    # A merge, with its mask, takes about three instructions.
    cost = 1 + sum([1 if places[each] == [0] else 3 for each in order[int(not has_numbers) :]])
    if cost >= len(scalars) or len(places) > _MOST_MERGES:
        return _one_by_one(graph, type, scalars)
    made = number_vector(graph, type, numbers) if has_numbers else splat(graph, type, order.pop(0))
    for scalar in order:
        made = _merged(graph, made, scalar, places[scalar])
    return made


def _merged(graph: Graph, vector: Node, scalar: Node, places: list[int]) -> Node:
    type = vector.type
    if len(places) == 1:
        return _piece_with_lane(graph, vector, scalar, graph.number(places[0]))
    mask = mask_of(graph, type, places)
    emit = graph.vectors.emit
    if is_float_form(graph, type, scalar):
        return emit("vfmerge.vfm", type, [vector, scalar], mask=mask)
    words = words_for(graph, type, scalar)
    if len(words) == 1:
        return emit("vmerge.vxm", type, [vector, words[0]], mask=mask)
    return emit("vmerge.vvm", type, [vector, splat(graph, type, scalar)], mask=mask)


def _one_by_one(graph: Graph, type: Type, scalars: list[Node | None]) -> Node:
    vectors = graph.vectors
    shape = vectors.shape(type)
    while scalars[-1] is None:
        scalars = scalars[:-1]
    used = with_count(type, len(scalars))
    if vectors.shape(used).group > 2:  # Each slide would move every register.
        size = shape.sew // 8
        slot = vector_slot(graph, used)
        for index, each in enumerate(scalars):
            if each is not None:
                store(graph, each, offset_address(graph, slot, index * size), size)
        return vectors.emit(f"vle{shape.sew}.v", used, [slot], result=type)
    if shape.sew > graph.width and not has_float_moves(graph, type):
        halves: list[Node | None] = []
        for each in scalars:
            halves += [None, None] if each is None else graph.words_of(graph.bits_of(each))
        return vectors.resized(_one_by_one(graph, vector_type(I32, len(halves)), halves), type)
    given = [each for each in scalars if each is not None]
    made = splat(graph, used, given[0])
    for each in scalars[scalars.index(given[0]) + 1 :]:
        scalar = each or given[0]
        if is_float_form(graph, type, scalar) or shape.sew > graph.width:
            scalar = graph.bitcast(scalar, type.element)  # A constant may come as its bits.
            made = vectors.emit("vfslide1down.vf", used, [made, scalar])
        else:
            made = vectors.emit("vslide1down.vx", used, [made, words_for(graph, type, scalar)[0]])
    return vectors.resized(made, type)
