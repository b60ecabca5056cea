"""Puts `.loc` directives, and a label wherever the scope changes, into a finished function."""

from __future__ import annotations

from imugi.codegen.emit.dwarf.scopes import FunctionScopes
from imugi.ir.metadata import MDNode
from imugi.mir.code import MachineFunction, MachineInstruction, directive, label

# The scope of each stretch of the code, by index; and each variable's offset in the frame, or 0.
Placement = tuple[list[int], list[int]]


def stretch_label(function_index: int, stretch: int) -> str:
    return f".Lscope{function_index}_{stretch}"


def _location_of(instruction: MachineInstruction, scopes: FunctionScopes) -> MDNode | None:
    location = instruction.location
    if location is None or instruction.is_marker or location not in scopes.places:
        return None
    return location if location.number("line") else None


def _first_location(
    instructions: list[MachineInstruction], scopes: FunctionScopes
) -> MDNode | None:
    for each in instructions:
        location = _location_of(each, scopes)
        if location is not None:
            return location
    return None


def mark_function(function: MachineFunction, scopes: FunctionScopes) -> Placement:
    """Code with no location counts as part of what is before it, or first in its block."""
    subprogram = scopes.subprogram
    place = f"{scopes.file} {subprogram.number('scopeLine') or subprogram.number('line')} 0"
    stretches = [0]
    marked = [label(stretch_label(function.index, 0)), directive(f"\t.loc\t{place}")]
    last: MDNode | None = None
    for block in function.blocks:
        opening = None if last is None else _first_location(block.instructions, scopes)
        for instruction in block.instructions:
            location = _location_of(instruction, scopes)
            if opening is not None and not instruction.is_marker:
                location = opening
                opening = None
            if location is not None and location is not last:
                file, scope = scopes.places[location]
                if scope.index != stretches[-1]:
                    marked.append(label(stretch_label(function.index, len(stretches))))
                    stretches.append(scope.index)
                now = f"{file} {location.number('line')} {location.number('column')}"
                if last is None or now != place:
                    mark = " prologue_end" if last is None else ""
                    marked.append(directive(f"\t.loc\t{now}{mark}"))
                place = now
                last = location
            marked.append(instruction)
        block.instructions = marked
        marked = []
    slots = [
        None if each.alloca is None else function.variables.get(each.alloca)
        for each in scopes.variables
    ]
    return stretches, [0 if slot is None else slot.offset for slot in slots]
