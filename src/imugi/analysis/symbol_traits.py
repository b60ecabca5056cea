"""What a function's or a variable's attributes forbid the passes between functions to assume."""

from __future__ import annotations

from typing import Final

from imugi.ir.attribute_table import ATTRIBUTE_POSITIONS
from imugi.ir.attributes import AttributeList, AttributeSet
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable

# The string attributes that only say how to compile a body. They give no meaning to a parameter,
# and no behaviour to a call. Any other might, so a function that has one keeps its signature.
_ABOUT_THE_BODY: Final = frozenset(
    """alloc-family approx-func-fp-math branch-target-enforcement denormal-fp-math
    denormal-fp-math-f32 disable-tail-calls frame-pointer hw-shadow-stack implicit-section-name
    less-precise-fpmad min-legal-vector-width no-infs-fp-math no-inline-line-tables no-jump-tables
    no-nans-fp-math no-realign-stack no-signed-zeros-fp-math no-trapping-math prefer-vector-width
    probe-stack reciprocal-estimates sign-return-address sign-return-address-key
    stack-probe-size stack-protector-buffer-size stackrealign target-abi target-cpu
    target-features trap-func-name tune-cpu unsafe-fp-math use-soft-float warn-stack-size
    zero-call-used-regs""".split()
)
_HIDES_ITS_BODY: Final = ("optnone", "naked", "presplitcoroutine")
# The back end adds these calls. Those that end in `-inlined` go only where a function is left.
_HOOKS: Final = ("instrument-function-entry", "instrument-function-exit")
_IS_UNDERSTOOD: Final[dict[AttributeSet, bool]] = {}


def is_understood(attributes: AttributeSet) -> bool:
    """Do the passes know what each of these means?"""
    found = _IS_UNDERSTOOD.get(attributes)
    if found is None:
        found = _IS_UNDERSTOOD[attributes] = all(
            each.name in _ABOUT_THE_BODY or each.name.startswith("no-builtin")
            if each.is_string
            else each.name in ATTRIBUTE_POSITIONS
            for each in attributes.attributes
        )
    return found


def are_understood(attributes: AttributeList) -> bool:
    places = [attributes.function, attributes.result, *attributes.parameters]
    return all(is_understood(each) for each in places)


def calls_hooks(function: Function) -> bool:
    """Must each call of it be reported, as `-finstrument-functions` asks?"""
    return any(function.attributes.function.string(name) for name in _HOOKS)


def is_opaque(function: Function) -> bool:
    """May it do more than its instructions say, or must it be taken as if it might?"""
    return any(function.has_attribute(name) for name in _HIDES_ITS_BODY) or calls_hooks(function)


def is_ordinary_variable(variable: GlobalVariable) -> bool:
    """Can only the code that names it read or write it, and does it start as its initializer?

    One that is placed, by a section or by `#pragma clang section`, may be part of an array that
    the linker builds, or may keep its value across a reset.
    """
    if variable.section or variable.externally_initialized or variable.attributes.attributes:
        return False
    return all(kind == "dbg" for kind, _ in variable.metadata)
