"""Whether to unroll a loop, and how far."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cost import blocks_size, instruction_size, is_real_call
from imugi.analysis.loops.bodies import never_leaves_midway
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.counts import CountedExit
from imugi.analysis.loops.scev.nests import NestEvolution
from imugi.analysis.loops.scev.sums import number
from imugi.analysis.machine_costs import MachineCosts
from imugi.analysis.memory.effects import accessed_type
from imugi.analysis.memory.pointers import object_size, underlying_object
from imugi.analysis.memory.queries import UNKNOWN_SIZE, AliasAnalysis, AliasResult, Location
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDValue
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two
from imugi.transform.expand import Expander, expansion_cost
from imugi.transform.loop_copies import can_copy
from imugi.transform.loop_form import latch_of, preheader_of

_MAX_TRIPS: Final = 64
_MAX_UNCERTAIN_TRIPS: Final = 4
_MAX_REQUESTED_SIZE: Final = 8000
_FEW_TRIPS: Final = 8  # With more, unrolling in part gains nearly as much as unrolling fully.
_FEW_TAPS: Final = 9  # Of a filter, or the channels of a pixel.
_BLOCK_SIDES: Final = (4, 8)  # Of the blocks that images are cut into.
_SMALL_ROW: Final = 20  # Instructions for each element of one.
_GROWTH_PER_SAVING: Final = 4
_SMALL_LOOP: Final = 12  # In a larger one, the counting is too small a share.
_SMALL_ARRAY: Final = 128
_PRAGMAS: Final = (
    "unroll.disable unroll.count disable_nonforced vectorize.enable vectorize.width".split()
)
_MAX_SETUP_COST: Final = 4
_FEWEST_TRIPS: Final = 16  # For a loop with a remainder to pay.


@final
class UnrollLimits:
    """The sizes, in instructions, that unrolled loops may have."""

    def __init__(self, function: Function, words: list[str]) -> None:
        scale = 0 if function.has_attribute("optsize") else 2 if "O3" in words else 1
        self.full = 150 * scale
        self.partial = 0 if "no-partial" in words else (0, 24, 80)[scale]
        self.runtime = 0 if "no-runtime" in words else 24 * scale
        self.remainders_need_stalls = "stalling-runtime" in words


@final
class Plan:
    """`factor` copies of the body, of which only the last takes `exit`, if that is given."""

    def __init__(self, loop: Loop, factor: int, exit: CountedExit | None, is_full: bool) -> None:
        self.loop = loop
        self.factor = factor
        self.exit = exit
        self.is_full = is_full
        self.whole: Instruction | None = None  # If there is a remainder, the trips without it.
        self.shows_count = False  # Later passes can work out the copies' trips, at some set-up.


def plan_for(loop: Loop, limits: UnrollLimits) -> Plan | None:
    if loop.hint("llvm.loop.unroll.disable") or loop.hint("llvm.loop.disable_nonforced"):
        return None
    requested = _requested_factor(loop)
    is_forced = requested > 0 or any(
        loop.hint(f"llvm.loop.unroll.{word}") for word in ("full", "enable")
    )
    size = max(blocks_size(loop.blocks), 1)
    if requested == 1 or size > _MAX_REQUESTED_SIZE or not can_copy(loop.blocks):
        return None
    scev = LoopEvolution(loop)
    most = scev.most_back_edges
    if most is None:
        return None
    trips = most + 1
    exact = [e for e in scev.exits if e.is_exact and e.count.is_constant]
    exit = next(iter([each for each in exact if each.count.constant == most]), None)
    if is_forced and (requested or trips) >= trips and trips * size <= _MAX_REQUESTED_SIZE:
        return Plan(loop, trips, exit, True)
    if trips <= (_MAX_UNCERTAIN_TRIPS if exit is None else _MAX_TRIPS):
        left = _size_once_unrolled(loop) + (exit is None)
        allowed = limits.full if exit is not None else limits.full // 4
        if exit is not None and trips <= _FEW_TAPS and _is_in_vector_loop(loop, trips):
            allowed *= 2
        elif not _indexes_the_stack(loop):
            # Only what folds is gained, so it must be a fair share.
            allowed = min(allowed, size + trips * _GROWTH_PER_SAVING * (size - left))
            if trips > _FEW_TRIPS or len(loop.blocks) > 1:
                allowed = min(allowed, limits.full * 2 // 5)
            if _runs_once(loop):
                allowed = min(allowed, 2 * size)
            left += sum([_misalignment_cost(each) for each in loop.instructions])
        if trips == 1 or trips * left <= max(allowed, size + 1):
            return Plan(loop, trips, exit, True)
    if requested * size > _MAX_REQUESTED_SIZE or not (
        requested or limits.partial or limits.runtime
    ):
        return None
    return plan_partial(scev, size, requested, limits)


def plan_for_triangle(loop: Loop, limits: UnrollLimits) -> Plan | None:
    """A nest that sorts a few values. Once its outer loop is unrolled, the inner ones can be."""
    if len(loop.nest) != 2 or not limits.full or not _is_in_vector_loop(loop, 0):
        return None
    inner = loop.children[0]
    if inner.preheader is None or inner.latch is None or not _indexes_the_stack(inner):
        return None
    if loop.hint("llvm.loop.unroll.disable") or loop.hint("llvm.loop.disable_nonforced"):
        return None
    if blocks_size(loop.blocks) > limits.full // 5 or not can_copy(loop.blocks):
        return None
    nest = NestEvolution(loop)
    exit, inner_last = nest.evolution(loop).sole_exit, nest.last_trip(inner)
    if exit is None or inner_last is None or nest.evolution(inner).sole_exit is None:
        return None
    if all([each.is_constant and each.constant < _FEW_TAPS for each in (exit.count, inner_last)]):
        return Plan(loop, exit.count.constant + 1, exit, True)
    return None


def plan_for_block(loop: Loop, limits: UnrollLimits) -> Plan | None:
    """A nest over a small block of an image. Unrolling its outer loop leaves a vector for each row.

    Unrolling the inner one first would leave only the columns, which need slow strided loads.
    """
    if len(loop.nest) != 2 or not limits.full or limits.partial or _runs_once(loop):
        return None
    inner = loop.children[0]
    if len(inner.blocks) > 1 or inner.preheader is None or blocks_size(inner.blocks) > _SMALL_ROW:
        return None
    if blocks_size(loop.blocks) > 2 * _SMALL_ROW or not can_copy(loop.blocks):
        return None
    if any([each.hint(f"llvm.loop.{name}") for each in loop.nest for name in _PRAGMAS]):
        return None
    nest = NestEvolution(loop)
    exits = [nest.evolution(each).sole_exit for each in loop.nest]
    for exit in exits:
        if (
            exit is None
            or not exit.count.is_constant
            or exit.count.constant + 1 not in _BLOCK_SIDES
        ):
            return None
    exit = exits[0]
    if exit is None or _is_in_vector_loop(loop, 0) or not _has_plain_rows(nest, inner):
        return None
    return Plan(loop, exit.count.constant + 1, exit, True)


def _has_plain_rows(nest: NestEvolution, inner: Loop) -> bool:
    """Is each a vector that needs no test, and is the distance between them unknown?"""
    if any([phi.type.is_float for phi in inner.header.phis]):
        return False
    if sum([Is.COMPARISON[each.opcode] for each in inner.instructions]) > 1:
        return False  # Once unrolled, tests mostly stay scalar.
    if any([is_real_call(each) for each in nest.outermost.instructions]):
        return False
    aliases = AliasAnalysis(inner.function)
    accesses = [each for each in inner.instructions if Is.LOAD_OR_STORE[each.opcode]]
    has_pitch = False
    for access in accesses:
        type, pointer = accessed_type(access), access.operands[-1]
        address = nest.of(pointer, inner)
        if address is None or not access.is_simple or not (type.is_int or type.is_float):
            return False
        if address.steps[1] != number(aliases.layout.store_size(type)):
            return False
        has_pitch = has_pitch or not address.steps[0].is_constant
        for other in accesses if access.opcode == Op.STORE else []:
            if other.operands[-1] is not pointer:
                whole = [
                    Location(e.operands[-1], UNKNOWN_SIZE, aliases.layout) for e in (access, other)
                ]
                if aliases.alias(whole[0], whole[1]) != AliasResult.NO:
                    return False
    return has_pitch


def _is_in_vector_loop(loop: Loop, trips: int) -> bool:
    """Might the loop around it be vectorised? That goes best if it is the innermost."""
    around = loop.parent
    if around is None or len(around.children) > 1 or len(loop.exits) > 1:
        return False
    if sum([around.is_exiting(each) for each in around.blocks]) > 1:
        return False
    if MachineCosts.of(loop.function).vectors is None:
        return False
    if any([is_real_call(each) and not _fills_a_local(each) for each in around.instructions]):
        return False
    if trips <= _FEW_TAPS // 2:
        return True
    most = LoopEvolution(around).most_back_edges  # In a small block, either loop may be the best.
    return most is None or most >= _FEWEST_TRIPS


def _fills_a_local(call: Instruction) -> bool:
    """Such a call goes when the array is split into registers."""
    if call.intrinsic not in ("memcpy", "memset") or call.operands[0].opcode != Op.ALLOCA:
        return False
    length = call.operands[2]
    return isinstance(length, ConstantInt) and length.unsigned <= _SMALL_ARRAY


def _runs_once(loop: Loop) -> bool:
    function = loop.function
    return loop.parent is None and (function.name == "main" or function.has_attribute("cold"))


def _requested_factor(loop: Loop) -> int:
    hint = loop.hint("llvm.loop.unroll.count")
    given = None if hint is None else hint.operands[-1]
    if isinstance(given, MDValue) and isinstance(given.value, ConstantInt):
        return given.value.unsigned
    return 0


def _indexes_the_stack(loop: Loop) -> bool:
    """Does it index a small local array, which could then be kept in registers?"""
    layout = loop.function.module.layout
    for instruction in loop.instructions:
        if instruction.opcode == Op.GETELEMENTPTR:
            object = underlying_object(instruction)
            if object.opcode == Op.ALLOCA and 0 < object_size(object, layout) <= _SMALL_ARRAY:
                return True
    return False


def _misalignment_cost(access: Instruction) -> int:
    """The further instructions of a load or store that is made in pieces."""
    if not Is.LOAD_OR_STORE[access.opcode] or not accessed_type(access).is_int:
        return 0
    return 3 * max(min(accessed_type(access).width, 64) // 8 // access.alignment - 1, 0)


def _size_once_unrolled(loop: Loop) -> int:
    """Of one iteration, without what folds once the counters are constants."""
    preheader = preheader_of(loop)
    latch = latch_of(loop)
    counters = [phi for phi in loop.header.phis if phi.incoming(preheader).is_constant]
    while True:
        known: set[Value] = set(counters)
        size = 0
        for instruction in loop.instructions:
            if _folds(instruction, known):
                known.add(instruction)
            elif instruction.opcode != Op.GETELEMENTPTR or not _are_known(
                instruction.operands[1:], known
            ):
                size += instruction_size(instruction)
                if instruction.opcode == Op.STORE and instruction.operands[0] in known:
                    size += 1  # Each constant has to be made.
        kept = [phi for phi in counters if _are_known([phi.incoming(latch)], known)]
        if len(kept) == len(counters):
            return size
        counters = kept


def _are_known(values: list[Value], known: set[Value]) -> bool:
    return all(value.is_constant or value in known for value in values)


def _folds(instruction: Instruction, known: set[Value]) -> bool:
    opcode = instruction.opcode
    if opcode == Op.LOAD:
        table = underlying_object(instruction.operands[0])
        if not isinstance(table, GlobalVariable) or table.known_contents is None:
            return False
    elif opcode == Op.BR or opcode == Op.SWITCH:
        return _are_known(instruction.operands[:1], known)
    elif not Is.COMPUTATION[opcode]:
        return False
    return _are_known(instruction.operands, known)


def _is_hot_and_stalls(loop: Loop) -> bool:
    """Is it one block in a nest, with a slow product that the next trip need not wait for?"""
    if loop.parent is None or len(loop.blocks) > 1:
        return False
    costs = MachineCosts.of(loop.function)
    for each in loop.instructions:
        if each.opcode == Op.MUL and not each.operands[1].is_constant:
            timing = costs.core.timing("multiply")
        elif each.opcode == Op.FMUL or each.intrinsic == "fmuladd":
            if not 0 < each.type.width <= costs.widest_float:
                return False
            timing = costs.core.timing("fmul")
        else:
            continue
        is_carried = any([factor.opcode == Op.PHI for factor in each.operands[:2]])
        if timing.latency > timing.holds + 1 and not is_carried:
            return True
    return False


def plan_partial(scev: LoopEvolution, size: int, factor: int, limits: UnrollLimits) -> Plan | None:
    loop = scev.loop
    exit = scev.sole_exit
    if exit is None or exit.block is not loop.latch:
        return None
    size += sum([_misalignment_cost(each) for each in loop.instructions])
    if not factor and (
        _runs_once(loop) or size > _SMALL_LOOP or any(is_real_call(i) for i in loop.instructions)
    ):
        return None
    count = exit.count
    # The copies of a loop that stalls fill each other's waits, which is worth more bytes.
    stalls = _is_hot_and_stalls(loop)
    scale = 2 if stalls else 1
    if count.is_constant:
        allowed = scale * limits.partial
        for each in [factor] if factor else [n for n in (4, 3, 2) if n * size <= allowed]:
            if (count.constant + 1) % each == 0:
                return Plan(loop, each, exit, False)
    if not factor:
        if 4 * size > scale * limits.runtime or expansion_cost(count) > _MAX_SETUP_COST:
            return None
        if limits.remainders_need_stalls and not stalls:
            return None
        if (scev.most_back_edges or 0) < _FEWEST_TRIPS:
            return None
        factor = 4
    counter = exit.test.operands[0].type
    counter = scev.values.layout.index_type(counter) if counter.is_pointer else counter
    if not is_power_of_two(factor) or (scev.most_back_edges or 0) >> counter.width:
        return None
    if factor >> counter.width:
        return None
    plan = Plan(loop, factor, exit, False)
    expander = Expander(preheader_of(loop).terminator)
    trips = expander.expand(count.offset(1), counter)
    if not never_leaves_midway(loop):  # The loop may stop before it ever tests a poison bound.
        trips = expander.builder.freeze(trips)
    plan.whole = expander.builder.binary(Op.AND, trips, const_int(counter, -factor))
    return plan
