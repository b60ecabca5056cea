"""Ties each result to the use that it overwrites, which gets a copy for the allocator to coalesce.

A multiply-add has two forms, one that overwrites the addend and one a factor. Whichever operand is
not needed afterwards is chosen, since then the copy is free.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.passes.chains import Chains
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.vectors import AGNOSTIC, vector_opcode

# Those that overwrite the addend, and those that do the same but overwrite a factor.
_FORMS: Final = {
    **{"vmacc": "vmadd", "vnmsac": "vnmsub", "vfmacc": "vfmadd"},
    **{"vfnmacc": "vfnmadd", "vfmsac": "vfmsub", "vfnmsac": "vfnmsub"},
}
_OTHER_FORM: Final = {**_FORMS, **{factor: addend for addend, factor in _FORMS.items()}}


def tie_results(function: MachineFunction) -> None:
    chains = Chains(function)
    carried: dict[int, int] = {}  # The phi that each register goes to.
    for block in function.blocks:
        for phi in block.phis:
            carried.update(dict.fromkeys(phi.inputs, phi.result))
    for block in function.blocks:
        out: list[MachineInstruction] = []
        unread = chains.reads
        for instruction in block.instructions:
            for register in instruction.uses:
                unread[register] -= 1
            state = instruction.vector
            if state is not None and state.kept_index >= 0:
                if (
                    state.opcode.mnemonic.partition(".")[0] in _OTHER_FORM
                    and state.policy == AGNOSTIC
                ):
                    _commute(chains, instruction, block, carried.get(instruction.defs[0], 0))
                out.append(_tie(function, instruction))
            if state is not None and len(set(instruction.uses)) < len(instruction.uses):
                out += _separate_widths(function, instruction)
            out.append(instruction)
        block.instructions = out


def _commute(chains: Chains, made: MachineInstruction, block: MachineBlock, phi: int) -> None:
    """The `reads` of the chains are those still to come."""
    classes = chains.function.classes
    best = 0
    best_rank = -1
    for index in (0, 2, 1):
        register = made.uses[index]
        if classes[register] is classes[made.defs[0]]:
            dies = not chains.reads[register] and chains.homes[register].loop is block.loop
            rank = 0 if not dies else 2 if register == phi else 1
            if rank > best_rank:
                best, best_rank = index, rank
    overwrite(made, best)


def overwrite(made: MachineInstruction, index: int) -> bool:
    """Commutes a multiply-add, whose uses are vd, vs1 and vs2, so that the one is vd. Could it?"""
    state = made.vector
    assert state is not None
    name, _, form = state.opcode.mnemonic.partition(".")
    if name not in _OTHER_FORM:
        return False
    uses = made.uses
    if index == 1 and name in _FORMS:  # The factors change places first.
        uses[1], uses[2] = uses[2], uses[1]
        index = 2
    uses[0], uses[index] = uses[index], uses[0]
    if index == 2:
        state = made.vector = state.copy()
        state.opcode = vector_opcode(f"{_OTHER_FORM[name]}.{form}")
        made.declaration = state.opcode.declaration
    return True


def _separate_widths(
    function: MachineFunction, instruction: MachineInstruction
) -> list[MachineInstruction]:
    """It is reserved to read one register at two widths, so the later uses get copies."""
    assert instruction.vector is not None
    copies: list[MachineInstruction] = []
    read_at: dict[int, int] = {}
    for index, width in enumerate(instruction.vector.use_widths()):
        old = instruction.uses[index]
        if width and read_at.setdefault(old, width) != width:
            instruction.uses[index] = function.new_register(function.classes[old])
            copies.append(function.make_copy(instruction.uses[index], old))
            copies[-1].locate_at(instruction)
    return copies


def _tie(function: MachineFunction, instruction: MachineInstruction) -> MachineInstruction:
    """Returns the copy."""
    state = instruction.vector
    assert state is not None
    kept = state.kept_index
    uses = instruction.uses
    old = uses[kept]
    new = function.new_register(function.classes[instruction.defs[0]])
    apart = state.uses_apart()
    widths = state.use_widths()
    for index in range(len(uses)):
        if uses[index] == old and index not in apart and widths[index] == widths[kept]:
            uses[index] = old if index == state.mask_index else new
    instruction.ties = [kept]
    copy = function.make_copy(new, old)
    copy.locate_at(instruction)
    return copy
