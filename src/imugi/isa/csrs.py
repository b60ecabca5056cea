"""The names of the control and status registers."""

from functools import cache
from typing import Final

# Each run of registers, by its first number. A dash is a gap, and a star marks one of RV32 alone.
_RUNS: Final = {
    0x001: "fflags frm fcsr - - - - vstart vxsat vxrm - - - - vcsr - ssp - - - seed - jvt",
    0x100: "sstatus - - - sie stvec scounteren - - - senvcfg - - - - - - - - - sieh*",
    0x120: "scountinhibit",
    0x140: "sscratch sepc scause stval sip - - - - - - - - stimecmp sctrctl sctrstatus",
    0x150: "siselect sireg sireg2 sireg3 siph* sireg4 sireg5 sireg6",
    0x15C: "stopei stimecmph* - sctrdepth",
    0x180: "satp srmcfg",
    0x200: "vsstatus - - - vsie vstvec",
    0x214: "vsieh*",
    0x240: "vsscratch vsepc vscause vstval vsip - - - - - - - - vstimecmp vsctrctl",
    0x250: "vsiselect vsireg vsireg2 vsireg3 vsiph* vsireg4 vsireg5 vsireg6",
    0x25C: "vstopei vstimecmph*",
    0x280: "vsatp",
    0x300: "mstatus misa medeleg mideleg mie mtvec mcounteren - mvien mvip menvcfg",
    0x310: "mstatush* - medelegh* midelegh* mieh* - - - mvienh* mviph* menvcfgh*",
    0x320: "mcountinhibit mcyclecfg minstretcfg",
    0x340: "mscratch mepc mcause mtval mip - - - - - mtinst mtval2 - - mctrctl",
    0x350: "miselect mireg mireg2 mireg3 miph* mireg4 mireg5 mireg6 - - - - mtopei",
    0x5A8: "scontext",
    0x600: "hstatus - hedeleg hideleg hie htimedelta hcounteren hgeie hvien hvictl henvcfg",
    0x612: "hedelegh* hidelegh* - htimedeltah* - - hvienh* - henvcfgh*",
    0x643: "htval hip hvip hviprio1 hviprio2 - - htinst",
    0x655: "hviph* hviprio1h* hviprio2h*",
    0x680: "hgatp",
    0x6A8: "hcontext",
    0x721: "mcyclecfgh* minstretcfgh*",
    0x740: "mnscratch mnepc mncause - mnstatus - - mseccfg",
    0x757: "mseccfgh*",
    0x7A0: "tselect tdata1 tdata2 tdata3 tinfo tcontrol - - mcontext - mscontext",
    0x7B0: "dcsr dpc dscratch0 dscratch1",
    0xB00: "mcycle - minstret",
    0xB80: "mcycleh* - minstreth*",
    0xC00: "cycle time instret",
    0xC20: "vl vtype vlenb",
    0xC80: "cycleh* timeh* instreth*",
    0xDA0: "scountovf",
    0xDB0: "stopi",
    0xE12: "hgeip",
    0xEB0: "vstopi",
    0xF11: "mvendorid marchid mimpid mhartid mconfigptr",
    0xFB0: "mtopi",
}
# Numbered families: the name, the number that member 0 would have, and the members.
_FAMILIES: Final = [
    ("pmpcfg{}", 0x3A0, range(0, 16, 2)),
    ("pmpcfg{}*", 0x3A0, range(1, 16, 2)),
    ("pmpaddr{}", 0x3B0, range(64)),
    ("mhpmevent{}", 0x320, range(3, 32)),
    ("mhpmevent{}h*", 0x720, range(3, 32)),
    ("mhpmcounter{}", 0xB00, range(3, 32)),
    ("mhpmcounter{}h*", 0xB80, range(3, 32)),
    ("hpmcounter{}", 0xC00, range(3, 32)),
    ("hpmcounter{}h*", 0xC80, range(3, 32)),
    ("sstateen{}", 0x10C, range(4)),
    ("mstateen{}", 0x30C, range(4)),
    ("mstateen{}h*", 0x31C, range(4)),
    ("hstateen{}", 0x60C, range(4)),
    ("hstateen{}h*", 0x61C, range(4)),
]
_OTHER_NAMES: Final = {
    **{"sbadaddr": "stval", "mbadaddr": "mtval", "sptbr": "satp", "dscratch": "dscratch0"},
    **{"mucounteren": "mcountinhibit", "textra32": "tdata3", "textra64": "tdata3"},
    **dict.fromkeys(["mcontrol", "mcontrol6", "icount", "itrigger", "etrigger"], "tdata1"),
    "tmexttrigger": "tdata1",
}


@cache
def csr_names(xlen: int) -> dict[int, str]:
    names: dict[int, str] = {}
    for first, run in _RUNS.items():
        names |= {first + at: name for at, name in enumerate(run.split()) if name != "-"}
    for name, base, members in _FAMILIES:
        names |= {base + member: name.format(member) for member in members}
    return {at: name.rstrip("*") for at, name in names.items() if xlen == 32 or "*" not in name}


@cache
def csr_numbers() -> dict[str, int]:
    numbers = {name: number for number, name in csr_names(32).items()}
    return numbers | {other: numbers[name] for other, name in _OTHER_NAMES.items()}
