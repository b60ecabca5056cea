"""One RISC-V hart with its memory. What unicorn cannot decode is run from its declaration."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from unicorn import Uc, UcError  # type: ignore[attr-defined]
from unicorn.riscv_const import (
    UC_RISCV_REG_F0,
    UC_RISCV_REG_MSTATUS,
    UC_RISCV_REG_PC,
    UC_RISCV_REG_X0,
)
from unicorn.unicorn_const import (
    UC_ARCH_RISCV,
    UC_HOOK_BLOCK,
    UC_HOOK_INTR,
    UC_HOOK_MEM_INVALID,
    UC_MODE_RISCV32,
    UC_MODE_RISCV64,
)

from imugi.simulate.meaning import Decoder, Operation
from imugi.support.bits import to_unsigned

PAGE = 4096
RA, SP, T0, A0, A7 = 1, 2, 5, 10, 17
SIGILL, SIGTRAP, SIGBUS, SIGSEGV = 4, 5, 7, 11

_FLOATS_ON = 0x6000  # mstatus.FS
_ILLEGAL_INSTRUCTION = 2
_ENVIRONMENT_CALLS = (8, 11)
_MISALIGNED = (0, 4, 6)
_BREAKPOINTS = (0x00100073, 0x9002)


class Fault(Exception):
    """The program did what Linux would end it for, with `signal`."""

    def __init__(self, signal: int, cause: str) -> None:
        super().__init__(cause)
        self.signal = signal


class Processor:
    def __init__(self, xlen: int, on_ecall: Callable[[], None]) -> None:
        self.xlen = xlen
        self.decoder = Decoder(xlen)
        self._on_ecall = on_ecall
        self._operations: dict[int, Operation] = {}
        self._failure: BaseException | None = None
        mode = UC_MODE_RISCV64 if xlen == 64 else UC_MODE_RISCV32
        self._unicorn: Any = cast(Any, Uc)(UC_ARCH_RISCV, mode)
        self._unicorn.reg_write(UC_RISCV_REG_MSTATUS, _FLOATS_ON)
        self._unicorn.hook_add(UC_HOOK_INTR, self._on_trap)
        self._unicorn.hook_add(UC_HOOK_MEM_INVALID, self._on_bad_access)

    @property
    def pc(self) -> int:
        return int(self._unicorn.reg_read(UC_RISCV_REG_PC))

    def jump(self, address: int) -> None:
        self._unicorn.reg_write(UC_RISCV_REG_PC, to_unsigned(address, self.xlen))

    def register(self, number: int) -> int:
        return int(self._unicorn.reg_read(UC_RISCV_REG_X0 + number)) if number else 0

    def set_register(self, number: int, value: int) -> None:
        if number:
            self._unicorn.reg_write(UC_RISCV_REG_X0 + number, to_unsigned(value, self.xlen))

    def float_register(self, number: int) -> int:
        return int(self._unicorn.reg_read(UC_RISCV_REG_F0 + number))

    def set_float_register(self, number: int, bits: int) -> None:
        self._unicorn.reg_write(UC_RISCV_REG_F0 + number, bits)

    def map(self, address: int, size: int) -> None:
        """Whole pages of zeros."""
        self._unicorn.mem_map(address, size)

    def unmap(self, address: int, size: int) -> None:
        """Whichever of these pages are mapped."""
        for start, last, _ in list(self._unicorn.mem_regions()):
            low, high = max(start, address), min(last + 1, address + size)
            if low < high:
                self._unicorn.mem_unmap(low, high - low)

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(self._unicorn.mem_read(address, size)) if size else b""
        except UcError:
            raise Fault(SIGSEGV, f"invalid access to address {address:#x}") from None

    def write(self, address: int, data: bytes) -> None:
        try:
            self._unicorn.mem_write(address, data)
        except UcError:
            raise Fault(SIGSEGV, f"invalid access to address {address:#x}") from None

    def load(self, address: int, size: int) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def store(self, address: int, size: int, value: int) -> None:
        self.write(address, to_unsigned(value, size * 8).to_bytes(size, "little"))

    def string(self, address: int) -> bytes:
        found = b""
        while b"\0" not in found:
            start = address + len(found)
            found += self.read(start, PAGE - start % PAGE)
        return found.partition(b"\0")[0]

    def count_blocks(self) -> dict[tuple[int, int], int]:
        """From now on, how often each run of instructions starts, by its address and size."""
        counts: dict[tuple[int, int], int] = {}

        def count(_unicorn: object, address: int, size: int, _data: object) -> None:
            counts[address, size] = counts.get((address, size), 0) + 1

        self._unicorn.hook_add(UC_HOOK_BLOCK, count)
        return counts

    def run(self, start: int, end: int, limit: int = 0) -> None:
        """Runs until control reaches `end`, for at most `limit` instructions if that is not 0.

        It raises `Fault`, and whatever `on_ecall` raises.
        """
        self._failure = None
        try:
            self._unicorn.emu_start(start, end, count=limit)
        except UcError:
            if self._failure is None:
                raise self._undecodable(self.pc) from None
        if self._failure is not None:
            raise self._failure

    def _on_bad_access(self, _unicorn: object, _kind: int, address: int, *_rest: object) -> bool:
        self._failure = Fault(SIGSEGV, f"invalid access to address {address:#x}")
        return False

    def _on_trap(self, _unicorn: object, cause: int, _data: object) -> None:
        try:
            if cause in _ENVIRONMENT_CALLS:
                self._on_ecall()
            elif cause == _ILLEGAL_INSTRUCTION:
                self._emulate(self.pc - 4)  # Unicorn has stepped four bytes on.
            else:
                signal = SIGBUS if cause in _MISALIGNED else SIGSEGV
                raise Fault(signal, f"exception {cause} at {self.pc - 4:#x}")
        except BaseException as failure:  # It cannot pass through unicorn's own code.
            self._failure = failure
            self._unicorn.emu_stop()

    def word_at(self, address: int) -> int:
        """The instruction there, of two bytes or four."""
        half = self.load(address, 2)
        return self.load(address, 4) if half & 3 == 3 else half

    def _emulate(self, address: int) -> None:
        word = self.word_at(address)
        if word not in self._operations:
            declaration = self.decoder.decode(word)
            if declaration is None or not Operation.is_possible(declaration):
                raise self._undecodable(address)
            self._operations[word] = Operation(declaration, word)
        self.jump(address + self._operations[word].execute(self))

    def _undecodable(self, address: int) -> Fault:
        word = self.word_at(address)
        if word in _BREAKPOINTS:
            return Fault(SIGTRAP, f"breakpoint at {address:#x}")
        return Fault(SIGILL, f"illegal instruction {word:#010x} at {address:#x}")
