"""Where everything lies in a function's frame.

From the stack pointer on entry, downwards: variadic arguments, saved registers, the stack guard,
locals from large to small, spills, and outgoing arguments. So what is used most is nearest to the
stack pointer, where offsets are short. With a guard, the locals are in the protector's order.

A large frame is made in two steps: the first saves the return address, which is then the scratch
register for the second and for far offsets. `vector_area.py` adds the slots of scalable vectors.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.frame import clic, hardening, saving
from imugi.codegen.frame.hardening import ShadowStack
from imugi.codegen.frame.lists import SavedList, saved_list
from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.machine import Machine
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Slot
from imugi.support.bits import align_up
from imugi.support.errors import InputError
from imugi.support.trace import channel

if TYPE_CHECKING:
    from imugi.codegen.frame.vector_area import VectorArea

_TRACE: Final = channel("prologepilog")


def _nearness(slot: Slot) -> tuple[bool, int]:
    return slot.is_spill, -slot.size


def _use_counts(function: MachineFunction) -> dict[Slot | None, int]:
    counts: dict[Slot | None, int] = {}
    for block in function.blocks:
        for each in block.instructions:
            counts[each.slot] = counts.get(each.slot, 0) + 1
    return counts


@final
class FrameLayout:
    """Making one sets the offsets of the function's slots, its `saved` and its `frame_size`."""

    def __init__(self, function: MachineFunction, machine: Machine, needs: FrameNeeds) -> None:
        self.function = function
        self.machine = machine
        self.needs = needs
        self.scratch = machine.registers.return_address
        self.probe_step = hardening.probe_step(function.source)
        self.shadow_stack = ShadowStack.NONE
        self.status_offset = 0  # Where a handler keeps `fcsr`, if it does.
        self.trap_offset = 0  # And `mcause` and `mepc`.
        self.first_step = 0
        self.listed: SavedList | None = None
        self.vectors: VectorArea | None = None
        if not function.source.has_attribute("naked"):
            if machine.target.vectors is not None:
                from imugi.codegen.frame.vector_area import vector_area

                self.vectors = vector_area(function, machine, needs)
            elif function.vector_duty:
                saving.check_vectors_are_left_alone(function)
            self._lay_out(self._registers_to_save())
        elif needs.slots:
            raise InputError("a naked function has no frame, but this one needs the stack")

    def _registers_to_save(self) -> list[int]:
        function = self.function
        machine = self.machine
        needs = self.needs
        others = saving.registers_to_save(function, machine, needs)
        if self.vectors is not None:
            others = self.vectors.find_spare(others)
        size = function.outgoing.size + sum(
            [each.size + each.alignment + abs(each.offset) for each in function.slots]
        )
        size += max(32 * machine.word_size, 8 * len(others) + function.varargs_size + 32)
        needs_scratch = (
            needs.has_calls
            or needs.has_far_jumps
            or needs.has_far_access
            or self.vectors is not None
            or size > self._largest_step()
            or function.has_frame_pointer
            or needs.is_written[self.scratch]
            or saving.saves_float_status(function, machine, needs)
            or clic.is_preemptible(function)
        )
        if needs_scratch:
            self.shadow_stack = hardening.shadow_stack_of(function.source, machine.target)
        return [self.scratch, *others] if needs_scratch else others

    def _largest_step(self) -> int:
        highest = self.machine.offsets.highest
        return min(highest, self.probe_step or highest)

    def _check_fixed_jobs(self, saved: list[int]) -> None:
        function = self.function
        registers = self.machine.registers
        if function.has_dynamic_stack and self.needs.is_written[registers.frame_pointer]:
            name = registers.names[registers.frame_pointer]
            raise InputError(f"{name} is the frame pointer here, so cannot be used")
        for register, job, is_needed in [
            (self.scratch, "return address", self.scratch in saved),
            (registers.stack_pointer, "stack pointer", function.frame_size != 0),
            (registers.frame_pointer, "frame pointer", function.has_frame_pointer),
        ]:
            if is_needed and register in self.machine.target.reserved:
                name = registers.names[register]
                raise InputError(f"register {name} is reserved, but is needed as the {job}")

    def _first_below_vectors(self, slots: list[Slot]) -> int:
        guard = self.function.guard
        if self.function.has_dynamic_stack:
            return len(slots)
        if guard is None:
            return 0
        is_lower = [each.is_spill or each.index < guard.index for each in slots]
        return [*is_lower, True].index(True)

    def _lay_out(self, saved: list[int]) -> None:
        function = self.function
        machine = self.machine
        alignment = machine.convention.stack_alignment
        depth = function.varargs_size
        if machine.has_push or machine.target.has_save_routines:
            self.listed = saved_list(function, machine, self.needs, saved)
        listed = self.listed
        if listed is not None:
            function.saved += zip(listed.registers, listed.offsets)
            saved = [each for each in saved if each not in listed.registers]
            depth = listed.depth
        for register in saved:
            size = saving.saved_class(function, machine, register).size
            depth = align_up(depth + size, min(size, alignment))
            function.saved.append((register, -depth))
        if clic.is_preemptible(function):
            depth = align_up(depth + len(clic.TRAP_STATE) * machine.word_size, machine.word_size)
            self.trap_offset = -depth
        if saving.saves_float_status(function, machine, self.needs):
            depth = align_up(depth + machine.word_size, machine.word_size)
            self.status_offset = -depth
        if listed is not None:
            alignment = max(alignment, 16)
        top = align_up(depth, alignment)
        slots = [
            each
            for each in function.slots
            if not (each.is_fixed or each.is_scalable)
            if each in self.needs.slots and each is not function.guard
        ]
        guard = function.guard
        if guard is None and function.source.has_attribute("optsize"):
            counts = _use_counts(function)
            slots.sort(key=lambda each: counts.get(each, 0) / max(each.size, 1))
        elif guard is None:
            slots.sort(key=_nearness)
        else:  # Those that the protector has put in order follow the guard.
            slots = [guard, *sorted(slots, key=lambda each: each.index < guard.index)]
        lower = self._first_below_vectors(slots) if function.scalable_size else -1
        for index, slot in enumerate(slots):
            if index == lower:
                depth = function.scalable_depth = align_up(depth, alignment)
            depth = align_up(depth + slot.size, min(slot.alignment, alignment))
            slot.offset = -depth
            if _TRACE.on:
                _TRACE.say(f"alloc FI({slot.index}) at SP[{slot.offset}]")
        if lower == len(slots):
            depth = function.scalable_depth = align_up(depth, alignment)
        size = function.frame_size = align_up(depth + function.outgoing.size, alignment)
        if size >= 1 << machine.width - 1:
            raise InputError(f"a frame of {size} bytes is larger than the address space allows")
        self.first_step = size if size <= self._largest_step() else top
        if machine.target.reserved or function.has_dynamic_stack:
            self._check_fixed_jobs([each for each, _ in function.saved])
