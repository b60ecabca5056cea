"""The permutations of cryptography: those of Zbkx, and the two of Zbkb that zip a word."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    if "zbkb" in enabled and xlen == 32:
        does = "or(rs1[i] << 2 * i | rs1[i + 16] << 2 * i + 1 for i in range(16))"
        add("zip rd, rs1", R(e.OP_IMM, 1, 0x04, rs2=15), does, timing="alu")
        does = "or(rs1[2 * i] << i | rs1[2 * i + 1] << i + 16 for i in range(16))"
        add("unzip rd, rs1", R(e.OP_IMM, 5, 0x04, rs2=15), does, timing="alu")
    if "zbkx" in enabled:
        isa.extension = "zbkx"
        for bits, funct3 in ((4, 2), (8, 4)):
            count = xlen // bits
            index = f"rs2[{bits} * i + {bits - 1} : {bits} * i]"
            chosen = f"select(ult({index}, {count}), rs1 >> {index} * {bits} & {2**bits - 1}, 0)"
            does = f"or({chosen} << {bits} * i for i in range({count}))"
            add(f"xperm{bits} rd, rs1, rs2", R(e.OP, funct3, 0x14), does, timing="alu")
