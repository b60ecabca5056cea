"""Zbkb and Zbkx: bit manipulation for cryptography."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.standard import zbb
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    if "zbkb" in enabled:
        zbb.declare_shared(isa, xlen)
        halves = "words" if xlen == 64 else "halves"
        add("pack rd, rs1, rs2", R(e.OP, 4, 0x04), f"{halves}(rs1, rs2)")
        add("packh rd, rs1, rs2", R(e.OP, 7, 0x04), "bytes(rs1, rs2)")
        add("brev8 rd, rs1", R(e.OP_IMM, 5, 0x34, rs2=7), "bswap(bitreverse(rs1))")
        if xlen == 64:
            add("packw rd, rs1, rs2", R(e.OP_32, 4, 0x04), "sext32(halves(rs1, rs2))")
        else:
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
