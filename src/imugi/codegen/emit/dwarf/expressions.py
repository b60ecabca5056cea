"""The operations of a `DIExpression`, and the addresses of slots, as DWARF's bytes."""

from __future__ import annotations

from typing import Final

from imugi.ir.debug.dwarf import enumeration
from imugi.ir.metadata import MDNode, MDWord
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Slot
from imugi.support.bits import to_signed
from imugi.support.leb128 import signed_leb, unsigned_leb

Operations = list[bytes | str]  # A string is a symbol, and stands for its address.
# How many numbers follow each operation that is supported.
_NUMBERS: Final = {
    **dict.fromkeys("deref plus minus mul div stack_value".split(), 0),
    **{"plus_uconst": 1, "constu": 1, "bregx": 2},
}


def operation(name: str) -> bytes:
    return bytes([enumeration("op")["DW_OP_" + name]])


def in_frame(function: MachineFunction, slot: Slot, offset: int) -> bytes:
    distance, multiple = function.place_of(slot)
    address = operation("fbreg") + signed_leb(distance + offset)
    if not multiple:
        return address
    from imugi.codegen.frame.vector_frame import plus_vectors

    return address + plus_vectors(multiple)


def encode_expression(expression: MDNode | None) -> bytes | None:
    """None if it has an operation that is not supported."""
    operands = [] if expression is None else expression.operands
    words = [each.text if isinstance(each, MDWord) else "" for each in operands[::-1]]
    data = b""
    while words:
        name = words.pop().removeprefix("DW_OP_")
        if not 0 <= _NUMBERS.get(name, -1) <= len(words):
            return None
        numbers = [words.pop() for _ in range(_NUMBERS[name])]
        if not all([each.isdigit() for each in numbers]):
            return None
        data += operation(name) + b"".join([unsigned_leb(int(each)) for each in numbers[:1]])
        data += b"".join([signed_leb(to_signed(int(each), 64)) for each in numbers[1:]])
    return data
