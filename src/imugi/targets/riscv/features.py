"""Which extensions and which ABI the options and the module ask for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.cores.extensions import VERSIONS, apply_features, isa_words
from imugi.machine.target import TargetOptions
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.targets.riscv.processors import CPUS

if TYPE_CHECKING:
    from imugi.ir.vector_limits import VectorLimits

# An extension, and names that it implies and older assemblers do not know.
_NEWER_NAMES: Final = {"m": "zmmul", "a": "zaamo zalrsc", "c": "zca zcf zcd", "zba": "b"}
_FLOAT_WIDTHS: Final = {"": 0, "e": 0, "f": 32, "d": 64}


def enabled_features(options: TargetOptions) -> list[str]:
    architecture = options.triple.partition("-")[0]
    isa = "rv" + architecture[5:] if architecture.startswith("riscv") else ""
    asked = CPUS.get(options.cpu, "").split() + isa_words(isa)
    return apply_features(asked + options.features)


def choose_abi(options: TargetOptions, width: int, features: list[str]) -> tuple[str, int]:
    """Its name, and the width of the floats that it passes in float registers."""
    base = "lp64" if width == 64 else "ilp32"
    abi = options.abi or base + next((each for each in "edf" if each in features), "")
    names = [base + each for each in _FLOAT_WIDTHS]
    if abi not in names:
        raise InputError(f"'{abi}' is no ABI of RV{width}{did_you_mean(abi, names)}")
    suffix = abi[len(base) :]
    if suffix in ("f", "d") and suffix not in features:
        raise InputError(f"ABI '{abi}' needs the {suffix.upper()} extension: add -mattr=+{suffix}")
    if "e" in features and suffix != "e":
        raise InputError(f"RV{width}E needs the ABI '{base}e', not '{abi}'")
    return abi, _FLOAT_WIDTHS[suffix]


def vector_limits(options: TargetOptions, features: list[str]) -> VectorLimits:
    from imugi.ir.vector_limits import VectorLimits

    limits = VectorLimits(features, options.least_vector_bits, options.greatest_vector_bits)
    if limits.greatest < limits.least:
        raise InputError(
            f"vector registers cannot have at least {limits.least} bits and at most"
            f" {limits.greatest}"
        )
    return limits


def isa_string(width: int, extensions: list[str]) -> str:
    """For directives. `extensions` are canonical, and an assembler adds again those left out."""
    newer = [word for each in extensions for word in _NEWER_NAMES.get(each, "").split()]
    return f"rv{width}" + "_".join([n + VERSIONS[n] for n in extensions if n not in newer])
