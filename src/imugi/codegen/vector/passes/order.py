"""Orders vector instructions so that fewer registers are live.

The vector unit runs them one after another, so their order costs no time, but a spill or a copy of
a group does. There are three changes:

- A loop's next value is made after the last use of its present one, so that they can be one group.
- A mask is made after the last use of the one before it, so that both can be in v0.
- Where a run of instructions would need more registers than there are, each value is made just
  before its first user, depth first, as Sethi and Ullman do. That order is kept if it needs fewer.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.passes.chains import Chains, is_vector
from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.dependences import is_barrier, must_follow
from imugi.mir.function import MachineFunction

_CROWDED: Final = 24  # Registers. Results that may not overlap their sources need the rest.
_LONGEST_RUN: Final = 400
_FARTHEST: Final = 32


def order_for_registers(function: MachineFunction) -> None:
    chains = Chains(function)
    for block in function.blocks:
        out: list[MachineInstruction] = []
        run: list[MachineInstruction] = []
        for instruction in block.instructions:
            is_end = instruction is block.instructions[-1] or len(run) == _LONGEST_RUN
            if is_end or _stays(function, instruction):
                out += [*_with_less_pressure(chains, run), instruction]
                run = []
            else:
                run.append(instruction)
        block.instructions = out
        _delay_masks(chains, block)
    for block in function.blocks:
        for phi in block.phis if block.loop is not None and block.loop.header is block else []:
            for register in phi.inputs:
                maker = chains.makers[register]
                if maker is not None and maker.block is not None and is_vector(function, register):
                    _delay(function, maker, maker.block, phi.result)


def _stays(function: MachineFunction, instruction: MachineInstruction) -> bool:
    zero = function.target.registers.zero
    for register in instruction.defs + (instruction.uses if instruction.slot is None else []):
        if zero != register < FIRST_VIRTUAL:
            return True
    declaration = instruction.declaration
    has_state = declaration.is_custom or instruction.is_volatile
    return has_state or is_barrier(function, instruction)


def _delay_masks(chains: Chains, block: MachineBlock) -> None:
    latest = NO_REGISTER
    for instruction in block.instructions.copy():
        state = instruction.vector
        if state is not None and state.is_masked:
            mask = instruction.uses[state.mask_index]
            maker = chains.makers[mask]
            if NO_REGISTER != latest != mask and maker is not None and maker.block is block:
                if maker.vector is not None and maker.vector.ratio == state.ratio:
                    _delay(chains.function, maker, block, latest)
            latest = mask


def _delay(
    function: MachineFunction, maker: MachineInstruction, block: MachineBlock, old: int
) -> None:
    """Moves it down, past the users of `old` that are near."""
    instructions = block.instructions
    start = instructions.index(maker)
    ahead = instructions[start + 1 : start + _FARTHEST]
    count = max([0, *[at + 1 for at, each in enumerate(ahead) if old in each.uses]])
    if count and not any([must_follow(function, each, maker) for each in ahead[:count]]):
        if start + count < len(instructions) - 1:
            instructions.insert(start + count, instructions.pop(start))


def _with_less_pressure(chains: Chains, run: list[MachineInstruction]) -> list[MachineInstruction]:
    before = _peak(chains, run) if len(run) > 3 else 0
    if before <= _CROWDED:
        return run
    order = _DepthFirst(chains, run).order()
    return order if _peak(chains, order) < before else run


def _peak(chains: Chains, run: list[MachineInstruction]) -> int:
    """The most registers that the values which it touches take at once."""
    function = chains.function
    unread = {r: chains.reads[r] for each in run for r in each.uses if is_vector(function, r)}
    made = {register for each in run for register in each.defs}
    peak = live = sum([function.classes[each].units for each in unread if each not in made])
    for instruction in run:
        for register in instruction.uses:
            if register in unread:
                unread[register] -= 1
                live -= 0 if unread[register] else function.classes[register].units
        for register in instruction.defs:
            live += function.classes[register].units if is_vector(function, register) else 0
        peak = max(peak, live)
    return peak


@final
class _DepthFirst:
    def __init__(self, chains: Chains, run: list[MachineInstruction]) -> None:
        self.run = run
        self.earlier: dict[
            MachineInstruction, list[MachineInstruction]
        ] = {}  # What each waits for.
        self.is_read: set[MachineInstruction] = set()
        depths: dict[MachineInstruction, int] = {}
        accesses: list[MachineInstruction] = []
        for instruction in run:
            makers = [chains.makers[each] for each in instruction.uses]
            own = [each for each in makers if each is not None and each in depths]
            own.sort(key=lambda each: -depths[each])
            self.is_read.update(own)
            depths[instruction] = 1 + (depths[own[0]] if own else 0)
            if instruction.declaration.reads_memory or instruction.declaration.writes_memory:
                own += [
                    each for each in accesses if must_follow(chains.function, instruction, each)
                ]
                accesses.append(instruction)
            self.earlier[instruction] = own

    def order(self) -> list[MachineInstruction]:
        done: dict[MachineInstruction, None] = {}
        pending = [each for each in self.run[::-1] if each not in self.is_read]
        while pending:
            waiting = [each for each in self.earlier[pending[-1]] if each not in done]
            if waiting:
                pending += waiting[::-1]
            else:
                done[pending.pop()] = None
        return list(done)
