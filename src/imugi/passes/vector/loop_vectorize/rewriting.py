"""Carries out a plan: puts the vector loop before the scalar one, or in its place.

preheader:      too few trips? ----------------+
vector.check:   a requirement fails? ----------+
vector.setup:   what the loop does not change  |
vector.body:    the loop                       |
vector.end:     the results; to resume, -------+--> the scalar loop --+
                or else ----------------------------------------------+--> the exit
"""

from __future__ import annotations

from typing import final

from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.loops.bodies import uses_beyond
from imugi.analysis.loops.scev.sums import Sum
from imugi.analysis.memory.effects import is_speculatable
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE, const_int
from imugi.ir.debug.lost_assignments import forget_in_stand_in
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.emitter import BodyWriter
from imugi.passes.vector.loop_vectorize.hints import mark_done, mark_other_steps
from imugi.passes.vector.loop_vectorize.lanes import call_alike
from imugi.passes.vector.loop_vectorize.plan import Requirement, VectorPlan
from imugi.passes.vector.loop_vectorize.results import Results
from imugi.transform.cfg import split_edge
from imugi.transform.dead_code import erase_dead_cycles
from imugi.transform.debug_variables import confine_records
from imugi.transform.expand import Expander
from imugi.transform.loop_copies import tidy_blocks
from imugi.transform.loop_form import latch_of, preheader_of
from imugi.transform.weights import set_branch_weights


def rewrite(plan: VectorPlan) -> None:
    _LoopRewriter(plan).run()


@final
class _LoopRewriter:
    def __init__(self, plan: VectorPlan) -> None:
        self.plan = plan
        loop = plan.loop
        self.preheader = preheader_of(loop)
        self.latch = latch_of(loop)
        self.starts = {phi: phi.incoming(self.preheader) for phi in loop.header.phis}
        self.exit = loop.exits[0]
        self.escaping = {e: uses for e in loop.instructions if (uses := uses_beyond(e, loop))}
        self.old_blocks = loop.blocks.copy()
        self.new_blocks: list[Block] = []
        self.scalar = split_edge(self.preheader, loop.header, "scalar.start")
        self.location = self.preheader.terminator.location
        loop.info.add_block(self.scalar, loop.parent)

    def run(self) -> None:
        plan = self.plan
        entry = self.preheader if plan.forecast is None else self._add_block("vector.forecast")
        count, check, setup, body, end = [
            self._add_block(f"vector.{name}") for name in ("count", "check", "setup", "body", "end")
        ]
        self.preheader.terminator.replace_successor(self.scalar, self.new_blocks[0])
        if plan.forecast is not None:
            Builder(entry).jump(count).location = self.location
            self._fall_back(entry, _holds(Expander(entry.terminator), plan.forecast), 1)
        for block, target in ((count, check), (check, setup), (setup, body)):
            Builder(block).jump(target).location = self.location
        Builder(end).jump(self.scalar if plan.resumes else self.exit).location = self.location
        expander = Expander(count.terminator)
        trips = self._count(count, expander)
        expander.builder = Builder(check.terminator)  # What it has built is of use there too.
        limit = self._check(check, expander)
        emitter = BodyWriter(plan, setup, body)
        emitter.run(trips, limit, end)
        results = Results(emitter, end, self.starts)
        finals = results.of_phis()
        if plan.resumes:
            self._resume(end, finals)
        else:
            self._leave(end, finals, results)
            if self.scalar.preds:  # It may be vectorised in its turn, and then needs its own exit.
                way_out = split_edge(self.latch, self.exit)
                plan.loop.info.add_block(way_out, plan.loop.info.loop_of(self.exit))
        forget_in_stand_in(self.old_blocks, body)
        confine_records(self.old_blocks)
        if self.scalar.preds:
            back_edge = self.latch.terminator
            mark = mark_other_steps if plan.guesses_steps and not plan.resumes else mark_done
            mark(back_edge, back_edge.get_metadata("llvm.loop"))
        else:
            plan.loop.function.erase_blocks([self.scalar, *self.old_blocks])
        for block in emitter.blocks[1:]:
            plan.loop.info.add_block(block, plan.loop.parent)
        self._hoist([count, check, setup])
        for block in emitter.blocks:
            erase_dead_cycles(block)
        tidy_blocks([count, check, setup, *emitter.blocks, end])

    def _add_block(self, name: str) -> Block:
        loop = self.plan.loop
        after = self.new_blocks[-1] if self.new_blocks else self.preheader
        self.new_blocks.append(loop.function.add_block(name, after))
        loop.info.add_block(self.new_blocks[-1], loop.parent)
        return self.new_blocks[-1]

    def _count(self, block: Block, expander: Expander) -> Value | None:
        plan = self.plan
        if plan.trips is None:
            return None
        builder = expander.builder
        # One count may be poison if another is 0, which must still be the least.
        for each in dict.fromkeys(plan.trips.values()) if plan.has_several_counts else {}:
            expander.stand_ins[each] = _frozen(builder, each)
        trips = expander.expand(plan.trips, plan.index)
        if plan.exits:  # The loop may leave before it ever tests a poison bound.
            trips = _frozen(builder, trips)
        if plan.fewest_trips > 1:
            fewest = const_int(plan.index, plan.fewest_trips)
            self._fall_back(block, builder.compare(Pred.UGE, trips, fewest), 8)
        return trips

    def _check(self, block: Block, expander: Expander) -> Value | None:
        """Returns the limit on the length. Addresses that are never used may be poison."""
        plan = self.plan
        index = plan.index
        builder = expander.builder
        is_masked = any([each.is_masked for each in plan.accesses])
        may_be_poison = is_masked or len(plan.conditions) > 0 or not plan.has_whole_trips
        tests: list[Value] = []
        for condition, holds in plan.conditions.items():
            tests.append(condition if holds else builder.binary(Op.XOR, condition, TRUE))
        tests += [_holds(expander, each) for each in plan.requirements]
        limit = self._limit(expander, may_be_poison)
        if limit is not None and plan.fewest_trips > 1 and plan.length_limits:
            fewest = min(plan.fewest_trips, plan.longest or plan.fewest_trips)
            tests.append(builder.compare(Pred.UGE, limit, const_int(index, fewest)))
        passes: Value | None = None
        for test in tests:
            test = _frozen(builder, test) if may_be_poison else test
            passes = test if passes is None else builder.binary(Op.AND, passes, test)
        if passes is not None:
            self._fall_back(block, passes, 100)
        return limit

    def _limit(self, expander: Expander, may_be_poison: bool) -> Value | None:
        plan = self.plan
        index = plan.index
        builder = expander.builder
        if not plan.length_limits:
            return const_int(index, plan.longest) if plan.longest else None
        rooms: dict[int, Value] = {}  # The least for each shift.
        for each in plan.length_limits:
            room = expander.expand(each.room, index)
            room = _frozen(builder, room) if may_be_poison else room
            if each.spread:
                room = call_alike(builder, "usub.sat", [room, const_int(index, each.spread)])
            other = rooms.get(each.shift)
            rooms[each.shift] = (
                room if other is None else call_alike(builder, "umin", [other, room])
            )
        # One is added last, so something must be less than the greatest number.
        most = plan.longest - 1 if plan.longest else -2 if list(rooms) == [0] else None
        least: Value | None = None if most is None else const_int(index, most)
        for shift, room in rooms.items():
            lanes = builder.binary(Op.LSHR, room, const_int(index, shift)) if shift else room
            least = lanes if least is None else call_alike(builder, "umin", [lanes, least])
        assert least is not None
        return expander.add(least, 1)

    def _fall_back(self, block: Block, passes: Value, odds: int) -> None:
        jump = block.terminator
        branch = Builder(jump).branch(passes, jump.blocks[0], self.scalar)
        jump.erase()
        set_branch_weights(branch, [odds, 1])

    def _resume(self, end: Block, finals: dict[Instruction, Value]) -> None:
        for phi, start in self.starts.items():
            joined = Builder(self.scalar).phi(phi.type)
            for source in self.scalar.preds:
                joined.add_incoming(finals[phi] if source is end else start, source)
            phi.set_operand(phi.incoming_index(self.scalar), joined)

    def _leave(self, end: Block, finals: dict[Instruction, Value], results: Results) -> None:
        plan = self.plan
        for value, uses in self.escaping.items():
            joined = Builder(self.exit).phi(value.type)
            joined.add_incoming(value, self.latch)
            for user, index in uses:
                user.set_operand(index, joined)
        lasts = {phi.incoming(self.latch): final for phi, final in finals.items()}
        last_trip: Sum | None = plan.last_trip
        assert last_trip is not None
        for phi in self.exit.phis:
            result = phi.incoming(self.latch)
            if not plan.loop.is_invariant(result):
                affine = plan.values[result].affine
                result = (
                    lasts[result]
                    if affine is None
                    else results.at_trip(affine, last_trip, phi.type)
                )
            phi.add_incoming(result, end)

    def _hoist(self, blocks: list[Block]) -> None:
        """Takes scalar work out of the loops around this one, as far as they leave it unchanged."""
        for block in blocks:
            for each in block.instructions:
                is_work = Is.ELEMENTWISE_OR_CALL[each.opcode] or each.opcode == Op.FREEZE
                if each.type.is_vector or not is_work or not is_speculatable(each):
                    continue
                if each.intrinsic == "experimental.get.vector.length":
                    continue  # It also sets the machine's state.
                around = self.plan.loop.parent
                while around is not None and around.preheader is not None:
                    if not all([around.is_invariant(operand) for operand in each.operands]):
                        break
                    each.move_before(around.preheader.terminator)
                    around = around.parent


def _holds(expander: Expander, test: Requirement) -> Value:
    low, high = expander.expand(test.low, test.type), expander.expand(test.high, test.type)
    return expander.builder.compare(Pred.ULE, low, high)


def _frozen(builder: Builder, value: Value) -> Value:
    return value if is_never_poison(value) else builder.freeze(value)
