"""The integer instructions: the base set, M, Zba, Zbb and Zbs, with their patterns."""

from imugi.isa import encoding as e
from imugi.isa.encoding import B, I, J, R, S, U
from imugi.isa.instructions import InstructionSet


def _shift(opcode: int, funct3: int, funct7: int, xlen: int) -> e.Encoding:
    width = 6 if xlen == 64 and opcode == e.OP_IMM else 5
    return I(opcode, funct3, width=width, upper=funct7 >> (width - 5))


def declare_base(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    add("lui rd, imm", U(e.LUI), "sext32(imm << 12)")
    add("auipc rd, imm", U(e.AUIPC))
    add("jal rd, label", J(e.JAL))
    add("jalr rd, imm(rs1)", I(e.JALR, 0))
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
    add("slli rd, rs1, imm", _shift(e.OP_IMM, 1, 0x00, xlen), "rs1 << imm")
    add("srli rd, rs1, imm", _shift(e.OP_IMM, 5, 0x00, xlen), "rs1 >> imm")
    add("srai rd, rs1, imm", _shift(e.OP_IMM, 5, 0x20, xlen), "ashr(rs1, imm)")
    add("add rd, rs1, rs2", R(e.OP, 0, 0x00), "rs1 + rs2")
    add("sub rd, rs1, rs2", R(e.OP, 0, 0x20), "rs1 - rs2")
    add("sll rd, rs1, rs2", R(e.OP, 1, 0x00), "rs1 << (rs2 & XLEN - 1)")
    add("slt rd, rs1, rs2", R(e.OP, 2, 0x00), "slt(rs1, rs2)")
    add("sltu rd, rs1, rs2", R(e.OP, 3, 0x00), "ult(rs1, rs2)")
    add("xor rd, rs1, rs2", R(e.OP, 4, 0x00), "rs1 ^ rs2")
    add("srl rd, rs1, rs2", R(e.OP, 5, 0x00), "rs1 >> (rs2 & XLEN - 1)")
    add("sra rd, rs1, rs2", R(e.OP, 5, 0x20), "ashr(rs1, rs2 & XLEN - 1)")
    add("or rd, rs1, rs2", R(e.OP, 6, 0x00), "rs1 | rs2")
    add("and rd, rs1, rs2", R(e.OP, 7, 0x00), "rs1 & rs2")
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
    add("slliw rd, rs1, imm", _shift(e.OP_IMM_32, 1, 0x00, 64), "sext32(rs1 << imm)")
    add("srliw rd, rs1, imm", _shift(e.OP_IMM_32, 5, 0x00, 64), "lshr32(rs1, imm)")
    add("sraiw rd, rs1, imm", _shift(e.OP_IMM_32, 5, 0x20, 64), "ashr(sext32(rs1), imm)")
    add("addw rd, rs1, rs2", R(e.OP_32, 0, 0x00), "sext32(rs1 + rs2)")
    add("subw rd, rs1, rs2", R(e.OP_32, 0, 0x20), "sext32(rs1 - rs2)")
    add("sllw rd, rs1, rs2", R(e.OP_32, 1, 0x00), "shl32(rs1, rs2)")
    add("srlw rd, rs1, rs2", R(e.OP_32, 5, 0x00), "lshr32(rs1, rs2)")
    add("sraw rd, rs1, rs2", R(e.OP_32, 5, 0x20), "ashr32(rs1, rs2)")
    isa.pattern("sext32(x)", "addiw(x, 0)")
    high_mask = "slt(C, -0x80000000) and (-C & ~C) == 0"
    isa.pattern("x & C", "slli(srli(x, cttz(C)), cttz(C))", high_mask, outside_loops=True)
    isa.pattern("sext32(x >> 32)", "srai(x, 32)")
    isa.pattern("zext32(x) >> C", "srliw(x, C)", "C != 0")
    isa.pattern("x >> C1 & C", "srliw(x, C1)", "C1 != 0 and C == 0xffffffff >> (C1 & 31)")


def declare_multiply(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    add("mul rd, rs1, rs2", R(e.OP, 0, 1), "rs1 * rs2")
    add("mulh rd, rs1, rs2", R(e.OP, 1, 1), "mulhs(rs1, rs2)")
    add("mulhsu rd, rs1, rs2", R(e.OP, 2, 1), "mulhsu(rs1, rs2)")
    add("mulhu rd, rs1, rs2", R(e.OP, 3, 1), "mulhu(rs1, rs2)")
    if xlen == 64:
        add("mulw rd, rs1, rs2", R(e.OP_32, 0, 1), "sext32(rs1 * rs2)")


def declare_divide(isa: InstructionSet, xlen: int) -> None:
    """Division never traps: the meanings spell out what a divisor of 0 gives. Overflow wraps."""
    rows = [
        ("div", 4, "sdiv", "select(rs2 == 0, -1, sdiv(rs1, rs2))"),
        ("divu", 5, "udiv", "select(rs2 == 0, -1, udiv(rs1, rs2))"),
        ("rem", 6, "srem", "select(rs2 == 0, rs1, srem(rs1, rs2))"),
        ("remu", 7, "urem", "select(rs2 == 0, rs1, urem(rs1, rs2))"),
    ]
    for name, funct3, operation, does in rows:
        isa.instruction(f"{name} rd, rs1, rs2", R(e.OP, funct3, 1), does)
        isa.pattern(f"{operation}(x, y)", f"{name}(x, y)")
        if xlen == 64:
            by_zero = "-1" if name.startswith("div") else "sext32(rs1)"
            does = f"select(zext32(rs2) == 0, {by_zero}, {operation}32(rs1, rs2))"
            isa.instruction(f"{name}w rd, rs1, rs2", R(e.OP_32, funct3, 1), does)
            isa.pattern(f"{operation}32(x, y)", f"{name}w(x, y)")


def declare_zba(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    for by in (1, 2, 3):
        add(f"sh{by}add rd, rs1, rs2", R(e.OP, 2 * by, 0x10), f"(rs1 << {by}) + rs2")
        if xlen == 64:
            does = f"(zext32(rs1) << {by}) + rs2"
            add(f"sh{by}add.uw rd, rs1, rs2", R(e.OP_32, 2 * by, 0x10), does)
    if xlen == 64:
        add("add.uw rd, rs1, rs2", R(e.OP_32, 0, 0x04), "zext32(rs1) + rs2")
        add("slli.uw rd, rs1, imm", I(e.OP_IMM_32, 1, width=6, upper=2), "zext32(rs1) << imm")
        isa.pattern("zext32(x)", "add.uw(x, 0)")


def declare_zbb(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    add("andn rd, rs1, rs2", R(e.OP, 7, 0x20), "rs1 & ~rs2")
    add("orn rd, rs1, rs2", R(e.OP, 6, 0x20), "rs1 | ~rs2")
    add("xnor rd, rs1, rs2", R(e.OP, 4, 0x20), "~(rs1 ^ rs2)")
    add("min rd, rs1, rs2", R(e.OP, 4, 0x05), "smin(rs1, rs2)")
    add("minu rd, rs1, rs2", R(e.OP, 5, 0x05), "umin(rs1, rs2)")
    add("max rd, rs1, rs2", R(e.OP, 6, 0x05), "smax(rs1, rs2)")
    add("maxu rd, rs1, rs2", R(e.OP, 7, 0x05), "umax(rs1, rs2)")
    add("rol rd, rs1, rs2", R(e.OP, 1, 0x30), "rotl(rs1, rs2)")
    add("ror rd, rs1, rs2", R(e.OP, 5, 0x30), "rotr(rs1, rs2)")
    add("rori rd, rs1, imm", _shift(e.OP_IMM, 5, 0x30, xlen), "rotr(rs1, imm)")
    add("clz rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=0), "ctlz(rs1)")
    add("ctz rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=1), "cttz(rs1)")
    add("cpop rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=2), "ctpop(rs1)")
    add("sext.b rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=4), "sext8(rs1)")
    add("sext.h rd, rs1", R(e.OP_IMM, 1, 0x30, rs2=5), "sext16(rs1)")
    add("zext.h rd, rs1", R(e.OP_32 if xlen == 64 else e.OP, 4, 0x04), "zext16(rs1)")
    add("rev8 rd, rs1", R(e.OP_IMM, 5, 0x35 if xlen == 64 else 0x34, rs2=24), "bswap(rs1)")
    low = "0x" + "7f" * (xlen // 8)
    add(
        "orc.b rd, rs1",
        R(e.OP_IMM, 5, 0x14, rs2=7),
        f"((((rs1 & {low}) + {low} | rs1) & ~{low}) >> 7) * 255",
    )
    isa.pattern("rotl(x, C)", "rori(x, -C & XLEN - 1)")
    isa.pattern("abs(x)", "max(x, sub(0, x))")
    if xlen == 64:
        add("rolw rd, rs1, rs2", R(e.OP_32, 1, 0x30), "rotl32(rs1, rs2)")
        add("rorw rd, rs1, rs2", R(e.OP_32, 5, 0x30), "rotr32(rs1, rs2)")
        add("roriw rd, rs1, imm", _shift(e.OP_IMM_32, 5, 0x30, 64), "rotr32(rs1, imm)")
        add("clzw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=0), "ctlz32(rs1)")
        add("ctzw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=1), "cttz32(rs1)")
        add("cpopw rd, rs1", R(e.OP_IMM_32, 1, 0x30, rs2=2), "ctpop32(rs1)")
        isa.pattern("rotl32(x, C)", "roriw(x, -C & 31)")


def declare_zbs(isa: InstructionSet, xlen: int) -> None:
    rows = [
        ("bclr", 1, 0x24, "rs1 & ~(1 << BIT)"),
        ("bset", 1, 0x14, "rs1 | 1 << BIT"),
        ("binv", 1, 0x34, "rs1 ^ 1 << BIT"),
        ("bext", 5, 0x24, "rs1 >> BIT & 1"),
    ]
    for name, funct3, funct7, does in rows:
        masked = does.replace("BIT", "(rs2 & XLEN - 1)")
        isa.instruction(f"{name} rd, rs1, rs2", R(e.OP, funct3, funct7), masked)
        shift = _shift(e.OP_IMM, funct3, funct7, xlen)
        isa.instruction(f"{name}i rd, rs1, imm", shift, does.replace("BIT", "imm"))
        isa.pattern(does.replace("rs1", "x").replace("BIT", "y"), f"{name}(x, y)")
    isa.pattern("1 << y", "bset(0, y)")
    isa.pattern("x & C", "bclri(x, cttz(~C))", "ctpop(~C) == 1 and ult(1024, ~C)")
    isa.pattern("x | C", "bseti(x, cttz(C))", "ctpop(C) == 1 and ult(1024, C)")
    isa.pattern("x ^ C", "binvi(x, cttz(C))", "ctpop(C) == 1 and ult(1024, C)")
