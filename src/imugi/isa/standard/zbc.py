"""Zbc, and Zbkc, which lacks one of them: multiplication without carries."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    add("clmul rd, rs1, rs2", R(e.OP, 1, 5), "clmul(rs1, rs2)")
    add("clmulh rd, rs1, rs2", R(e.OP, 3, 5), "clmulh(rs1, rs2)")
    if "zbc" in enabled:
        does = "clmulh(rs1, rs2) << 1 | clmul(rs1, rs2) >> XLEN - 1"
        add("clmulr rd, rs1, rs2", R(e.OP, 2, 5), does)
