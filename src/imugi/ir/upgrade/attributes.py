"""Old spellings of attributes."""

from typing import Final

from imugi.ir.attributes import (
    Attribute,
    AttributeList,
    AttributeSet,
    Effect,
    attribute_list,
    spell_memory_effects,
)
from imugi.ir.function import Function

# What each of the forerunners of `memory(...)` allowed a function to do.
_OLD_EFFECTS: Final[dict[str, int]] = {
    "readnone": 0,
    "readonly": Effect.ANY_READ,
    "writeonly": Effect.ANY_WRITE,
    "argmemonly": Effect.ARGUMENTS,
    "inaccessiblememonly": Effect.INACCESSIBLE,
    "inaccessiblemem_or_argmemonly": Effect.ARGUMENTS | Effect.INACCESSIBLE,
}
_IMPLICIT_SECTION: Final = "implicit-section-name"
_UPGRADED: Final[dict[AttributeList, AttributeList]] = {}


def upgrade_attributes(attributes: AttributeList) -> AttributeList:
    found = _UPGRADED.get(attributes)
    if found is None:
        parameters = [_upgrade_parameter(each) for each in attributes.parameters]
        found = attribute_list(upgrade_memory(attributes.function), attributes.result, parameters)
        _UPGRADED[attributes] = found
    return found


def _upgrade_parameter(attributes: AttributeSet) -> AttributeSet:
    if not attributes.has("nocapture"):
        return attributes
    return attributes.without(["nocapture"]).adding("captures", "none")


def upgrade_memory(attributes: AttributeSet) -> AttributeSet:
    effects: int = Effect.ANYTHING
    for name, allowed in _OLD_EFFECTS.items():
        if attributes.has(name):
            effects &= allowed
    if effects == Effect.ANYTHING:
        return attributes
    return attributes.without(_OLD_EFFECTS).adding("memory", spell_memory_effects(effects))


def upgrade_string_attributes(attributes: list[Attribute]) -> list[Attribute]:
    """Replaces the string attributes of LLVM 10 and before. LLVM does this to bitcode alone."""
    values = {each.name: each.argument for each in attributes if each.is_string}
    old = ("no-frame-pointer-elim", "no-frame-pointer-elim-non-leaf", "null-pointer-is-valid")
    kept = [each for each in attributes if not (each.is_string and each.name in old)]
    if values.get(old[0]) == "true":
        kept.append(Attribute("frame-pointer", "all", None, True))
    elif old[0] in values or old[1] in values:
        kept.append(
            Attribute("frame-pointer", "non-leaf" if old[1] in values else "none", None, True)
        )
    if values.get(old[2]) == "true":
        kept.append(Attribute("null_pointer_is_valid"))
    return kept


def upgrade_implicit_section(function: Function) -> None:
    """Before LLVM 19, `#pragma clang section` gave an attribute. Bitcode alone."""
    own = function.attributes.function
    found = [each for each in own.attributes if each.is_string and each.name == _IMPLICIT_SECTION]
    if found:
        function.section = found[0].argument
        function.attributes = function.attributes.with_function(own.without([found[0].key]))


def upgrade_strict_calls(function: Function) -> None:
    """Outside a `strictfp` function, `strictfp` on a call meant `nobuiltin`. Bitcode alone."""
    if function.has_attribute("strictfp"):
        return
    for call in function.instructions:
        if call.is_call and call.has_attribute("strictfp"):
            if not call.intrinsic.startswith("experimental.constrained."):
                upgraded = call.attributes.function.without(["strictfp"]).adding("nobuiltin")
                call.attributes = call.attributes.with_function(upgraded)
