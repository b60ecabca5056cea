"""Dependence analysis."""

from __future__ import annotations

from imugi.analysis.loops import dependence, forest
from imugi.api import core
from imugi.api.checks import value_in
from imugi.api.functions import Function
from imugi.api.handles import Row, unwrap
from imugi.api.instructions import Instruction
from imugi.api.loops import Loop, LoopAnalysis


class Dependence:
    """The trips on which a second access may touch a byte that a first one touches."""

    __slots__ = ("_ir", "_loops")

    def __init__(self, found: dependence.Dependence, loops: list[Loop]) -> None:
        self._ir = found
        self._loops = loops

    @property
    def loops(self) -> list[Loop]:
        """The loops of the nest that hold both, outermost first."""
        return Row(self._loops)

    @property
    def directions(self) -> list[str]:
        """Each direction vector that may occur, such as `"<="`, with a character for each loop.

        `<` says that the second runs on a later trip, `=` on the same, and `>` on an earlier one.
        """
        return Row(self._ir.directions)

    @property
    def distances(self) -> list[int | None]:
        """For each loop, the second's trip less the first's, if that is a constant."""
        return Row([self._ir.distance(level) for level in range(len(self._loops))])

    @property
    def is_confused(self) -> bool:
        """Whether the addresses could not be compared, so that every direction is listed."""
        return self._ir.is_confused

    def is_carried_by(self, loop: Loop) -> bool:
        """Whether they may meet on different trips of this loop, but the same of those outside.

        A loop around the nest raises `ValueError`, since only one run of the nest was examined.
        """
        header = unwrap(loop, forest.Loop).header
        for level, each in enumerate(self._ir.loops):
            if each.header is header:
                return self._ir.is_carried_by(level)
        nest = self._ir.loops[0]
        if loop.function._ir is not nest.function or not nest.contains(header):
            raise ValueError(f"{loop!r} is outside the nest that was given to `between`")
        return False

    def __repr__(self) -> str:
        return f"<dependence: {self._ir.spell()}>"


class Dependences(LoopAnalysis):
    """Which loads and stores in loops may touch the same memory, and how many trips apart.

    Run `mem2reg`, `loop-simplify` and `loop-rotate` first. It speaks only of addresses, so calls
    and the order of volatile or atomic accesses are for you to check.
    """

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._nests: dict[forest.Loop, dependence.Dependences] = {}

    def between(self, first: Instruction, second: Instruction, nest: Loop) -> Dependence | None:
        """How two accesses, or one and itself, meet in one run of `nest`. `None` if they never do.

        At most 7 loops of the nest may hold both.
        """
        outermost = self._loop(nest)
        accesses = [unwrap(each, core.Instruction) for each in (first, second)]
        for each in accesses:
            value_in(outermost.function, each)
            if not core.Is.LOAD_OR_STORE[each.opcode] or not outermost.contains(each.block):
                raise ValueError(f"expected a load or a store in {nest!r}, not `{each!r}`")
        if outermost not in self._nests:
            self._nests[outermost] = dependence.Dependences(outermost)
        found = self._nests[outermost].between(accesses[0], accesses[1])
        return found and Dependence(found, self._handles(found.loops, nest))
