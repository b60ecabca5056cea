"""How an instruction becomes bits: RISC-V's formats, each a fixed word and named fields."""

from __future__ import annotations

from typing import Final, final

from imugi.support.bits import mask, to_signed
from imugi.support.errors import InputError

LOAD: Final = 0x03
LOAD_FP: Final = 0x07
CUSTOM_0: Final = 0x0B
MISC_MEM: Final = 0x0F
OP_IMM: Final = 0x13
AUIPC: Final = 0x17
OP_IMM_32: Final = 0x1B
STORE: Final = 0x23
STORE_FP: Final = 0x27
CUSTOM_1: Final = 0x2B
AMO: Final = 0x2F
OP: Final = 0x33
LUI: Final = 0x37
OP_32: Final = 0x3B
OP_FP: Final = 0x53
CUSTOM_2: Final = 0x5B
BRANCH: Final = 0x63
JALR: Final = 0x67
JAL: Final = 0x6F
SYSTEM: Final = 0x73
CUSTOM_3: Final = 0x7B


@final
class Field:
    """An operand's place: pieces of (first bit of the value, length, first bit in the word)."""

    def __init__(self, pieces: list[tuple[int, int, int]], signed: bool = False) -> None:
        self.pieces = pieces
        self.signed = signed
        self.width = max([low + length for low, length, _ in pieces])
        self.step = 1 << min([low for low, _, _ in pieces])
        self.lowest = -(1 << (self.width - 1)) if signed else 0
        self.highest = self.lowest + (1 << self.width) - self.step

    def fits(self, value: int) -> bool:
        return self.lowest <= value <= self.highest and value & (self.step - 1) == 0

    def encode(self, value: int) -> int:
        word = 0
        for low, length, position in self.pieces:
            word |= (value >> low & mask(length)) << position
        return word

    def decode(self, word: int) -> int:
        value = 0
        for low, length, position in self.pieces:
            value |= (word >> position & mask(length)) << low
        return to_signed(value, self.width) if self.signed else value


@final
class Encoding:
    """`form` is the format's name in `.insn`. A field that the syntax leaves out is zero."""

    def __init__(self, form: str, bits: int, fields: dict[str, Field]) -> None:
        self.form = form
        self.bits = bits
        self.fields = fields


def bit_field(position: int, length: int, signed: bool = False) -> Field:
    return Field([(0, length, position)], signed)


RD: Final = bit_field(7, 5)
RS1: Final = bit_field(15, 5)
RS2: Final = bit_field(20, 5)
RS3: Final = bit_field(27, 5)
ROUNDING: Final = bit_field(12, 3)
I_IMMEDIATE: Final = bit_field(20, 12, True)
S_IMMEDIATE: Final = Field([(0, 5, 7), (5, 7, 25)], True)
B_OFFSET: Final = Field([(1, 4, 8), (5, 6, 25), (11, 1, 7), (12, 1, 31)], True)
U_IMMEDIATE: Final = bit_field(12, 20)
J_OFFSET: Final = Field([(1, 10, 21), (11, 1, 20), (12, 8, 12), (20, 1, 31)], True)


def _fixed(name: str, value: int, length: int, position: int) -> int:
    if not 0 <= value < 1 << length:
        raise InputError(f"{name}={value} does not fit its field of {length} bits")
    return value << position


def _head(opcode: int, funct3: int) -> int:
    if opcode & 3 != 3 or opcode & 0x1C == 0x1C:
        raise InputError(f"opcode={opcode:#x} is not that of a 32-bit instruction; try CUSTOM_0")
    return _fixed("opcode", opcode, 7, 0) | _fixed("funct3", funct3, 3, 12)


def R(opcode: int, funct3: int, funct7: int, rs2: int = 0) -> Encoding:
    """Two sources; or one, and then `rs2` is part of the opcode."""
    bits = _head(opcode, funct3) | _fixed("funct7", funct7, 7, 25) | _fixed("rs2", rs2, 5, 20)
    return Encoding("r", bits, {"rd": RD, "rs1": RS1, "rs2": RS2, "rm": ROUNDING})


def R4(opcode: int, funct3: int, funct2: int) -> Encoding:
    """Three sources."""
    bits = _head(opcode, funct3) | _fixed("funct2", funct2, 2, 25)
    return Encoding("r4", bits, {"rd": RD, "rs1": RS1, "rs2": RS2, "rs3": RS3, "rm": ROUNDING})


def I(opcode: int, funct3: int, *, width: int = 12, upper: int = 0) -> Encoding:  # noqa: E743
    """A signed 12-bit immediate; or an unsigned one of `width` bits, with `upper` above it."""
    if not 0 <= width <= 12:
        raise InputError(f"width={width} does not fit the immediate field of 12 bits")
    bits = _head(opcode, funct3) | _fixed("upper", upper, 12 - width, 20 + width)
    fields = {"rd": RD, "rs1": RS1}
    if width:
        fields["imm"] = bit_field(20, width, width == 12)
    return Encoding("i", bits, fields)


def S(opcode: int, funct3: int) -> Encoding:
    return Encoding("s", _head(opcode, funct3), {"rs1": RS1, "rs2": RS2, "imm": S_IMMEDIATE})


def B(opcode: int, funct3: int) -> Encoding:
    return Encoding("b", _head(opcode, funct3), {"rs1": RS1, "rs2": RS2, "label": B_OFFSET})


def U(opcode: int) -> Encoding:
    return Encoding("u", _head(opcode, 0), {"rd": RD, "imm": U_IMMEDIATE})


def J(opcode: int) -> Encoding:
    return Encoding("j", _head(opcode, 0), {"rd": RD, "label": J_OFFSET})
