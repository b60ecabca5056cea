"""What an instruction may do besides giving a value: touch memory, throw, trap or never end."""

from typing import Final

from imugi.analysis.memory.pointers import (
    is_dereferenceable,
)
from imugi.ir.attributes import NO_ATTRIBUTES, Effect
from imugi.ir.constants import TRUE, ConstantInt, is_undefined
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Ordering
from imugi.ir.types import TOKEN, Type
from imugi.ir.value import Value

# Operand bundles let a call do more than its callee does, except for these.
_BUNDLE_EFFECTS: Final = {
    "ptrauth": 0,
    "kcfi": 0,
    "convergencectrl": 0,
    "deopt": Effect.ANY_READ,
    "funclet": Effect.ANY_READ,
}
_REMOVABLE_INTRINSICS: Final = frozenset(["stacksave", "launder.invariant.group"])
_MEMORY_INTRINSICS: Final = frozenset(
    ["memcpy", "memmove", "memset", "memcpy.inline", "memset.inline"]
)
_MOVES_BITS: Final = frozenset(
    """fabs copysign is.fpclass vector.extract vector.insert riscv.tuple.extract riscv.tuple.insert
    """.split()
)
_LOOK_BACK: Final = 10
_SANITIZERS: Final = ("sanitize_address", "sanitize_hwaddress", "sanitize_thread")
# With these attributes, poison is undefined behaviour.
DEMANDS_A_VALUE: Final = ("noundef", "dereferenceable", "dereferenceable_or_null")


def call_effects(call: Instruction) -> int:
    """The `Effect` bits of a call, from its attributes and its callee's."""
    if call.attributes is not NO_ATTRIBUTES and _uses_float_environment(call):
        return _declared_effects(call) | Effect.INACCESSIBLE
    return _declared_effects(call)


def _uses_float_environment(call: Instruction) -> bool:
    """Under `strictfp`, even `rint` reads the rounding mode and sets the exception flags."""
    if not call.attributes.function.has("strictfp"):
        return False
    name = call.intrinsic
    if not name or name in _MOVES_BITS:
        return not name
    # A conversion may have floats on one side only, and RISC-V's take the old result first.
    return call.type.scalar.is_float or any(each.type.scalar.is_float for each in call.operands)


def _declared_effects(call: Instruction) -> int:
    effects = call.attributes.function.memory_effects
    callee = call.called_function
    if callee is None:
        return effects
    declared = callee.attributes.function.memory_effects
    bundles = call.details.bundles
    if bundles and callee.intrinsic != "assume":
        for tag, _ in bundles:
            declared |= _BUNDLE_EFFECTS.get(tag, Effect.ANYTHING)
    return effects & declared


def is_lifetime_marker(instruction: Instruction) -> bool:
    if instruction.opcode != Op.CALL:
        return False
    name = instruction.intrinsic
    return name == "lifetime.start" or name == "lifetime.end"


def is_memory_intrinsic(instruction: Instruction) -> bool:
    """A memcpy, memmove or memset: destination, source or byte, length, whether volatile."""
    if instruction.opcode != Op.CALL or instruction.intrinsic not in _MEMORY_INTRINSICS:
        return False
    return not instruction.details.bundles  # With one, it may do anything else too.


def is_volatile(instruction: Instruction) -> bool:
    if is_memory_intrinsic(instruction):
        return instruction.operands[3] is TRUE
    return instruction.flags & Flag.VOLATILE != 0


def _is_ordered(access: Instruction) -> bool:
    return access.flags & Flag.VOLATILE != 0 or access.details.ordering > Ordering.UNORDERED


def _may_touch(instruction: Instruction, natural: int, accesses: int) -> bool:
    opcode = instruction.opcode
    if Is.MEMORY_OR_PAD[opcode]:
        if Is.LOAD_OR_STORE[opcode]:
            return opcode == natural or _is_ordered(instruction)
        return Is.MEMORY_OPERATION[opcode] or opcode == Op.CATCHPAD
    if not Is.TERMINATOR_OR_CALL[opcode]:
        return False
    if Is.CALL_SITE[opcode]:
        return call_effects(instruction) & accesses != 0
    return opcode == Op.CATCHRET


def may_read_memory(instruction: Instruction) -> bool:
    """True too for a volatile or ordered store."""
    return _may_touch(instruction, Op.LOAD, Effect.ANY_READ)


def may_write_memory(instruction: Instruction) -> bool:
    """True too for a volatile or ordered load."""
    return _may_touch(instruction, Op.STORE, Effect.ANY_WRITE)


def may_throw(instruction: Instruction) -> bool:
    """May it unwind, to a handler or out of the function?"""
    opcode = instruction.opcode
    if opcode == Op.CALL or opcode == Op.INVOKE:
        return not instruction.has_attribute("nounwind")
    return opcode == Op.RESUME or opcode == Op.CLEANUPRET or opcode == Op.CATCHSWITCH


def always_continues(instruction: Instruction) -> bool:
    """Once it starts, is control sure to reach the next instruction, or a successor?"""
    opcode = instruction.opcode
    if not Is.TERMINATOR_OR_CALL[opcode]:
        if opcode == Op.STORE:
            return not instruction.flags & Flag.VOLATILE
        return opcode != Op.CATCHPAD
    if Is.CALL_SITE[opcode]:
        return instruction.has_attribute("willreturn") and instruction.has_attribute("nounwind")
    return Is.JUMP[opcode]


def may_not_come_back(instruction: Instruction) -> bool:
    """Is it a call after which other code may run instead of the next instruction?

    A trap starts a signal handler, `exit` the functions of `atexit`, and `longjmp` or unwinding an
    earlier frame. Whatever the call itself reads, those see memory as it was at the call.
    """
    return instruction.is_call and not always_continues(instruction)


def returns_twice(call: Instruction) -> bool:
    return call.has_attribute("returns_twice") or call.intrinsic == "eh.sjlj.setjmp"


def has_side_effects(instruction: Instruction) -> bool:
    """May it write memory, throw or fail to return? Branches, `ret` and `unreachable` do not."""
    if instruction.is_call:
        return may_write_memory(instruction) or not always_continues(instruction)
    return may_write_memory(instruction) or may_throw(instruction)


def is_removable(instruction: Instruction) -> bool:
    """Could it be erased if nothing used its value?"""
    opcode = instruction.opcode
    if not Is.TERMINATOR_OR_CALL[opcode]:
        return not Is.MEMORY_OR_PAD[opcode] or (opcode == Op.LOAD and not _is_ordered(instruction))
    if opcode != Op.CALL:
        return False
    if not has_side_effects(instruction):
        return True
    name = instruction.intrinsic
    if not name:
        return is_allocation(instruction)
    if name == "assume":
        return instruction.operands[0] is TRUE and not instruction.details.bundles
    if name == "lifetime.start" or name == "lifetime.end":
        return is_undefined(instruction.operands[0])
    return name in _REMOVABLE_INTRINSICS


def is_allocation(call: Instruction) -> bool:
    """Is it a call such as malloc, whose only effect is to give fresh memory?"""
    return _has_allocation_kind(call, "alloc")


def is_release(call: Instruction) -> bool:
    """Is it a call such as free, whose only effect is to end the life of its first argument?"""
    return _has_allocation_kind(call, "free") and call.has_parameter_attribute(0, "allocptr")


def _has_allocation_kind(call: Instruction, word: str) -> bool:
    if call.details.bundles:
        return False
    kind = call.attributes.function.get("allockind")
    callee = call.called_function
    if kind is None and callee is not None:
        kind = callee.attributes.function.get("allockind")
    return kind is not None and word in kind.argument.strip('"').split(",")


def is_speculatable(instruction: Instruction) -> bool:
    """May it run where it did not before, on the same operands, without harm?

    A load may then see other contents: whether memory changes is for the caller to ask. The
    caller also drops what only held in the old place, with `transform.motion.hoist`.
    """
    opcode = instruction.opcode
    if Is.COMPUTATION[opcode]:
        return not Is.DIVISION[opcode] or _is_safe_division(instruction)
    if opcode == Op.LOAD:
        function = instruction.function
        return (
            not _is_ordered(instruction)
            and is_dereferenceable(
                instruction.operands[0],
                instruction.type,
                instruction.alignment,
                function.module.layout,
            )
            and not is_sanitized(function)
        )
    return opcode == Op.CALL and _is_speculatable_call(instruction)


def is_safe_to_load(pointer: Value, like: Instruction, at: Instruction) -> bool:
    """May a load such as `like`, but from `pointer`, run before `at`?"""
    function = at.function
    if is_sanitized(function):
        return False
    if is_dereferenceable(pointer, like.type, like.alignment, function.module.layout):
        return True
    earlier = at.previous
    for _ in range(_LOOK_BACK):
        if earlier is None or (earlier.opcode == Op.CALL and may_write_memory(earlier)):
            break  # The call may have freed it.
        if Is.LOAD_OR_STORE[earlier.opcode] and earlier.operands[-1] is pointer:
            type = accessed_type(earlier)
            if type is like.type and earlier.alignment >= like.alignment and earlier.is_simple:
                return True
        earlier = earlier.previous
    return False


def is_sanitized(function: Function) -> bool:
    """Would a sanitizer report an access that the source does not make?"""
    return any(function.has_attribute(name) for name in _SANITIZERS)


def _is_speculatable_call(call: Instruction) -> bool:
    callee = call.called_function
    if callee is None or not callee.has_attribute("speculatable") or call.details.bundles:
        return False
    if call.has_attribute("convergent") or call.type is TOKEN or call.flags & Flag.MUSTTAIL:
        return False
    attributes = callee.attributes
    for each in attributes.parameters:
        if any([each.has(name) for name in DEMANDS_A_VALUE]):
            return False
    return not attributes.result.has("noundef") and not has_side_effects(call)


def _lane(value: Value) -> Value:
    return value.operands[0] if value.opcode == Op.SPLAT else value


def _is_safe_division(division: Instruction) -> bool:
    divisor = _lane(division.operands[1])
    if not isinstance(divisor, ConstantInt) or divisor.signed == 0:
        return False
    return divisor.signed != -1 or division.opcode == Op.UDIV or division.opcode == Op.UREM


def accessed_type(access: Instruction) -> Type:
    """Of a load or a store."""
    return access.type if access.opcode == Op.LOAD else access.operands[0].type


def argument_effect(call: Instruction, index: int, effects: int) -> int:
    """`Effect.READ` and `WRITE`: what a call with these `call_effects` may do through a pointer."""
    own = call.attributes.parameter(index)
    callee = call.called_function
    declared = own if callee is None else callee.attributes.parameter(index)
    if own.has("byval") or declared.has("byval"):
        return Effect.READ
    if own.has("readnone") or declared.has("readnone"):
        return 0
    if own.has("readonly") or declared.has("readonly"):
        return effects & Effect.READ
    if own.has("writeonly") or declared.has("writeonly"):
        return effects & Effect.WRITE
    return effects & Effect.ARGUMENTS
