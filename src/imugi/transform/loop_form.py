"""The forms in which loop passes want loops, and the repair of SSA after copying one."""

from __future__ import annotations

from imugi.analysis.dominators import DominatorTree
from imugi.analysis.effects import always_continues
from imugi.analysis.loops import Loop, LoopInfo
from imugi.analysis.simplify import simplify_instruction
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.transform.cfg import (
    can_split_predecessors,
    fold_single_entry_phis,
    fold_terminator,
    remove_unreachable_blocks,
    split_predecessors,
)
from imugi.transform.clone import Cloner, can_duplicate
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.ssa_funnel import Funnel
from imugi.transform.ssa_updater import SSAUpdater


def simple_loops(function: Function) -> list[Loop]:
    """Gives loops a preheader, one back edge, and exits that nothing else enters.

    Returns those that have the first two, innermost first. Edges to pads and from `indirectbr`
    or `callbr` cannot be moved, so an exit may still be shared.
    """
    if not LoopInfo.of(function).top_level:
        return []
    remove_unreachable_blocks(function)
    for loop in LoopInfo.of(function).innermost_first:
        _give_preheader(loop)
        _give_latch(loop)
        _give_exits(loop)
    loops = LoopInfo.of(function).innermost_first
    return [loop for loop in loops if loop.preheader is not None and loop.latch is not None]


def preheader_of(loop: Loop) -> Block:
    """Of a loop that `simple_loops` returned."""
    preheader = loop.preheader
    assert preheader is not None
    return preheader


def latch_of(loop: Loop) -> Block:
    latch = loop.latch
    assert latch is not None
    return latch


def has_dedicated_exits(loop: Loop) -> bool:
    return all([loop.contains(each) for block in loop.exits for each in block.preds])


def _give_preheader(loop: Loop) -> None:
    if loop.preheader is None:
        outside = [block for block in loop.header.preds if not loop.contains(block)]
        if can_split_predecessors(loop.header, outside):
            loop.info.add_block(split_predecessors(loop.header, outside), loop.parent)


def _give_latch(loop: Loop) -> None:
    if loop.latch is not None:
        return
    latches = loop.latches
    if can_split_predecessors(loop.header, latches):
        latch = split_predecessors(loop.header, latches)
        loop.function.place_block(latch, latches[-1])
        loop.info.add_block(latch, loop)
        for block in latches:
            hints = block.terminator.get_metadata("llvm.loop")
            if hints is not None and loop.info.loop_of(block) is loop:
                latch.terminator.set_metadata("llvm.loop", hints)
                block.terminator.set_metadata("llvm.loop", None)


def _give_exits(loop: Loop) -> None:
    for block in loop.exits:
        inside = [each for each in block.preds if loop.contains(each)]
        if len(inside) < len(block.preds) and can_split_predecessors(block, inside):
            around = loop.parent
            while around is not None and not around.contains(block):
                around = around.parent
            loop.info.add_block(split_predecessors(block, inside), around)


def certain_instructions(loop: Loop) -> set[Instruction]:
    """Those that are sure to run once the loop is entered."""
    tree = DominatorTree.of(loop.function)
    last = latch_of(loop)
    for block in loop.exiting_blocks:
        last = tree.common_dominator(last, block)
    found: set[Instruction] = set()
    seen: set[Block] = set()
    for block in loop.blocks:
        if block is not loop.header and not seen.issuperset(block.preds):
            break  # An inner cycle may never end.
        seen.add(block)
        is_certain = tree.dominates(block, last)
        for instruction in block.instructions:
            if is_certain:
                found.add(instruction)
            if not always_continues(instruction):
                return found
        if block is last:
            break
    return found


def is_reducible(loop: Loop) -> bool:
    """Is every cycle in it a loop?"""
    seen: set[Block] = set()
    for block in loop.blocks:
        if not seen.issuperset(block.preds) and not loop.info.is_header(block):
            return False
        seen.add(block)
    return True


def accessed_type(access: Instruction) -> Type:
    """Of a load or a store."""
    return access.type if access.opcode == Op.LOAD else access.operands[0].type


def use_block(user: Instruction, index: int) -> Block:
    """Where an operand is read: for a phi, at the end of the block that it comes from."""
    return user.blocks[index] if user.opcode == Op.PHI else user.block


def uses_beyond(value: Instruction, loop: Loop) -> list[tuple[Instruction, int]]:
    """Each user and operand index that reads the value outside the loop."""
    found: list[tuple[Instruction, int]] = []
    outside = [user for user in value.users_view() if not loop.contains(user.block)]
    for user in dict.fromkeys(outside):
        for index in range(len(user.operands)):
            if user.operands[index] is value and not loop.contains(use_block(user, index)):
                found.append((user, index))
    return found


def is_used_outside(value: Instruction, loop: Loop) -> bool:
    """By any instruction outside the loop, the phis of its exits included."""
    for user in value.users_view():
        if not loop.contains(user.block):
            return True
    return False


def can_copy(blocks: list[Block]) -> bool:
    for block in blocks:
        if block.address is not None:
            return False
        instruction = block.first
        while instruction is not None:
            if not can_duplicate(instruction):
                return False
            instruction = instruction.next
    return True


class LoopCopier:
    """Makes copies of a loop that leave through its exits. Wire them up, then call `finish`."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.copies: list[Cloner] = []
        self._blocks = loop.blocks.copy()
        self._last = self._blocks[-1]
        self._escaping = {
            value: uses for value in loop.instructions if (uses := uses_beyond(value, loop))
        }
        self._exit_entries = [
            (phi, phi.operands[index], source)
            for block in loop.exits
            for phi in block.phis
            for index, source in enumerate(phi.blocks)
            if loop.contains(source)
        ]

    def copy(self, phi_values: dict[Value, Value]) -> Cloner:
        """One more copy, in which the given phis of the header are replaced by these values."""
        cloner = Cloner()
        cloner.values.update(phi_values)
        self._last = cloner.clone_blocks(self._blocks, self.loop.function, self._last)[-1]
        for phi, value, source in self._exit_entries:
            phi.add_incoming(cloner.value(value), cloner.block(source))
        self.copies.append(cloner)
        return cloner

    def finish(self) -> None:
        """Makes each use beyond the exits read the value of the copy that ran last."""
        if not self._escaping:
            return
        copied = [cloner.block(block) for cloner in self.copies for block in self._blocks]
        funnel = Funnel(self._blocks + copied)
        for value, uses in self._escaping.items():
            updater = SSAUpdater(value.type)
            updater.funnel = funnel
            updater.define(value.block, value)
            for cloner in self.copies:
                updater.define(cloner.block(value.block), cloner.value(value))
            for user, index in uses:
                updater.rewrite_use(user, index)


def tidy_blocks(blocks: list[Block]) -> None:
    """Folds what copying has made trivial, and erases what is dead. It erases no block."""
    for block in blocks:
        if len(block.preds) == 1:
            fold_single_entry_phis(block)
        for instruction in block.instructions:
            simpler = simplify_instruction(instruction) if instruction.use_count else None
            if simpler is not None:
                instruction.replace_all_uses_with(simpler)
        fold_terminator(block)
    for block in reversed(blocks):
        for instruction in reversed(block.instructions):
            erase_if_dead(instruction)


def erase_dead_cycles(header: Block) -> None:
    """Erases the phis that feed nothing but their own next values."""
    for phi in header.phis:
        cycle = _dead_cycle(phi) if phi.parent is not None else []
        operands = [operand for each in cycle for operand in each.operands]
        for each in cycle:
            each.set_operands([])
        for each in cycle:
            each.erase()
        for operand in operands:
            erase_if_dead(operand)


def _dead_cycle(phi: Instruction) -> list[Instruction]:
    found = [phi]
    position = 0
    while position < len(found):
        for user in found[position].users_view():
            if user not in found:
                if not Op.FNEG <= user.opcode <= Op.PHI or len(found) > 40:
                    return []
                found.append(user)
        position += 1
    return found
