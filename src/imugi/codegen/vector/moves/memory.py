"""Reads the IR's vector loads and stores, whatever their form, into a `VectorAccess`."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.memory import read_bytes
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.masked import PACKING_ACCESSES, AccessOperands
from imugi.codegen.isel.memory import store
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.vector.lower.context import splat_of
from imugi.codegen.vector.moves.accesses import (
    VectorAccess,
    load_fields,
    load_value,
    load_vector,
    store_fields,
    store_value,
)
from imugi.codegen.vector.moves.offsets import find_offsets
from imugi.codegen.vector.moves.permutations import load_expanded, store_compressed
from imugi.codegen.vector.moves.segments import Segments, loaded_segments, stored_segments
from imugi.codegen.vector.moves.subvectors import (
    extract,
    piece_type,
    with_count,
)
from imugi.ir.constants import TRUE
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.ir.types import I1, I32, VOID, Type, int_type, struct_type
from imugi.ir.value import Value

_CONTIGUOUS: Final = ("load", "store", "masked.load", "masked.store", "vp.load", "vp.store")
_VECTOR_STORE_COST: Final = 4  # The length, the constant, the address and the store.


def _segments(graph: Graph, instruction: Instruction, name: str) -> Segments | None:
    if name not in _CONTIGUOUS or instruction.flags & Flag.VOLATILE or instruction.details.ordering:
        return None
    given = AccessOperands(graph, instruction, name)
    type = given.type
    if given.data is None:
        found = loaded_segments(instruction, given.mask, given.length)
    else:
        found = stored_segments(given.data, given.mask, given.length)
    if found is None or given.rest is not None or not graph.vector_pieces(type):
        return None
    part = piece_type(graph, type)
    is_aligned = VectorAccess(graph.number(0), given.alignment).is_aligned(graph, part)
    return found if is_aligned and type.element is not I1 else None


def is_stored_as_segments(graph: Graph, value: Instruction) -> bool:
    """Will its one user do the interleaving?"""
    if value.use_count != 1 or not graph.optimises:
        return False
    user = value.users_view()[0]
    if user.type is not VOID or user.operands[0] is not value:
        return False
    return _segments(graph, user, user.intrinsic or user.opcode_name) is not None


def lower_access(lowerer: Lowerer, instruction: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    given = AccessOperands(graph, instruction, name)
    type = given.type
    if not graph.vector_pieces(type) or instruction.details.ordering:
        return None
    if type.element is I1 and name != "load" and name != "store":
        return None
    marks = Mark.OF_ORIGIN | (Mark.VOLATILE if instruction.flags & Flag.VOLATILE else 0)
    access = VectorAccess(graph.number(0), given.alignment, marks)
    if not given.pointer.type.is_vector:
        access.address = lowerer.value(given.pointer)
    elif not find_offsets(lowerer, given.pointer, access):
        return None
    if name == "store" and _store_as_words(graph, instruction.operands[0], access):
        return graph.number(0)
    segments = _segments(graph, instruction, name) if graph.optimises else None
    mask = given.mask if segments is None else segments.mask
    length = given.length if segments is None else segments.length
    rest = None if given.rest is None else lowerer.value(given.rest)
    if mask is not None and splat_of(mask) is not TRUE:
        access.mask = lowerer.value(mask)
    if length is not None:
        access.length = lowerer.word(length)
    if given.stride is not None:
        stride = lowerer.word(given.stride, True)
        access.stride = None if stride.is_number(graph.layout.size_of(type.element)) else stride
    if segments is not None:
        return _lower_segments(lowerer, type, segments, access)
    packing = access.mask if name in PACKING_ACCESSES else None
    if packing is not None:
        access.mask = None
    if given.data is not None:
        if packing is not None:
            store_compressed(graph, lowerer.value(given.data), packing, access)
        else:
            store_value(graph, lowerer.value(given.data), access)
        return graph.number(0)
    if packing is not None:
        return load_expanded(graph, type, packing, rest, access)
    if not type.is_vector:
        return load_value(graph, type, access)
    access.stops_at_fault = name == "vp.load.ff"
    loaded = load_vector(graph, type, access, rest)
    if not access.stops_at_fault:
        return loaded
    assert access.length is not None
    return graph.bundle(instruction.type, [loaded, graph.resize(access.length, I32)])


def _store_as_words(graph: Graph, value: Value, access: VectorAccess) -> bool:
    """Stores a short constant with scalar instructions, if those are no more than vector ones."""
    type = value.type
    if not value.is_constant or type.holds_scalable or access.marks & Mark.VOLATILE:
        return False
    size = graph.layout.store_size(type)
    step = min(access.alignment, graph.machine.word_size, size & -size)
    data = read_bytes(value, 0, size, graph.layout) if size <= _VECTOR_STORE_COST * step else None
    if data is None:
        return False
    words = [data[start : start + step] for start in range(0, size, step)]
    numbers = {int.from_bytes(each, "little", signed=True) for each in words}
    cost = len(words) + sum([graph.machine.constant_cost(each) for each in numbers if each])
    if cost > _VECTOR_STORE_COST:
        return False
    whole = graph.constant(int_type(8 * size), int.from_bytes(data, "little"))
    store(graph, whole, access.address, access.alignment, access.marks)
    return True


def _lower_segments(lowerer: Lowerer, type: Type, segments: Segments, access: VectorAccess) -> Node:
    """A load gives a struct of its fields, which only its users can read."""
    graph = lowerer.graph
    field = with_count(type, type.count // segments.fields)
    if not segments.runs:
        fields = load_fields(graph, field, segments.fields, access)
        return graph.bundle(struct_type([field] * segments.fields), fields)
    fields = [extract(graph, lowerer.value(each), first, field) for each, first in segments.runs]
    store_fields(graph, fields, access)
    return graph.number(0)
