"""The least and the greatest value of an integer recipe, read as signed.

Unlike `known_bits`, this trusts no flag, and so also holds in lanes whose branch was not taken.
"""

from __future__ import annotations

from imugi.ir.opcodes import Op
from imugi.ir.types import Type


def whole_interval(type: Type) -> tuple[int, int]:
    half = 1 << (type.width - 1) if type.is_int else 0
    return -half, half - 1


def interval_of(
    opcode: int, name: str, type: Type, source: Type, operands: list[tuple[int, int]]
) -> tuple[int, int]:
    """`source` is the type of the first operand."""
    least, most = whole_interval(type)
    found: tuple[int, int] | None = None
    if opcode == Op.SELECT:
        found = min(operands[1][0], operands[2][0]), max(operands[1][1], operands[2][1])
    elif source.is_int and (len(operands) == 1 or name in ("abs", "ctlz", "cttz")):
        found = _of_unary(opcode, name, source.width, operands[0][0], operands[0][1])
    elif source.is_int and len(operands) == 2:
        first, second = operands
        found = _of_binary(opcode, name, source.width, first[0], first[1], second[0], second[1])
    return (least, most) if found is None or found[0] < least or found[1] > most else found


def _of_unary(opcode: int, name: str, width: int, low: int, high: int) -> tuple[int, int] | None:
    if opcode == Op.ZEXT and low < 0:
        return 0, (1 << width) - 1
    if opcode in (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.FREEZE):
        return low, high
    if name == "abs":
        return 0, max(-low, high)
    return (0, width) if name in ("ctpop", "ctlz", "cttz") else None


def _of_binary(
    opcode: int, name: str, width: int, low: int, high: int, least: int, most: int
) -> tuple[int, int] | None:
    """Of an operand between `low` and `high`, and one between `least` and `most`."""
    if opcode == Op.ADD:
        return low + least, high + most
    if opcode == Op.SUB:
        return low - most, high - least
    is_fair_shift = least >= 0 and most < width
    if opcode == Op.MUL or (opcode == Op.SHL and is_fair_shift):
        if opcode == Op.SHL:
            least, most = 1 << least, 1 << most
        corners = [low * least, low * most, high * least, high * most]
        return min(corners), max(corners)
    if opcode == Op.LSHR or opcode == Op.ASHR:
        if not is_fair_shift:
            least, most = 0, width - 1
        if opcode == Op.LSHR and low < 0:
            low, high = 0, (1 << width) - 1
        return min(low >> least, low >> most), max(high >> least, high >> most)
    are_natural = low >= 0 and least >= 0
    if name == "smax" or (name == "umax" and are_natural):
        return max(low, least), max(high, most)
    if name == "smin" or (name == "umin" and are_natural):
        return min(low, least), min(high, most)
    if (opcode == Op.AND or name == "umin") and (low >= 0 or least >= 0):
        return 0, min(high, most) if are_natural else high if low >= 0 else most
    if opcode in (Op.AND, Op.OR, Op.XOR):
        size = 1 << max(high, most, ~low, ~least).bit_length()
        return 0 if are_natural else -size, size - 1
    if name == "usub.sat" and low >= 0:
        return 0, high
    if least <= 0:
        return None
    if opcode == Op.UDIV:
        return 0, (high if low >= 0 else (1 << width) - 1) // least
    if opcode == Op.SDIV:
        return min(low // least, 0), max(high // least, 0)
    if opcode == Op.UREM or opcode == Op.SREM:
        return 0 if opcode == Op.UREM or low >= 0 else 1 - most, most - 1
    return None
