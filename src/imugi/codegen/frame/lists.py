"""Saving a list of registers in one step: the return address, and `s0` up to some `sN`.

Zcmp has an instruction for it. Without that, `-msave-restore` asks for the routines of the run-time
library. Both fix where each register lies, and they differ:

    cm.push {ra, s0-s1}, -16         s1 at 12(sp), s0 at 8, ra at 4; the rest is free for locals
    call t0, __riscv_save_2          ra at 12(sp), s0 at 8, s1 at 4; the routine uses the rest too
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame import hardening, saving
from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.machine import Machine
from imugi.isa.registers import LISTED_REGISTERS
from imugi.mir.code import RETURN
from imugi.mir.function import MachineFunction
from imugi.support.bits import align_up

MOST_EXTRA_STACK: Final = 48  # What a push can take beyond its registers.
_ROUTINES_SPOIL: Final = [5, 6]


@final
class SavedList:
    def __init__(self, count: int, word_size: int, is_pushed: bool) -> None:
        self.is_pushed = is_pushed
        count += int(is_pushed and count == 12)  # No list has s10 without s11.
        self.registers = LISTED_REGISTERS[:count]
        self.rlist = min(count + 3, 15)
        self.size = align_up(count * word_size, 16)
        self.depth = count * word_size if is_pushed else self.size  # Where other things may start.
        self.offsets = [
            (index - count if is_pushed else -1 - index) * word_size for index in range(count)
        ]


def can_push(function: MachineFunction, machine: Machine) -> bool:
    """A debugger looks for the return address just below where a frame pointer points."""
    return machine.has_push and not function.has_frame_pointer and _is_ordinary(function)


def can_call_routines(function: MachineFunction, machine: Machine) -> bool:
    target = machine.target
    if not target.has_save_routines or target.has_landing_pads or can_push(function, machine):
        return False
    # A routine writes a few more than it is asked to.
    needed = _ROUTINES_SPOIL + LISTED_REGISTERS
    return _is_ordinary(function) and not any([each in target.reserved for each in needed])


def may_shrink_wrap(function: MachineFunction, machine: Machine) -> bool:
    """It costs copies. And further in, the registers that the routines spoil may be in use."""
    return not (function.source.has_attribute("minsize") or can_call_routines(function, machine))


def _is_ordinary(function: MachineFunction) -> bool:
    source = function.source
    return not (
        function.varargs_size
        or saving.saves_more_than_usual(function)
        or hardening.probe_step(source)
        or hardening.shadow_stack_of(source, function.target)
    )


def saved_list(
    function: MachineFunction, machine: Machine, needs: FrameNeeds, saved: list[int]
) -> SavedList | None:
    """None where single stores and loads are needed, or are no longer."""
    is_pushed = can_push(function, machine)
    if needs.has_eh_return or not (is_pushed or can_call_routines(function, machine)):
        return None
    places = [index for index, each in enumerate(LISTED_REGISTERS) if each in saved]
    if not places:
        return None
    found = SavedList(places[-1] + 1, machine.word_size, is_pushed)
    if any([each in machine.target.reserved for each in found.registers]):
        return None
    if is_pushed:
        has_gaps = len(found.registers) > len(places) + 1
        return None if has_gaps and not function.source.has_attribute("optsize") else found
    exits = [block.instructions[-1].declaration for block in function.blocks]
    # In short instructions: a call is two, and a tail call must still load each register itself.
    before = len(places) + 1
    saving_at_exits = sum([before - 1 for each in exits if each is RETURN])
    is_compressed = machine.target.code_alignment == 2
    has_locals = bool(needs.slots) or function.outgoing.size > 0
    cost = (2 if is_compressed else 1) + (2 if has_locals else 0)
    return None if before + saving_at_exits <= cost else found
