"""Allocas, and the slots that those with separate lifetimes share."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.codegen.frame.hardening import probe_step
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.protector import risk_of
from imugi.codegen.isel.memory import load, scaled_index, store
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.values import lowered_type
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Kind
from imugi.isa.operations import Dag

_MOST_SHARED: Final = 256  # The largest are worth it, and the search is quadratic.


def is_static(alloca: Instruction) -> bool:
    return alloca.block is alloca.function.entry and alloca.operands[0].opcode == Op.INT


def forced_alignment(graph: Graph) -> int:
    """What the function must align its stack pointer to, as its caller may not have; or 0."""
    attributes = graph.function.source.attributes.function
    if attributes.has("naked") or not (
        attributes.has("alignstack") or attributes.has('"stackrealign')
    ):
        return 0
    return max(attributes.number("alignstack"), graph.machine.convention.stack_alignment)


def align_stack_pointer(graph: Graph, alignment: int) -> None:
    pointer = graph.machine.registers.stack_pointer
    aligned = graph.with_number(Dag.AND, graph.read_register(pointer, graph.word), -alignment)
    graph.write_register(pointer, aligned)


def _frame_alignment(graph: Graph) -> int:
    machine = graph.machine
    return machine.word_size if forced_alignment(graph) else machine.convention.stack_alignment


def static_object(graph: Graph, size: int, alignment: int) -> Node:
    """The address of a new slot. One aligned beyond the stack is found inside a larger slot."""
    natural = _frame_alignment(graph)
    if alignment <= natural:
        return graph.frame(graph.function.new_slot(size, alignment))
    slot = graph.function.new_slot(size + alignment - natural, natural)
    return graph.with_number(Dag.AND, graph.frame(slot, alignment - natural), -alignment)


def _static_size(graph: Graph, alloca: Instruction) -> int:
    count = alloca.operands[0]
    assert isinstance(count, ConstantInt)
    return _element_size(graph, alloca) * count.unsigned


def _element_size(graph: Graph, alloca: Instruction) -> int:
    """For a scalable type, at `vscale` = 1."""
    for type in [alloca.subtype, *alloca.subtype.fields]:
        if type.kind == Kind.TARGET:
            lowered_type(graph, type)
    return graph.layout.size_of(alloca.subtype)


def _static_alloca(graph: Graph, alloca: Instruction, size: int) -> Node:
    if not alloca.subtype.holds_scalable:
        return static_object(graph, size, alloca.alignment)
    from imugi.codegen.vector.scalable import scalable_object

    return scalable_object(graph, size, alloca.alignment, _frame_alignment(graph))


def lower_static_allocas(lowerer: Lowerer, allocas: list[Instruction], may_share: bool) -> None:
    graph = lowerer.graph
    natural = _frame_alignment(graph)
    sizes = {each: max(_static_size(graph, each), 1) for each in allocas}
    candidates = [
        each
        for each in allocas
        if may_share and each.alignment <= natural and _has_markers(each)
        if not each.subtype.holds_scalable
    ]
    candidates.sort(key=lambda each: -sizes[each])
    risks: dict[Instruction, int] = {}
    if graph.function.guard is not None:
        risks = {each: risk_of(graph, each) for each in allocas}
        allocas = sorted(allocas, key=lambda each: (risks[each], -sizes[each]))
    hosts = (
        _share(lowerer.function, candidates[:_MOST_SHARED], risks) if len(candidates) > 1 else {}
    )
    for alloca in allocas:
        if alloca not in hosts:
            lowerer.define(alloca, _static_alloca(graph, alloca, sizes[alloca]))
    for alloca in allocas:
        address = lowerer.value(hosts.get(alloca, alloca))
        lowerer.define(alloca, address)
        if address.slot is not None:
            address.slot.alignment = max(address.slot.alignment, alloca.alignment)
            graph.function.variables[alloca] = address.slot
        else:
            _keep_address(graph, alloca, address)


def _has_markers(alloca: Instruction) -> bool:
    return any(user.intrinsic == "lifetime.start" for user in alloca.users_view())


def _share(
    function: Function, allocas: list[Instruction], risks: dict[Instruction, int]
) -> dict[Instruction, Instruction]:
    """For those that can move in with an earlier one, that one. Sets are bits, by index."""
    bits = {each: 1 << index for index, each in enumerate(allocas)}
    markers: dict[Block, list[tuple[int, int, bool]]] = {}
    for alloca, bit in bits.items():
        for user in alloca.users_view():
            if is_lifetime_marker(user):
                user.block.ensure_ordered()
                starts = user.intrinsic == "lifetime.start"
                markers.setdefault(user.block, []).append((user.order, bit, starts))
    for found in markers.values():
        found.sort()
    alive_with = dict.fromkeys(bits.values(), 0)  # Those that may be alive when each one starts.
    entering = {function.entry: 0}
    pending = {function.entry: None}
    while pending:
        wave = list(pending)
        pending = {}
        for block in wave:
            alive = entering[block]
            for _, bit, starts in markers.get(block, []):
                if starts:
                    alive_with[bit] |= alive
                alive = alive | bit if starts else alive & ~bit
            for successor in block.succs:
                before = entering.get(successor)
                if before is None or alive & ~before:
                    entering[successor] = alive | (before or 0)
                    pending[successor] = None
    hosts: dict[Instruction, Instruction] = {}
    groups: dict[Instruction, tuple[int, int]] = {}  # By host: its members, and their conflicts.
    for alloca, bit in bits.items():
        for host, (members, conflicts) in groups.items():
            is_alike = risks.get(host) == risks.get(alloca)
            if is_alike and not (conflicts & bit or alive_with[bit] & members):
                hosts[alloca] = host
                break
        host = hosts.get(alloca, alloca)
        members, conflicts = groups.get(host, (0, 0))
        groups[host] = (members | bit, conflicts | alive_with[bit])
    return hosts


def lower_dynamic_alloca(lowerer: Lowerer, alloca: Instruction) -> Node:
    graph = lowerer.graph
    pointer = graph.machine.registers.stack_pointer
    count = lowerer.word(alloca.operands[0])
    size = scaled_index(graph, count, alloca.subtype, _element_size(graph, alloca))
    alignment = max(alloca.alignment, graph.machine.convention.stack_alignment)
    top = graph.read_register(pointer, graph.word)
    address = graph.with_number(Dag.AND, graph.binary(Dag.SUB, top, size), -alignment)
    step = probe_step(lowerer.function)
    if step:
        _probe_down(graph, top, address, step)
    else:
        graph.write_register(pointer, address)
    _keep_address(graph, alloca, address)
    return address


def _keep_address(graph: Graph, alloca: Instruction, address: Node) -> None:
    """In code that is meant for debugging, an address that is worked out also stays in a slot."""
    if not graph.optimises or graph.function.source.has_attribute("optdebug"):
        size = graph.machine.word_size
        slot = graph.address_slots[alloca] = graph.function.new_slot(size, size)
        store(graph, address, graph.frame(slot), size)


def _probe_down(graph: Graph, top: Node, bottom: Node, step: int) -> None:
    """It touches by loading: if nothing is allocated, the word at the stack pointer is in use."""
    here = graph.begin_loop([top])[0]
    left = graph.binary(Dag.SUB, here, bottom)
    below = graph.binary(Dag.SUB, here, graph.with_number(Dag.UMIN, left, step))
    graph.write_register(graph.machine.registers.stack_pointer, below)
    load(graph, graph.word, below, graph.machine.word_size, Mark.VOLATILE)
    graph.end_loop([below], graph.compare(Dag.NE, below, bottom))
