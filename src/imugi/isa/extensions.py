"""RISC-V's extensions: how ISA strings name them, and which imply which."""

from typing import Final

_IMPLIED: Final = {
    "g": "m a f d zicsr zifencei",
    "b": "zba zbb zbs",
    "v": "d f zicsr",
    "d": "f zicsr",
    "f": "zicsr",
    "zfh": "f zicsr",
    "zfhmin": "f zicsr",
}


def isa_words(isa: str) -> list[str]:
    """The extensions of a string such as rv64i2p1_m2p0_zba1p0, or rv64gc."""
    words: list[str] = []
    for part in isa[4:].split("_"):
        head, letter, minor = part.rpartition("p")
        if letter and minor.isdigit() and head[-1:].isdigit():
            part = head.rstrip("0123456789")
        words += [part] if part.startswith(("z", "s", "x")) else list(part)
    return words


def apply_features(features: list[str]) -> list[str]:
    """The extensions that are left on by features such as "+d", "m" and "-c", the base first."""
    enabled: dict[str, None] = {}
    for feature in features:
        name = feature.lstrip("+-")
        if not feature.startswith("-"):
            enabled |= dict.fromkeys([name, *_IMPLIED.get(name, "").split()])
        elif name in enabled:
            enabled = {
                each: None
                for each in enabled
                if name != each and name not in _IMPLIED.get(each, "").split()
            }
    enabled.pop("i", None)
    return list(enabled) if "e" in enabled else ["i", *enabled]
