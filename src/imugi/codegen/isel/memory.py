"""Loads and stores of any type and alignment, as legal ones."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extend_in_register
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.values import join_lanes, lowered_type, member_types, split_lanes
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDValue
from imugi.ir.types import VOID, Type, int_type
from imugi.isa.operations import Dag
from imugi.support.bits import common_alignment, log2, to_signed

_LOADS: Final = [Dag.LOAD8, Dag.LOAD16, Dag.LOAD32, Dag.LOAD64]


def offset_address(graph: Graph, address: Node, offset: int) -> Node:
    return graph.with_number(Dag.ADD, address, offset) if offset else address


def scaled_index(graph: Graph, index: Node, type: Type, size: int) -> Node:
    """The index times a size or an offset that the layout gives for the type."""
    if not type.holds_scalable:
        return graph.with_number(Dag.MUL, index, size)
    from imugi.codegen.vector.scalable import times_vscale

    if index.op == Dag.CONSTANT:
        return times_vscale(graph, index.value * size)
    return graph.binary(Dag.MUL, index, times_vscale(graph, size))


def _member_address(graph: Graph, type: Type, address: Node, offset: int) -> Node:
    if not type.holds_scalable:
        return offset_address(graph, address, offset)
    return graph.binary(Dag.ADD, address, scaled_index(graph, graph.number(1), type, offset))


def nontemporal_domain(access: Instruction) -> int:
    """0 for an ordinary access, and 1 for one that names no domain."""
    if access.get_metadata("nontemporal") is None:
        return 0
    domain = access.get_metadata("riscv-nontemporal-domain")
    first = domain.operands[0] if domain is not None and domain.operands else None
    number = first.value if isinstance(first, MDValue) else None
    return number.signed if isinstance(number, ConstantInt) else 1


def _reachable(graph: Graph, address: Node) -> Node:
    """The address, with a far offset split so that the access takes the low part."""
    if address.op != Dag.ADD or address.operands[1].op != Dag.CONSTANT:
        return address
    base, offset = address.operands
    field = graph.machine.offsets
    if field.fits(offset.value) or address.marks & Mark.FEEDS_PHI:
        return address
    low = to_signed(offset.value, field.width)
    if field.fits(offset.value - field.highest):
        low = offset.value - field.highest
    near = graph.raw(Dag.ADD, graph.word, [base, graph.number(offset.value - low)])
    return graph.raw(Dag.ADD, graph.word, [near, graph.number(low)]) if low else near


def _piece_size(graph: Graph, left: int, alignment: int) -> int:
    size = min(1 << log2(left), graph.machine.word_size)
    return size if graph.machine.target.allows_unaligned else min(size, alignment)


def _is_packed(graph: Graph, type: Type) -> bool:
    """Is it a vector whose lanes do not lie as an array's would?"""
    element = type.element
    return type.is_vector and graph.layout.size_in_bits(element) != 8 * graph.layout.size_of(
        element
    )


def _is_direct(graph: Graph, type: Type, alignment: int) -> bool:
    is_aligned = 8 * alignment >= type.width or graph.machine.target.allows_unaligned
    return is_aligned and graph.is_legal_type(type) and graph.machine.registers.float_width > 0


def load(graph: Graph, type: Type, address: Node, alignment: int, marks: int = 0) -> Node:
    type = lowered_type(graph, type)
    if type.is_int:
        return _load_integer(graph, type, address, alignment, marks)
    if type.is_float:
        if _is_direct(graph, type, alignment):
            return graph.make(Dag.LOAD, type, [_reachable(graph, address)], marks)
        return graph.bitcast(load(graph, int_type(type.width), address, alignment, marks), type)
    if graph.vector_pieces(type):
        from imugi.codegen.vector.moves.accesses import VectorAccess, load_value

        return load_value(graph, type, VectorAccess(address, alignment, marks))
    if _is_packed(graph, type):
        whole = int_type(graph.layout.size_in_bits(type))
        return split_lanes(graph, load(graph, whole, address, alignment, marks), type)
    members: list[Node] = []
    for index, member in enumerate(member_types(type)):
        offset = graph.layout.offset_of(type, index)
        at = _member_address(graph, type, address, offset)
        members.append(load(graph, member, at, common_alignment(alignment, offset), marks))
    return graph.bundle(type, members)


def _load_integer(graph: Graph, type: Type, address: Node, alignment: int, marks: int) -> Node:
    size = (type.width + 7) >> 3
    word_size = graph.machine.word_size
    words = [graph.number(0)] * graph.word_count(type)
    offset = 0
    while offset < size:
        piece = _piece_size(graph, size - offset, common_alignment(alignment, offset))
        op = _LOADS[log2(piece)]
        if piece == 4 and word_size == 8 and offset + piece == size:
            op = Dag.LOAD32S
        at = _reachable(graph, offset_address(graph, address, offset))
        loaded = graph.make(op, graph.word, [at], marks)
        index = offset // word_size
        if offset % word_size:
            shifted = graph.with_number(Dag.SHL, loaded, offset % word_size * 8)
            loaded = graph.binary(Dag.OR, words[index], shifted)
        words[index] = loaded
        offset += piece
    return graph.from_words(type, words)


def store(graph: Graph, value: Node, address: Node, alignment: int, marks: int = 0) -> None:
    type = value.type
    if type.is_int:
        _store_integer(graph, value, address, alignment, marks)
    elif type.is_float:
        if value.op == Dag.FROM_BITS:
            bits = graph.resize(value.operands[0], int_type(type.width))
            _store_integer(graph, bits, address, alignment, marks)
        elif _is_direct(graph, type, alignment):
            graph.make(Dag.STORE, VOID, [_reachable(graph, address), value], marks)
        else:
            _store_integer(graph, graph.bits_of(value), address, alignment, marks)
    elif graph.vector_pieces(type):
        from imugi.codegen.vector.moves.accesses import VectorAccess, store_value

        store_value(graph, value, VectorAccess(address, alignment, marks))
    elif _is_packed(graph, type):
        _store_integer(graph, join_lanes(graph, value), address, alignment, marks)
    else:
        for index, member in enumerate(value.parts):
            offset = graph.layout.offset_of(type, index)
            at = _member_address(graph, type, address, offset)
            store(graph, member, at, common_alignment(alignment, offset), marks)


def _store_integer(graph: Graph, value: Node, address: Node, alignment: int, marks: int) -> None:
    width = value.type.width
    size = (width + 7) >> 3
    word_size = graph.machine.word_size
    words = graph.words_of(value)
    if width & 7:
        words = [*words[:-1], extend_in_register(graph, words[-1], width % graph.width, False)]
    offset = 0
    while offset < size:
        piece = _piece_size(graph, size - offset, common_alignment(alignment, offset))
        word = words[offset // word_size]
        if offset % word_size:
            word = graph.with_number(Dag.LSHR, word, offset % word_size * 8)
        if word.op == Dag.CONSTANT:
            word = graph.number(to_signed(word.value, 8 * piece))
        at = _reachable(graph, offset_address(graph, address, offset))
        graph.make(Dag.STORE8 + log2(piece), VOID, [at, word], marks)
        offset += piece
