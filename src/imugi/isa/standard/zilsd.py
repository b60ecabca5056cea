"""Zilsd, which loads and stores pairs of registers on RV32, and Zclsd, its 16-bit forms."""

from imugi.isa import encoding as e
from imugi.isa.encoding import I, S
from imugi.isa.standard.c import declare_accesses
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    if xlen == 32:
        does = "pd.lo = load32(rs1 + imm); pd.hi = load32(rs1 + imm + 4)"
        isa.instruction("ld pd, imm(rs1)", I(e.LOAD, 3), does)
        does = "store32(rs1 + imm, ps2.lo); store32(rs1 + imm + 4, ps2.hi)"
        isa.instruction("sd ps2, imm(rs1)", S(e.STORE, 3), does)
        if "zclsd" in enabled:
            isa.extension = "zclsd"
            declare_accesses(isa, 3, "ld", "sd", 8, "p")
