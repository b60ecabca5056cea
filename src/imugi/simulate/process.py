"""Loads a statically linked Linux program and runs it."""

from __future__ import annotations

import os
from typing import Any

from elftools.common.exceptions import ELFError

from imugi.simulate.elf import open_elf
from imugi.simulate.linux import STACK_SIZE, STACK_TOP, Exit, Kernel
from imugi.simulate.processor import PAGE, SP, Processor
from imugi.simulate.profile import Profile
from imugi.support.bits import align_up
from imugi.support.errors import InputError

_PIE_BASE = 0x100000
_EMBEDDED_ABI = 0x8
_NOWHERE = 1  # No instruction has an odd address.
_LARGEST_IMAGE = 1 << 32
_AT_PHDR, _AT_PHENT, _AT_PHNUM, _AT_PAGESZ, _AT_ENTRY, _AT_RANDOM = 3, 4, 5, 6, 9, 25


class Process:
    """It shares this process's standard streams, folder and environment."""

    def __init__(self, data: bytes, arguments: list[str], is_profiled: bool = False) -> None:
        self._elf = open_elf(data, arguments[0])
        self._kernel = Kernel(self._elf.elfclass, bool(self._elf["e_flags"] & _EMBEDDED_ABI))
        self._processor = self._kernel.processor
        self._base = _PIE_BASE if self._elf["e_type"] == "ET_DYN" else 0
        try:
            segments = _loadable_segments(self._elf, arguments[0])
            self._load(segments)
        except ELFError as error:
            raise InputError(f"this is no valid ELF file: {error}", arguments[0]) from None
        self._build_stack(arguments, segments[0]["p_vaddr"] - segments[0]["p_offset"])
        self._counts = self._processor.count_blocks() if is_profiled else {}

    def run(self) -> int:
        """The exit status. Raises `Fault` if a signal ends the program."""
        try:
            self._processor.run(self._base + self._elf["e_entry"], _NOWHERE)
        except Exit as end:
            return end.status
        finally:
            self._kernel.close_files()
        raise InputError("the program halted without exiting")

    def profile(self) -> Profile:
        return Profile(self._processor, self._counts, self._elf, self._base)

    def _load(self, segments: list[Any]) -> None:
        mapped = 0
        for segment in segments:
            address = self._base + segment["p_vaddr"]
            start = max(address // PAGE * PAGE, mapped)
            mapped = max(align_up(address + segment["p_memsz"], PAGE), mapped)
            if mapped > start:
                self._processor.map(start, mapped - start)
            self._processor.write(address, segment.data())
        self._kernel.start_heap(mapped)

    def _build_stack(self, arguments: list[str], header: int) -> None:
        processor: Processor = self._processor
        processor.map(STACK_TOP - STACK_SIZE, STACK_SIZE)
        top = random = STACK_TOP - 16
        words = [len(arguments)]
        for strings in (arguments, [f"{name}={value}" for name, value in os.environ.items()]):
            for string in strings:
                data = os.fsencode(string) + b"\0"
                top -= len(data)
                processor.write(top, data)
                words.append(top)
            words.append(0)
        elf = self._elf
        words += [_AT_PHDR, self._base + header + elf["e_phoff"], _AT_PHENT, elf["e_phentsize"]]
        words += [_AT_PHNUM, elf["e_phnum"], _AT_ENTRY, self._base + elf["e_entry"]]
        words += [_AT_PAGESZ, PAGE, _AT_RANDOM, random, 0, 0]
        size = processor.xlen // 8
        top = (top - len(words) * size) // 16 * 16
        processor.write(top, b"".join(word.to_bytes(size, "little") for word in words))
        processor.set_register(SP, top)


def _loadable_segments(elf: Any, path: str) -> list[Any]:
    if any(elf.iter_segments("PT_INTERP")):
        raise InputError("the built-in emulator needs a program that is linked with -static", path)
    segments = sorted(elf.iter_segments("PT_LOAD"), key=lambda segment: segment["p_vaddr"])
    if not segments:
        raise InputError("this ELF file holds no program", path)
    for segment in segments:
        start, end = segment["p_vaddr"], segment["p_vaddr"] + segment["p_memsz"] + _PIE_BASE
        meets_stack = start < STACK_TOP and end > STACK_TOP - STACK_SIZE
        if meets_stack or end > _LARGEST_IMAGE or segment["p_filesz"] > segment["p_memsz"]:
            raise InputError(f"the segment at {start:#x} does not fit the emulator's memory", path)
    return segments
