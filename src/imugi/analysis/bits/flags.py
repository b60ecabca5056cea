"""The flags that an operation may be given, from what is known of its operands."""

from __future__ import annotations

from imugi.analysis.bits.domain import KnownBits
from imugi.analysis.bits.forward import overflows
from imugi.ir.opcodes import Flag, Op
from imugi.support.bits import mask


def never_overflows_within(opcode: int, signed: bool, a: KnownBits, b: KnownBits) -> bool:
    if opcode == Op.SHL:
        room = a.sign_bits - 1 if signed else a.width - a.umax.bit_length()
        return min(b.umax, a.width - 1) <= room
    return overflows(a, b, opcode << 1 | int(signed)).zeros != 0


def wrap_flags(opcode: int, flags: int, a: KnownBits, b: KnownBits) -> int:
    """For an `add`, `sub`, `mul` or `shl` that has `flags` already."""
    if not flags & Flag.NSW and never_overflows_within(opcode, True, a, b):
        flags |= Flag.NSW
    if not flags & Flag.NUW:
        is_positive = flags != 0 and opcode != Op.SUB and a.smin >= 0 and b.smin >= 0
        if is_positive or never_overflows_within(opcode, False, a, b):
            flags |= Flag.NUW
    return flags


def cast_flags(a: KnownBits, to: int) -> int:
    """For a `zext` or a `trunc` to that width."""
    if to > a.width:
        return Flag.NNEG if a.smin >= 0 else 0
    fits_unsigned = Flag.NUW if a.umax >> to == 0 else 0
    return fits_unsigned | (Flag.NSW if a.width - a.sign_bits < to else 0)


def right_shift_flags(a: KnownBits, amount: int) -> int:
    return Flag.EXACT if ~a.zeros & mask(amount) == 0 else 0
