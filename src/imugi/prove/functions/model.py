"""The world that the solver has found, for the interpreter to run in."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import z3

from imugi.ir.types import Type
from imugi.prove.functions.claim import RefinementClaim
from imugi.prove.functions.terms import formula
from imugi.prove.functions.unknowns import COUNT_WIDTH, unpack
from imugi.prove.interpret.objects import TAG_WIDTH
from imugi.prove.interpret.values import Lanes, Scalar
from imugi.prove.interpret.world import World
from imugi.support.operations import Truth, Word


class ModelWorld(World):
    """What callees write, and what the second version picks, is still invented from the seed."""

    def __init__(self, claim: RefinementClaim, model: Any, seed: int) -> None:
        self._model = model
        self._unknowns = claim.unknowns
        picks = [self._number(choice) for choice in claim.new.choices]
        super().__init__(claim.unknowns.objects, seed, picks, False)
        self.arguments = [self._lanes(lanes) for lanes in claim.unknowns.arguments]
        for call in [*claim.old.queries, *claim.new.queries]:
            scalars = [scalar for lanes in call.operands for scalar in self._lanes(lanes)]
            key = tuple(each.word for each in [scalars[-1], *scalars[:-1]])
            if self.holds(call.reach):
                self.results.setdefault((key, call.inst.type.text), self._lanes(call.result))

    def holds(self, truth: Truth) -> bool:
        return bool(z3.is_true(self._model.eval(formula(truth), model_completion=True)))

    def _number(self, word: Word) -> int:
        found = self._model.eval(word, model_completion=True)
        return found.as_long() if z3.is_bv_value(found) else 0

    def _lanes(self, lanes: Lanes) -> Lanes:
        found: Lanes = []
        for each in lanes:
            tag = None if each.tag is None else self._number(each.tag)
            found.append(Scalar(self._number(each.word), False, tag))
            found[-1].undef = self.holds(each.undef)
            found[-1].poison = not found[-1].undef and self.holds(each.poison)
        return found

    def size_of(self, tag: int) -> int:
        size = self._unknowns.ask("size", self.objects.width, z3.BitVecVal(tag, TAG_WIDTH))
        return min(self._number(size), self.objects.room // 2)

    def stops(self, call: int) -> bool:
        return self.holds(self._unknowns.ask("stops", 0, z3.BitVecVal(call, COUNT_WIDTH)))

    def result(self, call: Hashable, type: Type) -> Lanes:
        if isinstance(call, int):
            lanes = self._unknowns.lanes("result", type, z3.BitVecVal(call, COUNT_WIDTH))
            self.results[call, type.text] = self._lanes(lanes)
        return super().result(call, type)

    def given_cell(self, tag: int, address: int) -> Scalar:
        place = z3.BitVecVal(tag, TAG_WIDTH), z3.BitVecVal(address, self.objects.width)
        return self._lanes([unpack(self._unknowns.first_contents(*place))])[0]
