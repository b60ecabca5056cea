"""The addresses of a gather or a scatter, as the instructions take them: a base, and offsets."""

from __future__ import annotations

from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import Node
from imugi.codegen.vector.lower.context import splat_of
from imugi.codegen.vector.moves.accesses import (
    VectorAccess,
    chunk_type,
)
from imugi.codegen.vector.moves.lanes import from_lanes
from imugi.codegen.vector.moves.subvectors import (
    concatenate,
    part_at,
)
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind, Type, int_type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.support.bits import is_power_of_two, log2


def find_offsets(lowerer: Lowerer, pointers: Value, access: VectorAccess) -> bool:
    """Splits a vector of addresses into a base and offsets that are as narrow as they can be."""
    graph = lowerer.graph
    terms: list[tuple[Value, int]] = []
    base, constant = _split_address(graph, pointers, terms) if graph.optimises else (None, 0)
    varying = [each for each in terms if each[0].type.is_vector]
    offsets = None
    if base is not None and len(varying) == 1:
        offsets, least = _scaled_offsets(lowerer, varying[0][0], varying[0][1])
        constant += least * varying[0][1]
    if base is None or offsets is None:
        access.offsets = lowerer.value(pointers)
        return bool(graph.vector_pieces(pointers.type))
    address = lowerer.value(base)
    for index, scale in terms:
        if not index.type.is_vector:
            distance = graph.with_number(Dag.MUL, lowerer.word(index, True), scale)
            address = graph.binary(Dag.ADD, address, distance)
    access.address = graph.with_number(Dag.ADD, address, constant)
    access.offsets = offsets
    return True


def _split_address(
    graph: Graph, pointers: Value, terms: list[tuple[Value, int]]
) -> tuple[Value | None, int]:
    """Gives the scalar base and a constant. `terms` gets each index, with its scale."""
    constant = 0
    while pointers.type.is_vector:
        uniform = splat_of(pointers)
        if uniform is not None:
            return uniform, constant
        if not isinstance(pointers, Instruction) or pointers.opcode != Op.GETELEMENTPTR:
            return None, 0
        type = pointers.subtype
        if not has_fixed_size(type) or len(terms) > 4:
            return None, 0
        for position, operand in enumerate(pointers.operands[1:]):
            index = splat_of(operand) or operand
            if position and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                constant += graph.layout.offset_of(type, index.unsigned)
                type = type.fields[index.unsigned]
            else:
                type = type.element if position else type
                terms.append((index, graph.layout.size_of(type)))
        pointers = pointers.operands[0]
    return pointers, constant


def _scaled_offsets(lowerer: Lowerer, index: Value, scale: int) -> tuple[Node | None, int]:
    """Offsets have no sign, so the least that an index can be may go into the base. Gives that."""
    graph = lowerer.graph
    is_signed = index.opcode != Op.ZEXT
    if index.opcode == Op.ZEXT or index.opcode == Op.SEXT:
        index = index.operands[0]
    width = index.type.element.width
    if not 0 < scale < 1 << 31:
        return None, 0
    if index.opcode == Op.AGGREGATE and is_signed:
        return _listed_offsets(graph, index, scale)
    if width not in (8, 16, 32, 64) or width > graph.width:
        return None, 0
    known = known_bits(index)
    least = min(known.smin, 0) if is_signed else 0
    greatest = known.smax if is_signed else known.umax
    wide = max(_width_for(graph, (greatest - least) * scale), width)
    if wide == graph.width:  # Then the sum wraps round as it should.
        least = 0
    else:
        is_signed = False
    type = index.type.with_scalar(int_type(wide))
    if not graph.vector_pieces(type):
        return None, 0
    part = chunk_type(graph, type, wide)
    chunks: list[Node] = []
    for first in range(0, type.count, part.count):
        lanes = part_at(graph, lowerer.value(index), first, part)
        if least:
            lanes = graph.vectors.emit("vsub.vx", lanes.type, [lanes, least])
        chunks.append(_scaled(graph, lanes, part, scale, is_signed))
    return concatenate(graph, type, chunks), least


def _width_for(graph: Graph, offset: int) -> int:
    return min(1 << (max(offset.bit_length(), 8) - 1).bit_length(), graph.width)


def _listed_offsets(graph: Graph, index: Value, scale: int) -> tuple[Node | None, int]:
    numbers = [each.signed for each in index.operands if isinstance(each, ConstantInt)]
    if len(numbers) < index.type.count:
        return None, 0
    least = min(min(numbers), 0)
    element = int_type(_width_for(graph, (max(numbers) - least) * scale))
    type = index.type.with_scalar(element)
    if not graph.vector_pieces(type):
        return None, 0
    lanes = [graph.constant(element, (each - least) * scale) for each in numbers]
    return from_lanes(graph, type, lanes), least


def _scaled(graph: Graph, lanes: Node, type: Type, scale: int, is_signed: bool) -> Node:
    emit = graph.vectors.emit
    width = lanes.type.element.width
    growth = type.element.width // width
    if growth == 2 and 1 < scale < 1 << width - 1:
        return emit("vwmul.vx" if is_signed else "vwmulu.vx", lanes.type, [lanes, scale])
    if growth > 1:
        lanes = emit(f"v{'s' if is_signed else 'z'}ext.vf{growth}", type, [lanes])
    if not is_power_of_two(scale):
        return emit("vmul.vx", type, [lanes, scale])
    return lanes if scale == 1 else emit("vsll.vi", type, [lanes, log2(scale)])
