"""Values as the interpreter and the prover hold them: a flat list of scalars."""

from __future__ import annotations

from functools import cache
from typing import Final

from imugi.ir.layout import DataLayout
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, FP128, HALF, VOID, Type
from imugi.support.operations import Truth, Word

_MAX_SCALARS: Final = 64
_MAX_WIDTH: Final = 1024


class Unmodelled(Exception):
    """Something whose meaning is not known here. The message completes "cannot model ..."."""


class Scalar:
    """An integer, the bits of a float, an address, or a byte of memory."""

    __slots__ = ("word", "poison", "tag", "undef", "free", "variables", "is_used")

    def __init__(self, word: Word, poison: Truth = False, tag: Word = None) -> None:
        self.word = word
        self.poison = poison
        self.tag = tag  # Of a pointer or a byte: the object that it may reach.
        self.undef: Truth = False  # May two uses see different words?
        self.free = 0  # In the interpreter: the bits that another run could have had otherwise.
        self.variables: list[Word] = []  # In the prover: those that each use picks anew.
        self.is_used = False

    def copy(self) -> Scalar:
        made = Scalar(self.word, self.poison, self.tag)
        made.undef = self.undef
        made.free = self.free
        made.variables = self.variables
        return made


Lanes = list[Scalar]


@cache
def scalars_of(type: Type) -> list[Type]:
    """The type of each scalar in a value. Callers share the list."""
    if type.is_int and type.width <= _MAX_WIDTH or type in (FLOAT, DOUBLE, HALF, BFLOAT, FP128):
        return [type]
    if type.is_pointer and not type.address_space:
        return [type]
    if type is VOID:
        return []
    found: list[Type] = []
    if (type.is_vector or type.is_aggregate) and not type.scalable:
        for index in range(min(type.member_count, _MAX_SCALARS + 1)):
            found += scalars_of(type.member(index))
        if max(len(found), type.member_count) <= _MAX_SCALARS:
            return found
    raise Unmodelled(f"the type {type}")


def offsets_of(type: Type, layout: DataLayout) -> list[int]:
    """Where in memory each scalar of a value lies."""
    if type.is_vector:
        if layout.size_in_bits(type.element) % 8:
            raise Unmodelled(f"{type} in memory")
        return [index * layout.store_size(type.element) for index in range(type.count)]
    if not type.is_aggregate:
        return [0]
    return [
        layout.offset_of(type, index) + inner
        for index in range(type.member_count)
        for inner in offsets_of(type.member(index), layout)
    ]


def member_span(type: Type, indices: list[int]) -> slice:
    """The scalars that `extractvalue` takes."""
    start = 0
    for index in indices:
        start += sum(len(scalars_of(type.member(earlier))) for earlier in range(index))
        type = type.member(index)
    return slice(start, start + len(scalars_of(type)))
