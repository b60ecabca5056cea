"""Writes what the flags say into each function's attributes, which is where passes look."""

from __future__ import annotations

from imugi.cores.extensions import apply_features, feature_name, feature_words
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
    combined: dict[str, str] = {}
    for function in module.definitions:
        own = "" if is_foreign else function.attributes.function.string("target-features") or ""
        if own not in combined:
            combined[own] = _spelled_out(feature_words(own), features)
        _mark(function, "target-features", combined[own])


def _spelled_out(own: list[str], added: list[str]) -> str:
    """As clang writes them: passes look for "+d" itself, and not for what implies or removes it."""
    on = apply_features(own + added)
    off = [each for each in own + added if each.startswith("-") and feature_name(each) not in on]
    spelling = {feature_name(each): each for each in own + added if each.startswith("+")}
    return ",".join(off + [spelling.get(name, f"+{name}") for name in on if name != "i"])
