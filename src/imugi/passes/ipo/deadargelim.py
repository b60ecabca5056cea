"""Removes the arguments and results of local functions that nothing needs.

Each is dead until shown live. One that only feeds another such argument or result, as in a
recursive call, is live only if that one is.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.global_uses import GlobalUses
from imugi.analysis.memory.effects import DEMANDS_A_VALUE
from imugi.analysis.symbol_traits import are_understood, is_opaque
from imugi.ir.constants import const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import TOKEN, VOID
from imugi.ir.value import Value
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic
from imugi.transform.debug_variables import forget_value
from imugi.transform.signature import (
    MAX_ARGUMENTS,
    can_change_signature,
    change_call,
    change_signature,
)

_REMOVED: Final = Statistic("deadargelim", "Arguments and results removed")
_HAS_MEANING_UNUSED: Final = ("byval", "inalloca", "preallocated", "swifterror", "returned", "sret")


@module_pass("deadargelim", "Removes unused arguments and results.")
def remove_dead_arguments(module: Module) -> None:
    uses = GlobalUses(module)
    changeable = [each for each in module.definitions if can_change_signature(each, uses)]
    live = _find_live(changeable, uses)
    for function in changeable:
        kept = [argument for argument in function.arguments if argument in live]
        result = function.return_type if function in live else VOID
        dropped = len(function.arguments) - len(kept) + (result is not function.return_type)
        if dropped:
            _REMOVED.add(dropped)
            sources = [argument.index for argument in kept]
            change_signature(function, kept, result)
            for call in uses.calls(function):
                change_call(call, [call.operands[source] for source in sources], sources)
    changed = set(changeable)
    for function in module.definitions:
        if function.is_exact and function not in changed and not uses.is_in_musttail(function):
            _stop_passing_unused(function, uses)


def _find_live(functions: list[Function], uses: GlobalUses) -> set[Value]:
    """The live arguments. A function stands for its result."""
    candidates = set(functions)
    needs: dict[Value, list[Value]] = {}  # What is live if the key is.
    pending: list[Value] = []
    for function in functions:
        for argument in function.arguments:
            if not _note_uses(argument, argument, candidates, needs):
                pending.append(argument)
        for call in uses.calls(function):
            if not _note_uses(call, function, candidates, needs):
                pending.append(function)
                break
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live:
            live.add(value)
            pending += needs.get(value, [])
    return live


def _note_uses(
    value: Value, slot: Value, candidates: set[Function], needs: dict[Value, list[Value]]
) -> bool:
    """Notes the slots that `value` feeds. False if it has any other use."""
    for user in value.users_view():
        callee = user.called_function
        if user.opcode == Op.RET and user.function in candidates:
            needs.setdefault(user.function, []).append(slot)
        elif callee is not None and callee in candidates:
            for argument in callee.arguments:
                if user.operands[argument.index] is value:
                    needs.setdefault(argument, []).append(slot)
        else:
            return False
    return True


def _may_edit(call: Instruction) -> bool:
    is_plain = are_understood(call.attributes) and not call.details.bundles
    return is_plain and not call.function.has_attribute("optnone")


def _stop_passing_unused(function: Function, uses: GlobalUses) -> None:
    """Others may call it, so its signature stays, but its known callers need not compute these."""
    calls = [call for call in uses.calls(function) if _may_edit(call)]
    if not calls or is_opaque(function) or not are_understood(function.attributes):
        return
    for argument in function.arguments[:MAX_ARGUMENTS]:
        index = argument.index
        if argument.use_count or argument.type is TOKEN:
            continue
        if any([argument.attributes.has(name) for name in _HAS_MEANING_UNUSED]):
            continue
        forget_value(argument)
        relaxed = argument.attributes.without(DEMANDS_A_VALUE)
        function.attributes = function.attributes.with_parameter(index, relaxed)
        for call in calls:
            attributes = call.attributes.parameter(index)
            if not any([attributes.has(name) for name in _HAS_MEANING_UNUSED]):
                relaxed = attributes.without(DEMANDS_A_VALUE)
                call.attributes = call.attributes.with_parameter(index, relaxed)
                call.set_operand(index, const_poison(argument.type))
