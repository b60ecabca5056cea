"""Proves an allocation right, by running the code on names rather than numbers.

Before allocation, each value gets a name. A copy does not make a new value, and equal constants
have one name. Each instruction notes the names that it reads and those that it writes.

Afterwards, each register and spill slot holds the set of names whose value it is sure to have.
Moves carry sets along, a phi renames them on each edge, and at a join only what holds on every
edge is left. Every instruction must then find each name that it noted where it now looks:

    %0 = addi a0, 1         t0 = addi a0, 1       t0 holds {%0}
    %1 = addi a0, 2         t0 = addi a0, 2       t0 holds {%1}
    a0 = add %0, %1         a0 = add t0, t0       wrong: t0 does not hold %0

Places and names are those of units, so a group that half covers another value is caught too. The
checker knows nothing of how the allocation was made, so it serves a plug-in's allocator as well.
It can be asked again after a later pass. What that pass made, changed or erased on purpose is then
taken on trust, and the rest must still hold.
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.registers import (
    FIRST_VECTOR,
    FIRST_VIRTUAL,
    MOST_UNITS,
    Bank,
    is_kept_vector,
    overlap,
    units_of,
)
from imugi.mir.code import CALL, COPY, JOIN, SPLIT, MachineBlock, MachineInstruction
from imugi.mir.edges import solve_forward
from imugi.mir.function import MachineFunction
from imugi.mir.spelling import register_text
from imugi.mir.verifier import fault_at

_NOTHING: Final[frozenset[int]] = frozenset()
_ANYTHING: Final = frozenset([-1])  # What a trusted instruction leaves.
_Holdings = dict[int, frozenset[int]]  # By place: a unit, or below zero, part of a slot.


@final
class _Note:
    """What one instruction read and wrote before allocation: a name for each unit."""

    def __init__(self, instruction: MachineInstruction, read: list[int], written: list[int]):
        self.defs = instruction.defs.copy()
        self.read = read
        self.written = written


def _units(registers: list[int]) -> list[int]:
    return [unit for each in registers for unit in units_of(each)]


def _slot_places(access: MachineInstruction) -> list[int]:
    """One for each unit that it spills or reloads."""
    slot = access.slot
    if slot is None:
        return []
    first = -1 - (slot.index << 16) - access.immediate
    return [first - 8 * index for index in range(len(_units((access.defs + access.uses)[:1])))]


def _common(one: frozenset[int], other: frozenset[int]) -> frozenset[int]:
    return other if one >= _ANYTHING else one if other >= _ANYTHING else one & other


def _held_on_both(old: _Holdings, new: _Holdings) -> _Holdings:
    return {place: _common(held, new[place]) for place, held in old.items() if place in new}


def _recipe(instruction: MachineInstruction) -> object:
    symbol = instruction.symbol
    place = instruction.slot if symbol is None else symbol.name
    return instruction.declaration, instruction.immediate, place


@final
class AllocationChecker:
    """Make it before allocation, and call `check` after."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.notes: dict[MachineInstruction, _Note] = {}
        self.trusted: set[MachineInstruction] = set()
        self.lost: set[int] = set()  # Names that are undefined, or whose writer has gone.
        self.copied_from: dict[int, int] = {}
        self.constants: dict[object, int] = {}
        self.physical: list[int] = []  # The unit that each name past the virtual ones was in.
        self.first_physical = len(function.classes) * MOST_UNITS
        self.current: dict[MachineBlock, dict[int, int]] = {}  # The name in each physical unit.
        self.on_entry: dict[MachineBlock, dict[int, int]] = {}
        self.phis: dict[tuple[MachineBlock, MachineBlock], list[tuple[int, int]]] = {}
        for block in function.blocks:
            self.current[block] = {}
            self.on_entry[block] = {}
            for instruction in block.instructions:
                self._note(instruction, block)
        for block in function.blocks:
            self._note_phis(block)
        widest = function.target.convention.float_width
        self.too_wide = {  # A callee saves only part of these.
            self._original(register * MOST_UNITS)
            for register, each in enumerate(function.classes)
            if register >= FIRST_VIRTUAL and each.bank == Bank.FLOAT and each.width > widest
        }
        if self.lost:
            self.take_on_trust([])

    def _fresh(self, unit: int) -> int:
        self.physical.append(unit)
        return self.first_physical + len(self.physical) - 1

    def _names(self, registers: list[int], block: MachineBlock, is_written: bool) -> list[int]:
        names: list[int] = []
        current = self.current[block]
        for register in registers:
            if register >= FIRST_VIRTUAL:
                count = self.function.classes[register].units
                names += [register * MOST_UNITS + index for index in range(count)]
                continue
            for unit in units_of(register):
                if is_written and unit != self.function.target.registers.zero:
                    current[unit] = self._fresh(unit)
                elif unit not in current:
                    current[unit] = self.on_entry[block][unit] = self._fresh(unit)
                names.append(current[unit])
        return names

    def _note(self, instruction: MachineInstruction, block: MachineBlock) -> None:
        declaration = instruction.declaration
        read = self._names(instruction.uses, block, False)
        written = self._names(instruction.defs, block, True)
        if instruction.is_rematerialisable:
            first = self.constants.setdefault(_recipe(instruction), written[0])
            if first != written[0]:
                self.copied_from[written[0]] = first
        elif declaration is COPY:
            self.copied_from.update(zip(written, read))
        elif declaration is JOIN or declaration is SPLIT:
            parts = self.function.parts_of(instruction)
            classes = self.function.classes
            units = [at + index for part, at in parts for index in range(classes[part].units)]
            if declaration is SPLIT:
                self.copied_from.update(zip(written, [read[each] for each in units]))
            else:
                self.copied_from.update(zip([written[each] for each in units], read))
                self.lost.update([name for at, name in enumerate(written) if at not in units])
        else:
            self.notes[instruction] = _Note(instruction, read, written)

    def _note_phis(self, block: MachineBlock) -> None:
        for phi in block.phis:
            results = self._names([phi.result], block, True)
            for register, source in zip(phi.inputs, block.preds):
                pairs = list(zip(results, self._names([register], source, False)))
                if len(block.preds) == 1:
                    self.copied_from.update(pairs)
                else:
                    self.phis.setdefault((source, block), []).extend(pairs)

    def _original(self, name: int) -> int:
        passed: list[int] = []
        while name in self.copied_from:
            passed.append(name)
            name = self.copied_from[name]
        for each in passed:
            self.copied_from[each] = name
        return name

    def take_on_trust(self, changed: list[MachineInstruction]) -> None:
        self.trusted.update(changed)
        kept = set(self.function.instructions).difference(self.trusted)
        for instruction, note in self.notes.items():
            if instruction not in kept:
                self.lost.update(note.written)
        pairs = [pair for each in self.phis.values() for pair in each]
        count = 0
        while count < len(self.lost):
            count = len(self.lost)
            self.lost.update([new for new, old in pairs if self._original(old) in self.lost])

    def check(self) -> None:
        """Raises InvalidCode if the allocation is wrong."""
        nothing: _Holdings = {}
        entering = solve_forward(
            self.function,
            nothing,
            lambda block, holdings: self._run(block, holdings.copy(), False),
            _held_on_both,
            self._renamed,
        )
        for block in self.function.blocks:
            if block in entering:
                self._run(block, entering[block].copy(), True)

    def _renamed(self, source: MachineBlock, join: MachineBlock, holdings: _Holdings) -> _Holdings:
        phis = self.phis.get((source, join))
        if not phis:
            return holdings
        results = frozenset([result for result, _ in phis])
        taken_by: dict[int, list[int]] = {}
        for result, name in phis:
            taken_by.setdefault(self._original(name), []).append(result)
        return {
            place: (held - results).union([new for old in held for new in taken_by.get(old, [])])
            for place, held in holdings.items()
        }

    def _run(self, block: MachineBlock, holdings: _Holdings, checks: bool) -> _Holdings:
        for unit, name in self.on_entry[block].items():
            own = holdings.setdefault(unit, _NOTHING)
            for place, held in holdings.items():  # Its copies take the new name too.
                if place == unit or not held.isdisjoint(own):
                    holdings[place] = held.union([name])
        for instruction in block.instructions:
            defs = instruction.defs
            uses = instruction.uses
            slot = instruction.slot
            note = self.notes.get(instruction)
            places = _slot_places(instruction)
            if instruction in self.trusted:
                if instruction.declaration is CALL:
                    self._call(instruction, holdings)
                is_spill = slot is not None and slot.is_spill and not defs
                holdings.update(dict.fromkeys(places if is_spill else _units(defs), _ANYTHING))
            elif note is not None:
                problem = self._problem(instruction, note, holdings) if checks else ""
                if problem:
                    raise fault_at(self.function, block, instruction, f"it {problem}")
                if instruction.declaration is CALL:
                    self._call(instruction, holdings)
                for name, unit in zip(note.written, _units(defs)):
                    holdings[unit] = frozenset([name])
            elif instruction.is_rematerialisable:
                holdings[defs[0]] = frozenset([self.constants[_recipe(instruction)]])
            else:
                sources = places if slot is not None and defs else _units(uses[:1])
                moved = [holdings.get(each, _NOTHING) for each in sources]
                holdings.update(zip(_units(defs) or places, moved))
        return holdings

    def _call(self, call: MachineInstruction, holdings: _Holdings) -> None:
        target = self.function.target
        for unit in [*target.registers.order, target.registers.return_address]:
            if unit in holdings:
                is_saved = unit in target.convention.callee_saved
                is_saved = is_saved or (call.keeps_vectors and is_kept_vector(unit))
                holdings[unit] = holdings[unit] - self.too_wide if is_saved else _NOTHING

    def _problem(self, instruction: MachineInstruction, note: _Note, holdings: _Holdings) -> str:
        function = self.function
        defs = instruction.defs
        uses = instruction.uses
        for name, unit in zip(note.read, _units(uses)):
            held = holdings.get(unit, _NOTHING)
            original = self._original(name)
            if not (original in held or original in self.lost or held >= _ANYTHING):
                is_virtual = name < self.first_physical
                old = (
                    name // MOST_UNITS if is_virtual else self.physical[name - self.first_physical]
                )
                where = register_text(function, unit) if unit >= 0 else "nowhere"
                return f"reads {register_text(function, old)} from {where}, which may not hold it"
        for index, place in enumerate(defs):
            tie = instruction.ties[index] if instruction.ties else -1
            old = note.defs[index]
            if place < 0 or any([overlap(place, each) for each in defs[:index]]):
                return "has a result with no register of its own"
            if old >= FIRST_VIRTUAL and not function.classes[old].has[place]:
                return f"has a result in a register that is no {function.classes[old]}"
            if tie >= 0 and uses[tie] != place:
                return "has tied operands in different registers"
            is_early = tie < 0 and old >= FIRST_VIRTUAL and index in (instruction.early_defs or [])
            if is_early and instruction.reads(place):
                return "overwrites an input early"
        state = instruction.vector
        if state is not None:
            if any([instruction.writes(uses[index]) for index in state.uses_apart()]):
                return "has a result that overlaps a source, as it may not"
            if state.is_masked and uses[state.mask_index] != FIRST_VECTOR:
                return "has a mask that is not in v0"
        return ""
