"""Each transfer function of known bits has an obligation, and a wrong one is caught."""

import operator
import random

import pytest
import z3

from imugi.analysis.bits.rules import RULES
from imugi.prove import symbolic
from imugi.prove.obligation import TESTED, WRONG, attempt
from imugi.prove.sampling import sample
from imugi.prove.transfers import shipped_sources, transfer_obligations


def test_every_function_of_the_table_has_an_obligation():
    functions = sum(1 + bool(rule.left) + bool(rule.right) for rule in RULES)
    names = [each.name for each in transfer_obligations()]
    by_rule = [name for name in names if name.split()[1].strip(",") in {r.name for r in RULES}]
    assert len(by_rule) == functions


@pytest.mark.parametrize(
    ("module", "right", "wrong", "name"),
    [
        ("forward", "a.zeros | b.zeros", "a.zeros | b.ones", "forward and"),
        ("backward", "result.zeros & other.ones", "result.zeros", "backward and, left"),
        ("forward", "a.umax // max(b.umin, 1))", "a.umax // b.umin)", "forward udiv"),
        ("flags", "opcode != Op.SUB and ", "", "flags of sub"),
        ("flags", "a.sign_bits < to", "a.sign_bits <= to", "flags of trunc"),
        ("domain", "smear(conflicts) >> 1", "smear(conflicts)", "known bits: tighten"),
    ],
)
def test_a_planted_fault_gets_a_counterexample(module, right, wrong, name):
    sources = shipped_sources()
    key = f"imugi.analysis.bits.{module}"
    assert right in sources[key]
    sources[key] = sources[key].replace(right, wrong)
    obligation = next(each for each in transfer_obligations(sources) if each.name == name)
    verdict, counterexample = attempt(obligation, 4, 60)
    assert verdict == WRONG
    assert "x = i4" in counterexample


@pytest.mark.parametrize(("spare", "verdict"), [("other.umax - 1", TESTED), ("0", WRONG)])
def test_sampling_tries_results_that_the_operation_gives(spare, verdict):
    sources, key = shipped_sources(), "imugi.analysis.bits.backward"
    assert "EXACT else other.umax - 1" in sources[key]
    sources[key] = sources[key].replace("EXACT else other.umax - 1", f"EXACT else {spare}")
    found = next(o for o in transfer_obligations(sources) if o.name == "backward udiv, left")
    assert sample(found, 16, 60)[0] == verdict


@pytest.mark.parametrize("name", "add sub mul and_ or_ xor lshift rshift floordiv".split())
def test_unknown_numbers_behave_as_python_integers(name):
    apply = getattr(operator, name)
    generator = random.Random(name)
    for _ in range(20):
        a, b = generator.randrange(-16, 16), generator.randrange(1, 8)
        result = apply(symbolic.signed(z3.BitVecVal(a, 5)), symbolic.unsigned(z3.BitVecVal(b, 3)))
        assert z3.simplify(result.term).as_signed_long() == apply(a, b)
        assert result.low <= apply(a, b) <= result.high
