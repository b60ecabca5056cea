"""Deletes loops that end, have no effects, and compute nothing that is used."""

from typing import Final

from imugi.analysis.loops.bodies import is_reducible, is_used_outside
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.memory.effects import has_side_effects
from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import remove_unreachable_blocks
from imugi.transform.loop_form import preheader_of, simple_loops

_deleted: Final = Statistic("loop-deletion", "Loops deleted")


@function_pass("loop-deletion", "Deletes loops that do nothing")
def delete_loops(function: Function) -> None:
    dead: list[Loop] = []
    for loop in reversed(simple_loops(function)):
        if not (dead and dead[-1].encloses(loop)) and _is_useless(loop) and _ends(loop):
            dead.append(loop)
    for loop in dead:
        preheader = preheader_of(loop)
        target = loop.exits[0]
        source = loop.exiting_blocks[0]
        for phi in target.phis:
            phi.add_incoming(phi.incoming(source), preheader)
        loop.header.remove_incoming(preheader)
        preheader.terminator.set_successor(0, target)
        _deleted.add()
    if dead:
        remove_unreachable_blocks(function)


def _is_useless(loop: Loop) -> bool:
    for block in loop.blocks:
        instruction = block.first
        while instruction is not None:
            if has_side_effects(instruction) or is_used_outside(instruction, loop):
                return False
            instruction = instruction.next
    exits = loop.exits
    if len(exits) != 1 or exits[0].first_non_phi.is_pad:
        return False
    for phi in exits[0].phis:
        values = {value for value, source in zip(phi.operands, phi.blocks) if loop.contains(source)}
        if len(values) != 1:
            return False
    return True


def _ends(loop: Loop) -> bool:
    """For a loop without effects, which a promise of progress forbids to run forever."""
    if loop.function.has_attribute("mustprogress") or loop.hint("llvm.loop.mustprogress"):
        return True
    nest = loop.nest
    return is_reducible(loop) and all(
        [each.hint("llvm.loop.mustprogress") or LoopEvolution(each).exits for each in nest]
    )
