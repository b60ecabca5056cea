"""Puts `.loc` directives into a finished function, and labels where scopes and variables change."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from imugi.codegen.emit.dwarf.expressions import Operations, encode_expression, in_frame
from imugi.codegen.emit.dwarf.scopes import FunctionScopes
from imugi.codegen.machine import Machine
from imugi.mir.code import MachineBlock, MachineInstruction, directive, label
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Storage
from imugi.mir.variables import ENTRY_POINT

if TYPE_CHECKING:
    from imugi.codegen.emit.dwarf.locations import VariableLocator

Row = tuple[str, int, int, int, bool]  # A label, a file, a line, a column; does the prologue end?
# The scope of each stretch of the code, by index; where each variable is between pairs of labels,
# which are empty if it never moves; and the line table, if the assembler is not to make it.
Placement = tuple[list[int], list[list[tuple[str, str, Operations]]], list[Row]]


def stretch_label(function_index: int, stretch: int) -> str:
    return f".Lscope{function_index}_{stretch}"


def mark_function(function: MachineFunction, scopes: FunctionScopes, machine: Machine) -> Placement:
    """Code with no location counts as part of what is before it, or first in its block."""
    return _Marker(function, scopes, machine).run()


def move_into_calls(placement: Placement, labels: set[str]) -> None:
    """The labels were inside what are now calls, and so take effect at their last bytes."""
    for stretches in placement[1]:
        for index, (start, end, operations) in enumerate(stretches):
            start, end = [f"{each}-1" if each in labels else each for each in (start, end)]
            stretches[index] = (start, end, operations)


def _is_source_store(instruction: MachineInstruction) -> bool:
    """Not a spill, nor the saving of a register."""
    memory = instruction.memory
    is_spill = memory is not None and memory.storage == Storage.SPILL
    return instruction.declaration.writes_memory and instruction.point != 0 and not is_spill


@final
class _Marker:
    def __init__(self, function: MachineFunction, scopes: FunctionScopes, machine: Machine) -> None:
        self.function = function
        self.scopes = scopes
        self.stretches = [0]
        self.rows: list[Row] = []
        self.marked = [label(stretch_label(function.index, 0))]
        self.place = (0, 0, 0)
        self.is_in_prologue = True
        self.count = 0  # Of the labels for variables.
        self.last_points: dict[MachineBlock, int] = {}
        self.has_locals_in_memory = any([kind == "at" for kind, _, _ in function.terms])
        self.locator: VariableLocator | None = None
        if function.has_points:
            from imugi.codegen.emit.dwarf import locations

            self.locator = locations.VariableLocator(function, scopes, machine)

    def run(self) -> Placement:
        function = self.function
        subprogram = self.scopes.subprogram
        line = subprogram.number("scopeLine") or subprogram.number("line")
        self._add_row((self.scopes.file, line, 0), False)
        for block in function.blocks:
            self._mark_block(block)
            block.instructions = self.marked
            self.marked = []
        lists: list[list[tuple[str, str, Operations]]] = [[] for _ in self.scopes.variables]
        if self.locator is not None:
            self.locator.finish(f".Lfunc_end{function.index}")
            lists = self.locator.lists
        for variable in self.scopes.variables:
            slot = None if variable.alloca is None else function.variables.get(variable.alloca)
            operations = encode_expression(variable.expression)
            if slot is not None and slot.offset and operations is not None:
                address = in_frame(function, slot, 0)
                lists[variable.index] = [("", "", [address + operations])]
        return self.stretches, lists, self.rows

    def _add_row(self, place: tuple[int, int, int], ends_prologue: bool) -> None:
        file, line, column = self.place = place
        if self.scopes.files.has_own_tables:
            name = f".Lline{self.function.index}_{len(self.rows)}"
            self.rows.append((name, file, line, column, ends_prologue))
            self.marked.append(label(name))
        else:
            mark = " prologue_end" if ends_prologue else ""
            self.marked.append(directive(f"\t.loc\t{file} {line} {column}{mark}"))

    def _has_line(self, instruction: MachineInstruction) -> bool:
        location = instruction.location
        if location is None or instruction.is_marker or location not in self.scopes.places:
            return False
        if self.function.has_points and not instruction.point:
            return False
        return location.number("line") != 0 and location.text("isImplicitCode") != "true"

    def _stops(self, block: MachineBlock) -> list[MachineInstruction]:
        """Those where memory is as the source has it: none that has changed places with a store."""
        if not self.function.has_points:
            return [each for each in block.instructions if self._has_line(each)]
        early: set[MachineInstruction] = set()
        first_pending = 0
        for each in block.instructions[::-1]:
            if 0 < first_pending < each.point:
                early.add(each)
            elif _is_source_store(each):
                first_pending = each.point
        stops: list[MachineInstruction] = []
        last_done = 0
        for each in block.instructions:
            # An access that faults should show its own line, unless a local would then be wrong.
            may_be_late = not (each.declaration.is_pure or self.has_locals_in_memory)
            is_in_order = each not in early and (each.point >= last_done or may_be_late)
            if is_in_order and self._has_line(each):
                stops.append(each)
            if _is_source_store(each):
                last_done = max(last_done, each.point)
        return stops

    def _opening(
        self, block: MachineBlock, stops: list[MachineInstruction]
    ) -> MachineInstruction | None:
        """The first stop's line starts with the block, unless an earlier store is still to come."""
        if self.is_in_prologue or not stops:
            return None
        first = stops[-1]
        before = block.instructions[: block.instructions.index(first)]
        is_pending = any([_is_source_store(each) and each.point < first.point for each in before])
        return None if is_pending else first

    def _mark_block(self, block: MachineBlock) -> None:
        stops = self._stops(block)[::-1]
        opening = self._opening(block, stops)
        point = self.last_points.get(block.preds[0], 0) if len(block.preds) == 1 else 0
        point = ENTRY_POINT if block is self.function.blocks[0] else point
        locator = self.locator
        if locator is not None:
            locator.enter(block)
        # A breakpoint on the function must not land on a loop's first line, to be hit each trip.
        is_bare = self.is_in_prologue and not stops and any([each.loop for each in block.succs])
        for instruction in block.instructions:
            if (
                is_bare
                and instruction is block.instructions[-1]
                and instruction.declaration.is_pure
            ):
                self._add_row(self.place, True)
                self.is_in_prologue = False
            if not instruction.is_marker:
                stop = stops.pop() if stops and stops[-1] is instruction else opening
                opening = None
                if stop is not None:
                    self._move_to(stop)
                    point = stop.point
            if locator is None:
                self.marked.append(instruction)
            else:
                self._follow(locator, instruction, point)
        self.last_points[block] = point

    def _move_to(self, stop: MachineInstruction) -> None:
        location = stop.location
        assert location is not None
        file, scope = self.scopes.places[location]
        if scope.index != self.stretches[-1]:
            self.marked.append(label(stretch_label(self.function.index, len(self.stretches))))
            self.stretches.append(scope.index)
        place = (file, location.number("line"), location.number("column"))
        if self.is_in_prologue or place != self.place:
            self._add_row(place, self.is_in_prologue)
        self.is_in_prologue = False

    def _follow(
        self, locator: VariableLocator, instruction: MachineInstruction, point: int
    ) -> None:
        if not instruction.is_marker:
            locator.move_to(point, self.scopes.all[self.stretches[-1]])
            self._update(locator, "")
        self.marked.append(instruction)
        # A debugger looks up a caller's variables at the last byte of the call.
        if locator.places.spoil(instruction):
            self._update(locator, "-1")
        locator.places.step(instruction)

    def _update(self, locator: VariableLocator, offset: str) -> None:
        name = f".Lvariables{self.function.index}_{self.count}"
        if locator.update(name + offset):
            self.marked.append(label(name))
            self.count += 1
