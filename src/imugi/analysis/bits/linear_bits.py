"""Integers whose every bit is an exclusive or of input bits, as in a CRC or a shift register.

A value is a list with a set for each bit, lowest first, and a set is an integer: its bit 0 stands
for the constant one, and each higher bit for a bit of some input.
"""

from typing import TypeAlias

from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred, is_order_predicate

Bits: TypeAlias = list[int]


def constant_bits(value: int, width: int) -> Bits:
    return [value >> position & 1 for position in range(width)]


def column(bits: Bits, source: int) -> int:
    """The bits of the value that one member of the sets flips, as a number."""
    return sum([(bit >> source & 1) << position for position, bit in enumerate(bits)])


def as_constant(bits: Bits) -> int | None:
    return column(bits, 0) if all(bit <= 1 for bit in bits) else None


def apply(instruction: Instruction, operands: list[Bits]) -> Bits | None:
    """The result of an integer instruction, if it is linear too."""
    opcode = instruction.opcode
    width = instruction.type.width
    first = operands[0]
    if Is.INTEGER_CAST[opcode]:
        return (first + [first[-1] if opcode == Op.SEXT else 0] * width)[:width]
    if len(operands) < 2:
        return None
    second = operands[1]
    if opcode == Op.XOR or (opcode == Op.OR and instruction.flags & Flag.DISJOINT):
        return _xor(first, second)
    if opcode == Op.AND:
        return _and(first, second)
    if opcode == Op.OR:
        both = _and(first, second)
        return None if both is None else _xor(_xor(first, second), both)
    if opcode == Op.SELECT:
        return select(first, second, operands[2])
    if opcode == Op.SUB and not any(first) and not any(second[1:]):
        return second[:1] * width
    amount = as_constant(second)
    if amount is None:
        return None
    if opcode == Op.ICMP:
        return _compare(instruction.predicate, first, second)
    if opcode == Op.MUL and not any(first[1:]):
        return _and(first[:1] * width, second)
    if not Is.SHIFT[opcode] or amount >= width:
        return None
    if opcode == Op.SHL:
        return ([0] * amount + first)[:width]
    return first[amount:] + [first[-1] if opcode == Op.ASHR else 0] * amount


def select(condition: Bits, if_true: Bits, if_false: Bits) -> Bits | None:
    change = _and(condition * len(if_true), _xor(if_true, if_false))
    return None if change is None else _xor(if_false, change)


def _xor(left: Bits, right: Bits) -> Bits:
    return [one ^ two for one, two in zip(left, right)]


def _and(left: Bits, right: Bits) -> Bits | None:
    if any(one > 1 and two > 1 for one, two in zip(left, right)):
        return None
    return [one * two for one, two in zip(left, right)]


def _compare(predicate: int, value: Bits, constant: Bits) -> Bits | None:
    if predicate == Pred.SLT and not any(constant):
        return [value[-1]]
    if predicate == Pred.SGT and all(constant):
        return [value[-1] ^ 1]
    differences = [bit for bit in _xor(value, constant) if bit]
    if is_order_predicate(predicate) or len(differences) != 1:
        return None
    return [differences[0] ^ (predicate == Pred.EQ)]
