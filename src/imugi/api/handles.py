"""Handles: the objects that users hold, each standing for one object of the IR.

The IR is made for speed. Its opcodes are bare integers, its lists are its own, and its edits trust
their caller. A user wants the opposite: names that print, lists that cannot do harm, an error at
the call that went wrong, and docstrings, which compiled classes lack. So the API is a thin layer of
plain Python over the IR, and the built-in passes pay nothing for it.

An object gets its handle when a user first sees it, and keeps it in its `handle` field, so `is` and
dictionaries work on handles as they would on the IR. A handle holds no state of its own. `wrap`
goes from the IR to the user, and `unwrap` goes back and checks the type.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from imugi.api import core

if TYPE_CHECKING:
    from imugi.api.blocks import Block
    from imugi.api.functions import Argument, Function
    from imugi.api.instructions import Instruction
    from imugi.api.modules import Module
    from imugi.api.symbols import Global, GlobalVariable
    from imugi.api.types import Type
    from imugi.api.values import Constant, ConstantInt, Value

Core = TypeVar("Core")
Item = TypeVar("Item")
_CLASSES: dict[type, type[Handle]] = {}


class Handle:
    __slots__ = ("_ir",)
    _ir: Any

    def __init_subclass__(cls, of: type | None = None) -> None:
        if of is not None:
            _CLASSES[of] = cls

    def __init__(self) -> None:
        kind = type(self).__name__
        raise TypeError(f"{kind} has no constructor: see help(imugi.{kind}) for what makes one")

    def __repr__(self) -> str:
        return repr(self._ir)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            f"a {type(self).__name__} cannot be copied or pickled alone: "
            "use Module.copy, clone_function, clone_blocks or Builder.copy"
        )


@overload
def wrap(thing: core.Function) -> Function: ...
@overload
def wrap(thing: core.GlobalVariable) -> GlobalVariable: ...
@overload
def wrap(thing: core.Global) -> Global: ...
@overload
def wrap(thing: core.ConstantInt) -> ConstantInt: ...
@overload
def wrap(thing: core.Constant) -> Constant: ...
@overload
def wrap(thing: core.Instruction) -> Instruction: ...
@overload
def wrap(thing: core.Argument) -> Argument: ...
@overload
def wrap(thing: core.Value) -> Value: ...
@overload
def wrap(thing: core.Block) -> Block: ...
@overload
def wrap(thing: core.Type) -> Type: ...
@overload
def wrap(thing: core.Module) -> Module: ...
def wrap(thing: Any) -> Any:
    handle = thing.handle
    if handle is None:
        kind = next(_CLASSES[each] for each in type(thing).__mro__ if each in _CLASSES)
        handle = thing.handle = object.__new__(kind)
        handle._ir = thing
    return handle


def unwrap(handle: object, kind: type[Core]) -> Core:
    thing = getattr(handle, "_ir", None)
    if isinstance(thing, kind):
        return thing
    is_number = issubclass(kind, core.Value) and isinstance(handle, int | float)
    hint = "; const_int and const_float make constants" if is_number else ""
    raise TypeError(f"expected {kind.__name__}, not {type(handle).__name__}{hint}")


def unwrap_all(handles: Iterable[object], kind: type[Core]) -> list[Core]:
    return [unwrap(each, kind) for each in handles]


def _refuse(*arguments: object, **options: object) -> NoReturn:
    raise TypeError(
        "this list is for reading: edit the IR through its methods, such as set_operand, "
        "or take a copy with list(...)"
    )


class Snapshot(list[Item]):
    """It may serve as a worklist, but refuses what looks like an edit of the IR."""

    __slots__ = ()
    __setitem__ = __delitem__ = insert = remove = clear = _refuse

    def __iter__(self) -> Iterator[Item]:
        return _living(super().__iter__())

    def __reversed__(self) -> Iterator[Item]:
        return _living(super().__reversed__())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Fixed(Snapshot[Item]):
    """A snapshot that takes no change at all."""

    __slots__ = ()
    append = extend = pop = sort = reverse = __iadd__ = __imul__ = _refuse


class Row(Fixed[Item]):
    """One in which positions matter, as among operands, so that a walk skips nothing."""

    __slots__ = ()
    __iter__ = list.__iter__
    __reversed__ = list.__reversed__


def _living(items: Iterator[Item]) -> Iterator[Item]:
    for each in items:
        if not getattr(each, "is_erased", False):
            yield each
