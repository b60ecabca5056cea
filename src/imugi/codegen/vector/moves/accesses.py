"""Loads and stores vectors: side by side, a stride apart or by offsets, and whole or in fields.

All kinds take one path. An access is cut into chunks, each as long as one instruction allows: the
fields of a segment must fit in eight registers together, and so must the offsets.

An element must be aligned. One that may not be is moved as its bytes: simply as a longer run, or,
where there is a mask or a stride, as the fields of a segment.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import zero_of
from imugi.codegen.vector.moves.subvectors import (
    clamped,
    concatenate,
    insert,
    lane_count,
    part_at,
    piece_type,
    pieces_of,
    with_count,
)
from imugi.codegen.vector.scalable import times_vscale
from imugi.ir.types import I1, I8, Type, int_type, vector_type
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.isa.operations import Dag
from imugi.isa.registers import MOST_UNITS
from imugi.mir.vectors import TAIL_AGNOSTIC
from imugi.support.bits import align_up, log2
from imugi.support.errors import InputError


@final
class VectorAccess:
    """Where the lanes are in memory, and which of them count."""

    def __init__(self, address: Node, alignment: int = 8, marks: int = 0) -> None:
        self.address = address
        self.alignment = alignment
        self.marks = marks
        self.stride: Node | None = None  # In bytes.
        self.offsets: Node | None = None  # A vector of unsigned numbers of bytes.
        self.mask: Node | None = None
        self.length: Node | None = None
        self.stops_at_fault = False  # Then loading sets `length` to the lanes that were read.

    def chunk(self, graph: Graph, type: Type, first: int, part: Type, fields: int) -> VectorAccess:
        made = VectorAccess(self.address, self.alignment, self.marks)
        made.stride = self.stride
        made.stops_at_fault = self.stops_at_fault
        made.length = clamped(graph, self.length, type, first, part)
        if self.mask is not None:
            made.mask = part_at(graph, self.mask, first, part)
        if self.offsets is not None:
            made.offsets = part_at(graph, self.offsets, first, part)
        elif first:
            if self.stride is not None:
                distance = graph.binary(Dag.MUL, self.stride, lane_count(graph, type, first))
            else:
                bits = graph.layout.size_in_bits(type.element)
                distance = lane_count(graph, type, first * fields * bits // 8)
            made.address = graph.binary(Dag.ADD, self.address, distance)
        return made

    @property
    def is_dense(self) -> bool:
        return self.stride is None and self.offsets is None and self.mask is None

    def is_aligned(self, graph: Graph, type: Type) -> bool:
        limits = graph.machine.target.vectors
        assert limits is not None
        return limits.allows_unaligned or 8 * self.alignment >= graph.vectors.shape(type).sew


def chunk_type(graph: Graph, type: Type, widest: int, fields: int = 1) -> Type:
    """The longest part that is legal with elements of `widest` bits, and in so many fields."""
    part = piece_type(graph, type)
    if graph.layout.size_in_bits(part.element) != graph.layout.size_in_bits(type.element):
        raise InputError(f"a value of type {type} cannot be in memory: its lanes are packed")
    shapes = graph.vectors.shapes
    while graph.vectors.shape(part).group * fields > MOST_UNITS or (
        shapes.of(part.with_scalar(int_type(widest))) is None and part.count > 1
    ):
        part = with_count(part, 1 << log2(part.count - 1))
    return part


def _chunk_for(graph: Graph, type: Type, access: VectorAccess, fields: int) -> Type:
    offsets = access.offsets
    widest = 8 if offsets is None else graph.vectors.shape(pieces_of(offsets)[0].type).sew
    part = chunk_type(graph, type, widest, fields)
    if not access.is_aligned(graph, part) and (not access.is_dense or access.stops_at_fault):
        return chunk_type(graph, type, widest, graph.vectors.shape(part).sew // 8)
    return part


def load_vector(graph: Graph, type: Type, access: VectorAccess, rest: Node | None = None) -> Node:
    """Lanes that are masked off are those of `rest`."""
    return load_fields(graph, type, 1, access, rest)[0]


def load_value(graph: Graph, type: Type, access: VectorAccess) -> Node:
    """A vector or a tuple. The fields of that lie one after another."""
    if type.is_vector:
        return load_vector(graph, type, access)
    field = type.fields[0]
    fields = [load_vector(graph, field, each) for each in _field_accesses(graph, type, access)]
    return graph.vectors.join(type, fields)


def store_value(graph: Graph, value: Node, access: VectorAccess) -> None:
    type = value.type
    if type.is_vector:
        store_vector(graph, value, access)
        return
    fields = graph.vectors.parts(value, type.fields[0])
    for field, each in zip(fields, _field_accesses(graph, type, access)):
        store_vector(graph, field, each)


def _field_accesses(graph: Graph, type: Type, access: VectorAccess) -> list[VectorAccess]:
    """Each field has the room of whole registers, even if it fills only part of one."""
    size = max(type.fields[0].count, BLOCK_BITS // 8)
    distances = [times_vscale(graph, n * size) for n in range(type.numbers[0])]
    addresses = [graph.binary(Dag.ADD, access.address, each) for each in distances]
    return [VectorAccess(each, access.alignment, access.marks) for each in addresses]


def load_fields(
    graph: Graph, type: Type, fields: int, access: VectorAccess, rest: Node | None = None
) -> list[Node]:
    """Several fields must be aligned, and have no `rest`."""
    part = _chunk_for(graph, type, access, fields)
    chunks: list[list[Node]] = []
    for first in range(0, 1 if access.stops_at_fault else type.count, part.count):
        own = access.chunk(graph, type, first, part, fields)
        kept = None if rest is None or own.mask is None else part_at(graph, rest, first, part)
        if own.is_aligned(graph, part):
            chunks.append(_load(graph, part, fields, own, kept))
        else:
            chunks.append([_load_bytes(graph, part, own, kept)])
        if access.stops_at_fault:
            access.length = own.length
    return [concatenate(graph, type, [each[index] for each in chunks]) for index in range(fields)]


def store_vector(graph: Graph, value: Node, access: VectorAccess) -> None:
    type = value.type
    if type.element is I1 and type.count & 7 and not type.scalable:
        # The last byte is filled with zeros, as it is for an integer.
        value = insert(graph, zero_of(graph, with_count(type, align_up(type.count, 8))), value, 0)
    store_fields(graph, [value], access)


def store_fields(graph: Graph, fields: list[Node], access: VectorAccess) -> None:
    type = fields[0].type
    part = _chunk_for(graph, type, access, len(fields))
    for first in range(0, type.count, part.count):
        own = access.chunk(graph, type, first, part, len(fields))
        values = [part_at(graph, each, first, part) for each in fields]
        if own.is_aligned(graph, part):
            _store(graph, values, own)
        else:
            _store_bytes(graph, values[0], own)


def _spell(
    graph: Graph, way: str, type: Type, fields: int, access: VectorAccess
) -> tuple[str, list[Node | int]]:
    """The mnemonic, and the operands that give the addresses. `way` is "l" or "s"."""
    shape = graph.vectors.shape(type)
    segment = f"seg{fields}" if fields > 1 else ""
    if access.offsets is not None:
        order = "u" if way == "l" else "o"
        width = graph.vectors.shape(access.offsets.type).sew
        return f"v{way}{order}x{segment}ei{width}.v", [access.address, access.offsets]
    if access.stride is not None:
        return f"v{way}s{segment}e{shape.sew}.v", [access.address, access.stride]
    if type.element is I1:
        return f"v{way}m.v", [access.address]
    if access.stops_at_fault:
        return f"vl{segment}e{shape.sew}ff.v", [access.address]
    fills = type.scalable and shape.lmul >= 8 and access.length is None
    if fills and fields == 1 and access.mask is None:  # These need no `vsetvli`.
        return f"v{way}{shape.group}r{f'e{shape.sew}' if way == 'l' else ''}.v", [access.address]
    return f"v{way}{segment}e{shape.sew}.v", [access.address]


def _load(
    graph: Graph, type: Type, fields: int, access: VectorAccess, rest: Node | None
) -> list[Node]:
    vectors = graph.vectors
    name, operands = _spell(graph, "l", type, fields, access)
    made = vectors.emit(
        name,
        type,
        operands,
        length=access.length,
        mask=access.mask,
        passthru=rest,
        policy=TAIL_AGNOSTIC,
        result=type if fields == 1 else None,
        marks=access.marks,
    )
    if access.stops_at_fault:
        access.length = vectors.length_after(made)
    return [made] if fields == 1 else vectors.parts(made, type)


def _store(graph: Graph, fields: list[Node], access: VectorAccess) -> None:
    vectors = graph.vectors
    data = fields[0]
    type = data.type
    if len(fields) > 1:
        data = vectors.join(vectors.shapes.tuple_of(type, len(fields)), fields)
    name, operands = _spell(graph, "s", type, len(fields), access)
    vectors.emit(
        name, type, [data, *operands], length=access.length, mask=access.mask, marks=access.marks
    )


def _as_byte_run(graph: Graph, type: Type, access: VectorAccess) -> Type:
    size = graph.vectors.shape(type).sew // 8
    if access.length is not None:
        access.length = graph.with_number(Dag.MUL, access.length, size)
    return vector_type(I8, type.count * size, type.scalable)


def _load_bytes(graph: Graph, type: Type, access: VectorAccess, rest: Node | None) -> Node:
    vectors = graph.vectors
    if access.is_dense and not access.stops_at_fault:
        run = _as_byte_run(graph, type, access)
        return vectors.resized(_load(graph, run, 1, access, None)[0], type)
    size = vectors.shape(type).sew // 8
    made: Node | None = None
    for each in reversed(_load(graph, type.with_scalar(I8), size, access, None)):
        wide = vectors.emit(f"vzext.vf{size}", type, [each])
        if made is not None:
            wide = vectors.emit("vor.vv", type, [vectors.emit("vsll.vi", type, [made, 8]), wide])
        made = wide
    assert made is not None
    return (
        made if rest is None else vectors.emit("vmerge.vvm", type, [rest, made], mask=access.mask)
    )


def _store_bytes(graph: Graph, value: Node, access: VectorAccess) -> None:
    vectors = graph.vectors
    type = value.type
    if access.is_dense:
        _store(graph, [vectors.resized(value, _as_byte_run(graph, type, access))], access)
        return
    fields = [value]
    width = vectors.shape(type).sew
    while width > 8:
        width //= 2
        half = type.with_scalar(int_type(width))
        fields = [narrowed(graph, half, each, shift) for each in fields for shift in (0, width)]
    _store(graph, fields, access)


def narrowed(graph: Graph, type: Type, wide: Node, shift: int) -> Node:
    """The low or the high half of each lane."""
    return graph.vectors.emit("vnsrl.wi" if shift < 32 else "vnsrl.wx", type, [wide, shift])
