"""Zfinx, Zdinx and Zhinx: floats in the integer registers. On RV32 a double takes a pair."""

from imugi.isa.standard import f
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    isa.float_classes = {"h": "gpr", "s": "gpr", "d": "gpr" if xlen == 64 else "gpr_pair"}
    f.declare_arithmetic(isa, xlen, "s")
    if "zdinx" in enabled:
        isa.extension = "zdinx"
        f.declare_arithmetic(isa, xlen, "d")
        f.declare_conversions(isa, "s", "d")
    if "zhinxmin" in enabled:
        isa.extension = "zhinxmin"
        f.declare_conversions(isa, "h", "s")
        if "zdinx" in enabled:
            f.declare_conversions(isa, "h", "d")
    if "zhinx" in enabled:
        isa.extension = "zhinx"
        f.declare_arithmetic(isa, xlen, "h")
    isa.float_classes = None
