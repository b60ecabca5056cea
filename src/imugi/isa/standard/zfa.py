"""Zfa: float constants, rounding to whole numbers, quiet comparisons, and IEEE's minimum."""

import math
import struct

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, R
from imugi.isa.spelling import FLOAT_CONSTANTS
from imugi.isa.standard.f import FORMAT_CODES, float_format
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    for p, extension in (("s", "f"), ("d", "d"), ("h", "zfh")):
        if extension in enabled:
            _declare_for(isa, p)
    if "d" in enabled:
        toward_zero = {"rm": [0, 2, 3, 4, 5, 6, 7]}
        encoding = Format("1100001 01000 rs1 rm[2:0] rd 1010011", reserved=toward_zero)
        add("fcvtmod.w.d rd, fs1, rm", encoding, "fptosi32_modular.d(fs1)")
        if xlen == 32:
            add("fmvh.x.d rd, fs1", R(e.OP_FP, 0, 0x71, rs2=1), "high_bits.d(fs1)")
            add("fmvp.d.x fd, rs1, rs2", R(e.OP_FP, 0, 0x59), "from_halves.d(rs1, rs2)")


def _constants(p: str) -> list[int]:
    """Their bits. Of a double they are the upper 32, since the others are zero."""
    code, least, size = {"h": ("e", -14, 2), "s": ("f", -126, 4), "d": ("d", -1022, 4)}[p]
    values = [2.0**least if each == "min" else float(each) for each in FLOAT_CONSTANTS]
    if p == "h":
        values[29] = math.inf  # 65536 is too large for a half.
    return [int.from_bytes(struct.pack(f">{code}", each)[:size], "big") for each in values]


def _declare_for(isa: InstructionSet, p: str) -> None:
    add = isa.instruction
    add(
        f"fli.{p} fd, constant",
        Format(f"11110 {FORMAT_CODES[p]:02b} 00001 constant 000 rd 1010011"),
        "from_halves.d(0, bits[constant])" if p == "d" else f"from_bits.{p}(bits[constant])",
        tables={"bits": _constants(p)},
    )
    add(f"fminm.{p} fd, fs1, fs2", float_format(p, 5, 2), f"fminimum.{p}(fs1, fs2)")
    add(f"fmaxm.{p} fd, fs1, fs2", float_format(p, 5, 3), f"fmaximum.{p}(fs1, fs2)")
    add(f"fround.{p} fd, fs1", float_format(p, 8, 0, 4), f"round.{p}(fs1)", rounding="dyn")
    add(f"froundnx.{p} fd, fs1", float_format(p, 8, 0, 5), f"round_exact.{p}(fs1)", rounding="dyn")
    add(f"fleq.{p} rd, fs1, fs2", float_format(p, 20, 4), f"fle_quiet.{p}(fs1, fs2)")
    add(f"fltq.{p} rd, fs1, fs2", float_format(p, 20, 5), f"flt_quiet.{p}(fs1, fs2)")
