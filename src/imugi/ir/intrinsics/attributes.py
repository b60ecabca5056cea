"""The attributes that an intrinsic has, whatever its declaration says."""

from typing import Final

from imugi.ir.attributes import (
    ACCESSES,
    NO_ATTRIBUTES,
    Attribute,
    AttributeList,
    AttributeSet,
    attribute_list,
    attribute_set,
)
from imugi.ir.intrinsics.signatures import known_intrinsic

_TAME: Final = "nocallback nofree nosync nounwind willreturn"
_SHORTHANDS: Final = {
    "tame": _TAME,
    "pure": f"{_TAME} speculatable none",
    "total": f"{_TAME} nocreateundeforpoison speculatable none",
}
_PLACES: Final = {
    "arguments": "argmem: {0}",
    "hidden": "inaccessiblemem: {0}",
    "both": "argmem: {0}, inaccessiblemem: {0}",
    "": "{0}",
}
_LISTS: Final[dict[str, AttributeList]] = {}


def intrinsic_attributes(base: str) -> AttributeList:
    """Empty for an intrinsic that is not known."""
    found = _LISTS.get(base)
    if found is None:
        intrinsic = known_intrinsic(base)
        if intrinsic is None:
            return NO_ATTRIBUTES
        slots = [_set_of(words) for words in intrinsic.slot_attributes]
        found = _LISTS[base] = attribute_list(_set_of(intrinsic.attributes), slots[0], slots[1:])
    return found


def _set_of(words: list[str]) -> AttributeSet:
    spelled = " ".join([_SHORTHANDS.get(word, word) for word in words]).split()
    attributes = [_attribute(word) for word in spelled]
    return attribute_set(sorted(attributes, key=lambda each: (each.argument != "", each.name)))


def _attribute(word: str) -> Attribute:
    place, _, access = word.rpartition(":")
    if access in ACCESSES:
        return Attribute("memory", _PLACES[place].replace("{0}", access))
    return Attribute("captures", "none") if word == "nocapture" else Attribute(word)
