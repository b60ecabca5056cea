"""What a core is: how long an in-order processor takes over each class of instruction.

The scheduler, the cost of a branch or a select, and the cycle counter all read this one model. In
it, instructions issue in order, up to `width` in a cycle. One issues when

- its operands are ready: `latency` cycles after their producer issued, less what a bypass saves;
- a copy of its unit is free: a pipelined unit takes one a cycle, any other one at a time;
- it is far enough behind any class of instruction that the core keeps apart from it; and
- nothing holds the pipeline: a blocking instruction, a branch, or a cache miss.

With `load=3`, `lw a0, 0(a1)` issues at cycle 0 and `addi a0, a0, 1` at cycle 3, so two independent
instructions fit between them for nothing.
"""

from __future__ import annotations

from typing import Final, final

from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

# Each timing class, with the latency and the unit that it has unless a core says otherwise.
CLASSES: Final = {
    "alu": (1, "alu"),
    "shift": (1, "alu"),
    "multiply": (3, "multiplier"),
    "divide": (33, "divider"),
    "load": (2, "memory"),
    "store": (1, "memory"),
    "branch": (1, "branch"),
    "jump": (1, "branch"),
    "atomic": (2, "memory"),
    "csr": (1, "alu"),
    "fadd": (4, "float"),
    "fmul": (4, "float"),
    "fma": (5, "float"),
    "fdiv": (20, "float-divider"),
    "fsqrt": (20, "float-divider"),
    "fcvt": (2, "float"),
    "fmove": (2, "float"),
    "fcmp": (2, "float"),
    "custom": (1, "custom"),
}
PREDICTORS: Final = ("none", "static", "dynamic")
BLOCKING: Final = "blocking"  # As a custom instruction's unit: it holds the whole pipeline.
_MOST_CYCLES: Final = 10_000
_WIDEST: Final = 8


def _checked(name: str, value: int, least: int, most: int = _MOST_CYCLES) -> int:
    if not least <= value <= most:
        raise InputError(f"{name}={value} is not between {least} and {most}")
    return value


@final
class Timing:
    """The result is ready after `latency` cycles. Past 1, nothing issues for `holds` cycles."""

    def __init__(self, latency: int, unit: str = "", holds: int = 1) -> None:
        self.latency = _checked("latency", latency, 1)
        self.unit = unit
        self.holds = _checked("holds", holds, 1)

    def __repr__(self) -> str:
        return f"Timing({self.latency}, {self.unit!r}, holds={self.holds})"


def blocking(cycles: int) -> Timing:
    """An instruction that has the whole pipeline to itself until it is done."""
    return Timing(cycles, "", cycles)


@final
class FunctionalUnit:
    """A part of a core that runs instructions. If not `pipelined`, a copy takes one at a time."""

    def __init__(self, copies: int = 1, pipelined: bool = True) -> None:
        self.copies = _checked("copies", copies, 1, _WIDEST)
        self.pipelined = pipelined


_ONE_PIPELINED: Final = FunctionalUnit()


@final
class Cache:
    """Sizes are in bytes. A miss holds the pipeline, and evicts the least recently used line."""

    def __init__(
        self, size: int, *, miss: int, line: int = 64, ways: int = 1, write_allocate: bool = True
    ) -> None:
        self.size = _checked("size", size, 4, 1 << 26)
        self.miss = _checked("miss", miss, 0)
        self.line = _checked("line", line, 4, 4096)
        self.ways = _checked("ways", ways, 1, 64)
        self.write_allocate = write_allocate  # If not, a store never misses and fills no line.
        self.sets = size // (line * ways)
        if self.sets * line * ways != size or self.sets.bit_count() + line.bit_count() != 2:
            raise InputError("a cache's line, and its size / (line * ways), must be powers of two")


@final
class VectorUnit:
    """It runs one instruction at a time, and `width` bits of it a cycle; by default, a register.

    A scalar result is ready `latency` cycles after that, and a reduction takes `reduction` more.
    The others are the cycles for each element, of the instructions that take one at a time.
    """

    def __init__(
        self,
        width: int = 0,
        *,
        latency: int = 2,
        reduction: int = 8,
        access: int = 1,
        divide: int = 4,
        float_divide: int = 2,
        ordered_sum: int = 4,
    ) -> None:
        self.width = _checked("width", width, 0, 1 << 16)
        self.latency = _checked("latency", latency, 0)
        self.reduction = _checked("reduction", reduction, 0)
        self.access = _checked("access", access, 1)
        self.divide = _checked("divide", divide, 1)
        self.float_divide = _checked("float_divide", float_divide, 1)
        self.ordered_sum = _checked("ordered_sum", ordered_sum, 1)


@final
class Core:
    """`docs/cores.md` explains each keyword. Those left over in `classes` name timing classes."""

    def __init__(
        self,
        name: str,
        *,
        width: int = 1,
        units: dict[str, FunctionalUnit] | None = None,
        single: dict[str, int] | None = None,
        instructions: dict[str, int | Timing] | None = None,
        bypasses: dict[str, int] | None = None,
        gaps: dict[str, int] | None = None,
        predictor: str = "none",
        taken_branch: int = 0,
        mispredict: int | None = None,
        indirect_jump: int | None = None,
        store_to_load: int = 0,
        waits_for_custom: bool = False,
        instruction_cache: Cache | None = None,
        data_cache: Cache | None = None,
        vector: VectorUnit | None = None,
        **classes: int | Timing,
    ) -> None:
        self.name = name
        self.width = _checked("width", width, 1, _WIDEST)
        if predictor not in PREDICTORS:
            raise InputError(f"predictor='{predictor}' is none of {', '.join(PREDICTORS)}")
        self.predictor = predictor
        # Cycles lost to a jump or a branch that is rightly predicted taken, to a wrong prediction,
        # and to a jump through a register whose target was not predicted.
        self.taken_branch = _checked("taken_branch", taken_branch, 0)
        self.mispredict = _checked("mispredict", _given(mispredict, taken_branch), 0)
        self.indirect_jump = _checked("indirect_jump", _given(indirect_jump, self.mispredict), 0)
        self.store_to_load = _checked("store_to_load", store_to_load, 0)
        self.waits_for_custom = waits_for_custom
        self.instruction_cache = instruction_cache
        self.data_cache = data_cache
        self.vector = vector or VectorUnit()
        self._units = {
            "alu": FunctionalUnit(width),
            "divider": FunctionalUnit(1, False),
            "float-divider": FunctionalUnit(1, False),
        }
        self._units.update(units or {})
        self._classes = {kind: Timing(usual[0], usual[1]) for kind, usual in CLASSES.items()}
        for kind, given in classes.items():
            self._classes[kind] = _filled(given, self._classes[_known_class(kind)])
        self._single = {
            kind: _filled(cycles, self._classes[_known_class(kind)])
            for kind, cycles in (single or {}).items()
        }
        self._instructions = {
            mnemonic: given if isinstance(given, Timing) else _checked(names, given, 1)
            for names, given in (instructions or {}).items()
            for mnemonic in names.split()
        }
        self._bypasses = _by_pair(bypasses or {})
        self._gaps = _by_pair(gaps or {})

    def timing(self, kind: str, mnemonic: str = "", latency: int = 0, unit: str = "") -> Timing:
        """Of an instruction of that class. `latency` and `unit` are those that it declares."""
        found = self._classes[kind]
        if kind in self._single and mnemonic.endswith((".s", ".h")):
            found = self._single[kind]
        if mnemonic in self._instructions:
            return _filled(self._instructions[mnemonic], found)
        if not latency and not unit:
            return found
        if kind == "custom" or not latency:  # The core's interface to its units takes this long.
            latency = max(latency, found.latency)
        if unit == BLOCKING:
            return Timing(latency, found.unit, latency)
        waited = max(latency - found.latency, 0) if self.waits_for_custom else 0
        return Timing(latency, unit or found.unit, min(found.holds + waited, _MOST_CYCLES))

    def latency(self, kind: str) -> int:
        """Of the usual instruction of that class."""
        return self._classes[kind].latency

    def bypass(self, producer: str, consumer: str) -> int:
        """By how many cycles an instruction of class `consumer` may issue early."""
        return self._bypasses.get((producer, consumer), 0)

    def gap(self, earlier: str, later: str) -> int:
        """The fewest cycles between the issue of the two classes, even with no operand shared."""
        return self._gaps.get((earlier, later), 0)

    def unit(self, name: str) -> FunctionalUnit:
        return self._units.get(name, _ONE_PIPELINED)

    def busy(self, timing: Timing) -> int:
        """For how many cycles the instruction keeps its copy of its unit."""
        return 1 if self.unit(timing.unit).pipelined else timing.latency

    def branch_cost(self, taken: float, is_backward: bool = False) -> float:
        """The cycles lost on average to a branch that is taken with that probability, at random."""
        if self.predictor == "dynamic":
            guesses_taken = taken > 0.5
        else:
            guesses_taken = is_backward and self.predictor == "static"
        if guesses_taken:
            return taken * self.taken_branch + (1 - taken) * self.mispredict
        return taken * self.mispredict

    def __repr__(self) -> str:
        return f"<core {self.name}>"


def _given(value: int | None, default: int) -> int:
    return default if value is None else value


def _known_class(kind: str) -> str:
    if kind not in CLASSES:
        hint = did_you_mean(kind, list(CLASSES))
        raise InputError(f"'{kind}' is no timing class or property of a core{hint}")
    return kind


def _filled(given: int | Timing, usual: Timing) -> Timing:
    if isinstance(given, int):
        return Timing(given, usual.unit)
    return Timing(given.latency, given.unit or usual.unit, given.holds)


def _by_pair(routes: dict[str, int]) -> dict[tuple[str, str], int]:
    table: dict[tuple[str, str], int] = {}
    for route, cycles in routes.items():
        earlier, _, later = route.partition("->")
        if not (earlier.strip() and later.strip()):
            raise InputError(f"'{route}' is not of the form 'load multiply -> alu branch'")
        for first in earlier.split():
            for second in later.split():
                table[_known_class(first), _known_class(second)] = _checked(route, cycles, 0, 255)
    return table
