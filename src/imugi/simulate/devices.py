"""The devices that a board may name: a 16550 UART, a CLINT's timer, and SiFive's power switch."""

from __future__ import annotations

import os
import select
from collections.abc import Callable

from imugi.simulate.endings import Exit
from imugi.support.bits import mask
from imugi.support.errors import InputError

_DATA, _INTERRUPTS, _IDENTITY, _LINE_CONTROL, _LINE_STATUS = 0, 1, 2, 3, 5
_SETS_DIVISOR, _CAN_SEND, _NO_INTERRUPT = 0x80, 0x60, 1
_SOFTWARE, _ALARM, _TIME = 0, 0x4000, 0xBFF8
_PASS, _FAIL, _RESET = 0x5555, 0x3333, 0x7777
_SIGPIPE = 13


class Uart:
    """It is joined to our standard input and output, and is never busy."""

    def __init__(self) -> None:
        self._registers = [0] * 10  # The last two are the divisor.
        self._received = b""
        self._is_at_end = False

    def _index(self, offset: int) -> int:
        is_divisor = offset <= _INTERRUPTS and self._registers[_LINE_CONTROL] & _SETS_DIVISOR
        return offset + 8 if is_divisor else offset

    def load(self, offset: int, size: int) -> int:
        index = self._index(offset)
        if index not in (_DATA, _LINE_STATUS):
            return _NO_INTERRUPT if index == _IDENTITY else self._registers[index]
        if not self._received and not self._is_at_end and select.select([0], [], [], 0)[0]:
            self._received = os.read(0, 1)
            self._is_at_end = not self._received
        if index == _LINE_STATUS:
            return _CAN_SEND | len(self._received)
        byte, self._received = self._received, b""
        return int.from_bytes(byte)

    def store(self, offset: int, size: int, value: int) -> None:
        index = self._index(offset)
        self._registers[index] = value & 0xFF
        if index == _DATA:
            try:
                os.write(1, bytes([value & 0xFF]))
            except BrokenPipeError:
                raise Exit(128 + _SIGPIPE) from None


class BoardTimer:
    """`mtime`, `mtimecmp` and `msip`. Time is counted in cycles, so that runs repeat exactly."""

    def __init__(self, cycles: Callable[[], int], cycles_per_tick: int) -> None:
        self._cycles = cycles
        self._cycles_per_tick = cycles_per_tick
        self._skipped = 0  # Ticks that passed in no cycles.
        self.alarm = 0
        self.software_interrupt = 0

    @property
    def time(self) -> int:
        return self._cycles() // self._cycles_per_tick + self._skipped

    @property
    def alarm_cycle(self) -> int:
        return min((self.alarm - self._skipped) * self._cycles_per_tick, mask(64))

    def sleep_until_alarm(self) -> None:
        self._skipped += max(self.alarm - self.time, 0)

    def load(self, offset: int, size: int) -> int:
        registers = {_SOFTWARE: self.software_interrupt, _ALARM: self.alarm, _TIME: self.time}
        return registers.get(offset & ~7, 0) >> offset % 8 * 8

    def store(self, offset: int, size: int, value: int) -> None:
        start, shift = offset & ~7, offset % 8 * 8
        whole = (self.load(start, 8) & ~(mask(size * 8) << shift) | value << shift) & mask(64)
        if start == _SOFTWARE:
            self.software_interrupt = whole & 1
        elif start == _ALARM:
            self.alarm = whole
        elif start == _TIME:
            self._skipped += whole - self.time


def switch_power(offset: int, size: int, value: int) -> None:
    command = value & 0xFFFF
    if command == _RESET:
        raise InputError("the program resets the board, which the simulator cannot do")
    if command in (_PASS, _FAIL):
        raise Exit(value >> 16 & 0xFF if command == _FAIL else 0)
