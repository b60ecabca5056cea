"""Schedules a function, before allocation and again after it.

A region is a run of instructions that ends at one which nothing may pass, such as a call or the
branch at the end of the block. Each is first timed as it stands. Most never stall, and cost no more
than that walk. The others get a dependence graph and a list scheduler, whose order is kept if it is
faster.

Before allocation there are three more freedoms, each used only where it saves a cycle:

- A stall may be filled from the likelier successor. In SSA form, an instruction that only computes
  can run early on a path that does not need it.
- A pointer may step before the accesses through it, which then subtract the step:
  `lw x, 0(p); sw x, 0(q); addi q, q, 4` becomes `lw x, 0(p); addi q, q, 4; sw x, -4(q)`.
- Otherwise a loop's next value is made after the last use of its present one. If the two were alive
  together, each trip would end in a copy.

After allocation only reloads and copies are new, so only blocks that have those are looked at.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.opt.hoist import is_movable
from imugi.codegen.schedule.graph import DependenceGraph, Task, measure_heights
from imugi.codegen.schedule.lists import ListScheduler
from imugi.codegen.schedule.pressure import Pressure
from imugi.codegen.schedule.timing import IssueCost, Pipeline, Timings
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import COPY, FRAME_ADDRESS, MachineBlock, MachineInstruction
from imugi.mir.dependences import is_barrier
from imugi.mir.function import MachineFunction
from imugi.support.statistics import Statistic

_SCHEDULED: Final = Statistic("machine-scheduler", "Regions reordered")
_LONGEST_REGION: Final = 300
_RAREST: Final = 0.1  # The frequency of a block that is worth scheduling.
_HOT: Final = 2.0  # Here a stall costs more than saving a register does.
_LIKELY: Final = 0.4
_MOST_BORROWED: Final = 6  # A successor's first instructions.
_SPARE: Final = 1  # Registers left to the allocator, since the pressure is only an estimate.
_FORGOTTEN: Final = 100  # Cycles after which nothing is in flight.


def schedule_before_allocation(function: MachineFunction, timings: Timings) -> None:
    pressure = Pressure(function, timings.machine)
    scheduler = _RegionScheduler(function, timings, pressure)
    ends = [0] * function.block_limit
    for block in function.blocks:
        start = 0
        for predecessor in block.preds:
            start = max(start, ends[predecessor.id])
        pressure.enter(block)
        ends[block.id] = scheduler.run(block, start)
        pressure.leave(block)


def schedule_after_allocation(function: MachineFunction, timings: Timings) -> None:
    scheduler = _RegionScheduler(function, timings, None)
    end = 0
    for block in function.blocks:
        if block.frequency >= _RAREST and (block.has_copies or _has_spills(block)):
            end = scheduler.run(block, end + _FORGOTTEN)


def _has_spills(block: MachineBlock) -> bool:
    for each in block.instructions:
        if each.slot is not None and each.slot.is_spill:
            return True
    return False


@final
class _RegionScheduler:
    def __init__(
        self, function: MachineFunction, timings: Timings, pressure: Pressure | None
    ) -> None:
        self._function = function
        self._timings = timings
        self._pressure = pressure
        self._zero = timings.machine.registers.zero
        self._pipeline = Pipeline(timings.core.width)
        # By register: when its producer issued, and what that was if it is slow.
        self._issued = [0] * len(function.classes)
        self._producers: list[IssueCost | None] = [None] * len(function.classes)

    def run(self, block: MachineBlock, start: int) -> int:
        """Returns the cycle at which the block ends."""
        self._pipeline.restart(start)
        instructions = block.instructions
        first = index = 0
        while index < len(instructions):
            is_end = index == len(instructions) - 1 or index - first == _LONGEST_REGION
            if is_end or self._is_boundary(instructions[index]):
                if block.frequency >= _RAREST and self._may_gain(block, first, index):
                    index = self._reorder(block, first, index)
                self._commit(instructions, first, index)
                first = index + 1
            index += 1
        return self._pipeline.cycle

    def _is_boundary(self, instruction: MachineInstruction) -> bool:
        """Before allocation a physical register must not live longer, nor meet another."""
        if self._pressure is not None:
            for register in instruction.defs:
                if register < FIRST_VIRTUAL:
                    return True
            for register in instruction.uses:
                if register < FIRST_VIRTUAL and register != self._zero and instruction.slot is None:
                    return True
        return not instruction.declaration.is_pure and is_barrier(self._function, instruction)

    def _operands_ready(self, instruction: MachineInstruction, cost: IssueCost) -> int:
        ready = 0
        for register in instruction.uses:
            producer = self._producers[register]
            if producer is not None:
                ready = max(ready, self._issued[register] + producer.delay(cost))
        return ready

    def _commit(self, instructions: list[MachineInstruction], first: int, last: int) -> None:
        pipeline = self._pipeline
        pressure = self._pressure
        for index in range(first, last + 1):
            instruction = instructions[index]
            cost = self._timings.of(instruction)
            cycle = pipeline.earliest(cost, self._operands_ready(instruction, cost))
            if instruction.declaration is not COPY or pressure is None:  # Most are coalesced.
                pipeline.issue(cost, cycle)
            if instruction.is_call:
                pipeline.restart(cycle + _FORGOTTEN)
            for register in instruction.defs:
                self._issued[register] = cycle
                self._producers[register] = cost
            if pressure is not None:
                pressure.run(instruction, True)

    def _may_gain(self, block: MachineBlock, first: int, last: int) -> bool:
        """A quick look: does anything take longer than a cycle, here or just before?"""
        instructions = block.instructions
        if last - first < (0 if last == len(instructions) - 1 else 2):
            return False
        cycle = self._pipeline.cycle
        for index in range(first, last + 1):
            instruction = instructions[index]
            cost = self._timings.of(instruction)
            if cost.latency > cost.holds or cost.gaps or self._timings.core.width > 1:
                return True
            if self._operands_ready(instruction, cost) > cycle + index - first:
                return True
        return False

    def _reorder(self, block: MachineBlock, first: int, end: int) -> int:
        """Returns where the instruction at `end` then is."""
        instructions = block.instructions
        tasks = [self._task(instructions[index], index) for index in range(first, end + 1)]
        last = tasks.pop()
        self._note_tails(tasks, last)
        before, stalls, peaks = self._time_as_it_is(tasks, last)
        if not stalls:
            return end
        graph = DependenceGraph(self._function)
        for task in tasks:
            graph.add(task)
        steps = self._keep_carried_values_apart(tasks, graph)
        graph.add_reads(last)
        lender = self._lender(block) if end == len(instructions) - 1 else None
        if lender is not None:
            self._borrow(lender, tasks, last, graph)
        measure_heights(tasks)
        scheduler = ListScheduler(tasks, last, self._pipeline, self._pressure)
        scheduler.limits = self._limits(block, peaks)
        scheduler.width = self._timings.core.width
        schedule = scheduler.best()
        borrowed = [task.instruction for task in schedule.order if task.is_optional]
        if schedule.end - len(borrowed) >= before or (borrowed and schedule.end > before):
            return end
        _SCHEDULED.add()
        order = [task.instruction for task in schedule.order]
        instructions[first:end] = order
        for step in steps:
            _rebase_after(step, order)
        if lender is not None and borrowed:
            lender.instructions[:] = [each for each in lender.instructions if each not in borrowed]
            for each in borrowed:
                each.location = None
        return end + len(borrowed)

    def _task(self, instruction: MachineInstruction, index: int) -> Task:
        return Task(instruction, self._timings.of(instruction), index)

    def _note_tails(self, tasks: list[Task], last: Task) -> None:
        """A result that nothing here reads is taken to be read soon after the region."""
        read = set(last.instruction.uses)
        for task in reversed(tasks):
            instruction = task.instruction
            if task.cost.latency > 2 and instruction.defs and instruction.defs[0] not in read:
                task.tail = task.cost.latency - 1
            read.update(instruction.uses)

    def _time_as_it_is(self, tasks: list[Task], last: Task) -> tuple[int, int, list[int]]:
        """Its end, its stalls and each bank's peak pressure. Also fills in `outside_ready`."""
        pipeline = self._pipeline.copy()
        pressure = self._pressure
        peaks = [] if pressure is None else pressure.live.copy()
        writers: dict[int, Task] = {}
        end = stalls = 0
        for task in [*tasks, last]:
            ready = 0
            for register in task.instruction.uses:
                writer = writers.get(register)
                producer = self._producers[register]
                if writer is not None:
                    ready = max(ready, writer.ready + writer.cost.delay(task.cost))
                elif producer is not None:
                    outside = self._issued[register] + producer.delay(task.cost)
                    task.outside_ready = max(task.outside_ready, outside)
            task.ready = pipeline.earliest(task.cost, max(ready, task.outside_ready))
            end = max(end, task.ready + task.tail)
            stalls += (end if task is last else task.ready) - pipeline.cycle
            pipeline.issue(task.cost, task.ready)
            for register in task.instruction.defs:
                writers[register] = task
        if pressure is not None and stalls:
            for task in tasks:
                pressure.run(task.instruction, False)
                for bank in range(len(peaks)):
                    peaks[bank] = max(peaks[bank], pressure.live[bank])
            for task in reversed(tasks):
                pressure.undo(task.instruction)
        return end, stalls, peaks

    def _limits(self, block: MachineBlock, peaks: list[int]) -> list[int]:
        pressure = self._pressure
        if pressure is None:
            return []
        free = pressure.available if block.frequency >= _HOT else pressure.unsaved
        limits = [count - _SPARE + pressure.idle(bank) for bank, count in enumerate(free)]
        return [max(limit, peak) for limit, peak in zip(limits, peaks)]

    def _keep_carried_values_apart(
        self, tasks: list[Task], graph: DependenceGraph
    ) -> list[MachineInstruction]:
        """Returns the steps of pointers that are free to pass accesses."""
        steps: list[MachineInstruction] = []
        pressure = self._pressure
        if pressure is None:
            return steps
        for task in tasks:
            instruction = task.instruction
            old = pressure.carried[instruction.defs[0]] if instruction.defs else 0
            if not old:
                continue
            readers = graph.readers.get(old, [])
            is_step = self._can_pass_accesses(instruction, old, readers)
            if is_step:
                steps.append(instruction)
            for reader in readers:
                if reader.index < task.index:
                    if not (is_step and reader.instruction.is_access_at(old)):
                        reader.precede(task, 0)
        return steps

    def _can_pass_accesses(self, step: MachineInstruction, old: int, readers: list[Task]) -> bool:
        """Does it add a number to `old`, which each access through `old` could subtract again?"""
        if step.declaration is not self._timings.machine.add_immediate or step.uses != [old]:
            return False
        for reader in readers:
            access = reader.instruction
            field = access.declaration.immediate
            if field is not None and access.is_access_at(old):
                if not field.fits(access.immediate - step.immediate):
                    return False
        return step.symbol is None and step.slot is None

    def _lender(self, block: MachineBlock) -> MachineBlock | None:
        if self._pressure is None or not block.instructions[-1].declaration.is_branch:
            return None
        one, other = block.succs
        likelier = one if one.frequency > other.frequency else other
        is_worthy = likelier.frequency >= _LIKELY * block.frequency and likelier.loop is block.loop
        return likelier if is_worthy and len(likelier.preds) == 1 and not likelier.phis else None

    def _borrow(
        self, lender: MachineBlock, tasks: list[Task], last: Task, graph: DependenceGraph
    ) -> None:
        """Adds, as optional tasks, those of its first instructions that could run here."""
        pressure = self._pressure
        assert pressure is not None
        staying = set(last.instruction.defs)
        for instruction in lender.instructions[:_MOST_BORROWED]:
            if instruction.is_call:
                break
            cost = self._timings.of(instruction)
            if (
                is_movable(instruction, self._zero)
                and instruction.declaration is not FRAME_ADDRESS
                and not instruction.declaration.reads_memory
                and not instruction.declaration.implicit_writes
                and cost.holds == cost.busy == 1
                and instruction.vector is None
                and staying.isdisjoint(instruction.uses)
                and not pressure.carried[instruction.defs[0]]
            ):
                task = Task(instruction, cost, last.index + len(tasks))
                task.is_optional = True
                task.outside_ready = self._operands_ready(instruction, cost)
                graph.add(task)
                tasks.append(task)
            else:
                staying.update(instruction.defs)


def _rebase_after(step: MachineInstruction, order: list[MachineInstruction]) -> None:
    old = step.uses[0]
    for index in range(order.index(step) + 1, len(order)):
        access = order[index]
        if access.is_access_at(old):
            access.uses[-1] = step.defs[0]
            access.immediate -= step.immediate
