"""Where the vector passes run, among the stages of `codegen/stages.py`."""

from __future__ import annotations

from imugi.codegen.machine import Machine
from imugi.codegen.opt.hoist import hoist_and_share
from imugi.codegen.opt.sink import sink
from imugi.codegen.vector.passes.chains import Chains
from imugi.codegen.vector.passes.masks import place_masks
from imugi.codegen.vector.passes.merges import simplify_vectors
from imugi.codegen.vector.passes.order import order_for_registers
from imugi.codegen.vector.passes.remake import remake_cheap_values
from imugi.codegen.vector.passes.rounding import set_rounding_modes
from imugi.codegen.vector.passes.settings import place_settings
from imugi.codegen.vector.passes.shorten import shorten_lengths
from imugi.codegen.vector.passes.ties import tie_results
from imugi.mir.function import MachineFunction
from imugi.support.dominance import Dominance


def optimise(
    function: MachineFunction, machine: Machine, dominance: Dominance, choices: int
) -> None:
    """Lengths are shortened last, since one that is a loop's own would keep code in that loop."""
    simplify_vectors(function)
    sink(function, machine, dominance)
    hoist_and_share(function, machine, dominance, choices)
    remake_cheap_values(function, machine)
    shorten_lengths(function, dominance)
    order_for_registers(function)


def set_state(function: MachineFunction, machine: Machine) -> None:
    """From here on, vector instructions must keep their places among those that set their state."""
    set_rounding_modes(function)
    place_settings(function)
    chains = Chains(function)
    chains.drop_unread()
    zero = machine.registers.zero
    for instruction in function.instructions:
        if instruction.vector is not None and instruction.vector.opcode.sets_type:
            # To ask for VLMAX, it must have a result.
            if not chains.reads[instruction.defs[0]] and instruction.uses != [zero]:
                instruction.defs[0] = zero
    tie_results(function)
    place_masks(function, machine)
    function.has_vector_settings = True
