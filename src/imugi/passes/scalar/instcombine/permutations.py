"""Trees that only move the bits of one value: a shift, a rotation, a byte swap or a reversal.

Each bit of the result is traced to a bit of the source, or to zero. If a known permutation puts
the same bits in the same places, it replaces the tree, with a shift and a mask where need be.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type, int_type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft

_MAX_NODES: Final = 96
_MAX_WIDTH: Final = 128
_ZERO: Final = -1


def _moved_operands(value: Value) -> int:
    """How many of its first operands it takes its bits from; 0 if it does more than move them."""
    opcode = value.opcode
    if opcode == Op.OR:
        return 2
    if opcode == Op.SHL or opcode == Op.LSHR or opcode == Op.AND:
        return 1 if value.operands[1].opcode == Op.INT else 0
    if opcode == Op.CALL and isinstance(value, Instruction):
        name = value.intrinsic
        if name == "fshl":
            return 2 if value.operands[2].opcode == Op.INT else 0
        return 1 if name == "bswap" or name == "bitreverse" else 0
    return 1 if opcode == Op.ZEXT or opcode == Op.TRUNC else 0


def _sole_source(root: Instruction) -> Value | None:
    source: Value | None = None
    work: list[Value] = [root]
    for _ in range(_MAX_NODES):
        if not work:
            return source
        value = work.pop()
        count = _moved_operands(value)
        if value.type.width > _MAX_WIDTH or (
            count == 0 and source is not None and value is not source
        ):
            break
        if count == 0:
            source = value
        for index in range(count):
            work.append(value.operands[index])
    return None


def _permutation(name: str, width: int) -> list[int]:
    if name == "bswap":
        return [width - 8 - (bit & ~7) + (bit & 7) for bit in range(width)]
    return list(range(width - 1, -1, -1))


def _trace(value: Value) -> list[int] | None:
    width = value.type.width
    count = _moved_operands(value)
    if count == 0 or not isinstance(value, Instruction):
        return list(range(width))
    first = _trace(value.operands[0])
    second = first if count == 1 else _trace(value.operands[1])
    if first is None or second is None:
        return None
    name = operation_of(value)
    if name == "or":
        merged = [max(a, b) for a, b in zip(first, second) if a == b or min(a, b) == _ZERO]
        return merged if len(merged) == width else None
    if name == "zext" or name == "trunc":
        return (first + [_ZERO] * width)[:width]
    if name == "bswap" or name == "bitreverse":
        return [first[bit] for bit in _permutation(name, width)]
    constant = value.operands[count]
    assert isinstance(constant, ConstantInt)
    number = constant.unsigned
    if name == "and":
        return [first[bit] if number >> bit & 1 else _ZERO for bit in range(width)]
    if name == "fshl":
        return (second + first)[width - number % width :][:width]
    padding = [_ZERO] * min(number, width)
    return (padding + first)[:width] if name == "shl" else (first + padding)[-width:]


def _draft_moves(
    draft: Draft, source: Value, bits: list[int], name: str, type: Type
) -> Value | None:
    """`bits` as `name` of the source cut to `type`, then a rotation or a shift, then a mask."""
    width = type.width
    places = _permutation(name, width) if name else list(range(width))
    distances = [at - places[bit] for at, bit in enumerate(bits) if bit != _ZERO]
    distance = distances[0]
    is_shift = all(each == distance for each in distances)
    if not is_shift and (
        len(bits) != width or any((each - distance) % width for each in distances)
    ):
        return None
    value = draft.resize(source, type)
    if name:
        value = draft.operation(name, [value], type)
    if not is_shift:
        value = draft.operation("fshl", [value, value, const_int(type, distance % width)], type)
    elif distance < 0:
        value = draft.with_number(Op.LSHR, value, -distance)
    value = draft.resize(value, int_type(len(bits)))
    if is_shift and distance > 0:
        value = draft.with_number(Op.SHL, value, distance)
    reached = (
        range(max(distance, 0), min(width + distance, len(bits))) if is_shift else range(width)
    )
    if len(reached) == len(distances):
        return value
    return draft.with_number(Op.AND, value, sum([1 << at for at in reached if bits[at] != _ZERO]))


def fold_permutation(folder: Folder, inst: Instruction) -> Value | None:
    if not inst.type.is_int or not _moved_operands(inst) or not _moved_operands(inst.operands[0]):
        return None
    source = _sole_source(inst)
    bits = None if source is None else _trace(inst)
    if source is None or bits is None or max(bits) == _ZERO:
        return None
    draft = folder.draft
    used = max(bits) + 1
    count = len([bit for bit in bits if bit != _ZERO])
    for width in dict.fromkeys([source.type.width, len(bits), used]):
        for name in ("", "bswap", "bitreverse"):
            is_whole = not name or (2 * count > width and (name != "bswap" or width % 16 == 0))
            if (
                width >= used
                and is_whole
                and (width % 8 == 0 or width != used or width == len(bits))
            ):
                result = draft.accept(_draft_moves(draft, source, bits, name, int_type(width)), 1)
                if result is not None:
                    return result
    return None
