"""Attributes of functions, results, parameters and calls. Sets are immutable and interned.

An argument is kept as the text that LLVM 22 prints, so an unknown attribute survives untouched.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, final

from imugi.ir.types import Type


class Effect:
    """What a call may do to memory: READ and WRITE, shifted by the place."""

    READ: Final = 1
    WRITE: Final = 2
    ARGUMENTS: Final = 3
    INACCESSIBLE: Final = 3 << 2
    ERRNO: Final = 3 << 4
    OTHER: Final = 3 << 6
    ANY_READ: Final = 0x55
    ANY_WRITE: Final = 0xAA
    ANYTHING: Final = 0xFF


ACCESSES: Final = ["none", "read", "write", "readwrite"]
_PLACES: Final = {"argmem": 0, "inaccessiblemem": 2, "errnomem": 4}


def parse_memory_effects(text: str) -> int:
    """The `Effect` bits for the argument of `memory(...)`."""
    effects = 0
    for part in text.split(","):
        place, _, word = part.rpartition(":")
        access = ACCESSES.index(word.strip()) if word.strip() in ACCESSES else 3
        shift = _PLACES.get(place.strip())
        if not place:
            effects = access * Effect.ANY_READ
        elif shift is None:
            effects |= access << 2  # Other places are target state that no pointer reaches.
        else:
            effects = effects & ~(3 << shift) | access << shift
    return effects


def spell_memory_effects(effects: int) -> str:
    default = effects >> 6
    parts = [ACCESSES[default]] if default or not effects else []
    for place, shift in _PLACES.items():
        if effects >> shift & 3 != default:
            parts.append(f"{place}: {ACCESSES[effects >> shift & 3]}")
    return ", ".join(parts)


@final
class Attribute:
    """`nounwind`, `align 8`, `range(i8 0, 2)`, `byval(%T)` or `"key"="value"`."""

    def __init__(
        self, name: str, argument: str = "", type: Type | None = None, is_string: bool = False
    ) -> None:
        self.name = name
        self.argument = argument  # Without its parentheses or quotes.
        self.type = type
        self.is_string = is_string
        self.key = '"' + name if is_string else name


@final
class AttributeSet:
    """The attributes in one position. `attribute_set` makes them."""

    def __init__(self, by_key: dict[str, Attribute]) -> None:
        self._by_key = by_key
        self.attributes = list(by_key.values())
        self._strings = {each.name: each.argument for each in self.attributes if each.is_string}
        memory = by_key.get("memory")
        self.memory_effects = (
            Effect.ANYTHING if memory is None else parse_memory_effects(memory.argument)
        )

    def has(self, name: str) -> bool:
        return name in self._by_key

    def get(self, name: str) -> Attribute | None:
        return self._by_key.get(name)

    def number(self, name: str) -> int:
        """The argument of `align`, `dereferenceable` and the like, or 0."""
        found = self._by_key.get(name)
        return 0 if found is None else int(found.argument)

    def type_of(self, name: str) -> Type | None:
        """The argument of `byval`, `sret` and the like."""
        found = self._by_key.get(name)
        return None if found is None else found.type

    def string(self, name: str) -> str | None:
        """The value of `"name"="value"`; empty if it has none."""
        return self._strings.get(name)

    def range(self) -> tuple[int, int] | None:
        """The bounds of `range(iN low, high)`, as written: high is excluded and they may wrap."""
        found = self._by_key.get("range")
        if found is None:
            return None
        low, high = found.argument.split(",")
        return int(low.split()[-1]), int(high)

    def adding(self, name: str, argument: str = "") -> AttributeSet:
        return attribute_set([*self.attributes, Attribute(name, argument)])

    def without(self, names: Iterable[str]) -> AttributeSet:
        dropped = [name for name in names if name in self._by_key]
        if not dropped:
            return self
        return attribute_set([each for each in self.attributes if each.key not in dropped])


_SETS: Final[dict[object, AttributeSet]] = {}


def attribute_set(attributes: list[Attribute]) -> AttributeSet:
    """The set of these, in this order. Of two with one name, the later wins."""
    by_key = {each.key: each for each in attributes}
    key = tuple([(each.key, each.argument, each.type) for each in by_key.values()])
    found = _SETS.get(key)
    if found is None:
        found = _SETS[key] = AttributeSet(by_key)
    return found


EMPTY_SET: Final = attribute_set([])


@final
class AttributeList:
    """All the attributes of a function or a call. `attribute_list` makes them."""

    def __init__(
        self, function: AttributeSet, result: AttributeSet, parameters: list[AttributeSet]
    ) -> None:
        self.function = function
        self.result = result
        self.parameters = parameters  # Without trailing empty sets.

    def parameter(self, index: int) -> AttributeSet:
        return self.parameters[index] if index < len(self.parameters) else EMPTY_SET

    def with_function(self, function: AttributeSet) -> AttributeList:
        return attribute_list(function, self.result, self.parameters)

    def with_result(self, result: AttributeSet) -> AttributeList:
        return attribute_list(self.function, result, self.parameters)

    def with_parameter(self, index: int, attributes: AttributeSet) -> AttributeList:
        parameters = [self.parameter(i) for i in range(max(index + 1, len(self.parameters)))]
        parameters[index] = attributes
        return attribute_list(self.function, self.result, parameters)


_LISTS: Final[dict[object, AttributeList]] = {}


def attribute_list(
    function: AttributeSet, result: AttributeSet, parameters: list[AttributeSet]
) -> AttributeList:
    count = len(parameters)
    while count and parameters[count - 1] is EMPTY_SET:
        count -= 1
    kept = parameters[:count]
    key = (function, result, tuple(kept))
    found = _LISTS.get(key)
    if found is None:
        found = _LISTS[key] = AttributeList(function, result, kept)
    return found


NO_ATTRIBUTES: Final = attribute_list(EMPTY_SET, EMPTY_SET, [])
