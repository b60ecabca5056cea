"""The names that operands go by, and matching operands to a syntax such as `rd, imm(rs1)`."""

from __future__ import annotations

import re
from functools import cache
from typing import Final, final

from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT

# As DWARF numbers them.
REGISTERS: Final = {
    "fp": 8,
    **{name: number for number, name in enumerate(ABI_NAMES)},
    **{f"{'xf'[number >> 5]}{number & 31}": number for number in range(64)},
}

# Each run of control and status registers, by its first number. A dash is a gap.
_CSR_RUNS: Final = {
    0x001: "fflags frm fcsr - - - - vstart vxsat vxrm - - - - vcsr - ssp - - - seed - jvt",
    0x100: "sstatus - - - sie stvec scounteren - - - senvcfg",
    0x140: "sscratch sepc scause stval sip - - - - - - - - stimecmp",
    0x15D: "stimecmph",
    0x180: "satp",
    0x200: "vsstatus - - - vsie vstvec",
    0x240: "vsscratch vsepc vscause vstval vsip",
    0x280: "vsatp",
    0x300: "mstatus misa medeleg mideleg mie mtvec mcounteren - - - menvcfg",
    0x310: "mstatush - medelegh - - - - - - - menvcfgh",
    0x320: "mcountinhibit",
    0x340: "mscratch mepc mcause mtval mip - - - - - mtinst mtval2",
    0x5A8: "scontext",
    0x600: "hstatus - hedeleg hideleg hie htimedelta hcounteren hgeie - - henvcfg",
    0x643: "htval hip hvip - - - - htinst",
    0x680: "hgatp",
    0x747: "mseccfg",
    0x7A0: "tselect tdata1 tdata2 tdata3 tinfo tcontrol - - mcontext",
    0x7B0: "dcsr dpc dscratch0 dscratch1",
    0xB00: "mcycle - minstret",
    0xB80: "mcycleh - minstreth",
    0xC00: "cycle time instret",
    0xC20: "vl vtype vlenb",
    0xC80: "cycleh timeh instreth",
    0xE12: "hgeip",
    0xF11: "mvendorid marchid mimpid mhartid mconfigptr",
}
# Numbered families: the name, the number that member 0 would have, and the members.
_CSR_FAMILIES: Final = [
    ("pmpcfg{}", 0x3A0, 0, 16),
    ("pmpaddr{}", 0x3B0, 0, 64),
    ("mhpmevent{}", 0x320, 3, 32),
    ("mhpmcounter{}", 0xB00, 3, 32),
    ("mhpmcounter{}h", 0xB80, 3, 32),
    ("hpmcounter{}", 0xC00, 3, 32),
    ("hpmcounter{}h", 0xC80, 3, 32),
]


@cache
def control_registers() -> dict[str, int]:
    numbers: dict[str, int] = {}
    for first, run in _CSR_RUNS.items():
        numbers |= {name: first + at for at, name in enumerate(run.split()) if name != "-"}
    for name, base, start, stop in _CSR_FAMILIES:
        numbers |= {name.format(member): base + member for member in range(start, stop)}
    return numbers


class Kind:
    INTEGER: Final = 0
    FLOAT: Final = 1
    REGISTER: Final = 2  # Of either sort.
    IMMEDIATE: Final = 3
    OTHER: Final = 4  # A symbol may have a register's name.


_KINDS: Final = {
    **dict.fromkeys(["rd", "rs1", "rs2", "rs3"], Kind.INTEGER),
    **dict.fromkeys(["fd", "fs1", "fs2", "fs3"], Kind.FLOAT),
    **dict.fromkeys(["xd", "xs1", "xs2", "xs3"], Kind.REGISTER),
    **dict.fromkeys(["imm", "uimm"], Kind.IMMEDIATE),
}


def _is_of_kind(text: str, kind: int) -> bool:
    if kind == Kind.OTHER:
        return text != ""
    number = REGISTERS.get(text, -1)
    if kind == Kind.IMMEDIATE:
        return number < 0
    return number >= 0 and (
        kind == Kind.REGISTER or (number >= FIRST_FLOAT) == (kind == Kind.FLOAT)
    )


@final
class Shape:
    """An instruction's syntax."""

    def __init__(self, syntax: str) -> None:
        self.syntax = syntax
        self.mnemonic, _, rest = syntax.partition(" ")
        self.names: list[str] = re.findall(r"\w+", rest)
        self.kinds = [_KINDS.get(name, Kind.OTHER) for name in self.names]
        # For each stretch between commas: the marks before, between and after its operands.
        self._marks: list[list[str]] = [
            [mark.strip() or mark for mark in re.split(r"\w+", each.strip())]
            for each in (rest.split(",") if rest else [])
        ]

    def match(self, operands: list[str]) -> list[str] | None:
        """The text of each name, if the operands have this shape."""
        if len(operands) != len(self._marks):
            return None
        texts: list[str] = []
        for index, marks in enumerate(self._marks):
            if len(marks) == 2 and not marks[0] and not marks[1]:
                texts.append(operands[index])
            elif not _take_apart(operands[index], marks, texts):
                return None
        for index, kind in enumerate(self.kinds):
            if not _is_of_kind(texts[index], kind):
                return None
        return texts


def _take_apart(text: str, marks: list[str], texts: list[str]) -> bool:
    """Works from the right, as an offset may have brackets of its own. It may be left out, too."""
    if not text.endswith(marks[-1]):
        return False
    text = text[: len(text) - len(marks[-1])]
    start = len(texts)
    for index in range(len(marks) - 2, -1, -1):
        mark = marks[index]
        at = text.rfind(mark) if mark else 0
        if at < 0:
            return False
        texts.insert(start, text[at + len(mark) :].strip() or "0")
        text = text[:at]
    return text.strip() in ("", "0")
