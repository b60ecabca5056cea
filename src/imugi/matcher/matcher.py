"""Matching by meaning, as the back end calls it. `search.py` tells how it works."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.function import Function
from imugi.isa.table import InstructionSet
from imugi.matcher.catalogue import InstructionCatalogue
from imugi.matcher.dataflow import FunctionFormulas
from imugi.matcher.misses import Misses
from imugi.matcher.prices import CyclePrices
from imugi.matcher.proofs import EquivalenceProver
from imugi.matcher.replace import MatchingRound
from imugi.matcher.scratch import fill_scratch_state
from imugi.passes.cfg.simplifycfg import simplify_cfg
from imugi.passes.loops.lcssa import close_loops
from imugi.passes.loops.loop_deletion import delete_loops
from imugi.passes.scalar.adce import adce
from imugi.support.context import PerContext
from imugi.transform.cfg import remove_unreachable_blocks

_ROUNDS: Final = 3


@final
class MeaningMatcher:
    """One for each set of instructions. What it remembers saves time, and changes no result."""

    def __init__(self, isa: InstructionSet, width: int) -> None:
        self.catalogue = InstructionCatalogue(isa, width)
        self.catalogues = [self.catalogue]
        if any([each.width > width for each in self.catalogue.behaviours.values()]):
            self.catalogues.insert(0, InstructionCatalogue(isa, width, True))
        self.prover = EquivalenceProver()

    def run(self, function: Function, prices: CyclePrices, is_thorough: bool) -> Misses:
        misses = Misses(self.catalogue, is_thorough)
        for catalogue in self.catalogues:
            own = misses if catalogue is self.catalogue else Misses(catalogue, is_thorough)
            self._match(function, catalogue, prices, own)
            misses.nearest.update(own.nearest)
        fill_scratch_state(function, self.catalogue)
        return misses

    def _match(
        self,
        function: Function,
        catalogue: InstructionCatalogue,
        prices: CyclePrices,
        misses: Misses,
    ) -> None:
        # Labels are numbered among the blocks that have an address, so none of those may go.
        keeps_blocks = function.has_labels
        if not catalogue.usable:
            return
        if not keeps_blocks:
            name_results_of_loops(function, self.catalogue.width)
        for _ in range(_ROUNDS):
            round = MatchingRound(function, catalogue, self.prover, prices, misses)
            round.run()
            if round.has_changed_flow and not keeps_blocks:
                _drop_idle_branches(function)
            if not round.is_unfinished:
                break


def name_results_of_loops(function: Function, width: int) -> None:
    """A loop that only computes needs a phi after it, for a match to replace."""
    remove_unreachable_blocks(function)
    formulas = FunctionFormulas(function, width)
    if any([formulas.inputs_of(each) is not None for each in formulas.loops.innermost_first]):
        close_loops(function)


def _drop_idle_branches(function: Function) -> None:
    adce(function)
    delete_loops(function)
    for _ in range(2):
        adce(function)
        simplify_cfg(function)


_MATCHERS: Final[PerContext[dict[InstructionSet, MeaningMatcher]]] = PerContext(dict, is_cache=True)


def matcher_for(isa: InstructionSet, width: int) -> MeaningMatcher:
    known = _MATCHERS.current
    if isa not in known:
        known[isa] = MeaningMatcher(isa, width)
    return known[isa]
