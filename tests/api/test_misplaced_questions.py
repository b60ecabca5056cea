"""An analysis refuses a question that it cannot answer, rather than give a wrong answer."""

from pathlib import Path

import pytest

from imugi import (
    Dependences,
    DomConditions,
    Expression,
    LoopInfo,
    Op,
    Pred,
    ScalarEvolution,
    decide_comparison,
    known_bits,
    read,
    reasons_for,
    reasons_for_comparison,
    split_block,
)


class Nest:
    def __init__(self):
        self.module = read(Path(__file__).parents[2] / "examples" / "columns.ll")
        self.function = self.module.definitions[0]
        [self.outer] = LoopInfo.of(self.function)
        [self.inner] = self.outer.children
        self.load, self.store = [
            e for e in self.inner.instructions if e.opcode in (Op.LOAD, Op.STORE)
        ]
        self.evolution = ScalarEvolution.of(self.function)
        self.dependences = Dependences.of(self.function)


@pytest.mark.parametrize(
    "ask",
    [
        lambda a, b: known_bits(a.load, b.store),
        lambda a, b: reasons_for(a.load, b.store),
        lambda a, b: decide_comparison(Pred.EQ, a.load, b.load, a.store),
        lambda a, b: reasons_for_comparison(Pred.EQ, a.load, a.load, b.store),
        lambda a, b: DomConditions.of(a.function).branches_for(b.load),
        lambda a, b: a.evolution.affine(b.load.pointer, a.outer),
        lambda a, b: a.evolution.recurrence(b.load.pointer, a.inner),
        lambda a, b: a.evolution.recurrence(a.load.pointer, b.inner),
        lambda a, b: a.evolution.trip_count(b.inner),
        lambda a, b: a.dependences.between(b.load, b.store, b.outer),
        lambda a, b: a.dependences.between(a.load, b.store, a.outer),
    ],
)
def test_what_is_another_functions(ask):
    one = Nest()
    ask(one, one)
    with pytest.raises(ValueError, match="is in @columns, not in"):
        ask(one, Nest())


def test_a_loop_around_the_nest_is_not_called_free_of_dependences():
    nest = Nest()
    found = nest.dependences.between(nest.load, nest.store, nest.inner)
    assert found.is_carried_by(nest.inner)
    with pytest.raises(ValueError, match="outside the nest"):
        found.is_carried_by(nest.outer)


def test_loops_from_before_an_edit_get_todays_answers():
    nest = Nest()
    split_block(nest.load.pointer)
    [outer] = LoopInfo.of(nest.function)
    for given in (nest.outer, outer):
        found = Dependences.of(nest.function).between(nest.store, nest.load, given)
        assert found.directions == ["=<"]
        assert found.is_carried_by(nest.inner) and found.is_carried_by(outer.children[0])
        address = ScalarEvolution.of(nest.function).affine(nest.store.pointer, given)
        assert address.steps == {given: 4, given.children[0]: 32}


def test_an_expression_is_false_only_if_it_is_zero():
    term = Expression(Nest().load)
    assert term and Expression(3) and not term - term
    assert Expression(4) in {4, 8}
