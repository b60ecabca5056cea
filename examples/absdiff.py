"""The absolute difference of two signed numbers, in one instruction."""

from imugi.backend import CUSTOM_0, R, instruction

instruction(
    "absdiff rd, rs1, rs2",
    R(opcode=CUSTOM_0, funct3=0, funct7=1),
    does="smax(rs1, rs2) - smin(rs1, rs2)",
)
