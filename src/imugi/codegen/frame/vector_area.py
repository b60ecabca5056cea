"""The part of a frame whose size depends on the length of a vector register, `vlenb` bytes.

Slots for spilled vectors and scalable variables lie together, as one area that is let into the
ordinary frame at some depth. What lies above it is at a fixed distance from the frame pointer, and
what lies below it from the stack pointer:

    saved registers        | fixed, from the top
    the area               | N * vlenb
    locals and spills      | fixed, from the stack pointer
    outgoing arguments     |

So the common accesses cost what they do in any frame. The area goes lower in two cases. If the
stack pointer moves, all else must be found from the frame pointer, so the area is last. And with a
stack protector it follows the variables, so that nothing comes between them and the guard.

Offsets of ordinary slots are as if the area were empty. That of a scalable slot is from the top of
the area, with UNIT_BYTES for each register. `MachineFunction.place_of` gives the true place. Where
VLEN is known, the slots become ordinary ones, and there is no area.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.function import needs_unwind_table
from imugi.codegen.frame import saving
from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.machine import Machine
from imugi.isa.registers import FIRST_FLOAT, FIRST_VECTOR, MOST_UNITS, group_at, is_kept_vector
from imugi.mir.code import CALL, VectorDuty
from imugi.mir.function import MachineFunction
from imugi.mir.operands import UNIT_BYTES, Slot
from imugi.support.bits import align_up
from imugi.support.errors import InputError

# What a handler keeps beside the registers. `vstart` is first, as any vector instruction clears it.
VECTOR_STATE: Final = ["vstart", "vcsr", "vl", "vtype"]
_VECTOR_ASSEMBLY: Final = r"(?i)\bv(set|[a-z0-9]+\.[a-z]|xrm|xsat|csr|start)"
_MOST_PADDED: Final = 32


def vector_area(
    function: MachineFunction, machine: Machine, needs: FrameNeeds
) -> VectorArea | None:
    """None if the frame holds nothing of vectors."""
    keeps_state = saving.is_handler(function) and _may_change_vectors(function, needs)
    units = _units_to_save(function, needs)
    if keeps_state or units or any([each.is_scalable for each in needs.slots]):
        return VectorArea(function, machine, needs, units, keeps_state)
    return None


def _may_change_vectors(function: MachineFunction, needs: FrameNeeds) -> bool:
    if needs.has_calls or function.has_vectors:
        return True
    import re

    for block in function.blocks:
        for each in block.instructions:
            if each.assembly and re.search(_VECTOR_ASSEMBLY, " ".join(each.assembly.pieces)):
                return True
    return False


def _units_to_save(function: MachineFunction, needs: FrameNeeds) -> list[int]:
    """Numbered from v0."""
    if saving.is_handler(function):
        owed, is_all_spoilt = list(range(32)), needs.has_calls
    elif function.vector_duty != VectorDuty.NONE:
        owed = [each for each in range(32) if is_kept_vector(FIRST_VECTOR + each)]
        calls = [each for each in function.instructions if each.declaration is CALL]
        is_all_spoilt = any([each.immediate < function.vector_duty for each in calls])
    else:
        return []
    return [each for each in owed if is_all_spoilt or needs.is_written[FIRST_VECTOR + each]]


def _groups_of(units: list[int]) -> list[tuple[int, int]]:
    """The fewest groups that whole-register stores can save, and the size of each."""
    groups: list[tuple[int, int]] = []
    left = units
    while left:
        first = left[0]
        count = MOST_UNITS
        while first % count or left[:count] != list(range(first, first + count)):
            count //= 2
        groups.append((group_at(FIRST_VECTOR + first, count), count))
        left = left[count:]
    return groups


@final
class VectorArea:
    """Making one sets the offsets of the scalable slots, and the function's `scalable_size`."""

    def __init__(
        self,
        function: MachineFunction,
        machine: Machine,
        needs: FrameNeeds,
        units: list[int],
        keeps_state: bool,
    ) -> None:
        limits = machine.target.vectors
        assert limits is not None
        self.function = function
        self.machine = machine
        self.needs = needs
        self.exact_bytes = limits.exact // 8  # Of a register, if that is known.
        self.saved = [(group, self._slot(n * UNIT_BYTES, True)) for group, n in _groups_of(units)]
        function.has_vectors |= bool(units)
        word = machine.word_size
        self.state = self._slot(len(VECTOR_STATE) * word, False) if keeps_state else None
        self.spare = -1  # An integer register that helps to work out addresses.
        self.borrowed: Slot | None = None  # Keeps its value meanwhile, if it has one.
        self.length: Slot | None = None  # Holds `vlenb`, which older unwinders cannot read.
        slots = [each for each in function.slots if each.is_scalable and each in needs.slots]
        if self.exact_bytes:
            for each in slots:
                each.size = align_up(each.size * self.exact_bytes, UNIT_BYTES) // UNIT_BYTES
                each.is_scalable = False
        elif slots:
            self._lay_out(slots, limits.least // 8)
            if needs.has_calls and not function.has_frame_pointer:
                if needs_unwind_table(function.source):
                    self.length = self._slot(word, False)

    def _slot(self, size: int, is_scalable: bool) -> Slot:
        made = self.function.new_slot(size, self.machine.word_size)
        made.is_scalable = is_scalable
        made.is_spill = True
        self.needs.slots.add(made)
        return made

    def _lay_out(self, slots: list[Slot], least_bytes: int) -> None:
        """Variables lie above spills. Large slots come first, so most offsets are round."""
        function = self.function
        is_downwards = function.has_dynamic_stack
        stack_alignment = self.machine.convention.stack_alignment
        slots.sort(key=lambda each: (each.is_spill == is_downwards, -each.size))
        count = 0
        for slot in slots:
            alignment = 1 if slot.is_spill else min(slot.alignment, stack_alignment)
            step = max(alignment // least_bytes, 1)
            start = align_up(count, step)
            count = start + align_up(slot.size, step * UNIT_BYTES) // UNIT_BYTES
            slot.offset = UNIT_BYTES * (-count if is_downwards else start)
        count = align_up(count, max(stack_alignment // least_bytes, 1))
        while count < _MOST_PADDED and count.bit_count() > 2:  # Each bit is a step of the prologue.
            count += count & -count
        if count * least_bytes >= 1 << self.machine.width - 1:
            raise InputError(f"a frame of {count} vectors is larger than the address space allows")
        function.scalable_size = count * UNIT_BYTES
        for slot in [] if is_downwards else slots:
            slot.offset -= function.scalable_size

    def find_spare(self, saved: list[int]) -> list[int]:
        """Returns the integer and float registers to save, which may now be one more."""
        function = self.function
        machine = self.machine
        is_used = self.needs.is_written.copy()
        for each in function.instructions:
            for register in range(FIRST_FLOAT) if each.uses else []:
                is_used[register] = is_used[register] or each.reads(register)
        pointer = machine.registers.frame_pointer if function.has_frame_pointer else -1
        integers = [n for n in machine.registers.order if n < FIRST_FLOAT and n != pointer]
        if not integers:
            raise InputError("a frame with vectors needs an integer register that is not reserved")
        is_thorough = saving.saves_more_than_usual(function)
        unused = [each for each in integers if not is_used[each]]
        free = [n for n in unused if n in saved or not (is_thorough or machine.is_callee_saved[n])]
        self.spare = (free or unused or integers)[0]
        self.needs.is_written[self.spare] = True
        if not unused:
            self.borrowed = self._slot(machine.word_size, False)
        is_lost = self.state is not None or (bool(unused) and not free)
        return [*saved, self.spare] if is_lost and self.spare not in saved else saved
