"""Masked vector accesses, a lane at a time. A lane that is off uses a spare slot instead."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.calls import temporary
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.predicated import active_lanes
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import Node
from imugi.ir.constants import is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.types import I32
from imugi.isa.operations import Dag
from imugi.support.bits import common_alignment
from imugi.support.errors import InputError

# The operands of each: data, pointer, stride, mask, length, and the rest for lanes that are off.
ACCESS_FORMS: Final = {
    "load": "p",
    "store": "dp",
    "masked.load": "pmr",
    "masked.store": "dpm",
    "masked.gather": "pmr",
    "masked.scatter": "dpm",
    "masked.expandload": "pmr",
    "masked.compressstore": "dpm",
    "vp.load": "pml",
    "vp.load.ff": "pml",
    "vp.store": "dpml",
    "vp.gather": "pml",
    "vp.scatter": "dpml",
    "experimental.vp.strided.load": "psml",
    "experimental.vp.strided.store": "dpsml",
}
PACKING_ACCESSES: Final = ("masked.expandload", "masked.compressstore")


@final
class AccessOperands:
    def __init__(self, graph: Graph, instruction: Instruction, name: str) -> None:
        form = ACCESS_FORMS[name]
        given = dict(zip(form, instruction.operands))
        self.pointer = given["p"]
        self.data = given.get("d")
        self.stride = given.get("s")
        self.mask = given.get("m")
        self.length = given.get("l")
        rest = given.get("r")
        self.rest = None if rest is None or is_undefined(rest) else rest
        type = instruction.type if self.data is None else self.data.type
        self.type = type.fields[0] if name == "vp.load.ff" else type
        self.alignment = instruction.alignment
        if instruction.is_call:
            stated = instruction.parameter_attributes(form.index("p"), "align").number("align")
            is_vp = "vp." in name  # For these, saying nothing promises the usual alignment.
            self.alignment = stated or (
                graph.layout.alignment_of(self.type.element) if is_vp else 1
            )


def lower_masked_access(lowerer: Lowerer, call: Instruction, name: str) -> Node:
    """`name` is a key of `ACCESS_FORMS`."""
    graph = lowerer.graph
    given = AccessOperands(graph, call, name)
    base = lowerer.value(given.pointer)
    element = given.type.element
    size = graph.layout.size_of(element)
    if 8 * size != graph.layout.size_in_bits(element) and not base.type.is_vector:
        raise InputError(f"a masked access of packed {element} lanes is not supported")
    alignment = common_alignment(given.alignment, size)
    spare = temporary(graph, element)
    length = None if given.length is None else lowerer.word(given.length)
    if length is not None and name == "vp.load.ff":  # It may always stop after the first lane.
        length = graph.with_number(Dag.UMIN, length, 1)
    assert given.mask is not None
    source = given.data or given.rest
    values = [] if source is None else lowerer.value(source).parts
    lanes: list[Node] = []
    for index, is_on in enumerate(active_lanes(lowerer, lowerer.value(given.mask), length)):
        address = base
        if base.type.is_vector:
            address = base.parts[index]
        elif given.stride is not None:
            base = graph.binary(Dag.ADD, base, lowerer.word(given.stride, True))
        elif name in PACKING_ACCESSES:  # The lanes that are on lie side by side.
            base = graph.binary(Dag.ADD, base, graph.with_number(Dag.MUL, is_on, size))
        else:
            address = offset_address(graph, base, index * size)
        address = graph.select(is_on, address, spare)
        if given.data is not None:
            store(graph, values[index], address, alignment)
        else:
            lane = load(graph, element, address, alignment)
            lanes.append(graph.select(is_on, lane, values[index]) if values else lane)
    if given.data is not None:
        return graph.number(0)
    made = graph.bundle(given.type, lanes)
    if length is not None and name == "vp.load.ff":
        return graph.bundle(call.type, [made, graph.resize(length, I32)])
    return made
