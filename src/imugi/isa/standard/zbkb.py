"""Zbkb: bit manipulation for cryptography. `zbkx.py` has its `zip` and `unzip`."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.standard import zbb
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    halves = "words" if xlen == 64 else "halves"
    add("pack rd, rs1, rs2", R(e.OP, 4, 0x04), f"{halves}(rs1, rs2)")
    add("packh rd, rs1, rs2", R(e.OP, 7, 0x04), "bytes(rs1, rs2)")
    add("brev8 rd, rs1", R(e.OP_IMM, 5, 0x34, rs2=7), "bswap(bitreverse(rs1))")
    isa.pattern("bitreverse(x)", "brev8(rev8(x))")
    isa.pattern(f"zext{xlen // 2}(x) | y << {xlen // 2}", "pack(x, y)")
    isa.pattern("zext8(x) | y << 8 & 0xff00", "packh(x, y)")
    if xlen == 64:
        add("packw rd, rs1, rs2", R(e.OP_32, 4, 0x04), "sext32(halves(rs1, rs2))")
        isa.pattern("zext16(x) | sext32(y << 16)", "packw(x, y)")
        isa.pattern("zext8(x) | sext32(y << 8) & 0xff00", "packh(x, y)")
        if "zba" not in enabled:
            isa.pattern("zext32(x)", "pack(x, 0)")
    if "zbb" not in enabled:
        zbb.declare_shared(isa, xlen)
        isa.pattern("zext16(x)", "packw(x, 0)" if xlen == 64 else "pack(x, 0)")
