"""Keeps the state that the compiler uses safe from interrupts: scratch, and the hardware loop.

Many handlers are a few lines of assembly that save the standard registers and call a plain
function. So every function that changes scratch state puts it back, as it does a saved register.
"""

from __future__ import annotations

from imugi.codegen.fusion.repertoire import Repertoire
from imugi.isa.custom import declared_state, is_read_only, scratch_state
from imugi.mir.code import RETURN, TAIL_CALL, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError


def save_scratch(function: MachineFunction, repertoire: Repertoire) -> None:
    """For a function that is no handler. State that cannot be read back is never borrowed."""
    for name in scratch_state():
        if (name, False) not in repertoire.accessors or (name, True) not in repertoire.accessors:
            continue
        instructions = function.instructions
        if any([name in each.declaration.implicit_writes for each in instructions]):
            kept = function.new_register()
            first = [each for each in function.blocks[0].instructions if not each.is_copy][0]
            first.insert_before(_access(function, repertoire, name, kept, False))
            for each in instructions:
                if each.declaration is RETURN or each.declaration is TAIL_CALL:
                    each.insert_before(_access(function, repertoire, name, kept, True))


def save_state(function: MachineFunction, repertoire: Repertoire) -> None:
    """A loop is off while its addresses change, so its count is cleared first and set last."""
    has_calls = any([each.is_call for each in function.instructions])
    written = [name for each in function.instructions for name in each.declaration.implicit_writes]
    names = [name for name in scratch_state() if has_calls or name in written]
    if has_calls and repertoire.setup is not None:
        loop = repertoire.setup.loop
        names += [loop.start, loop.end, loop.count]
    kept = {name: function.new_register() for name in names}
    saves = [_access(function, repertoire, name, kept[name], False) for name in kept]
    if has_calls and repertoire.setup is not None:
        saves.append(_access(function, repertoire, names[-1], function.target.registers.zero, True))
    function.blocks[0].instructions = saves + function.blocks[0].instructions
    for each in function.instructions:
        if each.declaration is RETURN:
            for name in kept:
                each.insert_before(_access(function, repertoire, name, kept[name], True))


def _access(
    function: MachineFunction, repertoire: Repertoire, name: str, register: int, is_write: bool
) -> MachineInstruction:
    own = repertoire.accessors.get((name, is_write))
    if own is not None:
        made = MachineInstruction(own[0], [], [])
        (made.uses if is_write else made.defs).append(register)
        made.immediates = own[1]
        return made
    csr = declared_state()[name]
    zero = function.target.registers.zero
    if csr is not None and not is_write:
        return function.make("csrrs", register, csr, zero)
    if csr is not None and not is_read_only(csr):
        return function.make("csrrw", zero, csr, register)
    does = f"{name} = rs1" if is_write else f"rd = {name}"
    other = "scratch=False" if name in scratch_state() else "`hardware_loop` select=False"
    raise InputError(
        f"this interrupt handler must save '{name}', which it or a callee may change, but no"
        f" instruction {'sets' if is_write else 'reads'} it",
        detail=f'Declare one with does="{does}", or give {other}.',
    )
