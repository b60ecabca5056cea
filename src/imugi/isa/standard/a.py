"""Atomics: A, which is Zaamo and Zalrsc; and Zabha, Zacas, Zalasr and Zawrs."""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import I, R
from imugi.isa.table import InstructionSet

ORDERINGS: Final = ["", ".rl", ".aq", ".aqrl"]  # By their two bits.
# Each one's funct5, and what it stores. Extending both signs keeps the unsigned order too.
_UPDATES: Final = {
    "add": (0x00, "old + new"),
    "swap": (0x01, "new"),
    "xor": (0x04, "old ^ new"),
    "or": (0x08, "old | new"),
    "and": (0x0C, "old & new"),
    "min": (0x10, "smin(old, new)"),
    "max": (0x14, "smax(old, new)"),
    "minu": (0x18, "umin(old, new)"),
    "maxu": (0x1C, "umax(old, new)"),
}
_SIZES: Final = "bhwdq"  # By funct3.


def _extended(value: str, bits: int) -> str:
    return value if bits == 64 else f"sext{bits}({value})"


def _aligned(bits: int, is_load: bool = False) -> str:
    return f"if rs1 & {bits // 8 - 1}: trap({4 if is_load else 6})"


def old_value(bits: int) -> str:
    """The start of a meaning that updates what is at `rs1`."""
    return f"{_aligned(bits)}; old = {_extended(f'load{bits}(rs1)', bits)}; rd = old"


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    def add(syntax: str, funct3: int, funct5: int, does: str) -> None:
        name, _, operands = syntax.partition(" ")
        for order in range(4):
            mnemonic = f"{name}.{_SIZES[funct3]}{ORDERINGS[order]}"
            encoding = R(e.AMO, funct3, funct5 << 2 | order)
            isa.instruction(f"{mnemonic} {operands}", encoding, does, timing="atomic")

    for funct3 in range(4 if xlen == 64 else 3):
        bits = 8 << funct3
        load = f"{_aligned(bits, True)}; rd = {_extended(f'load{bits}(rs1)', bits)}"
        isa.extension = "zaamo" if bits >= 32 else "zabha"
        if isa.extension in enabled:
            for name, (funct5, value) in _UPDATES.items():
                does = f"{old_value(bits)}; new = {_extended('rs2', bits)}"
                add(
                    f"amo{name} rd, rs2, (rs1)",
                    funct3,
                    funct5,
                    f"{does}; store{bits}(rs1, {value})",
                )
            if "zacas" in enabled:
                isa.extension = "zacas"
                does = (
                    f"{old_value(bits)}; if old == {_extended('rd', bits)}: store{bits}(rs1, rs2)"
                )
                add("amocas rd, rs2, (rs1)", funct3, 0x05, does)
        if "zalrsc" in enabled and bits >= 32:
            isa.extension = "zalrsc"
            add("lr rd, (rs1)", funct3, 0x02, f"{load}; reserve(rs1)")
            does = f"held = is_reserved(rs1); if held: store{bits}(rs1, rs2); rd = held ^ 1"
            add("sc rd, rs2, (rs1)", funct3, 0x03, f"{_aligned(bits)}; {does}; release()")
        if "zalasr" in enabled:
            isa.extension = "zalasr"
            for order in (2, 3):
                syntax = f"l{_SIZES[funct3]}{ORDERINGS[order]} rd, (rs1)"
                isa.instruction(syntax, R(e.AMO, funct3, 0x18 | order), load, timing="atomic")
            for order in (1, 3):
                syntax = f"s{_SIZES[funct3]}{ORDERINGS[order]} rs2, (rs1)"
                does = f"{_aligned(bits)}; store{bits}(rs1, rs2)"
                isa.instruction(syntax, R(e.AMO, funct3, 0x1C | order), does, timing="atomic")
    if "zacas" in enabled:
        isa.extension = "zacas"
        above = f"rs1 + {xlen // 8}"
        does = f"""
            {_aligned(2 * xlen)}
            low = load{xlen}(rs1); high = load{xlen}({above})
            same = (low == pd.lo) & (high == pd.hi)
            if same: store{xlen}(rs1, ps2.lo); if same: store{xlen}({above}, ps2.hi)
            pd.lo = low; pd.hi = high
        """
        add("amocas pd, ps2, (rs1)", 4 if xlen == 64 else 3, 0x05, does)
    if "zawrs" in enabled:
        isa.extension = "zawrs"
        isa.instruction("wrs.nto", I(e.SYSTEM, 0, width=0, upper=0x0D), "nothing()")
        isa.instruction("wrs.sto", I(e.SYSTEM, 0, width=0, upper=0x1D), "nothing()")
