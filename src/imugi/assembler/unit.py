"""One file's sections and symbols, and the place where the next bytes go."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.sections import (
    AsmExpression,
    AsmSymbol,
    Fixup,
    Fragment,
    Section,
    SectionFlag,
    SectionType,
    Tail,
)
from imugi.support.errors import InputError
from imugi.support.leb128 import unsigned_leb

TEMPORARY: Final = ".L0 "  # Linkers drop symbols of this name.
_DATA: Final = SectionFlag.ALLOCATE | SectionFlag.WRITE
_CODE: Final = SectionFlag.ALLOCATE | SectionFlag.EXECUTE
# By the first word of a section's name: the type and the flags that it has unless it says.
_USUAL: Final = {
    **dict.fromkeys(["text", "init", "fini"], (SectionType.PROGBITS, _CODE)),
    **dict.fromkeys(["data", "data1", "sdata"], (SectionType.PROGBITS, _DATA)),
    **dict.fromkeys(["bss", "sbss"], (SectionType.NOBITS, _DATA)),
    **dict.fromkeys(
        ["rodata", "rodata1", "srodata", "eh_frame"], (SectionType.PROGBITS, SectionFlag.ALLOCATE)
    ),
    "tdata": (SectionType.PROGBITS, _DATA | SectionFlag.TLS),
    "tbss": (SectionType.NOBITS, _DATA | SectionFlag.TLS),
    "init_array": (SectionType.INIT_ARRAY, _DATA),
    "fini_array": (SectionType.FINI_ARRAY, _DATA),
    "preinit_array": (SectionType.PREINIT_ARRAY, _DATA),
    "note": (SectionType.NOTE, 0),
}


def usual_section(name: str) -> Section:
    word = name[1:].partition(".")[0] if name.startswith(".") else ""
    type, flags = _USUAL.get(word, (SectionType.PROGBITS, 0))
    return Section(name, type, flags)


@final
class Unit:
    def __init__(self, width: int) -> None:
        self.width = width
        self.sections: dict[tuple[str, str, str], Section] = {}
        self.symbols: dict[str, AsmSymbol] = {}
        self.temporaries: list[AsmSymbol] = []
        self.line = 0  # That errors are blamed on.
        self.context_uses = 0  # Grows when a statement depends on where it stands.
        self.has_compressed = False
        self.may_shrink = False  # The linker has been allowed to relax some code.
        self.source_name = ""
        self.has_significance_table = False  # From `.addrsig`.
        self.significant: list[str] = []  # The names in it.
        # What `.reloc` asks for in each section, and where.
        self.written_relocations: dict[Section, list[tuple[AsmExpression, Fixup]]] = {}
        self.fragment = Fragment(usual_section(""))
        self._label_counts: dict[str, int] = {}
        self.enter(usual_section(".text"))

    @property
    def section(self) -> Section:
        return self.fragment.section

    def enter(self, section: Section, unique: str = "") -> None:
        """Goes on in that section, or in the like one that is already there."""
        group = "" if section.group is None else section.group.name
        # What the linker keeps or drops for a reason of its own must be a section of its own.
        linked = "" if section.linked is None else section.linked.name
        key = (section.name, group, f"{unique} {linked}")
        section = self.sections.setdefault(key, section)
        if not section.fragments:
            section.fragments.append(Fragment(section))
        self.fragment = section.fragments[-1]

    def enter_subsection(self, number: int) -> None:
        whole = self.section.parent or self.section
        if number and number not in whole.subsections:
            part = whole.subsections[number] = Section(whole.name, whole.type, whole.flags)
            part.parent = whole
            part.fragments.append(Fragment(part))
            part.epoch = int(self.may_shrink and whole.flags & SectionFlag.EXECUTE != 0)
        self.fragment = whole.subsections.get(number, whole).fragments[-1]

    def join_subsections(self) -> None:
        """Each goes after its section, so all that may shrink there now comes before it."""
        epochs: dict[Fragment, int] = {}
        for whole in self.sections.values():
            for number in sorted(whole.subsections):
                part = whole.subsections[number]
                for fragment in part.fragments:
                    epochs[fragment] = whole.epoch
                    fragment.section = whole
                    for fixup in fragment.fixups:
                        fixup.epoch += whole.epoch
                    if fragment.tail is not None:
                        fragment.tail.epoch += whole.epoch
                whole.fragments += part.fragments
                whole.epoch += part.epoch
                whole.alignment = max(whole.alignment, part.alignment)
        for symbol in [*self.symbols.values(), *self.temporaries] if epochs else []:
            if symbol.fragment is not None:
                symbol.epoch += epochs.get(symbol.fragment, 0)

    def symbol(self, name: str) -> AsmSymbol:
        self.context_uses += 1
        found = self.symbols.get(name)
        if found is None:
            found = self.symbols[name] = AsmSymbol(name)
        return found

    def numbered_label(self, number: str, is_forward: bool) -> AsmSymbol:
        """What `1f` or `1b` means here."""
        count = self._label_counts.get(number, 0)
        if not count and not is_forward:
            raise InputError(f"no label '{number}' comes before this")
        return self.symbol(f".L{number}\x02{count + int(is_forward)}")

    def define_numbered_label(self, number: str) -> None:
        self.define(self.numbered_label(number, True))
        self._label_counts[number] = self._label_counts.get(number, 0) + 1

    def define(self, symbol: AsmSymbol) -> None:
        if symbol.is_defined:
            raise InputError(f"symbol '{symbol.name}' is already defined")
        fragment = self.fragment
        symbol.fragment = fragment
        symbol.offset = len(fragment.data)
        symbol.epoch = fragment.section.epoch

    def here(self) -> AsmSymbol:
        """A nameless label at this place."""
        self.context_uses += 1
        if self.temporaries:
            last = self.temporaries[-1]
            if last.fragment is self.fragment and last.offset == len(self.fragment.data):
                return last
        symbol = AsmSymbol(TEMPORARY)
        self.define(symbol)
        self.temporaries.append(symbol)
        return symbol

    def emit(self, data: bytes) -> None:
        self.fragment.data.extend(data)

    def emit_number(self, number: int, size: int) -> None:
        self.emit((number & (1 << 8 * size) - 1).to_bytes(size, "little"))

    def emit_leb(self, number: int) -> None:
        self.emit(unsigned_leb(number))

    def emit_value(self, value: AsmExpression, size: int) -> None:
        self.fixup(value).size = size
        self.emit(bytes(size))

    def fixup(self, value: AsmExpression) -> Fixup:
        """For the bytes that come next."""
        fragment = self.fragment
        fragment.fixups.append(Fixup(len(fragment.data), value, fragment.section.epoch, self.line))
        return fragment.fixups[-1]

    def end_fragment(self, tail: Tail) -> None:
        section = self.section
        tail.epoch = section.epoch
        tail.line = self.line
        self.fragment.tail = tail
        self.fragment = Fragment(section)
        section.fragments.append(self.fragment)
