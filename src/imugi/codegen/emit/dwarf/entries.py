"""DWARF's tree of entries, and its `.debug_info` and `.debug_abbrev` sections as directives."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.data import DIRECTIVES, quoted
from imugi.ir.debug.dwarf import enumeration
from imugi.support.leb128 import signed_leb, unsigned_leb
from imugi.support.names import to_bytes


class At:
    """Attributes."""

    LOCATION: Final = 0x02
    NAME: Final = 0x03
    BYTE_SIZE: Final = 0x0B
    BIT_SIZE: Final = 0x0D
    STMT_LIST: Final = 0x10
    LOW_PC: Final = 0x11
    HIGH_PC: Final = 0x12
    LANGUAGE: Final = 0x13
    DISCR: Final = 0x15
    DISCR_VALUE: Final = 0x16
    IMPORT: Final = 0x18
    COMP_DIR: Final = 0x1B
    CONST_VALUE: Final = 0x1C
    CONTAINING_TYPE: Final = 0x1D
    INLINE: Final = 0x20
    LOWER_BOUND: Final = 0x22
    PRODUCER: Final = 0x25
    PROTOTYPED: Final = 0x27
    UPPER_BOUND: Final = 0x2F
    ABSTRACT_ORIGIN: Final = 0x31
    ACCESSIBILITY: Final = 0x32
    ARTIFICIAL: Final = 0x34
    CALLING_CONVENTION: Final = 0x36
    COUNT: Final = 0x37
    DATA_MEMBER_LOCATION: Final = 0x38
    DECL_FILE: Final = 0x3A
    DECL_LINE: Final = 0x3B
    DECLARATION: Final = 0x3C
    ENCODING: Final = 0x3E
    EXTERNAL: Final = 0x3F
    FRAME_BASE: Final = 0x40
    SPECIFICATION: Final = 0x47
    TYPE: Final = 0x49
    VIRTUALITY: Final = 0x4C
    VTABLE_ELEM_LOCATION: Final = 0x4D
    RANGES: Final = 0x55
    CALL_COLUMN: Final = 0x57
    CALL_FILE: Final = 0x58
    CALL_LINE: Final = 0x59
    EXPLICIT: Final = 0x63
    MAIN_SUBPROGRAM: Final = 0x6A
    DATA_BIT_OFFSET: Final = 0x6B
    ENUM_CLASS: Final = 0x6D
    LINKAGE_NAME: Final = 0x6E
    NORETURN: Final = 0x87
    ALIGNMENT: Final = 0x88
    EXPORT_SYMBOLS: Final = 0x89
    GNU_VECTOR: Final = 0x2107


class DwarfForm:
    ADDRESS: Final = 0x01
    DATA_4: Final = 0x06
    STRING: Final = 0x08
    SIGNED: Final = 0x0D
    UNSIGNED: Final = 0x0F
    FAR_REFERENCE: Final = 0x10
    REFERENCE: Final = 0x13
    SECTION_OFFSET: Final = 0x17
    EXPRESSION: Final = 0x18
    PRESENT: Final = 0x19


_COMPILE_UNIT: Final = 1


@final
class Linked:
    """A value that the assembler or the linker works out."""

    def __init__(self, text: str, size: int) -> None:
        self.text = text
        self.size = size


@final
class DebugEntry:
    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.shape = bytearray()  # Each attribute and its form, as an abbreviation lists them.
        self.values: list[bytes | Linked | DebugEntry] = []
        self.children: list[DebugEntry] = []
        self.is_placed = False
        self.references: list[tuple[int, DebugEntry]] = []  # Each with its form's place in `shape`.
        self.unit = 0
        self.offset = 0  # In the section.

    def adopt(self, child: DebugEntry) -> DebugEntry:
        self.children.append(child)
        child.is_placed = True
        return child

    def add(self, attribute: int, form: int, *values: bytes | Linked | DebugEntry) -> None:
        self.shape.extend(unsigned_leb(attribute))
        self.shape.append(form)
        self.values.extend(values)

    def flag(self, attribute: int) -> None:
        self.add(attribute, DwarfForm.PRESENT)

    def number(self, attribute: int, number: int) -> None:
        if number < 0:
            self.add(attribute, DwarfForm.SIGNED, signed_leb(number))
        else:
            self.add(attribute, DwarfForm.UNSIGNED, unsigned_leb(number))

    def text(self, attribute: int, text: str) -> None:
        if text:
            self.add(attribute, DwarfForm.STRING, to_bytes(text.partition("\0")[0]) + b"\0")

    def refer(self, attribute: int, other: DebugEntry | None) -> None:
        if other is not None:
            self.add(attribute, DwarfForm.REFERENCE, other)
            self.references.append((len(self.shape) - 1, other))

    def expression(self, attribute: int, operations: bytes) -> None:
        self.add(attribute, DwarfForm.EXPRESSION, unsigned_leb(len(operations)) + operations)


def debug_section(name: str) -> list[str]:
    return [f'\t.section\t.debug_{name},"",@progbits', f".Ldebug_{name}:"]


def _ascii(data: bytes) -> str:
    return f"\t.ascii\t{quoted(data)}"


def _flatten(
    root: DebugEntry, start: int, codes: dict[bytes, int]
) -> tuple[list[tuple[int, DebugEntry | None]], int]:
    """Each entry after its abbreviation's code, with 0 to end each family; and the end's offset."""
    tags = enumeration("tag")
    order: list[tuple[int, DebugEntry | None]] = []
    pending: list[DebugEntry | None] = [root]
    offset = start
    while pending:
        entry = pending.pop()
        code = 0
        if entry is not None:
            entry.offset = offset
            for place, other in entry.references:
                if other.unit != entry.unit:
                    entry.shape[place] = DwarfForm.FAR_REFERENCE
            tag = unsigned_leb(tags[entry.tag] if entry.tag in tags else int(entry.tag))
            key = tag + (b"\1" if entry.children else b"\0") + bytes(entry.shape) + b"\0\0"
            code = codes.setdefault(key, len(codes) + 1)
            for value in entry.values:
                offset += (
                    len(value)
                    if isinstance(value, bytes)
                    else value.size
                    if isinstance(value, Linked)
                    else 4
                )
            if entry.children:
                pending.append(None)
                pending.extend(entry.children[::-1])
        offset += len(unsigned_leb(code))
        order.append((code, entry))
    return order, offset


def unit_directives(roots: list[DebugEntry], version: int, word_size: int) -> list[str]:
    abbreviations = "\t.word\t.Ldebug_abbrev"
    header = [f"\t.byte\t{_COMPILE_UNIT}, {word_size}", abbreviations]
    if version < 5:
        header = [abbreviations, f"\t.byte\t{word_size}"]
    for index, root in enumerate(roots[1:], 1):
        family = [root]
        for entry in family:
            entry.unit = index
            family += entry.children
    codes: dict[bytes, int] = {}
    orders: list[list[tuple[int, DebugEntry | None]]] = []
    starts = [0]
    for root in roots:
        order, end = _flatten(root, starts[-1] + (11 if version < 5 else 12), codes)
        orders.append(order)
        starts.append(end)
    lines = debug_section("abbrev")
    lines += [_ascii(unsigned_leb(code) + key) for key, code in codes.items()]
    lines += ["\t.byte\t0", *debug_section("info")]
    for index, order in enumerate(orders):
        size = starts[index + 1] - starts[index]
        lines += [f"\t.word\t{size - 4}", f"\t.half\t{version}", *header]
        _write_entries(order, index, starts[index], lines)
    return lines


def _write_entries(
    order: list[tuple[int, DebugEntry | None]], unit: int, start: int, lines: list[str]
) -> None:
    for code, entry in order:
        values: list[bytes | Linked] = [unsigned_leb(code)]
        for value in [] if entry is None else entry.values:
            if not isinstance(value, DebugEntry):
                values.append(value)
            elif value.unit == unit:
                values.append((value.offset - start).to_bytes(4, "little"))
            else:
                values.append(Linked(f".Ldebug_info+{value.offset}", 4))
        write_values(values, lines)


def write_values(values: list[bytes | Linked], lines: list[str]) -> None:
    data = b""
    for value in values:
        if isinstance(value, bytes):
            data += value
        else:
            lines += [_ascii(data)] if data else []
            lines.append(f"\t{DIRECTIVES[value.size]}\t{value.text}")
            data = b""
    lines += [_ascii(data)] if data else []


def size_of_values(values: list[bytes | Linked]) -> int:
    return sum([len(each) if isinstance(each, bytes) else each.size for each in values])
