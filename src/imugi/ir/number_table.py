"""A long array of integers, as machine words: a constant for each would take 40 times the room."""

from __future__ import annotations

from array import array
from typing import Final, final

from imugi.ir.constants import Constant, const_aggregate, const_int
from imugi.ir.types import Type

TYPE_CODES: Final = {16: "h", 32: "i", 64: "q"}  # By width, for `array`.


@final
class NumberTable:
    """The numbers are signed, not all zero, and in batches that suit the processor's cache."""

    def __init__(self, type: Type, batches: list[array[int]]) -> None:
        self.type = type
        self.batches = batches

    def as_constant(self) -> Constant:
        element = self.type.element
        return const_aggregate(
            self.type, [const_int(element, each) for batch in self.batches for each in batch]
        )

    def spell(self, before: str, separator: str, is_signed: bool) -> str:
        """Each number in decimal, after `before`."""
        pieces: list[str] = []
        for batch in self.batches:
            numbers = batch if is_signed else array(batch.typecode.upper(), batch.tobytes())
            pieces.append(before + (separator + before).join(map(str, numbers)))
        return separator.join(pieces)
