"""F and D. The same functions declare halves, and floats in integer registers.

Throughout, `p` is a precision's letter.
"""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import R4, I, R, S
from imugi.isa.signatures import FLOAT_WIDTHS
from imugi.isa.table import InstructionSet

FORMAT_CODES: Final = {"s": 0, "d": 1, "h": 2}
_SIZES: Final = {"h": ("h", 1), "s": ("w", 2), "d": ("d", 3)}  # In a load's name and its funct3.


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    declare_arithmetic(isa, xlen, "s")
    declare_transfers(isa, xlen, "s")
    if "d" in enabled:
        isa.extension = "d"
        declare_arithmetic(isa, xlen, "d")
        declare_transfers(isa, xlen, "d")
        declare_conversions(isa, "s", "d")


def float_format(p: str, funct5: int, funct3: int = 0, rs2: int = 0) -> e.Encoding:
    return R(e.OP_FP, funct3, funct5 << 2 | FORMAT_CODES[p], rs2)


def declare_transfers(isa: InstructionSet, xlen: int, p: str) -> None:
    """Between float registers and memory or integer registers."""
    add = isa.instruction
    size, funct3 = _SIZES[p]
    add(f"fl{size} fd, imm(rs1)", I(e.LOAD_FP, funct3), f"load.{p}(rs1 + imm)")
    add(f"fs{size} fs2, imm(rs1)", S(e.STORE_FP, funct3), f"store.{p}(rs1 + imm, fs2)")
    if FLOAT_WIDTHS[p] <= xlen:
        add(f"fmv.x.{size} rd, fs1", float_format(p, 28), f"to_bits.{p}(fs1)")
        add(f"fmv.{size}.x fd, rs1", float_format(p, 30), f"from_bits.{p}(rs1)")


def declare_conversions(isa: InstructionSet, narrow: str, wide: str) -> None:
    is_usual = "s" in (narrow, wide)  # The operation's name then needs no source.
    for to, source, name, mode in [
        (narrow, wide, "fptrunc", "dyn"),
        (wide, narrow, "fpext", "rne"),
    ]:
        does = f"{name}.{to}(fs1)" if is_usual else f"{name}.{to}.{source}(fs1)"
        encoding = float_format(to, 8, rs2=FORMAT_CODES[source])
        isa.instruction(f"fcvt.{to}.{source} fd, fs1", encoding, does, rounding=mode)


def declare_arithmetic(isa: InstructionSet, xlen: int, p: str) -> None:
    def add(name: str, operands: str, code: tuple[int, int, int], does: str, mode: str) -> None:
        meaning = does.replace("(", f".{p}(") if does.count("(") == 1 else does
        encoding = float_format(p, code[0], code[1], code[2])
        isa.instruction(f"{name} {operands}", encoding, meaning, rounding=mode)

    for funct5, name in enumerate(("fadd", "fsub", "fmul", "fdiv")):
        add(f"{name}.{p}", "fd, fs1, fs2", (funct5, 0, 0), f"{name}(fs1, fs2)", "dyn")
    add(f"fsqrt.{p}", "fd, fs1", (11, 0, 0), "sqrt(fs1)", "dyn")
    add(f"fsgnj.{p}", "fd, fs1, fs2", (4, 0, 0), "copysign(fs1, fs2)", "")
    add(f"fsgnjn.{p}", "fd, fs1, fs2", (4, 1, 0), f"copysign.{p}(fs1, fneg.{p}(fs2))", "")
    add(f"fsgnjx.{p}", "fd, fs1, fs2", (4, 2, 0), "xorsign(fs1, fs2)", "")
    add(f"fmin.{p}", "fd, fs1, fs2", (5, 0, 0), "fmin(fs1, fs2)", "")
    add(f"fmax.{p}", "fd, fs1, fs2", (5, 1, 0), "fmax(fs1, fs2)", "")
    for funct3, name in enumerate(("fle", "flt", "feq")):
        add(f"{name}.{p}", "rd, fs1, fs2", (20, funct3, 0), f"{name}(fs1, fs2)", "")
    add(f"fclass.{p}", "rd, fs1", (28, 1, 0), "fclass(fs1)", "")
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
        encoding = R4(opcode, 0, FORMAT_CODES[p])
        isa.instruction(f"{name}.{p} fd, fs1, fs2, fs3", encoding, does, rounding="dyn")
