"""Interchanges two nested loops, so that the inner one walks along rows and not down columns.

In a rectangular nest whose work is all in the inner loop, no block has to move. It is enough for
the loops to swap their numbers of trips, and for each counter to be computed from the other loop.
"""

from itertools import combinations_with_replacement

from imugi import (
    I64,
    Block,
    Builder,
    Dependences,
    DominatorTree,
    Flag,
    Instruction,
    Loop,
    Op,
    Ordering,
    Pred,
    ScalarEvolution,
    Value,
    const_int,
    has_side_effects,
    is_speculatable,
    loop_pass,
    may_read_memory,
    missed,
    remark,
)


@loop_pass("interchange")
def interchange(outer: Loop) -> None:
    """Swap two nested loops where that walks memory in order"""
    if len(outer.children) != 1 or outer.children[0].children:
        return
    [inner] = outer.children
    place = outer.header.terminator
    problem = shape_problem(outer, inner) or order_problem(outer, inner)
    if problem:
        missed("interchange", place, problem)
    elif unit_strides(inner, outer, outer) > unit_strides(inner, outer, inner):
        remark("interchange", place, "interchanged with the loop inside it")
        swap(outer, inner)


def accesses(loop: Loop) -> list[Instruction]:
    return [each for each in loop.instructions if each.opcode in (Op.LOAD, Op.STORE)]


def shape_problem(outer: Loop, inner: Loop) -> str:
    evolution = ScalarEvolution.of(outer.function)
    for loop in (outer, inner):
        count = evolution.symbolic_trip_count(loop)
        if count is None or loop.preheader is None or loop.exiting_blocks != loop.latches:
            return "a loop is not counted, or is not tested at its end"
        if not all(outer.is_invariant(value) for value in count.values):
            return "the nest is not rectangular"
        for phi in loop.header.phis:
            counter = evolution.affine(phi, outer)
            if counter is None or not phi.type.is_int or phi.type.width > 64:
                return "a loop carries a value that is no counter"
    for each in outer.instructions:
        if any(not outer.contains(user.block) for user in each.users):
            return "a value is used after the nest"
        if inner.contains(each.block):
            if each.opcode in (Op.LOAD, Op.STORE):
                if each.flags & Flag.VOLATILE or each.ordering != Ordering.NOT_ATOMIC:
                    return "an access is volatile or atomic"
            elif has_side_effects(each) or may_read_memory(each):
                return "the body does more than load, store and compute"
        elif each.is_terminator:
            is_branch = len(each.successors) > 1 and each.block not in outer.latches
            if is_branch and not guarded_by(each, outer, inner):
                return "the inner loop runs on only some trips"
        elif each not in outer.header.phis:
            if may_read_memory(each) or not is_speculatable(each):
                return "there is work outside the inner loop"
    return ""


def guarded_by(branch: Instruction, outer: Loop, inner: Loop) -> Block | None:
    """The way to the inner loop, if a test such as `0 < n` takes it on every trip or on none."""
    if not branch.is_conditional or not never_changes(branch.condition, outer):
        return None
    tree = DominatorTree.of(outer.function)
    ways = [each for each in branch.successors if each.predecessors == [branch.block]]
    return next((each for each in ways if tree.dominates(each, inner.header)), None)


def never_changes(value: Value, loop: Loop) -> bool:
    if not isinstance(value, Instruction) or loop.is_invariant(value):
        return True
    is_pure = value.opcode != Op.PHI and is_speculatable(value) and not may_read_memory(value)
    return is_pure and all(never_changes(each, loop) for each in value.operands)


def hoist(value: Value, loop: Loop, before: Instruction) -> None:
    if isinstance(value, Instruction) and not loop.is_invariant(value):
        for each in value.operands:
            hoist(each, loop, before)
        value.move_before(before)


def order_problem(outer: Loop, inner: Loop) -> str:
    """Two trips change places only if one loop goes forwards between them and the other back."""
    dependences = Dependences.of(outer.function)
    for first, second in combinations_with_replacement(accesses(inner), 2):
        if Op.STORE in (first.opcode, second.opcode):
            found = dependences.between(first, second, outer)
            if found and ("<>" in found.directions or "><" in found.directions):
                return "it could reverse a dependence"
    return ""


def unit_strides(inner: Loop, outer: Loop, loop: Loop) -> int:
    """How many accesses move by at most a word on a trip of `loop`."""
    evolution = ScalarEvolution.of(outer.function)
    addresses = [evolution.affine(each.pointer, outer) for each in accesses(inner)]
    steps = [each.steps[loop] for each in addresses if each and loop in each.steps]
    return sum(step.is_constant and abs(step.constant) <= 8 for step in steps)


def swap(outer: Loop, inner: Loop) -> None:
    evolution = ScalarEvolution.of(outer.function)
    other = {outer: inner, inner: outer}
    counts = {loop: evolution.symbolic_trip_count(other[loop]) for loop in other}
    counters = {phi: evolution.affine(phi, outer) for loop in other for phi in loop.header.phis}
    assert outer.preheader
    before = outer.preheader.terminator
    body = inner.header.first_non_phi

    limits = {loop: n.build(I64, before) for loop, n in counts.items() if n}
    # If the inner loop is skipped, its count means nothing. One idle trip will then do.
    for branch in [each.terminator for each in outer.blocks if not inner.contains(each)]:
        if way := guarded_by(branch, outer, inner):
            hoist(branch.condition, outer, before)
            arms = [
                limits[outer] if each is way else const_int(I64, 1) for each in branch.successors
            ]
            build = Builder(before)  # A test that an earlier one skipped may be poison.
            limits[outer] = build.select(build.freeze(branch.condition), *arms)

    # All that the outer loop computed now changes with the inner one.
    for block in outer.blocks:
        if not inner.contains(block):
            for each in block.instructions:
                if each.opcode != Op.PHI and not each.is_terminator and is_read_in(each, inner):
                    each.move_before(body)

    trips = {loop: count_to(limit, loop) for loop, limit in limits.items()}
    top = Builder(inner.header.first_non_phi)
    for phi, counter in counters.items():
        assert counter
        value = counter.start.build(phi.type, before)
        for loop, step in counter.steps.items():
            trip = top.resize(trips[other[loop]], phi.type)
            moved = top.binary(Op.MUL, trip, step.build(phi.type, before))
            value = top.binary(Op.ADD, value, moved)
        phi.replace_and_erase(value)
    remove_unused(outer)


def is_read_in(value: Instruction, loop: Loop) -> bool:
    """Does the loop need it for more than the start of a counter?"""
    users = [user for user in value.users if user.opcode != Op.PHI or user.block != loop.header]
    return any(
        loop.contains(user.block) or (user.opcode != Op.PHI and is_read_in(user, loop))
        for user in users
    )


def count_to(count: Value, loop: Loop) -> Instruction:
    """Makes the loop run `count` times, and gives the number of the trip."""
    assert loop.preheader
    branch = loop.latches[0].terminator
    trip = Builder(loop.header.first_non_phi).phi(I64, name="trip")
    end = Builder(branch)
    following = end.binary(Op.ADD, trip, const_int(I64, 1))
    trip.add_incoming(const_int(I64, 0), loop.preheader)
    trip.add_incoming(following, branch.block)
    stays = branch.block.successors[0] == loop.header
    branch.set_operand(0, end.compare(Pred.NE if stays else Pred.EQ, following, count))
    return trip


def remove_unused(loop: Loop) -> None:
    """The old steps and tests may stand before the counters that they now read."""
    for each in reversed(loop.instructions):
        if not each.users and not each.is_terminator and not has_side_effects(each):
            each.erase()
