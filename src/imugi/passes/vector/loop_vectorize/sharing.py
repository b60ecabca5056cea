"""Which loads may stand in for others.

A load under a condition may be safe in all lanes, and then serves each arm that needs it. And
scalar code loads a place again after each store that may have changed it, which the vector loop
need not do if it runs only when the two are apart.
"""

from __future__ import annotations

from typing import final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.loops.scev.sums import Sum
from imugi.analysis.memory.effects import accessed_type, is_sanitized
from imugi.analysis.memory.pointers import dereferenceable_bytes, known_alignment
from imugi.analysis.memory.queries import AliasResult, location_of
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.accesses import LoopAccess
from imugi.passes.vector.loop_vectorize.plan import VectorPlan


@final
class SharedLoads:
    def __init__(self, plan: VectorPlan, addresses: dict[Instruction, Affine | None]) -> None:
        self.plan = plan
        self.addresses = addresses
        loop = plan.loop
        self._is_usable = (
            not loop.children and plan.has_whole_trips and not is_sanitized(loop.function)
        )

    def is_safe_in_all_lanes(self, load: Instruction) -> bool:
        """It is if every way through the body touches that place, or it is in a known array."""
        address = self.addresses[load]
        if address is None or not self._is_usable:
            return False
        loop = self.plan.loop
        touching = {each.block for each in self.addresses if self._is_same(each, load)}
        bypassing: set[Block] = set()
        for block in loop.blocks:
            is_reached = block is loop.header or any([each in bypassing for each in block.preds])
            if is_reached and block not in touching:
                bypassing.add(block)
        return loop.latch not in bypassing or self._is_in_array(load, address)

    def earlier(self, load: Instruction) -> LoopAccess | None:
        """An unmasked load of the same place, which no store on the way to this one may change."""
        if not self._is_usable or self.addresses[load] is None:
            return None
        stores: list[LoopAccess] = []
        for each in reversed(self.plan.accesses):
            if each.is_store:
                stores.append(each)
            elif not (each.is_masked or each.is_reload) and self._is_same(each.instruction, load):
                blocks = [one.instruction.block for one in stores if not self._is_apart(one, each)]
                return None if any([self._leads_to(one, load.block) for one in blocks]) else each
        return None

    def lasts_to_next_trip(self, load: Instruction) -> bool:
        """Does no store in the rest of its trip change what it has read?"""
        plan = self.plan
        tree = DominatorTree.of(load.function)
        read, size = self.addresses[load], plan.layout.store_size(load.type)
        for each, written in self.addresses.items():
            if each.opcode != Op.STORE or tree.value_dominates(each, load):
                continue
            if plan.aliases.alias(location_of(each, False), location_of(load)) == AliasResult.NO:
                continue
            if read is None or written is None or read.steps != written.steps:
                return False
            gap = plan.simplified(written.start.minus(read.start))
            length = plan.layout.store_size(accessed_type(each))
            if not gap.is_constant or -length < gap.constant < size:
                return False
        return True

    def _is_apart(self, store: LoopAccess, load: LoopAccess) -> bool:
        """`hazards` compares the ranges of two arrays that are swept at different speeds."""
        if self.plan.aliases.alias(store.object, load.object) == AliasResult.NO:
            return True
        if store.address is None or store.is_promised or store.step == load.step:
            return False
        return store.object.objects != load.object.objects

    def _is_same(self, access: Instruction, load: Instruction) -> bool:
        one, two = self.addresses[access], self.addresses[load]
        if one is None or two is None or accessed_type(access) is not load.type:
            return False
        if access.alignment < load.alignment or one.steps != two.steps:
            return False
        if access.get_metadata("tbaa") is not load.get_metadata("tbaa"):
            return False
        return self.plan.simplified(one.start.minus(two.start)).is_zero

    def _is_in_array(self, load: Instruction, address: Affine) -> bool:
        plan = self.plan
        base, step = Sum(0, address.start.terms).sole_term, address.steps[0]
        if not isinstance(base, Value) or not step.is_constant or not plan.most_trips:
            return False
        first = address.start.constant
        last = first + step.constant * (plan.most_trips - 1)
        if (first | step.constant | known_alignment(base, plan.layout)) % load.alignment:
            return False
        size = dereferenceable_bytes(base, plan.layout) - plan.layout.store_size(load.type)
        return min(first, last) >= 0 and max(first, last) <= size

    def _leads_to(self, start: Block, end: Block) -> bool:
        """Within one trip?"""
        reached = {start}
        for block in self.plan.loop.blocks[1:]:
            if any([each in reached for each in block.preds]):
                reached.add(block)
        return end in reached
