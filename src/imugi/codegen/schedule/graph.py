"""The dependence graph of a region: which instructions must wait for which, and for how long."""

from __future__ import annotations

from typing import final

from imugi.codegen.schedule.timing import IssueCost
from imugi.isa.registers import FIRST_VIRTUAL, Bank, units_of
from imugi.mir.aliasing import may_alias
from imugi.mir.code import MachineInstruction
from imugi.mir.dependences import must_follow
from imugi.mir.function import MachineFunction


@final
class Task:
    """An instruction to be scheduled. `index` is its place in the order as it was."""

    def __init__(self, instruction: MachineInstruction, cost: IssueCost, index: int) -> None:
        self.instruction = instruction
        self.cost = cost
        self.index = index
        self.is_optional = False  # It is a successor's, and comes only to fill a stall.
        self.successors: list[Task] = []
        self.delays: list[int] = []  # One for each successor.
        self.predecessor_count = 0
        self.outside_ready = 0  # When the operands that come from before the region are.
        self.tail = 0  # For how long code past the region may have to wait for its result.
        self.height = 0  # The longest path from its issue to the end of the region.
        # While an order is tried:
        self.waiting = 0
        self.ready = 0

    def precede(self, later: Task, delay: int) -> None:
        self.successors.append(later)
        self.delays.append(delay)
        later.predecessor_count += 1


@final
class DependenceGraph:
    """Add tasks in their order. Edges for registers come from tables; the rest, pair by pair."""

    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        self._zero = function.target.registers.zero
        self.writers: dict[int, Task] = {}  # The last of each unit or virtual register.
        self.readers: dict[int, list[Task]] = {}  # Since then.
        self._loads: list[Task] = []
        self._stores: list[Task] = []
        self._unusual: list[Task] = []
        self._tasks: list[Task] = []
        self._last_vector: Task | None = None

    def add(self, task: Task) -> None:
        instruction = task.instruction
        declaration = instruction.declaration
        self.add_reads(task)
        for register in instruction.defs:
            if register >= FIRST_VIRTUAL:
                self.writers[register] = task
            elif register != self._zero:
                for unit in units_of(register):
                    self._overwrite(unit, task)
        if _is_unusual(instruction, self._function):
            self._order_after(task, self._tasks)
            self._unusual.append(task)
        elif self._unusual:
            self._order_after(task, self._unusual)
        if self._function.has_vectors and _is_on_vectors(instruction, self._function):
            # One unit runs them in turn, so another order could only cost registers or `vsetvli`s.
            if self._last_vector is not None:
                self._last_vector.precede(task, self._last_vector.cost.busy)
            self._last_vector = task
        if declaration.writes_memory:
            self._order_accesses(task, self._loads)
            self._order_accesses(task, self._stores)
            self._stores.append(task)
        elif declaration.reads_memory and not instruction.is_invariant:
            self._order_accesses(task, self._stores)
            self._loads.append(task)
        self._tasks.append(task)

    def add_reads(self, task: Task) -> None:
        for register in task.instruction.uses:
            if register >= FIRST_VIRTUAL:
                self._read(register, task)
            else:
                for unit in units_of(register):
                    self._read(unit, task)

    def _read(self, register: int, task: Task) -> None:
        writer = self.writers.get(register)
        if writer is not None:
            writer.precede(task, writer.cost.delay(task.cost))
        self.readers.setdefault(register, []).append(task)

    def _overwrite(self, unit: int, task: Task) -> None:
        writer = self.writers.get(unit)
        if writer is not None and writer is not task:
            writer.precede(task, 0)
        for reader in self.readers.pop(unit, []):
            if reader is not task:
                reader.precede(task, 0)
        self.writers[unit] = task

    def _order_after(self, task: Task, others: list[Task]) -> None:
        for earlier in others:
            if must_follow(self._function, task.instruction, earlier.instruction):
                is_stateful = bool(earlier.instruction.declaration.implicit_writes)
                earlier.precede(task, earlier.cost.latency if is_stateful else 0)

    def _order_accesses(self, task: Task, others: list[Task]) -> None:
        for earlier in others:
            if may_alias(self._function, earlier.instruction, task.instruction):
                earlier.precede(task, 0)


def _is_on_vectors(instruction: MachineInstruction, function: MachineFunction) -> bool:
    if instruction.vector is not None:
        return instruction.mnemonic != "LENGTH"
    return bool(instruction.defs) and function.classes[instruction.defs[0]].bank == Bank.VECTOR


def _is_unusual(instruction: MachineInstruction, function: MachineFunction) -> bool:
    """Can anything but its operands and plain memory order it?

    Float arithmetic reads the rounding mode and gathers flags, but what changes those is a barrier.
    """
    declaration = instruction.declaration
    scratch = function.target.registers.return_address
    if instruction.is_volatile or scratch in instruction.uses or scratch in instruction.defs:
        return True
    for state in declaration.implicit_reads:
        if state != "frm":
            return True
    for state in declaration.implicit_writes:
        if state != "fflags":
            return True
    return False


def measure_heights(tasks: list[Task]) -> None:
    """Each edge leads to a later task of the list, and takes at least the cycle of its issue."""
    for task in reversed(tasks):
        height = task.tail
        for index, successor in enumerate(task.successors):
            if not successor.is_optional:
                height = max(height, max(task.delays[index], 1) + successor.height)
        task.height = height
