"""Zimop and Zcmop: instructions that do nothing much until another extension redefines them."""

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, I, R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    if "zimop" in enabled:
        for n in range(32):
            code = 0x81C | (n & 16) << 6 | (n & 12) << 4 | n & 3
            add(f"mop.r.{n} rd, rs1", I(e.SYSTEM, 4, width=0, upper=code), "0")
        for n in range(8):
            add(f"mop.rr.{n} rd, rs1, rs2", R(e.SYSTEM, 4, 0x41 | (n & 4) << 3 | (n & 3) << 1), "0")
    if "zcmop" in enabled:
        isa.extension = "zcmop"
        for n in range(1, 16, 2):
            add(f"c.mop.{n}", Format(f"011 0 {n:05b} 00000 01"), "nothing()")
