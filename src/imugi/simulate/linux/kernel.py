"""Loads a static program as Linux does, and hands out its system calls."""

from __future__ import annotations

import errno
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from imugi.simulate.elf import loadable_segments
from imugi.simulate.endings import SIGBUS, SIGSEGV, BadAddress
from imugi.simulate.linux.files import FileCalls
from imugi.simulate.linux.mappings import MappingCalls, rights_for
from imugi.simulate.linux.paths import PathCalls
from imugi.simulate.linux.process import STACK_SIZE, ProcessCalls
from imugi.simulate.linux.signals import RETURN_FROM_HANDLER, RestartCall, SignalCalls
from imugi.simulate.memory import EXECUTABLE, MAPPED, PAGE, READABLE, WRITABLE
from imugi.simulate.native import C
from imugi.simulate.processor import A0, A7, SP, T0, Processor
from imugi.simulate.system import UserMode, fault_for
from imugi.support.bits import align_up
from imugi.support.errors import InputError

_STACK_TOP = 0x7FFF0000
_STACK_GUARD = 1 << 20
_HANDLER_RETURN = _STACK_TOP  # A page of our own code.
_PIE_BASE = 0x100000
_EMBEDDED_ABI = 0x8
_AT_PHDR, _AT_PHENT, _AT_PHNUM, _AT_PAGESZ, _AT_ENTRY, _AT_HWCAP = 3, 4, 5, 6, 9, 16
_AT_UID, _AT_EUID, _AT_GID, _AT_EGID, _AT_CLKTCK, _AT_SECURE, _AT_RANDOM = (
    11,
    12,
    13,
    14,
    17,
    23,
    25,
)
# Every host numbers its errors as Linux does up to 34, but for these.
_ERRORS = {errno.EAGAIN: 11, errno.ENAMETOOLONG: 36, errno.ENOSYS: 38, errno.ENOTEMPTY: 39}


class Kernel(UserMode):
    """The program shares this process's standard streams, folder and environment."""

    def __init__(self, processor: Processor, elf: Any, arguments: list[str]) -> None:
        super().__init__(processor, self._dispatch)
        self.base = _PIE_BASE if elf["e_type"] == "ET_DYN" else 0
        self._number_register = T0 if elf["e_flags"] & _EMBEDDED_ABI else A7
        self._signals = SignalCalls(processor, _HANDLER_RETURN)
        self._files = FileCalls(processor, self._signals)
        self._mappings = MappingCalls(processor, self._files)
        groups = [self._signals, self._files, self._mappings, ProcessCalls(processor)]
        groups.append(PathCalls(processor, self._files, arguments[0]))
        self._handlers = {n: call for group in groups for n, call in group.handlers().items()}
        self._build_stack(elf, arguments, self._load(elf, arguments[0]))
        processor.jump(self.base + elf["e_entry"])

    @contextmanager
    def running(self) -> Iterator[None]:
        """Afterwards this process is as it was."""
        folder, creation_mask = os.open(".", getattr(os, "O_PATH", os.O_RDONLY)), os.umask(0o22)
        os.umask(creation_mask)
        try:
            with self._signals.listening():
                yield
        finally:
            self._files.close_all()
            os.umask(creation_mask)
            os.fchdir(folder)
            os.close(folder)

    def attend(self) -> None:
        self._signals.deliver()

    def trap(self, cause: int, value: int) -> None:
        if cause == C.ECALL:
            return super().trap(cause, value)
        pc = self.processor.pc
        fault = fault_for(cause, value, pc)
        is_forbidden = fault.signal == SIGSEGV and self.processor.memory.allows(value, 1, MAPPED)
        address = value if fault.signal in (SIGSEGV, SIGBUS) else pc
        self._signals.raise_fault(fault, 2 if is_forbidden else 1, address)

    def _dispatch(self) -> None:
        processor = self.processor
        handler = self._handlers.get(processor.register(self._number_register))
        result = -_ERRORS[errno.ENOSYS]
        try:
            if handler is not None:
                result = handler(*map(processor.register, range(A0, A0 + 6))) or 0
        except RestartCall:
            return processor.jump(processor.pc - 4)
        except BadAddress:
            result = -errno.EFAULT
        except OverflowError:
            result = -errno.EINVAL
        except OSError as error:
            code = error.errno or errno.EIO
            result = -_ERRORS.get(code, code if sys.platform == "linux" or code < 35 else errno.EIO)
        processor.set_register(A0, result)

    def _load(self, elf: Any, path: str) -> int:
        """Returns the address of the ELF header."""
        if any(elf.iter_segments("PT_INTERP")):
            raise InputError("the simulator needs a program that is linked with -static", path)
        memory, end = self.processor.memory, 0
        segments = loadable_segments(elf, path)
        for segment in segments:
            address = self.base + segment["p_vaddr"]
            first, stop = address // PAGE * PAGE, align_up(address + segment["p_memsz"], PAGE)
            meets_stack = first <= _HANDLER_RETURN and stop > _STACK_TOP - STACK_SIZE - _STACK_GUARD
            if meets_stack or stop > memory.size:
                cause = f"the segment at {address:#x} does not fit the simulator's memory"
                raise InputError(cause, path)
            rights = _rights_of(segment)
            if first < end:  # It shares a page with the one before.
                memory.protect(first, PAGE, memory.rights[first // PAGE] | rights)
                first += PAGE
            if first < stop:
                memory.map(first, stop - first, rights)
            memory.write(address, segment.data(), MAPPED)
            end = max(end, stop)
        self._mappings.start_heap(end)
        return int(self.base + segments[0]["p_vaddr"] - segments[0]["p_offset"])

    def _build_stack(self, elf: Any, arguments: list[str], header: int) -> None:
        processor, memory = self.processor, self.processor.memory
        asked = [_rights_of(segment) for segment in elf.iter_segments("PT_GNU_STACK")]
        memory.map(_STACK_TOP - STACK_SIZE, STACK_SIZE, READABLE | WRITABLE | sum(asked[:1]))
        memory.map(_STACK_TOP - STACK_SIZE - _STACK_GUARD, _STACK_GUARD, 0)
        memory.map(_HANDLER_RETURN, PAGE, READABLE | EXECUTABLE)
        load_number = RETURN_FROM_HANDLER << 20 | self._number_register << 7 | 0x13
        memory.write(_HANDLER_RETURN, struct.pack("<II", load_number, 0x73), MAPPED)  # li; ecall

        top = random = _STACK_TOP - 16
        memory.write(random, os.urandom(16))
        words = [len(arguments)]
        for strings in (arguments, [f"{name}={value}" for name, value in os.environ.items()]):
            for string in strings:
                data = os.fsencode(string) + b"\0"
                top -= len(data)
                memory.write(top, data)
                words.append(top)
            words.append(0)
        words += [_AT_PHDR, header + elf["e_phoff"], _AT_PHENT, elf["e_phentsize"]]
        words += [_AT_PHNUM, elf["e_phnum"], _AT_ENTRY, self.base + elf["e_entry"]]
        words += [_AT_UID, os.getuid(), _AT_EUID, os.geteuid(), _AT_GID, os.getgid()]
        words += [_AT_EGID, os.getegid(), _AT_SECURE, 0, _AT_CLKTCK, 100, _AT_PAGESZ, PAGE]
        letters = "imafdcv" if processor.vector_length >= 128 else "imafdc"
        words += [_AT_HWCAP, sum(1 << ord(letter) - ord("a") for letter in letters)]
        words += [_AT_RANDOM, random, 0, 0]
        size = processor.xlen // 8
        # So far aligned that the environment's size does not move the stack in the cache.
        top = (top - len(words) * size) & -0x10000
        memory.write(top, b"".join(word.to_bytes(size, "little") for word in words))
        processor.set_register(SP, top)


def _rights_of(segment: Any) -> int:
    flags = segment["p_flags"]
    return rights_for(flags >> 2 & READABLE | flags & WRITABLE | flags << 2 & EXECUTABLE)
