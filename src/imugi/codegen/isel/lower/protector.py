"""The stack protector: which functions get a guard, what lies next to it, and its check.

The guard lies between the saved registers and the locals. Arrays come straight below it, so one
that overflows reaches the guard before any other variable.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.codegen.emit.symbols import flag_text
from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.messages import number_attribute
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, VOID, Kind, Type
from imugi.isa.operations import Dag
from imugi.mir.code import UNREACHABLE, MachineInstruction
from imugi.support.bits import to_signed


class Risk:
    """How likely a local is to be overrun. The likeliest lie nearest to the guard."""

    LARGE_BUFFER: Final = 0  # It holds an array of bytes, of at least the buffer size.
    LARGE_ARRAY: Final = 1
    SMALL_ARRAY: Final = 2
    ADDRESS_TAKEN: Final = 3
    NONE: Final = 4


def risk_of(graph: Graph, alloca: Instruction) -> int:
    attributes = graph.function.source.attributes.function
    large = number_attribute(attributes, "stack-protector-buffer-size", 8, 0xFFFFFFFF)
    count = alloca.operands[0]
    if not isinstance(count, ConstantInt) or count.unsigned >= max(large, 2):
        return Risk.LARGE_BUFFER
    risk = _risk_of_type(graph, alloca.subtype, large)
    if count.unsigned > 1:
        return min(risk, Risk.SMALL_ARRAY)
    if risk == Risk.NONE and not all(
        [_only_accesses(graph, u, alloca) for u in alloca.users_view()]
    ):
        return Risk.ADDRESS_TAKEN
    return risk


def _risk_of_type(graph: Graph, type: Type, large: int) -> int:
    if type.kind != Kind.ARRAY:
        return min([_risk_of_type(graph, each, large) for each in type.fields], default=Risk.NONE)
    element = type.element
    while element.kind == Kind.ARRAY:
        element = element.element
    own = Risk.SMALL_ARRAY
    if graph.layout.size_of(type) >= large:
        own = Risk.LARGE_BUFFER if element is I8 else Risk.LARGE_ARRAY
    return min(own, _risk_of_type(graph, element, large))


def _only_accesses(graph: Graph, user: Instruction, alloca: Instruction) -> bool:
    if user.opcode == Op.LOAD or (user.opcode == Op.STORE and user.operands[0] is not alloca):
        type = user.type if user.opcode == Op.LOAD else user.operands[0].type
        if type.holds_scalable and not alloca.subtype.holds_scalable:
            return False
        return graph.layout.store_size(type) <= graph.layout.size_of(alloca.subtype)
    return is_lifetime_marker(user)


def needs_guard(graph: Graph, function: Function, allocas: list[Instruction]) -> bool:
    if function.has_attribute("naked"):
        return False
    if function.has_attribute("sspreq"):
        return True
    if function.has_attribute("sspstrong"):
        return any([risk_of(graph, each) != Risk.NONE for each in allocas])
    if function.has_attribute("ssp"):
        return any([risk_of(graph, each) == Risk.LARGE_BUFFER for each in allocas])
    return False


def guard_value(graph: Graph) -> Node:
    module = graph.symbols.module
    if flag_text(module, "stack-protector-guard") == "tls":
        register = graph.machine.registers.number(
            flag_text(module, "stack-protector-guard-reg") or "x4"
        )
        offset = to_signed(module.flag("stack-protector-guard-offset"), 32)
        address = offset_address(graph, graph.read_register(register, graph.word), offset)
    else:
        name = flag_text(module, "stack-protector-guard-symbol") or "__stack_chk_guard"
        address = graph.symbol(graph.symbols.external(name))
    return load(graph, graph.word, address, graph.machine.word_size, Mark.VOLATILE)


def place_guard(graph: Graph) -> None:
    """The slots that are made after this are laid out below it, in the order of their making."""
    size = graph.machine.word_size
    slot = graph.function.guard = graph.function.new_slot(size, size)
    store(graph, guard_value(graph), graph.frame(slot), size, Mark.VOLATILE)


def check_guard(graph: Graph) -> None:
    slot = graph.function.guard
    if slot is None:
        return
    kept = load(graph, graph.word, graph.frame(slot), slot.size, Mark.VOLATILE)
    frequency = graph.block.frequency
    intact = graph.side_block(frequency)
    smashed = graph.side_block(frequency / 1e6)
    graph.branch(graph.compare(Dag.EQ, kept, guard_value(graph)))
    graph.add_edge(intact, intact.frequency, NO_NODES)
    graph.add_edge(smashed, smashed.frequency, NO_NODES)
    graph.enter(smashed)
    call_library(graph, "__stack_chk_fail", VOID, [])
    graph.emit(MachineInstruction(UNREACHABLE, [], []), NO_NODES)
    graph.enter(intact)
