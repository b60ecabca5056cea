"""Zba: sums that make addresses."""

from imugi.isa import encoding as e
from imugi.isa.encoding import I, R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    for by in (1, 2, 3):
        add(f"sh{by}add rd, rs1, rs2", R(e.OP, 2 * by, 0x10), f"(rs1 << {by}) + rs2")
        if xlen == 64:
            does = f"(zext32(rs1) << {by}) + rs2"
            add(f"sh{by}add.uw rd, rs1, rs2", R(e.OP_32, 2 * by, 0x10), does)
    if xlen == 64:
        add("add.uw rd, rs1, rs2", R(e.OP_32, 0, 0x04), "zext32(rs1) + rs2")
        add(
            "slli.uw rd, rs1, imm",
            I(e.OP_IMM_32, 1, width=6, upper=2),
            "zext32(rs1) << imm",
            timing="shift",
        )
        isa.pattern("zext32(x)", "add.uw(x, 0)")
