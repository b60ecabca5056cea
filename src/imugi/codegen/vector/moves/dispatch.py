"""The vector instructions and intrinsics that move data, and how each is lowered.

A lowering returns None for a fixed vector that is kept as scalars, or that goes better by lanes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.masked import ACCESS_FORMS
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces
from imugi.codegen.vector.lower.context import VectorLowerer, splat_of
from imugi.codegen.vector.moves import permutations, subvectors
from imugi.codegen.vector.moves.accesses import VectorAccess, load_vector, store_vector
from imugi.codegen.vector.moves.bitcasts import bitcast
from imugi.codegen.vector.moves.lanes import build_vector, extract_lane, insert_lane
from imugi.codegen.vector.moves.memory import is_stored_as_segments, lower_access
from imugi.codegen.vector.moves.segments import field_of
from imugi.codegen.vector.moves.shuffles import picks_of, shuffle
from imugi.codegen.vector.moves.splats import splat
from imugi.codegen.vector.moves.subvectors import (
    narrow_to_mask,
    pieces_of,
    undefined,
    widen_mask,
    with_count,
)
from imugi.codegen.vector.scalable import vector_slot
from imugi.ir.constants import ConstantFloat, ConstantInt, element_of, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1, I8, Type, int_type, vector_type
from imugi.ir.value import Value
from imugi.isa.operations import Dag


def constant(lowerer: Lowerer, value: Value) -> Node:
    """A vector that is undefined, uniform, or a list of lanes."""
    graph = lowerer.graph
    if is_undefined(value):
        return undefined(graph, value.type)
    if not value.type.is_vector:  # A tuple has no other constant.
        return graph.vectors.zero(value.type)
    scalar = splat_of(value)
    if scalar is not None:
        return splat(graph, value.type, _scalar(lowerer, scalar))
    lanes = [None if is_undefined(each) else _scalar(lowerer, each) for each in value.operands]
    return build_vector(graph, value.type, lanes)


def _scalar(lowerer: Lowerer, value: Value) -> Node:
    """A constant float is given as its bits, which need no float register."""
    if isinstance(value, ConstantFloat) and (
        value.type.width <= lowerer.graph.width or not value.bits
    ):
        return lowerer.graph.constant(int_type(value.type.width), value.bits)
    return lowerer.value(value)


def _number(value: Value) -> int:
    assert isinstance(value, ConstantInt)
    return value.signed


def _movable(lowerer: Lowerer, value: Value) -> Node:
    """With lanes that can be slid and stored: a mask as bytes, odd integers as wider ones."""
    graph = lowerer.graph
    node = lowerer.value(value)
    if value.type.element is I1:
        return widen_mask(graph, node)
    return permutations.retyped(graph, node, _movable_type(graph, value.type))


def _movable_type(graph: Graph, type: Type) -> Type:
    if type.element is I1 or type.element.is_pointer:
        return type.with_scalar(I8) if type.element is I1 else type
    return type.with_scalar(subvectors.piece_type(graph, type).element)


def _restored(graph: Graph, value: Node, type: Type) -> Node:
    """The inverse of `_movable`."""
    if type.element is I1:
        return narrow_to_mask(graph, value)
    return permutations.retyped(graph, value, type)


def _extract_element(lowerer: Lowerer, instruction: Instruction, name: str) -> Node | None:
    vector, index = instruction.operands
    return extract_lane(lowerer.graph, lowerer.value(vector), lowerer.word(index), instruction.type)


def _is_link(value: Value, user: Instruction) -> bool:
    """Are the two steps of one chain that fills a fixed vector?"""
    return (
        isinstance(value, Instruction)
        and value.opcode == Op.INSERTELEMENT == user.opcode
        and value.use_count == 1
        and value.parent is user.parent
        and not value.type.scalable
        and isinstance(value.operands[2], ConstantInt)
        and isinstance(user.operands[2], ConstantInt)
    )


def _insert_element(lowerer: Lowerer, instruction: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    type = instruction.type
    if instruction.use_count == 1 and _is_link(instruction, instruction.users_view()[0]):
        return undefined(graph, type)  # The last of the chain does it all.
    base, scalar, index = instruction.operands
    if type.scalable or not isinstance(index, ConstantInt):
        return insert_lane(
            graph, lowerer.value(base), _scalar(lowerer, scalar), lowerer.word(index)
        )
    given = {index.unsigned: scalar}
    while isinstance(base, Instruction) and _is_link(base, instruction):
        instruction = base
        base, scalar, index = base.operands
        assert isinstance(index, ConstantInt)
        given.setdefault(index.unsigned, scalar)
    lanes = [given.get(i) or element_of(base, i) for i in range(type.count)]
    if None not in lanes:
        nodes = [None if e is None or is_undefined(e) else _scalar(lowerer, e) for e in lanes]
        return build_vector(graph, type, nodes)
    made = lowerer.value(base)
    for place in sorted([each for each in given if each < type.count]):
        made = insert_lane(graph, made, _scalar(lowerer, given[place]), graph.number(place))
    return made


def _shuffle_vector(lowerer: Lowerer, instruction: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    type = instruction.type
    first, second, picks = instruction.operands
    scalar = splat_of(instruction)
    if is_undefined(picks) or is_stored_as_segments(graph, instruction):
        return undefined(graph, type)
    source = lowerer.value(first)
    if source.type.is_aggregate:  # A segment load has dealt out its fields.
        return source.parts[field_of(instruction, len(source.parts))]
    if scalar is not None:
        return splat(graph, type, _scalar(lowerer, scalar))
    if type.scalable:
        return splat(graph, type, extract_lane(graph, source, graph.number(0), type.element))
    lanes = picks_of(instruction)
    if all([lane < 0 or lane == index < first.type.count for index, lane in enumerate(lanes)]):
        return subvectors.extract(graph, source, 0, type)
    sources = [_movable(lowerer, first), _movable(lowerer, second)]
    return _restored(graph, shuffle(graph, _movable_type(graph, type), sources, lanes), type)


def _bitcast(lowerer: Lowerer, instruction: Instruction, name: str) -> Node | None:
    return bitcast(lowerer.graph, lowerer.value(instruction.operands[0]), instruction.type)


def _subvector(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    whole = call.operands[0]
    is_insert = name == "vector.insert"
    small = call.operands[1].type if is_insert else call.type
    first = _number(call.arguments[-1])
    node = lowerer.value(whole)
    if whole.type.scalable != small.scalable:
        return _fixed_in_scalable(lowerer, call, small, first)
    if is_insert:
        return subvectors.insert(graph, node, lowerer.value(call.operands[1]), first)
    return subvectors.extract(graph, node, first, small)


def _fixed_in_scalable(lowerer: Lowerer, call: Instruction, small: Type, first: int) -> Node | None:
    graph = lowerer.graph
    vectors = graph.vectors
    is_insert = call.type.scalable
    whole = call.operands[0]
    if small.scalable:
        return None
    is_short = len(graph.vector_pieces(small)) == 1
    if is_short and first == 0 and (not is_insert or is_undefined(whole)):
        # Its registers are the lowest, whichever of the two groups is the larger.
        pieces = [vectors.undefined(each) for each in graph.vector_pieces(call.type)]
        source = pieces_of(lowerer.value(call.operands[int(is_insert)]))[0]
        if source.type.element is pieces[0].type.element:
            pieces[0] = vectors.resized(source, pieces[0].type)
            return from_pieces(graph, call.type, pieces)
    node = _movable(lowerer, whole)
    run = vector_type(node.type.element, small.count)
    start = graph.number(first)
    if is_short and len(pieces_of(node)) == 1:
        piece = pieces_of(node)[0]
        if is_insert:
            end = graph.number(first + small.count)
            made = subvectors.slide_up(
                graph, piece, _movable(lowerer, call.operands[1]), start, end
            )
            return _restored(graph, from_pieces(graph, node.type, [made]), call.type)
        made = subvectors.slide_down(graph, piece.type, piece, start, graph.number(small.count))
        return _restored(graph, vectors.resized(made, run), small)
    # Which piece has the lanes depends on VLEN. If none has, they are in spare room at the end.
    count = node.type.count
    spare = 0 if 0 <= first <= count - small.count else small.count
    slot = vector_slot(graph, with_count(node.type, count + spare))
    store_vector(graph, node, VectorAccess(slot))
    if spare:
        start = graph.binary(Dag.UMIN, start, subvectors.lane_count(graph, node.type, count))
    place = VectorAccess(permutations.lane_address(graph, run, slot, start))
    if not is_insert:
        return _restored(graph, load_vector(graph, run, place), small)
    store_vector(graph, _movable(lowerer, call.operands[1]), place)
    return _restored(graph, load_vector(graph, node.type, VectorAccess(slot)), call.type)


def _reverse(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    """Lanes that a mask turns off are poison, so here and in a splice they may as well be moved."""
    graph = lowerer.graph
    length = lowerer.word(call.operands[2]) if ".vp." in name else None
    made = permutations.reverse(graph, _movable(lowerer, call.operands[0]), length)
    return _restored(graph, made, call.type)


def _splice(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    low, high, amount = call.operands[:3]
    offset = _number(amount)
    lengths: list[Node | None] = [None, None]
    if ".vp." in name:
        lengths = [lowerer.word(each) for each in call.operands[4:6]]
    elif offset == 0:
        return lowerer.value(high if name.endswith("right") else low)
    elif name.endswith("right"):
        offset = -offset
    made = permutations.splice(
        graph, _movable(lowerer, low), _movable(lowerer, high), offset, lengths[0], lengths[1]
    )
    return _restored(graph, made, call.type)


def _interleave(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    if is_stored_as_segments(graph, call):
        return undefined(graph, call.type)
    fields = [_movable(lowerer, each) for each in call.arguments]
    made = permutations.interleave(graph, _movable_type(graph, call.type), fields)
    return _restored(graph, made, call.type)


def _deinterleave(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    loaded = lowerer.value(call.operands[0])
    if loaded.type.is_aggregate:  # By a segment load.
        return loaded
    types = call.type.fields
    fields = permutations.deinterleave(graph, _movable(lowerer, call.operands[0]), len(types))
    return graph.bundle(call.type, [_restored(graph, each, types[0]) for each in fields])


def _compress(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    value, mask, others = call.arguments
    rest = None if is_undefined(others) else _movable(lowerer, others)
    made = permutations.compress(graph, _movable(lowerer, value), lowerer.value(mask), rest)
    return _restored(graph, made, call.type)


def _last_active(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    value, mask, otherwise = call.arguments
    result = lowerer.value(otherwise)
    lanes = _movable(lowerer, value)
    for packed, count in permutations.packed_chunks(graph, lanes, lowerer.value(mask)):
        last = graph.with_number(Dag.ADD, count, -1)
        if call.type is I1:
            found = graph.resize(extract_lane(graph, packed, last, I8), I1)
        else:
            found = extract_lane(graph, packed, last, call.type)
        result = graph.select(graph.compare(Dag.NE, count, graph.number(0)), found, result)
    return result


def _match(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    emit = graph.vectors.emit
    value, wanted, mask = call.arguments
    if wanted.type.scalable or _movable_type(graph, value.type) is not value.type:
        return None
    part = subvectors.piece_type(graph, value.type)
    flags = part.with_scalar(I1)
    chunks: list[Node] = []
    for first in range(0, value.type.count, part.count):
        lanes = subvectors.part_at(graph, lowerer.value(value), first, part)
        found: Node | None = None
        for index in range(wanted.type.count):
            each = extract_lane(graph, lowerer.value(wanted), graph.number(index), part.element)
            equal = emit("vmseq.vv", part, [lanes, splat(graph, part, each)])
            found = equal if found is None else emit("vmor.mm", flags, [found, equal])
        assert found is not None
        active = subvectors.part_at(graph, lowerer.value(mask), first, part)
        chunks.append(emit("vmand.mm", flags, [found, active]))
    return subvectors.concatenate(graph, call.type, chunks)


MOVES: Final[dict[str, Callable[[Lowerer, Instruction, str], Node | None]]] = {
    **dict.fromkeys(ACCESS_FORMS, lower_access),
    "extractelement": _extract_element,
    "insertelement": _insert_element,
    "shufflevector": _shuffle_vector,
    "bitcast": _bitcast,
    "vector.insert": _subvector,
    "vector.extract": _subvector,
    "vector.reverse": _reverse,
    "experimental.vp.reverse": _reverse,
    "vector.splice.left": _splice,
    "vector.splice.right": _splice,
    "experimental.vp.splice": _splice,
    **{f"vector.interleave{count}": _interleave for count in range(2, 9)},
    **{f"vector.deinterleave{count}": _deinterleave for count in range(2, 9)},
    "experimental.vector.compress": _compress,
    "experimental.vector.extract.last.active": _last_active,
    "experimental.vector.match": _match,
}


def lower_move(v: VectorLowerer, instruction: Instruction, name: str) -> Node | None:
    """`name` is a key of `MOVES`."""
    lowerer = v.lowerer
    if name not in ACCESS_FORMS:
        for each in [instruction, *instruction.operands[: 2 if name == "shufflevector" else 3]]:
            if each.type.is_vector and not lowerer.graph.vector_pieces(each.type):
                return None
    return MOVES[name](lowerer, instruction, name)
