"""How an instruction becomes bits: formats, each a fixed word and named fields."""

from __future__ import annotations

from typing import Final, final

from imugi.support.bits import mask, to_signed
from imugi.support.errors import DeclarationError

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
    """An operand's place: pieces of (first bit of the value, length, first bit in the word).

    Low bits that no piece has are zero, which scales it. With `values`, the bits are an index into
    those. It cannot hold what is `reserved`. It can hold `hints`, but they make the instruction
    something else than a short form of a longer one.
    """

    def __init__(
        self,
        pieces: list[tuple[int, int, int]],
        signed: bool = False,
        values: list[int] | None = None,
        reserved: list[int] | None = None,
        hints: list[int] | None = None,
    ) -> None:
        self.pieces = pieces
        self.signed = signed
        self.values = values
        self.reserved = reserved
        self.hints = hints
        self.width = max([low + length for low, length, _ in pieces]) if pieces else 0
        self.step = 1 << min([low for low, _, _ in pieces]) if pieces else 1
        self.lowest = -(1 << (self.width - 1)) if signed else 0
        self.highest = self.lowest + (1 << self.width) - self.step
        if values is not None:
            self.lowest = min(values)
            self.highest = max(values)
        self.mask = sum([mask(length) << position for _, length, position in pieces])

    def fits(self, value: int) -> bool:
        return (
            self.lowest <= value <= self.highest
            and value & (self.step - 1) == 0
            and (self.values is None or value in self.values)
            and (self.reserved is None or value not in self.reserved)
        )

    def encode(self, value: int) -> int:
        if self.values is not None:
            value = self.values.index(value)
        word = 0
        for low, length, position in self.pieces:
            word |= (value >> low & (1 << length) - 1) << position
        return word

    def decode(self, word: int) -> int:
        value = 0
        for low, length, position in self.pieces:
            value |= (word >> position & (1 << length) - 1) << low
        if self.values is not None:
            return self.values[value]
        return to_signed(value, self.width) if self.signed else value


@final
class Encoding:
    """`form` is the `.insn` format that can write it. A field that the syntax lacks is zero."""

    def __init__(self, form: str, bits: int, fields: dict[str, Field]) -> None:
        self.form = form
        self.bits = bits
        self.fields = fields
        self.size = 4 if bits & 3 == 3 else 2
        self.unknown_names: list[str] = []  # Called signed, though it has no such field.


def bit_field(position: int, length: int, signed: bool = False) -> Field:
    return Field([(0, length, position)], signed)


RD: Final = bit_field(7, 5)
RS1: Final = bit_field(15, 5)
RS2: Final = bit_field(20, 5)
RS3: Final = bit_field(27, 5)
FUNCT3: Final = bit_field(12, 3)
ROUNDING: Final = Field([(0, 3, 12)], reserved=[5, 6])
I_IMMEDIATE: Final = bit_field(20, 12, True)
S_IMMEDIATE: Final = Field([(0, 5, 7), (5, 7, 25)], True)
B_OFFSET: Final = Field([(1, 4, 8), (5, 6, 25), (11, 1, 7), (12, 1, 31)], True)
U_IMMEDIATE: Final = bit_field(12, 20)
J_OFFSET: Final = Field([(1, 10, 21), (11, 1, 20), (12, 8, 12), (20, 1, 31)], True)
SHORT_B_OFFSET: Final = Field([(1, 2, 3), (3, 2, 10), (5, 1, 2), (6, 2, 5), (8, 1, 12)], True)
SHORT_J_OFFSET: Final = Field(
    [(1, 3, 3), (4, 1, 11), (5, 1, 2), (6, 1, 7), (7, 1, 6), (8, 2, 9), (10, 1, 8), (11, 1, 12)],
    True,
)
# The three bits of a compressed instruction's register stand for these.
COMPACT_REGISTERS: Final = list(range(8, 16))


def _fixed(name: str, value: int, length: int, position: int) -> int:
    if not 0 <= value < 1 << length:
        raise DeclarationError(f"{name}={value} does not fit its field of {length} bits")
    return value << position


def _head(opcode: int, funct3: int) -> int:
    if opcode & 3 != 3 or opcode & 0x1C == 0x1C:
        raise DeclarationError(
            f"opcode={opcode:#x} is not that of a 32-bit instruction; try CUSTOM_0"
        )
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
        raise DeclarationError(f"width={width} does not fit the immediate field of 12 bits")
    bits = _head(opcode, funct3) | _fixed("upper", upper, 12 - width, 20 + width)
    fields = {"rd": RD, "rs1": RS1}
    if width:
        fields["imm"] = bit_field(20, width, width == 12)
    return Encoding("i", bits, fields)


def S(opcode: int, funct3: int) -> Encoding:
    """Two sources and a signed 12-bit immediate, with no result, as a store has."""
    return Encoding("s", _head(opcode, funct3), {"rs1": RS1, "rs2": RS2, "imm": S_IMMEDIATE})


def B(opcode: int, funct3: int) -> Encoding:
    """Two sources and a label within 4 KiB, as a branch has."""
    return Encoding("b", _head(opcode, funct3), {"rs1": RS1, "rs2": RS2, "label": B_OFFSET})


def U(opcode: int) -> Encoding:
    """A result and a 20-bit immediate, as `lui` has."""
    return Encoding("u", _head(opcode, 0), {"rd": RD, "imm": U_IMMEDIATE})


def J(opcode: int) -> Encoding:
    """A result and a label within 1 MiB, as `jal` has."""
    return Encoding("j", _head(opcode, 0), {"rd": RD, "label": J_OFFSET})


def Format(
    layout: str,
    *,
    signed: str = "",
    unsigned: str = "",
    values: dict[str, list[int]] | None = None,
    reserved: dict[str, list[int]] | None = None,
    hints: dict[str, list[int]] | None = None,
) -> Encoding:
    """Any format of 16 or 32 bits, drawn as the specification does, from the highest bit down.

    In `010 imm[5:3] rs1' imm[2|6] rd' 00`, digits are fixed, a bare name has five bits, a name with
    a prime is one of registers 8 to 15, and brackets list the bits of the value that lie there.
    `signed` names the signed fields; a label is signed unless `unsigned` names it. `Field` explains
    the rest.
    """
    bits = position = 0
    pieces: dict[str, list[tuple[int, int, int]]] = {}
    choices = dict(values or {})
    for word in layout.split()[::-1]:
        if not word.strip("01"):
            bits |= int(word, 2) << position
            position += len(word)
            continue
        name, _, runs = word.rstrip("]").partition("[")
        if name.endswith("'"):
            name = name[:-1]
            runs = "2:0"
            choices[name] = COMPACT_REGISTERS
        for run in (runs or "4:0").split("|")[::-1]:
            high, _, low = run.partition(":")
            low = low or high
            if not (
                name.isalnum() and high.isdigit() and low.isdigit() and int(low) <= int(high) < 64
            ):
                raise DeclarationError(
                    f"'{word}' is neither bits nor a field such as imm[11:5|3]",
                    detail="A name has only letters and digits, and higher bits come first.",
                )
            length = int(high) - int(low) + 1
            pieces.setdefault(name, []).append((int(low), length, position))
            position += length
    if position != (32 if bits & 3 == 3 else 16):
        raise DeclarationError(
            f"format '{layout}' has {position} bits; it needs 32 if it ends in 11, and else 16"
        )
    for name in [*unsigned.split(), *(reserved or {})]:
        if name not in pieces and name not in choices:
            raise DeclarationError(f"format '{layout}' has no field '{name}'")
    for name, listed in choices.items():
        if name not in pieces and len(listed) > 1:  # One value needs no bits.
            raise DeclarationError(f"format '{layout}' has no field '{name}'")
    if not all(choices.values()):
        raise DeclarationError(f"format '{layout}' gives a field an empty list of values")
    fields = {
        name: Field(
            sorted(pieces.get(name, [])),
            (name == "label" or name in signed.split())
            and name not in unsigned.split()
            and name in pieces,
            choices.get(name),
            reserved.get(name) if reserved else None,
            hints.get(name) if hints else None,
        )
        for name in [*pieces, *choices]
    }
    for name, field in fields.items():
        held = sum([mask(length) << low for low, length, _ in field.pieces])
        if held != (1 << field.width) - field.step or held.bit_count() != field.mask.bit_count():
            raise DeclarationError(f"format '{layout}' skips or repeats a bit of '{name}'")
        if field.values is not None and len(field.values) != held + 1:
            raise DeclarationError(f"field '{name}' needs {held + 1} values")
    label = fields["label"].pieces if "label" in fields and fields["label"].signed else []
    form = "b" if label == B_OFFSET.pieces else "j" if label == J_OFFSET.pieces else "r"
    made = Encoding(form if position == 32 else "", bits, fields)
    made.unknown_names = [name for name in signed.split() if name not in fields]
    return made
