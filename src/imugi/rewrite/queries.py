"""Questions that rules and folds ask, beyond the bits and bounds of one value."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.known_bits import is_power_of_two
from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.rewrite.complements import negated_operand, not_operand
from imugi.rewrite.draft import is_number
from imugi.rewrite.facts import Facts

_MAX_DEPTH: Final = 4
_KEEP_MASKS: Final = ("and", "or", "umin", "umax", "smin", "smax")
_COMMON_WIDTHS: Final = (8, 16, 32)


def are_disjoint(first: Value, second: Value, facts: Facts) -> bool:
    """Is no bit set in both?"""
    if _masks_out(first, second) or _masks_out(second, first):
        return True
    zeros = facts.plain_bits(second).zeros
    return zeros != 0 and zeros | facts.plain_bits(first).zeros == -1


def _masks_out(masked: Value, other: Value) -> bool:
    """As in `x & ~m` beside `m` or `y & m`."""
    if masked.opcode == Op.AND:
        for operand in masked.operands:
            mask = not_operand(operand)
            if mask is other or (other.opcode == Op.AND and mask in other.operands):
                return True
    elif masked.opcode == Op.XOR:  # (x & m) ^ x is x & ~m too.
        for index in (0, 1):
            both = masked.operands[index]
            if (
                both.opcode == Op.AND
                and other in both.operands
                and masked.operands[1 - index] in both.operands
            ):
                return masked.operands[1 - index] is not other
    return False


def is_mask(value: Value, at: Instruction | None, high: bool = False, depth: int = 0) -> bool:
    """Is it some low ones under zeros; or, with `high`, some low zeros under ones?"""
    if isinstance(value, ConstantInt):
        low = ~value.signed if high else value.signed
        return low & (low + 1) == 0
    if depth == _MAX_DEPTH or not isinstance(value, Instruction):
        return False
    name = operation_of(value)
    operands = value.operands
    inverse = not_operand(value)
    if inverse is not None:
        return is_mask(inverse, at, not high, depth + 1)
    if name in _KEEP_MASKS or name == "select":
        sources = operands[1:] if name == "select" else operands[:2]
        return all([is_mask(source, at, high, depth + 1) for source in sources])
    if name in ("sext", "trunc", "ashr") or name in (("shl",) if high else ("zext", "lshr")):
        return is_mask(operands[0], at, high, depth + 1)
    if high:
        return negated_operand(value) is not None and is_power_of_two(operands[1], at, True)
    if name == "xor":
        return _is_predecessor(operands[0], operands[1]) or _is_predecessor(
            operands[1], operands[0]
        )
    return name == "add" and is_number(operands[1], -1) and is_power_of_two(operands[0], at, True)


def _is_predecessor(value: Value, of: Value) -> bool:
    return value.opcode == Op.ADD and value.operands[0] is of and is_number(value.operands[1], -1)


def is_better_width(new: int, old: int, layout: DataLayout) -> bool:
    """Is it no worse to compute in `new` bits than in `old`?"""
    if new < old and new in _COMMON_WIDTHS:
        return True
    if new == 1 or new in layout.native_widths:
        return True
    return new <= old and old != 1 and old not in layout.native_widths and old not in _COMMON_WIDTHS
