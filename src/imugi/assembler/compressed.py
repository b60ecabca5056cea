"""The C extension: each 16-bit instruction, and the 32-bit ones that it stands for."""

from __future__ import annotations

from functools import cache
from typing import Final, final

from imugi.assembler.operands import REGISTERS, Shape
from imugi.isa.encoding import Field, bit_field
from imugi.support.bits import to_signed

BRANCH_OFFSET: Final = Field([(1, 2, 3), (3, 2, 10), (5, 1, 2), (6, 2, 5), (8, 1, 12)], True)
JUMP_OFFSET: Final = Field(
    [(1, 3, 3), (4, 1, 11), (5, 1, 2), (6, 1, 7), (7, 1, 6), (8, 2, 9), (10, 1, 8), (11, 1, 12)],
    True,
)


@final
class _Place:
    """A field that holds its operand less `bias`, and cannot hold those `excluded`."""

    def __init__(self, field: Field, excluded: tuple[int, ...] = (), bias: int = 0) -> None:
        self.field = field
        self.excluded = excluded
        self.bias = bias


_SIX_BITS: Final = [(0, 5, 2), (5, 1, 12)]
_HIGH: Final = _Place(bit_field(7, 5), (0,))
_LOW: Final = _Place(bit_field(2, 5), (0,))
_HIGH_ANY: Final = _Place(bit_field(7, 5))
_LOW_ANY: Final = _Place(bit_field(2, 5))
_HIGH_3: Final = _Place(bit_field(7, 3), bias=8)
_LOW_3: Final = _Place(bit_field(2, 3), bias=8)
_SIGNED: Final = _Place(Field(_SIX_BITS, True))
_NON_ZERO: Final = _Place(Field(_SIX_BITS, True), (0,))
_SHIFT: Final = _Place(Field(_SIX_BITS), (0,))
_STACK_STEP: Final = _Place(
    Field([(4, 1, 6), (5, 1, 2), (6, 1, 5), (7, 2, 3), (9, 1, 12)], True), (0,)
)
_STACK_ADDRESS: Final = _Place(Field([(2, 1, 6), (3, 1, 5), (4, 2, 11), (6, 4, 7)]), (0,))
_BRANCH: Final = _Place(BRANCH_OFFSET)
_JUMP: Final = _Place(JUMP_OFFSET)
_SP: Final = _Place(bit_field(0, 1), (3,), 2)  # Takes only x2, which sets no bit.
# By the size of an access: its offset from a register, and from `sp` in a load and in a store.
_OFFSETS: Final = {
    4: (
        [(2, 1, 6), (3, 3, 10), (6, 1, 5)],
        [(2, 3, 4), (5, 1, 12), (6, 2, 2)],
        [(2, 4, 9), (6, 2, 7)],
    ),
    8: ([(3, 3, 10), (6, 2, 5)], [(3, 2, 5), (5, 1, 12), (6, 3, 2)], [(3, 3, 10), (6, 3, 7)]),
}

# The syntax, the bits, the operands' places, and the meanings. The first row that fits wins.
_Row = tuple[str, int, list[_Place], str]
_ROWS: Final[list[_Row]] = [
    ("c.addi4spn rd, rs1, imm", 0x0000, [_LOW_3, _SP, _STACK_ADDRESS], "addi rd, rs1, imm"),
    ("c.nop", 0x0001, [], "addi zero, zero, 0"),
    ("c.addi rd, imm", 0x0001, [_HIGH, _NON_ZERO], "addi rd, rd, imm"),
    ("c.li rd, imm", 0x4001, [_HIGH, _SIGNED], "addi rd, zero, imm|addiw rd, zero, imm"),
    ("c.addi16sp rd, imm", 0x6101, [_SP, _STACK_STEP], "addi rd, rd, imm"),
    ("c.lui rd, imm", 0x6001, [_Place(bit_field(7, 5), (0, 2)), _NON_ZERO], "lui rd, imm"),
    ("c.addiw rd, imm", 0x2001, [_HIGH, _SIGNED], "addiw rd, rd, imm"),
    ("c.srli rd, imm", 0x8001, [_HIGH_3, _SHIFT], "srli rd, rd, imm"),
    ("c.srai rd, imm", 0x8401, [_HIGH_3, _SHIFT], "srai rd, rd, imm"),
    ("c.andi rd, imm", 0x8801, [_HIGH_3, _SIGNED], "andi rd, rd, imm"),
    ("c.sub rd, rs2", 0x8C01, [_HIGH_3, _LOW_3], "sub rd, rd, rs2"),
    ("c.xor rd, rs2", 0x8C21, [_HIGH_3, _LOW_3], "xor rd, rd, rs2|xor rd, rs2, rd"),
    ("c.or rd, rs2", 0x8C41, [_HIGH_3, _LOW_3], "or rd, rd, rs2|or rd, rs2, rd"),
    ("c.and rd, rs2", 0x8C61, [_HIGH_3, _LOW_3], "and rd, rd, rs2|and rd, rs2, rd"),
    ("c.subw rd, rs2", 0x9C01, [_HIGH_3, _LOW_3], "subw rd, rd, rs2"),
    ("c.addw rd, rs2", 0x9C21, [_HIGH_3, _LOW_3], "addw rd, rd, rs2|addw rd, rs2, rd"),
    ("c.j label", 0xA001, [_JUMP], "jal zero, label"),
    ("c.beqz rs1, label", 0xC001, [_HIGH_3, _BRANCH], "beq rs1, zero, label|beq zero, rs1, label"),
    ("c.bnez rs1, label", 0xE001, [_HIGH_3, _BRANCH], "bne rs1, zero, label|bne zero, rs1, label"),
    ("c.slli rd, imm", 0x0002, [_HIGH, _SHIFT], "slli rd, rd, imm"),
    ("c.jr rs1", 0x8002, [_HIGH], "jalr zero, 0(rs1)"),
    ("c.mv rd, rs2", 0x8002, [_HIGH, _LOW], "add rd, zero, rs2|add rd, rs2, zero|addi rd, rs2, 0"),
    ("c.ebreak", 0x9002, [], "ebreak"),
    ("c.jalr rs1", 0x9002, [_HIGH], "jalr ra, 0(rs1)"),
    ("c.add rd, rs2", 0x9002, [_HIGH, _LOW], "add rd, rd, rs2|add rd, rs2, rd"),
    ("c.unimp", 0x0000, [], "unimp"),
]


def _rows(width: int) -> list[_Row]:
    rows = _ROWS.copy()
    if width == 32:
        rows.append(("c.jal label", 0x2001, [_JUMP], "jal ra, label"))
    third = ("flw", "fsw", 4) if width == 32 else ("ld", "sd", 8)
    for code, (load, store, size) in enumerate([("fld", "fsd", 8), ("lw", "sw", 4), third], 1):
        is_float = load.startswith("f")
        operands = f"{'fd' if is_float else 'rd'}, imm(rs1)"
        near, from_stack, to_stack = [_Place(Field(each)) for each in _OFFSETS[size]]
        for name, suffix, bits, places in [
            (load, "", 0x0000, [_LOW_3, near, _HIGH_3]),
            (store, "", 0x8000, [_LOW_3, near, _HIGH_3]),
            (load, "sp", 0x0002, [_HIGH_ANY if is_float else _HIGH, from_stack, _SP]),
            (store, "sp", 0x8002, [_LOW_ANY, to_stack, _SP]),
        ]:
            syntax = f"c.{name}{suffix} {operands}"
            rows.append((syntax, code << 13 | bits, places, f"{name} {operands}"))
    return rows


@final
class Compression:
    """One way to shorten an instruction."""

    def __init__(self, shape: Shape, bits: int, places: list[_Place], meaning: Shape) -> None:
        self.name = shape.mnemonic
        self.bits = bits
        # What the long instruction's operands must be, each by its index.
        self.placed: list[tuple[int, _Place]] = []
        self.fixed: list[tuple[int, int]] = []
        self.repeated: list[tuple[int, int]] = []
        for index, name in enumerate(meaning.names):
            if name not in shape.names:
                self.fixed.append((index, REGISTERS.get(name, 0)))
            elif meaning.names.index(name) < index:
                self.repeated.append((index, meaning.names.index(name)))
            else:
                self.placed.append((index, places[shape.names.index(name)]))

    def encode(self, values: list[int]) -> int:
        """-1 if it cannot take these operands."""
        for index, value in self.fixed:
            if values[index] != value:
                return -1
        for index, earlier in self.repeated:
            if values[index] != values[earlier]:
                return -1
        word = self.bits
        for index, place in self.placed:
            value = to_signed(values[index], 20)  # For `lui`, whose operand is written unsigned.
            if value in place.excluded or not place.field.fits(value - place.bias):
                return -1
            word |= place.field.encode(value - place.bias)
        return word


@cache
def compressions(width: int) -> dict[str, list[Compression]]:
    """By the long instruction's mnemonic."""
    found: dict[str, list[Compression]] = {}
    for syntax, bits, places, meanings in _rows(width):
        shape = Shape(syntax)
        for meaning in [Shape(each) for each in meanings.split("|")]:
            found.setdefault(meaning.mnemonic, []).append(Compression(shape, bits, places, meaning))
    return found


def compressed_aliases(width: int) -> dict[str, str]:
    """The long instruction that each `c.` one is written out as."""
    return {syntax: meanings.partition("|")[0] for syntax, _, _, meanings in _rows(width)}
