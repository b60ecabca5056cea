"""Makes definitions internal, which tells the other passes that they see every use."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase

from imugi.analysis.global_uses import globals_held_by
from imugi.analysis.library import is_runtime_routine
from imugi.ir.globals import Comdat, Global, GlobalAlias, GlobalVariable
from imugi.ir.module import Module
from imugi.passes.registry import module_pass
from imugi.support.errors import InputError
from imugi.support.statistics import Statistic

_INTERNALIZED = Statistic("internalize", "Globals made internal")


@module_pass(
    "internalize",
    "Makes definitions internal, but for those that match a <preserve-gv=PATTERN>.",
    parameters=True,
)
def internalize_pass(module: Module, parameters: list[str]) -> None:
    patterns: list[str] = []
    for parameter in parameters:
        name, _, pattern = parameter.partition("=")
        if name != "preserve-gv" or not pattern:
            raise InputError(f"internalize takes preserve-gv=PATTERN, and not '{parameter}'")
        patterns.append(pattern)
    internalize(module, lambda symbol: any([fnmatchcase(symbol.name, each) for each in patterns]))


def internalize(module: Module, is_preserved: Callable[[Global], bool]) -> None:
    """A comdat stays whole: if one member can be seen from outside, so can all."""
    used = module.symbols.get("llvm.used")
    pinned = set([] if used is None else globals_held_by(used))
    candidates: list[Global] = []
    visible: set[Comdat | None] = set()
    for symbol in module.globals:
        if symbol.is_declaration or symbol.linkage == "available_externally":
            continue
        if not symbol.is_local and (
            symbol in pinned or _is_used_unseen(symbol) or is_preserved(symbol)
        ):
            visible.add(_comdat_of(symbol))
        else:
            candidates.append(symbol)
    visible.discard(None)
    for symbol in [each for each in candidates if _comdat_of(each) not in visible]:
        if symbol.comdat is not None and symbol.comdat.selection != "nodeduplicate":
            symbol.comdat = None  # The linker could drop it for another object's.
        if not symbol.is_local:
            symbol.linkage, symbol.visibility, symbol.dll_storage = "internal", "", ""
            symbol.dso_local = True
            _INTERNALIZED.add(1)
    left = {symbol.comdat for symbol in module.globals}
    module.comdats = {name: each for name, each in module.comdats.items() if each in left}


def _is_used_unseen(symbol: Global) -> bool:
    """The back end adds calls of its own, long after the passes have counted the uses."""
    if isinstance(symbol, GlobalVariable) and symbol.externally_initialized:
        return True
    if symbol.linkage == "appending" or symbol.dll_storage == "dllexport":
        return True
    return symbol.name.startswith("llvm.") or is_runtime_routine(symbol.name)


def _comdat_of(symbol: Global) -> Comdat | None:
    while isinstance(symbol, GlobalAlias):
        held = globals_held_by(symbol)
        if not held:
            return None
        symbol = held[0]
    return symbol.comdat
