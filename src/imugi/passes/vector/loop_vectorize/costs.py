"""Chooses the number of lanes, by the cycles that a run of the loop is likely to take.

Larger groups of registers share the counting and stepping among more lanes, and give the scalar
core time to do it while the vector unit is busy. But they leave fewer groups for values, and on
many cores a short last trip takes as long as a full one. So a long loop wants large groups, and a
short one small groups. Where the trips are not known, a few usual counts stand in for them.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.frequency import branch_weights
from imugi.analysis.cost import blocks_size, instruction_size
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.machine_costs import MachineCosts
from imugi.cores.model import Core
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.passes.vector.loop_vectorize.accesses import AccessForm, LoopAccess
from imugi.passes.vector.loop_vectorize.hoisting import lasting_loads
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does
from imugi.passes.vector.loop_vectorize.work import VectorWork
from imugi.transform.loop_form import latch_of

# By the depth of the loop in its nest. A volume has shorter rows than an image.
_USUAL_TRIPS: Final = ((100, 300, 1000), (30, 60, 200), (14, 50, 150))
_USUAL_SEARCH_TRIPS: Final = (30, 100, 300)
_SHARE_OF_STALLS: Final = 0.5  # That the scheduler cannot fill in a scalar loop.
_SHARE_HIDDEN: Final = 0.6  # Of the time that the vector unit is busy, in which scalar code runs.
_LEAST_GAIN: Final = 1.15
_LONGEST_ROW: Final = 128  # Of those whose loads might stay in registers.
_MOST_KEPT: Final = 16  # Registers, for them.
_DOUBT: Final = 1.03  # Each doubling past two registers must gain this, lest it spill or go idle.
_FEWEST_TESTED: Final = 5  # To spare fewer trips than these, a scalar copy is not worth its bytes.
_TIMING_CLASSES: Final = {
    Op.LOAD: "load",
    Op.MUL: "multiply",
    Op.FADD: "fadd",
    Op.FSUB: "fadd",
    Op.FMUL: "fmul",
    Op.FDIV: "fdiv",
    Op.FCMP: "fcmp",
}


def likely_trips(evolution: LoopEvolution) -> list[int]:
    """One count if it is known or was measured, else a small, a middling and a large one."""
    loop = evolution.loop
    exact = evolution.back_edges
    if exact is not None and exact.is_constant:
        return [exact.constant + 1]
    branch = latch_of(loop).terminator
    weights = branch_weights(branch)
    if weights is not None and len(weights) == 2 and len(evolution.exiting) == 1:
        leaving = weights[1 if branch.blocks[0] is loop.header else 0]
        return [max(sum(weights) // max(leaving, 1), 1)]
    usual = _USUAL_TRIPS[min(loop.depth, len(_USUAL_TRIPS)) - 1]
    most = evolution.most_back_edges
    counts = list(_USUAL_SEARCH_TRIPS if exact is None else usual)
    return counts if most is None else [min(each, most * 2 // 3 + 1) for each in counts]


def usual_trips(evolution: LoopEvolution) -> int:
    counts = likely_trips(evolution)
    return counts[len(counts) // 2]


def scalar_cycles(loop: Loop) -> float:
    """Of one trip, without its inner loops."""
    core = MachineCosts.of(loop.function).core
    tree = DominatorTree.of(loop.function)
    latch = latch_of(loop)
    total = -1.0  # The last comparison is a part of its branch.
    for block in loop.own_blocks:
        cycles = sum([_scalar_cycles(each, core) for each in block.instructions], 0.0)
        if len(block.succs) > 1 and not loop.is_exiting(block):
            cycles += core.branch_cost(0.25) - 1
        total += cycles if tree.dominates(block, latch) else cycles / 2
    return max(total, 2.0) / (1 + (core.width - 1) / 2)


def _scalar_cycles(instruction: Instruction, core: Core) -> float:
    opcode = instruction.opcode
    if Is.DIVISION[opcode] and not instruction.operands[1].is_constant:
        return float(core.latency("divide"))
    if opcode == Op.FDIV or instruction.intrinsic == "sqrt":
        return float(core.latency("fdiv"))
    kind = "multiply" if Is.DIVISION[opcode] else _TIMING_CLASSES.get(opcode, "alu")
    if instruction.intrinsic in ("fma", "fmuladd"):
        kind = "fma"
    size = 3 if opcode == Op.SELECT else instruction_size(instruction)
    return size + (core.latency(kind) - 1) * _SHARE_OF_STALLS


def choose_lanes(plan: VectorPlan) -> None:
    """Also decides below how many trips the scalar loop should run."""
    model = _Model(plan)
    hints = plan.hints
    limits = plan.limits
    least, most = BLOCK_BITS // limits.elen, model.work.most_lanes()
    choices = [1 << power for power in range(7) if least <= 1 << power <= most]
    if not choices:
        raise StaysScalar("its records are too long for a group of registers")
    if hints.width:
        wanted = hints.width * hints.interleave
        wanted = wanted if hints.is_scalable else -(-wanted * BLOCK_BITS // limits.least)
        choices = [each for each in choices if each >= wanted][:1] or choices[-1:]
    counts = likely_trips(plan.evolution)
    scores = [sum([model.run(lanes, n) / n for n in counts], 0.0) for lanes in choices]
    doubts = [_DOUBT ** (2 * lanes // most) for lanes in choices]
    scores = [score * doubt for score, doubt in zip(scores, doubts)]
    plan.lanes = choices[scores.index(min(scores))]
    plan.longest = plan.most_elements(plan.lanes)
    plan.hoisted = model.hoisted(plan.lanes)
    usual = usual_trips(plan.evolution)
    plan.cycles = model.run(plan.lanes, usual)
    if hints.is_forced:
        return
    if plan.cycles * _LEAST_GAIN > usual * model.scalar_trip:
        raise StaysScalar("scalar code is as quick")
    if plan.loop.function.has_attribute("optsize"):
        if plan.needs_scalar_loop or model.size() > blocks_size(plan.loop.blocks):
            raise StaysScalar("vector code would be larger")
    elif plan.last_trip is not None:
        even = int(model.run(plan.lanes, 1) / model.scalar_trip) + 1
        is_worth_a_test = even >= (3 if plan.needs_scalar_loop else _FEWEST_TESTED)
        is_worth_a_test = is_worth_a_test or plan.may_be_throttled
        if is_worth_a_test and (plan.may_be_throttled or not plan.last_trip.is_constant):
            plan.fewest_trips = even


@final
class _Model:
    def __init__(self, plan: VectorPlan) -> None:
        self.plan = plan
        self.core = MachineCosts.of(plan.loop.function).core
        self.work = VectorWork(plan, self.core.vector)
        self._inner_trips = {e: usual_trips(plan.nest.evolution(e)) for e in plan.loop.nest[1:]}
        self.scalar_trip = self._scalar_trip(plan.loop)
        self._trips: dict[int, float] = {}
        self._lasting = lasting_loads(plan) if 0 < plan.most_trips <= _LONGEST_ROW else []

    def hoisted(self, lanes: int) -> list[LoopAccess]:
        registers = sum([self.work.group(8 * each.size, lanes) for each in self._lasting])
        return self._lasting if self.plan.is_single_trip(lanes) and registers <= _MOST_KEPT else []

    def _scalar_trip(self, loop: Loop) -> float:
        inner = [self._inner_trips[each] * self._scalar_trip(each) for each in loop.children]
        return sum(inner, scalar_cycles(loop))

    def run(self, lanes: int, trips: int) -> float:
        plan = self.plan
        elements = lanes * self.work.length // BLOCK_BITS
        is_known = plan.last_trip is not None and plan.last_trip.is_constant and not plan.exits
        is_single = plan.is_single_trip(lanes)
        if lanes not in self._trips:
            busy = min(elements, trips) if is_single and is_known else elements
            spills = 3 * self.work.spilled_registers(lanes)
            self._trips[lanes] = self._trip(plan.loop, lanes, busy) + self._repeated(spills)
            for each in self.hoisted(lanes):
                self._trips[lanes] -= 1 + self.work.cycles(each.recipe, lanes, busy)
        length = min(elements, plan.most_elements(lanes) or elements)
        count = float(-(-trips // length)) if is_known else max(trips / length + 0.5, 1.0)
        ends = self._ends(lanes) + (-4 if is_single else self.core.mispredict if count > 1 else 0)
        return ends + count * self._trips[lanes]

    def _repeated(self, cycles: int) -> float:
        return float(cycles * max(self._inner_trips.values(), default=1))

    def _trip(self, loop: Loop, lanes: int, elements: int) -> float:
        work = self.work
        busy = idle = 0
        total = 0.0
        for each in self.plan.order[loop]:
            cycles = work.cycles(each, lanes, elements)
            busy += cycles
            idle += max(cycles - 1, 0)
            if each.inner is not None:
                trips = self._inner_trips[each.inner]
                total += 2 + self.core.mispredict + trips * self._trip(each.inner, lanes, elements)
            elif each.kind in (Does.EXIT, Does.COUNT, Does.REDUCE) and each.gathers != "fadd":
                total += 2 + self.core.vector.latency  # The scalar core waits for it.
        # Scalar instructions run for nothing, but only right behind a long vector one.
        scalar = self._scalar_work(loop)
        hidden = min(_SHARE_HIDDEN * idle, scalar * idle / max(busy, 1))
        return total + busy + scalar - hidden

    def _scalar_work(self, loop: Loop) -> int:
        """The scalar instructions of a trip: counting, stepping, and changes of the lane's type."""
        count = 4 if loop is self.plan.loop else 2
        width = 0
        for each in self.plan.order[loop]:
            access = each.access
            if access is not None and access.address is not None:
                count += 1 if access.segment is None or access is access.segment.leader else 0
                count += 2 if access.form == AccessForm.SCALAR or access.is_speculative else 0
            elif each.is_uniform or each.kind in (Does.COUNTER, Does.SPLICE):
                count += 1
            elif each.is_lane_wise and each.type is not I1 and each not in self.work.absorbed:
                count += width not in (0, each.type.width)
                width = each.type.width
        return count

    def _ends(self, lanes: int) -> float:
        """What runs before and after the loop."""
        plan = self.plan
        work = self.work
        reduction = self.core.vector.reduction + 5
        total = 2.0 + 3 * (len(plan.length_limits) + len(plan.requirements))
        for each in plan.carries:
            if not each.is_uniform:
                passes = 2 if each.gathers else 4  # A choice also has to find its lane.
                total += reduction + passes * work.group(work.width_of(each), lanes)
        return total + (self.scalar_trip + 2 if plan.resumes else 0.0)

    def size(self) -> int:
        """In scalar instructions, of which many are compressed. No vector instruction is."""
        plan = self.plan
        vector = 1 + 3 * len(plan.carries)
        scalar = 2 + 4 * len(plan.length_limits)
        for each in self.work.recipes:
            vector += self.work.cycles(each, plan.lanes, 1) > 0
            vector += each.type is I1 or each.kind == Op.TRUNC  # Mostly a move, or a `vsetvli`.
        scalar += sum([self._scalar_work(each) for each in plan.loop.nest])
        scalar -= 3 + len(plan.accesses) if plan.is_single_trip(plan.lanes) else 0
        return 3 * (vector + scalar) // 2
