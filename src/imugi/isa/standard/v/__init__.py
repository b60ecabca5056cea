"""V, its subsets and its extensions. `model.py` says what is known of each instruction.

They are a table of their own, since their operands depend on `vtype`. Nothing imports it until it
meets a vector instruction.
"""

from __future__ import annotations

from functools import cache

from imugi.isa.standard.v import ciphers, floats, integers, moves
from imugi.isa.standard.v.model import VectorInstruction

# With what they imply, these are all that the table has.
VECTOR_EXTENSIONS = (
    "v zvbb zvbc zvfbfmin zvfbfwma zvfh zvfhmin zvkb zvkg zvkned zvknha zvknhb zvksed zvksh zvkt"
).split()
_MAJOR = 0x707F  # The opcode and `funct3`, which every instruction fixes.


@cache
def vector_instructions(xlen: int) -> dict[str, VectorInstruction]:
    """By mnemonic, of every extension."""
    table: list[VectorInstruction] = []
    integers.declare(table)
    floats.declare(table)
    ciphers.declare(table)
    moves.declare(table, xlen)
    return {each.mnemonic: each for each in table}


@cache
def _by_major(xlen: int, major: int) -> list[VectorInstruction]:
    return [each for each in vector_instructions(xlen).values() if each.bits & _MAJOR == major]


def lacking_vector_extensions(enabled: list[str]) -> list[str]:
    """Those of them whose instructions are not here."""
    known = ("zve", "zvl", "zvkn", "zvks")
    return [
        each
        for each in enabled
        if each.startswith("zv") and not each.startswith(known) and each not in VECTOR_EXTENSIONS
    ]


def decode_vector(word: int, xlen: int) -> VectorInstruction | None:
    for each in _by_major(xlen, word & _MAJOR):
        if word & each.fixed_mask == each.bits:
            return each
    return None
