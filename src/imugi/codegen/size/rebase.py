"""Gives a run of loads and stores a compact register, where that makes enough of them short.

    lw a0, 400(t1)      4 bytes         addi a2, t1, 400    4
    lw a1, 404(t1)      4               lw   a0, 0(a2)      2
    sw a0, 408(t1)      4               lw   a1, 4(a2)      2
    sw a1, 412(t1)      4               ...

The same goes for a value that is stored several times, such as zero.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.size.measure import ruler_for
from imugi.codegen.size.motion import is_computation, is_plain_access
from imugi.codegen.size.webs import bits_of, live_on_entry, live_on_exit, spoilt_by_calls
from imugi.isa.registers import FIRST_FLOAT
from imugi.mir.code import CALL, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction

_REACH: Final = 40


def rebase_accesses(function: MachineFunction, machine: Machine, usable: list[int]) -> None:
    compact = [each for each in usable if machine.target.is_compact(each)]
    if compact:
        rebaser = _Rebaser(machine, compact)
        on_entry = live_on_entry(function, machine)
        for block in function.blocks:
            rebaser.run(block, live_on_exit(block, on_entry))


@final
class _Rebaser:
    def __init__(self, machine: Machine, compact: list[int]) -> None:
        self.machine = machine
        self.ruler = ruler_for(machine)
        self.compact = compact
        self.instructions: list[MachineInstruction] = []
        self.busy: list[int] = []  # Before each instruction, or set by it.

    def run(self, block: MachineBlock, live: int) -> None:
        self.instructions = block.instructions
        self.busy = []
        spoilt = spoilt_by_calls(self.machine)
        for each in block.instructions[::-1]:
            lost = bits_of(each.defs) | (spoilt if each.declaration is CALL else 0)
            live = live & ~lost | bits_of(each.uses)
            self.busy.append(live | lost)
        self.busy.reverse()
        result: list[MachineInstruction] = []
        for index, each in enumerate(block.instructions):
            if self._is_long_access(each):
                for place in range(len(each.uses))[::-1]:
                    result += self._substitute(index, place)
            result.append(each)
        block.instructions = result

    def _is_long_access(self, each: MachineInstruction) -> bool:
        is_plain = is_plain_access(each) and each.symbol is None and each.slot is None
        return is_plain and each.declaration.immediate is not None and self.ruler.size(each) > 2

    def _substitute(self, start: int, place: int) -> list[MachineInstruction]:
        """For one operand of an access and of those that follow it: what sets its stand-in."""
        first = self.instructions[start]
        old = first.uses[place]
        is_base = place == len(first.uses) - 1
        if old >= FIRST_FLOAT or old in (1, 2):
            return []
        free = self.compact
        sharers: list[MachineInstruction] = []
        end = start
        new = 0
        for index in range(start, min(start + _REACH, len(self.instructions))):
            each = self.instructions[index]
            free = [register for register in free if not self.busy[index] >> register & 1]
            if not free or not (is_computation(each) or is_plain_access(each)):
                break
            if self._is_long_access(each) and each.uses[-1 if is_base else 0] == old:
                if is_base or len(each.uses) == 2:
                    sharers.append(each)
                    end = index
                    new = free[0]
            if each.writes(old):
                break
        if len(sharers) < 2:
            return []
        best: list[MachineInstruction] = []
        best_setup: list[MachineInstruction] = []
        most = 0
        for offset in dict.fromkeys([0, *[e.immediate for e in sharers[:4] if is_base]]):
            setup = MachineInstruction(self.machine.add_immediate, [new], [old], offset)
            setup.locate_at(first)
            shortened = [each for each in sharers if self._is_short(each, is_base, new, offset)]
            gain = 2 * len(shortened) - self.ruler.size(setup)
            if gain > most:
                best, best_setup, most = shortened, [setup], gain
        for each in best:
            each.uses[-1 if is_base else 0] = new
            each.immediate -= best_setup[0].immediate
        for index in range(start, end + 1 if best else start):
            self.busy[index] |= 1 << new
        return best_setup

    def _is_short(self, access: MachineInstruction, is_base: bool, new: int, offset: int) -> bool:
        uses = access.uses.copy()
        uses[-1 if is_base else 0] = new
        changed = MachineInstruction(
            access.declaration, access.defs, uses, access.immediate - offset
        )
        return self.ruler.size(changed) == 2
