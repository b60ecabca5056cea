"""The objects that pointers reach. Each has a tag, the same in both versions of a function.

A pointer is an address and a tag. Memory is keyed by both, so objects never overlap.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from imugi.ir.constants import element_of
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.layout import DataLayout
from imugi.ir.types import Kind
from imugi.ir.value import Value
from imugi.prove.interpret.values import Unmodelled

TAG_WIDTH: Final = 12
NOTHING: Final = 0  # What null points to. The globals follow.
FIRST_OUTSIDE: Final = 768  # Objects of the caller's.
FIRST_LOCAL: Final = 1024  # Allocas.
FIRST_PRIVATE: Final = 2048  # In the prover: allocas whose address never gets out.
WILD: Final = 4095  # Made from an integer, so it may reach anything.


class Objects:
    def __init__(self, layout: DataLayout) -> None:
        self.layout = layout
        self.width = layout.pointer_width()
        self.globals: dict[int, Global] = {}
        self._tags: dict[object, int] = {}

    def tag_of(self, symbol: Global) -> int:
        if symbol not in self._tags:
            if isinstance(symbol, GlobalAlias) or symbol.linkage == "extern_weak":
                raise Unmodelled(f"the address of @{symbol.name}")
            if max(self.size_of(symbol), symbol.alignment) >= self.room:
                raise Unmodelled("so large a global")
            if len(self.globals) + 1 == FIRST_OUTSIDE:
                raise Unmodelled("so many globals")
            tag = self._tags.setdefault(_identity(symbol), len(self.globals) + 1)
            self._tags[symbol] = tag
            known = self.globals.setdefault(tag, symbol)
            if symbol.alignment > known.alignment:
                self.globals[tag] = symbol
        return self._tags[symbol]

    def home(self, tag: int) -> int:
        """Where the interpreter puts an object."""
        if self.width < 32:
            raise Unmodelled(f"pointers of {self.width} bits")
        return tag * self.room

    @property
    def room(self) -> int:
        """The distance between two homes."""
        return 1 << max(min(self.width - TAG_WIDTH, 28), 0)

    def size_of(self, symbol: Global) -> int:
        type = symbol.value_type
        if type.kind == Kind.FUNCTION or type.opaque:
            return 0
        return self.layout.least.size_of(type)

    def alignment_of(self, symbol: Global) -> int:
        if symbol.alignment or not self.size_of(symbol):
            return symbol.alignment or 1
        return self.layout.alignment_of(symbol.value_type)

    def is_read_only(self, tag: int) -> bool:
        symbol = self.globals.get(tag)
        return symbol is not None and (
            not isinstance(symbol, GlobalVariable) or symbol.is_read_only
        )

    def is_hidden(self, tag: int) -> bool:
        """Is it a global that other modules cannot name?"""
        return tag in self.globals and self.globals[tag].is_local

    def pieces(self, constant: Value, offset: int = 0) -> Iterator[tuple[int, Value]]:
        """The scalars and vectors in a constant, each with its offset."""
        type = constant.type
        if not type.is_aggregate:
            yield offset, constant
            return
        for index in range(type.member_count if self.layout.size_of(type) else 0):
            member = element_of(constant, index)
            assert member is not None
            yield from self.pieces(member, offset + self.layout.offset_of(type, index))


def _identity(symbol: Global) -> object:
    """Two modules' globals are one object if they have one name and do not differ in contents."""
    if isinstance(symbol, GlobalVariable) and (symbol.is_read_only or symbol.is_local):
        return symbol.name or symbol, symbol.is_read_only, repr(symbol.initializer)
    return symbol.name or (symbol,)
