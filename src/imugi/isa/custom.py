"""The instructions and patterns that plug-ins add to whichever target is chosen."""

from __future__ import annotations

import sys
from typing import Final

from imugi.isa.encoding import Encoding
from imugi.isa.table import InstructionSet
from imugi.support.context import PerContext
from imugi.support.errors import InputError

# Each addition, with the register width that it is for, or 0.
_ADDED: Final[PerContext[list[tuple[int, InstructionSet]]]] = PerContext(list)


def custom_instructions(xlen: int) -> InstructionSet:
    """All that has been added so far for registers of this width."""
    found = InstructionSet()
    for width, added in _ADDED.current:
        if width in (0, xlen):
            for declaration in added.declarations.values():
                found.add(declaration)
            found.patterns += added.patterns
    return found


def _add(added: InstructionSet, xlen: int) -> None:
    if xlen not in (0, 32, 64):
        raise InputError(f"xlen={xlen} is neither 32 nor 64")
    for width in [xlen] if xlen else [32, 64]:
        custom_instructions(width).extend(added)
    _ADDED.current.append((xlen, added))


def instruction(
    syntax: str,
    encoding: Encoding,
    does: str = "",
    *,
    xlen: int = 0,
    latency: int = 0,
    unit: str = "",
    tables: dict[str, list[int]] | None = None,
) -> None:
    """Adds an instruction to every target, or to those whose registers have `xlen` bits."""
    if latency < 0:
        raise InputError(f"latency={latency} is not a number of cycles")
    added = InstructionSet()
    declaration = added.instruction(
        syntax, encoding, does, latency=latency, unit=unit, tables=tables
    )
    declaration.is_custom = True
    if declaration.timing not in ("load", "store", "branch", "jump"):
        declaration.timing = "custom"
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__") == __name__:
        frame = frame.f_back
    declaration.origin = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    _add(added, xlen)


def pattern(source: str, result: str, when: str = "", *, xlen: int = 0) -> None:
    """Adds a selection pattern, for a use of instructions that their meanings do not show."""
    added = InstructionSet()
    added.pattern(source, result, when)
    _add(added, xlen)
