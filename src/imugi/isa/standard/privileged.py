"""The privileged instructions: those of every processor, and H, Svinval, Smrnmi and Smctr.

Those that need the translation of guests' addresses, or a debugger, have no meaning here.
"""

from imugi.isa import encoding as e
from imugi.isa.encoding import I, R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    def bare(mnemonic: str, code: int, does: str = "") -> None:
        isa.instruction(mnemonic, I(e.SYSTEM, 0, width=0, upper=code), does, timing="csr")

    def fence(mnemonic: str, funct7: int) -> None:
        isa.instruction(f"{mnemonic} rs1, rs2", R(e.SYSTEM, 0, funct7), "fence()")

    bare("sret", 0x102, "trap_return(1)")
    bare("mret", 0x302, "trap_return(3)")
    bare("dret", 0x7B2)
    bare("wfi", 0x105, "wait()")
    fence("sfence.vma", 0x09)
    if "smrnmi" in enabled:
        isa.extension = "smrnmi"
        bare("mnret", 0x702)
    if "smctr" in enabled or "ssctr" in enabled:
        isa.extension = "smctr"
        bare("sctrclr", 0x104)
    if "svinval" in enabled:
        isa.extension = "svinval"
        bare("sfence.w.inval", 0x180, "fence()")
        bare("sfence.inval.ir", 0x181, "fence()")
        fence("sinval.vma", 0x0B)
        fence("hinval.vvma", 0x13)
        fence("hinval.gvma", 0x33)
    if "h" in enabled:
        isa.extension = "h"
        fence("hfence.vvma", 0x11)
        fence("hfence.gvma", 0x31)
        _guest_accesses(isa, xlen)


def _guest_accesses(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    for code, size in enumerate("bhwd" if xlen == 64 else "bhw"):
        funct7 = 0x30 + 2 * code
        add(f"hlv.{size} rd, (rs1)", R(e.SYSTEM, 4, funct7), timing="load")
        add(f"hsv.{size} rs2, (rs1)", R(e.SYSTEM, 4, funct7 + 1), timing="store")
        if 8 << code < xlen:
            add(f"hlv.{size}u rd, (rs1)", R(e.SYSTEM, 4, funct7, rs2=1), timing="load")
        if size in "hw":
            add(f"hlvx.{size}u rd, (rs1)", R(e.SYSTEM, 4, funct7, rs2=3), timing="load")
