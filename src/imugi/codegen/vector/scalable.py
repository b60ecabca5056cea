"""Sizes that are multiples of `vscale`, and places on the stack for values of such sizes."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.ir.types import Type
from imugi.ir.vector_limits import BLOCK_BITS, VectorLimits
from imugi.isa.operations import Dag
from imugi.mir.code import VECTOR_BYTES
from imugi.mir.operands import UNIT_BYTES
from imugi.support.bits import align_up, log2, to_signed
from imugi.support.errors import InputError


def _limits(graph: Graph) -> VectorLimits:
    limits = graph.machine.target.vectors
    if limits is None:
        raise InputError(
            "scalable vectors need a machine with vector registers",
            detail="Add V, or one of its subsets, as with -mattr=+v.",
        )
    return limits


def times_vscale(graph: Graph, factor: int) -> Node:
    """A word. `vscale` is an eighth of `vlenb`, so the power of two in the factor is one shift."""
    limits = _limits(graph)
    factor = to_signed(factor, graph.width)
    if factor * limits.least % BLOCK_BITS:
        raise InputError(
            "`vscale` is not a whole number where vector registers may have only 32 bits",
            detail="Promise longer ones, as with -mattr=+zvl64b.",
        )
    if limits.exact or not factor:
        return graph.number(factor * limits.exact // BLOCK_BITS)
    zeros = log2(factor & -factor)
    made = graph.chosen(VECTOR_BYTES, graph.word, NO_NODES, zeros - log2(UNIT_BYTES))
    made.know(0, graph.width - (limits.greatest * (1 << zeros) // BLOCK_BITS).bit_length())
    return graph.with_number(Dag.MUL, made, factor >> zeros)


def size_of(graph: Graph, type: Type) -> Node:
    """The bytes that a value takes in an array."""
    size = graph.layout.size_of(type)
    return times_vscale(graph, size) if type.holds_scalable else graph.number(size)


def scalable_object(graph: Graph, size: int, alignment: int, natural: int) -> Node:
    """The address of `size` times `vscale` bytes. The stack is aligned to `natural`."""
    limits = _limits(graph)
    slack = max(alignment - natural, 0)
    spare = align_up(slack * 8, limits.least) // limits.least * UNIT_BYTES
    slot = graph.function.new_slot(align_up(size, UNIT_BYTES) + spare, min(alignment, natural))
    slot.is_scalable = True
    address = graph.frame(slot, slack)
    return graph.with_number(Dag.AND, address, -alignment) if slack else address


def vector_slot(graph: Graph, type: Type) -> Node:
    """The address of a new slot for a value, scalable or not."""
    layout = graph.layout
    natural = graph.machine.convention.stack_alignment
    alignment = min(layout.alignment_of(type), max(natural, 8))  # No lane needs more than 8.
    if type.holds_scalable:
        return scalable_object(graph, layout.size_of(type), alignment, natural)
    return graph.frame(graph.function.new_slot(layout.size_of(type), alignment))
