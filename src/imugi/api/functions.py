"""Functions and their arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from imugi.analysis.cfg.frequency import entry_count
from imugi.api import core
from imugi.api.attributes import OWN, RESULT, Attributes
from imugi.api.checks import block_of, checked_name
from imugi.api.handles import Fixed, Row, Snapshot, unwrap, wrap
from imugi.api.symbols import Global
from imugi.api.values import Constant, Value
from imugi.support.errors import EditError
from imugi.transform.symbols import take_target_of_others
from imugi.transform.weights import set_entry_count

if TYPE_CHECKING:
    from imugi.api.blocks import Block
    from imugi.api.instructions import Instruction
    from imugi.api.types import Type


class Argument(Value, of=core.Argument):
    """A parameter of a function, as its body sees it."""

    __slots__ = ()
    _ir: core.Argument

    @property
    def function(self) -> Function:
        """The function that takes it."""
        return wrap(self._ir.function)

    @property
    def index(self) -> int:
        """Its place among the function's arguments, from 0."""
        return self._ir.index

    @property
    def attributes(self) -> Attributes:
        """Its attributes, such as `noalias` or `zeroext`."""
        return Attributes(self._ir.function, self._ir.index)


class Function(Global, of=core.Function):
    """A function. `Module.declare_function` makes one, and iterating gives its blocks."""

    __slots__ = ()
    _ir: core.Function

    @property
    def arguments(self) -> list[Argument]:
        """Its parameters."""
        return Row(map(wrap, self._ir.arguments))

    @property
    def return_type(self) -> Type:
        """The type of its result."""
        return wrap(self._ir.return_type)

    @property
    def blocks(self) -> list[Block]:
        """Its blocks, in the order of the text."""
        return Fixed(map(wrap, self._ir.blocks))

    @property
    def entry(self) -> Block:
        """Its first block."""
        return wrap(self._ir.entry)

    @property
    def instructions(self) -> list[Instruction]:
        """The instructions of all its blocks."""
        return Snapshot(map(wrap, self._ir.instructions))

    @property
    def intrinsic(self) -> str:
        """For `llvm.memcpy.p0.p0.i64`, `memcpy`. It is empty for an ordinary function."""
        return self._ir.intrinsic

    @property
    def is_address_taken(self) -> bool:
        """Whether the module does anything with it but call it, so that a pointer may."""
        users = self._users()
        calls = {each for each in users if each.called_function is self._ir}
        return len(calls) < len(users) or bool(self.holders)

    @property
    def attributes(self) -> Attributes:
        """Its function attributes, such as `noinline`."""
        return Attributes(self._ir, OWN)

    @property
    def result_attributes(self) -> Attributes:
        """Those of its result."""
        return Attributes(self._ir, RESULT)

    def has_attribute(self, name: str) -> bool:
        """Whether `name` is among its `attributes`."""
        return name in self.attributes

    @property
    def personality(self) -> Constant | None:
        """The routine that reads its landing pads, such as `__gxx_personality_v0`."""
        found = self._ir.personality
        return None if found is None else wrap(found)

    @personality.setter
    def personality(self, routine: Constant | None) -> None:
        self._ir.personality = None if routine is None else unwrap(routine, core.Constant)

    @property
    def entry_count(self) -> int | None:
        """How often it was called, if a profile says."""
        return entry_count(self._ir)

    @entry_count.setter
    def entry_count(self, count: int | None) -> None:
        if count is not None and (count < 0 or self._ir.is_declaration):
            raise EditError("only a definition has an entry count, and it is not negative")
        set_entry_count(self._ir, count)

    def add_block(self, name: str = "", after: Block | None = None) -> Block:
        """A new, empty block, by default the last. The first makes a declaration a definition."""
        function = self._ir
        if function.intrinsic:
            raise EditError("an intrinsic cannot be defined")
        if function.is_declaration:
            take_target_of_others(function)
            function.metadata = [each for each in function.metadata if each[0] != "dbg"]
        place = None if after is None else block_of(function, after)
        return wrap(function.add_block(checked_name(name), place))

    def erase_blocks(self, blocks: Iterable[Block]) -> None:
        """Erases blocks that no other block branches to, and mends the phis that they led to."""
        function = self._ir
        doomed = dict.fromkeys([block_of(function, each) for each in blocks])
        function.erase_blocks(list(doomed))

    def erase_body(self) -> None:
        """Makes it a declaration, to which `add_block` can give a new body."""
        function = self._ir
        function.erase_blocks(function.blocks.copy())
        function.personality = function.comdat = None
        function.metadata = []
        function.linkage = "external"

    def __iter__(self) -> Iterator[Block]:
        return iter(self.blocks)
