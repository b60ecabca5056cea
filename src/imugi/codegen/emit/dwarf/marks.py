"""Puts `.loc` directives, and a label wherever the scope changes, into a finished function."""

from __future__ import annotations

from imugi.codegen.emit.dwarf.survey import Survey
from imugi.ir.metadata import MDNode
from imugi.mir.code import TEXT, MachineFunction, MachineInstruction, text_line

# The scope of each stretch of the code, by index; and each variable's offset in the frame, or 0.
Placement = tuple[list[int], list[int]]


def stretch_label(function_index: int, stretch: int) -> str:
    return f".Lscope{function_index}_{stretch}"


def _location_of(instruction: MachineInstruction, survey: Survey) -> MDNode | None:
    location = instruction.location
    if location is None or instruction.declaration is TEXT or location not in survey.places:
        return None
    return location if location.number("line") else None


def _first_location(instructions: list[MachineInstruction], survey: Survey) -> MDNode | None:
    for each in instructions:
        location = _location_of(each, survey)
        if location is not None:
            return location
    return None


def mark_function(function: MachineFunction, survey: Survey) -> Placement:
    """Code with no location counts as part of what is before it, or first in its block."""
    subprogram = survey.subprogram
    place = f"{survey.file} {subprogram.number('scopeLine') or subprogram.number('line')} 0"
    stretches = [0]
    marked = [text_line(f"{stretch_label(function.index, 0)}:"), text_line(f"\t.loc\t{place}")]
    last: MDNode | None = None
    for block in function.blocks:
        opening = None if last is None else _first_location(block.instructions, survey)
        for instruction in block.instructions:
            location = _location_of(instruction, survey)
            if opening is not None and instruction.declaration is not TEXT:
                location = opening
                opening = None
            if location is not None and location is not last:
                file, scope = survey.places[location]
                if scope.index != stretches[-1]:
                    marked.append(text_line(f"{stretch_label(function.index, len(stretches))}:"))
                    stretches.append(scope.index)
                now = f"{file} {location.number('line')} {location.number('column')}"
                if last is None or now != place:
                    mark = " prologue_end" if last is None else ""
                    marked.append(text_line(f"\t.loc\t{now}{mark}"))
                place = now
                last = location
            marked.append(instruction)
        block.instructions = marked
        marked = []
    slots = [
        None if each.alloca is None else function.variables.get(each.alloca)
        for each in survey.variables
    ]
    return stretches, [0 if slot is None else slot.offset for slot in slots]
