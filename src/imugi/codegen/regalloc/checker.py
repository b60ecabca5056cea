"""Proves an allocation right, by running the code on names rather than numbers.

Each register and spill slot holds the set of names, from before allocation, whose current value
it is sure to have. Moves carry sets along, and at a join only what holds on every edge is left.
Every instruction must then find each of its old operands' names where it now looks.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.machine import Machine
from imugi.isa.instructions import Declaration
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.mir.code import CALL, COPY, MachineBlock, MachineFunction, MachineInstruction
from imugi.support.errors import InternalError

_RENAMING: Final = Declaration("RENAMING")
_NOTHING: Final[frozenset[int]] = frozenset()
State = dict[int, frozenset[int]]


def renaming(new: list[int], old: list[int]) -> MachineInstruction:
    """Marks where a copy or a block's phis gave values new names."""
    return MachineInstruction(_RENAMING, new, old)


def check_allocation(function: MachineFunction, machine: Machine) -> None:
    """Raises InternalError if it is wrong. Removes the marks that it needed."""
    entry = function.blocks[0]
    entering: dict[MachineBlock, State] = {entry: {n: frozenset([n]) for n in range(FIRST_VIRTUAL)}}
    changed = {entry}
    while changed:
        for block in function.blocks:
            if block not in changed:
                continue
            changed.remove(block)
            state = _run(block, dict(entering[block]), function, machine, False)
            for successor in block.succs:
                old = entering.get(successor)
                new = (
                    state
                    if old is None
                    else {k: v & state[k] for k, v in old.items() if k in state}
                )
                if new != old:
                    entering[successor] = new
                    changed.add(successor)
    for block in function.blocks:
        if block in entering:
            _run(block, entering[block].copy(), function, machine, True)
        block.instructions = [
            each for each in block.instructions if each.declaration is not _RENAMING
        ]


def _forget(state: State, names: list[int]) -> None:
    for place, held in list(state.items()):
        if not held.isdisjoint(names):
            state[place] = held.difference(names)


def _run(
    block: MachineBlock, state: State, function: MachineFunction, machine: Machine, checks: bool
) -> State:
    for instruction in block.instructions:
        defs = instruction.defs
        uses = instruction.uses
        slot = instruction.slot
        virtual = instruction.virtual
        if instruction.declaration is _RENAMING:
            for place, held in list(state.items()):
                if not held.isdisjoint(uses) or not held.isdisjoint(defs):
                    state[place] = held.difference(defs).union(
                        [n for n, o in zip(defs, uses) if o in held]
                    )
        elif virtual is not None:
            if checks:
                _check(instruction, virtual, state, block, machine)
            _execute(instruction, virtual, state, function, machine)
        elif instruction.declaration is COPY:
            state[defs[0]] = state.get(uses[0], _NOTHING)
        elif slot is not None and defs:
            state[defs[0]] = state.get(-2 - slot.index, _NOTHING)
        elif slot is not None:
            state[-2 - slot.index] = state.get(uses[0], _NOTHING)
    return state


def _check(
    instruction: MachineInstruction,
    virtual: list[int],
    state: State,
    block: MachineBlock,
    machine: Machine,
) -> None:
    defs = instruction.defs
    problem = ""
    for name, place in zip(virtual[len(defs) :], instruction.uses):
        if name not in state.get(place, _NOTHING):
            spell = machine.target.syntax.register
            where = spell(place) if place >= 0 else "nowhere"
            problem = f"reads {spell(name)} from {where}, which may not hold it"
    for index, place in enumerate(defs):
        tie = instruction.ties[index] if instruction.ties else -1
        if place < 0 or defs.count(place) > 1:
            problem = "has a result with no register of its own"
        elif tie >= 0 and instruction.uses[tie] != place:
            problem = "has tied operands in different registers"
        elif (
            tie < 0 and virtual[index] >= FIRST_VIRTUAL and index in (instruction.early_defs or [])
        ):
            problem = "overwrites an input early" if place in instruction.uses else problem
    if problem:
        raise InternalError(
            f"bad allocation: '{instruction.declaration.mnemonic}' in block {block.id} {problem}"
        )


def _execute(
    instruction: MachineInstruction,
    virtual: list[int],
    state: State,
    function: MachineFunction,
    machine: Machine,
) -> None:
    names = virtual[: len(instruction.defs)]
    if instruction.declaration is CALL:
        widest = machine.convention.float_width
        for register in [*machine.registers.order, machine.registers.return_address]:
            held = state.get(register, _NOTHING) if machine.is_callee_saved[register] else _NOTHING
            state[register] = frozenset(
                [each for each in held if function.float_widths[each] <= widest]
            )
        # The unwinder sets these, for a landing pad.
        unwound = [n for n in machine.convention.arguments[:2] if n not in names]
        _forget(state, unwound)
        for register in unwound:
            state[register] = frozenset([register])
    if not instruction.is_rematerialisable or names[0] < FIRST_VIRTUAL:
        _forget(state, names)
    for name, place in zip(names, instruction.defs):
        state[place] = frozenset([name])
