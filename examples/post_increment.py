"""A load that also moves its pointer on: an instruction with two results."""

from imugi.backend import CUSTOM_2, I, instruction

instruction(
    "lw.post rd, imm(rs1)",
    I(opcode=CUSTOM_2, funct3=2),
    does="rd = sext32(load32(rs1)); rs1 = rs1 + imm",
)
