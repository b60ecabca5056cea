"""What a load can find in a table of constants."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.domain import KnownBits, exactly, unknown
from imugi.analysis.fold.memory import read_bytes
from imugi.analysis.memory.addresses import Address, common_stride
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.ir.constants import is_null
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.value import Value
from imugi.support.bits import to_signed

_MAX_BYTES: Final = 8192


@final
class Tables:
    """It reads a table once for all the loads that may find the same entries."""

    def __init__(self, layout: DataLayout) -> None:
        self._layout = layout
        self._known: dict[tuple[Value, int, int, int], KnownBits] = {}

    def loaded_by(self, load: Instruction) -> KnownBits:
        """Of a load of an integer. Unknown unless it reads a constant variable."""
        address = Address(load.operands[0], self._layout)
        table, width = address.base, load.type.width
        if not isinstance(table, GlobalVariable) or not table.is_read_only or not load.is_simple:
            return unknown(width)
        contents = table.known_contents if is_small(table, self._layout) else None
        return unknown(width) if contents is None else self.entries(contents, address, width)

    def entries(self, contents: Value, address: Address, width: int) -> KnownBits:
        """What the integers of `contents` have in common that lie where the address may point."""
        stride = common_stride(address.terms, address.is_exact)
        first = address.offset % stride if stride else address.offset
        key = (contents, first, stride, width)
        if key not in self._known:
            self._known[key] = _shared_by_entries(contents, first, stride, width, self._layout)
        return self._known[key]


def is_small(table: GlobalVariable, layout: DataLayout) -> bool:
    """Is it worth reading whole?"""
    return has_fixed_size(table.value_type) and layout.store_size(table.value_type) <= _MAX_BYTES


def _shared_by_entries(
    contents: Value, first: int, stride: int, width: int, layout: DataLayout
) -> KnownBits:
    if is_null(contents):
        return exactly(width, 0)
    total = layout.store_size(contents.type)
    data = read_bytes(contents, 0, total, layout) if total <= _MAX_BYTES else None
    if data is None or width % 8 or first < 0:
        return unknown(width)
    size = width // 8
    entries = [
        int.from_bytes(data[start : start + size], "big" if layout.big_endian else "little")
        for start in range(first, total - size + 1, stride or total + 1)
    ]
    if not entries:
        return unknown(width)
    signed = [to_signed(entry, width) for entry in entries]
    zeros = ones = -1
    for entry in signed:
        zeros &= ~entry
        ones &= entry
    return KnownBits(width, zeros, ones, min(signed), max(signed), min(entries), max(entries))
