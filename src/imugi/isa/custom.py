"""What plug-ins add to whichever target is chosen: instructions, patterns, state and loops."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Final, final

from imugi.isa.encoding import Encoding
from imugi.isa.instructions import Declaration
from imugi.isa.table import InstructionSet, check_apart
from imugi.support.context import PerContext
from imugi.support.errors import DeclarationError, InputError

MOST_STATE: Final = 128
MOST_LOOPS: Final = 4
MOST_SCRATCH: Final = 16
_GO_BETWEENS: Final = ("imugi.isa.custom", "imugi.support.arguments")


@final
class HardwareLoop:
    """`start`, `end` and `count` name state. See `hardware_loop` for the rest."""

    def __init__(
        self, start: str, end: str, count: str, shortest: int, aligned: bool, select: bool
    ) -> None:
        self.start = start
        self.end = end
        self.count = count
        self.shortest = shortest
        self.is_aligned = aligned
        self.is_selected = select


# Each addition, with the register width that it is for, or 0.
_ADDED: Final[PerContext[list[tuple[int, InstructionSet]]]] = PerContext(list)
_STATE: Final[PerContext[dict[str, int | None]]] = PerContext(dict)
_SCRATCH: Final[PerContext[list[str]]] = PerContext(list)
_LOOPS: Final[PerContext[list[HardwareLoop]]] = PerContext(list)


def custom_instructions(xlen: int) -> InstructionSet:
    """All that has been added so far for registers of this width."""
    found = InstructionSet()
    for width, added in _ADDED.current:
        if width in (0, xlen):
            for declaration in added.declarations.values():
                found.add(declaration)
            found.patterns += added.patterns
    return found


def declared_state() -> dict[str, int | None]:
    """Each name, with the number of the CSR that shows it."""
    return _STATE.current


def scratch_state() -> list[str]:
    """That which the compiler may use for its own ends. No call preserves it."""
    return _SCRATCH.current


def is_read_only(csr: int) -> bool:
    return csr >> 10 == 3


def declared_loops() -> list[HardwareLoop]:
    """The innermost first."""
    return _LOOPS.current


def loop_state() -> list[str]:
    """The start, the end and the count of each loop."""
    return [name for each in _LOOPS.current for name in (each.start, each.end, each.count)]


def _rivals(xlen: int) -> list[Declaration]:
    """Those that could be in one target with a new one."""
    if xlen not in (0, 32, 64):
        raise DeclarationError(f"xlen={xlen} is neither 32 nor 64")
    return [
        declaration
        for width, added in _ADDED.current
        if not xlen or width in (0, xlen)
        for declaration in added.declarations.values()
    ]


def add_custom(declaration: Declaration, xlen: int) -> None:
    for each in _rivals(xlen):
        check_apart(each, declaration)
    declaration.is_custom = True
    added = InstructionSet()
    added.add(declaration)
    _ADDED.current.append((xlen, added))


def instruction(
    syntax: str,
    encoding: Encoding,
    does: str = "",
    *,
    xlen: int = 0,
    latency: int = 0,
    unit: str = "",
    tables: Mapping[str, Sequence[int]] | None = None,
    stands_for: str = "",
) -> None:
    """Adds an instruction to every target, or to those whose registers have `xlen` bits."""
    from imugi.isa.idioms import idiom_of
    from imugi.isa.soundness import check_declaration, check_syntax, is_for_patterns

    if latency < 0:
        raise DeclarationError(f"latency={latency} is not a number of cycles")
    import re

    does = re.sub("#.*", "", does)
    lists = {name: list(table) for name, table in (tables or {}).items()}
    named = [each for each in dict.fromkeys(re.findall(r"\w+", does)) if each in _STATE.current]
    try:
        check_syntax(syntax, lists, list(_STATE.current))
        declaration = Declaration(
            syntax, encoding, does, stands_for=stands_for, tables=lists, state=named
        )
        check_declaration(declaration, _rivals(xlen), xlen)
    except InputError as error:
        raise DeclarationError(error.message, detail=error.detail) from None
    declaration.latency = latency
    declaration.unit = unit
    if declaration.timing not in ("load", "store", "branch", "jump"):
        declaration.timing = "custom"
    declaration.idiom = idiom_of(declaration)
    if not is_for_patterns(declaration):
        declaration.statements = []
    declaration.origin = _caller()
    add_custom(declaration, xlen)


def _caller() -> str:
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def pattern(source: str, result: str, when: str = "", *, xlen: int = 0) -> None:
    """Adds a selection pattern, for a use of instructions that their meanings do not show."""
    _rivals(xlen)  # For its error.
    added = InstructionSet()
    try:
        added.pattern(source, result, when)
    except InputError as error:
        raise DeclarationError(error.message, detail=error.detail) from None
    added.patterns[0].origin = _caller()
    _ADDED.current.append((xlen, added))


def state(name: str, *, csr: int | None = None, scratch: bool = False) -> None:
    """Adds a register of `XLEN` bits, 0 at reset, that later meanings may read and set by name.

    If it is `scratch`, it is the compiler's to use, and the program cannot count on its value.
    """
    from imugi.isa.csrs import csr_numbers
    from imugi.isa.soundness import name_fault

    known = _STATE.current
    cause = name_fault(name) or ("it is declared already" if name in known else "")
    if len(known) == MOST_STATE:
        cause = f"there may be at most {MOST_STATE} registers of state"
    elif scratch and len(_SCRATCH.current) == MOST_SCRATCH:
        cause = f"there may be at most {MOST_SCRATCH} registers of scratch state"
    elif csr is not None and not 0 <= csr < 4096:
        cause = f"csr={csr:#x} does not fit in 12 bits"
    elif csr is not None:
        owners = [each for each, number in csr_numbers().items() if number == csr]
        owners += [each for each, other in known.items() if other == csr]
        cause = f"CSR {csr:#x} is '{owners[0]}' already" if owners else cause
    if cause:
        raise DeclarationError(f"state '{name}': {cause}")
    known[name] = csr
    if scratch:
        _SCRATCH.current.append(name)


def hardware_loop(
    start: str,
    end: str,
    count: str,
    *,
    shortest: int = 1,
    aligned: bool = False,
    select: bool = True,
) -> None:
    """Has the processor repeat the code from `start` up to `end`, `count` times. All are state.

    The body has at least `shortest` instructions. If `aligned`, they and the instruction that sets
    the loop up must lie at multiples of four bytes. With `select=False`, it is only for assembly.
    """
    loops = _LOOPS.current
    taken = loop_state()
    for name in (start, end, count):
        if name not in _STATE.current:
            raise DeclarationError(f"hardware loop: declare '{name}' first, with state('{name}')")
        if name in taken:
            raise DeclarationError(f"hardware loop: state '{name}' has a job already")
        taken.append(name)
    if len(loops) == MOST_LOOPS:
        raise DeclarationError(f"there may be at most {MOST_LOOPS} hardware loops")
    if not 1 <= shortest <= 16:
        raise DeclarationError(f"hardware loop: shortest={shortest} is not from 1 to 16")
    loops.append(HardwareLoop(start, end, count, shortest, aligned, select))
