"""Which operation of `support.operations` an instruction performs."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import TRUE
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, PREDICATE_NAMES, Flag, Is, Op
from imugi.ir.value import Value

FLAG_BITS: Final = {
    "nuw": Flag.NUW,
    "nsw": Flag.NSW,
    "exact": Flag.EXACT,
    "disjoint": Flag.DISJOINT,
    "nneg": Flag.NNEG,
    "samesign": Flag.SAMESIGN,
    "nonzero": Flag.NSW,
}
# Intrinsics by their base name, and the operation that each is.
INTRINSIC_OPERATIONS: Final = {
    name: name.replace(".", "_")
    for name in (
        "smin smax umin umax abs ctpop ctlz cttz bswap bitreverse fshl fshr scmp ucmp "
        "uadd.sat usub.sat sadd.sat ssub.sat"
    ).split()
}
# These take a last argument that acts as a flag: it makes one input give poison.
FLAGGED_INTRINSICS: Final = ("abs", "ctlz", "cttz")
# The operators that are associative and commutative, each with the operand that changes nothing.
IDENTITIES: Final = {Op.ADD: 0, Op.MUL: 1, Op.AND: -1, Op.OR: 0, Op.XOR: 0}


def operation_of(inst: Instruction) -> str:
    """Empty if there is none."""
    opcode = inst.opcode
    if opcode == Op.ICMP:
        return PREDICATE_NAMES[inst.predicate]
    if Is.INTEGER_BINARY[opcode] or Is.INTEGER_CAST[opcode] or opcode == Op.SELECT:
        return OPCODE_NAMES[opcode]
    return INTRINSIC_OPERATIONS.get(inst.intrinsic, "") if opcode == Op.CALL else ""


def flags_of(inst: Instruction, operands: list[Value]) -> int:
    if inst.opcode != Op.CALL:
        return inst.flags
    return Flag.NSW if inst.intrinsic in FLAGGED_INTRINSICS and operands[1] is TRUE else 0
