"""A wrong lemma of constraint-elimination is caught."""

from types import SimpleNamespace

import pytest

from imugi.prove import inequalities, symbolic
from imugi.prove.obligation import WRONG, attempt

OBLIGATIONS = {each.name: each for each in inequalities.inequality_obligations()}


@pytest.mark.parametrize(
    ("right", "wrong", "name"),
    [
        ("constant, [a])", "constant, [])", "lemmas of sdiv"),
        ("number(divisor - 1)", "number(divisor - 2)", "lemmas of lshr"),
        ("[low.offset(-least)]", "[high.offset(-least)]", "lemmas of wrapping"),
        ("Lemma([gap.offset(-1)], [gap])", "Lemma([gap.offset(-1)])", "lemmas of comparisons"),
        ("offset(times - 1)", "offset(times)", "elimination of a term"),
        ("most // limit", "most // limit + 1", "lemmas of mul with overflow"),
    ],
)
def test_a_planted_fault_gets_a_counterexample(monkeypatch, right, wrong, name):
    source = symbolic.source_of("imugi.analysis.constraints.lemmas")
    assert right in source
    edited = {}
    exec(source.replace(right, wrong), edited)
    monkeypatch.setattr(inequalities, "lemmas", SimpleNamespace(**edited))
    assert attempt(OBLIGATIONS[name], 4, 60)[0] == WRONG


def test_a_test_before_a_loop_that_may_wrap_gets_a_counterexample(monkeypatch):
    source = symbolic.source_of("imugi.passes.loops.hoist_checks.entry_test")
    right = "max(high, highest) <= most"
    assert right in source
    edited = {}
    exec(source.replace(right, right + " + 1"), edited)
    monkeypatch.setattr(inequalities, "comparison_for", edited["comparison_for"])
    assert attempt(OBLIGATIONS["test before a loop"], 3, 60)[0] == WRONG
