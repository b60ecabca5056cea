"""A cone's word form has the cone's value, and its text reads back as that very form."""

import random

import pytest

from imugi.discover.candidates import Candidate
from imugi.discover.generalise import shortlist
from imugi.discover.sizing import OpcodeSlot
from imugi.matcher.cones import Cut
from imugi.matcher.formula import (
    Formula,
    applied,
    computed,
    constant,
    evaluated,
    in_order,
    looked_up,
    resized,
    with_constant,
)
from imugi.matcher.meanings import Behaviour
from imugi.matcher.proofs import EquivalenceProver
from imugi.matcher.word_form import word_form

BINARY = "add sub mul and or xor smin smax umin umax".split()
NARROW = "udiv urem sdiv srem uadd_sat usub_sat sadd_sat ssub_sat".split()
TESTS = "eq ne ult ugt ule uge slt sgt sle sge".split()
UNARY = "abs ctpop ctlz cttz bitreverse".split()


def cone(chance, leaves, width, depth):
    def inner(size=width):
        return cone(chance, leaves, size, depth - 1)

    kind = chance.randrange(11) if depth > 0 else -1
    if kind < 0 and chance.random() < 0.25:
        return constant(chance.choice([1, 3, -1, -7, 127, chance.getrandbits(64)]), width)
    if kind < 0:
        return resized(chance.choice(leaves), width, chance.random() < 0.5)
    if kind < 2:
        return resized(inner(chance.choice([8, 12, 16, 32, 64])), width, chance.random() < 0.5)
    if kind == 2:
        size = chance.choice([8, 32, 64])
        test = applied(chance.choice(TESTS), [inner(size), inner(size)])
        return applied("select", [chance.choice([test, resized(inner(), 1)]), inner(), inner()])
    if kind == 3:
        op = chance.choice(["shl", "lshr", "ashr"])
        return with_constant(op, inner(), chance.choice([chance.randrange(width), width // 2]))
    if kind == 4 and width <= 32:
        amount = with_constant("and", inner(), 63)
        return applied(chance.choice(["shl", "lshr", "ashr"]), [inner(), amount], ("",))
    if kind == 5 and width <= 32:
        op = chance.choice(NARROW)
        return applied(op, [inner(), inner()], () if op.endswith("sat") else ("",))
    if kind == 6 and width <= 32:
        return applied(chance.choice(UNARY), [inner()])
    if kind == 7 and width <= 32:
        first, amount = inner(), constant(chance.randrange(width), width)
        return applied(
            chance.choice(["fshl", "fshr"]), [first, chance.choice([first, inner()]), amount]
        )
    if kind == 8:
        entry = looked_up([chance.getrandbits(32) for _ in range(7)], resized(inner(8), 32), 32)
        return resized(entry, width)
    return applied(chance.choice(BINARY), [inner(), inner()])


def read_back(candidate, pool, *numbers):
    behaviour = Behaviour(OpcodeSlot(0, candidate, False).declaration(), 32)
    given = [pool.input(at, 32) for at in range(candidate.sources)]
    given += [pool.shared(constant(each, 32)) for each in numbers]
    return pool.copy(behaviour.formula, dict(zip(behaviour.inputs, given)))


@pytest.mark.parametrize("seed", range(4))
def test_random_cones(seed):
    chance, pool, written = random.Random(seed), EquivalenceProver().pool, 0
    for _ in range(120):
        leaves = [Formula("input", chance.choice([8, 16, 32, 32]), []) for _ in range(2)]
        root = cone(chance, leaves, chance.choice([8, 16, 32, 32]), 3)
        form = word_form(root, Cut(leaves), pool, 32)
        for _ in range(12):
            words = [chance.getrandbits(32) >> chance.choice([0, 0, 20, 29]) for _ in leaves]
            values = {leaf: word & leaf.ones for leaf, word in zip(leaves, words)}
            if not evaluated(in_order(root), values):
                given = {pool.input(at, 32): word for at, word in enumerate(words)}
                assert computed(in_order(form), given) & root.ones == values[root], root
        if len([each for each in in_order(form) if each.op == "input"]) == 2:
            assert read_back(Candidate(form, 2, False), pool) is form, root
            written += 1
    assert written > 40


class FakeSite:
    def __init__(self):
        self.hope = 0.1
        self.cone = self.place = self.root = self
        self.width = 32


def family(prover, make, constants):
    pool = prover.pool
    x, y = pool.input(0, 32), pool.input(1, 32)
    return [Candidate(pool.copy(make(x, y, e), {}), 2, False, [FakeSite()]) for e in constants]


@pytest.mark.parametrize(
    ("constants", "immediates"), [([3, 17], [3, 17]), ([127, 255, 32767], [0, 1, 2])]
)
def test_an_immediate_stands_for_the_constants_that_differ(constants, immediates):
    prover = EquivalenceProver()
    members = family(
        prover, lambda x, y, c: with_constant("umin", applied("add", [x, y]), c), constants
    )
    (general,) = [each for each in shortlist(members, prover, 2) if each.immediate_bits]
    assert len(general.sites) == len(constants)
    for member, immediate in zip(members, immediates):
        assert read_back(general, prover.pool, immediate) is member.form


def test_only_those_that_are_proved_equal_are_merged():
    def spelt(x, y, rare):
        differ = applied("sub", [applied("or", [x, y]), applied("and", [x, y])])
        odd = resized(with_constant("eq", x, 0x5EED), 32)
        return [applied("xor", [x, y]), differ, applied("or", [differ, odd])][rare]

    prover = EquivalenceProver()
    found = shortlist(family(prover, spelt, range(3)), prover, 2)
    assert sorted((each.form.op, len(each.sites)) for each in found) == [("or", 1), ("xor", 2)]
