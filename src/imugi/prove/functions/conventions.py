"""How a call passes its values. The two sides are compiled apart, so neither can change it."""

from __future__ import annotations

from typing import Final

from imugi.ir.attributes import AttributeList
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction

_EXTENSIONS: Final = ("signext", "zeroext")
_IN_MEMORY: Final = ("byval", "byref", "inalloca", "preallocated")
_OF_VALUES: Final = frozenset(
    [
        *_EXTENSIONS,
        *_IN_MEMORY,
        *"inreg sret nest alignstack swiftself swiftasync swifterror".split(),
    ]
)
_OF_FUNCTIONS: Final = frozenset(
    ["interrupt", "naked", "returns_twice", "target-abi", "use-soft-float"]
)
_RESULT: Final = "the result"

Term = tuple[str, str]  # A place, and what is agreed about it.


def _terms(attributes: AttributeList, convention: int) -> set[Term]:
    terms = {("the function", f"calling convention {convention}")}
    for each in attributes.function.attributes:
        if each.name in _OF_FUNCTIONS:
            terms.add(("the function", f"{each.name} {each.argument}".strip()))
    for index, found in enumerate([attributes.result, *attributes.parameters]):
        is_in_memory = any(found.has(name) for name in _IN_MEMORY)
        for each in found.attributes:
            if each.name in _OF_VALUES or (each.name == "align" and is_in_memory):
                detail = each.argument if each.type is None else each.type.text
                place = f"parameter {index}" if index else _RESULT
                terms.add((place, f"{each.name} {detail}".strip()))
    return terms


def find_broken_term(before: Function, after: Function) -> str:
    """What a caller of the first version would get wrong with the second; empty if nothing.

    A function may come to extend its result, and cease to expect an extended argument.
    """
    old, new = (_terms(each.attributes, each.calling_convention) for each in (before, after))
    for place, term in sorted(old - new):
        if term not in _EXTENSIONS or place == _RESULT:
            return f"{place} has lost `{term}`, which callers rely on"
    for place, term in sorted(new - old):
        if term not in _EXTENSIONS or place != _RESULT:
            return f"{place} has gained `{term}`, which callers do not know of"
    return ""


def convention_of(call: Instruction) -> object:
    """Equal for two calls that pass their values in the same way."""
    terms = _terms(call.attributes, call.predicate)
    callee = call.called_function
    if callee is not None:
        terms |= _terms(callee.attributes, callee.calling_convention)
    return terms, call.subtype.text, call.details.bundles
