"""Opens RISC-V ELF files."""

from __future__ import annotations

import io
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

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
