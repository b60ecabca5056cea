"""The float instructions: F and D."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R4, I, R, S
from imugi.isa.instructions import InstructionSet


def declare_f(isa: InstructionSet, xlen: int) -> None:
    _declare_common(isa, xlen, "s", 0)
    isa.instruction("flw fd, imm(rs1)", I(e.LOAD_FP, 2), "load.s(rs1 + imm)")
    isa.instruction("fsw fs2, imm(rs1)", S(e.STORE_FP, 2), "store.s(rs1 + imm, fs2)")
    isa.instruction("fmv.x.w rd, fs1", R(e.OP_FP, 0, 0x70), "to_bits.s(fs1)")
    isa.instruction("fmv.w.x fd, rs1", R(e.OP_FP, 0, 0x78), "from_bits.s(rs1)")


def declare_d(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    _declare_common(isa, xlen, "d", 1)
    add("fld fd, imm(rs1)", I(e.LOAD_FP, 3), "load.d(rs1 + imm)")
    add("fsd fs2, imm(rs1)", S(e.STORE_FP, 3), "store.d(rs1 + imm, fs2)")
    add("fcvt.s.d fd, fs1", R(e.OP_FP, 0, 0x20, rs2=1), "fptrunc.s(fs1)", rounding="dyn")
    add("fcvt.d.s fd, fs1", R(e.OP_FP, 0, 0x21), "fpext.d(fs1)", rounding="rne")
    if xlen == 64:
        add("fmv.x.d rd, fs1", R(e.OP_FP, 0, 0x71), "to_bits.d(fs1)")
        add("fmv.d.x fd, rs1", R(e.OP_FP, 0, 0x79), "from_bits.d(rs1)")


def _declare_common(isa: InstructionSet, xlen: int, p: str, fmt: int) -> None:
    """`p` is the precision's letter, and `fmt` its code."""

    def add(name: str, operands: str, code: tuple[int, int, int], does: str, mode: str) -> None:
        funct5, funct3, rs2 = code
        encoding = R(e.OP_FP, funct3, funct5 << 2 | fmt, rs2)
        meaning = does.replace("(", f".{p}(") if does.count("(") == 1 else does
        isa.instruction(f"{name} {operands}", encoding, meaning, rounding=mode)

    for funct5, name in enumerate(("fadd", "fsub", "fmul", "fdiv")):
        add(f"{name}.{p}", "fd, fs1, fs2", (funct5, 0, 0), f"{name}(fs1, fs2)", "dyn")
    add(f"fsqrt.{p}", "fd, fs1", (11, 0, 0), "sqrt(fs1)", "dyn")
    add(f"fsgnj.{p}", "fd, fs1, fs2", (4, 0, 0), "copysign(fs1, fs2)", "")
    add(f"fsgnjn.{p}", "fd, fs1, fs2", (4, 1, 0), f"copysign.{p}(fs1, fneg.{p}(fs2))", "")
    add(f"fsgnjx.{p}", "fd, fs1, fs2", (4, 2, 0), "", "")
    add(f"fmin.{p}", "fd, fs1, fs2", (5, 0, 0), "fmin(fs1, fs2)", "")
    add(f"fmax.{p}", "fd, fs1, fs2", (5, 1, 0), "fmax(fs1, fs2)", "")
    for funct3, name in enumerate(("fle", "flt", "feq")):
        add(f"{name}.{p}", "rd, fs1, fs2", (20, funct3, 0), f"{name}(fs1, fs2)", "")
    add(f"fclass.{p}", "rd, fs1", (28, 1, 0), "", "")
    isa.pattern(f"fneg.{p}(x)", f"fsgnjn.{p}(x, x)")
    isa.pattern(f"fabs.{p}(x)", f"fsgnjx.{p}(x, x)")

    for code, letters in enumerate(["w", "wu", "l", "lu"][: xlen // 16]):
        sign = "u" if code & 1 else "s"
        is_narrow = code < 2 and xlen == 64
        does = f"fpto{sign}i{'32' if is_narrow else ''}(fs1)"
        add(f"fcvt.{letters}.{p}", "rd, fs1", (24, 0, code), does, "rtz")
        source = f"{'zext32' if code & 1 else 'sext32'}(rs1)" if is_narrow else "rs1"
        is_exact = code < 2 and p == "d"
        does = f"{sign}itofp.{p}({source})" if is_narrow else f"{sign}itofp(rs1)"
        add(f"fcvt.{p}.{letters}", "fd, rs1", (26, 0, code), does, "rne" if is_exact else "dyn")

    fused = [
        ("fmadd", 0x43, "fs1", "fs3"),
        ("fmsub", 0x47, "fs1", f"fneg.{p}(fs3)"),
        ("fnmsub", 0x4B, f"fneg.{p}(fs1)", "fs3"),
        ("fnmadd", 0x4F, f"fneg.{p}(fs1)", f"fneg.{p}(fs3)"),
    ]
    for name, opcode, factor, addend in fused:
        does = f"fma.{p}({factor}, fs2, {addend})"
        isa.instruction(f"{name}.{p} fd, fs1, fs2, fs3", R4(opcode, 0, fmt), does, rounding="dyn")
