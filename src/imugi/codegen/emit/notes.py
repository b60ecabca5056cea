"""Sections that speak to the linker and to other tools, and are no part of the program."""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.data import DIRECTIVES, quoted
from imugi.codegen.emit.sections import section_about
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.metadata import MDString
from imugi.ir.module import Module
from imugi.mir.function import MachineFunction
from imugi.support.names import to_bytes

_PROPERTY_NOTE: Final = 5  # NT_GNU_PROPERTY_TYPE_0
_FEATURES: Final = 0xC0000000  # GNU_PROPERTY_RISCV_FEATURE_1_AND
# By named metadata: the section for its strings. GNU as knows LLVM's types only by number.
_STRING_SECTIONS: Final = {
    "llvm.dependent-libraries": '.deplibs,"MS",@0x6fff4c04,1',
    "llvm.linker.options": '".linker-options","e",@0x6fff4c01',
    "llvm.commandline": '.GCC.command.line,"MS",@progbits,1',
}


def module_notes(module: Module, word_size: int) -> list[str]:
    lines: list[str] = []
    for name, section in _STRING_SECTIONS.items():
        strings = [
            f"\t.asciz\t{quoted(to_bytes(each.text))}"
            for node in module.named_metadata.get(name, [])
            for each in node.operands
            if isinstance(each, MDString)
        ]
        if strings:
            lines += [f"\t.section\t{section}", *strings]
    protections = int(module.flag("cf-protection-branch") != 0)
    protections |= 2 if module.flag("cf-protection-return") else 0
    if protections:  # A loader turns each on only if every object has it.
        lines += ['\t.section\t.note.gnu.property,"a",@note', f"\t.balign\t{word_size}"]
        lines += [f"\t.word\t4, {8 + word_size}, {_PROPERTY_NOTE}", '\t.asciz\t"GNU"']
        lines += [f"\t.word\t{_FEATURES:#x}, 4, {protections}", f"\t.balign\t{word_size}"]
    stack = "x" if "llvm.init.trampoline" in module.symbols else ""
    return [*lines, f'\t.section\t".note.GNU-stack","{stack}",@progbits']


def stack_size_note(symbols: Symbols, function: MachineFunction, word_size: int) -> list[str]:
    """Its entry in `.stack_sizes`, if its frame has one size."""
    if function.has_dynamic_stack or function.scalable_size:
        return []
    return [
        section_about(symbols, function.source, ".stack_sizes", ""),
        f"\t{DIRECTIVES[word_size]}\t{symbols.nearest(function.source).name}",
        f"\t.uleb128\t{function.frame_size}",
    ]
