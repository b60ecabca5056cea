"""Zbb: basic bit manipulation."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.standard.i import shift
from imugi.isa.table import InstructionSet


def declare_shared(isa: InstructionSet, xlen: int) -> None:
    """Those that Zbkb has too."""
    add = isa.instruction
    add("andn rd, rs1, rs2", R(e.OP, 7, 0x20), "rs1 & ~rs2")
    add("orn rd, rs1, rs2", R(e.OP, 6, 0x20), "rs1 | ~rs2")
    add("xnor rd, rs1, rs2", R(e.OP, 4, 0x20), "~(rs1 ^ rs2)")
    add("rol rd, rs1, rs2", R(e.OP, 1, 0x30), "rotl(rs1, rs2)", timing="shift")
    add("ror rd, rs1, rs2", R(e.OP, 5, 0x30), "rotr(rs1, rs2)", timing="shift")
    add("rori rd, rs1, imm", shift(e.OP_IMM, 5, 0x30, xlen), "rotr(rs1, imm)", timing="shift")
    add("rev8 rd, rs1", R(e.OP_IMM, 5, 0x35 if xlen == 64 else 0x34, rs2=24), "bswap(rs1)")
    isa.pattern("rotl(x, C)", "rori(x, -C & XLEN - 1)")
    if xlen == 64:
        isa.pattern("rotl32(x, C)", "roriw(x, -C & 31)")
        add("rolw rd, rs1, rs2", R(e.OP_32, 1, 0x30), "rotl32(rs1, rs2)", timing="shift")
        add("rorw rd, rs1, rs2", R(e.OP_32, 5, 0x30), "rotr32(rs1, rs2)", timing="shift")
        add(
            "roriw rd, rs1, imm",
            shift(e.OP_IMM_32, 5, 0x30, 64),
            "rotr32(rs1, imm)",
            timing="shift",
        )


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    declare_shared(isa, xlen)
    add("min rd, rs1, rs2", R(e.OP, 4, 0x05), "smin(rs1, rs2)")
    add("minu rd, rs1, rs2", R(e.OP, 5, 0x05), "umin(rs1, rs2)")
    add("max rd, rs1, rs2", R(e.OP, 6, 0x05), "smax(rs1, rs2)")
    add("maxu rd, rs1, rs2", R(e.OP, 7, 0x05), "umax(rs1, rs2)")
    add("clz rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=0), "ctlz(rs1)")
    add("ctz rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=1), "cttz(rs1)")
    add("cpop rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=2), "ctpop(rs1)")
    add("sext.b rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=4), "sext8(rs1)")
    add("sext.h rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=5), "sext16(rs1)")
    add("zext.h rd, rs1", R(e.OP_32 if xlen == 64 else e.OP, 4, 0x04), "zext16(rs1)")
    low = "0x" + "7f" * (xlen // 8)
    add(
        "orc.b rd, rs1",
        R(e.OP_IMM, 5, 0x14, rs2=7),
        f"((((rs1 & {low}) + {low} | rs1) & ~{low}) >> 7) * 255",
        timing="alu",
    )
    isa.pattern("abs(x)", "max(x, sub(0, x))")
    if xlen == 64:
        add("clzw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=0), "ctlz32(rs1)")
        add("ctzw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=1), "cttz32(rs1)")
        add("cpopw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=2), "ctpop32(rs1)")
