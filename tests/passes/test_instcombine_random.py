"""The folds that are written as code, against the semantics that rules are proved by."""

import random

import pytest
from random_expressions import FAMILIES, counterexample, random_function, rule_instance

from imugi.ir.verify import verify_function
from imugi.passes.scalar.instcombine import combine_instructions
from imugi.passes.scalar.instcombine.combiner import CAPPED
from imugi.passes.scalar.instsimplify import simplify_instructions
from imugi.rewrite.public import rule
from imugi.rewrite.rule import BUILT_IN_RULES
from imugi.support.context import Context


def combine(function):
    capped = CAPPED.value
    combine_instructions(function)
    verify_function(function)
    assert CAPPED.value == capped, f"rewriting does not end:\n{function!r}"


@pytest.mark.parametrize("family", FAMILIES)
def test_random_functions_are_refined(family):
    for seed in range(120):
        function = random_function(family, seed, (4, 3, 8, 2)[seed % 4])
        assert counterexample(function, combine) is None, seed


def test_instsimplify_refines_and_adds_nothing():
    for seed in range(150):
        function = random_function("anything", seed)
        before = function.instructions
        assert counterexample(function, simplify_instructions) is None, seed
        assert all(inst in before for inst in function.instructions)


def test_rewriting_ends_from_the_pattern_of_every_rule():
    chance = random.Random(0)
    for each in BUILT_IN_RULES:
        assert counterexample(rule_instance(each, chance), combine, 6) is None, each


def test_a_wrong_fold_is_noticed():
    with Context():
        rule("x + y", "add.nsw(x, ~~y) | x")
        functions = [random_function("linear", seed) for seed in range(40)]
        assert any(counterexample(function, combine_instructions) for function in functions)
