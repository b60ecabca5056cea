"""Finds the core that `-mtune`, `-mcpu` or a function's "tune-cpu" names."""

from __future__ import annotations

from typing import Any, Final

from imugi.cores.model import Core
from imugi.support.context import PerContext
from imugi.support.errors import InputError
from imugi.support.loading import load_module
from imugi.support.names import did_you_mean

# Each built-in core, with those of LLVM's processors that it is the nearest to. One that runs out
# of order hides most latencies, so it gets the generic core.
BUILT_IN: Final = {
    "generic": "generic generic-rv32 generic-rv64 generic-ooo mips-p8700 sifive-p450 sifive-p470 "
    "sifive-p550 sifive-p670 sifive-p870 syntacore-scr7 tt-ascalon-d8 veyron-v1 "
    "xiangshan-kunminghu xiangshan-nanhu",
    "rocket": "rocket rocket-rv32 rocket-rv64 andes-a25 andes-ax25 sifive-e31 sifive-e34 "
    "sifive-s51 sifive-s54 sifive-u54 syntacore-scr5-rv32 syntacore-scr5-rv64",
    "sifive-7-series": "sifive-7-series sifive-e76 sifive-s76 sifive-u74 sifive-x280 sifive-x390 "
    "sifive-7-rv32 sifive-7-rv64 andes-45-series andes-a45 andes-ax45 andes-ax45mpv andes-n45 "
    "andes-nx45",
    "spacemit-x60": "spacemit-x60",
    "cv32e40p": "rp2350-hazard3 sifive-e20 sifive-e21 sifive-e24 sifive-s21 syntacore-scr1-base "
    "syntacore-scr1-max syntacore-scr3-rv32 syntacore-scr3-rv64 syntacore-scr4-rv32 "
    "syntacore-scr4-rv64",
    "vexriscv": "",
    "picorv32": "",
}
_DECLARED: Final[PerContext[dict[str, Core]]] = PerContext(dict)


def core(name: str, **properties: Any) -> Core:
    """Declares a core, which `-mtune=NAME` then chooses. The keywords are those of `Core`."""
    if not name or not name.replace("-", "").replace("_", "").replace(".", "").isalnum():
        raise InputError(f"core '{name}': a name is made of letters, digits, '-', '_' and '.'")
    if name in _DECLARED.current or _nearest(name):
        raise InputError(f"core '{name}': the name is taken")
    try:
        _DECLARED.current[name] = Core(name, **properties)
    except InputError as error:
        raise InputError(f"core '{name}': {error.message}") from None
    return _DECLARED.current[name]


def find_core(*names: str) -> Core:
    """The core of the first name that is not empty, as in `find_core(tune, cpu)`; else generic."""
    for name in names:
        if name:
            found = core_named(name)
            if found is None:
                known = [*BUILT_IN, *_DECLARED.current]
                hint = did_you_mean(name, known) or f"; the cores are {', '.join(known)}"
                raise InputError(f"unknown core '{name}'{hint}")
            return found
    return _built_in("generic")


def core_named(name: str) -> Core | None:
    nearest = _nearest(name)
    return _built_in(nearest) if nearest else _DECLARED.current.get(name)


def is_own_core(name: str) -> bool:
    """Whether it names a core that LLVM does not have, so that clang must not see the name."""
    return name in _DECLARED.current or (name in BUILT_IN and name not in BUILT_IN[name].split())


def _nearest(name: str) -> str:
    if name in BUILT_IN:
        return name
    for own, processors in BUILT_IN.items():
        if name in processors.split():
            return own
    return ""


def _built_in(name: str) -> Core:
    found: Core = load_module(f"imugi.cores.{name.replace('-', '_')}").CORE
    return found
