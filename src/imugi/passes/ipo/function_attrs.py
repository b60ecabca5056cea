"""Infers what functions do, from their bodies, and says so in attributes.

Functions that call each other are taken together, callees before callers. Within such a group,
a property is assumed of the calls between its members, and holds if nothing else breaks it. Only
an exact definition counts: the linker may swap any other for one that was optimised differently.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.call_graph import CallGraph
from imugi.analysis.cfg.block_order import back_edge_targets
from imugi.analysis.memory.captures import is_captured
from imugi.analysis.memory.effects import (
    argument_effect,
    call_effects,
    is_volatile,
    may_read_memory,
    may_write_memory,
)
from imugi.analysis.memory.pointers import is_fresh_memory, underlying_objects
from imugi.analysis.symbol_traits import is_opaque
from imugi.ir.attributes import AttributeSet, Effect, spell_memory_effects
from imugi.ir.constants import is_null, is_undefined
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op, Ordering
from imugi.ir.value import Value
from imugi.passes.registry import module_pass

_ACCESS_ATTRIBUTES: Final = ("readnone", "readonly", "writeonly")  # By `Effect` bits.
_MAX_ARGUMENTS: Final = 64
_BOTH: Final = Effect.READ | Effect.WRITE


@module_pass("function-attrs", "Infers the attributes of defined functions.")
def infer_function_attributes(module: Module) -> None:
    for component in CallGraph(module).components:
        infer_attributes(component)


def infer_attributes(group: list[Function]) -> None:
    """`group` is a component of the call graph whose callees are done."""
    members = [each for each in group if _is_transparent(each)]
    summary = _Summary(members)
    for function in members:
        for argument in function.arguments[:_MAX_ARGUMENTS]:
            if argument.type.is_pointer:
                _infer_access(argument)
        if function.return_type.is_pointer and _returns_fresh_memory(function):
            result = function.attributes.result.adding("noalias")
            function.attributes = function.attributes.with_result(result)
        attributes = summary.applied_to(function.attributes.function)
        if summary.all_calls_return and _ends(function):
            attributes = attributes.adding("willreturn")
        elif attributes.has("mustprogress") and not attributes.memory_effects & Effect.ANY_WRITE:
            attributes = attributes.adding("willreturn")
        if not any(block.terminator.opcode == Op.RET for block in function.blocks):
            attributes = attributes.adding("noreturn")
        function.attributes = function.attributes.with_function(attributes)


def _is_transparent(function: Function) -> bool:
    if not function.is_exact or is_opaque(function):
        return False
    return not any(
        each.has("inalloca") or each.has("preallocated") for each in function.attributes.parameters
    )


@final
class _Summary:
    """What a group of functions may do."""

    def __init__(self, members: list[Function]) -> None:
        self.all_calls_return = True
        self._effects = 0
        self._throws = self._frees = self._synchronises = self._recurses = False
        self._members = set(members)
        self._passed_on = 0  # The places that arguments of calls within the group point into.
        for function in members:
            for block in function.blocks:
                instruction = block.first
                while instruction is not None:
                    if (
                        Is.TERMINATOR_OR_CALL[instruction.opcode]
                        or Is.MEMORY_OR_PAD[instruction.opcode]
                    ):
                        self._note(instruction)
                    instruction = instruction.next
        self._effects |= self._passed_on & (self._effects & Effect.ARGUMENTS) * Effect.ANY_READ

    def applied_to(self, attributes: AttributeSet) -> AttributeSet:
        effects = self._effects & attributes.memory_effects
        if effects != attributes.memory_effects:
            attributes = attributes.adding("memory", spell_memory_effects(effects))
        for name, is_broken in (
            ("nounwind", self._throws),
            ("nofree", self._frees),
            ("nosync", self._synchronises),
            ("norecurse", self._recurses),
        ):
            if not is_broken and not attributes.has(name):
                attributes = attributes.adding(name)
        return attributes

    def _note(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if instruction.is_call:
            self._note_call(instruction)
        elif opcode == Op.RESUME or Is.FUNCLET_TERMINATOR[opcode]:
            self._throws = True
            self._effects |= 0 if opcode == Op.RESUME else Effect.ANYTHING
        elif opcode == Op.FENCE or opcode == Op.VA_ARG or Is.FUNCLET_PAD[opcode]:
            self._effects = Effect.ANYTHING
            self._synchronises = True
        elif Is.ACCESS[opcode] or opcode == Op.FENCE:
            pointer = instruction.operands[1 if opcode == Op.STORE else 0]
            self._effects |= _places(pointer) & _access(instruction) * Effect.ANY_READ
            if not instruction.is_simple:
                self._note_ordered(instruction)

    def _note_ordered(self, instruction: Instruction) -> None:
        self._synchronises = True
        if instruction.details.ordering > Ordering.MONOTONIC:
            self._effects = Effect.ANYTHING  # It publishes, or reveals, writes to other memory.
        if is_volatile(instruction):
            self._effects |= Effect.INACCESSIBLE
            self.all_calls_return = self.all_calls_return and instruction.opcode == Op.LOAD

    def _note_call(self, call: Instruction) -> None:
        callee = call.called_function
        is_member = callee in self._members and not call.details.bundles
        effects = 0 if is_member else call_effects(call)
        self._effects |= effects & ~Effect.ARGUMENTS
        if effects & Effect.OTHER:  # That may be an argument's memory, if its address got out.
            self._effects |= effects >> 6
        for index in range(call.argument_count):
            argument = call.operands[index]
            if not argument.type.scalar.is_pointer:
                continue
            places = _places(argument)
            if call.has_parameter_attribute(index, "byval"):
                self._effects |= places & Effect.ANY_READ
            elif is_member:
                self._passed_on |= places
            else:
                self._effects |= places & argument_effect(call, index, effects) * Effect.ANY_READ
        if is_member:
            self._recurses = True
            self.all_calls_return = False
            return
        if is_volatile(call):
            self._note_ordered(call)
        if call.opcode != Op.INVOKE or not _catches_all(call):
            self._throws = self._throws or not call.has_attribute("nounwind")
        self._frees = self._frees or not call.has_attribute("nofree")
        self._synchronises = self._synchronises or not call.has_attribute("nosync")
        self.all_calls_return = self.all_calls_return and call.has_attribute("willreturn")
        if not call.has_attribute("norecurse") and not call.has_attribute("nocallback"):
            self._recurses = True


def _catches_all(invoke: Instruction) -> bool:
    """Does every exception stop at its landing pad? If not, the search for a handler goes on."""
    pad = invoke.blocks[1].first_non_phi
    return pad.opcode == Op.LANDINGPAD and any(is_null(clause) for clause in pad.operands)


def _access(instruction: Instruction) -> int:
    reads = Effect.READ if may_read_memory(instruction) else 0
    return reads | (Effect.WRITE if may_write_memory(instruction) else 0)


def _places(pointer: Value) -> int:
    """The `Effect` bits of the memory that it may point into, as the function's callers see it."""
    places = 0
    for base in underlying_objects(pointer):
        if isinstance(base, Argument):
            places |= Effect.ARGUMENTS
        elif isinstance(base, GlobalVariable):
            places |= 0 if base.is_read_only else Effect.OTHER | Effect.ERRNO
        elif base.opcode != Op.ALLOCA:
            places |= Effect.ARGUMENTS | Effect.OTHER | Effect.ERRNO
    return places


def _infer_access(argument: Argument) -> None:
    """Marks a pointer that no later code can use, with what is done through it."""
    attributes = argument.attributes
    if attributes.has("swifterror") or attributes.has("byval"):
        return
    for captured in ("none", "address"):
        # Assuming it first lets the function pass the pointer on to itself.
        _set_attributes(argument, attributes.adding("captures", captured))
        if not is_captured(argument, by_address=captured == "none"):
            break
    else:
        _set_attributes(argument, attributes)
        return
    if captured == "none" or not attributes.has("captures"):
        attributes = argument.attributes
    access = _access_through(argument)
    if access != _BOTH and not any(attributes.has(name) for name in _ACCESS_ATTRIBUTES):
        attributes = attributes.adding(_ACCESS_ATTRIBUTES[access])
        if not access & Effect.WRITE:
            attributes = attributes.without(["writable", "initializes"])
    _set_attributes(argument, attributes)


def _set_attributes(argument: Argument, attributes: AttributeSet) -> None:
    function = argument.function
    function.attributes = function.attributes.with_parameter(argument.index, attributes)


def _access_through(argument: Argument) -> int:
    access = 0
    pointers: list[Value] = [argument]
    seen: set[Value] = set()
    while pointers and access != _BOTH:
        pointer = pointers.pop()
        for user in pointer.users_view():
            if user.is_call:
                if user.callee is pointer or user.details.bundles:
                    return _BOTH
                for index in range(user.argument_count):
                    is_itself = (
                        user.called_function is argument.function and index == argument.index
                    )
                    if user.operands[index] is pointer and not is_itself:
                        access |= argument_effect(user, index, call_effects(user))
            else:
                access |= _access(user)
            passes_on = user.intrinsic != "" if user.is_call else not Is.MEMORY_OR_PAD[user.opcode]
            if passes_on and user.type.is_pointer and user not in seen:
                seen.add(user)
                pointers.append(user)
    return access


def _ends(function: Function) -> bool:
    """Is it free of cycles?"""
    return not back_edge_targets(function)


def _returns_fresh_memory(function: Function) -> bool:
    for block in function.blocks:
        terminator = block.terminator
        if terminator.opcode == Op.RET:
            for base in underlying_objects(terminator.operands[0]):
                if is_null(base) or is_undefined(base):
                    continue
                if not is_fresh_memory(base) or is_captured(base, by_return=False):
                    return False
    return True
