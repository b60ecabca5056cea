"""Gives public names back the docstrings that mypyc drops, from the source that lies beside it."""

import functools
import re
import sys
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any

# A header, up to the first line that ends in a colon, and then any docstring.
_DEFINITION = re.compile(r'(?s:.*?):(?:  #.*)?\n(?:    """((?s:.*?))""")?')


def restore_docstrings(namespace: dict[str, Any]) -> None:
    """Takes the `globals()` of a module that lists classes and functions in `__all__`."""
    for name in namespace["__all__"]:
        thing = namespace[name]
        if callable(thing) and not thing.__doc__:
            if isinstance(thing, BuiltinFunctionType):
                # Its own `__doc__` cannot be set. This wrapper can be called, and adds no frame
                # to hide the line of a plug-in that called it.
                thing = namespace[name] = staticmethod(thing)
            thing.__doc__ = docstring_in_source(thing.__module__, thing.__name__)


def docstring_in_source(module: str, name: str) -> str | None:
    """Searches the text, since parsing it would slow the start of every plug-in."""
    for start in (f"\ndef {name}(", f"\nclass {name}(", f"\nclass {name}:"):
        place = _source(module).rfind(start)
        if place >= 0 and (found := _DEFINITION.match(_source(module), place)):
            return found[1]
    return None


def header_in_source(thing: Any) -> str:
    """The lines that begin a function, or a class's `__init__`, up to the colon."""
    source = _source(thing.__module__)
    if isinstance(thing, type):
        start = source.index("def __init__(", source.rindex(f"\nclass {thing.__name__}:"))
    else:
        start = source.rindex(f"\ndef {thing.__name__}(") + 1
    return source[start : source.index(":", source.index(") -> ", start))]


@functools.cache
def _source(module: str) -> str:
    compiled = Path(str(sys.modules[module].__file__))
    return compiled.with_name(f"{module.rpartition('.')[2]}.py").read_text(encoding="utf-8")
