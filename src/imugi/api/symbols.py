"""Globals: what a module defines or declares by name. `functions` has the third kind."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, cast

from imugi.analysis.global_uses import globals_held_by
from imugi.api import core
from imugi.api.checks import checked_name, constant_for
from imugi.api.debug import SourceLocation, description_of, location_of
from imugi.api.handles import Snapshot, unwrap, wrap
from imugi.api.metadata import Metadata, node_to_attach, wrap_node
from imugi.api.values import Constant, Value
from imugi.ir.globals import LINKAGES
from imugi.ir.limits import MAX_ALIGNMENT
from imugi.ir.type_rules import is_member_type
from imugi.support.bits import is_power_of_two
from imugi.support.errors import EditError
from imugi.transform.symbols import instructions_using, replace_global

if TYPE_CHECKING:
    from imugi.api.modules import Module
    from imugi.api.types import Type

Linkage: TypeAlias = Literal[
    "external", "internal", "private", "weak", "weak_odr", "linkonce", "linkonce_odr", "common",
    "appending", "extern_weak", "available_externally",
]  # fmt: skip


class Global(Constant, of=core.Global):
    """A function, a variable or an alias. As a value it is its address. Its `name` may be set."""

    __slots__ = ()
    _ir: core.Global

    @property
    def module(self) -> Module:
        """The module that holds it."""
        if self._ir.parent is None:
            raise EditError(f"@{self.name} is in no module")
        return wrap(self._ir.parent)

    @property
    def value_type(self) -> Type:
        """The type of what is at its address: a variable's contents, or a function type."""
        return wrap(self._ir.value_type)

    @property
    def linkage(self) -> Linkage:
        """The IR's word for who can see it, such as `external`, or `internal` for C's `static`."""
        return cast("Linkage", self._ir.linkage)

    @linkage.setter
    def linkage(self, linkage: Linkage) -> None:
        if linkage not in LINKAGES.values():
            raise EditError(f"'{linkage}' is no linkage; they are {', '.join(LINKAGES.values())}")
        symbol = self._ir
        symbol.linkage = linkage
        if symbol.is_local:
            symbol.visibility = symbol.dll_storage = ""
            symbol.comdat = None  # The linker may drop a comdat for another file's.

    @property
    def section(self) -> str:
        """The section that it is placed in. It is empty for the usual one."""
        return self._ir.section

    @section.setter
    def section(self, section: str) -> None:
        self._ir.section = checked_name(section)

    @property
    def alignment(self) -> int:
        """In bytes, or 0 for what its type needs."""
        return self._ir.alignment

    @alignment.setter
    def alignment(self, alignment: int) -> None:
        if alignment and not (is_power_of_two(alignment) and alignment <= MAX_ALIGNMENT):
            raise EditError("an alignment must be a power of two, up to 2^32")
        self._ir.alignment = alignment

    @property
    def is_declaration(self) -> bool:
        """Whether it is defined elsewhere."""
        return self._ir.is_declaration

    @property
    def is_local(self) -> bool:
        """Whether other modules cannot name it."""
        return self._ir.is_local

    @property
    def is_exact(self) -> bool:
        """Whether this very definition is the one that runs, which a weak one may not be."""
        return self._ir.is_exact

    @property
    def is_erased(self) -> bool:
        """Whether it is in no module."""
        return self._ir.parent is None

    @property
    def location(self) -> SourceLocation | None:
        """Where it is defined in the source, given `-g`."""
        return location_of(description_of(self._ir))

    @property
    def use_count(self) -> int:
        """The length of `users`."""
        return len(self._users())

    @property
    def holders(self) -> list[Global]:
        """The globals that name it outside any instruction, as a table of pointers does."""
        symbols = self.module._ir.globals
        return Snapshot([wrap(each) for each in symbols if self._ir in globals_held_by(each)])

    def get_metadata(self, kind: str) -> Metadata | None:
        """The node that is attached as `!kind`."""
        node = self._ir.get_metadata(kind)
        return node and wrap_node(node)

    def set_metadata(self, kind: str, node: Metadata | None) -> None:
        """Attaches a node as `!kind`, or with `None` removes it."""
        new = node_to_attach(kind, node)
        if isinstance(self._ir, core.GlobalAlias):
            raise EditError("an alias cannot have metadata")
        kept = [each for each in self._ir.metadata if each[0] != kind]
        self._ir.metadata = kept if new is None else [*kept, (kind, new)]

    def replace_all_uses_with(self, other: Value) -> None:
        """Puts another constant in its place in every instruction, initializer and alias.

        That includes the body of `other`, so build a wrapper's call of the original afterwards.
        """
        old = self._ir
        new = unwrap(other, core.Constant)
        if new.type is not old.type:
            raise EditError(f"cannot replace a value of type {old.type} with one of {new.type}")
        constant_for(self.module._ir, new)
        for user in self.users:  # Calls must follow the conventions of their new callee.
            user.replace_operand(self, other)
        replace_global(old, new)

    def _users(self) -> list[core.Instruction]:
        return instructions_using(self._ir)


class GlobalVariable(Global, of=core.GlobalVariable):
    """A global variable. Make one, and give it to `Module.add`.

    Without an initializer it is a declaration of another file's variable.
    """

    __slots__ = ()
    _ir: core.GlobalVariable

    def __init__(
        self,
        name: str,
        value_type: Type,
        initializer: Constant | None = None,
        *,
        linkage: Linkage = "external",
        is_read_only: bool = False,
    ) -> None:
        type = unwrap(value_type, core.Type)
        if not is_member_type(type):
            raise EditError(f"a global variable cannot have type {type}")
        self._ir = core.GlobalVariable(checked_name(name), type)
        self._ir.handle = self
        self.initializer = initializer
        self.linkage = linkage
        self.is_read_only = is_read_only

    @property
    def initializer(self) -> Constant | None:
        """What it holds when the program starts."""
        found = self._ir.initializer
        return None if found is None else wrap(found)

    @initializer.setter
    def initializer(self, initializer: Constant | None) -> None:
        new = None if initializer is None else unwrap(initializer, core.Constant)
        if new is not None and new.type is not self._ir.value_type:
            raise EditError(f"@{self.name} has type {self._ir.value_type}, not {new.type}")
        self._ir.initializer = new

    @property
    def is_read_only(self) -> bool:
        """Whether it is a `constant`, which the program must not write."""
        return self._ir.is_read_only

    @is_read_only.setter
    def is_read_only(self, is_read_only: bool) -> None:
        if self._ir.is_read_only and not is_read_only:
            for user in self._users():  # `memory(none)` lets a function read a constant.
                user.count_edit()
        self._ir.is_read_only = bool(is_read_only)

    @property
    def is_thread_local(self) -> bool:
        """Whether each thread has its own."""
        return bool(self._ir.thread_local)

    @is_thread_local.setter
    def is_thread_local(self, is_thread_local: bool) -> None:
        self._ir.thread_local = "generaldynamic" if is_thread_local else ""


class GlobalAlias(Global, of=core.GlobalAlias):
    """Another name for a global."""

    __slots__ = ()
    _ir: core.GlobalAlias

    @property
    def target(self) -> Constant:
        """What it stands for."""
        return wrap(self._ir.target)
