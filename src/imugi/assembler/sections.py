"""What is being assembled: sections made of fragments, and the symbols and expressions in them.

A fragment is bytes of known size, then at most one tail whose size layout decides. The linker may
shrink code too, so each place has an epoch: how many shrinkable things precede it in its section.
The distance between two places is known to the assembler only if their epochs are equal.
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.encoding import Field


class SectionType:
    PROGBITS: Final = 1
    SYMTAB: Final = 2
    STRTAB: Final = 3
    RELA: Final = 4
    NOTE: Final = 7
    NOBITS: Final = 8
    INIT_ARRAY: Final = 14
    FINI_ARRAY: Final = 15
    PREINIT_ARRAY: Final = 16
    GROUP: Final = 17
    SYMTAB_SHNDX: Final = 18
    ADDRESS_SIGNIFICANCE: Final = 0x6FFF4C03
    ATTRIBUTES: Final = 0x70000003


class SectionFlag:
    WRITE: Final = 0x1
    ALLOCATE: Final = 0x2
    EXECUTE: Final = 0x4
    MERGE: Final = 0x10
    STRINGS: Final = 0x20
    INFO_LINK: Final = 0x40
    LINK_ORDER: Final = 0x80
    GROUP: Final = 0x200
    TLS: Final = 0x400
    RETAIN: Final = 0x200000
    EXCLUDE: Final = 0x80000000


class Binding:
    UNSTATED: Final = -1
    LOCAL: Final = 0
    GLOBAL: Final = 1
    WEAK: Final = 2
    UNIQUE: Final = 10


class SymbolType:
    NONE: Final = 0
    OBJECT: Final = 1
    FUNCTION: Final = 2
    FILE: Final = 4
    TLS: Final = 6
    IFUNC: Final = 10


@final
class AsmSymbol:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fragment: Fragment | None = None
        self.offset = 0  # In the fragment.
        self.epoch = 0
        self.definition: AsmExpression | None = None  # From `.set`.
        self.common_alignment = 0
        self.size: AsmExpression | None = None
        self.binding = Binding.UNSTATED
        self.type = SymbolType.NONE
        self.other = 0  # ELF's `st_other`: the visibility, and a flag for the convention.
        self.is_needed = False  # A relocation or a group names it.
        self.line = 0  # Of its definition or its size, for errors that show late.
        self.index = 0

    @property
    def is_defined(self) -> bool:
        return self.fragment is not None or self.definition is not None or self.common_alignment > 0

    @property
    def address(self) -> int:
        assert self.fragment is not None
        return self.fragment.address + self.offset


@final
class AsmExpression:
    """`plus - minus + number`; or, if there is an `operator`, that applied to `operands`."""

    def __init__(
        self, number: int, plus: AsmSymbol | None = None, minus: AsmSymbol | None = None
    ) -> None:
        self.number = number
        self.plus = plus
        self.minus = minus
        self.operator = ""
        self.operands: tuple[AsmExpression, AsmExpression] | None = None

    @property
    def is_constant(self) -> bool:
        return self.plus is None and self.minus is None and not self.operator


@final
class Fixup:
    """Bytes that wait for a value: an instruction's `field`, `size` bytes, or a `relocation`."""

    def __init__(self, offset: int, value: AsmExpression, epoch: int, line: int) -> None:
        self.offset = offset
        self.value = value
        self.epoch = epoch
        self.line = line
        self.field: Field | None = None
        self.size = 0
        self.relocation = 0
        self.is_csr = False


class Tail:
    """The end of a fragment, whose size is not yet known."""

    def __init__(self, value: AsmExpression, size: int) -> None:
        self.value = value
        self.size = size
        self.epoch = 0
        self.line = 0


@final
class Jump(Tail):
    """A branch or a `jal` to `value`. Either of `word` and its `short` form may be 0, for none."""

    def __init__(self, value: AsmExpression, word: int, short: int) -> None:
        super().__init__(value, 2 if short else 4)
        self.word = word
        self.short = short
        self.is_conditional = False
        self.can_invert = False


@final
class Padding(Tail):
    """Up to a multiple of `value`, unless that takes over `most` bytes. No `fill` means `nop`."""

    def __init__(self, value: AsmExpression, fill: bytes, most: int) -> None:
        super().__init__(value, 0)
        self.fill = fill
        self.most = most
        self.is_for_linker = False  # Code before it may shrink, so the linker cuts it to size.


@final
class Repeat(Tail):
    """`value` copies of `fill`."""

    def __init__(self, value: AsmExpression, fill: bytes) -> None:
        super().__init__(value, 0)
        self.fill = fill


@final
class Origin(Tail):
    """`fill`, up to the place `value`: a label, or an offset in the section."""

    def __init__(self, value: AsmExpression, fill: bytes) -> None:
        super().__init__(value, 0)
        self.fill = fill


@final
class Leb(Tail):
    def __init__(self, value: AsmExpression, is_signed: bool) -> None:
        super().__init__(value, 1)
        self.is_signed = is_signed


@final
class Fragment:
    def __init__(self, section: Section) -> None:
        self.section = section
        self.data = bytearray()
        self.fixups: list[Fixup] = []
        self.tail: Tail | None = None
        self.address = 0


@final
class Relocation:
    def __init__(self, offset: int, type: int, symbol: AsmSymbol | None, addend: int) -> None:
        self.offset = offset
        self.type = type
        self.symbol = symbol
        self.addend = addend


@final
class Section:
    def __init__(self, name: str, type: int, flags: int) -> None:
        self.name = name
        self.type = type
        self.flags = flags
        self.alignment = 1
        self.entry_size = 0
        self.group: AsmSymbol | None = None
        self.is_comdat = False
        self.linked: AsmSymbol | None = None  # It is kept or dropped with this symbol's section.
        self.fragments: list[Fragment] = []
        self.epoch = 0
        # While they are read, subsections are sections of their own. Then they join this one.
        self.subsections: dict[int, Section] = {}
        self.parent: Section | None = None
        # The results.
        self.size = 0
        self.contents = bytearray()
        self.relocations: list[Relocation] = []
        self.index = 0
