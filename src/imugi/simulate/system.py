"""What lies round a processor: whatever answers its traps, its CSRs and its stray accesses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3
from imugi.simulate.endings import SIGBUS, SIGILL, SIGSEGV, SIGTRAP, Fault
from imugi.simulate.native import C

if TYPE_CHECKING:
    from imugi.simulate.processor import Processor

USER, MACHINE = 0, 3
FETCH_FAULT, BREAKPOINT, LOAD_FAULT, STORE_FAULT = 1, 3, 5, 7
CYCLE, TIME, INSTRET, UPPER_HALF = 0xC00, 0xC01, 0xC02, 0x80


class UserMode:
    """No devices and no privileged state. `ecall` calls a function, and any other trap is fatal."""

    privilege = USER
    has_floats_on = has_vectors_on = True

    def __init__(self, processor: Processor, on_ecall: Callable[[], None]) -> None:
        self.processor = processor
        self._on_ecall = on_ecall

    def attend(self) -> None:
        """Called before the processor goes on, to deliver interrupts or signals."""

    def trap(self, cause: int, value: int) -> None:
        processor = self.processor
        if cause != C.ECALL:
            raise fault_for(cause, value, processor.pc)
        processor.jump(processor.pc + 4)
        self._on_ecall()

    def return_from_trap(self, level: int) -> bool:
        """Each method that returns False or None makes the instruction trap."""
        return False

    def wait(self) -> bool:
        return False

    def load(self, address: int, size: int) -> int | None:
        return None

    def store(self, address: int, size: int, value: int) -> bool:
        return False

    def read_csr(self, number: int) -> int | None:
        processor = self.processor
        if processor.xlen == 32 and number - UPPER_HALF in (CYCLE, TIME, INSTRET):
            return (self.read_csr(number - UPPER_HALF) or 0) >> 32
        if number in (CYCLE, TIME) and processor.core is not None:
            return processor.cycles
        return processor.instructions if number in (CYCLE, TIME, INSTRET) else None

    def write_csr(self, number: int, value: int) -> bool:
        return False


def fault_for(cause: int, value: int, pc: int) -> Fault:
    if cause == C.ILLEGAL_INSTRUCTION:
        is_custom = value & 0x7F in (CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3)
        hint = "; a custom instruction needs its plug-in, with -load=" if is_custom else ""
        return Fault(SIGILL, f"illegal instruction {value:#010x} at {pc:#x}{hint}")
    if cause == BREAKPOINT:
        return Fault(SIGTRAP, f"breakpoint at {pc:#x}")
    if cause in (C.MISALIGNED_LOAD, C.MISALIGNED_STORE):
        return Fault(SIGBUS, f"misaligned atomic access to address {value:#x} at {pc:#x}")
    if cause in (FETCH_FAULT, LOAD_FAULT, STORE_FAULT):
        return Fault(SIGSEGV, f"invalid access to address {value:#x} at {pc:#x}")
    return Fault(SIGILL, f"{'ecall' if cause == C.ECALL else f'exception {cause}'} at {pc:#x}")
