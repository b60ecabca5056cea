"""What LLVM 23 says differently, put as LLVM 22 says it."""

from typing import Final, final

from imugi.ir.attributes import Attribute
from imugi.support.trace import warn

_DENORMAL_MODES: Final = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}

SIZED_DEAD_ON_RETURN: Final = "'dead_on_return' with a size"
FAST_MATH_ON_CONVERSION: Final = "fast-math flags on 'sitofp' or 'uitofp'"
PREFERRED_ALIGNMENT: Final = "'prefalign'"
ASSEMBLY_PROPERTIES: Final = "target features on 'module asm'"


def translate_function_attribute(attribute: Attribute) -> list[Attribute]:
    if attribute.key == "nooutline":
        return [Attribute("nooutline", "", None, True)]
    if attribute.key != "denormal_fpenv":
        return [attribute]
    found: list[Attribute] = []
    for part in attribute.argument.split(","):
        type, _, written = part.rpartition(":")
        modes = [_DENORMAL_MODES.get(each.strip(), each.strip()) for each in written.split("|")]
        name = "denormal-fp-math-f32" if type else "denormal-fp-math"
        found.append(Attribute(name, f"{modes[0]},{modes[-1]}", None, True))
    return found


@final
class LostHints:
    """Warns once of each kind of hint that one reading leaves out."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._told: set[str] = set()

    def add(self, hint: str) -> None:
        if hint not in self._told:
            self._told.add(hint)
            warn(f"{self._path}: LLVM 22 has no {hint}; the hint is left out")
