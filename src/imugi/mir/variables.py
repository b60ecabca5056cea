"""What machine IR knows of the source's variables. Without debug info, all of it is empty.

No instruction stands for an assignment, so no pass has to step round one, and debug info cannot
change the code. Two questions are kept apart instead.

Which value does a variable have? Each instruction has a `point`: the number of the IR instruction
that it came from. The function's `assignments` are a log, in the order of points. `(7, 2, 5)` says
that from point 7 on, `variable_parts[2]` is `terms[5]`, and a term of -1 is unknown. An instruction
keeps its point wherever it is scheduled, so the variables always agree with the line that is shown.

Where is that value? A term is a formula over values, which are named by their virtual registers.
The allocator notes on each definition which place then `holds` which value, and for a phi, on the
block. That is all. Copies, spills and overwriting are read from the finished code, by
`codegen/emit/dwarf/places.py`. So a pass that moves, adds or erases instructions need do nothing.
One that changes what an instruction computes must empty its `holds`, and one that renames
registers must use a `Renaming`, or call `forget_places`.

A part is a variable's index, and an offset and a size in bits. A term is an operation, how many
low bits of its result are right, and numbers:

    held                       any of these values
    constant                   the number
    frame                      a slot's index and an offset: that address
    @name                      the symbol's address, plus the number
    either                     the first of these terms that can be found
    words                      a term for each word, the lowest first
    at                         the variable is in memory, at the address that the term gives
    low, zext, sext            the term, at another width
    plus, shr, deref, ...      DWARF's operation on the terms
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import COPY, NOTHING_HELD, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction

HELD: Final = "held"
ENTRY_POINT: Final = 1  # Only parameters have values there.
_MOST_BLOCKS: Final = 32  # That are searched for a register's reader.
CALLED: Final = (-1, -1)  # Among the `holds` of a call that keeps the callee-saved registers.


def forget_places(function: MachineFunction) -> None:
    """After this, a debugger sees only constants and what is in memory."""
    for block in function.blocks:
        block.holds = NOTHING_HELD
        for instruction in block.instructions:
            instruction.holds = NOTHING_HELD


def rename_values(function: MachineFunction, same: list[int]) -> None:
    """`same` gives, by virtual register, the one that now has its value."""
    for operation, _, numbers in function.terms:
        if operation == HELD:
            numbers[:] = [same[each] if 0 <= each < len(same) else each for each in numbers]


def wanted_values(function: MachineFunction) -> set[int]:
    return {each for kind, _, numbers in function.terms if kind == HELD for each in numbers}


def find_definitions(function: MachineFunction) -> list[tuple[MachineInstruction, int, int]]:
    """Just before allocation: for each wanted value, an instruction, which def, and the value.

    A copy may vanish, so its value is credited to what made the original.
    """
    same = list(range(len(function.classes)))
    for instruction in function.instructions:
        if instruction.declaration is COPY:
            if min(instruction.defs[0], instruction.uses[0]) >= FIRST_VIRTUAL:
                same[instruction.defs[0]] = same[instruction.uses[0]]
    rename_values(function, same)
    wanted = wanted_values(function)
    allocatable = function.target.registers.order
    found: list[tuple[MachineInstruction, int, int]] = []
    for block in function.blocks:
        writers: dict[int, MachineInstruction] = {}
        is_untouched = True
        for instruction in block.instructions:
            for index, register in enumerate(instruction.defs):
                if register < FIRST_VIRTUAL:
                    writers[register] = instruction
                    is_untouched = False
                elif register not in wanted:
                    continue
                elif instruction.declaration is not COPY:
                    found.append((instruction, index, register))
                elif instruction.uses[0] in writers:
                    writer = writers[instruction.uses[0]]
                    found.append((writer, writer.defs.index(instruction.uses[0]), register))
                elif is_untouched and instruction.uses[0] in allocatable:
                    block.holds = [*block.holds, (register, instruction.uses[0])]
            is_untouched = is_untouched and not instruction.is_call
    return found


def note_places(definitions: list[tuple[MachineInstruction, int, int]]) -> None:
    """Just after allocation."""
    for instruction, index, value in definitions:
        instruction.holds = [*instruction.holds, (value, instruction.defs[index])]


@final
class Renaming:
    """Make one before whole live ranges are given other registers, and call `follow` after."""

    def __init__(self, function: MachineFunction) -> None:
        self.definitions: list[tuple[MachineInstruction, int, int]] = []
        self.readers: list[tuple[MachineBlock, int, MachineInstruction, int]] = []
        for block in function.blocks if function.terms else []:
            for each in block.instructions:
                self.definitions += [
                    (each, each.defs.index(place), value)
                    for value, place in each.holds
                    if place in each.defs
                ]
                each.holds = NOTHING_HELD
            if block.preds:  # Arguments arrive where they did.
                for value, place in block.holds:
                    if place >= 0:
                        self._find_reader(block, value, place)
                block.holds = [each for each in block.holds if each[1] < 0]

    def _find_reader(self, start: MachineBlock, value: int, register: int) -> None:
        blocks = [start]
        for block in blocks:
            for each in block.instructions:
                if register in each.uses:
                    self.readers.append((start, value, each, each.uses.index(register)))
                    return
                if each.writes(register):
                    break
            else:
                if len(blocks) < _MOST_BLOCKS:
                    blocks += [each for each in block.succs if each not in blocks]

    def follow(self) -> None:
        note_places(self.definitions)
        for block, value, reader, index in self.readers:
            block.holds = [*block.holds, (value, reader.uses[index])]
