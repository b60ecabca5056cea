"""A core's declaration in the form that the scheduler reads, and a pipeline to try orders on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.machine import Machine
from imugi.cores.model import CLASSES, Core
from imugi.isa.instructions import Declaration
from imugi.mir.code import ADDRESS, CONSTANT, MachineInstruction
from imugi.support.context import PerContext

if TYPE_CHECKING:
    from imugi.mir.vectors import VectorState

_CLASS_NAMES: Final = list(CLASSES)
_LONG_AGO: Final = -1000


@final
class IssueCost:
    """What one kind of instruction takes of a core. Classes and units are numbered."""

    def __init__(self, kind: int, latency: int, holds: int) -> None:
        self.kind = kind
        self.latency = latency
        self.holds = holds  # Past 1, nothing else issues for this many cycles.
        self.units: list[int] = []  # The copies of its unit; none if it never waits for one.
        self.busy = 1
        self.gaps: list[tuple[int, int]] = []  # The classes that it must be so far behind.
        self.bypasses: list[int] | None = None  # By the class of the consumer.

    def delay(self, consumer: IssueCost) -> int:
        """From its issue to that of an instruction which reads its result."""
        bypasses = self.bypasses
        return self.latency if bypasses is None else self.latency - bypasses[consumer.kind]


@final
class Timings:
    def __init__(self, machine: Machine, core: Core) -> None:
        self.machine = machine
        self.core = core
        self.unit_count = 0
        self._units: dict[str, list[int]] = {}
        self._costs: dict[Declaration, IssueCost] = {}
        self._sequences: dict[int, IssueCost] = {}
        self._vector_costs: dict[object, IssueCost] = {}

    def of(self, instruction: MachineInstruction) -> IssueCost:
        declaration = instruction.declaration
        if declaration is CONSTANT:
            return self._sequence(self.machine.constant_cost(instruction.immediate))
        if declaration is ADDRESS:
            return self._sequence(2)
        if instruction.vector is not None:
            return self._of_vector(instruction.vector)
        cost = self._costs.get(declaration)
        if cost is None:
            cost = self._costs[declaration] = self._cost_of(declaration)
        return cost

    def _of_vector(self, state: VectorState) -> IssueCost:
        if state.opcode.sets_type:
            return self._sequence(1)
        key = state.key
        cost = self._vector_costs.get(key)
        if cost is None:
            from imugi.codegen.vector.passes.timing import vector_cycles

            assert self.machine.vector_shapes is not None
            cycles = vector_cycles(state, self.core, self.machine.vector_shapes.least_vlen)
            latency = cycles + (0 if state.opcode.has_vector_result else self.core.vector.latency)
            cost = self._vector_costs[key] = IssueCost(_CLASS_NAMES.index("alu"), latency, 1)
            cost.busy = cycles
            cost.units = self._copies_of("vector unit", 1)
        return cost

    def _copies_of(self, unit: str, copies: int) -> list[int]:
        if unit not in self._units:
            self._units[unit] = list(range(self.unit_count, self.unit_count + copies))
            self.unit_count += copies
        return self._units[unit]

    def _sequence(self, length: int) -> IssueCost:
        """Of a pseudo-instruction that becomes so many, each reading the one before."""
        cost = self._sequences.get(length)
        if cost is None:
            cost = self._sequences[length] = IssueCost(_CLASS_NAMES.index("alu"), length, length)
        return cost

    def _cost_of(self, declaration: Declaration) -> IssueCost:
        core = self.core
        kind = declaration.timing or "alu"
        timing = core.timing(kind, declaration.mnemonic, declaration.latency, declaration.unit)
        cost = IssueCost(_CLASS_NAMES.index(kind), timing.latency, timing.holds)
        cost.busy = core.busy(timing)
        copies = core.unit(timing.unit).copies
        if cost.busy > 1 or copies < core.width:
            cost.units = self._copies_of(timing.unit, copies)
        gaps = [core.gap(earlier, kind) for earlier in _CLASS_NAMES]
        cost.gaps = [(earlier, gap) for earlier, gap in enumerate(gaps) if gap]
        bypasses = [core.bypass(kind, consumer) for consumer in _CLASS_NAMES]
        cost.bypasses = bypasses if any(bypasses) else None
        return cost


_TIMINGS: Final[PerContext[dict[tuple[Machine, Core], Timings]]] = PerContext(dict, is_cache=True)


def timings_for(machine: Machine, core: Core) -> Timings:
    known = _TIMINGS.current
    if (machine, core) not in known:
        known[machine, core] = Timings(machine, core)
    return known[machine, core]


@final
class Pipeline:
    """The state of an in-order core: `cycle` is the first in which something can still issue."""

    def __init__(self, width: int) -> None:
        self.cycle = 0
        self._width = width
        self._issued = 0  # In this cycle.
        self._free_at: dict[int, int] = {}  # By unit.
        self._last = [_LONG_AGO] * len(_CLASS_NAMES)  # When each class last issued.

    def copy(self) -> Pipeline:
        made = Pipeline(self._width)
        made.cycle = self.cycle
        made._issued = self._issued
        made._free_at = self._free_at.copy()
        made._last = self._last.copy()
        return made

    def restart(self, cycle: int) -> None:
        """At the top of a block, where the units' past is not known."""
        self.cycle = cycle
        self._issued = 0
        self._free_at.clear()
        self._last = [_LONG_AGO] * len(_CLASS_NAMES)

    def earliest(self, cost: IssueCost, operands_ready: int) -> int:
        cycle = max(self.cycle, operands_ready)
        if cost.units:
            cycle = max(cycle, self._free_at.get(self._first_free(cost), 0))
        for earlier, gap in cost.gaps:
            cycle = max(cycle, self._last[earlier] + gap)
        return cycle

    def issue(self, cost: IssueCost, cycle: int) -> None:
        if cost.units:
            self._free_at[self._first_free(cost)] = cycle + cost.busy
        self._last[cost.kind] = cycle
        self._issued = self._issued + 1 if cycle == self.cycle else 1
        self.cycle = cycle
        if self._issued == self._width or cost.holds > 1:
            self.cycle += cost.holds
            self._issued = 0

    def _first_free(self, cost: IssueCost) -> int:
        best = cost.units[0]
        for unit in cost.units:
            if self._free_at.get(unit, 0) < self._free_at.get(best, 0):
                best = unit
        return best
