"""Puts one variable that has several definitions into SSA form, on demand.

A pass that copies a block, or promotes a slot, knows what a variable holds at the end of some
blocks, and needs to know what it holds at the start of others. A query walks backwards from its
block until it meets definitions, and assumes a phi at the start of each block on the way. A phi
whose inputs are all one thing, itself aside, is then forwarded to that thing, until none is left
(Aycock and Horspool). Only those that remain become instructions.

Take `entry`, which defines `a`, then a loop of `head` and `body` that defines nothing, and then
`join`, which is also entered from a block that defines `b`. Asking at `join` assumes:

    join = phi(head, b)      head = phi(a, body)      body = phi(head)

`body` is forwarded to `head`. That makes `head` a phi of `a` and itself, so it is forwarded to `a`.
One instruction is inserted: `phi(a, b)`.

The result is minimal if the CFG is reducible, and correct in any case. It needs no dominators, so
the CFG may have been edited just before. It must not be edited between queries, and no definition
may be added then, since each query builds on the answers of the earlier ones.
"""

from __future__ import annotations

from typing import final

from imugi.ir.block import Block
from imugi.ir.constants import const_poison
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.transform.ssa_funnel import Funnel
from imugi.transform.ssa_shortcuts import Shortcuts


@final
class _Source:
    """A definition, or without a value, what enters `block`."""

    def __init__(self, block: Block, value: Value | None) -> None:
        self.block = block
        self.value = value
        self.inputs: list[_Source] = []
        self.forward: _Source | None = None

    def resolve(self) -> _Source:
        root = self
        while root.forward is not None:
            root = root.forward
        source = self
        while source.forward is not None:
            following = source.forward
            source.forward = root
            source = following
        return root


@final
class SSAUpdater:
    """Give every definition first, then ask. Where none reaches: `initial`, or poison."""

    def __init__(self, type: Type, name: str = "", initial: Value | None = None) -> None:
        self.type = type
        self.name = name
        self._initial = initial
        self.phis: list[Instruction] = []  # Those that it has inserted.
        self.shortcuts: Shortcuts | None = None  # For those who have dominators, and long walks.
        self.funnel: Funnel | None = None  # For those who rewrite the uses of a copied value.
        self._definitions: dict[Block, _Source] = {}
        self._by_value: dict[Value, _Source] = {}
        self._entries: dict[Block, _Source] = {}

    @property
    def blocks_walked(self) -> int:
        return len(self._entries)

    def define(self, block: Block, value: Value) -> None:
        """The variable has `value` at the end of `block`."""
        source = self._by_value.get(value)
        if source is None:
            source = self._by_value[value] = _Source(block, value)
        self._definitions[block] = source

    def value_at_end(self, block: Block) -> Value:
        source = self._definitions.get(block)
        return self.value_at_start(block) if source is None else self._value_of(source)

    def value_at_start(self, block: Block) -> Value:
        source = self._entries.get(block)
        if source is None:
            source = self._entries[block] = _Source(block, None)
            joins = self._explore(source)
            self._materialise(_without_trivial(joins))
        return self._value_of(source)

    def rewrite_use(self, user: Instruction, index: int) -> None:
        """Sets one operand. A user that is no phi must come before its block's definition."""
        is_phi = user.opcode == Op.PHI
        block = user.blocks[index] if is_phi else user.block
        neck = None if self.funnel is None else self.funnel.neck_before(block)
        if is_phi and neck is None:
            user.set_operand(index, self.value_at_end(block))
        else:
            user.set_operand(index, self.value_at_start(neck or block))

    def rewrite_uses(self, value: Instruction) -> None:
        """Rewrites the uses of `value`, one of the definitions, that are outside its block."""
        home = value.parent
        for user in dict.fromkeys(value.users_view()):
            is_phi = user.opcode == Op.PHI
            for index in range(len(user.operands)):
                if user.operands[index] is value:
                    if (user.blocks[index] if is_phi else user.parent) is not home:
                        self.rewrite_use(user, index)

    def _value_of(self, source: _Source) -> Value:
        value = source.resolve().value
        assert value is not None
        return value

    def _explore(self, start: _Source) -> list[_Source]:
        found = [start]
        position = 0
        while position < len(found):
            join = found[position]
            position += 1
            shortcuts = self.shortcuts
            for block in join.block.preds if shortcuts is None else shortcuts.inputs(join.block):
                source = self._definitions.get(block)
                if source is None:
                    source = self._entries.get(block)
                    if source is None:
                        source = self._entries[block] = _Source(block, None)
                        found.append(source)
                join.inputs.append(source)
        return found

    def _materialise(self, joins: list[_Source]) -> None:
        made: list[tuple[Instruction, _Source]] = []
        for join in joins:
            if all(source.resolve() is join for source in join.inputs):
                join.value = self._initial or const_poison(self.type)
            else:
                join.value = phi = Instruction(Op.PHI, self.type, [], [])
                phi.name = self.name
                join.block.link(phi, join.block.first)
                made.append((phi, join))
        for phi, join in made:
            values = [self._value_of(source) for source in join.inputs]
            phi.set_operands(values, join.block.preds.copy())
            self.phis.append(phi)


def _without_trivial(joins: list[_Source]) -> list[_Source]:
    while True:
        kept: list[_Source] = []
        for index in range(len(joins) - 1, -1, -1):  # Each round goes the other way.
            join = joins[index]
            join.forward = _sole_input(join)
            if join.forward is None:
                kept.append(join)
        if len(kept) == len(joins):
            return kept
        joins = kept


def _sole_input(join: _Source) -> _Source | None:
    sole: _Source | None = None
    for each in join.inputs:
        source = each.resolve()
        if source is not join and source is not sole:
            if sole is not None:
                return None
            sole = source
    return sole
