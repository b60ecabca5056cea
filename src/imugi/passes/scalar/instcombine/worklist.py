"""The instructions still to visit, and the edits that put their neighbours back on the list."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import is_guard
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.effects import is_removable
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt, const_poison
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import TOKEN
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.history import History
from imugi.rewrite.draft import Draft
from imugi.rewrite.facts import Facts
from imugi.transform.cfg import successor_for

_MAX_WAKES: Final = 64  # Users that are woken when a value changes but stays.


@final
class Worklist:
    """Starts with every instruction, definitions first. Blocks that cannot run are emptied.

    With a history, it starts with only what has changed.
    """

    def __init__(self, facts: Facts, history: History | None) -> None:
        function = self.function = facts.function
        self.layout = function.module.layout
        self.facts = facts
        self.tree = DominatorTree.of(function)
        self.rank = [-1] * function.block_limit  # In reverse postorder; -1 if it cannot run.
        self._stack: list[Instruction] = []
        self._is_queued = [False] * function.value_limit
        self._live_entries: dict[Block, int] = {}
        self._decided: dict[Block, Block | None] = {}  # The one successor left to a block.
        order = self.tree.reverse_postorder
        for index in range(len(order)):
            self.rank[order[index].id] = index
        if len(order) < len(function.blocks):
            for block in function.blocks:
                if self.rank[block.id] < 0:
                    self._empty(block)
                    for successor in block.succs:
                        self._poison_entries(block, successor)
        changed = None if history is None else history.changed(order, function.value_limit)
        guards: list[Instruction] = []
        for index in range(len(order) - 1, -1, -1):
            inst = order[index].last
            while inst is not None:
                previous = inst.previous
                if inst.use_count == 0 and is_removable(inst):
                    inst.erase()
                else:
                    if changed is None or changed[inst.id]:
                        self._is_queued[inst.id] = True
                        self._stack.append(inst)
                    if (
                        facts.uses_conditions
                        and Is.TERMINATOR_OR_CALL[inst.opcode]
                        and is_guard(inst)
                    ):
                        guards.append(inst)
                inst = previous
        while guards and self._stack:
            facts.register(guards.pop())

    def pop(self) -> Instruction | None:
        stack = self._stack
        while stack:
            inst = stack.pop()
            self._is_queued[inst.id] = False
            block = inst.parent
            if block is not None and self.rank[block.id] >= 0:
                return inst
        return None

    def push(self, value: Value) -> None:
        if isinstance(value, Instruction) and value.parent is not None:
            is_queued = self._is_queued
            while value.id >= len(is_queued):
                is_queued.append(False)
            if not is_queued[value.id]:
                is_queued[value.id] = True
                self._stack.append(value)

    def push_users(self, value: Value) -> None:
        users = value.users_view()
        for index in range(len(users) - 1, -1, -1):
            self.push(users[index])

    def changed(self, inst: Instruction) -> None:
        """After an edit in place."""
        if inst.use_count <= _MAX_WAKES:
            self.push_users(inst)
        self.push(inst)

    def commit(self, draft: Draft) -> None:
        made = draft.commit()
        for index in range(len(made) - 1, -1, -1):
            self.push(made[index])

    def set_operand(self, inst: Instruction, index: int, value: Value) -> None:
        old = inst.operands[index]
        inst.retype_operand(index, value)
        self.release([old])

    def replace(self, inst: Instruction, value: Value) -> None:
        self.push_users(inst)
        inst.replace_all_uses_with(value)
        self.erase(inst)

    def erase(self, inst: Instruction) -> None:
        operands = inst.operands
        if inst.opcode == Op.CALL:
            self.facts.unregister(inst)
        inst.erase()
        self.release(operands.copy())

    def release(self, values: list[Value]) -> None:
        """These have lost a use: some are now dead, and some have a last user that may fold."""
        while values:
            value = values.pop()
            if isinstance(value, Instruction) and value.parent is not None:
                if value.use_count == 0 and is_removable(value):
                    values.extend(value.operands)
                    value.erase()
                elif value.use_count == 1:
                    self.push(value.users_view()[0])
                    self.push(value)

    def prune(self, terminator: Instruction, condition: ConstantInt) -> None:
        """Takes note of a branch that goes only one way. The CFG itself stays as it is."""
        if terminator.block in self._decided:
            return
        taken = self._decided[terminator.block] = successor_for(terminator, condition)
        edges = [(terminator.block, each) for each in terminator.blocks if each is not taken]
        while edges:
            source, target = edges.pop()
            self._poison_entries(source, target)
            if self.rank[target.id] >= 0 and self._loses_last_entry(source, target):
                self.rank[target.id] = -1
                self._empty(target)
                left = self._decided.get(target)
                edges += [(target, each) for each in target.succs if left is None or each is left]

    def _loses_last_entry(self, source: Block, target: Block) -> bool:
        tree = self.tree
        if target not in self._live_entries:
            entries = [each for each in target.preds if not tree.dominates(target, each)]
            self._live_entries[target] = len(entries)
        if not tree.dominates(target, source):
            self._live_entries[target] -= 1
        return self._live_entries[target] == 0

    def _poison_entries(self, source: Block, target: Block) -> None:
        for phi in target.phis:
            if len(phi.blocks) <= _MAX_WAKES:
                for index in range(len(phi.blocks)):
                    if phi.blocks[index] is source:
                        self.set_operand(phi, index, const_poison(phi.type))
                        self.push(phi)
                        if phi.parent is None:
                            break

    def _empty(self, block: Block) -> None:
        instructions = block.instructions
        for index in range(len(instructions) - 2, -1, -1):
            inst = instructions[index]
            if inst.parent is not None and not inst.is_pad and inst.type is not TOKEN:
                if inst.opcode != Op.ALLOCA:
                    self.replace(inst, const_poison(inst.type))
