"""Zcmp, which saves and restores registers in one short instruction, and Zcmt's table jumps."""

from typing import Final

from imugi.isa.encoding import Format
from imugi.isa.spelling import listed_count, listed_size
from imugi.isa.table import InstructionSet

_SAVED: Final = [8, 9, *range(18, 28)]  # s0 to s11.


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    if "zcmp" in enabled:
        _declare_frames(isa, xlen, 7 if "e" in enabled else 16)
        saved = {"rs1": _SAVED[:8], "rs2": _SAVED[:8]}
        encoding = Format("101011 rs1[2:0] 01 rs2[2:0] 10", values=saved)
        isa.instruction(
            "cm.mvsa01 rs1, rs2", encoding, "rs1 = x10; rs2 = x11", requires="rs1 != rs2"
        )
        encoding = Format("101011 rs1[2:0] 11 rs2[2:0] 10", values=saved)
        isa.instruction("cm.mva01s rs1, rs2", encoding, "x10 = rs1; x11 = rs2")
    if "zcmt" in enabled:
        isa.extension = "zcmt"
        jump = f"pc = load{xlen}((jvt & -64) + {xlen // 8} * imm) & -2"
        isa.instruction("cm.jt imm", Format("101000 000 imm 10"), jump, state=["jvt"])
        encoding = Format("101000 imm[7:0] 10", reserved={"imm": list(range(32))})
        isa.instruction("cm.jalt imm", encoding, f"{jump}; x1 = next_pc", state=["jvt"])


def _declare_frames(isa: InstructionSet, xlen: int, list_limit: int) -> None:
    """The last register of the list lies highest, just below where the frame ends."""
    size = xlen // 8
    tables = {
        "counts": [listed_count(each) for each in range(16)],
        "sizes": [listed_size(each, xlen) for each in range(16)],
    }
    push = ["count = counts[rlist]", "x2 = x2 - sizes[rlist] - spimm"]
    pop = ["count = counts[rlist]", "end = x2 + sizes[rlist] + spimm", "x2 = end"]
    for at, number in enumerate([1, *_SAVED]):
        below = f"(count - {at}) * {size}"
        push.append(f"if ult({at}, count): store{xlen}(x2 - {below}, x{number})")
        pop.append(f"if ult({at}, count): x{number} = load{xlen}(end - {below})")
    leave = f"pc = load{xlen}(end - count * {size}) & -2"
    reserved = {"rlist": [0, 1, 2, 3, *range(list_limit, 16)]}
    for syntax, code, does in [
        ("cm.push rlist, -spimm", "00", push),
        ("cm.pop rlist, spimm", "01", pop),
        ("cm.popretz rlist, spimm", "10", [*pop, "x10 = 0", leave]),
        ("cm.popret rlist, spimm", "11", [*pop, leave]),
    ]:
        encoding = Format(f"10111 {code} 0 rlist[3:0] spimm[5:4] 10", reserved=reserved)
        isa.instruction(syntax, encoding, "; ".join(does), tables=tables)
