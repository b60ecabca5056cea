"""Writes out the branches and jumps of laid-out blocks, in forms that reach their targets.

Sizes are upper bounds, as if nothing were compressed. Forms only ever grow, so the search ends.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.machine.target import Emitter
from imugi.mir.code import JUMP, UNREACHABLE, MachineBlock, MachineInstruction, label
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Symbol

JUMP_REACH: Final = (1 << 20) - 64
_DATA_DIRECTIVES: Final = (".space", ".zero", ".skip", ".nops", ".balign")
_LONGEST_MACRO: Final = 32  # `li` of a 64-bit constant.


def _number(text: str) -> int:
    try:
        return int(text.partition(",")[0].strip(), 0)
    except ValueError:
        return 1


def _assembly_size(text: str) -> int:
    size = 0
    repeats = [1]
    for statement in text.replace(";", "\n").split("\n"):
        name, _, rest = statement.rpartition(":")[2].strip().replace("\t", " ").partition(" ")
        if name == ".rept":
            repeats.append(repeats[-1] * _number(rest))
        elif name == ".endr" and len(repeats) > 1:
            repeats.pop()
        elif name in _DATA_DIRECTIVES:
            size += repeats[-1] * _number(rest)
        elif name == ".fill":
            size += repeats[-1] * _number(rest) * 8
        elif name.startswith("vmsge"):  # With a register and a mask, it is up to four instructions.
            size += repeats[-1] * 16
        elif name:
            size += repeats[-1] * (
                _LONGEST_MACRO if name == "li" else 8 + 8 * rest.count(",") * name.startswith(".")
            )
    return size


def size_of(instruction: MachineInstruction) -> int:
    assembly = instruction.assembly
    return (
        instruction.declaration.size
        if assembly is None
        else _assembly_size("0".join(assembly.pieces))
    )


def size_before_expansion(instruction: MachineInstruction) -> int:
    """A pseudo-instruction, or an access to the frame, may become several."""
    is_plain = instruction.declaration.encoding is not None and instruction.slot is None
    return 4 if is_plain else size_of(instruction) + _LONGEST_MACRO


@final
class _Ending:
    """How a block ends: perhaps a branch, then perhaps a jump."""

    def __init__(
        self, block: MachineBlock, following: MachineBlock | None, machine: Machine
    ) -> None:
        self.branch: MachineInstruction | None = None
        self.taken = block
        self.jump: MachineBlock | None = None
        self.is_long = False  # The branch only skips, or leads to, a jump.
        self.is_far = False
        last = block.instructions[-1] if block.instructions else None
        if last is not None and last.declaration.is_branch:
            self.branch = block.instructions.pop()
            self.taken, self.jump = block.succs
            is_backwards = self.jump is not following and block.second_flow > block.first_flow
            if (self.taken is following or is_backwards) and last.declaration in machine.inverses:
                last.declaration = machine.inverses[last.declaration]
                self.jump, self.taken = block.succs
        elif last is not None and (last.declaration is JUMP or last.declaration is UNREACHABLE):
            block.instructions.pop()
            self.jump = block.succs[0] if block.succs else None
        elif block.has_side_exits:
            self.jump = block.succs[0]
        self.onward = self.jump
        if self.jump is following:
            self.jump = None
        self.last = last
        self.body = 2 if last is not None and last.is_counted else 0  # It may be aligned.
        for each in block.instructions:
            self.body += size_of(each)

    def size(self) -> int:
        jump = 8 if self.is_far else 4
        own = 0 if self.branch is None else 4 + 2 * jump if self.is_long else 4
        return self.body + own + (0 if self.jump is None else jump)


def relax_branches(function: MachineFunction, machine: Machine) -> None:
    blocks = function.blocks
    followers: list[MachineBlock | None] = [*blocks[1:], None]
    endings = [_Ending(block, following, machine) for block, following in zip(blocks, followers)]
    addresses = [0] * function.block_limit
    is_settled = False
    while not is_settled:
        is_settled = True
        address = 0
        for block, ending in zip(blocks, endings):
            addresses[block.id] = address
            address += ending.size()
        for block, ending in zip(blocks, endings):
            here = addresses[block.id] + ending.body
            if ending.branch is not None and not ending.is_long:
                offset = ending.branch.declaration.operand("label")
                if offset is not None and offset.field is not None:
                    if abs(addresses[ending.taken.id] - here) > offset.field.highest - 8:
                        ending.is_long = True
                        is_settled = False
            for target in [ending.taken if ending.is_long else None, ending.jump]:
                if (
                    target is not None
                    and not ending.is_far
                    and abs(addresses[target.id] - here) > JUMP_REACH
                ):
                    ending.is_far = True
                    is_settled = False
    out = Emitter(function)
    for block, ending in zip(blocks, endings):
        out.instructions = block.instructions
        _write(out, machine, ending)


def _write(out: Emitter, machine: Machine, ending: _Ending) -> None:
    function = out.function
    start = len(out.instructions)
    branch = ending.branch
    last = ending.jump
    if branch is not None:
        out.instructions.append(branch)
        if ending.is_long and ending.onward is not None:
            skip = branch.symbol = Symbol(function.new_label("long"))
            if branch.declaration in machine.inverses:
                branch.declaration = machine.inverses[branch.declaration]
                _jump(out, machine, ending.taken, ending.is_far)
            else:
                _jump(out, machine, ending.onward, ending.is_far)
                last = ending.taken
            out.instructions.append(label(skip.name))
        else:
            branch.symbol = Symbol(function.label_of(ending.taken))
    if last is not None:
        _jump(out, machine, last, ending.is_far)
    for index in range(start, len(out.instructions)):
        if ending.last is not None:
            out.instructions[index].locate_at(ending.last)


def _jump(out: Emitter, machine: Machine, target: MachineBlock, is_far: bool) -> None:
    name = out.function.label_of(target)
    if is_far:
        machine.target.far_jump(out, name, machine.registers.return_address)
    else:
        machine.target.jump(out, name)
