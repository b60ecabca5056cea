"""Control-flow integrity: Zicfilp's landing pads, and Zicfiss's shadow stack.

The state `ssp` is the shadow stack's pointer, and `sse` is 1 if it is in use.
"""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, R
from imugi.isa.standard.a import ORDERINGS, old_value
from imugi.isa.table import InstructionSet

_STATE: Final = ["ssp", "sse"]
_NO_LINKS: Final = [each for each in range(32) if each not in (1, 5)]


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    isa.extension = "zicfilp"  # It is a hint, so any processor has it.
    add("lpad imm", Format("imm[19:0] 00000 0010111"), "nothing()")
    if "zicfiss" not in enabled:
        return
    isa.extension = "zicfiss"
    size = xlen // 8
    add(
        "sspush rs2",
        Format("1100111 rs2 00000 100 00000 1110011", reserved={"rs2": _NO_LINKS}),
        f"if sse: store{xlen}(ssp - {size}, rs2); if sse: ssp = ssp - {size}",
        state=_STATE,
    )
    add(
        "sspopchk rs1",
        Format("110011011100 rs1 100 00000 1110011", reserved={"rs1": _NO_LINKS}),
        f"if select(sse, load{xlen}(ssp) != rs1, 0): trap(18); if sse: ssp = ssp + {size}",
        state=_STATE,
    )
    encoding = Format("110011011100 00000 100 rd 1110011", reserved={"rd": [0]})
    add("ssrdp rd", encoding, "select(sse, ssp, 0)", state=_STATE)
    for letter, funct3 in [("w", 2), ("d", 3)][: xlen // 32]:
        bits = 8 << funct3
        does = f"if sse == 0: trap(2); {old_value(bits)}; store{bits}(rs1, rs2)"
        for order, suffix in enumerate(ORDERINGS):
            syntax = f"ssamoswap.{letter}{suffix} rd, rs2, (rs1)"
            add(syntax, R(e.AMO, funct3, 0x24 | order), does, state=_STATE)
    if "zcmop" in enabled:
        encoding = Format("011 0 00001 00000 01", values={"rs2": [1]})
        add("c.sspush rs2", encoding, stands_for="sspush rs2")
        encoding = Format("011 0 00101 00000 01", values={"rs1": [5]})
        add("c.sspopchk rs1", encoding, stands_for="sspopchk rs1")
