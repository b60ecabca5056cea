"""What a load can find in a table of constants."""

from __future__ import annotations

from typing import Final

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


def table_facts(load: Instruction) -> KnownBits:
    """Of a load of an integer. Unknown unless it reads a constant variable."""
    layout = load.function.module.layout
    address = Address(load.operands[0], layout)
    table = address.base
    if not isinstance(table, GlobalVariable) or not table.is_read_only or not load.is_simple:
        return unknown(load.type.width)
    contents = table.known_contents if is_small(table, layout) else None
    if contents is None:
        return unknown(load.type.width)
    return entry_facts(contents, address, load.type.width, layout)


def is_small(table: GlobalVariable, layout: DataLayout) -> bool:
    """Is it worth reading whole?"""
    return has_fixed_size(table.value_type) and layout.store_size(table.value_type) <= _MAX_BYTES


def entry_facts(contents: Value, address: Address, width: int, layout: DataLayout) -> KnownBits:
    """What the integers have in common that lie within `contents` where the address may point."""
    if is_null(contents):
        return exactly(width, 0)
    total = layout.store_size(contents.type)
    data = read_bytes(contents, 0, total, layout) if total <= _MAX_BYTES else None
    if data is None or width % 8:
        return unknown(width)
    size = width // 8
    stride = common_stride(address.terms, address.is_exact)
    first = address.offset % stride if stride else address.offset
    entries = [
        int.from_bytes(data[start : start + size], "big" if layout.big_endian else "little")
        for start in range(first, total - size + 1, stride or total + 1)
    ]
    if not entries or first < 0:
        return unknown(width)
    signed = [to_signed(entry, width) for entry in entries]
    zeros = ones = -1
    for entry in signed:
        zeros &= ~entry
        ones &= entry
    return KnownBits(width, zeros, ones, min(signed), max(signed), min(entries), max(entries))
