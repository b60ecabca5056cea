"""The shape of a body: blocks, edges, phis, and that definitions dominate their uses."""

from __future__ import annotations

from typing import final

from imugi.ir.block import Block
from imugi.ir.block_graph import settle_dominance
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.ir.verify.invalid import Invalid, require
from imugi.support.dominance import Edges


def _called(thing: Value | Block) -> str:
    return (
        f"'%{thing.name}'" if thing.name else "a block" if isinstance(thing, Block) else "a value"
    )


@final
class Flow:
    """Making one checks the blocks and their edges."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._counts = [0] * function.block_limit  # All zero between uses.
        self._incoming: list[Value | None] = [None] * function.block_limit
        edges = Edges(function.block_limit)
        for block in function.blocks:
            self._add_edges(block, edges)
        for block in function.blocks:
            if self._counts[block.id] != len(block.preds):
                raise Invalid("the block's predecessors do not match the branches to it", block)
            self._counts[block.id] = 0
        entry = function.entry
        if entry.preds:
            raise Invalid("nothing may branch to the entry block", entry.preds[0].last)
        self._tree = settle_dominance(function, edges)

    def _add_edges(self, block: Block, edges: Edges) -> None:
        last = block.last
        if last is None or not last.is_terminator:
            raise Invalid("a block must end with a terminator, such as 'br' or 'ret'", block)
        block.ensure_ordered()
        block.succs = last.blocks  # In case a plug-in has assigned the list.
        for target in last.blocks:
            if not self._has(target):
                raise Invalid("this branches to a block that is not in the function", last)
            edges.add(block.id, target.id)
            self._counts[target.id] += 1

    def _has(self, block: Block) -> bool:
        return block.function is self._function and block.is_placed

    def is_reachable(self, block: Block) -> bool:
        return self._tree.vertices[block.id].enter >= 0

    def check_phi(self, phi: Instruction, block: Block) -> None:
        previous = phi.previous
        require(previous is None or previous.opcode == Op.PHI, "phis must come first in a block")
        require(len(phi.operands) == len(phi.blocks), "a phi needs a block for each value")
        counts = self._counts
        for source in block.preds:
            counts[source.id] += 1
            self._incoming[source.id] = None
        for index, source in enumerate(phi.blocks):
            if not self._has(source) or counts[source.id] == 0:
                raise Invalid(f"the phi has an entry for {_called(source)} with no edge to match")
            counts[source.id] -= 1
            value = phi.operands[index]
            known = self._incoming[source.id]
            if known is not None and known is not value:
                raise Invalid(f"the phi has two different values for {_called(source)}")
            self._incoming[source.id] = value
        for source in block.preds:
            if counts[source.id]:
                raise Invalid(f"the phi has no entry for {_called(source)}, which branches here")

    def check_use(self, user: Instruction, block: Block, index: int, value: Value) -> None:
        """`value` is an argument or an instruction."""
        if not isinstance(value, Instruction):
            is_own = isinstance(value, Argument) and value.function is self._function
            require(is_own, "this uses an argument of another function")
            return
        home = value.parent
        if home is block and value.order < user.order and user.opcode != Op.PHI:
            return
        if home is None or not self._has(home):
            raise Invalid(f"this uses {_called(value)} that is not in the function")
        place = user.blocks[index] if user.opcode == Op.PHI else block
        if not self.is_reachable(place):
            return
        if value.opcode == Op.INVOKE:
            on_edge = user.opcode == Op.PHI and place is home and block is value.blocks[0]
            dominates = on_edge or self._edge_dominates(home, value.blocks[0], place)
        elif home is place:
            dominates = user.opcode == Op.PHI
        else:
            dominates = self._tree.dominates(home.id, place.id)
        if not dominates:
            raise Invalid(
                f"this uses {_called(value)} on a path that does not define it; "
                "a definition must dominate its uses"
            )

    def _edge_dominates(self, source: Block, target: Block, place: Block) -> bool:
        tree = self._tree
        if not tree.dominates(target.id, place.id):
            return False
        entries = 0
        for other in target.preds:
            if other is source or (
                self.is_reachable(other) and not tree.dominates(target.id, other.id)
            ):
                entries += 1
        return entries == 1 and self.is_reachable(source)
