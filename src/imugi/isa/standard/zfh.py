"""Floats of 16 bits: Zfhmin moves and converts halves, Zfh computes, and Zfbfmin is bfloat16."""

from imugi.isa.standard import f
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    f.declare_transfers(isa, xlen, "h")
    if "zfhmin" in enabled:
        f.declare_conversions(isa, "h", "s")
        if "d" in enabled:
            f.declare_conversions(isa, "h", "d")
    if "zfh" in enabled:
        isa.extension = "zfh"
        f.declare_arithmetic(isa, xlen, "h")
    if "zfbfmin" in enabled:
        isa.extension = "zfbfmin"
        add = isa.instruction
        add(
            "fcvt.bf16.s fd, fs1", f.float_format("h", 8, 0, 8), "fptrunc.bf.s(fs1)", rounding="dyn"
        )
        add("fcvt.s.bf16 fd, fs1", f.float_format("s", 8, 0, 6), "fpext.s.bf(fs1)", rounding="rne")
