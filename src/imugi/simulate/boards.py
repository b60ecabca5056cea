"""Memory maps for bare-metal programs. A plug-in declares its own with `board`."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from imugi.support.context import PerContext
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

ADDRESSES = 1 << 32
UART_SIZE, TIMER_SIZE, POWER_SIZE = 8, 0x10000, 4
LINUX = "linux"  # In place of a board's name: the program is a process.


@dataclass(frozen=True)
class Device:
    """`load(offset, size)` gives a number; `store(offset, size, value)` takes one."""

    address: int
    size: int
    _: KW_ONLY
    load: Callable[[int, int], int] | None = None
    store: Callable[[int, int, int], object] | None = None


@dataclass(frozen=True)
class Board:
    """`docs/simulator.md` explains each keyword. A memory is its address and its size."""

    name: str
    _: KW_ONLY
    ram: Sequence[tuple[int, int]]
    rom: Sequence[tuple[int, int]] = ()
    uart: int | None = None
    timer: int | None = None
    power: int | None = None
    devices: Sequence[Device] = ()
    csrs: Sequence[int] = ()
    cycles_per_tick: int = 10

    def __post_init__(self) -> None:
        standard = [(self.uart, UART_SIZE), (self.timer, TIMER_SIZE), (self.power, POWER_SIZE)]
        ranges = [(address, size) for address, size in standard if address is not None]
        ranges += [*self.ram, *self.rom, *[(each.address, each.size) for each in self.devices]]
        if not all(isinstance(each, tuple | list) and len(each) == 2 for each in ranges):
            raise self._error("ram and rom are lists of pairs, as in ram=[(0x80000000, 0x10000)]")
        end = 0
        for address, size in sorted(map(tuple, ranges)):
            if address < 0 or size <= 0 or address + size > ADDRESSES:
                raise self._error(f"what lies at {address:#x} is empty, or not below 4 GiB")
            if address < end:
                raise self._error(f"two things lie at {address:#x}")
            end = address + size
        if self.cycles_per_tick < 1:
            raise self._error("cycles_per_tick must be at least 1")

    def _error(self, cause: str) -> InputError:
        return InputError(f"board '{self.name}': {cause}")

    def holds(self, address: int, size: int, *, in_ram: bool = False) -> bool:
        """Whether those bytes lie in memory, where one may follow straight on from another."""
        end = address + size
        for start, length in sorted(map(tuple, self.ram if in_ram else [*self.ram, *self.rom])):
            if start <= address < start + length:
                address = start + length
        return address >= end


# QEMU's board of this name, as far as it is modelled.
VIRT = Board(
    "virt", ram=[(0x80000000, 128 << 20)], uart=0x10000000, timer=0x2000000, power=0x100000
)
_DECLARED: PerContext[dict[str, Board]] = PerContext(dict)


def board(name: str, **properties: Any) -> Board:
    """Declares a board, which `--board=NAME` chooses. The keywords are those of `Board`."""
    if name in (LINUX, VIRT.name, *_DECLARED.current):
        raise InputError(f"board '{name}': the name is taken")
    made = _DECLARED.current[name] = Board(name, **properties)
    return made


def board_for(program: bytes, name: str = "") -> Board | None:
    """None stands for Linux. With no name, it is the board whose memory the program starts in."""
    known = {**_DECLARED.current, VIRT.name: VIRT}
    if not name:
        entry = _bare_entry(program)
        return next((each for each in known.values() if entry >= 0 and each.holds(entry, 2)), None)
    if name not in known and name != LINUX:
        names = [*known, LINUX]
        hint = did_you_mean(name, names) or f"; the choices are {', '.join(names)}"
        raise InputError(f"unknown board '{name}'{hint}")
    return known.get(name)


def _bare_entry(program: bytes) -> int:
    """Where an ELF file starts; or -1 if it loads its own header, as a program for Linux does."""
    header, segment = (
        ("<24xII10xHH", "<II8xI") if program[4:5] == b"\1" else ("<24xQQ14xHH", "<I4xQ16xQ")
    )
    try:
        entry, table, size, count = struct.unpack_from(header, program)
        segments = [struct.unpack_from(segment, program, table + n * size) for n in range(count)]
    except (struct.error, OverflowError):  # The loader will say what is wrong.
        return -1
    loads_header = any(kind == 1 and not offset and length for kind, offset, length in segments)
    return -1 if loads_header else int(entry)
