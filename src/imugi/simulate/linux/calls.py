"""What the groups of system calls share: their table, and the ways to fail."""

from __future__ import annotations

import errno
from collections.abc import Callable
from typing import TypeVar

from imugi.simulate.processor import Processor
from imugi.support.bits import to_signed

Method = TypeVar("Method", bound=Callable[..., int | None])


def system_call(*numbers: int, rv32: int = 0, rv64: int = 0) -> Callable[[Method], Method]:
    """Marks a method that takes the six argument registers, and returns a0 or raises OSError.

    None stands for 0. Where the two widths number a call differently, it goes by keyword.
    """

    def mark(method: Method) -> Method:
        method.__dict__["numbers"] = {32: [*numbers, rv32], 64: [*numbers, rv64]}
        return method

    return mark


def failure(code: int) -> OSError:
    return OSError(code, "")


def unsupported() -> OSError:
    return failure(errno.ENOSYS)


def as_int(register: int) -> int:
    return to_signed(register, 32)


class CallGroup:
    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.memory = processor.memory
        self.word = processor.xlen // 8

    def handlers(self) -> dict[int, Callable[..., int | None]]:
        return {
            number: getattr(self, name)
            for name, member in vars(type(self)).items()
            for number in getattr(member, "numbers", {}).get(self.processor.xlen, [])
            if number
        }

    def wide(self, low: int, high: int, *_: int) -> int:
        """A number of 64 bits, which takes two registers on RV32."""
        return to_signed(high << 32 | low if self.word == 4 else low, 64)

    def words(self, address: int, count: int) -> list[int]:
        return [self.processor.load(address + n * self.word, self.word) for n in range(count)]

    def put_words(self, address: int, *values: int) -> None:
        for index, value in enumerate(values):
            self.processor.store(address + index * self.word, self.word, value)
