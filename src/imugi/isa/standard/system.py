"""Fences, Zicsr, and the cache-block operations of Zicbom and Zicboz.

Zicsr and Zifencei were once in the base, and much assembly takes them for granted, so they are
always here.
"""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, I
from imugi.isa.table import InstructionSet

_BLOCK: Final = 64  # The bytes of a cache block, as the profiles have it.


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    add("fence pred, succ", Format("0000 pred[3:0] succ[3:0] 00000 000 00000 0001111"), "fence()")
    add("fence.tso", I(e.MISC_MEM, 0, width=0, upper=0x833), "fence()")
    # A write to the counter of cycles, which is read-only.
    add("unimp", I(e.SYSTEM, 1, width=0, upper=0xC00), "trap(2)", timing="csr")
    isa.extension = "zifencei"
    add("fence.i", I(e.MISC_MEM, 1, width=0), "fence_instructions()")
    isa.extension = "zicsr"
    for code, (letter, new) in enumerate([("w", "{}"), ("s", "old | {}"), ("c", "old & ~{}")], 1):
        for suffix, source, number, funct3 in [
            ("", "rs1", "number_of(rs1)", code),
            ("i", "imm", "imm", code | 4),
        ]:
            guard = "" if letter == "w" else f"if {number}: "
            add(
                f"csrr{letter}{suffix} rd, csr, {source}",
                Format(f"csr[11:0] {source} {funct3:03b} rd 1110011"),
                f"old = read_csr(csr); rd = old; {guard}write_csr(csr, {new.format(source)})",
            )
    if "zicbom" in enabled:
        isa.extension = "zicbom"
        for code, name in enumerate(("inval", "clean", "flush")):
            add(f"cbo.{name} (rs1)", I(e.MISC_MEM, 2, width=0, upper=code), "fence()")
    if "zicboz" in enabled:
        isa.extension = "zicboz"
        stores = [f"store{xlen}((rs1 & -{_BLOCK}) + {at}, 0)" for at in range(0, _BLOCK, xlen // 8)]
        add("cbo.zero (rs1)", I(e.MISC_MEM, 2, width=0, upper=4), "; ".join(stores))
