"""Z3's part in matching by meaning: what decision diagrams could not settle."""

from __future__ import annotations

from typing import Final

import z3

from imugi.matcher.formula import Formula, evaluated, in_order
from imugi.matcher.proofs import Judgement
from imugi.prove.algebra import TERMS
from imugi.support.operations import Word

_RESOURCES: Final = 4_000_000  # Z3 counts its steps, so this does not depend on the machine.


def judge(cone: Formula, meaning: Formula) -> Judgement:
    """Are they equal wherever the cone is not poison?"""
    first, second = in_order(cone), in_order(meaning)
    free = [each for each in first + second if each.op in ("input", "unknown")]
    values: dict[Formula, Word] = {
        each: z3.BitVec(f"{each.op}{each.number}", each.width) for each in free
    }
    poison = evaluated(first, values, TERMS)
    evaluated(second, values, TERMS)
    context = z3.Context()  # A new one, so that nothing asked before bears on the search.
    solver = z3.Tactic("qfbv", context).solver()
    solver.set("rlimit", _RESOURCES)
    solver.add(z3.And(z3.Not(poison), values[cone] != values[meaning]).translate(context))
    answer = solver.check()
    if answer != z3.sat:
        return Judgement(answer == z3.unsat)
    inputs = [each for each in free if each.op == "input"]
    example = [0] * (max([each.number for each in inputs], default=0) + 1)
    for each in inputs:
        value = solver.model().eval(values[each].translate(context), model_completion=True)
        example[each.number] = value.as_long()
    return Judgement(False, example)
