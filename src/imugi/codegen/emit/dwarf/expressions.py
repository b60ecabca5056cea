"""The operations of a `DIExpression`, and the addresses of slots, as DWARF's bytes."""

from __future__ import annotations

from typing import Final

from imugi.ir.debug.dwarf import enumeration
from imugi.ir.metadata import MDNode, MDWord
from imugi.mir.code import MachineFunction
from imugi.mir.operands import Slot
from imugi.support.leb128 import signed_leb, unsigned_leb

Operations = list[bytes | str]  # A string is a symbol, and stands for its address.
_WITH_NUMBER: Final = ("DW_OP_plus_uconst", "DW_OP_constu")
_ALONE: Final = ("DW_OP_deref", "DW_OP_plus", "DW_OP_minus", "DW_OP_mul", "DW_OP_stack_value")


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
        word = words.pop()
        if word not in _ALONE and not (word in _WITH_NUMBER and words and words[-1].isdigit()):
            return None
        data += bytes([enumeration("op")[word]])
        if word in _WITH_NUMBER:
            data += unsigned_leb(int(words.pop()))
    return data
