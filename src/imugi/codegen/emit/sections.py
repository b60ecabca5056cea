"""Which section each global goes in, and the directives that introduce a symbol."""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.symbols import Symbols, spell_symbol
from imugi.ir.globals import Global

_WEAK: Final = ("weak", "weak_odr", "linkonce", "linkonce_odr", "extern_weak")
# By the start of a section's name: its flags and type.
_KINDS: Final = {
    ".text": ("ax", "progbits"),
    ".bss": ("aw", "nobits"),
    ".sbss": ("aw", "nobits"),
    ".tbss": ("awT", "nobits"),
    ".tdata": ("awT", "progbits"),
    ".data": ("aw", "progbits"),
    ".sdata": ("aw", "progbits"),
    ".rodata": ("a", "progbits"),
    ".gcc_except_table": ("a", "progbits"),
    ".init_array": ("aw", "init_array"),
    ".fini_array": ("aw", "fini_array"),
    ".preinit_array": ("aw", "preinit_array"),
    ".note": ("a", "note"),
}


def section_directive(name: str, usual: str, group: str = "") -> str:
    """`usual` is the standard section that its contents would go in."""
    flags, type = _KINDS.get(
        "." + name[1:].partition(".")[0] if name.startswith(".") else "",
        _KINDS["." + usual.split(".")[1]],
    )
    if name != usual and not name.startswith((".bss", ".sbss", ".tbss")) and type == "nobits":
        type = "progbits"
    if name in (".text", ".data", ".bss") and not group:
        return f"\t{name}"
    flags += "G" if group else ""
    rest = f",{spell_symbol(group)},comdat" if group else ""
    return f'\t.section\t{spell_symbol(name)},"{flags}",@{type}{rest}'


def patch_section(function: str, group: str) -> str:
    """Lists the places that a tracer may patch. It is dropped along with the function."""
    flags, rest = ("awoG", f",{spell_symbol(group)},comdat") if group else ("awo", "")
    return f'\t.section\t__patchable_function_entries,"{flags}",@progbits,{function}{rest}'


def group_of(value: Global) -> str:
    comdat = value.comdat
    return "" if comdat is None or comdat.selection == "nodeduplicate" else comdat.name


def section_for(symbols: Symbols, value: Global, usual: str, is_separate: bool) -> str:
    name = value.section or usual
    if not value.section and (is_separate or value.comdat is not None):
        name = f"{usual}.{symbols.raw_name(value)}"
    return section_directive(name, usual, group_of(value))


def binding_directives(symbols: Symbols, value: Global) -> list[str]:
    name = symbols.of(value).name
    lines = [f"\t.{value.visibility}\t{name}"] if value.visibility else []
    if value.linkage in _WEAK:
        lines.append(f"\t.weak\t{name}")
    elif not value.is_local and not value.is_declaration and value.linkage != "common":
        lines.append(f"\t.globl\t{name}")
    return lines
