"""Carries a value to the next iteration in a register, if that would load it again.

In `a[i] = a[i - 1] + b[i + 1] - b[i]`, two of the three loads read what the previous iteration
stored or loaded. Each becomes a phi, whose first value is loaded before the loop.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cost import is_real_call
from imugi.analysis.loops.bodies import certain_instructions, is_reducible
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.recurrences import Recurrences
from imugi.analysis.loops.scev.sums import Recurrence
from imugi.analysis.machine_costs import MachineCosts
from imugi.analysis.memory.effects import accessed_type, may_write_memory
from imugi.analysis.memory.queries import UNKNOWN_SIZE, AliasAnalysis, Location
from imugi.analysis.remarks import remark
from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.expand import Expander, pointer_base
from imugi.transform.loop_form import latch_of, preheader_of, simple_loops
from imugi.transform.motion import reuse_load
from imugi.transform.ssa_updater import SSAUpdater

_carried: Final = Statistic("loop-load-elim", "Loads replaced by the last iteration's values")
_MAX_ACCESSES: Final = 64


@function_pass("loop-load-elim", "Reuses what the previous iteration loaded or stored")
def carry_loads(function: Function) -> None:
    for loop in simple_loops(function):
        instructions = [] if loop.children else loop.instructions
        accesses = [
            each for each in instructions if each.opcode == Op.LOAD or may_write_memory(each)
        ]
        if 1 < len(accesses) <= _MAX_ACCESSES and not any(is_real_call(each) for each in accesses):
            if is_reducible(loop):
                _Streams(loop, accesses).carry()


@final
class _Streams:
    def __init__(self, loop: Loop, accesses: list[Instruction]) -> None:
        self.loop = loop
        self.accesses = accesses  # In an order in which an iteration may run them.
        self.aliases = AliasAnalysis(loop.function)
        self.addresses: dict[Instruction, Recurrence] = {}
        values = Recurrences(loop)
        for access in accesses:
            if Is.LOAD_OR_STORE[access.opcode] and access.is_simple:
                type = accessed_type(access)
                found = values.of(access.operands[-1])
                if found is not None and found.step.is_constant and not found.is_invariant:
                    if type.is_int or type.is_float or type.is_pointer:
                        self.addresses[access] = found

    def carry(self) -> None:
        loads = [each for each in self.addresses if each.opcode == Op.LOAD]
        plans = [(load, sources) for load in loads if (sources := self._sources(load))]
        certain = certain_instructions(self.loop) if plans else set()
        # Each phi takes a register, and the loop's invariants need as many.
        room = MachineCosts.of(self.loop.function).loop_registers(False) // 2 - 1
        room -= len(self.loop.header.phis)
        plans = [plan for plan in plans if plan[0] in certain][: max(room, 0)]
        phis = [self._phi_for(load, sources) for load, sources in plans]
        pointers = [load.operands[0] for load, _ in plans]
        for (load, _), phi in zip(plans, phis):
            remark("loop-load-elim", load, "reuses a value of the previous iteration")
            load.replace_and_erase(phi)
            _carried.add()
        for pointer in pointers:
            erase_if_dead(pointer)

    def _distance(self, access: Instruction, load: Instruction) -> int | None:
        """From the address of `load` to that of `access`, within one iteration."""
        theirs = self.addresses.get(access)
        own = self.addresses[load]
        if theirs is None or theirs.step != own.step or theirs.start.terms != own.start.terms:
            return None
        return theirs.start.constant - own.start.constant

    def _sources(self, load: Instruction) -> list[Instruction]:
        """The accesses that settle what the load will next read; none if they do not."""
        address = self.addresses[load]
        step = address.step.constant
        sources = [each for each in self.accesses if self._distance(each, load) == step]
        tree = DominatorTree.of(self.loop.function)
        if not any(tree.dominates(each.block, latch_of(self.loop)) for each in sources):
            return []
        if any(accessed_type(each) is not load.type for each in sources):
            return []
        layout = self.aliases.layout
        size = layout.store_size(load.type)
        base = pointer_base(address.start)
        extent = Location(base, UNKNOWN_SIZE, layout, load.get_metadata("tbaa"))
        is_earlier = True
        for other in self.accesses:
            is_earlier = is_earlier and other is not load
            distance = self._distance(other, load)
            if distance is None:
                if self.aliases.may_modify(other, extent):
                    return []
            elif other.opcode == Op.STORE:
                below = -layout.store_size(accessed_type(other))
                if is_earlier and below < distance < size:
                    return []
                if distance != step and below < distance - step < size:
                    return []
        return sources

    def _phi_for(self, load: Instruction, sources: list[Instruction]) -> Instruction:
        preheader = preheader_of(self.loop)
        latch = latch_of(self.loop)
        expander = Expander(preheader.terminator)
        pointer = expander.expand(self.addresses[load].start, load.operands[0].type)
        first = expander.builder.insert(load.clone([pointer]))
        updater = SSAUpdater(load.type)
        for source in sources:
            if source.opcode == Op.LOAD:
                reuse_load(source, load)
            updater.define(source.block, source if source.opcode == Op.LOAD else source.operands[0])
        phi = Builder(self.loop.header).phi(load.type)
        phi.set_operands([first, updater.value_at_end(latch)], [preheader, latch])
        return phi
