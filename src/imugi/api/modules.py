"""Modules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from imugi.analysis.global_uses import globals_held_by
from imugi.api import core
from imugi.api.attributes import extensions_for, settle
from imugi.api.checks import adopt_type, checked_name
from imugi.api.functions import Function
from imugi.api.handles import Fixed, Handle, Row, Snapshot, unwrap, unwrap_all, wrap
from imugi.api.metadata import Metadata, wrap_node
from imugi.api.symbols import Global, GlobalAlias, GlobalVariable
from imugi.api.types import Layout, Type, member_types
from imugi.driver.files import parse_module
from imugi.ir.default_layouts import default_layout
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.signatures import find_intrinsic
from imugi.ir.metadata import MDNode
from imugi.ir.types import VOID, function_type, identified_struct
from imugi.ir.verify import verify_module
from imugi.support.errors import EditError, InputError
from imugi.support.names import to_bytes
from imugi.transform import symbols as tables

Symbol = TypeVar("Symbol", bound=Global)
_LAST = 65535  # The priority of a constructor that asks for none.
USUAL_TARGET = "riscv64"  # For a module that names none.


class Module(Handle, of=core.Module):
    """A whole file of IR. `str` gives its text, and it can be copied and pickled.

    A new one with no triple has the sizes of RV64, so give any other before you optimise it.
    """

    __slots__ = ()
    _ir: core.Module

    def __init__(self, triple: str = "") -> None:
        self._ir = core.Module()
        self._ir.handle = self
        self._ir.triple = triple
        self._ir.layout = default_layout(triple or USUAL_TARGET)

    @property
    def triple(self) -> str:
        """Its target. Setting it sets the `layout`, so do that before anything depends on sizes."""
        return self._ir.triple

    @triple.setter
    def triple(self, triple: str) -> None:
        module = self._ir
        if triple.partition("-")[0] != module.triple.partition("-")[0]:
            module.layout = default_layout(triple or USUAL_TARGET)
            for function in module.functions:
                function.analyses = {}
        module.triple = triple

    @property
    def layout(self) -> Layout:
        """The sizes and offsets of types on its target."""
        return Layout(self._ir)

    @property
    def source_filename(self) -> str:
        """The name of the file that it was compiled from."""
        return self._ir.source_filename

    @source_filename.setter
    def source_filename(self, name: str) -> None:
        self._ir.source_filename = checked_name(name)

    @property
    def functions(self) -> list[Function]:
        """Its functions, declarations too."""
        return Fixed(map(wrap, self._ir.functions))

    @property
    def definitions(self) -> list[Function]:
        """The functions that have a body."""
        return Snapshot(map(wrap, self._ir.definitions))

    @property
    def variables(self) -> list[GlobalVariable]:
        """Its global variables. Those whose names start with `llvm.` are the compiler's tables."""
        return Fixed(map(wrap, self._ir.variables))

    @property
    def aliases(self) -> list[GlobalAlias]:
        """Its aliases."""
        return Fixed(
            [each for each in map(wrap, self._ir.aliases) if isinstance(each, GlobalAlias)]
        )

    @property
    def structs(self) -> list[Type]:
        """Its named structs."""
        return Row(map(wrap, self._ir.struct_types))

    def get_function(self, name: str) -> Function | None:
        """The function of this name."""
        found = self._ir.get_function(name)
        return found and wrap(found)

    def get_variable(self, name: str) -> GlobalVariable | None:
        """The global variable of this name."""
        found = self._ir.symbols.get(name)
        return wrap(found) if isinstance(found, core.GlobalVariable) else None

    def unique_name(self, name: str) -> str:
        """`name`, with a number after it if a global has it already."""
        return self._ir.unique_name(name)

    def declare_function(self, name: str, type: Type) -> Function:
        """The function of this name, which is declared now if it is new.

        It raises `EditError` if there is one of another type. A new one takes and gives `i1` as C's
        `bool`, and other narrow integers as signed. For an unsigned `i8` or `i16`, add `zeroext`.
        """
        module = self._ir
        signature = unwrap(type, core.Type)
        if signature.kind != core.Kind.FUNCTION:
            raise EditError(f"{signature} is no function type: make one with function_type")
        found = module.get_function(checked_name(name))
        if found is not None and found.value_type is not signature:
            raise EditError(f"@{name} already has type {found.value_type}, not {signature}")
        if found is None:
            known = find_intrinsic(name)
            if known is not None and known.full_name(signature) != name:
                raise EditError(f"@{name} cannot have type {signature}: use Builder.intrinsic")
            found = module.declare_function(name, adopt_type(module, signature))
            if known is not None:
                found.attributes = intrinsic_attributes(known.base)
            elif not found.intrinsic:
                found.attributes = extensions_for(signature, module.triple)
        return wrap(found)

    def add(self, symbol: Symbol) -> Symbol:
        """Adds a new `GlobalVariable`, and gives it back. Its name must be free."""
        new = unwrap(symbol, core.Global)
        if new.parent is not None:
            raise EditError(f"@{new.name} is already in a module")
        adopt_type(self._ir, new.value_type)
        self._ir.add(new)
        return symbol

    def add_string(self, text: str | bytes) -> GlobalVariable:
        """A new private constant that holds a C string. A `str` is encoded as UTF-8."""
        return wrap(tables.add_string(self._ir, to_bytes(text) if isinstance(text, str) else text))

    def add_struct(self, name: str, fields: Sequence[Type], packed: bool = False) -> Type:
        """A new named struct. A field that points to another such struct is just `PTR`."""
        if not checked_name(name):
            raise EditError("a named struct needs a name; struct_type makes one without")
        made = identified_struct(name)
        made.set_body(member_types(fields), bool(packed))
        return wrap(adopt_type(self._ir, made))

    def add_constructor(self, function: Function, priority: int = _LAST) -> None:
        """Has a function of no arguments run before `main`. Lower priorities run first."""
        self._add_structor(tables.CONSTRUCTORS, function, priority)

    def add_destructor(self, function: Function, priority: int = _LAST) -> None:
        """Has one run when `main` returns or `exit` is called. Lower priorities run last."""
        self._add_structor(tables.DESTRUCTORS, function, priority)

    def remove(self, symbols: Iterable[Global]) -> None:
        """Removes globals that nothing uses, but for one another."""
        doomed = dict.fromkeys(unwrap_all(symbols, core.Global))
        for symbol in doomed:
            if symbol.parent is not self._ir:
                raise EditError(f"@{symbol.name} is not in this module")
            for user in tables.instructions_using(symbol):
                if user.function not in doomed:
                    raise EditError(f"cannot remove @{symbol.name}: @{user.function.name} uses it")
        for holder in self._ir.globals:
            for symbol in [] if holder in doomed else globals_held_by(holder):
                if symbol in doomed:
                    raise EditError(f"cannot remove @{symbol.name}: @{holder.name} names it")
        self._ir.remove(list(doomed))

    def get_metadata(self, name: str) -> list[Metadata]:
        """The nodes of the named metadata `!name`."""
        return Row(map(wrap_node, self._ir.named_metadata.get(name, [])))

    def add_metadata(self, name: str, node: Metadata) -> None:
        """Appends a node to the named metadata `!name`."""
        if not name:
            raise EditError("named metadata needs a name")
        self._ir.named_metadata.setdefault(name, []).append(unwrap(node, MDNode))

    def copy(self) -> Module:
        """A copy that shares nothing that can be edited. The module must be valid."""
        try:
            return _restore(*self.__reduce__()[1])
        except InputError:
            verify_module(self._ir)  # It names the function, where the parser names a line of ours.
            raise

    def __repr__(self) -> str:
        settle(self._ir)
        return repr(self._ir)

    def __reduce__(self) -> tuple[Any, ...]:
        module = self._ir
        is_usual = not module.triple and not module.layout.text and module.layout.native_widths
        return _restore, (repr(self), module.path, bool(is_usual))

    def _add_structor(self, table: str, function: Function, priority: int) -> None:
        own = unwrap(function, core.Function)
        if own.parent is not self._ir or own.value_type is not function_type(VOID, []):
            raise EditError(f"@{own.name} must be in this module, and have type void ()")
        if not 0 <= priority <= _LAST:
            raise EditError(f"a priority must be from 0 to {_LAST}")
        tables.add_structor(self._ir, table, own, priority)


def _restore(text: str, path: str, has_usual_layout: bool) -> Module:
    module = parse_module(to_bytes(text), path or "<string>")
    module.path = path
    if has_usual_layout:
        module.layout = default_layout(USUAL_TARGET)
    module.trust_attributes()
    return wrap(module)
