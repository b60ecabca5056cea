"""How assembly spells the operands that are neither registers nor plain numbers, both ways."""

from __future__ import annotations

import re
from typing import Final

from imugi.isa.csrs import csr_names, csr_numbers
from imugi.isa.operands import ROUNDING_MODES, OperandKind
from imugi.isa.registers import ABI_NAMES, LISTED_REGISTERS
from imugi.support.errors import InputError

FLOAT_CONSTANTS: Final = (
    "-1.0 min 1.52587890625e-05 3.0517578125e-05 0.00390625 0.0078125 0.0625 0.125 0.25 0.3125 "
    "0.375 0.4375 0.5 0.625 0.75 0.875 1.0 1.25 1.5 1.75 2.0 2.5 3.0 4.0 8.0 16.0 128.0 256.0 "
    "32768.0 65536.0 inf nan"
).split()
_FENCE_LETTERS: Final = "iorw"


def listed_count(rlist: int) -> int:
    """The registers in a list of Zcmp. None has s10 without s11."""
    return 13 if rlist == 15 else max(rlist - 3, 0)


def listed_size(rlist: int, xlen: int) -> int:
    """The bytes of stack that they take."""
    return (listed_count(rlist) * xlen // 8 + 15) & -16


def spell_operand(kind: int, value: int, xlen: int) -> str:
    if kind == OperandKind.ROUNDING:
        return {number: name for name, number in ROUNDING_MODES.items()}[value]
    if kind == OperandKind.CSR:
        return csr_names(xlen).get(value, str(value))
    if kind == OperandKind.FENCE_SET:
        return "".join([each for at, each in enumerate(_FENCE_LETTERS) if value & 8 >> at]) or "0"
    if kind == OperandKind.FLOAT_CONSTANT:
        return FLOAT_CONSTANTS[value]
    if kind == OperandKind.REGISTER_LIST:
        saved = listed_count(value) - 1
        return "{ra" + (", s0" if saved else "") + (f"-s{saved - 1}" if saved > 1 else "") + "}"
    return str(value)


def parse_operand(kind: int, text: str) -> int:
    """Its number; or -1, if it may be an expression instead."""
    if kind == OperandKind.ROUNDING:
        if text not in ROUNDING_MODES:
            raise InputError(f"'{text}' is no rounding mode: use {', '.join(ROUNDING_MODES)}")
        return ROUNDING_MODES[text]
    if kind == OperandKind.CSR:
        return csr_numbers().get(text.lower(), -1)
    if kind == OperandKind.FENCE_SET:
        if text != "0" and text != "".join([each for each in _FENCE_LETTERS if each in text]):
            raise InputError("a fence's operand is letters of 'iorw', in that order")
        return sum([8 >> at for at, letter in enumerate(_FENCE_LETTERS) if letter in text])
    if kind == OperandKind.FLOAT_CONSTANT:
        return _float_constant(text.lower())
    return _register_list(text) if kind == OperandKind.REGISTER_LIST else -1


def _float_constant(text: str) -> int:
    if text not in FLOAT_CONSTANTS:
        try:
            text = repr(float.fromhex(text) if "x" in text else float(text))
        except (ValueError, OverflowError):
            pass
    if text not in FLOAT_CONSTANTS:
        raise InputError(f"'{text}' is none of the 32 constants of fli")
    return FLOAT_CONSTANTS.index(text)


def _register_list(text: str) -> int:
    places = {f"x{number}": at for at, number in enumerate(LISTED_REGISTERS)}
    places |= {ABI_NAMES[number]: at for at, number in enumerate(LISTED_REGISTERS)}
    found: list[int] = []
    for run in re.sub(r"\s", "", text).removeprefix("{").removesuffix("}").split(","):
        first, _, last = run.partition("-")
        found += range(places.get(first, -1), places.get(last or first, 99) + 1)
    for rlist in range(4, 16):
        if found == list(range(listed_count(rlist))) and text[0] + text[-1] == "{}":
            return rlist
    raise InputError(f"'{text}' is no list such as {{ra}}, {{ra, s0-s2}} or {{ra, s0-s11}}")
