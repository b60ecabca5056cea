"""Passes a local function the values that it would load from a pointer, instead of the pointer.

The loads move into the callers. That needs each to be safe there, and to see the same memory.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.call_graph import CallGraph
from imugi.analysis.global_uses import GlobalUses
from imugi.analysis.machine_costs import MachineCosts
from imugi.analysis.memory.effects import always_continues, may_write_memory
from imugi.analysis.memory.pointers import constant_offset, is_dereferenceable
from imugi.analysis.memory.queries import AliasAnalysis, location_of
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, Type, array_type
from imugi.ir.value import Value
from imugi.passes.registry import module_pass
from imugi.support.bits import common_alignment
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.signature import can_change_signature, change_call, change_signature

_PROMOTED: Final = Statistic("argpromotion", "Pointer arguments promoted")
_MOST_PARTS: Final = 2
_LONGEST_SEARCH: Final = 500  # Instructions between the entry and the loads.


@final
class _LoadedField:
    """The loads of one type at one offset."""

    def __init__(self, offset: int, type: Type) -> None:
        self.offset = offset
        self.type = type
        self.loads: list[Instruction] = []
        self.alignment = 0  # Known to hold on entry; 0 if the load may not even be safe there.


@module_pass("argpromotion", "Passes loaded values instead of pointers to them.")
def promote_arguments(module: Module) -> None:
    uses = GlobalUses(module)
    graph = CallGraph(module)
    for component in graph.components:
        function = component[0]
        if graph.is_recursive(function) or not can_change_signature(function, uses):
            continue
        calls = uses.calls(function)
        if not calls or any(call.function.has_attribute("optnone") for call in calls):
            continue
        room = MachineCosts.of(function).argument_registers - len(function.arguments)
        promoted: dict[Argument, list[_LoadedField]] = {}
        for argument in function.arguments:
            parts = _find_parts(argument) if argument.type.is_pointer else []
            if parts and len(parts) - 1 <= max(room, 0) and _can_move(argument, parts, calls):
                promoted[argument] = parts
                room -= len(parts) - 1
        if promoted:
            _promote(function, promoted, calls)


def _find_parts(argument: Argument) -> list[_LoadedField]:
    """Empty unless the pointer is only loaded from, at a few constant offsets."""
    layout = argument.function.module.layout
    parts: dict[int, _LoadedField] = {}
    pending: list[tuple[Value, int]] = [(argument, 0)]
    while pending:
        pointer, offset = pending.pop()
        for user in pointer.users_view():
            step = constant_offset(user, layout)
            if step is not None:
                pending.append((user, offset + step))
                continue
            type = user.type
            is_scalar = type.is_int or type.is_float or type.is_pointer
            if user.opcode != Op.LOAD or not user.is_simple or not is_scalar or offset < 0:
                return []
            part = parts.setdefault(offset, _LoadedField(offset, type))
            if part.type is not type or len(parts) > _MOST_PARTS:
                return []
            part.loads.append(user)
    return [parts[offset] for offset in sorted(parts)]


def _can_move(argument: Argument, parts: list[_LoadedField], calls: list[Instruction]) -> bool:
    function = argument.function
    layout = function.module.layout
    instruction = function.entry.first
    while instruction is not None:
        for part in parts:
            if instruction.opcode == Op.LOAD and instruction in part.loads:
                part.alignment = max(part.alignment, instruction.alignment)
        instruction = instruction.next if always_continues(instruction) else None
    for part in parts:
        if part.alignment and not argument.attributes.has("byval"):
            continue
        part.alignment = min([load.alignment for load in part.loads])
        span = array_type(I8, part.offset + layout.store_size(part.type))
        if common_alignment(part.alignment, part.offset) != part.alignment:
            return False
        for call in calls:
            if not is_dereferenceable(call.operands[argument.index], span, part.alignment, layout):
                return False
    aliases = AliasAnalysis(function)
    return all(_sees_entry_memory(load, aliases) for part in parts for load in part.loads)


def _sees_entry_memory(load: Instruction, aliases: AliasAnalysis) -> bool:
    location = location_of(load)
    budget = _LONGEST_SEARCH
    seen: set[Block] = set()
    pending = [load]
    while pending:
        start = pending.pop()
        instruction: Instruction | None = start
        while instruction is not None:
            budget -= 1
            if budget < 0:
                return False
            if may_write_memory(instruction) and aliases.may_modify(instruction, location):
                return False
            instruction = instruction.previous
        for source in start.block.preds:
            if source not in seen:
                seen.add(source)
                pending.append(source.terminator)
    return True


def _promote(
    function: Function, promoted: dict[Argument, list[_LoadedField]], calls: list[Instruction]
) -> None:
    _PROMOTED.add(len(promoted))
    old = function.arguments
    parameters: list[Argument] = []
    for argument in old:
        if argument not in promoted:
            parameters.append(argument)
        for part in promoted.get(argument, []):
            parameters.append(Argument(function, -1, part.type))
            for load in part.loads:
                load.replace_all_uses_with(parameters[-1])
                erase_with_operands(load)
    sources = [parameter.index for parameter in parameters]
    change_signature(function, parameters, function.return_type)
    for call in calls:
        builder = Builder(call)
        values: list[Value] = []
        for argument, value in zip(old, call.arguments, strict=True):
            if argument not in promoted:
                values.append(value)
            for part in promoted.get(argument, []):
                address = builder.offset(value, part.offset)
                values.append(builder.load(part.type, address, part.alignment))
        change_call(call, values, sources)
