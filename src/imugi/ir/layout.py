"""The data layout: sizes, alignments and offsets, all in bytes unless a name says bits."""

from __future__ import annotations

from typing import final

from imugi.ir.limits import MAX_ADDRESS_SPACE
from imugi.ir.types import I1, I8, I32, PTR, X86_AMX, Kind, Type, int_type, vector_type
from imugi.support.bits import align_up
from imugi.support.errors import InputError


@final
class _StructLayout:
    def __init__(self, size: int, alignment: int, offsets: list[int]) -> None:
        self.size = size
        self.alignment = alignment
        self.offsets = offsets


@final
class DataLayout:
    """Raises ValueError for a malformed string.

    The size of a scalable type is not known until the program runs, and to take it for a number
    would make wrong code. So it is a bug to ask for it, except of `least`.
    """

    def __init__(self, text: str) -> None:
        self.text = text  # As a module spells it. That of a default layout is emptied.
        self._description = text
        self._least: DataLayout | None = None
        self.big_endian = False
        self.native_widths: list[int] = []
        self.stack_alignment = 0
        self.alloca_address_space = 0
        self.program_address_space = 0
        self.global_address_space = 0
        self.non_integral_spaces: list[int] = []
        # Each alignment is a pair: what the ABI demands, and what is preferred.
        self._ints = {1: (1, 1), 8: (1, 1), 16: (2, 2), 32: (4, 4), 64: (4, 8)}
        self._floats = {16: (2, 2), 32: (4, 4), 64: (8, 8), 128: (16, 16)}
        self._vectors = {64: (8, 8), 128: (16, 16)}
        self._aggregates = (1, 8)
        self._pointers = {0: (8, 8)}
        self._pointer_widths = {0: (64, 64)}  # Of the pointer, and of an index.
        self._space_names: dict[str, int] = {}
        self._structs: dict[Type, _StructLayout] = {}
        for part in text.split("-") if text else []:
            self._read(part)

    @property
    def least(self) -> DataLayout:
        """The same layout on a machine whose `vscale` is 1."""
        least = self._least
        if least is None:
            least = self._least = DataLayout(self._description)
            least.text, least.big_endian = self.text, self.big_endian
            least._least = least
        return least

    def _check_fixed(self, type: Type) -> None:
        if self._least is not self:
            raise AssertionError(f"{type} has no fixed size")

    def _read(self, part: str) -> None:
        letter = part[:1]
        if part in ("e", "E"):
            self.big_endian = part == "E"
        elif part.startswith("ni:"):
            self.non_integral_spaces += [int(word) for word in part[3:].split(":")]
        elif letter == "n":
            self.native_widths = [int(word) for word in part[1:].split(":")]
        elif letter == "S":
            self.stack_alignment = int(part[1:]) // 8
        elif letter == "A":
            self.alloca_address_space = _address_space(part[1:])
        elif letter == "P":
            self.program_address_space = _address_space(part[1:])
        elif letter == "G":
            self.global_address_space = _address_space(part[1:])
        elif letter == "p":
            head, *words = part[1:].split(":")
            space = _address_space(head.lstrip("ue").partition("(")[0] or "0")
            if "(" in head:
                self._space_names[head.partition("(")[2].removesuffix(")")] = space
            self._pointers[space] = _alignments(words[1:3], part)
            width = int(words[0])
            index = int(words[3]) if len(words) > 3 else width
            if not 0 < index <= width < 1 << 24:
                raise ValueError(f"invalid pointer or index size in '{part}'")
            self._pointer_widths[space] = (width, index)
        elif letter == "a":
            self._aggregates = _alignments(part.split(":")[1:], part)
        elif letter in ("i", "f", "v"):
            head, *words = part[1:].split(":")
            table = (
                self._ints if letter == "i" else self._floats if letter == "f" else self._vectors
            )
            table[int(head)] = _alignments(words, part)
        elif letter not in ("m", "F", "s"):
            raise ValueError(f"unknown specifier '{part}'")

    def named_address_space(self, name: str) -> int:
        """The number of `addrspace("name")`; -1 if the layout has no such name."""
        usual = {
            "A": self.alloca_address_space,
            "G": self.global_address_space,
            "P": self.program_address_space,
        }
        return usual.get(name, self._space_names.get(name, -1))

    def pointer_width(self, address_space: int = 0) -> int:
        """In bits."""
        return self._widths_in(address_space)[0]

    def index_type(self, pointer: Type) -> Type:
        """The integer type in which offsets from a pointer are computed."""
        return int_type(self._widths_in(pointer.scalar.address_space)[1])

    def _widths_in(self, address_space: int) -> tuple[int, int]:
        is_listed = address_space != 0 and address_space in self._pointer_widths
        return self._pointer_widths[address_space if is_listed else 0]

    def size_in_bits(self, type: Type) -> int:
        kind = type.kind
        if kind == Kind.INT or kind == Kind.FLOAT:
            return type.width
        if kind == Kind.POINTER:
            return self.pointer_width(type.address_space)
        if type.holds_scalable:
            self._check_fixed(type)
        if kind == Kind.VECTOR:
            return type.count * self.size_in_bits(type.element)
        if kind == Kind.ARRAY:
            return type.count * self.size_of(type.element) * 8
        if kind == Kind.TARGET:
            return self.size_in_bits(_representation(type))
        return self._struct(type).size * 8 if kind == Kind.STRUCT else 0

    def store_size(self, type: Type) -> int:
        """The bytes that a store may write."""
        return (self.size_in_bits(type) + 7) >> 3

    def size_of(self, type: Type) -> int:
        """The distance between elements of an array."""
        if type.kind == Kind.ARRAY:
            return type.count * self.size_of(type.element)
        return align_up(self.store_size(type), self.alignment_of(type))

    def alignment_of(self, type: Type) -> int:
        return self._alignment(type)[0]

    def preferred_alignment(self, type: Type) -> int:
        return self._alignment(type)[1]

    def offset_of(self, type: Type, index: int) -> int:
        """Of a member of a struct, an array or a vector."""
        if type.kind == Kind.STRUCT:
            return self._struct(type).offsets[index]
        return index * self.size_of(type.element)

    def field_at(self, type: Type, offset: int) -> int:
        """The last field of a struct that starts at or before `offset`."""
        from bisect import bisect_right

        return bisect_right(self._struct(type).offsets, offset) - 1

    def _alignment(self, type: Type) -> tuple[int, int]:
        kind = type.kind
        if kind == Kind.INT:
            found = self._ints.get(type.width)
            if found is not None:
                return found
            wider = [width for width in self._ints if width > type.width]
            return self._ints[min(wider) if wider else max(self._ints)]
        if kind == Kind.POINTER:
            return self._pointers.get(type.address_space, self._pointers[0])
        if type.holds_scalable and self._least is not self:
            return self.least._alignment(type)
        if kind == Kind.ARRAY:
            return self._alignment(type.element)
        if kind == Kind.STRUCT:
            own = self._struct(type).alignment
            least, preferred = self._aggregates
            return 1 if type.packed else max(own, least), max(own, preferred)
        if type is X86_AMX:
            return 64, 64
        if kind == Kind.FLOAT or kind == Kind.VECTOR:
            natural = 1 << max(self.store_size(type) - 1, 0).bit_length()
            table = self._floats if kind == Kind.FLOAT else self._vectors
            return table.get(self.size_in_bits(type), (natural, natural))
        return self._alignment(_representation(type)) if kind == Kind.TARGET else (1, 1)

    def _struct(self, type: Type) -> _StructLayout:
        found = self._structs.get(type)
        if found is None:
            size = 0
            largest = 1
            offsets: list[int] = []
            for field in type.fields:
                alignment = 1 if type.packed else self.alignment_of(field)
                largest = max(largest, alignment)
                offsets.append(align_up(size, alignment))
                size = offsets[-1] + self.size_of(field)
            found = _StructLayout(align_up(size, largest), largest, offsets)
            if not type.opaque:
                self._structs[type] = found
        return found


def refuse_scalable(type: Type, what: str) -> None:
    """For valid IR whose code would need the size as a number."""
    if type.holds_scalable:
        raise InputError(f"{what} needs a type of fixed size, not {type}")


def _representation(target: Type) -> Type:
    """The type whose layout a target type has."""
    if target.name == "aarch64.svcount":
        return vector_type(I1, 16, True)
    if target.name == "riscv.vector.tuple" and target.fields and target.numbers:
        return vector_type(I8, max(target.fields[0].count, 8) * target.numbers[0], True)
    if target.name == "amdgcn.named.barrier":
        return vector_type(I32, 4)
    return PTR if target.name.startswith(("spirv.", "dx.")) else I32


def _address_space(word: str) -> int:
    if not (word.isascii() and word.isdigit()) or int(word) > MAX_ADDRESS_SPACE:
        raise ValueError(f"'{word}' is not the number of an address space")
    return int(word)


def _alignments(words: list[str], part: str) -> tuple[int, int]:
    numbers = [int(word) for word in words]
    if not 1 <= len(numbers) <= 2 or any(n % 8 or n & (n - 1) or n >> 16 for n in numbers):
        raise ValueError(f"invalid alignment in '{part}'")
    return max(numbers[0] // 8, 1), max(numbers[-1] // 8, 1)
