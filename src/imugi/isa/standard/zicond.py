"""Zicond: conditional zeroing."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    isa.instruction("czero.eqz rd, rs1, rs2", R(e.OP, 5, 7), "select(rs2 == 0, 0, rs1)")
    isa.instruction("czero.nez rd, rs1, rs2", R(e.OP, 7, 7), "select(rs2 != 0, 0, rs1)")
