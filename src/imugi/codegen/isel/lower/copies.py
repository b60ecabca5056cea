"""memcpy, memmove and memset: loads and stores when short, else vectors or calls."""

from __future__ import annotations

from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import Node
from imugi.ir.types import I8, I32, VOID, int_type
from imugi.isa.operations import Dag
from imugi.support.bits import common_alignment, log2, mask
from imugi.support.errors import InputError


def alignment_at(graph: Graph, address: Node, given: int) -> int:
    """A slot's alignment is ours to raise, if that makes copying quicker."""
    slot = address.slot
    if slot is None or slot.is_fixed or slot is graph.function.outgoing:
        return given
    if graph.optimises and slot.size >= graph.machine.word_size:
        slot.alignment = max(slot.alignment, graph.machine.word_size)
    return max(given, common_alignment(slot.alignment, address.value))


def _pieces(graph: Graph, size: Node, alignment: int, limit: int) -> list[tuple[int, int]] | None:
    """Offsets and sizes, if there are few enough."""
    widest = graph.machine.word_size
    if not graph.machine.target.allows_unaligned:
        widest = min(widest, alignment)
    if size.op != Dag.CONSTANT or not 0 <= size.value <= widest * limit:
        return None
    pieces: list[tuple[int, int]] = []
    offset = 0
    while offset < size.value:
        pieces.append((offset, min(widest, 1 << log2(size.value - offset))))
        offset += pieces[-1][1]
    return pieces if len(pieces) <= limit else None


def copy_memory(
    graph: Graph, name: str, to: Node, source: Node, size: Node, alignment: int, marks: int
) -> None:
    """`name` is that of the intrinsic. For "memset", `source` is the byte."""
    is_forced = name.endswith(".inline")
    is_fill = name.startswith("memset")
    limit = (4 if graph.is_small else 8) * (2 if is_fill else 1)
    pieces = _pieces(graph, size, alignment, 1 << 16 if is_forced else limit)
    if graph.has_vectors and not marks:
        from imugi.codegen.vector.copies import copy_with_vectors

        count = -1 if pieces is None else len(pieces)
        if copy_with_vectors(graph, name, to, source, size, alignment, count):
            return
    if pieces is None:
        if is_forced:
            raise InputError(f"llvm.{name} needs a constant size of at most 65536 words")
        call_library(
            graph, name, VOID, [to, graph.resize(source, I32) if is_fill else source, size]
        )
        return
    pattern = _repeated(graph, source, pieces[0][1]) if is_fill and pieces else source
    loaded: list[tuple[int, Node]] = []
    for index, (offset, length) in enumerate(pieces):
        type = int_type(8 * length)
        if is_fill:
            loaded.append((offset, graph.resize(pattern, type)))
        else:
            at = offset_address(graph, source, offset)
            loaded.append((offset, load(graph, type, at, length, marks)))
        if name != "memmove" or index == len(pieces) - 1:  # memmove reads all before it writes.
            for place, value in loaded:
                store(graph, value, offset_address(graph, to, place), value.type.width // 8, marks)
            loaded = []


def _repeated(graph: Graph, byte: Node, count: int) -> Node:
    assert byte.type is I8
    word = graph.resize(byte, graph.word)
    if byte.op == Dag.CONSTANT or count == 1 or graph.table.is_legal(Dag.MUL):
        return graph.with_number(Dag.MUL, word, mask(8 * count) // 255)
    for step in range(log2(count)):
        word = graph.binary(Dag.OR, word, graph.with_number(Dag.SHL, word, 8 << step))
    return word
