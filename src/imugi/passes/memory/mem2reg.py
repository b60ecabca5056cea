"""Turns stack slots that are only loaded and stored, whole, into SSA values.

Such a slot is a variable: a store assigns it, and a load should become the value last assigned.
Where two assignments may reach one load, a phi must choose between them.

    entry:  store 0, %x                      entry:
            br %c, %then, %join                      br %c, %then, %join
    then:   store 1, %x                      then:
            %a = load %x
            store (%a + 1), %x                       %b = 1 + 1
    join:   %r = load %x                     join:   %r = phi [0, %entry], [%b, %then]

One walk settles all that can be settled within blocks: `%a` is 1, and the store of 1 is
overwritten. That leaves at most two accesses of a slot in a block: a first load, of what the block
receives, and a last store, of what it passes on. The SSA updater then joins those.

The textbook puts phis at the iterated dominance frontier of the stores, and prunes those that are
dead. Searching back from the loads makes only live ones to begin with. The frontier is used only
to shorten the search, once many slots have proved to be live through many blocks.

The start of a lifetime counts as a store of `undef`, which keeps a loop's own variables from being
carried round it.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt, const_undef
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import sole_incoming
from imugi.transform.debug_variables import describe_value, take_declarations
from imugi.transform.ssa_shortcuts import Shortcuts
from imugi.transform.ssa_updater import SSAUpdater

# Walking is quickest until many slots are live through many blocks.
_WALKS_PER_BLOCK: Final = 8
_FREE_WALKS: Final = 1000
_PROMOTED: Final = Statistic("mem2reg", "Stack slots promoted")


@function_pass("mem2reg", "Turns stack slots into SSA values.")
def mem2reg(function: Function) -> None:
    while promote(function, [each for each in entry_allocas(function) if is_promotable(each)]):
        pass


def entry_allocas(function: Function) -> list[Instruction]:
    """The plain allocas of one element in the entry block."""
    found: list[Instruction] = []
    instruction = function.entry.first if function.may_hold(Op.ALLOCA) else None
    while instruction is not None:
        if instruction.opcode == Op.ALLOCA and not instruction.flags:
            count = instruction.operands[0]
            if isinstance(count, ConstantInt) and count.unsigned == 1:
                found.append(instruction)
        instruction = instruction.next
    return found


def is_promotable(alloca: Instruction) -> bool:
    type = alloca.subtype
    for user in alloca.users_view():
        if user.opcode == Op.LOAD:
            if user.type is not type:
                return False
        elif user.opcode == Op.STORE:
            if user.operands[0].type is not type or user.operands[0] is alloca:
                return False
        elif not is_lifetime_marker(user):
            return False
        if user.flags & Flag.VOLATILE:
            return False
    return True


@final
class _Slot:
    def __init__(self, alloca: Instruction, declarations: list[DebugRecord] | None) -> None:
        self.alloca = alloca
        self.declarations = declarations
        self.first_loads: list[Instruction] = []
        self.last_writes: list[Instruction] = []  # Stores, and starts of the lifetime.
        self.latest: Instruction | None = None  # The last of either, in the walk.

    def contents_after(self, access: Instruction) -> Value:
        if access.opcode == Op.STORE:
            return access.operands[0]
        return access if access.opcode == Op.LOAD else const_undef(self.alloca.subtype)


def promote(function: Function, allocas: list[Instruction]) -> bool:
    """Promotes allocas that are promotable. False if there are none."""
    if not allocas:
        return False
    declarations = take_declarations(function, allocas)
    slots = [
        _Slot(alloca, declarations.get(alloca) if declarations else None) for alloca in allocas
    ]
    by_id: list[_Slot | None] = [None] * function.value_limit
    for slot in slots:
        by_id[slot.alloca.id] = slot
    for block in function.blocks:
        _settle_block(block, by_id)
    phis: list[Instruction] = []
    budget = _WALKS_PER_BLOCK * function.block_limit + _FREE_WALKS
    for slot in slots:
        if slot.first_loads:
            budget -= _connect(slot, phis, budget < 0)
        for write in slot.last_writes:
            write.erase()
    for alloca in allocas:
        alloca.erase()
    _fold_trivial_phis(phis)
    _PROMOTED.add(len(allocas))
    return True


def _settle_block(block: Block, by_id: list[_Slot | None]) -> None:
    instruction = block.first
    while instruction is not None:
        following = instruction.next
        opcode = instruction.opcode
        if opcode == Op.LOAD or opcode == Op.STORE or opcode == Op.CALL:
            pointer = instruction.operands[1 if opcode == Op.STORE else 0]
            if pointer.opcode == Op.ALLOCA:
                slot = by_id[pointer.id]
                if slot is not None:
                    _settle_access(instruction, slot)
        instruction = following


def _settle_access(access: Instruction, slot: _Slot) -> None:
    latest = slot.latest
    if latest is not None and latest.parent is not access.parent:
        latest = None
    if access.opcode == Op.LOAD:
        if latest is not None:
            _replace(access, slot.contents_after(latest))
            return
        slot.first_loads.append(access)
    elif access.opcode == Op.CALL and access.intrinsic == "lifetime.end":
        access.erase()
        return
    else:
        if latest is not None and latest.opcode != Op.LOAD:
            slot.last_writes.pop().erase()
        slot.last_writes.append(access)
        if slot.declarations is not None and access.opcode == Op.STORE:
            describe_value(slot.declarations, access.operands[0], access)
    slot.latest = access


def _replace(old: Instruction, new: Value) -> None:
    while isinstance(new, Instruction) and new.parent is None and new.replacement is not None:
        new = new.replacement
    # Only in unreachable code can a value come round to itself.
    old.replace_and_erase(const_undef(old.type) if new is old else new)


def _connect(slot: _Slot, phis: list[Instruction], takes_shortcuts: bool) -> int:
    """Replaces the first loads, and returns how many blocks that took it through."""
    loads = slot.first_loads
    writes = slot.last_writes
    if len(writes) == 1 and _precedes_all(writes[0].block, loads):
        for load in loads:
            _replace(load, slot.contents_after(writes[0]))
        return 0
    alloca = slot.alloca
    updater = SSAUpdater(alloca.subtype, alloca.name, const_undef(alloca.subtype))
    if takes_shortcuts:
        updater.shortcuts = Shortcuts(alloca.function, [write.block for write in writes])
    for write in writes:
        updater.define(write.block, slot.contents_after(write))
    values = [updater.value_at_start(load.block) for load in loads]
    for index in range(len(loads)):
        _replace(loads[index], values[index])
    for phi in updater.phis:
        phis.append(phi)
        if slot.declarations is not None:
            describe_value(slot.declarations, phi, phi)
    return updater.blocks_walked


def _precedes_all(block: Block, loads: list[Instruction]) -> bool:
    for load in loads:
        if load.parent is block:
            return False
    if not block.preds:
        return block is block.function.entry
    dominators = DominatorTree.of(block.function)
    for load in loads:
        if not dominators.dominates(block, load.block):
            return False
    return True


def _fold_trivial_phis(work: list[Instruction]) -> None:
    """A copy from one slot to another hides from the updater that two values are the same."""
    while work:
        phi = work.pop()
        value = None if phi.parent is None else sole_incoming(phi)
        if value is not None:
            work.extend([user for user in phi.users_view() if user.opcode == Op.PHI])
            phi.replace_and_erase(value)
