"""Follows values through the registers and spill slots of a finished function.

`mir/variables.py` has the design. A value enters a place where an instruction or a block says that
it `holds` it. From there it spreads by copies, spills and reloads, and leaves each place that is
written. At a join, a place keeps a value only if it has it on every way in.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.regalloc.moves import slot_place
from imugi.isa.registers import FIRST_VECTOR, units_of
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.edges import solve_forward
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Storage
from imugi.mir.variables import CALLED

_NO_PLACE: Final = -1
_CALLS: Final = ("call", "jal", "c.jal", "cm.pop", "cm.jalt")  # How their mnemonics start.
_ARGUMENTS: Final = [10, 11]  # Zcmp's paired moves name these without saying so.
_LINKS: Final = [5, 6, 7]  # What calls of outlined code and of the saving routines may write.


def _held_in_both(old: dict[int, int], new: dict[int, int]) -> dict[int, int]:
    return {place: value for place, value in new.items() if old.get(place) == value}


@final
class ValuePlaces:
    """What each place holds, at one instruction. A place is as in `regalloc/moves.py`."""

    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self.function = function
        self.machine = machine
        self.held: dict[int, int] = {}
        self.moved: list[int] = []  # The values whose places have changed. A reader empties it.
        self._places: dict[int, list[int]] = {}  # The inverse of `held`, the oldest first.
        self._slots = {each.name: slot_place(each) for each in function.slots if each.is_spill}
        source = function.source
        self._is_small = source.has_attribute("optsize") or source.has_attribute("minsize")
        self._entering: dict[MachineBlock, dict[int, int]] = {}
        if function.terms:
            nothing: dict[int, int] = {}
            self._entering = solve_forward(function, nothing, self._through, _held_in_both)

    def _through(self, block: MachineBlock, held: dict[int, int]) -> dict[int, int]:
        self._start(block, held)
        for instruction in block.instructions:
            self.step(instruction)
        self.moved.clear()
        return self.held

    def enter(self, block: MachineBlock) -> None:
        self._start(block, self._entering.get(block, {}))

    def _start(self, block: MachineBlock, held: dict[int, int]) -> None:
        self.moved += self.held.values()
        self.held = {}
        self._places = {}
        for place, value in held.items():
            self._put(place, value)
        self._define(block.holds)

    def place_of(self, value: int) -> int:
        """-1 if it is nowhere."""
        places = self._places.get(value)
        return places[0] if places else _NO_PLACE

    def _clear(self, place: int) -> None:
        value = self.held.pop(place, None)
        if value is not None:
            self._places[value].remove(place)
            self.moved.append(value)

    def _put(self, place: int, value: int) -> None:
        self._clear(place)
        if self._is_small and place in _LINKS:
            return
        self.held[place] = value
        self._places.setdefault(value, []).append(place)
        self.moved.append(value)

    def _define(self, holds: list[tuple[int, int]]) -> None:
        for value, place in holds:
            if value > 0 and place < FIRST_VECTOR:
                for old in self._places.get(value, []).copy():  # Those are of an earlier trip.
                    self._clear(old)
                self._put(place, value)

    def spoil(self, instruction: MachineInstruction) -> bool:
        """If it is a call, empties what the callee may write, and is true."""
        is_usual = CALLED in instruction.holds
        name = instruction.mnemonic
        if not is_usual and (name == "call.t0" or not name.startswith(_CALLS)):
            return False
        for place in list(self.held):
            if not is_usual or (place >= 0 and not self.machine.is_callee_saved[place]):
                self._clear(place)
        return True

    def step(self, instruction: MachineInstruction) -> None:
        name = instruction.mnemonic
        if name == "cm.mvsa01":
            self._copy_pair(instruction.defs, _ARGUMENTS)
        elif name == "cm.mva01s":
            self._copy_pair(_ARGUMENTS, instruction.uses)
        elif name == "call.t0":
            for register in _LINKS:
                self._clear(register)
        elif self.held:
            self._run(instruction)
        self._define(instruction.holds)

    def _copy_pair(self, targets: list[int], sources: list[int]) -> None:
        for target, source in zip(targets, sources):
            self._clear(target)
            if source in self.held:
                self._put(target, self.held[source])

    def _run(self, instruction: MachineInstruction) -> None:
        declaration = instruction.declaration
        defs = instruction.defs
        uses = instruction.uses
        memory = instruction.memory
        source = target = slot = _NO_PLACE
        if memory is not None and memory.storage == Storage.SPILL and not memory.offset:
            slot = self._slots.get(memory.object, _NO_PLACE)
        if slot != _NO_PLACE and declaration.writes_memory:
            source, target = uses[0], slot
        elif slot != _NO_PLACE and defs:
            source, target = slot, defs[0]
        elif self._is_copy(instruction):
            source, target = uses[0], defs[0]
        value = self.held.get(source)
        self._clear(target)
        for register in defs:
            for unit in units_of(register):
                self._clear(unit)
        self.spoil(instruction)
        pointer = self.machine.registers.stack_pointer
        may_spill = declaration.writes_memory and memory is None and pointer in uses
        if may_spill or (pointer in defs and not self.function.has_dynamic_stack):
            for place in [each for each in self.held if each < 0]:
                self._clear(place)
        if value is not None and target < FIRST_VECTOR:
            self._put(target, value)

    def _is_copy(self, instruction: MachineInstruction) -> bool:
        if instruction.declaration is self.machine.add_immediate:
            return instruction.immediate == 0 and instruction.symbol is None
        uses = instruction.uses
        return instruction.mnemonic in ("fsgnj.s", "fsgnj.d") and uses[0] == uses[1]
