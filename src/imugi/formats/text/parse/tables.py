"""A short way through a long array of integers that is spelled as LLVM prints it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.formats.text.parse.parser import Parser
from imugi.ir.types import Kind, Type

if TYPE_CHECKING:
    from imugi.ir.number_table import NumberTable

_LEAST_COUNT: Final = 256
_BATCH: Final = 1 << 15  # Bytes of text.
_PLAIN: Final = b"-0123456789, i"  # `int` would take more than LLVM does, such as "1_0".


def accept_table(p: Parser, type: Type) -> NumberTable | None:
    """None, with nothing read, for all else: the usual way then reads it or finds the fault."""
    if type.kind != Kind.ARRAY or type.count < _LEAST_COUNT or not type.element.is_int:
        return None
    data = p.data
    label = f"{type.element.text} ".encode()
    if not data.startswith(b"[" + label, p.start):
        return None
    from array import array

    from imugi.ir.number_table import TYPE_CODES, NumberTable

    code = TYPE_CODES.get(type.element.width)
    end = data.find(b"]", p.start)
    if code is None or end < 0:
        return None
    separator = b", " + label
    batches: list[array[int]] = []
    start = p.start + 1 + len(label)
    while start <= end:
        stop = data.find(separator, start + _BATCH, end)
        stop = end if stop < 0 else stop
        if stop - start > 2 * _BATCH or data[start:stop].translate(None, _PLAIN):
            return None
        try:
            batches.append(array(code, map(int, data[start:stop].split(separator))))
        except (ValueError, OverflowError):
            return None
        start = stop + len(separator)
    if sum([len(each) for each in batches]) != type.count or not any(map(any, batches)):
        return None
    p.seek(end + 1)
    return NumberTable(type, batches)
