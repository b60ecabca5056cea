"""The back end's errors and warnings, placed in the source where debug info tells of it."""

from __future__ import annotations

from imugi.ir.attributes import AttributeSet
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.metadata import MDNode
from imugi.support.errors import InputError


def source_place(node: MDNode | None) -> tuple[str, int, int]:
    """The file, line and column of a location or a subprogram. The line is 0 if there is none."""
    scope = node.node("scope") if node is not None and node.kind == "DILocation" else node
    file = None if scope is None else scope.node("file")
    if node is None or file is None:
        return "", 0, 0
    return file.text("filename"), node.number("line"), node.number("column") or 1


def place_error(error: InputError, location: MDNode | None) -> None:
    """Gives it this place, unless it has one."""
    if not error.file:
        error.file, error.line, error.column = source_place(location)


def error_in(symbol: Global, error: InputError) -> InputError:
    """The error, with the symbol's name and the best place that is known."""
    is_function = isinstance(symbol, Function)
    message = f"in {'function ' if is_function else ''}@{symbol.name}: {error.message}"
    if is_function:
        place_error(error, symbol.get_metadata("dbg"))
    if error.line:
        return InputError(message, error.file, error.line, error.column, error.detail)
    line = symbol.line if isinstance(symbol, Function) else 0
    return InputError(message, symbol.module.path, line, 1, error.detail)


def as_warning(error: InputError) -> str:
    place = f"{error.file}:{error.line}:{error.column}" if error.line else error.file
    return f"{place or 'imugi'}: warning: {error.message}"


def number_attribute(attributes: AttributeSet, name: str, default: int, most: int) -> int:
    """The value of a string attribute such as `"warn-stack-size"="80"`."""
    text = attributes.string(name)
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) <= 20 and int(text) <= most):
        raise InputError(f"'{name}' must be a number from 0 to {most}")
    return int(text)
