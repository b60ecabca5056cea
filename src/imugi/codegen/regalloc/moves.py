"""Turns moves that happen at once into a sequence of copies, stores and reloads."""

from __future__ import annotations

from typing import final

from imugi.codegen.regalloc.liveness import Liveness
from imugi.isa.registers import (
    FIRST_FLOAT,
    MOST_UNITS,
    NO_REGISTER,
    Bank,
    RegisterClass,
    first_unit,
    units_of,
)
from imugi.mir.code import COPY, MachineInstruction, aim_at_slot
from imugi.mir.operands import Slot


def slot_place(slot: Slot) -> int:
    """A place is a register's number, or below -1, a slot. Its later units count downwards."""
    return -2 - MOST_UNITS * slot.index


def _unit_place(place: int, index: int) -> int:
    """That of one unit of a group."""
    return first_unit(place) + index if place >= 0 else place - index


@final
class Move:
    """Without a source, the value is made again by `recipe`."""

    def __init__(self, target: int, source: int, register_class: RegisterClass) -> None:
        self.target = target
        self.source = source
        self.register_class = register_class
        self.recipe: MachineInstruction | None = None
        self.is_local = False


def copied_width(register_class: RegisterClass) -> int:
    """The immediate of a COPY: a float is copied by an instruction of its own width."""
    return register_class.width if register_class.bank == Bank.FLOAT else 0


def _by_units(moves: list[Move]) -> list[Move]:
    """Groups can overlap in part, but their units cannot, so it is units that are sequenced."""
    for move in moves:
        if move.register_class.units > 1:
            return [unit for each in moves for unit in _unit_moves(each)]
    return moves


def _unit_moves(move: Move) -> list[Move]:
    own = move.register_class
    if own.units == 1:
        return [move]
    return [
        Move(_unit_place(move.target, index), _unit_place(move.source, index), own.element)
        for index in range(own.units)
    ]


@final
class Sequencer:
    def __init__(self, liveness: Liveness) -> None:
        self.liveness = liveness
        self.function = liveness.function
        self.machine = liveness.machine
        self._spare_slots: dict[str, Slot] = {}
        self._before = 0
        self._after = 0
        self._start = 0  # Of these moves, in `_out`.
        self._held = NO_REGISTER
        self._out: list[MachineInstruction] = []

    def emit(
        self, moves: list[Move], before: int, after: int, out: list[MachineInstruction]
    ) -> None:
        """`before` and `after` are positions just round the moves, to find spare registers by."""
        self._before = before
        self._after = after
        self._out = out
        self._start = len(out)
        if self.function.has_vectors:
            moves = [each for each in moves if not self._passes_group(each, moves)]
        moves = _by_units(moves)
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

    def _passes_group(self, move: Move, moves: list[Move]) -> bool:
        """Moves a vector group from slot to slot at once, if nothing waits to read the target."""
        own = move.register_class
        if own.bank != Bank.VECTOR or own.units == 1 or max(move.source, move.target) >= 0:
            return False
        if any([each.source == move.target for each in moves]):
            return False
        free = [each for each in own.members if all([self._is_free(n) for n in units_of(each)])]
        group = free[-1] if free else own.members[-1]
        steps = [Move(group, move.source, own), Move(move.target, group, own)]
        if not free:
            spare = self._spare_slot("borrowed", own)
            steps = [Move(spare, group, own), *steps, Move(group, spare, own)]
        for step in steps:
            for unit in _unit_moves(step):
                self._move(unit)
        return True

    def _rotate(self, cycle: list[Move]) -> None:
        last = cycle[-1]
        spare = self._free_register(last.register_class)
        if spare == NO_REGISTER and all(0 <= each.target < FIRST_FLOAT for each in cycle):
            spare = self.machine.registers.return_address
        elif spare == NO_REGISTER:
            spare = self._spare_slot("cycle", last.register_class)
        self._move(Move(spare, last.source, last.register_class))
        self._held = spare
        for move in cycle[:-1]:
            self._move(move)
        self._move(Move(last.target, spare, last.register_class))
        self._held = NO_REGISTER

    def _spare_slot(self, purpose: str, unit: RegisterClass) -> int:
        is_scalable = unit.bank == Bank.VECTOR
        purpose += f" {unit.units} vectors" if is_scalable else ""
        if purpose not in self._spare_slots:
            self._spare_slots[purpose] = self.function.new_slot(unit.size if is_scalable else 8, 8)
            self._spare_slots[purpose].is_spill = True
            self._spare_slots[purpose].is_scalable = is_scalable
        return slot_place(self._spare_slots[purpose])

    def _candidates(self, register_class: RegisterClass) -> list[int]:
        has = register_class.element.has
        return [each for each in self.machine.registers.order if has[each] and each != self._held]

    def _is_free(self, unit: int) -> bool:
        occupancy = self.liveness.occupancy[unit]
        return all([occupancy.first_taken(at, at + 1) > at for at in (self._before, self._after)])

    def _free_register(self, register_class: RegisterClass) -> int:
        for register in self._candidates(register_class):
            if self._is_free(register) and not self.machine.is_callee_saved[register]:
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
            self._out.append(made)
        elif move.register_class.bank == Bank.VECTOR:
            self._move_vector(target, source)
        elif source < 0:
            load = self.machine.loads[move.register_class.element]
            self._access(MachineInstruction(load, [target], []), source, move.register_class)
        elif target < 0:
            store = self.machine.stores[move.register_class.element]
            self._access(MachineInstruction(store, [], [source]), target, move.register_class)
        else:
            width = copied_width(move.register_class)
            self._out.append(MachineInstruction(COPY, [target], [source], width))

    def _move_vector(self, target: int, source: int) -> None:
        from imugi.codegen.vector.passes.copies import add_move

        index, at = divmod(-2 - min(target, source), MOST_UNITS)
        slot = self.function.slots[index] if index >= 0 else None
        base = self.machine.registers.stack_pointer
        target = base if target < 0 else target
        add_move(self._out, self._start, target, base if source < 0 else source, slot, at)

    def _access(self, instruction: MachineInstruction, place: int, unit: RegisterClass) -> None:
        instruction.uses.append(self.machine.registers.stack_pointer)
        instruction.immediate = (-2 - place) % MOST_UNITS * unit.size
        aim_at_slot(instruction, self.function.slots[(-2 - place) // MOST_UNITS], unit.size)
        self._out.append(instruction)

    def _move_through_register(self, move: Move) -> None:
        register = self._free_register(move.register_class)
        is_borrowed = register == NO_REGISTER
        whole = self.machine.registers.physical_classes[move.register_class.members[0]]
        if is_borrowed:
            register = self._candidates(move.register_class)[0]
            self._move(Move(self._spare_slot("borrowed", whole), register, whole))
        first = Move(register, move.source, move.register_class)
        first.recipe = move.recipe
        self._move(first)
        self._move(Move(move.target, register, move.register_class))
        if is_borrowed:
            self._move(Move(register, self._spare_slot("borrowed", whole), whole))
