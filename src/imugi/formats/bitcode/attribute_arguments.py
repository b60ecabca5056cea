"""Converts between the number that bitcode holds for an attribute and its argument as text."""

from typing import Final

from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_words, encode_words
from imugi.ir.attribute_table import ALLOCATION_KINDS, CAPTURES, FLOAT_CLASSES, covering_words
from imugi.ir.attributes import ACCESSES
from imugi.ir.limits import MAX_ALIGNMENT
from imugi.support.bits import is_power_of_two

# Two bits each. The one without a name is all other memory.
_PLACES: Final = ["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"]
_MEMORY_VERSION_SHIFT: Final = 56
_ABSENT: Final = 0xFFFFFFFF


def decode_argument(name: str, number: int) -> str:
    high, low = number >> 32, number & 0xFFFFFFFF
    if not number and name in ("dereferenceable", "dereferenceable_or_null", "nofpclass"):
        raise Malformed(f"the attribute '{name}' is empty")
    if name == "memory":
        return _decode_memory(number)
    if name == "captures":
        return _decode_captures(number)
    if name == "nofpclass":
        return " ".join(_cover(number, FLOAT_CLASSES))
    if name == "allockind":
        return ",".join(decode_words(number, ALLOCATION_KINDS))
    if name == "allocsize":
        return str(high) if low == _ABSENT else f"{high},{low}"
    if name == "vscale_range":
        return f"{high},{low}"
    if name == "uwtable":
        return "sync" if number == 1 else ""
    if name.startswith("align") and not (is_power_of_two(number) and number <= MAX_ALIGNMENT):
        raise Malformed("an attribute has an impossible alignment")
    return str(number)


def encode_argument(name: str, text: str) -> int:
    words = text.replace(",", " ").split()
    if name == "memory":
        return _encode_memory(text)
    if name == "captures":
        return _encode_captures(text)
    if name == "nofpclass":
        return _union(words, FLOAT_CLASSES)
    if name == "allockind":
        return encode_words(words, ALLOCATION_KINDS)
    if name == "allocsize":
        return int(words[0]) << 32 | (int(words[1]) if len(words) > 1 else _ABSENT)
    if name == "vscale_range":
        return int(words[0]) << 32 | int(words[-1])
    if name == "uwtable":
        return 1 if text == "sync" else 2
    return int(text)


def _cover(bits: int, sets: dict[str, int]) -> list[str]:
    names = covering_words(bits, sets)
    if _union(names, sets) != bits:
        raise Unsupported("an unknown flag in an attribute")
    return names


def _union(names: list[str], sets: dict[str, int]) -> int:
    bits = 0
    for name in names:
        bits |= sets.get(name, 0)
    return bits


def _decode_memory(number: int) -> str:
    if not number >> _MEMORY_VERSION_SHIFT:  # Before LLVM 21, errno was among other memory.
        number = number & 63 | (number & 48) << 2
    accesses = [number >> 2 * index & 3 for index in range(len(_PLACES))]
    default = accesses[_PLACES.index("")]
    parts = [ACCESSES[default]] if default or not any(accesses) else []
    for place, access in zip(_PLACES, accesses):
        if access != default:
            parts.append(f"{place}: {ACCESSES[access]}")
    return ", ".join(parts)


def _encode_memory(text: str) -> int:
    stated: dict[str, int] = {}
    for part in text.split(","):
        place, _, word = part.rpartition(":")
        if place.strip() not in _PLACES or word.strip() not in ACCESSES:
            raise Unsupported(f"memory({text})")
        stated[place.strip()] = ACCESSES.index(word.strip())
    default = stated.get("", 0)
    bits = sum([stated.get(place, default) << 2 * index for index, place in enumerate(_PLACES)])
    return bits | 1 << _MEMORY_VERSION_SHIFT


def _decode_captures(number: int) -> str:
    other, returned = number >> 4, number & 15
    parts = [", ".join(_cover(other, CAPTURES)) or "none"] if other or not returned else []
    if returned != other:
        parts.append("ret: " + (", ".join(_cover(returned, CAPTURES)) or "none"))
    return ", ".join(parts)


def _encode_captures(text: str) -> int:
    other, has_return, returned = text.replace(",", " ").partition("ret:")
    bits = _union(other.split(), CAPTURES)
    return bits << 4 | (_union(returned.split(), CAPTURES) if has_return else bits)
