"""Turns moves that happen at once into a sequence of copies, stores and reloads."""

from __future__ import annotations

from typing import final

from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import FIRST_FLOAT, NO_REGISTER
from imugi.mir.code import COPY, MachineInstruction, Slot


def slot_place(slot: Slot) -> int:
    """A place is a register's number, or below -1, a slot."""
    return -2 - slot.index


@final
class Move:
    """Without a source, the value is made again by `recipe`."""

    def __init__(self, target: int, source: int, float_width: int) -> None:
        self.target = target
        self.source = source
        self.float_width = float_width
        self.recipe: MachineInstruction | None = None
        self.value = NO_REGISTER  # The virtual register that the recipe makes.
        self.is_local = False


@final
class Sequencer:
    def __init__(self, liveness: Liveness, is_checked: bool) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.machine = liveness.machine
        self.is_checked = is_checked
        self._spare_slots: dict[str, Slot] = {}
        self._before = 0
        self._after = 0
        self._held = NO_REGISTER
        self._out: list[MachineInstruction] = []

    def emit(
        self, moves: list[Move], before: int, after: int, out: list[MachineInstruction]
    ) -> None:
        """`before` and `after` are positions just round the moves, to find spare registers by."""
        self._before = before
        self._after = after
        self._out = out
        if len(moves) == 1:
            self._move(moves[0])
            return
        pending = {each.target: each for each in moves if each.source != each.target}
        readers: dict[int, int] = {}
        for move in pending.values():
            readers[move.source] = readers.get(move.source, 0) + 1
        for move in list(pending.values()):
            # Each move that is done may free its source to be written in turn.
            while move.target in pending and not readers.get(move.target):
                self._move(pending.pop(move.target))
                readers[move.source] -= 1
                move = pending.get(move.source, move)
        while pending:  # Only cycles are left.
            cycle = [pending.pop(next(iter(pending)))]
            while cycle[-1].source in pending:
                cycle.append(pending.pop(cycle[-1].source))
            self._rotate(cycle)

    def _rotate(self, cycle: list[Move]) -> None:
        last = cycle[-1]
        spare = self._free_register(last.float_width)
        if spare == NO_REGISTER and all(0 <= each.target < FIRST_FLOAT for each in cycle):
            spare = self.machine.registers.return_address
        elif spare == NO_REGISTER:
            spare = self._spare_slot("cycle")
        self._move(Move(spare, last.source, last.float_width))
        self._held = spare
        for move in cycle[:-1]:
            self._move(move)
        self._move(Move(last.target, spare, last.float_width))
        self._held = NO_REGISTER

    def _spare_slot(self, purpose: str) -> int:
        if purpose not in self._spare_slots:
            self._spare_slots[purpose] = self.function.new_slot(8, 8)
            self._spare_slots[purpose].is_spill = True
        return slot_place(self._spare_slots[purpose])

    def _candidates(self, float_width: int) -> list[int]:
        order = self.machine.registers.order
        return [n for n in order if (n >= FIRST_FLOAT) == (float_width > 0) and n != self._held]

    def _free_register(self, float_width: int) -> int:
        for register in self._candidates(float_width):
            occupancy = self.liveness.occupancy[register]
            is_free = all(
                occupancy.first_taken(at, at + 1) > at for at in (self._before, self._after)
            )
            if is_free and not self.machine.is_callee_saved[register]:
                return register
        return NO_REGISTER

    def _move(self, move: Move) -> None:
        target = move.target
        source = move.source
        recipe = move.recipe
        if target == source:
            return
        if target < 0 and source < 0:
            self._move_through_register(move)
        elif recipe is not None:
            made = recipe.copy()
            made.defs = [target]
            made.location = None
            made.is_local = move.is_local
            made.virtual = [move.value] if self.is_checked else None
            self._out.append(made)
        elif source < 0:
            self._access(
                MachineInstruction(self.machine.loads[move.float_width], [target], []), source
            )
        elif target < 0:
            self._access(
                MachineInstruction(self.machine.stores[move.float_width], [], [source]), target
            )
        else:
            self._out.append(MachineInstruction(COPY, [target], [source], move.float_width))

    def _access(self, instruction: MachineInstruction, place: int) -> None:
        instruction.uses.append(self.machine.registers.stack_pointer)
        instruction.slot = self.function.slots[-2 - place]
        self._out.append(instruction)

    def _move_through_register(self, move: Move) -> None:
        register = self._free_register(move.float_width)
        is_borrowed = register == NO_REGISTER
        width = self.machine.registers.float_width if move.float_width else 0
        if is_borrowed:
            register = self._candidates(move.float_width)[0]
            self._move(Move(self._spare_slot("borrowed"), register, width))
        first = Move(register, move.source, move.float_width)
        first.recipe = move.recipe
        first.value = move.value
        self._move(first)
        self._move(Move(move.target, register, move.float_width))
        if is_borrowed:
            self._move(Move(register, self._spare_slot("borrowed"), width))
