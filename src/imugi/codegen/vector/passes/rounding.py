"""Sets the rounding modes that vector instructions ask for.

`vxrm` belongs to no one: a call may change it, and nothing puts it back. So it is written wherever
it is not known to be right. `frm` is the program's, and is put back after each run of instructions
that need another.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.passes.chains import spoils_vector_state, state_access
from imugi.codegen.vector.passes.loops import entry_of, loop_bodies
from imugi.isa.registers import NO_REGISTER
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.dependences import is_barrier
from imugi.mir.edges import solve_forward
from imugi.mir.function import MachineFunction

_UNKNOWN: Final = -1


def set_rounding_modes(function: MachineFunction) -> None:
    has_fixed_point = False
    for block in function.blocks:
        if any([_mode(each, "frm") >= 0 for each in block.instructions]):
            _swap_frm(function, block)
        has_fixed_point = has_fixed_point or any(
            [_mode(e, "vxrm") >= 0 for e in block.instructions]
        )
    if has_fixed_point:
        _write_vxrm(function)


def _mode(instruction: MachineInstruction, register: str) -> int:
    state = instruction.vector
    return state.rounding if state is not None and state.opcode.rounds_by == register else _UNKNOWN


def _swap_frm(function: MachineFunction, block: MachineBlock) -> None:
    out: list[MachineInstruction] = []
    saved = NO_REGISTER
    current = _UNKNOWN
    end = 0  # Of the run so far, in `out`.
    for instruction in block.instructions:
        mode = _mode(instruction, "frm")
        if mode >= 0 and current < 0:
            saved = function.new_register()
            out.append(state_access(f"fsrmi $0, {mode}", [saved], []))
        elif mode >= 0 and mode != current:
            out.append(state_access(f"fsrmi {mode}", [], []))
        out.append(instruction)
        if mode >= 0:
            current = mode
            end = len(out)
        elif current >= 0 and _needs_own_frm(function, instruction):
            out.insert(end, state_access("fsrm $0", [], [saved]))
            current = _UNKNOWN
    block.instructions = out


def _needs_own_frm(function: MachineFunction, instruction: MachineInstruction) -> bool:
    state = instruction.vector
    if state is not None:
        return state.opcode.rounds_by == "frm"
    return "frm" in instruction.declaration.implicit_reads or is_barrier(function, instruction)


def _write_vxrm(function: MachineFunction) -> None:
    early: dict[MachineBlock, int] = {}  # The mode of the loop that each of these leads to.
    for loop, body in loop_bodies(function):
        inside = [each for block in body for each in block.instructions]
        modes = {_mode(each, "vxrm") for each in inside} - {_UNKNOWN}
        entry = entry_of(loop)
        if entry is not None and len(modes) == 1:
            if not any([spoils_vector_state(each) for each in inside]):
                early[entry] = min(modes)
    entering = solve_forward(
        function,
        _UNKNOWN,
        lambda block, known: _walk(block, known, early.get(block, _UNKNOWN), []),
        lambda old, new: old if old == new else _UNKNOWN,
    )
    for block in function.blocks:
        out: list[MachineInstruction] = []
        _walk(block, entering.get(block, _UNKNOWN), early.get(block, _UNKNOWN), out)
        block.instructions = out


def _walk(block: MachineBlock, known: int, at_end: int, out: list[MachineInstruction]) -> int:
    last = block.instructions[-1]
    for instruction in block.instructions:
        mode = at_end if instruction is last else _mode(instruction, "vxrm")
        if _UNKNOWN != mode != known:
            out.append(state_access(f"csrwi vxrm, {mode}", [], []))
            known = mode
        out.append(instruction)
        if spoils_vector_state(instruction):
            known = _UNKNOWN
    return known
