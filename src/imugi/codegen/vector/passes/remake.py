"""Makes a splat or a `vid.v` again where it is used, if keeping it would cost a spill.

The allocator does that for constants, but a vector instruction needs its `vsetvli`, so this must be
decided before those are placed. A value is not kept across a call, nor through a point at which
more vector registers are live than there are.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.machine import Machine
from imugi.codegen.regalloc.bundles import Bundle
from imugi.codegen.regalloc.liveness import Liveness
from imugi.codegen.vector.passes.chains import Chains, is_vector
from imugi.isa.registers import FIRST_VIRTUAL, Bank
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction

_REGISTERS: Final = 32
_MOST_TRIED: Final = 64


def remake_cheap_values(function: MachineFunction, machine: Machine) -> None:
    everything = function.instructions
    cheap = [each for each in everything if _is_cheap(function, each)]
    total = sum(
        [each.units for each in function.classes[FIRST_VIRTUAL:] if each.bank == Bank.VECTOR]
    )
    if not cheap or (total <= _REGISTERS and not any([each.is_call for each in everything])):
        return
    liveness = Liveness(function, machine, True)
    live = _live_units(liveness)
    chosen: dict[int, MachineInstruction] = {}
    cheap.sort(key=lambda each: liveness.bundle_of(each.defs[0]).density)
    for rank, maker in enumerate(cheap):
        bundle = liveness.bundle_of(maker.defs[0])
        if any([span.register != maker.defs[0] for span in bundle.spans]):
            continue
        if bundle.crosses_call or (rank < _MOST_TRIED and _relieves(bundle, live)):
            chosen[maker.defs[0]] = maker
    if chosen:
        _remake(function, chosen)
        Chains(function).drop_unread()


def _is_cheap(function: MachineFunction, instruction: MachineInstruction) -> bool:
    if instruction.vector is None or not instruction.declaration.is_pure or instruction.is_volatile:
        return False
    reads_vectors = any([is_vector(function, each) for each in instruction.uses])
    return is_vector(function, instruction.defs[0]) and not reads_vectors


def _live_units(liveness: Liveness) -> list[int]:
    """By position."""
    live = [0] * (liveness.starts[-1] + 1)
    for bundle in liveness.bundles:
        if bundle is not None and bundle.family.register_class.bank == Bank.VECTOR:
            for span in bundle.spans:
                live[span.start] += bundle.family.register_class.units
                live[span.end] -= bundle.family.register_class.units
    for position in range(1, len(live)):
        live[position] += live[position - 1]
    return live


def _relieves(bundle: Bundle, live: list[int]) -> bool:
    """If so, it is taken off the counts."""
    used = {use.position >> 1 for use in bundle.uses}
    idle = [
        at for span in bundle.spans for at in range(span.start, span.end) if at >> 1 not in used
    ]
    if max([0, *[live[at] for at in idle]]) <= _REGISTERS:
        return False
    for at in idle:
        live[at] -= bundle.family.register_class.units
    return True


def _remake(function: MachineFunction, chosen: dict[int, MachineInstruction]) -> None:
    """Neighbouring users share one."""
    for block in function.blocks:
        out: list[MachineInstruction] = []
        fresh: dict[int, int] = {}
        for instruction in block.instructions:
            if instruction.vector is not None or instruction.is_call:
                fresh = {old: new for old, new in fresh.items() if old in instruction.uses}
            for index, register in enumerate(instruction.uses):
                if register in chosen:
                    if register not in fresh:
                        made = chosen[register].copy()
                        made.locate_at(instruction)
                        fresh[register] = function.new_register(function.classes[register])
                        made.defs = [fresh[register]]
                        out.append(made)
                    instruction.uses[index] = fresh[register]
            out.append(instruction)
        block.instructions = out
