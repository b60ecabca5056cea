"""Withdraws the attributes that a user's edits may have made untrue.

Attributes such as `memory(none)` are promises, and passes delete calls on their strength. Built-in
passes keep what a function does, so its promises stay true. A plug-in need not: it may add a
counter to `int square(int)`, and the optimiser would then remove the calls that it was to count.

So an edited function keeps only the promises that its new body proves. Its calls lose their own
copies of the others, and the functions that make those calls are judged in turn, since their
promises may rest on the lost ones. Attributes are only ever removed, so this ends.
"""

from __future__ import annotations

from typing import final

from imugi.analysis.call_graph import CallGraph
from imugi.analysis.memory.captures import is_captured
from imugi.analysis.memory.effects import may_throw
from imugi.analysis.memory.pointers import is_in_frame
from imugi.ir.attribute_table import FUNCTION_PROMISES, PARAMETER_PROMISES, RESULT_PROMISES
from imugi.ir.attributes import (
    AttributeList,
    AttributeSet,
    Effect,
    attribute_list,
    spell_memory_effects,
)
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.passes.ipo.function_attrs import infer_attributes


def withdraw_broken_promises(module: Module) -> None:
    """Judges the functions that were edited since they were last trusted or judged."""
    edited = [each for each in module.definitions if each.edits != each.trusted_edits]
    if edited:
        _Judge(module).run([each for each in edited if _is_whole(each)])


def _is_whole(function: Function) -> bool:
    """One that is still being built waits."""
    for block in function.blocks:
        if block.last is None or not block.last.is_terminator:
            return False
    return True


def _unmark_tail_calls(function: Function) -> None:
    """`tail` promises that the callee sees no local variable.

    A hook may now have kept the address of one, or an argument may have been replaced by it.
    """
    instructions = function.instructions
    variables: list[Value] = [each for each in instructions if each.opcode == Op.ALLOCA]
    variables.extend([each for each in function.arguments if is_in_frame(each)])
    if any([is_captured(each) for each in variables]):
        unmarked = instructions
    else:
        unmarked = _users_of_addresses(variables)
    for each in unmarked:
        if each.flags & Flag.TAIL:
            each.set_flags(each.flags & ~Flag.TAIL)


def _users_of_addresses(pointers: list[Value]) -> list[Instruction]:
    """What uses these, or a pointer that is computed from one."""
    found: dict[Instruction, None] = {}
    pending = pointers.copy()
    while pending:
        for user in pending.pop().users_view():
            if user not in found:
                found[user] = None
                if user.type.is_pointer and user.opcode != Op.LOAD:
                    pending.append(user)
    return list(found)


@final
class _Judge:
    def __init__(self, module: Module) -> None:
        self._graph = CallGraph(module)

    def run(self, edited: list[Function]) -> None:
        for function in edited:
            _unmark_tail_calls(function)
        pending = dict.fromkeys(edited)
        seen: set[Function] = set()
        while pending:
            function = pending.popitem()[0]
            old = function.attributes
            proved = self._proved(function)
            function.attributes = _weakened(old, proved)
            has_lost = function.attributes is not old
            is_first = function not in seen
            seen.add(function)
            function.edits += 1  # Its analyses may have relied on what is gone.
            for call in self._graph.call_sites(function):
                if _weaken_call(call, proved) or has_lost or (is_first and _may_pass_on(call)):
                    if _is_whole(call.function):
                        pending[call.function] = None
        for function in seen:
            function.trusted_edits = function.edits

    def _proved(self, function: Function) -> AttributeList:
        old = function.attributes
        function.attributes = attribute_list(
            old.function.without([*FUNCTION_PROMISES, "mustprogress"]),
            old.result.without(RESULT_PROMISES),
            [each.without(PARAMETER_PROMISES) for each in old.parameters],
        )
        infer_attributes([function])
        found = function.attributes
        function.attributes = old
        own = found.function
        if self._graph.is_recursive(function):
            own = own.without(["norecurse", "willreturn"])
        # These two need no exact definition: the user vouched for them, and this body keeps them.
        instructions = function.instructions
        if old.function.has("nounwind") and not any([may_throw(each) for each in instructions]):
            own = own.adding("nounwind")
        if old.function.has("noreturn") and all([each.opcode != Op.RET for each in instructions]):
            own = own.adding("noreturn")
        return found.with_function(own)


def _may_pass_on(call: Instruction) -> bool:
    """Could a promise about the caller's result rest on what this call used to give?"""
    result = call.function.attributes.result
    return call.use_count > 0 and result.without(RESULT_PROMISES) is not result


def _weaken_call(call: Instruction, proved: AttributeList) -> bool:
    old = call.attributes
    call.attributes = _weakened(old, proved)
    call.set_metadata("range", None)
    return call.attributes is not old


def _weakened(old: AttributeList, proved: AttributeList) -> AttributeList:
    own = _kept(old.function, proved.function, FUNCTION_PROMISES[1:])
    effects = own.memory_effects | proved.function.memory_effects
    if effects == Effect.ANYTHING:
        own = own.without(["memory"])
    elif effects != own.memory_effects:
        own = own.adding("memory", spell_memory_effects(effects))
    if old.function.has("willreturn") and not own.has("willreturn"):
        own = own.without(["mustprogress"])  # It may have been inferred from that.
    parameters: list[AttributeSet] = []
    for index, each in enumerate(old.parameters):
        known = proved.parameter(index)
        if known.has("readnone"):
            known = known.adding("readonly").adding("writeonly")
        parameters.append(_kept(each, known, PARAMETER_PROMISES))
    return attribute_list(own, _kept(old.result, proved.result, RESULT_PROMISES), parameters)


def _kept(old: AttributeSet, proved: AttributeSet, names: list[str]) -> AttributeSet:
    lost: list[str] = []
    for name in names:
        claim = old.get(name)
        proof = proved.get(name)
        if claim is not None and (proof is None or proof.argument not in (claim.argument, "none")):
            lost.append(name)
    return old.without(lost)
