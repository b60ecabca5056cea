"""Attributes: where each may stand, on which types, and which exclude each other."""

from __future__ import annotations

from typing import Final

from imugi.ir.attribute_table import ATTRIBUTE_POSITIONS, TYPE_ATTRIBUTES, Position
from imugi.ir.attributes import Attribute, AttributeList, AttributeSet, Effect
from imugi.ir.layout import DataLayout
from imugi.ir.types import VOID, Kind, Type
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.types import holds_floats, is_sized
from imugi.support.bits import is_power_of_two

_POSITION_NAMES: Final = {
    Position.FUNCTION: "a function",
    Position.PARAMETER: "a parameter",
    Position.RESULT: "a result",
}
_FOR_INTEGERS: Final = ["signext", "zeroext", "allocalign"]
_FOR_POINTERS: Final = [
    *TYPE_ATTRIBUTES,
    *"allocptr captures dead_on_return dead_on_unwind dereferenceable dereferenceable_or_null "
    "initializes nest noalias nonnull readnone readonly swifterror writable".split(),
]
_EXCLUSIVE: Final = [
    group.split()
    for group in (
        "byval inalloca preallocated sret nest byref; "
        "byval inalloca preallocated inreg nest byref; "
        "inalloca readonly; sret returned; zeroext signext noext; readnone readonly writeonly; "
        "writable readnone; writable readonly; noinline alwaysinline; optnone optsize; "
        "optnone minsize; optnone optdebug; optdebug optsize; optdebug minsize; "
        "sanitize_realtime sanitize_realtime_blocking"
    ).split(";")
]
_IN_EXCLUSIVE: Final = {name for group in _EXCLUSIVE for name in group}
_EXCLUSIVE_STRINGS: Final = [
    ["aarch64_pstate_sm_enabled", "aarch64_pstate_sm_compatible"],
    [f"aarch64_{use}_za" for use in ("new", "in", "out", "inout", "preserves")],
    [f"aarch64_{use}_zt0" for use in ("new", "in", "out", "inout", "preserves")],
]
_ONCE: Final = ["nest", "returned", "sret", "swiftself", "swiftasync", "swifterror"]
_SWITCHES: Final = (
    "less-precise-fpmad no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math no-jump-tables "
    "no-inline-line-tables profile-sample-accurate use-sample-profile"
).split()
_CHOICES: Final = {
    "frame-pointer": ["all", "non-leaf", "non-leaf-no-reserve", "none", "reserved"],
    "sign-return-address": ["none", "all", "non-leaf"],
    "sign-return-address-key": ["a_key", "b_key"],
    **{name: ["true", "false", ""] for name in _SWITCHES},
}
_COUNTS: Final = ["patchable-function-entry", "patchable-function-prefix", "warn-stack-size"]
_CHECKED: Final[set[tuple[AttributeList, Type]]] = set()


def check_attributes(attributes: AttributeList, signature: Type, layout: DataLayout) -> None:
    """For a variadic call, `signature` lists the types of all the arguments."""
    if (attributes, signature) in _CHECKED:
        return
    require(len(attributes.parameters) <= len(signature.fields), "an attribute has no parameter")
    _check_set(attributes.function, Position.FUNCTION)
    _check_function(attributes.function, signature)
    _check_value(attributes.result, Position.RESULT, signature.element, layout)
    for index, own in enumerate(attributes.parameters):
        _check_value(own, Position.PARAMETER, signature.fields[index], layout)
        _check_parameter(own, index, signature, attributes.function)
    for name in _ONCE:
        if sum(1 for own in attributes.parameters if own.has(name)) > 1:
            raise Invalid(f"only one parameter may be '{name}'")
    _CHECKED.add((attributes, signature))


def _check_set(own: AttributeSet, position: int) -> None:
    for attribute in own.attributes:
        if not attribute.is_string and not ATTRIBUTE_POSITIONS.get(attribute.name, 7) & position:
            raise Invalid(f"'{attribute.name}' does not apply to {_POSITION_NAMES[position]}")
    if sum(1 for each in own.attributes if each.key in _IN_EXCLUSIVE) > 1:
        for group in _EXCLUSIVE:
            _check_exclusive([name for name in group if own.has(name)])


def _check_exclusive(present: list[str]) -> None:
    if len(present) > 1:
        raise Invalid(f"'{present[0]}' and '{present[1]}' cannot be combined")


def _suits(attribute: Attribute, type: Type) -> bool:
    name = attribute.name
    if name in _FOR_POINTERS:
        return type.is_pointer
    if name in _FOR_INTEGERS:
        return type.is_int
    if name == "align":
        return type.scalar.is_pointer
    if name == "range":
        return attribute.argument.startswith(type.scalar.text + " ")
    return holds_floats(type) if name == "nofpclass" else name != "noundef" or type is not VOID


def _check_value(own: AttributeSet, position: int, type: Type, layout: DataLayout) -> None:
    _check_set(own, position)
    for attribute in own.attributes:
        name = attribute.name
        if attribute.is_string:
            continue
        if not _suits(attribute, type):
            raise Invalid(f"'{name}' does not apply to a value of type {type}")
        held = attribute.type
        if name in TYPE_ATTRIBUTES and held is None:
            raise Invalid(f"'{name}' needs a type")
        if held is not None and name != "elementtype" and name != "sret":
            if not is_sized(held) or layout.least.size_of(held) >> 32:
                raise Invalid(f"'{name}' needs a type with a size below 4 GiB, not {held}")
    if own.has("immarg"):
        is_alone = len(own.without(["immarg", "range"]).attributes) == 0
        require(is_alone, "'immarg' can be combined only with 'range'")


def _check_parameter(own: AttributeSet, index: int, signature: Type, whole: AttributeSet) -> None:
    if own.has("returned"):
        fits = _is_same_size(signature.fields[index], signature.element)
        require(fits, "a 'returned' parameter must have the type of the result")
    is_early = index < 2 or signature.variadic  # A statepoint wraps the arguments of its target.
    require(is_early or not own.has("sret"), "'sret' must be on the first or second parameter")
    is_last = index == len(signature.fields) - 1
    require(is_last or not own.has("inalloca"), "'inalloca' must be on the last parameter")
    may_write = whole.memory_effects & Effect.WRITE != 0
    require(may_write or not own.has("writable"), "'writable' needs leave to write to arguments")


def _is_same_size(first: Type, second: Type) -> bool:
    if first.is_vector and second.is_vector:
        return first.count * first.element.width == second.count * second.element.width
    return first is second or (first.kind == Kind.POINTER and second.is_pointer)


def _check_function(own: AttributeSet, signature: Type) -> None:
    require(own.has("noinline") or not own.has("optnone"), "'optnone' needs 'noinline'")
    for group in _EXCLUSIVE_STRINGS:
        _check_exclusive([name for name in group if own.string(name) is not None])
    for attribute in own.attributes:
        name = attribute.name
        text = attribute.argument
        if attribute.is_string:
            is_bad_count = name in _COUNTS and not (text.isdigit() and len(text) <= 10)
            is_nameless = name == "alloc-variant-zeroed" and not text
            if is_bad_count or is_nameless or (name in _CHOICES and text not in _CHOICES[name]):
                raise Invalid(f"'{name}' cannot have the value '{text}'")
        elif name == "allocsize":
            fields = signature.fields
            fits = all(int(n) < len(fields) and fields[int(n)].is_int for n in text.split(","))
            require(fits, "'allocsize' must name integer parameters")
        elif name == "allockind":
            _check_allocation_kind(text.split(","))
        elif name == "vscale_range":
            low, high = [int(number) for number in text.split(",")]
            fits = is_power_of_two(low) and (high == 0 or (is_power_of_two(high) and low <= high))
            require(fits, "'vscale_range' takes two powers of two, the lesser first")


def _check_allocation_kind(kinds: list[str]) -> None:
    actions = [kind for kind in kinds if kind in ("alloc", "realloc", "free")]
    require(len(actions) == 1, "'allockind' needs exactly one of alloc, realloc and free")
    require("free" not in kinds or len(kinds) == 1, "'free' cannot be combined with other kinds")
    _check_exclusive([kind for kind in kinds if kind in ("uninitialized", "zeroed")])
