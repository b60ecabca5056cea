"""Zbs: single bits."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.standard.i import shift
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    rows = [
        ("bclr", 1, 0x24, "rs1 & ~(1 << BIT)"),
        ("bset", 1, 0x14, "rs1 | 1 << BIT"),
        ("binv", 1, 0x34, "rs1 ^ 1 << BIT"),
        ("bext", 5, 0x24, "rs1 >> BIT & 1"),
    ]
    for name, funct3, funct7, does in rows:
        masked = does.replace("BIT", "(rs2 & XLEN - 1)")
        isa.instruction(f"{name} rd, rs1, rs2", R(e.OP, funct3, funct7), masked)
        by_number = shift(e.OP_IMM, funct3, funct7, xlen)
        isa.instruction(f"{name}i rd, rs1, imm", by_number, does.replace("BIT", "imm"))
        isa.pattern(does.replace("rs1", "x").replace("BIT", "y"), f"{name}(x, y)")
    isa.pattern("1 << y", "bset(0, y)")
    isa.pattern("x & C", "bclri(x, cttz(~C))", "ctpop(~C) == 1 and ult(1024, ~C)")
    isa.pattern("x | C", "bseti(x, cttz(C))", "ctpop(C) == 1 and ult(1024, C)")
    isa.pattern("x ^ C", "binvi(x, cttz(C))", "ctpop(C) == 1 and ult(1024, C)")
