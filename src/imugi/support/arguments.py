"""Checks the types of what a plug-in declares, so that a mistake is an error at its own line.

The annotations say what is right. Those of a compiled function are read from its source.
"""

import functools
import sys
from collections import abc
from types import FunctionType, UnionType
from typing import Any

from imugi.support.docstrings import header_in_source
from imugi.support.errors import DeclarationError
from imugi.support.names import did_you_mean

_LONGEST_SHOWN = 40
_TAKES_REST, _TAKES_OTHERS = 4, 8  # Flags of a code object.


def check_arguments(namespace: dict[str, Any], name: str, like: type | None = None) -> None:
    """Wraps a function of a module's `globals()`. It may take the arguments that a class does."""
    function = namespace[name]

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        fault = _parameters_of(like or function).fault(arguments, keywords)
        if fault:
            raise DeclarationError(f"{name}(): {fault}")
        return function(*arguments, **keywords)

    namespace[name] = checked


class _DeclaredParameters:
    def __init__(self, thing: Any) -> None:
        is_class = isinstance(thing, type)
        name = "__init__" if is_class else thing.__name__
        model = getattr(thing, name) if is_class else thing
        scope = {**vars(sys.modules[thing.__module__]), **vars(abc)}
        if not isinstance(model, FunctionType):
            exec(f"from __future__ import annotations\n{header_in_source(thing)}: ...", scope)
            model = scope[name]
        code = model.__code__
        names = list(code.co_varnames)
        count = code.co_argcount + code.co_kwonlyargcount
        self.positional = names[is_class : code.co_argcount]
        self.named = names[is_class:count]
        self.required = self.positional[: len(self.positional) - len(model.__defaults__ or ())]
        # The names of `*arguments` and of `**keywords`, or empty.
        self.rest = names[count] if code.co_flags & _TAKES_REST else ""
        self.others = names[count + bool(self.rest)] if code.co_flags & _TAKES_OTHERS else ""
        hints = model.__annotations__
        self.types = {each: eval(hints[each], scope) for each in hints if each != "return"}

    def fault(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
        given = dict(zip(self.positional, arguments))
        extra = arguments[len(given) :]
        if extra and not self.rest:
            return f"only {', '.join(self.positional)} may be given without a name"
        for name in keywords:
            if name in given:
                return f"{name} is given twice"
            if name not in self.named and not self.others:
                return f"there is no argument '{name}'{did_you_mean(name, self.named)}"
        for name in self.required:
            if name not in given and name not in keywords:
                return f"{name} is missing"
        for name, value in [*given.items(), *keywords.items(), *[(self.rest, n) for n in extra]]:
            if fault := _fault(name, value, self.types.get(name) or self.types[self.others]):
                return fault
        return ""


_parameters_of = functools.cache(_DeclaredParameters)


def _fault(label: str, value: Any, wanted: Any) -> str:
    choices = wanted.__args__ if isinstance(wanted, UnionType) else [wanted]
    kinds = [getattr(each, "__origin__", each) for each in choices]
    fitting = [each for each, kind in zip(choices, kinds) if isinstance(value, kind)]
    if not fitting:
        names = " or ".join(kind.__name__.replace("NoneType", "None") for kind in kinds)
        shown = repr(value) if isinstance(value, int | float | str | bytes) else ""
        found = f"{type(value).__name__} {shown if len(shown) <= _LONGEST_SHOWN else ''}"
        return f"{label} must be {names}, not {found.replace('NoneType', 'None').strip()}"
    inner = getattr(fitting[0], "__args__", ())
    members: list[tuple[str, Any, Any]] = []
    if inner and isinstance(value, abc.Mapping):
        members += [(f"a key of {label}", key, inner[0]) for key in value]
        members += [(f"{label}[{key!r}]", each, inner[1]) for key, each in value.items()]
    elif inner:
        members += [(f"{label}[{index}]", each, inner[0]) for index, each in enumerate(value)]
    return next(filter(None, (_fault(*each) for each in members)), "")
