"""Short forms that join two instructions, once the frame is made and the blocks are in order."""

from __future__ import annotations

from typing import Final

from imugi.codegen.machine import Machine
from imugi.codegen.size.motion import commute
from imugi.isa.registers import LISTED_REGISTERS
from imugi.mir.code import JUMP, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction

_A0: Final = 10
_A1: Final = 11
_PAIRABLE: Final = LISTED_REGISTERS[1:9]
_WINDOW: Final = 8


def return_in_place(function: MachineFunction) -> None:
    """A jump to a lone return is no shorter than the return, and may be longer."""
    blocks = function.blocks
    for block, following in zip(blocks, [*blocks[1:], blocks[0]]):
        if not block.instructions or block.instructions[-1].declaration is not JUMP:
            continue
        target = block.succs[0]
        if target is not following and not target.succs:
            real = [each.mnemonic for each in target.instructions if not each.is_marker]
            if real == ["ret"] or real == ["cm.popret"]:
                block.instructions[-1:] = [each.copy() for each in target.instructions]
                block.succs = []
                block.ends_in_frame = target.ends_in_frame
                target.preds.remove(block)
    function.blocks = [b for b in blocks if b.preds or b is blocks[0] or b.address_label]


def use_zcmp(function: MachineFunction, machine: Machine) -> None:
    for block in function.blocks:
        _pair_moves(function, block, machine)
        if not block.succs:
            _return_zero(function, block, machine)


def _is_move(instruction: MachineInstruction, machine: Machine) -> bool:
    is_addition = instruction.declaration is machine.add_immediate
    return is_addition and instruction.immediate == 0 and instruction.symbol is None


def _return_zero(function: MachineFunction, block: MachineBlock, machine: Machine) -> None:
    real = [each for each in block.instructions if not each.is_marker]
    if not real or real[-1].mnemonic != "cm.popret":
        return
    for index in range(len(real) - 2, max(len(real) - _WINDOW, -1), -1):
        each = real[index]
        if _is_move(each, machine) and each.defs == [_A0] and each.uses == [0]:
            if all([o.is_framing or commute(each, o) for o in real[index + 1 : -1]]):
                block.instructions.remove(each)
                real[-1].declaration = function.make("cm.popretz", 4, 0).declaration
            return


def _pair_moves(function: MachineFunction, block: MachineBlock, machine: Machine) -> None:
    """Moves of a0 and a1, both to or both from saved registers."""
    for start in range(len(block.instructions) - 2, -1, -1):
        first = block.instructions[start]
        if not _is_move(first, machine) or first.is_framing:
            continue
        between: list[MachineInstruction] = []
        for index in range(start + 1, min(start + _WINDOW, len(block.instructions))):
            second = block.instructions[index]
            if second.is_marker or second.is_framing:
                break
            pair = _pair(function, first, second) if _is_move(second, machine) else None
            if pair is not None:
                if all([commute(second, each) for each in between]):
                    block.instructions[start : index + 1] = [pair, *between]
                elif all([commute(first, each) for each in between]):
                    block.instructions[start : index + 1] = [*between, pair]
                break
            between.append(second)


def _pair(
    function: MachineFunction, first: MachineInstruction, second: MachineInstruction
) -> MachineInstruction | None:
    made: MachineInstruction | None = None
    for low, high in ((first, second), (second, first)):
        targets = low.defs + high.defs
        sources = low.uses + high.uses
        if sources == [_A0, _A1] and targets[0] != targets[1]:
            if targets[0] in _PAIRABLE and targets[1] in _PAIRABLE:
                made = function.make("cm.mvsa01", targets[0], targets[1])
        elif targets == [_A0, _A1] and sources[0] in _PAIRABLE and sources[1] in _PAIRABLE:
            made = function.make("cm.mva01s", sources[0], sources[1])
    if made is not None:
        made.locate_at(first)
    return made
