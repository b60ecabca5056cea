"""Lowers `shufflevector` on fixed vectors.

`vrgather` can do any shuffle, but it needs a vector of indices, and takes the square of its
registers. So the lanes are first sorted by their source and by how far they move:

    <1, 2, 3, 4> of two vectors of four      lanes 0-2: the first, down by 1
                                             lane 3:    the second, up by 3

Each such class is one slide. It needs a mask only if it is mixed with those that were placed before
it. That covers selects, rotations, concatenations and transposes. Broadcasts, interleavings and
reversals have forms of their own, and what is left takes a gather from each source.

A long vector is shuffled piece by piece, and each piece that it reads is a source.
"""

from __future__ import annotations

from typing import Final, TypeAlias

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces
from imugi.codegen.vector.moves.constants import mask_of, number_vector
from imugi.codegen.vector.moves.lanes import build_vector, extract_lane
from imugi.codegen.vector.moves.permutations import can_pair, gather, reverse, unzipped, zipped
from imugi.codegen.vector.moves.subvectors import (
    by_position,
    concatenate,
    pieces_of,
    slide_down,
    slide_up,
    with_count,
)
from imugi.ir.constants import ConstantInt, element_of
from imugi.ir.types import I16, Type, int_type
from imugi.ir.value import Value
from imugi.mir.vectors import AGNOSTIC, TAIL_AGNOSTIC

# For each lane of the result that matters, from the lowest up: a source, and a lane of that.
Picks: TypeAlias = dict[int, tuple[Node, int]]

_MASK_COST: Final = 3  # In cycles, as are the other costs here.
_INDEX_COST: Final = 3


def picks_of(shuffle: Value) -> list[int]:
    """-1 is a lane that does not matter."""
    lanes = [element_of(shuffle.operands[2], index) for index in range(shuffle.type.count)]
    return [each.unsigned if isinstance(each, ConstantInt) else -1 for each in lanes]


def shuffle(graph: Graph, type: Type, sources: list[Node], lanes: list[int]) -> Node:
    """The lanes count through the sources, which are of one type and are no masks."""
    count = sources[0].type.count
    size = pieces_of(sources[0])[0].type.count
    pieces: list[Node] = []
    start = 0
    for part in graph.vector_pieces(type):
        picks: Picks = {}
        for index, lane in enumerate(lanes[start : start + part.count]):
            if lane >= 0:
                source = pieces_of(sources[lane // count])[lane % count // size]
                if not graph.vectors.is_undefined(source):
                    picks[index] = (source, lane % count % size)
        pieces.append(graph.vectors.resized(_shuffle_piece(graph, part, picks), part))
        start += part.count
    return from_pieces(graph, type, pieces)


def _shuffle_piece(graph: Graph, type: Type, picks: Picks) -> Node:
    vectors = graph.vectors
    if not picks:
        return vectors.undefined(type)
    length = graph.number(type.count)
    # Slides and gathers read their source as a group of the result's size.
    work = with_count(type, max(type.count, 1 + max([lane for _, lane in picks.values()])))
    classes: dict[tuple[Node, int], list[int]] = {}
    sources: dict[Node, list[int]] = {}
    for index, (source, lane) in picks.items():
        classes.setdefault((source, lane - index), []).append(index)
        sources.setdefault(source, []).append(index)
    special = None if len(classes) == 1 else _special(graph, type, work, picks, list(sources))
    if special is not None:
        return special
    group = vectors.shape(work).group
    gathering = len(sources) * (group * group + group + _INDEX_COST + _MASK_COST) - _MASK_COST
    if len(classes) <= 2 or _sliding_cost(classes, group) <= gathering:
        return _by_slides(graph, work, length, classes)
    width = vectors.shape(work).sew
    # Indices as wide as the lanes need no other `vtype`, and those of 16 bits fewer registers.
    is_alike = work.count <= 256 if width == 8 else group == 1
    index_type = work.with_scalar(int_type(width) if is_alike else I16)
    if vectors.shapes.of(index_type) is None:  # Eight registers of bytes, too many to number.
        scalars: list[Node | None] = [None] * type.count
        for index, (source, lane) in picks.items():
            scalars[index] = extract_lane(graph, source, graph.number(lane), type.element)
        return build_vector(graph, type, scalars)
    numbers = [picks[index][1] if index in picks else None for index in range(type.count)]
    indices = number_vector(graph, with_count(index_type, type.count), numbers)
    made: Node | None = None
    for source, places in sources.items():
        mask = None if made is None else mask_of(graph, type, places)
        made = gather(graph, vectors.resized(source, work), indices, length, mask, made)
    assert made is not None
    return made


def _sliding_cost(classes: dict[tuple[Node, int], list[int]], group: int) -> int:
    cost = 0
    highest = -1
    for (_, distance), places in classes.items():
        cost += group if distance or highest >= 0 else 0
        cost += _MASK_COST if highest >= 0 and not _is_above(distance, highest) else 0
        highest = max(highest, places[-1])
    return cost


def _is_above(distance: int, highest: int) -> bool:
    """Does a slide up leave alone every lane that has been placed?"""
    return -distance > highest


def _by_slides(
    graph: Graph, type: Type, length: Node, classes: dict[tuple[Node, int], list[int]]
) -> Node:
    vectors = graph.vectors
    made = vectors.undefined(type)
    highest = -1
    for (source, distance), places in classes.items():
        amount = graph.number(abs(distance))
        if highest < 0 and distance >= 0:
            made = slide_down(graph, type, source, amount, length)
        elif _is_above(distance, highest):
            made = slide_up(graph, made, source, amount, length, AGNOSTIC)
        else:
            mask = mask_of(graph, with_count(type, length.value), places)
            if distance == 0:
                made = vectors.emit("vmerge.vvm", type, [made, source], length=length, mask=mask)
            else:
                name, operand = by_position(amount, "vslidedown" if distance > 0 else "vslideup")
                made = vectors.emit(
                    name,
                    type,
                    [source, operand],
                    length=length,
                    mask=mask,
                    passthru=made,
                    policy=TAIL_AGNOSTIC,
                )
        highest = max(highest, places[-1])
    return made


def _special(
    graph: Graph, type: Type, work: Type, picks: Picks, sources: list[Node]
) -> Node | None:
    vectors = graph.vectors
    start = next(iter(picks))
    source, lane = picks[start]
    if all([each == (source, lane) for each in picks.values()]):
        name, operand = by_position(graph.number(lane), "vrgather")
        return vectors.emit(name, work, [source, operand], length=type.count)
    if len(sources) == 1 and all([i + each[1] == start + lane for i, each in picks.items()]):
        if vectors.shape(work).group > 2 and start + lane + 1 == type.count:
            return reverse(graph, vectors.resized(source, type), None)
    field = lane - 2 * start
    size = source.type.count
    if len(sources) <= 2 and 0 <= field <= 1 and can_pair(graph, type):
        places = {i: sources.index(each[0]) * size + each[1] for i, each in picks.items()}
        if all([place == 2 * index + field for index, place in places.items()]):
            if len(sources) > 1:
                source = concatenate(graph, with_count(type, 2 * type.count), sources)
            return unzipped(graph, type, source, field)
    return _interleaved(graph, type, picks)


def _interleaved(graph: Graph, type: Type, picks: Picks) -> Node | None:
    """If the even lanes are one run of a source, and the odd lanes another."""
    half = with_count(type, (type.count + 1) // 2)
    if type.count <= 2 or not can_pair(graph, half):
        return None
    runs: dict[int, tuple[Node, int]] = {}
    for index, (source, lane) in picks.items():
        run = (source, lane - index // 2)
        if run[1] < 0 or runs.setdefault(index & 1, run) != run:
            return None
    fields: list[Node] = []
    for source, first in [runs.get(parity) or runs[1 - parity] for parity in range(2)]:
        reach = with_count(source.type, min(first + half.count, source.type.count))
        slid = slide_down(graph, reach, source, graph.number(first))
        fields.append(graph.vectors.resized(slid, half))
    return zipped(graph, fields[0], fields[1])
