"""Roughly how many cycles an operation takes, with a custom instruction and without.

An instruction costs the cycles for which it holds the pipeline, and half of the wait for its
result: the scheduler hides some waits, and not others. Where size matters most, each costs 1.
"""

from __future__ import annotations

from typing import Final, final

from imugi.cores.model import Core, Timing
from imugi.isa.instructions import Declaration
from imugi.isa.table import InstructionSet
from imugi.isa.timing import timing_of
from imugi.support.context import PerContext

# The instructions that stand in for an operation which the processor lacks. Any other takes one.
_EXPANDED: Final = {
    **dict.fromkeys(["sext8", "sext16", "usub_sat"], 2),
    **dict.fromkeys(["rotl", "rotr", "fshl", "fshr", "abs", "ucmp", "scmp"], 3),
    **dict.fromkeys(["select", "smin", "smax", "umin", "umax"], 2),
    **dict.fromkeys(["uadd_sat", "saddo", "ssubo", "umulo", "smulo"], 4),
    **dict.fromkeys(["sadd_sat", "ssub_sat"], 7),
    **dict.fromkeys(["ctpop", "ctlz", "cttz", "bswap"], 12),
    **dict.fromkeys(["bitreverse", "mul", "mulhu", "mulhs", "mulhsu"], 30),
    **dict.fromkeys(["udiv", "sdiv", "urem", "srem"], 100),
}
_BRANCHING: Final = ("select", "smin", "smax", "umin", "umax")
_SHIFTS: Final = ("shl", "lshr", "ashr")


@final
class CyclePrices:
    def __init__(self, isa: InstructionSet, core: Core, counts_size: bool) -> None:
        self.core = core
        self.counts_size = counts_size
        self.step = self._of_timing(core.timing("alu"))  # The simplest instruction.
        self.branch = 1.0 if counts_size else self.step + core.branch_cost(0.5) / 2
        self._isa = isa
        self._known: dict[str, float] = {}

    def of_operation(self, name: str) -> float:
        """Without custom instructions. `name` is as in a meaning."""
        price = self._known.get(name)
        if price is None:
            if name in _EXPANDED and name not in _native_operations(self._isa):
                price = _EXPANDED[name] * self.step
                price += self.branch - self.step if name in _BRANCHING else 0.0
            else:
                reads = ["memory"] if name.startswith("load") else []
                kind = "shift" if name in _SHIFTS else timing_of([name], reads, [])
                price = self._of_timing(self.core.timing(kind))
            self._known[name] = price
        return price

    def of_instruction(self, declaration: Declaration) -> float:
        kind = declaration.timing or "alu"
        core = self.core
        timing = core.timing(kind, declaration.mnemonic, declaration.latency, declaration.unit)
        gap = 0 if self.counts_size else max(core.gap(kind, kind) - 1, 0)
        return self._of_timing(timing) + gap / 4

    def _of_timing(self, timing: Timing) -> float:
        if self.counts_size:
            return 1.0
        return timing.holds + max(timing.latency - timing.holds, 0) / 2


_NATIVE: Final[PerContext[dict[InstructionSet, set[str]]]] = PerContext(dict, is_cache=True)


def _native_operations(isa: InstructionSet) -> set[str]:
    """Those that are the whole meaning of a standard instruction."""
    known = _NATIVE.current
    if isa not in known:
        known[isa] = {
            value.operation
            for each in isa.declarations.values()
            if not each.is_custom
            for _, value in each.statements
            if not any([operand.operands for operand in value.operands])
        }
    return known[isa]
