"""Zicbop, Zihintntl and Zihintpause. Each is a base instruction that does nothing, so any
processor has them."""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, I, R
from imugi.isa.table import InstructionSet

_LOCALITIES: Final = {"p1": 2, "pall": 3, "s1": 4, "all": 5}


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    isa.extension = "zicbop"
    for letter, code in (("i", 0), ("r", 1), ("w", 3)):
        encoding = Format(f"imm[11:5] {code:05b} rs1 110 00000 0010011", signed="imm")
        add(f"prefetch.{letter} imm(rs1)", encoding, "nothing()")
    isa.extension = "zihintpause"
    add("pause", I(e.MISC_MEM, 0, width=0, upper=0x010), "nothing()")
    isa.extension = "zihintntl"
    for name, code in _LOCALITIES.items():
        add(f"ntl.{name}", R(e.OP, 0, 0, rs2=code), "nothing()")
        if "zca" in enabled:
            add(f"c.ntl.{name}", Format(f"1001 00000 {code:05b} 10"), "nothing()")
