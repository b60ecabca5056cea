"""Vectors that cross a call in another form than the one in which a function holds them.

The psABI speaks only of the vectors that C has. For the rest of the IR's, objects link with LLVM's
only if both do the same. LLVM passes a fixed vector in vector registers if the machine can compute
with it as it is. Any other travels in values of other types, its carriers. With VLEN 128:

    <4 x i7>        <4 x i8>            wider lanes, if a power of two of them then fit in a group
    <48 x i32>      48 of <1 x i32>     too long for a group, and no power of two
    <3 x bfloat>    3 of bfloat         without Zvfbfmin: lanes that float registers can hold
    <3 x i7>        [3 x i64]           the rest: each lane widened to whole words

A carrier that is an array is passed by its address. So is a variadic vector, as the psABI says,
unless it is fixed and fits in two words.
"""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import (
    from_scalars,
    lowered_type,
    member_types,
    scalar_types,
    scalars_of,
)
from imugi.codegen.vector.moves.lanes import from_lanes, to_lanes
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.types import BFLOAT, FLOAT, HALF, Type, array_type, int_type, vector_type


def _rounded(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _has_lanes_of(graph: Graph, element: Type) -> bool:
    limits = graph.machine.target.vectors
    assert limits is not None
    if element is HALF or element is BFLOAT:
        return limits.converts_half if element is HALF else limits.converts_bfloat
    if element.is_float:
        return element.width in limits.float_widths
    return graph.is_legal_type(vector_type(element, 1, False))


def carriers_of(graph: Graph, type: Type, is_variadic: bool) -> list[Type]:
    """Empty unless it is a vector or a tuple that is not passed as it is held."""
    pieces = graph.vector_pieces(type)
    if not (pieces or type.is_vector):
        return []
    if is_variadic:
        bits = 8 * graph.layout.size_of(type)
        is_short = not type.holds_scalable and bits <= 2 * graph.width
        return [int_type(bits) if is_short else array_type(type, 1)]
    if type.holds_scalable:
        return []
    element, count = type.element, type.count
    is_even = count == _rounded(count)
    if _has_lanes_of(graph, element):
        return [] if is_even or len(pieces) == 1 else [vector_type(element, 1, False)] * count
    if element.is_int and is_even and count > 1:
        wider = vector_type(int_type(max(_rounded(element.width), 8)), count, False)
        if graph.is_legal_type(wider):
            return [wider]
    if element.is_float and graph.is_legal_type(FLOAT if element is BFLOAT else element):
        return [element] * count
    words = count * _words_of_lane(graph, type)
    if words > 2:
        return [array_type(graph.word, words)]
    is_pair = words == 2 and graph.layout.alignment_of(type) > graph.machine.word_size
    return [int_type(2 * graph.width)] if is_pair else [graph.word] * words


def _words_of_lane(graph: Graph, type: Type) -> int:
    return max(_rounded(lowered_type(graph, type.element).width) // graph.width, 1)


def _is_in_words(carriers: list[Type]) -> bool:
    return carriers[0].is_int or carriers[0].is_aggregate


def to_carriers(graph: Graph, value: Node, is_variadic: bool) -> list[Node]:
    type = value.type
    if type.is_aggregate:
        return [each for part in value.parts for each in to_carriers(graph, part, is_variadic)]
    carriers = carriers_of(graph, type, is_variadic)
    if not carriers:
        return scalars_of(value)
    first = carriers[0]
    if is_variadic and first.is_aggregate:
        return [graph.bundle(first, [value])]
    if is_variadic:
        slot = vector_slot(graph, type)
        store(graph, value, slot, 1)
        return [load(graph, first, slot, 1)]
    lanes = to_lanes(graph, value).parts if graph.vector_pieces(type) else value.parts
    if _is_in_words(carriers):
        whole = int_type(_words_of_lane(graph, type) * graph.width)
        widened = [graph.resize(graph.bits_of(each), whole) for each in lanes]
        words = [word for each in widened for word in graph.words_of(each)]
        return words if first is graph.word else [graph.bundle(first, words)]
    if not first.is_vector:
        return lanes
    if first.count == 1:
        return [from_lanes(graph, first, [each]) for each in lanes]
    return [from_lanes(graph, first, [graph.resize(each, first.element) for each in lanes])]


def from_carriers(graph: Graph, type: Type, stack: list[Node]) -> Node:
    """The inverse of `to_carriers`, for what is not variadic. It pops the first carrier first."""
    if type.is_aggregate:
        return graph.bundle(type, [from_carriers(graph, n, stack) for n in member_types(type)])
    carriers = carriers_of(graph, type, False)
    taken = [stack.pop() for _ in carriers or scalar_types(graph, type)]
    if not carriers:
        return from_scalars(graph, type, taken)
    element = lowered_type(graph, type.element)
    if _is_in_words(carriers):
        words = taken if carriers[0] is graph.word else taken[0].parts
        step = _words_of_lane(graph, type)
        whole = int_type(step * graph.width)
        taken = [graph.from_words(whole, words[n : n + step]) for n in range(0, len(words), step)]
    elif carriers[0].is_vector:
        taken = [lane for each in taken for lane in to_lanes(graph, each).parts]
    lanes = [_narrowed(graph, each, element) for each in taken]
    return (
        from_lanes(graph, type, lanes) if graph.vector_pieces(type) else graph.bundle(type, lanes)
    )


def _narrowed(graph: Graph, lane: Node, element: Type) -> Node:
    if lane.type is element:
        return lane
    return graph.bitcast(graph.resize(lane, int_type(element.width)), element)
