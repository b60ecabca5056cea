"""Instructions that selection never picks by meaning: atomics and those of the system."""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import I, R
from imugi.isa.instructions import InstructionSet

_AMO: Final = {
    "add": 0x00,
    "swap": 0x01,
    "xor": 0x04,
    "or": 0x08,
    "and": 0x0C,
    "min": 0x10,
    "max": 0x14,
    "minu": 0x18,
    "maxu": 0x1C,
}
_WITHOUT_OPERANDS: Final = {"ecall": 0, "ebreak": 1, "sret": 0x102, "wfi": 0x105, "mret": 0x302}


def declare_system(isa: InstructionSet, xlen: int) -> None:
    for name, code in _WITHOUT_OPERANDS.items():
        isa.instruction(name, I(e.SYSTEM, 0, width=0, upper=code))
    isa.instruction("sfence.vma rs1, rs2", R(e.SYSTEM, 0, 0x09))


def declare_atomic(isa: InstructionSet, xlen: int) -> None:
    for size, funct3 in [("w", 2), ("d", 3)][: xlen // 32]:
        for bits, ordering in enumerate(("", ".rl", ".aq", ".aqrl")):
            suffix = f".{size}{ordering}"
            isa.instruction(f"lr{suffix} rd, (rs1)", R(e.AMO, funct3, 0x08 | bits))
            isa.instruction(f"sc{suffix} rd, rs2, (rs1)", R(e.AMO, funct3, 0x0C | bits))
            for name, funct5 in _AMO.items():
                encoding = R(e.AMO, funct3, funct5 << 2 | bits)
                isa.instruction(f"amo{name}{suffix} rd, rs2, (rs1)", encoding)
