"""Finds loads whose lanes are dealt out into fields, and stores of fields that were interleaved.

One segment access does both steps. The IR has intrinsics for interleaving, and for fixed vectors
also shuffles: `<1, 4, 7, 10>` of a load of twelve lanes is field 1 of 3.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.lower.context import splat_of
from imugi.codegen.vector.moves.shuffles import picks_of
from imugi.ir.constants import TRUE, ConstantInt, const_int, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

_MOST_FIELDS: Final = 8
_MAX_DEPTH: Final = 4


@final
class Segments:
    """The mask and the length are those of one field."""

    def __init__(self, fields: int) -> None:
        self.fields = fields
        self.mask: Value | None = None
        self.length: Value | None = None
        self.runs: list[tuple[Value, int]] = []  # Of a store: each field's vector and first lane.


def factor_of(value: Value, name: str) -> int:
    """For a call of `vector.interleave3` or its like, 3. Otherwise 0."""
    intrinsic = value.intrinsic if isinstance(value, Instruction) else ""
    return int(intrinsic[-1]) if intrinsic[:-1] == f"vector.{name}" else 0


def field_of(shuffle: Value, fields: int) -> int:
    """Which field of its first operand it is, or -1."""
    starts = {lane - fields * i for i, lane in enumerate(picks_of(shuffle)) if lane >= 0}
    return min(starts) if len(starts) == 1 and 0 <= min(starts) < fields else -1


def loaded_segments(load: Instruction, mask: Value | None, length: Value | None) -> Segments | None:
    users = load.users_view()
    if not users or load.flags & Flag.VOLATILE:
        return None
    fields = factor_of(users[0], "deinterleave") if len(users) == 1 else 0
    if users[0].opcode == Op.SHUFFLEVECTOR and not load.type.scalable:
        count = users[0].type.count
        fields = load.type.count // count if count > 1 and load.type.count % count == 0 else 0
        for each in users:
            if each.opcode != Op.SHUFFLEVECTOR or each.type is not users[0].type:
                return None
            if each.operands[1] is load or field_of(each, fields) < 0:
                return None
    return _segments(fields, mask, length)


def stored_segments(data: Value, mask: Value | None, length: Value | None) -> Segments | None:
    fields = factor_of(data, "interleave")
    runs = [(each, 0) for each in data.operands[:fields]]
    if data.opcode == Op.SHUFFLEVECTOR and not data.type.scalable:
        runs = _interleaved_runs(data)
    found = _segments(len(runs), mask, length) if data.use_count == 1 else None
    if found is not None:
        found.runs = runs
    return found


def _interleaved_runs(shuffle: Value) -> list[tuple[Value, int]]:
    count = shuffle.type.count
    known: dict[Value, list[int]] = {}
    lanes = [_origin(shuffle, index, known) for index in range(count)]
    for fields in range(2, min(_MOST_FIELDS, count // 2) + 1):
        runs: dict[int, tuple[Value, int]] = {}
        is_fit = count % fields == 0
        for index in range(count if is_fit else 0):
            source, lane = lanes[index]
            run = (source, lane - index // fields)
            if lane >= 0 and (run[1] < 0 or runs.setdefault(index % fields, run) != run):
                is_fit = False
                break
        if is_fit and len(runs) == fields and not any([_is_dealt(e[0]) for e in runs.values()]):
            return [runs[field] for field in range(fields)]
    return []


def _is_dealt(value: Value) -> bool:
    """Might it be loaded as fields, and so never be in registers as a whole?"""
    return isinstance(value, Instruction) and loaded_segments(value, None, None) is not None


def _origin(value: Value, lane: int, known: dict[Value, list[int]]) -> tuple[Value, int]:
    """Looks through a shuffle, and those that made its operands longer. -1 is any lane."""
    for _ in range(_MAX_DEPTH):
        count = value.operands[0].type.count
        if value not in known:
            known[value] = picks_of(value)
        lane = known[value][lane]
        value = value.operands[int(lane >= count)]
        if lane < 0 or is_undefined(value):
            return value, -1
        lane %= count
        if value.opcode != Op.SHUFFLEVECTOR or value.operands[0].type.count >= count:
            break
        if splat_of(value) is not None:
            break
    return value, lane


def _segments(fields: int, mask: Value | None, length: Value | None) -> Segments | None:
    """If the mask and the length treat the fields of each segment alike."""
    if not 2 <= fields <= _MOST_FIELDS:
        return None
    found = Segments(fields)
    if mask is not None and splat_of(mask) is not TRUE:
        if factor_of(mask, "interleave") != fields or len(set(mask.operands[:fields])) > 1:
            return None
        found.mask = mask.operands[0]
    if length is not None:
        found.length = _divided(length, fields)
        if found.length is None:
            return None
    return found


def _divided(length: Value, divisor: int) -> Value | None:
    if isinstance(length, ConstantInt):
        is_exact = length.unsigned % divisor == 0
        return const_int(length.type, length.unsigned // divisor) if is_exact else None
    if not isinstance(length, Instruction) or length.opcode not in (Op.MUL, Op.SHL):
        return None
    count, amount = length.operands
    if not isinstance(amount, ConstantInt) or not length.flags & (Flag.NUW | Flag.NSW):
        return None
    factor = amount.unsigned if length.opcode == Op.MUL else 1 << min(amount.unsigned, 32)
    return count if factor == divisor else None
