"""I and E: the base integer instructions, with their patterns."""

from imugi.isa import encoding as e
from imugi.isa.encoding import B, I, J, R, S, U
from imugi.isa.table import InstructionSet


def shift(opcode: int, funct3: int, funct7: int, xlen: int) -> e.Encoding:
    """The format of a shift by an immediate."""
    width = 6 if xlen == 64 and opcode == e.OP_IMM else 5
    return I(opcode, funct3, width=width, upper=funct7 >> (width - 5))


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    add("lui rd, imm", U(e.LUI), "sext32(imm << 12)")
    add("auipc rd, imm", U(e.AUIPC), "pc + sext32(imm << 12)")
    add("jal rd, label", J(e.JAL), "rd = next_pc; pc = pc + label")
    add("jalr rd, imm(rs1)", I(e.JALR, 0), "rd = next_pc; pc = rs1 + imm & -2")
    add("beq rs1, rs2, label", B(e.BRANCH, 0), "branch(rs1 == rs2)")
    add("bne rs1, rs2, label", B(e.BRANCH, 1), "branch(rs1 != rs2)")
    add("blt rs1, rs2, label", B(e.BRANCH, 4), "branch(slt(rs1, rs2))")
    add("bge rs1, rs2, label", B(e.BRANCH, 5), "branch(sge(rs1, rs2))")
    add("bltu rs1, rs2, label", B(e.BRANCH, 6), "branch(ult(rs1, rs2))")
    add("bgeu rs1, rs2, label", B(e.BRANCH, 7), "branch(uge(rs1, rs2))")
    add("lb rd, imm(rs1)", I(e.LOAD, 0), "sext8(load8(rs1 + imm))")
    add("lh rd, imm(rs1)", I(e.LOAD, 1), "sext16(load16(rs1 + imm))")
    add("lw rd, imm(rs1)", I(e.LOAD, 2), "sext32(load32(rs1 + imm))")
    add("lbu rd, imm(rs1)", I(e.LOAD, 4), "load8(rs1 + imm)")
    add("lhu rd, imm(rs1)", I(e.LOAD, 5), "load16(rs1 + imm)")
    add("sb rs2, imm(rs1)", S(e.STORE, 0), "store8(rs1 + imm, rs2)")
    add("sh rs2, imm(rs1)", S(e.STORE, 1), "store16(rs1 + imm, rs2)")
    add("sw rs2, imm(rs1)", S(e.STORE, 2), "store32(rs1 + imm, rs2)")
    add("addi rd, rs1, imm", I(e.OP_IMM, 0), "rs1 + imm")
    add("slti rd, rs1, imm", I(e.OP_IMM, 2), "slt(rs1, imm)")
    add("sltiu rd, rs1, imm", I(e.OP_IMM, 3), "ult(rs1, imm)")
    add("xori rd, rs1, imm", I(e.OP_IMM, 4), "rs1 ^ imm")
    add("ori rd, rs1, imm", I(e.OP_IMM, 6), "rs1 | imm")
    add("andi rd, rs1, imm", I(e.OP_IMM, 7), "rs1 & imm")
    add("slli rd, rs1, imm", shift(e.OP_IMM, 1, 0x00, xlen), "rs1 << imm", timing="shift")
    add("srli rd, rs1, imm", shift(e.OP_IMM, 5, 0x00, xlen), "rs1 >> imm", timing="shift")
    add("srai rd, rs1, imm", shift(e.OP_IMM, 5, 0x20, xlen), "ashr(rs1, imm)", timing="shift")
    add("add rd, rs1, rs2", R(e.OP, 0, 0x00), "rs1 + rs2")
    add("sub rd, rs1, rs2", R(e.OP, 0, 0x20), "rs1 - rs2")
    add("sll rd, rs1, rs2", R(e.OP, 1, 0x00), "rs1 << (rs2 & XLEN - 1)", timing="shift")
    add("slt rd, rs1, rs2", R(e.OP, 2, 0x00), "slt(rs1, rs2)")
    add("sltu rd, rs1, rs2", R(e.OP, 3, 0x00), "ult(rs1, rs2)")
    add("xor rd, rs1, rs2", R(e.OP, 4, 0x00), "rs1 ^ rs2")
    add("srl rd, rs1, rs2", R(e.OP, 5, 0x00), "rs1 >> (rs2 & XLEN - 1)", timing="shift")
    add("sra rd, rs1, rs2", R(e.OP, 5, 0x20), "ashr(rs1, rs2 & XLEN - 1)", timing="shift")
    add("or rd, rs1, rs2", R(e.OP, 6, 0x00), "rs1 | rs2")
    add("and rd, rs1, rs2", R(e.OP, 7, 0x00), "rs1 & rs2")
    add("ecall", I(e.SYSTEM, 0, width=0), "trap(8)", timing="csr")
    add("ebreak", I(e.SYSTEM, 0, width=0, upper=1), "trap(3)", timing="csr")
    _base_patterns(isa)
    if xlen == 64:
        _declare_base_64(isa)


def _base_patterns(isa: InstructionSet) -> None:
    pattern = isa.pattern
    pattern("x << y", "sll(x, y)")
    pattern("x >> y", "srl(x, y)")
    pattern("ashr(x, y)", "sra(x, y)")
    pattern("x == 0", "sltiu(x, 1)")
    pattern("x != 0", "sltu(0, x)")
    pattern("x == C", "sltiu(addi(x, -C), 1)")
    pattern("x != C", "sltu(0, addi(x, -C))")
    pattern("x == y", "sltiu(xor(x, y), 1)")
    pattern("x != y", "sltu(0, xor(x, y))")
    pattern("sge(0, x)", "slti(x, 1)")
    pattern("sge(x, C)", "xori(slti(x, C), 1)")
    pattern("uge(x, C)", "xori(sltiu(x, C), 1)")
    pattern("sge(x, y)", "xori(slt(x, y), 1)")
    pattern("uge(x, y)", "xori(sltu(x, y), 1)")
    pattern("0 - (x != 0)", "addi(sltiu(x, 1), -1)")
    pattern("0 - sge(x, y)", "addi(slt(x, y), -1)")
    pattern("0 - uge(x, y)", "addi(sltu(x, y), -1)")
    pattern("x + C", "addi(addi(x, 2047), C - 2047)", "slt(2047, C)", outside_loops=True)
    pattern("x + C", "addi(addi(x, -2048), C + 2048)", "slt(C, -2048)", outside_loops=True)
    # Masks too wide for `andi` are two shifts.
    low_mask = "ult(2047, C) and (C & C + 1) == 0"
    pattern("x & C", "srli(slli(x, ctlz(C)), ctlz(C))", low_mask, outside_loops=True)
    fits = f"{low_mask} and ule(C1, ctlz(C))"
    pattern("(x & C) << C1", "srli(slli(x, ctlz(C)), ctlz(C) - C1)", fits)
    pattern("x >> C1 & C", "srli(slli(x, ctlz(C) - C1), ctlz(C))", fits)
    pattern("(x & C) >> C1", "srli(slli(x, ctlz(C)), ctlz(C) + C1)", low_mask)
    for bits in (8, 16):
        rest = f"XLEN - {bits}"
        pattern(f"sext{bits}(x)", f"srai(slli(x, {rest}), {rest})")
        pattern(f"ashr(sext{bits}(x), C)", f"srai(slli(x, {rest}), {rest} + C)")
        pattern(f"sext{bits}(x >> C)", f"srai(slli(x, {rest} - C), {rest})", "ult(C, XLEN)")


def _declare_base_64(isa: InstructionSet) -> None:
    add = isa.instruction
    add("lwu rd, imm(rs1)", I(e.LOAD, 6), "load32(rs1 + imm)")
    add("ld rd, imm(rs1)", I(e.LOAD, 3), "load64(rs1 + imm)")
    add("sd rs2, imm(rs1)", S(e.STORE, 3), "store64(rs1 + imm, rs2)")
    add("addiw rd, rs1, imm", I(e.OP_IMM_32, 0), "sext32(rs1 + imm)")
    add("slliw rd, rs1, imm", shift(e.OP_IMM_32, 1, 0x00, 64), "sext32(rs1 << imm)", timing="shift")
    add("srliw rd, rs1, imm", shift(e.OP_IMM_32, 5, 0x00, 64), "lshr32(rs1, imm)", timing="shift")
    add(
        "sraiw rd, rs1, imm",
        shift(e.OP_IMM_32, 5, 0x20, 64),
        "ashr(sext32(rs1), imm)",
        timing="shift",
    )
    add("addw rd, rs1, rs2", R(e.OP_32, 0, 0x00), "sext32(rs1 + rs2)")
    add("subw rd, rs1, rs2", R(e.OP_32, 0, 0x20), "sext32(rs1 - rs2)")
    add("sllw rd, rs1, rs2", R(e.OP_32, 1, 0x00), "shl32(rs1, rs2)", timing="shift")
    add("srlw rd, rs1, rs2", R(e.OP_32, 5, 0x00), "lshr32(rs1, rs2)", timing="shift")
    add("sraw rd, rs1, rs2", R(e.OP_32, 5, 0x20), "ashr32(rs1, rs2)", timing="shift")
    isa.pattern("sext32(x)", "addiw(x, 0)")
    high_mask = "slt(C, -0x80000000) and (-C & ~C) == 0"
    isa.pattern("x & C", "slli(srli(x, cttz(C)), cttz(C))", high_mask, outside_loops=True)
    isa.pattern("sext32(x >> 32)", "srai(x, 32)")
    isa.pattern("zext32(x) >> C", "srliw(x, C)", "C != 0")
    isa.pattern("x >> C1 & C", "srliw(x, C1)", "C1 != 0 and C == 0xffffffff >> (C1 & 31)")
