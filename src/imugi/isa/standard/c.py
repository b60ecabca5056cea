"""C, which is Zca, and Zcf and Zcd for loading and storing floats.

The assembler shortens an instruction to the first here that can take its operands.
"""

from typing import Final

from imugi.isa.encoding import Format
from imugi.isa.table import InstructionSet

_JUMP: Final = "label[11|4|9:8|10|6|7|3:1|5] 01"
_BRANCH: Final = "label[8|4:3] rs1' label[7:6|2:1|5] 01"
_SMALL: Final = "imm[5] rd imm[4:0] 01"
_UPPER_PARTS: Final = [*range(32), *range(0xFFFE0, 0x100000)]  # As `lui` writes them.
# By the size of an access: the offset's low bits, and its bits in a load and a store from `sp`.
_OFFSETS: Final = {4: ("2|6", "4:2|7:6", "5:2|7:6"), 8: ("7:6", "4:3|8:6", "5:3|8:6")}


def _zeros(names: str) -> dict[str, list[int]]:
    return {name: [0] for name in names.split()}


def declare_short(
    isa: InstructionSet,
    syntax: str,
    layout: str,
    stands_for: str,
    *,
    signed: str = "",
    non_zero: str = "",
    hints: str = "",
    sp: str = "",
) -> None:
    """The operands in `hints` make it a hint if zero. That named by `sp` can be nothing else."""
    encoding = Format(
        layout,
        signed=signed,
        values={sp: [2]} if sp else None,
        reserved=_zeros(non_zero),
        hints=_zeros(hints),
    )
    isa.instruction(syntax, encoding, stands_for=stands_for)


def declare_accesses(
    isa: InstructionSet, funct3: int, load: str, store: str, size: int, letter: str
) -> None:
    """`letter` starts the name of the operand that is loaded or stored."""
    near, from_stack, to_stack = _OFFSETS[size]
    loaded = f"{letter}d, imm(rs1)"
    stored = f"{letter}s2, imm(rs1)"
    address = f"imm[5:3] rs1' imm[{near}]"
    add = declare_short
    add(isa, f"c.{load} {loaded}", f"{funct3:03b} {address} rd' 00", f"{load} {loaded}")
    add(isa, f"c.{store} {stored}", f"{funct3 + 4:03b} {address} rs2' 00", f"{store} {stored}")
    layout = f"{funct3:03b} imm[5] rd imm[{from_stack}] 10"
    non_zero = "" if letter == "f" else "rd"
    add(isa, f"c.{load}sp {loaded}", layout, f"{load} {loaded}", non_zero=non_zero, sp="rs1")
    layout = f"{funct3 + 4:03b} imm[{to_stack}] rs2 10"
    add(isa, f"c.{store}sp {stored}", layout, f"{store} {stored}", sp="rs1")


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    _arithmetic(isa, xlen)
    _control(isa, xlen)
    declare_accesses(isa, 2, "lw", "sw", 4, "r")
    if xlen == 64:
        declare_accesses(isa, 3, "ld", "sd", 8, "r")
    elif "zcf" in enabled:
        isa.extension = "zcf"
        declare_accesses(isa, 3, "flw", "fsw", 4, "f")
    if "zcd" in enabled:
        isa.extension = "zcd"
        declare_accesses(isa, 1, "fld", "fsd", 8, "f")


def _arithmetic(isa: InstructionSet, xlen: int) -> None:
    add = declare_short
    layout = "000 imm[5:4|9:6|2|3] rd' 00"
    add(isa, "c.addi4spn rd, rs1, imm", layout, "addi rd, rs1, imm", non_zero="imm", sp="rs1")
    add(isa, "c.nop", "000 0 00000 00000 01", "addi zero, zero, 0")
    hint = Format("000 imm[5] 00000 imm[4:0] 01", signed="imm", reserved=_zeros("imm"))
    isa.instruction("c.nop imm", hint, "nothing()")
    add(isa, "c.addi rd, imm", f"000 {_SMALL}", "addi rd, rd, imm", signed="imm", hints="rd imm")
    long = "addi rd, zero, imm | addiw rd, zero, imm"
    add(isa, "c.li rd, imm", f"010 {_SMALL}", long, signed="imm", hints="rd")
    layout = "011 imm[9] 00010 imm[4|6|8:7|5] 01"
    long = "addi rd, rd, imm"
    add(isa, "c.addi16sp rd, imm", layout, long, signed="imm", non_zero="imm", sp="rd")
    encoding = Format(
        f"011 {_SMALL}",
        values={"imm": _UPPER_PARTS},
        reserved={"rd": [2], "imm": [0]},
        hints=_zeros("rd"),
    )
    isa.instruction("c.lui rd, imm", encoding, stands_for="lui rd, imm")
    high = "imm[5]" if xlen == 64 else "0"
    layout = f"000 {high} rd imm[4:0] 10"
    add(isa, "c.slli rd, imm", layout, "slli rd, rd, imm", hints="rd imm")
    for name, funct2 in (("srli", "00"), ("srai", "01")):
        layout = f"100 {high} {funct2} rd' imm[4:0] 01"
        add(isa, f"c.{name} rd, imm", layout, f"{name} rd, rd, imm", hints="imm")
    add(isa, "c.andi rd, imm", "100 imm[5] 10 rd' imm[4:0] 01", "andi rd, rd, imm", signed="imm")
    for code, name in enumerate(["sub", "xor", "or", "and", "subw", "addw"][: 2 + xlen // 16]):
        long = f"{name} rd, rd, rs2" + ("" if name.startswith("sub") else f" | {name} rd, rs2, rd")
        add(isa, f"c.{name} rd, rs2", f"100 {code >> 2} 11 rd' {code & 3:02b} rs2' 01", long)
    long = "addi rd, rs2, 0 | add rd, zero, rs2 | add rd, rs2, zero"
    add(isa, "c.mv rd, rs2", "1000 rd rs2 10", long, non_zero="rs2", hints="rd")
    long = "add rd, rd, rs2 | add rd, rs2, rd"
    add(isa, "c.add rd, rs2", "1001 rd rs2 10", long, non_zero="rs2", hints="rd")
    if xlen == 64:
        long = "addiw rd, rd, imm"
        add(isa, "c.addiw rd, imm", f"001 {_SMALL}", long, signed="imm", non_zero="rd")


def _control(isa: InstructionSet, xlen: int) -> None:
    add = declare_short
    add(isa, "c.j label", f"101 {_JUMP}", "jal zero, label")
    if xlen == 32:
        add(isa, "c.jal label", f"001 {_JUMP}", "jal ra, label")
    for name, funct3 in (("beq", "110"), ("bne", "111")):
        long = f"{name} rs1, zero, label | {name} zero, rs1, label"
        add(isa, f"c.{name}z rs1, label", f"{funct3} {_BRANCH}", long)
    add(isa, "c.jr rs1", "1000 rs1 00000 10", "jalr zero, 0(rs1)", non_zero="rs1")
    add(isa, "c.jalr rs1", "1001 rs1 00000 10", "jalr ra, 0(rs1)", non_zero="rs1")
    add(isa, "c.ebreak", "1001 00000 00000 10", "ebreak")
    add(isa, "c.unimp", "0000 00000 00000 00", "unimp")
