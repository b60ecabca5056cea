"""Multiply and accumulate: an instruction with three sources."""

from imugi.backend import CUSTOM_1, R4, instruction

instruction(
    "mac rd, rs1, rs2, rs3",
    R4(opcode=CUSTOM_1, funct3=0, funct2=0),
    does="rs1 * rs2 + rs3",
)
