"""Merges neighbouring stores of one repeated byte, where a memset takes fewer stores."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.effects import (
    always_continues,
    is_volatile,
    may_read_memory,
    may_write_memory,
)
from imugi.analysis.memory.pointers import known_alignment, strip_offset
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantFloat, ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, PTR
from imugi.ir.value import Value
from imugi.support.bits import mask
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.debug_variables import forget_contents
from imugi.transform.memory_calls import (
    constant_length,
    declared_alignment,
    make_memory_call,
    set_pointer,
)

_MAX_DISTANCE: Final = 128
_MAX_INLINE_STORES: Final = 8  # More become a call, which costs about as much as `_CALL_COST`.
_CALL_COST: Final = 32
_MERGED: Final = Statistic("memcpyopt", "Stores merged into a memset")


@final
class _Fill:
    def __init__(
        self, write: Instruction, pointer: Value, size: int, byte: int, layout: DataLayout
    ) -> None:
        self.write = write
        self.base, self.start = strip_offset(pointer, layout)
        self.end = self.start + size
        self.byte = byte
        declared = write.alignment if write.opcode == Op.STORE else declared_alignment(write, 0)
        self.alignment = max(declared, known_alignment(pointer, layout))


def _repeated_byte(value: Value) -> int:
    if isinstance(value, ConstantInt):
        bits = value.unsigned
    elif isinstance(value, ConstantFloat):
        bits = value.bits
    else:
        return 0 if value.opcode == Op.NULL and value.type is PTR else -1
    width = value.type.width
    return bits & 255 if width % 8 == 0 and bits == (bits & 255) * (mask(width) // 255) else -1


def _as_fill(write: Instruction, layout: DataLayout) -> _Fill | None:
    if write.opcode == Op.STORE and write.is_simple:
        value, pointer = write.operands
        byte = _repeated_byte(value)
        return (
            None if byte < 0 else _Fill(write, pointer, layout.store_size(value.type), byte, layout)
        )
    if write.intrinsic == "memset" and not is_volatile(write) and constant_length(write) > 0:
        byte = _repeated_byte(write.operands[1])
        if byte >= 0:
            return _Fill(write, write.operands[0], constant_length(write), byte, layout)
    return None


def _start(fill: _Fill) -> int:
    return fill.start


def merge_fills(write: Instruction, layout: DataLayout) -> None:
    first = _as_fill(write, layout)
    if first is None:
        return
    fills = [first]
    instruction = write.next
    for _ in range(_MAX_DISTANCE):
        if instruction is None or not always_continues(instruction):
            break
        if may_write_memory(instruction) or may_read_memory(instruction):
            fill = _as_fill(instruction, layout)
            if fill is None or fill.base is not first.base or fill.byte != first.byte:
                break
            fills.append(fill)
        instruction = instruction.next
    fills.sort(key=_start)
    run: list[_Fill] = []
    end = 0
    for fill in fills:
        if run and fill.start > end:
            _merge(run, end, layout)
            run = []
        end = max(end, fill.end) if run else fill.end
        run.append(fill)
    _merge(run, end, layout)


def _cost(size: int, alignment: int, layout: DataLayout) -> int:
    word = min(alignment, layout.pointer_width() // 8)
    stores = size // word + (size % word).bit_count()
    return stores if stores <= _MAX_INLINE_STORES else _CALL_COST + size // 8


def _merge(run: list[_Fill], end: int, layout: DataLayout) -> None:
    first = run[0]
    before = sum([_cost(fill.end - fill.start, fill.alignment, layout) for fill in run])
    if _cost(end - first.start, first.alignment, layout) >= before:
        return
    last = first.write
    for fill in run:
        if last.comes_before(fill.write):
            last = fill.write
    pointer = Builder(last).offset(first.base, first.start)
    length = const_int(layout.index_type(pointer.type), end - first.start)
    made = make_memory_call(last, "memset", pointer, const_int(I8, first.byte), length)
    set_pointer(made, 0, pointer, first.alignment)
    for fill in run:
        forget_contents(fill.write)
        erase_with_operands(fill.write)
    _MERGED.add(len(run))
