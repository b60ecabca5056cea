"""Opens RISC-V ELF files."""

from __future__ import annotations

import io
import re
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from imugi.cores.extensions import isa_words
from imugi.support.errors import InputError


def open_elf(data: bytes, path: str) -> Any:
    try:
        elf: Any = ELFFile(io.BytesIO(data))
    except ELFError as error:
        raise InputError(f"this is no valid ELF file: {error}", path) from None
    if elf["e_machine"] != "EM_RISCV" or not elf.little_endian:
        raise InputError(f"this is code for {elf.get_machine_arch()}, not for RISC-V", path)
    return elf


def symbols_of(elf: Any) -> list[Any]:
    table = elf.get_section_by_name(".symtab")
    return [] if table is None else list(table.iter_symbols())


def loadable_segments(elf: Any, path: str) -> list[Any]:
    """In the order of their addresses."""
    segments = sorted(elf.iter_segments("PT_LOAD"), key=lambda segment: segment["p_vaddr"])
    if not segments:
        raise InputError("this ELF file holds no program", path)
    for segment in segments:
        if segment["p_filesz"] > segment["p_memsz"] or len(segment.data()) < segment["p_filesz"]:
            raise InputError("this is no valid ELF file: a segment is cut short", path)
    return segments


def extensions_of(elf: Any) -> list[str]:
    """Those that its attributes name."""
    for section in elf.iter_sections():
        if section.name == ".riscv.attributes":
            found = re.search(rb"\x05(rv(?:32|64)\w+)\0", section.data())
            return isa_words(found[1].decode()) if found else []
    return []
