"""Questions that rules and folds ask, beyond the bits and bounds of one value."""

from __future__ import annotations

from typing import Final

from imugi.analysis.known_bits import known_bits
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.rewrite.complements import not_operand

_COMMON_WIDTHS: Final = (8, 16, 32)


def are_disjoint(first: Value, second: Value, at: Instruction) -> bool:
    """Is no bit set in both?"""
    if _masks_out(first, second) or _masks_out(second, first):
        return True
    zeros = known_bits(second, at).zeros
    return zeros != 0 and zeros | known_bits(first, at).zeros == -1


def _masks_out(masked: Value, other: Value) -> bool:
    """As in `x & ~m` beside `m` or `y & m`."""
    if masked.opcode == Op.AND:
        for operand in masked.operands:
            mask = not_operand(operand)
            if mask is other or (other.opcode == Op.AND and mask in other.operands):
                return True
    return False


def is_better_width(new: int, old: int, layout: DataLayout) -> bool:
    """Is it no worse to compute in `new` bits than in `old`?"""
    if new < old and new in _COMMON_WIDTHS:
        return True
    if new == 1 or new in layout.native_widths:
        return True
    return new <= old and old != 1 and old not in layout.native_widths and old not in _COMMON_WIDTHS
