"""What a function's values and blocks are called in print."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.support.names import spell_name

UNKNOWN: Final = "<badref>"
_NUMBERS: Final[list[str]] = []


@final
class LocalNames:
    """Those without a name are numbered, and a name that repeats gets a suffix."""

    def __init__(self, function: Function) -> None:
        blocks = function.blocks
        self._values = [UNKNOWN] * function.value_limit
        self._blocks = [UNKNOWN] * function.block_limit
        self._count = 0
        self._suffixes: dict[str, int] = {}  # For each name in use, the last suffix tried.
        self._function = function
        self._given: set[str] | None = None
        for argument in function.arguments:
            self._values[argument.id] = self._assign(argument.name)
        for block in blocks:
            self._blocks[block.id] = self._assign(block.name)
            instruction = block.first
            while instruction is not None:
                if instruction.type is not VOID:
                    self._values[instruction.id] = self._assign(instruction.name)
                instruction = instruction.next

    def of(self, thing: Value | Block) -> str:
        """The name with its `%`."""
        return self.of_block(thing) if isinstance(thing, Block) else self.of_value(thing)

    def of_value(self, value: Value) -> str:
        return self._values[value.id] if 0 <= value.id < len(self._values) else UNKNOWN

    def of_block(self, block: Block) -> str:
        return self._blocks[block.id] if block.id < len(self._blocks) else UNKNOWN

    def _assign(self, name: str) -> str:
        if not name:
            number = self._count
            self._count += 1
            if number == len(_NUMBERS):
                _NUMBERS.append(f"%{number}")
            return _NUMBERS[number]
        if name in self._suffixes:
            name = self._variant(name)
        self._suffixes[name] = 0
        return "%" + spell_name(name)

    def _variant(self, name: str) -> str:
        given = self._given
        if given is None:
            function = self._function
            given = self._given = {each.name for each in function.instructions}
            given.update([each.name for each in function.blocks])
        while True:
            self._suffixes[name] += 1
            variant = f"{name}{self._suffixes[name]}"
            if variant not in given and variant not in self._suffixes:
                return variant
