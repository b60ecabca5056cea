"""Removes the globals that nothing which must stay can reach."""

from __future__ import annotations

from typing import Final

from imugi.analysis.global_uses import globals_used_by
from imugi.ir.globals import Comdat, Global
from imugi.ir.module import Module
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic

_REMOVED: Final = Statistic("globaldce", "Globals removed")


@module_pass("globaldce", "Removes unused functions and variables.")
def remove_dead_globals(module: Module) -> None:
    remove_if_unreachable(module, [each for each in module.globals if _may_go(each)])


def remove_if_unreachable(module: Module, candidates: list[Global]) -> None:
    """Removes the candidates that no other global reaches. A comdat stays or goes whole."""
    if not candidates:
        return
    dead = set(candidates)
    groups: dict[Comdat, list[Global]] = {}
    pending: list[Global] = []
    for symbol in module.globals:
        if symbol.comdat is not None:
            groups.setdefault(symbol.comdat, []).append(symbol)
        if symbol not in dead:
            pending.append(symbol)
    while pending and dead:
        symbol = pending.pop()
        reached = globals_used_by(symbol)
        if symbol.comdat is not None:
            reached += groups.pop(symbol.comdat, [])
        for other in reached:
            if other in dead:
                dead.remove(other)
                pending.append(other)
    if dead:
        _REMOVED.add(len(dead))
        module.remove([symbol for symbol in candidates if symbol in dead])
        used = {symbol.comdat for symbol in module.globals}
        module.comdats = {name: each for name, each in module.comdats.items() if each in used}


def _may_go(symbol: Global) -> bool:
    return symbol.is_discardable or symbol.is_declaration
