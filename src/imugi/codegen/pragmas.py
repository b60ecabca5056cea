"""Finds the loops whose `#pragma` the optimiser did not carry out.

A pass that obeys a hint takes it off the loop, so those that reach the back end were not obeyed.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode, MDValue
from imugi.passes.vector.loop_vectorize.hints import LoopHints

# Transformations that no pass makes, and the hints that ask for them.
_LACKING: Final = {
    "llvm.loop.distribute.enable": "distributed",
    "llvm.loop.unroll_and_jam.enable": "unrolled and jammed",
    "llvm.loop.unroll_and_jam.count": "unrolled and jammed",
    "llvm.loop.pipeline.initiationinterval": "pipelined",
}


def unmet_pragmas(function: Function, level: int) -> list[tuple[MDNode | None, str]]:
    """The place of each, and what to say."""
    found: list[tuple[MDNode | None, str]] = []
    for loop in sorted(LoopInfo.of(function).innermost_first, key=_position):
        for undone, cause in _unmet(loop, level):
            text = f"the loop is not {undone} as its pragma asks: {cause}"
            found.append((loop_place(loop), text))
    return list(dict.fromkeys(found))  # Passes may have copied a loop.


def loop_place(loop: Loop) -> MDNode | None:
    """Mostly, its branch back has the line of the `for` or the `while`."""
    places = [each.terminator for each in loop.latches] + loop.header.instructions
    return next(iter([each.location for each in places if each.location is not None]), None)


def _position(loop: Loop) -> int:
    return loop.index


def _number(loop: Loop, name: str) -> int:
    """0 without the hint, and 1 if it has no number."""
    hint = loop.hint(name)
    given = None if hint is None else hint.operands[-1]
    if isinstance(given, MDValue) and isinstance(given.value, ConstantInt):
        return given.value.unsigned
    return 0 if hint is None else 1


def _unmet(loop: Loop, level: int) -> list[tuple[str, str]]:
    found = [
        (undone, "Imugi has no such pass")
        for name, undone in _LACKING.items()
        if _number(loop, name) > 0
    ]
    hints = LoopHints(loop)
    if hints.is_done or hints.has_other_steps:
        return found
    if hints.is_forced and not hints.is_disabled:
        found.append(("vectorised", _why_scalar(loop.function, level)))
    # A plain `#pragma unroll` leaves the choice to the compiler.
    if loop.hint("llvm.loop.unroll.full") is not None:
        found.append(("unrolled", "that needs a constant number of trips, and not too many"))
    elif _number(loop, "llvm.loop.unroll.count") > 1:
        cause = "that needs a small, counted inner loop, and a power of two if trips are left over"
        found.append(("unrolled", cause if level > 1 else "that needs -O2"))
    return found


def _why_scalar(function: Function, level: int) -> str:
    if MachineCosts.of(function).vectors is None:
        return "the target has no vector extension"
    if level < 2 or function.has_attribute("minsize"):
        return "that needs -O2, -O3 or -Os"
    return "-Rpass-missed=loop-vectorize says why"
