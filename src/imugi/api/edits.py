"""Edits of blocks and edges. Each keeps the phis right."""

from __future__ import annotations

from imugi.api import core
from imugi.api.blocks import Block
from imugi.api.checks import block_of, check_place, checked_name, operand_for
from imugi.api.functions import Function
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.types import Type
from imugi.api.values import Value
from imugi.ir.types import I1
from imugi.support.errors import EditError
from imugi.transform import cfg, ssa_updater
from imugi.transform.edges import split_one_edge


def split_block(instruction: Instruction, name: str = "") -> Block:
    """Moves an instruction and all after it to a new block, to which the old one jumps."""
    start = unwrap(instruction, core.Instruction)
    check_place(start.block, start, core.Op.CALL)
    return wrap(cfg.split_block(start, checked_name(name)))


def _edge(source: Block, target: Block | int) -> tuple[core.Block, int]:
    start = unwrap(source, core.Block)
    if isinstance(target, int):
        if not 0 <= target < len(start.succs):
            raise EditError(f"the block has {len(start.succs)} edges, and none is number {target}")
        return start, target
    end = unwrap(target, core.Block)
    if end not in start.succs:
        raise EditError("there is no edge from the first block to the second")
    return start, start.succs.index(end)


def can_split_edge(source: Block, target: Block | int) -> bool:
    """False for an edge to a landing pad, and for one that a computed jump takes."""
    start, index = _edge(source, target)
    return cfg.can_split_edge(start, start.succs[index])


def split_edge(source: Block, target: Block | int, name: str = "") -> Block:
    """Puts a new block on one edge: the first to `target`, or the one of that index."""
    start, index = _edge(source, target)
    if not cfg.can_split_edge(start, start.succs[index]):
        raise EditError(
            "an edge to a landing pad, or of a computed jump, cannot be split: ask can_split_edge, "
            "and insert with Builder.at_start(target) instead"
        )
    return wrap(split_one_edge(start, index, checked_name(name)))


def insert_if(condition: Value, before: Instruction, name: str = "") -> Block:
    """Splits a block before an instruction, and gives a new block that runs there if `condition`.

    The new block holds only a jump back, so build before its `terminator`.
    """
    place = unwrap(before, core.Instruction)
    test = operand_for(place.function, condition)
    if test.type is not I1:
        raise EditError(f"a condition must be an i1, not {test.type}")
    head = place.block
    rest = split_block(before)._ir
    then = head.function.add_block(checked_name(name), head)
    core.Builder(then).jump(rest).location = place.location
    head.terminator.erase()
    core.Builder(head).branch(test, then, rest).location = place.location
    return wrap(then)


def replace_with_jump(terminator: Instruction, target: Block) -> None:
    """Makes a branch always go to one of its successors, and erases a dead condition."""
    branch = unwrap(terminator, core.Instruction)
    if not core.Is.JUMP[branch.opcode] or unwrap(target, core.Block) not in branch.blocks:
        raise EditError("replace_with_jump takes a branch, and one of its successors")
    cfg.replace_with_jump(branch, target._ir)


def merge_into_predecessor(block: Block) -> bool:
    """Appends a block to its one predecessor, if that only jumps to it, and says whether it did."""
    return cfg.merge_into_predecessor(block_of(unwrap(block, core.Block).function, block))


def remove_unreachable_blocks(function: Function) -> bool:
    """Erases the blocks that the entry does not lead to, and says whether there were any."""
    return cfg.remove_unreachable_blocks(unwrap(function, core.Function))


class SSAUpdater:
    """Puts one variable that has several definitions into SSA form, by adding phis.

    Finish the edges, give every definition, and then ask. Where none reaches, the value is poison.
    """

    __slots__ = ("_ir",)

    def __init__(self, type: Type, name: str = "") -> None:
        self._ir = ssa_updater.SSAUpdater(unwrap(type, core.Type), checked_name(name))

    def define(self, block: Block, value: Value) -> None:
        """Says that the variable has this value at the end of this block."""
        home = unwrap(block, core.Block)
        defined = operand_for(home.function, value)
        if defined.type is not self._ir.type:
            raise EditError(f"the variable has type {self._ir.type}, not {defined.type}")
        if self._ir.blocks_walked:
            raise EditError("every definition must come before the first question")
        self._ir.define(home, defined)

    def value_at_start(self, block: Block) -> Value:
        """Its value as control enters the block."""
        return wrap(self._ir.value_at_start(unwrap(block, core.Block)))

    def value_at_end(self, block: Block) -> Value:
        """Its value as control leaves the block."""
        return wrap(self._ir.value_at_end(unwrap(block, core.Block)))

    def rewrite_uses(self, value: Instruction) -> None:
        """Makes each use of one definition, outside its block, read the one that reaches it."""
        self._ir.rewrite_uses(unwrap(value, core.Instruction))

    def __repr__(self) -> str:
        return f"<SSAUpdater of {self._ir.type}>"
