"""Proves that an instruction gives what a cone gives, wherever the cone is not poison.

Test values can only show a difference. To show that there is none, these are tried in turn:

1. The two are the same formula, perhaps once the cone is on whole words (`word_form.py`).
2. They are the same operation on operands that pair off, and each pair is proved. The terms of a
   sum may come in any order. This is what makes a dot product easy: no product is looked into.
3. Their bits have the same polynomials, or the same decision diagrams.
4. Z3 finds no difference.

The work of the last two is limited by counts of steps, never by time, and no proof depends on an
earlier one. So the answer is the same on any machine, and for any number of jobs.
"""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Final, final

from imugi.matcher.diagrams import BitFunctions, BitPolynomials, DecisionDiagrams, OutOfSteps
from imugi.matcher.formula import Formula, FormulaPool, computed, evaluated, in_order
from imugi.support.bits import mask
from imugi.support.operations import Word

_STEPS: Final = 150_000  # For one pair of formulas; a proof may take three times as many in all.
_SOLVER_CALLS: Final = 1  # For parts, besides one for the whole.
_DEEPEST: Final = 40
_TRIALS: Final = 36
_PAIRING_TRIALS: Final = 8
_REORDERED: Final = ("add", "xor", "or", "and", "mul", "smin", "smax", "umin", "umax")
_CARRYING: Final = "add sub mul ult ugt ule uge slt sgt sle sge smin smax umin umax abs".split()
_SHIFTS: Final = ("shl", "lshr", "ashr", "fshl", "fshr")


@final
class Judgement:
    """If it is neither proved nor has a `counterexample`, a value for each input, it is open."""

    def __init__(self, is_proved: bool, counterexample: list[int] | None = None) -> None:
        self.is_proved = is_proved
        self.counterexample = counterexample
        self.lacks_solver = False


@final
class EquivalenceProver:
    """Its formulas are the pool's."""

    def __init__(self, uses_solver: bool = True) -> None:
        self.uses_solver = uses_solver
        self.pool = FormulaPool()
        self._tested: dict[tuple[Formula, Formula], list[int] | None] = {}
        self._judged: dict[tuple[Formula, Formula], Judgement] = {}

    def difference(self, cone: Formula, meaning: Formula) -> list[int] | None:
        """Inputs on which they differ, if a few likely ones show any."""
        if (cone, meaning) not in self._tested:
            found = None if cone is meaning else _difference(cone, meaning)
            self._tested[cone, meaning] = found
        return self._tested[cone, meaning]

    def judge(self, cone: Formula, meaning: Formula) -> Judgement:
        found = self._judged.get((cone, meaning))
        if found is None:
            example = self.difference(cone, meaning)
            found = self._prove(cone, meaning) if example is None else Judgement(False, example)
            self._judged[cone, meaning] = found
        return found

    def _prove(self, cone: Formula, meaning: Formula) -> Judgement:
        """An access must be the same access. What it loads is then any value, the same for both."""
        first, second = _accesses(cone), _accesses(meaning)
        if [(each.op, each.width) for each in first] != [(each.op, each.width) for each in second]:
            return Judgement(False)
        if not first:
            return _Attempt(cone, meaning, self.uses_solver).run()
        pairs = list(zip(first[0].operands, second[0].operands))
        if first[0].op == "load":
            pool = self.pool
            loaded = pool.shared(Formula("unknown", first[0].width, [], -1))
            pairs.append(
                (pool.copy(cone, {first[0]: loaded}), pool.copy(meaning, {second[0]: loaded}))
            )
        for one, other in pairs:
            found = _Attempt(one, other, self.uses_solver).run()
            if not found.is_proved:
                found.counterexample = None
                return found
        return Judgement(True)


def _accesses(formula: Formula) -> list[Formula]:
    return [each for each in in_order(formula) if each.op == "load" or each.op == "store"]


def _inputs(orders: list[Formula]) -> list[Formula]:
    found = {each: None for each in orders if each.op == "input"}
    return sorted(found, key=_number)


def _number(formula: Formula) -> int:
    return formula.number


def _trials(parts: list[Formula], count: int) -> list[dict[Formula, int]]:
    """Values for the inputs: random, short, extreme, tiny, or beside a constant of the formulas."""
    inputs = _inputs(parts)
    constants = list({each.number: None for each in parts if each.op == "number"})
    state = 1
    found: list[dict[Formula, int]] = []
    for trial in range(count):
        found.append({})
        for each in inputs:
            state = (state * 6364136223846793005 + 1442695040888963407) & mask(64)
            value = state ^ state >> 29
            kind = trial % 4 if trial < _PAIRING_TRIALS else (state >> 40) % 6
            if kind == 1:
                value = (value & mask(each.width)) >> (state >> 50) % each.width
            elif kind == 2:
                value = (value & 1) * (1 << each.width - 1) + (state >> 50) % 4 - 2
            elif kind == 5:
                value = value % 9
            elif kind >= 3 and trial >= _PAIRING_TRIALS and constants:
                value = constants[(state >> 45) % len(constants)] + (0, 0, 1, -1)[state >> 62]
            found[-1][each] = value & mask(each.width)
    return found


def _difference(cone: Formula, meaning: Formula) -> list[int] | None:
    first, second = in_order(cone), in_order(meaning)
    for values in _trials(first + second, _TRIALS):
        example = _example(values)
        if computed(first, values) != computed(second, values) and not evaluated(first, values):
            return example
    return None


def _example(values: dict[Formula, int]) -> list[int]:
    found = [0] * (max([each.number for each in values], default=0) + 1)
    for each, value in values.items():
        found[each.number] = value
    return found


@final
class _Attempt:
    def __init__(self, cone: Formula, meaning: Formula, uses_solver: bool) -> None:
        self.uses_solver = uses_solver
        self.cone = cone
        self.meaning = meaning
        self.steps = 2 * _STEPS
        self.solver_calls = _SOLVER_CALLS
        self.lacks_solver = False
        self.judged: dict[tuple[Formula, Formula], Judgement] = {}
        self.trials: list[dict[Formula, int]] = []

    def run(self) -> Judgement:
        if self.cone is not self.meaning:
            parts = in_order(self.cone) + in_order(self.meaning)
            self.trials = _trials(parts, _PAIRING_TRIALS)
            for values in self.trials:
                computed(parts, values)
        found = self._judge(self.cone, self.meaning, 0)
        found.lacks_solver = self.lacks_solver and found.counterexample is None
        return found

    def _judge(self, cone: Formula, meaning: Formula, depth: int) -> Judgement:
        found = self.judged.get((cone, meaning))
        if found is not None:
            return found
        if cone is meaning or (depth < _DEEPEST and self._pairs_off(cone, meaning, depth)):
            found = Judgement(True)
        else:
            steps = min(self.steps, _STEPS) if depth else _STEPS
            if not any([each.op in _CARRYING for each in in_order(cone) + in_order(meaning)]):
                found = self._by_bits(cone, meaning, BitPolynomials(steps // 4))
            found = found or self._by_bits(cone, meaning, DecisionDiagrams(steps))
        if found is None and self.uses_solver and (self.solver_calls or not depth):
            self.solver_calls -= depth > 0
            self.lacks_solver = find_spec("z3") is None
            if not self.lacks_solver:
                # The solver's package is a layer above, so it is found by name.
                found = import_module("imugi.prove.formulas").judge(cone, meaning)
        found = self.judged[cone, meaning] = found or Judgement(False)
        return found

    def _pairs_off(self, cone: Formula, meaning: Formula, depth: int) -> bool:
        if (cone.op, cone.width, cone.table) != (meaning.op, meaning.width, meaning.table):
            return False
        if cone.op not in _REORDERED:
            return bool(cone.operands) and self._pair(cone.operands, meaning.operands, False, depth)
        return self._pair(cone.operands, meaning.operands, True, depth) or self._pair(
            _terms(cone), _terms(meaning), True, depth
        )

    def _pair(self, ours: list[Formula], theirs: list[Formula], is_free: bool, depth: int) -> bool:
        left = theirs.copy()
        pairs: list[tuple[Formula, Formula]] = []
        for one in ours:
            alike = [each for each in (left if is_free else left[:1]) if self._are_alike(one, each)]
            if not alike:
                return False
            pairs.append((one, alike[0]))
            left.remove(alike[0])
        return not left and all(self._judge(a, b, depth + 1).is_proved for a, b in pairs)

    def _are_alike(self, one: Formula, other: Formula) -> bool:
        return one.width == other.width and all(each[one] == each[other] for each in self.trials)

    def _by_bits(self, cone: Formula, meaning: Formula, diagrams: BitFunctions) -> Judgement | None:
        from imugi.matcher.diagram_words import DiagramAlgebra

        first, second = in_order(cone), in_order(meaning)
        amounts = [each.operands[-1] for each in first + second if each.op in _SHIFTS]
        in_amounts = {part for each in amounts for part in in_order(each)}
        steps = diagrams.steps
        algebra = DiagramAlgebra(diagrams)
        values: dict[Formula, Word] = {}
        levels: dict[Formula, list[int]] = {}
        try:
            for each in first + second:
                if (each.op == "input" or each.op == "unknown") and each not in values:
                    values[each], levels[each] = algebra.fresh(each.width, each in in_amounts)
            poison = evaluated(first, values, algebra)
            evaluated(second, values, algebra)
            wrong = 0
            for one, other in zip(values[cone].bits, values[meaning].bits):
                wrong = wrong or diagrams.choose(int(poison), 0, diagrams.differ(one, other))
        except OutOfSteps:
            return None
        finally:
            self.steps -= steps - max(diagrams.steps, 0)
        if not wrong:
            return Judgement(True)
        if not algebra.is_exact:
            return None
        ones = diagrams.example(wrong)
        example = {
            each: sum([1 << at for at, level in enumerate(levels[each]) if level in ones])
            for each in _inputs(first + second)
        }
        return Judgement(False, _example(example))


def _terms(formula: Formula) -> list[Formula]:
    """Its operands, and theirs where they are the same operation."""
    found: list[Formula] = []
    work = [formula]
    while work:
        each = work.pop()
        if each.op == formula.op and len(found) + len(work) < 70:
            work += each.operands
        else:
            found.append(each)
    return found
