"""Which floats are never below zero, so that their roots set no `errno`."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.fold.floats import real_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

_MAX_VALUES: Final = 48
ROUNDINGS: Final = ("floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven")


def is_never_below_zero(value: Value) -> bool:
    """It may still be a NaN, or minus zero.

    Each value rests on some of its operands. One that is met again is taken to hold, which is
    induction over the trips of a loop, as for a sum of squares.
    """
    work, seen = [value], {value}
    while work:
        grounds = _grounds(work.pop())
        if grounds is None or len(seen) > _MAX_VALUES:
            return False
        work += [each for each in grounds if each not in seen]
        seen.update(grounds)
    return True


def _grounds(value: Value) -> list[Value] | None:
    """Values such that, if none of them is below zero, this one is not."""
    if value.type.is_int:
        return _grounds_of_integer(value)
    if not isinstance(value, Instruction):
        return [] if _is_plus_constant(value) else None
    opcode, name, operands = value.opcode, value.intrinsic, value.operands
    if opcode == Op.UITOFP or name == "fabs" or name == "sqrt":
        return []
    if opcode in (Op.SITOFP, Op.FADD, Op.FPEXT, Op.FPTRUNC, Op.PHI):
        return operands
    if opcode == Op.FMUL or name == "fma" or name == "fmuladd":
        return operands[2 if operands[0] is operands[1] else 0 : 3]
    if opcode == Op.FDIV:  # Division by minus zero would turn the sign.
        is_plus = operands[1].opcode in (Op.UITOFP, Op.SITOFP) or _is_plus_constant(operands[1])
        return operands if is_plus else None
    if opcode == Op.SELECT:
        return operands[1:]
    if name == "maxnum" and (_is_plus_constant(operands[0]) or _is_plus_constant(operands[1])):
        return []
    if name == "maxnum" or name == "minnum" or name in ROUNDINGS:
        return value.arguments
    return None


def _grounds_of_integer(value: Value) -> list[Value] | None:
    if known_bits(value).smin >= 0:
        return []
    if not isinstance(value, Instruction):
        return None
    operands, is_exact = value.operands, value.flags & Flag.NSW != 0
    if value.opcode == Op.MUL and is_exact:
        return [] if operands[0] is operands[1] else operands
    is_kept = value.opcode in (Op.SEXT, Op.PHI) or (value.opcode == Op.ADD and is_exact)
    return operands if is_kept else None


def _is_plus_constant(value: Value) -> bool:
    real = real_of(value)
    return real is not None and not real.negative and not real.is_nan
