"""Makes docs/reference.md from the docstrings: `python tests/reference.py > docs/reference.md`."""

import enum
import inspect
import re
from pathlib import Path

import imugi
import imugi.api

INTRODUCTION = """# API reference

Every name here is imported from `imugi`, and is stable. `help` gives the same text, from which this
page is made. [The Python API](api.md) explains how the parts fit together.
"""


def sections():
    """The names of `__all__`, under the comments that stand among them."""
    listed = Path(imugi.api.__file__).read_text(encoding="utf-8").partition("__all__ = [")[2]
    found = re.findall(r"^    # (.*)\n((?:    \".*\n)+)", listed, re.M)
    return {title: re.findall(r'"(\w+)"', names) for title, names in found}


def members(kind):
    """Its public members, but for those that it inherits from another public class."""
    public = [getattr(imugi, name) for name in imugi.__all__]
    found = {}
    for base in kind.__mro__:
        if (base is not kind and base in public) or not base.__module__.startswith("imugi"):
            break
        for name, member in vars(base).items():
            if not name.startswith("_") and (inspect.isroutine(member) or is_property(member)):
                found.setdefault(name, member)
    return found


def is_property(member):
    return isinstance(member, property)


def _text(thing):
    return " ".join(inspect.getdoc(thing).split()).replace("|", "\\|")


def _annotation(note):
    return re.sub(r"^['\"]|['\"]$|<class '|'>|\bimugi\.[\w.]*\.", "", str(note)).replace("|", "\\|")


def _call(name, function):
    words, signature = [], inspect.signature(function)
    for each in signature.parameters.values():
        if each.kind == each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.name not in ("self", "cls"):
            star = "*" if each.kind == each.VAR_POSITIONAL else ""
            default = "" if each.default is each.empty else f"={each.default!r}"
            words.append(star + each.name + default.replace("'", '"'))
    result = _annotation(signature.return_annotation)
    return f"`{name}({', '.join(words)})`", "" if result in ("None", "Any") else f"`{result}`"


def _row(name, member):
    if is_property(member):
        result = f"`{_annotation(member.fget.__annotations__['return'])}`"
        return (
            f"| `{name}` | {result} | {_text(member)}{' It may be set.' if member.fset else ''} |"
        )
    function = getattr(member, "__func__", member)
    return "| {} | {} | {} |".format(*_call(name, function), _text(function))


def _table(rows):
    return ["", "| Name | Gives | Meaning |", "|---|---|---|", *rows] if rows else []


def _class(name, kind):
    lines = ["", f"### `{name}`", "", inspect.getdoc(kind)]
    public = [getattr(imugi, each) for each in imugi.__all__]
    bases = [base.__name__ for base in kind.__mro__[1:] if base in public]
    if bases:
        lines += ["", f"It has the members of `{bases[0]}` too."]
    if issubclass(kind, enum.Enum):
        lines += ["", ", ".join(f"`{each}`" for each in kind.__members__) + "."]
    rows = [_row(*pair) for pair in members(kind).items()]
    if name in MADE_BY_USERS:
        rows.insert(0, f"| {_call(name, kind.__init__)[0]} | `{name}` | A new one. |")
    return lines + _table(rows)


MADE_BY_USERS = """
    Module GlobalVariable Metadata LocalNames CFG Builder SSAUpdater ValueMap CallGraph Expression
    Option Statistic Context
""".split()


def reference():
    lines = [INTRODUCTION.rstrip()]
    for title, names in sections().items():
        things = {name: getattr(imugi, name) for name in names}
        rows = [_row(name, each) for name, each in things.items() if inspect.isfunction(each)]
        types = {name: each for name, each in things.items() if isinstance(each, imugi.Type)}
        if types:
            listed = ", ".join(f"`{name}`" for name in types)
            rows.insert(
                0, f"| {listed} | `Type` | {', '.join(f'`{t}`' for t in types.values())}. |"
            )
        lines += ["", f"## {title}", *_table(rows)]
        for name, each in things.items():
            lines += _class(name, each) if inspect.isclass(each) else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
