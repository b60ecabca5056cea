"""Calls: signatures, attributes, bundles, guaranteed tail calls and inline assembly."""

from __future__ import annotations

from typing import Final

from imugi.ir.attributes import NO_ATTRIBUTES, AttributeSet
from imugi.ir.constants import InlineAsm, is_undefined
from imugi.ir.conventions import CONVENTIONS
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.limits import MAX_ALIGNMENT
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I32, METADATA, TOKEN, VOID, X86_AMX, Kind, Type, function_type
from imugi.ir.verify.attributes import check_attributes
from imugi.ir.verify.intrinsics import check_intrinsic_call
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.types import is_sized

_SINGLE_BUNDLES: Final = (
    "deopt funclet gc-transition cfguardtarget preallocated gc-live clang.arc.attachedcall "
    "ptrauth kcfi convergencectrl"
).split()
_PASSING: Final = (
    "sret byval inalloca inreg alignstack swiftself swiftasync swifterror preallocated byref"
).split()
_NOT_IN_TAIL_CONVENTIONS: Final = ["inalloca", "inreg", "swifterror", "preallocated", "byref"]


def check_call(call: Instruction, caller: Function) -> None:
    signature = call.subtype
    callee = call.callee
    count = call.argument_count
    require(signature.kind == Kind.FUNCTION and count >= 0, "a call needs a function type")
    require(callee.type.is_pointer, "only a pointer can be called")
    require(call.type is signature.element, "the result does not have the type in the signature")
    is_intrinsic = isinstance(callee, Function) and callee.intrinsic != ""
    _check_arguments(call, count, is_intrinsic)
    if call.attributes is not NO_ATTRIBUTES:
        _check_call_attributes(call, count, caller)
    if call.details.bundles:
        _check_bundles(call, count)
    if isinstance(callee, InlineAsm):
        _check_assembly(call, callee)
    elif is_intrinsic:
        assert isinstance(callee, Function)
        check_intrinsic_call(call, callee, caller)
    else:
        require(call.opcode != Op.CALLBR, "'callbr' is only for inline assembly")
        require(call.type is not TOKEN, "only an intrinsic can return a token")
        require(call.type is not X86_AMX, "only an intrinsic can return x86_amx")
    if call.flags & Flag.MUSTTAIL:
        _check_guaranteed_tail_call(call, caller)


def _check_arguments(call: Instruction, count: int, is_intrinsic: bool) -> None:
    fields = call.subtype.fields
    if count != len(fields) and (count < len(fields) or not call.subtype.variadic):
        raise Invalid(f"this passes {count} arguments to a function of type {call.subtype}")
    for index in range(count):
        type = call.operands[index].type
        if index < len(fields) and type is not fields[index]:
            raise Invalid(f"argument {index + 1} has type {type}, but must have {fields[index]}")
        if type.kind > Kind.POINTER and not is_intrinsic:
            if type is METADATA or (type is TOKEN and index < len(fields)):
                raise Invalid(f"only an intrinsic can take {type}")
            _check_natural_alignment(call, type)
    if call.type.kind > Kind.POINTER and not is_intrinsic:
        _check_natural_alignment(call, call.type)


def _check_natural_alignment(call: Instruction, type: Type) -> None:
    if is_sized(type) and call.function.module.layout.alignment_of(type) > MAX_ALIGNMENT:
        raise Invalid(f"{type} is too large to be passed or returned")


def _check_call_attributes(call: Instruction, count: int, caller: Function) -> None:
    signature = call.subtype
    if signature.variadic:
        signature = function_type(call.type, [each.type for each in call.operands[:count]], True)
    check_attributes(call.attributes, signature, caller.module.layout)
    callee = call.called_function
    if call.attributes.function.has("speculatable"):
        is_shared = callee is not None and callee.has_attribute("speculatable")
        require(is_shared, "a call can be 'speculatable' only if its callee is")
    if call.attributes.parameter(count - 1 if count else 0).has("inalloca"):
        memory = call.operands[count - 1]
        if isinstance(memory, Instruction) and memory.opcode == Op.ALLOCA:
            require(memory.flags & Flag.INALLOCA != 0, "this needs an 'alloca inalloca'")


def _check_bundles(call: Instruction, first: int) -> None:
    seen: set[str] = set()
    for tag, size in call.details.bundles:
        operands = call.operands[first : first + size]
        first += size
        if tag in seen and tag in _SINGLE_BUNDLES:
            raise Invalid(f"a call may have only one '{tag}' bundle")
        seen.add(tag)
        if tag == "funclet":
            require(size == 1 and Is.FUNCLET_PAD[operands[0].opcode], "'funclet' takes one pad")
        elif tag == "kcfi":
            is_key = size == 1 and operands[0].opcode == Op.INT and operands[0].type is I32
            require(is_key, "'kcfi' takes one i32 constant")


def _check_assembly(call: Instruction, assembly: InlineAsm) -> None:
    constraints = assembly.constraints.split(",") if assembly.constraints else []
    results = len([each for each in constraints if each.startswith("=") and "*" not in each[:3]])
    labels = len([each for each in constraints if each.startswith("!")])
    passed = assembly.indirect_arguments
    require("" not in constraints, "a constraint of inline assembly is empty")
    require(not call.subtype.variadic, "inline assembly cannot be variadic")
    require(len(passed) == call.argument_count, "the constraints do not match the arguments")
    returned = (
        len(call.type.fields) if call.type.kind == Kind.STRUCT else int(call.type is not VOID)
    )
    require(results == returned, "the output constraints do not match the result")
    require(results != 1 or call.type.kind != Kind.STRUCT, "a single output cannot be a struct")
    targets = len(call.blocks) - 1 if call.opcode == Op.CALLBR else 0
    require(labels == targets, "the label constraints do not match the targets")
    for index, is_indirect in enumerate(passed):
        has_type = call.attributes.parameter(index).has("elementtype")
        require(is_indirect == has_type, "'elementtype' must be on exactly the indirect operands")


def _passing(attributes: AttributeSet) -> list[tuple[str, Type | None]]:
    return [(name, attributes.type_of(name)) for name in _PASSING if attributes.has(name)]


def _check_guaranteed_tail_call(call: Instruction, caller: Function) -> None:
    own = caller.value_type
    require(call.callee.opcode != Op.INLINE_ASM, "inline assembly cannot be 'musttail'")
    require(call.predicate == caller.calling_convention, "'musttail' needs the same convention")
    is_alike = own.variadic == call.subtype.variadic and own.element is call.type
    require(is_alike, "'musttail' needs the same result, and '...' on both or neither")
    result = call
    following = call.next
    if following is not None and following.opcode == Op.BITCAST and following.operands == [call]:
        result, following = following, following.next
    if following is None or following.opcode != Op.RET:
        raise Invalid("a 'musttail' call must be followed by 'ret'")
    is_returned = all(each is result or is_undefined(each) for each in following.operands)
    require(is_returned, "the result of a 'musttail' call must be returned")
    if call.predicate in (CONVENTIONS["tailcc"], CONVENTIONS["swifttailcc"]):
        for attributes in caller.attributes.parameters + call.attributes.parameters:
            for name in _NOT_IN_TAIL_CONVENTIONS:
                if attributes.has(name):
                    raise Invalid(f"'{name}' does not allow a 'musttail' call in this convention")
        return
    require(call.intrinsic != "" or own is call.subtype, "'musttail' needs the same parameters")
    for index in range(len(own.fields)):
        is_alike = _passing(caller.attributes.parameter(index)) == _passing(
            call.attributes.parameter(index)
        )
        require(is_alike, "'musttail' needs each argument to be passed in the same way")
