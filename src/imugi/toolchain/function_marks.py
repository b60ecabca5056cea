"""Writes what the flags say into each function's attributes, which is where passes look."""

from __future__ import annotations

from imugi.ir.attributes import Attribute, attribute_set
from imugi.ir.function import Function
from imugi.ir.module import Module


def _mark(function: Function, name: str, value: str) -> None:
    added = Attribute(name, value, is_string=True)
    marked = attribute_set([*function.attributes.function.attributes, added])
    function.attributes = function.attributes.with_function(marked)


def mark_functions(module: Module, name: str, value: str) -> None:
    for function in module.definitions:
        _mark(function, name, value)


def add_features(module: Module, features: list[str]) -> None:
    """They follow the function's own, unless those are another machine's."""
    is_foreign = bool(module.triple) and not module.triple.startswith("riscv")
    for function in module.definitions:
        own = None if is_foreign else function.attributes.function.string("target-features")
        _mark(function, "target-features", ",".join([own, *features] if own else features))
