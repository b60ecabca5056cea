"""Makes and edits calls of memcpy, memmove and memset."""

from typing import Final

from imugi.analysis.library import is_builtin
from imugi.ir.attributes import EMPTY_SET
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.support.bits import common_alignment
from imugi.transform.dead_code import erase_if_dead

UNKNOWN: Final = -1
_NAMES: Final = ("memset", "memcpy", "memmove")


def may_call_library(function: Function) -> bool:
    """May it gain calls of memcpy, memmove and memset? Not if those are missing, or its own."""
    return all(is_builtin(name, function) for name in _NAMES)


def constant_length(call: Instruction) -> int:
    length = call.operands[2]
    return length.unsigned if isinstance(length, ConstantInt) else UNKNOWN


def declared_alignment(call: Instruction, index: int) -> int:
    return max(call.attributes.parameter(index).number("align"), 1)


def set_pointer(call: Instruction, index: int, pointer: Value, alignment: int) -> None:
    """Replaces the destination or the source, with all that the call says about it."""
    old = call.operands[index]
    call.set_operand(index, pointer)
    call.attributes = call.attributes.with_parameter(
        index, EMPTY_SET.adding("align", str(alignment))
    )
    call.set_flags(call.flags & ~Flag.TAIL)
    call.metadata = None
    if old is not pointer:
        erase_if_dead(old)


def resized_call(call: Instruction, offset: int, size: int) -> Instruction:
    """A copy of the call, just before it, that handles only `size` bytes from `offset` on."""
    builder = Builder(call)
    sides = 1 if call.intrinsic.startswith("memset") else 2
    pointers = [builder.offset(call.operands[i], offset, Flag.INBOUNDS) for i in range(sides)]
    made = builder.insert(call.clone())
    made.set_operand(2, const_int(call.operands[2].type, size))
    for index in range(sides):
        alignment = common_alignment(declared_alignment(call, index), offset)
        set_pointer(made, index, pointers[index], alignment)
    return made


def make_memory_call(
    before: Instruction, name: str, destination: Value, source: Value, length: Value
) -> Instruction:
    """`source` is the byte, for a memset. Give the alignments with `set_pointer`."""
    types = [destination.type, length.type]
    if name != "memset":
        types.insert(1, source.type)
    return Builder(before).intrinsic(name, types, VOID, [destination, source, length, FALSE])
