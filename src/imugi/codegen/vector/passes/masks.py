"""Gets each mask into v0, the one register that an instruction can read it from.

A mask lives there all its life if nothing else needs v0 meanwhile, which is the usual case. Any
other is copied there for each run of its uses. Either way the uses get registers of the class
`vmv0`, whose lives never meet, so the allocator can place them all.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.machine import Machine
from imugi.codegen.regalloc.bundles import Bundle, first_above
from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import FIRST_VECTOR, NO_REGISTER
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction


def place_masks(function: MachineFunction, machine: Machine) -> None:
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.vector is not None and instruction.vector.is_masked:
                _MaskPlacer(Liveness(function, machine, True)).run()
                return


@final
class _MaskPlacer:
    def __init__(self, liveness: Liveness) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.in_v0 = liveness.machine.registers.classes["vmv0"]
        # Each use of a mask, in order. v0 is taken from the position before it, for the copy.
        self.users: list[MachineInstruction] = []
        self.positions: list[int] = []
        self.ends: list[int] = []
        self.bundles: list[Bundle] = []

    def run(self) -> None:
        liveness = self.liveness
        worth: dict[Bundle, float] = {}
        for index, block in enumerate(self.function.blocks):
            position = liveness.starts[index]
            for instruction in block.instructions:
                position += 2
                state = instruction.vector
                if state is not None and state.is_masked:
                    bundle = liveness.bundle_of(instruction.uses[state.mask_index])
                    worth[bundle] = worth.get(bundle, 0.0) + block.frequency
                    self.users.append(instruction)
                    self.positions.append(position)
                    self.ends.append(
                        position + (2 if state.mask_index in state.uses_apart() else 1)
                    )
                    self.bundles.append(bundle)
        for bundle in sorted(worth, key=lambda each: -worth[each]):
            if self._may_stay(bundle):
                liveness.assign(bundle, FIRST_VECTOR)
                for span in bundle.spans:
                    self.function.classes[span.register] = self.in_v0
        self._copy_the_rest()

    def _may_stay(self, bundle: Bundle) -> bool:
        if bundle.crosses_call or not self.liveness.has_room_for(FIRST_VECTOR, bundle):
            return False
        for span in bundle.spans:
            index = first_above(self.ends, span.start)
            while index < len(self.users) and self.positions[index] - 1 < span.end:
                if self.bundles[index] is not bundle:
                    return False
                index += 1
        return True

    def _copy_the_rest(self) -> None:
        liveness = self.liveness
        taken = liveness.occupancy[FIRST_VECTOR]
        copies: dict[MachineInstruction, MachineInstruction] = {}
        held = copy = NO_REGISTER
        since = 0
        for index, instruction in enumerate(self.users):
            if self.bundles[index].location == FIRST_VECTOR:
                continue
            assert instruction.vector is not None
            at = instruction.vector.mask_index
            position = self.positions[index]
            if (
                instruction.uses[at] != held
                or liveness.block_index(since) != liveness.block_index(position)
                or min(taken.first_taken(since, position), liveness.calls.next(since)) < position
            ):
                held = instruction.uses[at]
                copy = self.function.new_register(self.in_v0)
                copies[instruction] = self.function.make_copy(copy, held)
                copies[instruction].locate_at(instruction)
            instruction.uses[at] = copy
            since = position
        for block in self.function.blocks if copies else []:
            out: list[MachineInstruction] = []
            for instruction in block.instructions:
                if instruction in copies:
                    out.append(copies[instruction])
                out.append(instruction)
            block.instructions = out
