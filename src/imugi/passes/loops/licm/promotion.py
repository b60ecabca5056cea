"""Keeps in a register a location that a loop both reads and writes.

The loads become one load in the preheader. The stores move to the exits too, if nothing else in
the loop reads the location and no path gains a store that another thread could notice.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.effects import accessed_type, is_sanitized, may_not_come_back
from imugi.analysis.memory.pointers import has_fixed_size, is_dereferenceable, underlying_object
from imugi.analysis.memory.queries import Location
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Argument
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value
from imugi.passes.loops.licm.memory import LoopMemory
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.debug_variables import forget_contents
from imugi.transform.loop_form import has_dedicated_exits, preheader_of
from imugi.transform.ssa_updater import SSAUpdater

_promoted: Final = Statistic("licm", "Locations kept in registers")
_MAX_EXITS: Final = 8
_MAX_LOCATIONS: Final = 16


def promote_locations(loop: Loop, memory: LoopMemory, certain: set[Instruction]) -> None:
    groups: dict[Value, list[Instruction]] = {}
    for store in memory.writers:
        if store.opcode == Op.STORE and loop.is_invariant(store.operands[1]):
            if len(groups) < _MAX_LOCATIONS:
                groups[store.operands[1]] = []
    if not groups:
        return
    for access in loop.instructions:
        if Is.LOAD_OR_STORE[access.opcode] and access.operands[-1] in groups:
            groups[access.operands[-1]].append(access)
    for accesses in groups.values():
        _try_to_promote(accesses, loop, memory, certain)


def _try_to_promote(
    accesses: list[Instruction], loop: Loop, memory: LoopMemory, certain: set[Instruction]
) -> None:
    """The accesses are in the order of the loop."""
    first = accesses[0]
    pointer = first.operands[-1]
    type = accessed_type(first)
    if (
        type.is_aggregate
        or not (has_fixed_size(type) or type.holds_scalable)
        or _is_swift_error(pointer)
    ):
        return
    if not all(each.is_simple and accessed_type(each) is type for each in accesses):
        return
    layout = memory.aliases.layout
    alignment = min([each.alignment for each in accesses])
    if not any(each in certain for each in accesses) and (
        not is_dereferenceable(pointer, type, alignment, layout) or is_sanitized(loop.function)
    ):
        return
    tag = first.get_metadata("tbaa")
    if any(each.get_metadata("tbaa") is not tag for each in accesses):
        tag = None
    location = Location(pointer, memory.aliases.location(first).size, layout, tag)
    members = set(accesses)
    if memory.is_written(location, members):
        return
    sinks = _may_store_at_exits(accesses, loop, memory) and not memory.is_read(location, members)
    if not sinks and all(each.opcode == Op.STORE for each in accesses):
        return
    initial = Builder(preheader_of(loop).terminator).load(type, pointer, alignment)
    initial.set_metadata("tbaa", tag)
    initial.location = first.location
    _promote(accesses, initial, loop.exits if sinks else None)
    _promoted.add()


def _is_swift_error(pointer: Value) -> bool:
    if isinstance(pointer, Instruction):
        return pointer.flags & Flag.SWIFTERROR != 0
    return isinstance(pointer, Argument) and pointer.attributes.has("swifterror")


def _may_store_at_exits(accesses: list[Instruction], loop: Loop, memory: LoopMemory) -> bool:
    exits = loop.exits
    if not 0 < len(exits) <= _MAX_EXITS or not has_dedicated_exits(loop):
        return False
    if any(block.first_non_phi.is_pad for block in exits):
        return False
    object = underlying_object(accesses[0].operands[-1])
    if object.opcode == Op.ALLOCA and memory.aliases.is_private(object):
        return True
    if any(may_not_come_back(each) for each in loop.instructions):
        return False
    tree = DominatorTree.of(loop.function)
    stores = [each.block for each in accesses if each.opcode == Op.STORE]
    return all(any(tree.dominates(store, block) for store in stores) for block in exits)


def _promote(accesses: list[Instruction], initial: Instruction, exits: list[Block] | None) -> None:
    updater = SSAUpdater(initial.type)
    updater.define(initial.block, initial)
    stores = [each for each in accesses if each.opcode == Op.STORE]
    for store in stores:
        updater.define(store.block, store.operands[0])
    for block in exits or []:
        value = updater.value_at_start(block)
        store = Builder(block.first_non_phi).store(value, initial.operands[0], initial.alignment)
        store.set_metadata("tbaa", initial.get_metadata("tbaa"))
        store.location = stores[-1].location or store.location
    # A stored value may itself be one of the loads, so each is held by a use until all are known.
    holders: list[Instruction] = []
    last: Instruction | None = None
    for access in accesses:
        if access.opcode == Op.STORE:
            last = access
        elif last is not None and last.parent is access.parent:
            holders.append(Builder(access).freeze(last.operands[0]))
        else:
            holders.append(Builder(access).freeze(updater.value_at_start(access.block)))
    for load, holder in zip([each for each in accesses if each.opcode == Op.LOAD], holders):
        load.replace_and_erase(holder.operands[0])
        holder.erase()
    for store in stores if exits is not None else []:
        forget_contents(store)
        store.erase()
    erase_if_dead(initial)
