"""Allocas, and the slots that those with separate lifetimes share."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import lowered_type
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, Kind, Type
from imugi.isa.operations import Dag

_MOST_SHARED: Final = 256  # The largest are worth it, and the search is quadratic.


def is_static(alloca: Instruction) -> bool:
    return alloca.block is alloca.function.entry and alloca.operands[0].opcode == Op.INT


def static_object(graph: Graph, size: int, alignment: int) -> Node:
    """The address of a new slot. One aligned beyond the stack is found inside a larger slot."""
    natural = graph.machine.convention.stack_alignment
    if alignment <= natural:
        return graph.frame(graph.function.new_slot(size, alignment))
    slot = graph.function.new_slot(size + alignment - natural, natural)
    return graph.with_number(Dag.AND, graph.frame(slot, alignment - natural), -alignment)


def _static_size(graph: Graph, alloca: Instruction) -> int:
    count = alloca.operands[0]
    assert isinstance(count, ConstantInt)
    return _element_size(graph, alloca) * count.unsigned


def _element_size(graph: Graph, alloca: Instruction) -> int:
    for type in [alloca.subtype, *alloca.subtype.fields]:
        if type.scalable or type.kind == Kind.TARGET:
            lowered_type(graph, type)
    return graph.layout.size_of(alloca.subtype)


def lower_static_allocas(lowerer: Lowerer, allocas: list[Instruction], may_share: bool) -> None:
    graph = lowerer.graph
    natural = graph.machine.convention.stack_alignment
    sizes = {each: max(_static_size(graph, each), 1) for each in allocas}
    candidates = [
        each for each in allocas if may_share and each.alignment <= natural and _has_markers(each)
    ]
    candidates.sort(key=lambda each: -sizes[each])
    hosts = _share(lowerer.function, candidates[:_MOST_SHARED]) if len(candidates) > 1 else {}
    for alloca in allocas:
        if alloca not in hosts:
            lowerer.define(alloca, static_object(graph, sizes[alloca], alloca.alignment))
    for alloca in allocas:
        address = lowerer.value(hosts.get(alloca, alloca))
        lowerer.define(alloca, address)
        if address.slot is not None:
            address.slot.alignment = max(address.slot.alignment, alloca.alignment)
            graph.function.variables[alloca] = address.slot


def _has_markers(alloca: Instruction) -> bool:
    return any(user.intrinsic == "lifetime.start" for user in alloca.users_view())


def _share(function: Function, allocas: list[Instruction]) -> dict[Instruction, Instruction]:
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
            if not (conflicts & bit or alive_with[bit] & members):
                hosts[alloca] = host
                break
        host = hosts.get(alloca, alloca)
        members, conflicts = groups.get(host, (0, 0))
        groups[host] = (members | bit, conflicts | alive_with[bit])
    return hosts


def lower_dynamic_alloca(lowerer: Lowerer, alloca: Instruction) -> Node:
    graph = lowerer.graph
    pointer = graph.machine.registers.stack_pointer
    size = graph.with_number(
        Dag.MUL, lowerer.word(alloca.operands[0]), _element_size(graph, alloca)
    )
    alignment = max(alloca.alignment, graph.machine.convention.stack_alignment)
    lowered = graph.binary(Dag.SUB, graph.read_register(pointer, graph.word), size)
    address = graph.with_number(Dag.AND, lowered, -alignment)
    graph.write_register(pointer, address)
    return address


def needs_stack_guard(function: Function, allocas: list[Instruction]) -> bool:
    if function.has_attribute("sspreq"):
        return True
    is_strong = function.has_attribute("sspstrong")
    if not is_strong and not function.has_attribute("ssp"):
        return False
    for alloca in allocas:
        count = alloca.operands[0]
        if (
            not isinstance(count, ConstantInt)
            or count.unsigned > 1
            or _has_buffer(alloca.subtype, is_strong)
        ):
            return True
        if is_strong and not all(_only_accesses(user, alloca) for user in alloca.users_view()):
            return True
    return False


def _has_buffer(type: Type, is_strong: bool) -> bool:
    if type.kind == Kind.ARRAY:
        return is_strong or (type.element is I8 and type.count >= 8)
    return any(_has_buffer(field, is_strong) for field in type.fields)


def _only_accesses(user: Instruction, alloca: Instruction) -> bool:
    is_store = user.opcode == Op.STORE and user.operands[0] is not alloca
    return is_store or user.opcode == Op.LOAD or is_lifetime_marker(user)
