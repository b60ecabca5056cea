"""Random checked loops do the same before and after their checks are removed or hoisted."""

import random
from contextlib import suppress

import pytest
from checked_loops import Generator, Undefined, refines, run

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.constraints.checks import Checks
from imugi.analysis.constraints.queries import decide_comparison, known_bits
from imugi.ir.opcodes import ICMP_PREDICATES
from imugi.support.bits import to_signed
from imugi.support.operations import INTEGERS, OPERATIONS

PREPARATIONS = [
    "sroa,simplifycfg",
    "sroa,simplifycfg,early-cse,loop-rotate,licm",
    "sroa,simplifycfg,early-cse,instcombine,simplifycfg,loop-rotate,licm",
    "sroa,simplifycfg,early-cse,instcombine,simplifycfg,loop-rotate,licm,indvars",
]
PASSES = ["constraint-elimination", "hoist-checks", "constraint-elimination,hoist-checks,indvars"]
BLOCKS = 400


def compare(parse, optimise, seed):
    """Counts the runs and those that failed a check, and says whether checks went or moved."""
    chance = random.Random(seed)
    generator = Generator(chance)
    text = optimise(generator.module(), chance.choice(PREPARATIONS))
    optimised = optimise(text, chance.choice(PASSES))
    before, after = parse(text).get_function("f"), parse(optimised).get_function("f")
    compared = failed = 0
    for arguments in generator.inputs(24):
        try:
            expected = run(before, arguments, BLOCKS)
        except Undefined:
            continue
        try:
            found = run(after, arguments, 3 * BLOCKS)
        except Undefined:
            found = []
        assert refines(found, expected), f"seed {seed}, {arguments}\n{text}\n{optimised}"
        compared += 1
        failed += expected[-1][0] == "__ubsan_fail"
    is_shorter = len(Checks.of(after).found) < len(Checks.of(before).found)
    return compared, failed, is_shorter, "slow_copy" in optimised


def question(parse, optimise, seed):
    """Returns how many answers a run bore out."""
    chance = random.Random(seed)
    generator = Generator(chance)
    text = optimise(generator.module(), chance.choice(PREPARATIONS))
    function = parse(text).get_function("f")
    states = {}

    def observe(at, values):
        if at.is_terminator:
            seen.append((at, values.copy()))

    for arguments in generator.inputs(12):
        seen = []
        with suppress(Undefined):
            run(function, arguments, BLOCKS, observe)
            for at, values in seen:
                states.setdefault(at, []).append(values)
    tree = DominatorTree.of(function)
    integers = [each for each in [*function.arguments, *function.instructions] if each.type.is_int]
    answers = 0
    for at in chance.sample(list(states), min(len(states), 4)):
        live = [each for each in integers if tree.value_dominates(each, at)]
        for value in chance.sample(live, min(len(live), 10)):
            known, width = known_bits(value, at), value.type.width
            other = chance.choice([each for each in live if each.type is value.type])
            name = chance.choice(list(ICMP_PREDICATES))
            verdict = decide_comparison(ICMP_PREDICATES[name], value, other, at)
            answers += verdict is not None
            where = f"seed {seed}: {value!r} {name} {other!r} at {at!r}\n{text}"
            for values in states[at]:
                pair = [values[value], values[other]]
                assert pair[0] is None or known.contains(to_signed(pair[0], width)), where
                if verdict is not None and None not in pair:
                    assert OPERATIONS[name].value(INTEGERS, width, 1, pair) == verdict, where
    return answers


@pytest.mark.parametrize("batch", range(3))
def test_a_check_fails_on_the_same_trip_after_the_same_effects(parse, optimise, batch):
    rows = [compare(parse, optimise, seed) for seed in range(30 * batch, 30 * batch + 30)]
    compared, failed, shortened, versioned = map(sum, zip(*rows))
    assert 50 < failed < compared - 50
    assert shortened >= 3 and versioned >= 1


def test_answers_hold_in_every_run(parse, optimise):
    assert sum(question(parse, optimise, seed) for seed in range(30)) > 100
