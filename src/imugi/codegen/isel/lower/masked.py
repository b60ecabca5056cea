"""Masked vector accesses, a lane at a time. A lane that is off uses a spare slot instead."""

from __future__ import annotations

from imugi.codegen.isel.calls import temporary
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import Node
from imugi.ir.instruction import Instruction
from imugi.ir.types import VOID
from imugi.isa.operations import Dag
from imugi.support.bits import common_alignment
from imugi.support.errors import InputError


def lower_masked_access(lowerer: Lowerer, call: Instruction, name: str) -> Node:
    """`name` is load, store, gather, scatter, expandload or compressstore."""
    graph = lowerer.graph
    is_store = call.type is VOID
    arguments = [lowerer.value(each) for each in call.arguments]
    base, mask, values = arguments[1:] + arguments[:1] if is_store else arguments
    element = values.type.element
    size = graph.layout.size_of(element)
    if 8 * size != graph.layout.size_in_bits(element) and not base.type.is_vector:
        raise InputError(f"a masked access of packed {element} lanes is not supported")
    alignment = max(call.attributes.parameter(int(is_store)).number("align"), 1)
    alignment = common_alignment(alignment, size)
    spare = temporary(graph, element)
    lanes: list[Node] = []
    for index, value in enumerate(values.parts):
        is_on = extended(graph, mask.parts[index], False)
        address = base
        if base.type.is_vector:
            address = base.parts[index]
        elif name == "load" or name == "store":
            address = offset_address(graph, base, index * size)
        else:  # The lanes that are on lie side by side.
            base = graph.binary(Dag.ADD, base, graph.with_number(Dag.MUL, is_on, size))
        address = graph.select(is_on, address, spare)
        if is_store:
            store(graph, value, address, alignment)
        else:
            lanes.append(graph.select(is_on, load(graph, element, address, alignment), value))
    return graph.number(0) if is_store else graph.bundle(call.type, lanes)
