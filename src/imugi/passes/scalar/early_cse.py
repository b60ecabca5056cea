"""Common subexpressions, loads and stores, in one walk down the dominator tree.

The walk keeps a log of the writes on the path from the entry, with a barrier at each join. What
a pointer held at some length of the log, it still holds if no later entry may modify it. It also
keeps what the branches on the path say: that a condition is true, or that a value is a constant.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.memory.effects import (
    always_continues,
    call_effects,
    is_removable,
    may_read_memory,
    may_write_memory,
)
from imugi.analysis.memory.queries import AliasAnalysis, location_of
from imugi.ir.attributes import Effect
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import TOKEN, VOID
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.debug_variables import forget_contents
from imugi.transform.edge_facts import EdgeFacts
from imugi.transform.motion import keep_common_claims, reuse_load
from imugi.transform.value_table import AvailableExpressions

_MAX_WRITES: Final = 12  # Between two accesses of one pointer.
_VALUES: Final = Statistic("early-cse", "Instructions replaced")
_LOADS: Final = Statistic("early-cse", "Loads replaced")
_STORES: Final = Statistic("early-cse", "Stores erased")


@function_pass("early-cse", "Reuses values, loads and stores that dominate their repeats.")
def early_cse(function: Function) -> None:
    walk = RedundancyWalk(function)
    for block in walk.dominators.preorder:
        walk.enter(block)
        instruction = block.first
        while instruction is not None:
            following = instruction.next
            walk.visit(instruction)
            instruction = following
    walk.finish()


@final
class _KnownContents:
    """What a load or store showed a pointer to hold, and the length of the log just after it."""

    def __init__(
        self, value: Value, block: Block, position: int, earlier: _KnownContents | None
    ) -> None:
        self.value = value
        self.block = block
        self.position = position
        self.earlier = earlier


@final
class RedundancyWalk:
    """Enter the blocks in preorder, and visit their instructions. Only the one visited, or an
    earlier store, is erased before `finish`."""

    def __init__(self, function: Function) -> None:
        self.dominators = DominatorTree.of(function)
        self.aliases = AliasAnalysis(function)
        self.table = AvailableExpressions(self.dominators, 2 * function.value_limit)
        self.facts = EdgeFacts(self.dominators)
        self.orphans: list[Value] = []  # What may have lost its last use.
        self._block = function.entry
        self._log: list[Instruction | None] = []
        self._log_lengths = [0] * function.block_limit
        self._accesses: dict[Value, _KnownContents] = {}
        self._call_positions: dict[Instruction, int] = {}
        self._unread_store: Instruction | None = None

    def enter(self, block: Block) -> None:
        self._log_lengths[self._block.id] = len(self._log)
        parent = self.dominators.immediate_dominator(block)
        if parent is not None:
            del self._log[self._log_lengths[parent.id] :]
        if len(block.preds) > 1:
            self._log.append(None)
        self._block = block
        self._unread_store = None
        self.facts.enter(block)

    def finish(self) -> None:
        for value in self.orphans:
            erase_if_dead(value)

    def visit(self, instruction: Instruction) -> bool:
        """Returns whether the instruction is still there."""
        opcode = instruction.opcode
        if instruction.use_count == 0 and is_removable(instruction):
            self._erase(instruction)
            return False
        if opcode != Op.PHI:
            self.facts.apply(instruction)
        if opcode == Op.STORE:
            return self._visit_store(instruction)
        if (
            instruction.type is not VOID
            and not Is.TERMINATOR[opcode]
            and self._simplify(instruction)
        ):
            return False
        if opcode == Op.LOAD:
            return self._visit_load(instruction)
        if Is.PURE[opcode]:
            return self._visit_value(instruction)
        if opcode == Op.CALL and _is_repeatable(instruction):
            return self._visit_call(instruction)
        self._note_effects(instruction)
        return True

    def replace(self, instruction: Instruction, value: Value) -> None:
        instruction.replace_all_uses_with(value)
        self._erase(instruction)

    def _erase(self, instruction: Instruction) -> None:
        for operand in instruction.operands:
            if operand.use_count == 1:
                self.orphans.append(operand)
        instruction.erase()

    def _simplify(self, instruction: Instruction) -> bool:
        if instruction.flags & Flag.MUSTTAIL:
            return False
        value = simplify_instruction(instruction)
        if value is None or value is instruction:
            return False
        if not is_removable(instruction):
            if instruction.use_count:
                instruction.replace_all_uses_with(value)
            return False
        self.replace(instruction, value)
        _VALUES.add()
        return True

    def _note_effects(self, instruction: Instruction) -> None:
        if instruction.opcode == Op.CALL and instruction.intrinsic == "assume":
            self.facts.assume(instruction.operands[0], self._block)
        elif may_write_memory(instruction):
            self._log.append(instruction)
            self._unread_store = None
        elif may_read_memory(instruction) or not always_continues(instruction):
            self._unread_store = None

    def _visit_value(self, instruction: Instruction) -> bool:
        earlier = self.table.find(instruction, self._block)
        if earlier is None:
            self.table.add(instruction)
            return True
        self._merge(earlier, instruction)
        return False

    def _merge(self, earlier: Instruction, instruction: Instruction) -> None:
        keep_common_claims(earlier, instruction)
        self.replace(instruction, earlier)
        _VALUES.add()

    def _visit_call(self, call: Instruction) -> bool:
        earlier = self.table.find(call, self._block)
        if earlier is not None:
            if not call_effects(call) or self._call_positions[earlier] == len(self._log):
                self._merge(earlier, call)
                return False
        self.table.add(call)
        self._call_positions[call] = len(self._log)
        self._note_effects(call)
        return True

    def _visit_load(self, load: Instruction) -> bool:
        if not load.is_simple:
            self._note_effects(load)
            return True
        known = self._latest(load.operands[0])
        if known is not None and known.value.type is load.type and self._still_holds(known, load):
            reuse_load(known.value, load)
            self.replace(load, known.value)
            _LOADS.add()
            return False
        self._unread_store = None
        self.remember(load.operands[0], load)
        return True

    def _visit_store(self, store: Instruction) -> bool:
        if not store.is_simple:
            self._note_effects(store)
            return True
        value, pointer = store.operands
        known = self._latest(pointer)
        if known is not None and known.value is value and self._still_holds(known, store):
            self._erase(store)
            _STORES.add()
            return False
        unread = self._unread_store
        if unread is not None and unread.operands[1] is pointer:
            is_shown = store.function.has_attribute("optdebug")
            if unread.operands[0].type is value.type and not is_shown:
                forget_contents(unread)
                self._erase(unread)
                _STORES.add()
        self._log.append(store)
        self.remember(pointer, value)
        self._unread_store = store
        return True

    def _latest(self, pointer: Value) -> _KnownContents | None:
        access = self._accesses.get(pointer)
        while access is not None and not self.dominators.dominates(access.block, self._block):
            access = access.earlier
            if access is not None:
                self._accesses[pointer] = access  # The walk never returns to what it has left.
        return access

    def remember(self, pointer: Value, value: Value) -> None:
        """Here `pointer` holds `value`."""
        self._accesses[pointer] = _KnownContents(
            value, self._block, len(self._log), self._latest(pointer)
        )

    def _still_holds(self, known: _KnownContents, access: Instruction) -> bool:
        log = self._log
        if len(log) - known.position > _MAX_WRITES:
            return False
        writes: list[Instruction] = []
        for index in range(known.position, len(log)):
            write = log[index]
            if write is None:
                return False
            if write.parent is not None:
                writes.append(write)
        if not writes:
            return True
        # A store may change the type of what memory holds, so types prove nothing about it.
        is_load = access.opcode == Op.LOAD
        location = self.aliases.location(access) if is_load else location_of(access, False)
        for write in writes:
            if self.aliases.may_modify(write, location):
                return False
        return True


def _is_repeatable(call: Instruction) -> bool:
    """Does it give the same value for the same arguments and memory?"""
    return (
        call.type is not VOID
        and call.type is not TOKEN
        and not call_effects(call) & Effect.ANY_WRITE
        and not call.flags & Flag.MUSTTAIL
        and not call.has_attribute("convergent")
        and not call.has_attribute("nomerge")
        and not call.has_attribute("strictfp")
        and not call.function.has_attribute("presplitcoroutine")
    )
