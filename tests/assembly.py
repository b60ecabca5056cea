"""Assembling text for tests, and reading the object back."""

import io
from functools import cache

from elftools.elf.elffile import ELFFile

from imugi.assembler.assemble import assemble
from imugi.cores.extensions import apply_features, isa_words
from imugi.isa.standard import instruction_set


@cache
def declarations(width, *extensions):
    return instruction_set(width, list(extensions))


def object_of(text, isa="rv64gc", relax=False):
    width = int(isa[2:4])
    extensions = apply_features(isa_words(isa))
    abi = ("lp64" if width == 64 else "ilp32") + ("d" if "d" in extensions else "")
    return assemble(
        text, lambda each: declarations(width, *each), width, extensions, abi, relax, False
    )


def read_elf(data):
    return ELFFile(io.BytesIO(data))


def contents(data, name=".text"):
    return read_elf(data).get_section_by_name(name).data()


def relocations(data, name=".text"):
    """Each one's offset, type, symbol and addend."""
    elf = read_elf(data)
    symbols = elf.get_section_by_name(".symtab")
    table = elf.get_section_by_name(".rela" + name)
    return [
        (
            each["r_offset"],
            each["r_info_type"],
            symbols.get_symbol(each["r_info_sym"]).name,
            each["r_addend"],
        )
        for each in (table.iter_relocations() if table else [])
    ]
