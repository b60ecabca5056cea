"""A board with one hart, which has machine and user mode, traps, and the timer's interrupts."""

from __future__ import annotations

from imugi.simulate.boards import POWER_SIZE, TIMER_SIZE, UART_SIZE, Board, Device
from imugi.simulate.devices import BoardTimer, Uart, switch_power
from imugi.simulate.endings import Fault
from imugi.simulate.memory import EVERY_RIGHT, EXECUTABLE, MAPPED, PAGE, READABLE
from imugi.simulate.native import C
from imugi.simulate.processor import Processor
from imugi.simulate.system import (
    BREAKPOINT,
    CYCLE,
    INSTRET,
    MACHINE,
    TIME,
    UPPER_HALF,
    USER,
    UserMode,
    fault_for,
)
from imugi.support.bits import align_up, mask
from imugi.support.errors import InputError

MSTATUS, MISA, MIE, MTVEC, MCOUNTEREN, MSTATUSH = 0x300, 0x301, 0x304, 0x305, 0x306, 0x310
MSCRATCH, MEPC, MCAUSE, MTVAL, MIP = 0x340, 0x341, 0x342, 0x343, 0x344
MCOUNTINHIBIT, MCYCLE, MINSTRET = 0x320, 0xB00, 0xB02
_IDENTITIES = range(0xF11, 0xF16)  # `mhartid` and its neighbours.
_ENABLED, _WAS_ENABLED, _WAS_MACHINE, _FLOATS = 1 << 3, 1 << 7, 3 << 11, 3 << 13  # In `mstatus`.
_VECTORS = 3 << 9
_UNITS = _FLOATS | _VECTORS
_SOFTWARE, _TIMER, _EXTERNAL = 3, 7, 11
# The bits of each CSR that a program can change.
_CHANGEABLE = {
    MSTATUS: _ENABLED | _WAS_ENABLED | _WAS_MACHINE | _UNITS,
    MIE: 1 << _SOFTWARE | 1 << _TIMER | 1 << _EXTERNAL,
    MTVEC: ~2,
    MEPC: ~1,
    MCOUNTEREN: 7,
    **dict.fromkeys([MSCRATCH, MCAUSE, MTVAL], -1),
    **dict.fromkeys([MISA, MIP, MSTATUSH, MCOUNTINHIBIT, *_IDENTITIES], 0),
}
_LETTERS = sum(1 << ord(letter) - ord("a") for letter in "imafdcbu")


class BareMetal(UserMode):
    def __init__(self, processor: Processor, board: Board) -> None:
        self.processor = processor
        self.privilege = MACHINE
        self.has_floats_on = self.has_vectors_on = False
        self._board = board
        self._changeable = {**_CHANGEABLE, **dict.fromkeys(board.csrs, -1)}
        self._csrs = dict.fromkeys(self._changeable, 0)
        self._csrs[MISA] = processor.xlen // 32 << processor.xlen - 2 | _LETTERS
        self._csrs[MISA] |= (processor.vector_length >= 128) << ord("v") - ord("a")
        self._counter_offsets = {MCYCLE: 0, MINSTRET: 0}
        self._timer = BoardTimer(lambda: processor.cycles, board.cycles_per_tick)
        uart = Uart()
        standard = [
            (board.uart, UART_SIZE, uart.load, uart.store),
            (board.timer, TIMER_SIZE, self._timer.load, self._timer.store),
            (board.power, POWER_SIZE, lambda offset, size: 0, switch_power),
        ]
        self._devices = [*board.devices] + [
            Device(address, size, load=load, store=store)
            for address, size, load, store in standard
            if address is not None
        ]
        self._map_memory()

    def _map_memory(self) -> None:
        """A page that is only partly memory has no rights, so `load` and `store` see its uses."""
        memory, board = self.processor.memory, self._board
        for ranges, rights in ((board.ram, EVERY_RIGHT), (board.rom, READABLE | EXECUTABLE)):
            for address, size in ranges:
                first, end = address // PAGE * PAGE, align_up(address + size, PAGE)
                memory.map(first, end - first, EXECUTABLE)
                first, end = align_up(address, PAGE), (address + size) // PAGE * PAGE
                if first < end:
                    memory.protect(first, end - first, rights)

    # Devices.

    def _device_at(self, address: int, size: int) -> Device | None:
        for device in self._devices:
            if device.address <= address <= device.address + device.size - size:
                return device
        return None

    def load(self, address: int, size: int) -> int | None:
        device = self._device_at(address, size)
        if device is not None and device.load is not None:
            return device.load(address - device.address, size) & mask(size * 8)
        if not self._board.holds(address, size):
            return None
        return int.from_bytes(self.processor.memory.read(address, size, MAPPED), "little")

    def store(self, address: int, size: int, value: int) -> bool:
        device = self._device_at(address, size)
        if device is not None and device.store is not None:
            device.store(address - device.address, size, value)
            self.processor.pause_at_cycle(0)  # An interrupt may be due now.
            return True
        if not self._board.holds(address, size, in_ram=True):
            return False
        self.processor.memory.write(address, value.to_bytes(size, "little"), MAPPED)
        return True

    # Traps.

    def _pending(self) -> int:
        timer = self._timer
        if self._board.timer is None:
            return 0
        return timer.software_interrupt << _SOFTWARE | (timer.time >= timer.alarm) << _TIMER

    def attend(self) -> None:
        is_enabled = self.privilege == USER or self._csrs[MSTATUS] & _ENABLED
        enabled = self._csrs[MIE] if is_enabled else 0
        due = enabled and enabled & self._pending()
        if due:
            self._enter_handler(_SOFTWARE if due >> _SOFTWARE & 1 else _TIMER, 0, True)
        may_ring = not due and enabled >> _TIMER & 1 and self._board.timer is not None
        self.processor.pause_at_cycle(self._timer.alarm_cycle if may_ring else mask(64))

    def trap(self, cause: int, value: int) -> None:
        pc, handler = self.processor.pc, self._csrs[MTVEC] & ~3
        is_stuck = pc == handler and self.privilege == MACHINE
        if is_stuck or not self._csrs[MTVEC] or not self._board.holds(handler, 2):
            fault = fault_for(cause, value, pc)
            decoded = (
                self.processor.decoder.decode(value) if cause == C.ILLEGAL_INSTRUCTION else None
            )
            if decoded and decoded.vector and not self.has_vectors_on:
                fault = Fault(fault.signal, f"{fault}; set mstatus.VS before using vectors")
            elif decoded and decoded.uses_floats and not self.has_floats_on:
                fault = Fault(fault.signal, f"{fault}; set mstatus.FS before using floats")
            raise Fault(fault.signal, f"{fault}, and board '{self._board.name}' has no handler")
        cause += self.privilege if cause == C.ECALL else 0
        self._enter_handler(cause, pc if cause == BREAKPOINT else value, False)

    def _enter_handler(self, cause: int, value: int, is_interrupt: bool) -> None:
        csrs, processor = self._csrs, self.processor
        csrs[MEPC], csrs[MTVAL] = processor.pc, value
        csrs[MCAUSE] = is_interrupt << processor.xlen - 1 | cause
        was_enabled = _WAS_ENABLED if csrs[MSTATUS] & _ENABLED else 0
        csrs[MSTATUS] = csrs[MSTATUS] & _UNITS | was_enabled | self.privilege << 11
        self.privilege = MACHINE
        is_vectored = is_interrupt and csrs[MTVEC] & 1
        processor.jump((csrs[MTVEC] & ~3) + (4 * cause if is_vectored else 0))

    def return_from_trap(self, level: int) -> bool:
        if level != MACHINE or self.privilege != MACHINE:
            return False
        status = self._csrs[MSTATUS]
        self.privilege = MACHINE if status & _WAS_MACHINE else USER
        enabled = _ENABLED if status & _WAS_ENABLED else 0
        self._csrs[MSTATUS] = status & _UNITS | _WAS_ENABLED | enabled
        self.processor.jump(self._csrs[MEPC])
        return True

    def wait(self) -> bool:
        enabled = self._csrs[MIE]
        if not enabled & self._pending():
            is_set = self._board.timer is not None and self._timer.alarm < 0xFFFFFFFF << 32
            if not (enabled >> _TIMER & 1 and is_set):
                where = f"{self.processor.pc - 4:#x}"
                raise InputError(f"the program waits at {where} for an interrupt that cannot come")
            self._timer.sleep_until_alarm()
        return True

    # CSRs. Bits 8 and 9 of one's number are the privilege that it needs; 10 and 11, read-only.

    def _counter(self, number: int) -> tuple[int, int]:
        """The whole counter that the CSR is part of, or 0; and where the part lies in it."""
        shift = 32 if self.processor.xlen == 32 and number & UPPER_HALF else 0
        number -= UPPER_HALF if shift else 0
        number = {CYCLE: MCYCLE, INSTRET: MINSTRET}.get(number, number)
        return number if number in (MCYCLE, MINSTRET, TIME) else 0, shift

    def _count(self, counter: int) -> int:
        if counter == TIME:
            return self._timer.time
        count = self.processor.cycles if counter == MCYCLE else self.processor.instructions
        return (count + self._counter_offsets[counter]) & mask(64)

    def read_csr(self, number: int) -> int | None:
        if number >> 8 & 3 > self.privilege:
            return None
        counter, shift = self._counter(number)
        if counter:
            is_allowed = self.privilege == MACHINE or self._csrs[MCOUNTEREN] >> (number & 3) & 1
            return self._count(counter) >> shift if is_allowed else None
        if number == MSTATUS and self._csrs[MSTATUS] & _UNITS:  # They always count as changed.
            changed = _FLOATS * self.has_floats_on | _VECTORS * self.has_vectors_on
            return self._csrs[MSTATUS] | changed | 1 << self.processor.xlen - 1
        return self._pending() if number == MIP else self._csrs.get(number)

    def write_csr(self, number: int, value: int) -> bool:
        if number >> 10 == 3 or self.read_csr(number) is None:
            return False
        counter, shift = self._counter(number)
        if counter:
            old = self._count(counter)
            new = old & ~(mask(self.processor.xlen) << shift) | value << shift
            self._counter_offsets[counter] += new - old - 1  # The write itself is yet to count.
            return True
        if number == MSTATUS:
            value &= -1 if value & _WAS_MACHINE == _WAS_MACHINE else ~_WAS_MACHINE
            are_on = (bool(value & _FLOATS), bool(value & _VECTORS))
            if are_on != (self.has_floats_on, self.has_vectors_on):
                self.processor.memory.is_code_stale = True
                self.has_floats_on, self.has_vectors_on = are_on
        changeable = self._changeable[number]
        self._csrs[number] = self._csrs[number] & ~changeable | value & changeable
        self.processor.pause_at_cycle(0)
        return True
