"""Whether a pointer gets away, so that code which is not handed it may come to use it."""

from typing import Final

from imugi.analysis.memory.pointers import SAME_OBJECT_INTRINSICS
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value

_MAX_USES: Final = 4000
_ARGUMENTS_PER_USE: Final = 16
# What a use does with a pointer.
_HARMLESS: Final = 0
_PASSES_ON: Final = 1
_CAPTURES: Final = 2


def is_captured(pointer: Value, by_address: bool = False, by_return: bool = True) -> bool:
    """May code that is not handed `pointer`, an argument or instruction, come to access through it?

    With `by_address`, revealing the address counts too, as a comparison does.
    """
    return capturing_uses(pointer, 0, by_address, by_return) is None


def capturing_uses(
    pointer: Value, limit: int, by_address: bool, by_return: bool
) -> list[Instruction] | None:
    """The instructions behind `is_captured`. None if there may be more than `limit`."""
    found: list[Instruction] = []
    work = [pointer]
    seen = {pointer}
    budget = _MAX_USES
    while work:
        value = work.pop()
        budget -= value.use_count
        if budget < 0:
            return None
        for user in value.users_view():
            if user.is_call:  # Its arguments are searched for each use.
                budget -= len(user.operands) // _ARGUMENTS_PER_USE
                if budget < 0:
                    return None
            use = _classify_use(value, user, by_address, by_return)
            if use == _CAPTURES:
                if len(found) == limit:
                    return None
                found.append(user)
            elif use == _PASSES_ON and user not in seen:
                seen.add(user)
                work.append(user)
    return found


def _classify_use(value: Value, user: Instruction, by_address: bool, by_return: bool) -> int:
    opcode = user.opcode
    if Is.MEMORY_OPERATION[opcode]:
        address = 1 if opcode == Op.STORE else 0
        for index in range(len(user.operands)):
            if index != address and user.operands[index] is value:
                return _CAPTURES
        return _CAPTURES if user.flags & Flag.VOLATILE else _HARMLESS
    if opcode == Op.GETELEMENTPTR:
        return _PASSES_ON if user.type.is_pointer else _CAPTURES
    if opcode in (Op.PHI, Op.SELECT, Op.BITCAST, Op.ADDRSPACECAST):
        return _PASSES_ON
    if opcode == Op.ICMP:
        return _CAPTURES if by_address else _HARMLESS
    if opcode == Op.RET:
        return _CAPTURES if by_return else _HARMLESS
    return _classify_argument(value, user, by_address) if user.is_call else _CAPTURES


def _classify_argument(value: Value, call: Instruction, by_address: bool) -> int:
    name = call.intrinsic
    if name in SAME_OBJECT_INTRINSICS:
        return _PASSES_ON
    if name == "assume" or name == "lifetime.start" or name == "lifetime.end":
        return _HARMLESS
    count = call.argument_count
    for index in range(len(call.operands) - 1):
        if call.operands[index] is value and (
            index >= count or not _is_borrowed(call, index, by_address)
        ):
            return _CAPTURES
    return _HARMLESS


def _is_borrowed(call: Instruction, index: int, by_address: bool) -> bool:
    if call.has_parameter_attribute(index, "byval"):
        return True
    captures = call.parameter_attributes(index, "captures").get("captures")
    if captures is None:
        return False
    return captures.argument == "none" or not (by_address or "provenance" in captures.argument)
