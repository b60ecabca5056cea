"""Checks the types of what a plug-in declares, so that a mistake is an error at its own line.

The annotations say what is right. Those of a compiled function are read from its source. Compiled
code takes only the very type, so what would do as well, such as a tuple for a list, is converted.
"""

import functools
import operator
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
        try:
            listed, named = _parameters_of(like or function).convert(arguments, keywords)
        except DeclarationError as error:
            raise DeclarationError(f"{name}(): {error.message}") from None
        return function(*listed, **named)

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

    def convert(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        given = self.positional[: len(arguments)]
        if len(arguments) > len(given) and not self.rest:
            raise DeclarationError(f"only {', '.join(self.positional)} may be given without a name")
        for name in keywords:
            if name in given:
                raise DeclarationError(f"{name} is given twice")
            if name not in self.named and not self.others:
                hint = did_you_mean(name, self.named)
                raise DeclarationError(f"there is no argument '{name}'{hint}")
        for name in self.required:
            if name not in given and name not in keywords:
                raise DeclarationError(f"{name} is missing")
        given += [self.rest] * (len(arguments) - len(given))
        listed = [self._value(name, each) for name, each in zip(given, arguments)]
        return listed, {name: self._value(name, each) for name, each in keywords.items()}

    def _value(self, name: str, value: Any) -> Any:
        return _converted(name, value, self.types.get(name) or self.types[self.others])


_parameters_of = functools.cache(_DeclaredParameters)


def _converted(label: str, value: Any, wanted: Any) -> Any:
    choices = wanted.__args__ if isinstance(wanted, UnionType) else [wanted]
    kinds = [getattr(each, "__origin__", each) for each in choices]
    for choice, kind in zip(choices, kinds):
        if kind in (dict, abc.Mapping) and isinstance(value, abc.Mapping):
            keys, values = choice.__args__
            for key in value:
                _converted(f"a key of {label}", key, keys)
            return {key: _converted(f"{label}[{key!r}]", value[key], values) for key in value}
        if kind is list and isinstance(value, abc.Set):
            return sorted(_converted(label, list(value), choice))
        if kind in (list, abc.Sequence) and isinstance(value, abc.Sequence | abc.Iterator):
            inner = choice.__args__[0]
            return [_converted(f"{label}[{at}]", each, inner) for at, each in enumerate(value)]
        if kind in (int, bool) and hasattr(type(value), "__index__"):
            return kind(operator.index(value))
        if isinstance(value, kind):
            return value
    names = " or ".join(kind.__name__.replace("NoneType", "None") for kind in kinds)
    shown = repr(value) if isinstance(value, int | float | str | bytes) else ""
    found = f"{type(value).__name__} {shown if len(shown) <= _LONGEST_SHOWN else ''}"
    raise DeclarationError(
        f"{label} must be {names}, not {found.replace('NoneType', 'None').strip()}"
    )
