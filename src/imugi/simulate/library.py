"""Calls the functions of relocatable objects from Python, with no linker or C library."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping

from imugi.cores.choose import find_core
from imugi.cores.model import Core
from imugi.simulate.elf import extensions_of, open_elf
from imugi.simulate.linker import Image
from imugi.simulate.memory import PAGE
from imugi.simulate.processor import A0, A7, RA, SP, Processor
from imugi.support.bits import align_up, to_signed
from imugi.support.errors import InputError

Argument = int | float | bytes
# Takes the processor, then a0 to a7 as unsigned numbers. A result goes to a0 and a1.
Import = Callable[..., int | None]

_STUBS = 0x10000  # The first is where calls return to.
_STUB = struct.pack("<II", 0x00000073, 0x00008067)  # ecall; ret
_IMAGE = 0x100000
_STACK_TOP = 0x70000000
_STACK_SIZE = 64 << 20
_DOUBLE_FLOAT_ABI = 0x4
_SAVED_REGISTERS = [8, 9, *range(18, 28)]
_ARGUMENT_REGISTERS = 8


def _copy(processor: Processor, target: int, source: int, size: int, *_: int) -> int:
    processor.write(target, processor.read(source, size))
    return target


def _fill(processor: Processor, target: int, byte: int, size: int, *_: int) -> int:
    processor.write(target, bytes([byte & 0xFF]) * size)
    return target


def _compare(processor: Processor, first: int, second: int, size: int, *_: int) -> int:
    left, right = processor.read(first, size), processor.read(second, size)
    return (left > right) - (left < right)


FREESTANDING: dict[str, Import] = {
    "memcpy": _copy,
    "memmove": _copy,
    "memset": _fill,
    "memcmp": _compare,
}


class Library:
    """Objects loaded together. `imports` stands in for the functions that they lack.

    With a `core`, `processor.cycles` counts the cycles of all calls so far.
    """

    def __init__(
        self,
        *objects: bytes,
        imports: Mapping[str, Import] | None = None,
        core: Core | str | None = None,
        vector_length: int = 0,
        is_harsh: bool = False,
    ) -> None:
        files = [open_elf(data, "") for data in objects]
        self.processor = Processor(
            files[0].elfclass,
            self._call_import,
            extensions=[name for elf in files for name in extensions_of(elf)],
            core=find_core(core) if isinstance(core, str) else core,
            vector_length=vector_length,
            is_harsh=is_harsh,
        )
        self._stack_top = _STACK_TOP  # Lower while an import runs, which may call in again.
        self._has_double_registers = bool(files[0]["e_flags"] & _DOUBLE_FLOAT_ABI)
        self._imports = {**FREESTANDING, **(imports or {})}
        self._import_names = list(self._imports)
        image = Image(files, _IMAGE, self._stub_of)
        self.symbols = image.symbols
        stubs = _STUB * (len(self._imports) + 1)
        for address, data in ((_STUBS, stubs), (_IMAGE, bytes(image.data))):
            self.processor.map(address, align_up(len(data) + 1, PAGE))
            self.processor.write(address, data)
        self.processor.map(_STACK_TOP - _STACK_SIZE, _STACK_SIZE)

    def call(self, name: str, *arguments: Argument, limit: int = 100_000_000) -> int:
        """The signed number in a0. An int takes one register, and bytes go by a pointer to a copy.

        It fails if the function runs for more than `limit` instructions, or breaks the convention.
        """
        if name not in self.symbols:
            raise InputError(f"undefined symbol '{name}'")
        processor = self.processor
        self._pass(arguments)
        for number in _SAVED_REGISTERS:
            processor.set_register(number, -number * 0x1234567)
        saved = {number: processor.register(number) for number in [SP, *_SAVED_REGISTERS]}
        processor.set_register(RA, _STUBS)
        processor.run(self.symbols[name], _STUBS, limit)
        if processor.pc != _STUBS:
            raise InputError(f"'{name}' has not returned after {limit} instructions")
        for number, value in saved.items():
            if processor.register(number) != value:
                raise InputError(f"'{name}' does not preserve x{number}")
        return to_signed(processor.register(A0), processor.xlen)

    def call_double(self, name: str, *arguments: Argument) -> float:
        """As `call`, for a function that returns a double."""
        self.call(name, *arguments)
        processor = self.processor
        bits = processor.register(A0) | processor.register(A0 + 1) << processor.xlen
        bits = processor.float_register(A0) if self._has_double_registers else bits % 2**64
        return float(struct.unpack("<d", bits.to_bytes(8, "little"))[0])

    def _pass(self, arguments: tuple[Argument, ...]) -> None:
        processor = self.processor
        size = processor.xlen // 8
        top = self._stack_top
        words: list[int] = []
        floats = 0
        for argument in arguments:
            if isinstance(argument, bytes):
                top -= align_up(len(argument), 16)
                processor.write(top, argument)
                words.append(top)
            elif isinstance(argument, int):
                words.append(argument)
            else:
                bits = int.from_bytes(struct.pack("<d", argument), "little")
                if self._has_double_registers and floats < _ARGUMENT_REGISTERS:
                    processor.set_float_register(A0 + floats, bits)
                    floats += 1
                    continue
                if size == 4 and len(words) > _ARGUMENT_REGISTERS and len(words) % 2:
                    words.append(0)
                words += [bits, bits >> 32][: 8 // size]
        for index, word in enumerate(words[:_ARGUMENT_REGISTERS]):
            processor.set_register(A0 + index, word)
        top -= align_up(len(words[_ARGUMENT_REGISTERS:]) * size, 16)
        for index, word in enumerate(words[_ARGUMENT_REGISTERS:]):
            processor.store(top + index * size, size, word)
        processor.set_register(SP, top)

    def _stub_of(self, name: str) -> int | None:
        if name not in self._imports:
            return None
        return _STUBS + len(_STUB) * (self._import_names.index(name) + 1)

    def _call_import(self) -> None:
        processor = self.processor
        index = (processor.pc - _STUBS) // len(_STUB) - 1
        if not 0 <= index < len(self._import_names):
            raise InputError("the code makes a system call; link it, and use `imugi run`")
        registers = [processor.register(number) for number in range(A0, A7 + 1)]
        kept = {number: processor.register(number) for number in [RA, SP, *_SAVED_REGISTERS]}
        pc, outer_top, self._stack_top = processor.pc, self._stack_top, kept[SP] & -16
        try:
            result = self._imports[self._import_names[index]](processor, *registers)
        finally:
            self._stack_top = outer_top
        for number, value in kept.items():
            processor.set_register(number, value)
        processor.jump(pc)
        if result is not None:
            processor.set_register(A0, result)
            processor.set_register(A0 + 1, result >> processor.xlen)


def call(code: bytes, name: str, *arguments: Argument) -> int:
    """Calls one function of one object, as `Library.call` does."""
    return Library(code).call(name, *arguments)
