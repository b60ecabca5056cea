"""The context: all that one compilation may change and another must not see.

A decorator such as `@function_pass` takes no context as an argument, so it adds to the current one.
Each layer declares its own part, as in `HOOKS = PerContext(list)`, and reads `HOOKS.current`; this
file therefore knows none of them. What is built in never changes, and stays in plain tables.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar, Token
from typing import Any, Final, Generic, TypeVar, final

# A bound in quotes would start Python's compiler, which takes 2 ms.
Part = TypeVar("Part", bound=dict[Any, Any] | list[Any] | set[Any])


@final
class Context:
    """Owns plug-ins, targets, options and statistics. `with context:` makes it the current one.

    It starts with what is built in, or with a copy of what `parent` has been given.
    """

    def __init__(self, parent: Context | None = None) -> None:
        self._parts: dict[PerContext[Any], Any] = {}
        self._outer: list[Token[Context]] = []
        if parent is not None:
            for key, part in parent._parts.items():
                if not key.is_cache:
                    self._parts[key] = part.copy()

    def __enter__(self) -> Context:
        self._outer.append(_CURRENT.set(self))
        return self

    def __exit__(self, *failure: object) -> None:
        _CURRENT.reset(self._outer.pop())


_CURRENT: Final[ContextVar[Context]] = ContextVar("imugi", default=Context())  # noqa: B039


@final
class PerContext(Generic[Part]):
    """A dict, list or set of which each context has its own. A cache may be dropped at any time."""

    def __init__(self, make: Callable[[], Part], *, is_cache: bool = False) -> None:
        self._make = make
        self.is_cache = is_cache

    @property
    def current(self) -> Part:
        parts = _CURRENT.get()._parts
        part: Part | None = parts.get(self)
        if part is None:
            part = parts[self] = self._make()
        return part


def current_context() -> Context:
    return _CURRENT.get()


def drop_caches() -> None:
    """Forgets what was remembered about modules, so that they can be freed."""
    parts = _CURRENT.get()._parts
    for key in [each for each in parts if each.is_cache]:
        del parts[key]
