"""The whole search. The model proposes extensions, and running the program decides among them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from imugi.discover.candidates import Candidate, Ports, Site, candidates_in
from imugi.discover.choice import Budget, Chooser, Extension, merit
from imugi.discover.generalise import shortlist
from imugi.discover.naming import ReplacedLine, give_names, replaced_lines
from imugi.discover.plugin import plugin_text
from imugi.discover.profiling import hot_functions
from imugi.discover.sizing import OpcodeSlot, UnitSizer, slots_of
from imugi.discover.workload import Measurement, Workload
from imugi.hardware.estimate import UnitSize
from imugi.hardware.interfaces import UnitInterface
from imugi.hardware.synthesis import synthesise
from imugi.hardware.unit import FunctionUnit
from imugi.hardware.verilog import verilog
from imugi.isa.instructions import Declaration
from imugi.matcher.prices import CyclePrices
from imugi.matcher.proofs import EquivalenceProver
from imugi.support.terminal import PROGRESS

# The estimate of area may be too low. It gets these shares of the budget, with Yosys and without.
_CHECKED_SHARE, _UNCHECKED_SHARE = 0.85, 0.6
_MOST_RETRIES = 2
# By default a large program, or a long one, gets fewer trials. The work is in IR instructions.
_FEWEST_TRIALS, _MOST_TRIALS, _WORK, _CYCLES_A_UNIT = 3, 20, 500_000, 20_000


@dataclass
class SearchSettings:
    budget: Budget
    interface: UnitInterface
    prices: CyclePrices
    sources: int
    allows_state: bool
    trials: int  # 0 leaves it to the size of the program.
    synthesises: bool


@dataclass
class Trial:
    chosen: Extension
    measured: Measurement
    speed_up: float
    size: UnitSize
    executed: dict[Candidate, int]
    synthesised: UnitSize | None = None


@dataclass
class FoundInstruction:
    """`saved` is what it adds to those before it, in cycles."""

    slot: OpcodeSlot
    executed: int
    saved: int
    is_measured: bool
    lines: list[ReplacedLine]

    def __str__(self) -> str:
        if self.slot.candidate is None:
            return f"runs {self.executed:,} times"
        if self.saved <= 0:
            return f"runs {self.executed:,} times and pays only with others"
        about = "" if self.is_measured else "about "
        return f"runs {self.executed:,} times and saves {about}{self.saved:,} cycles"


@dataclass
class Discovery:
    programs: list[str]
    before: Measurement
    best: Trial
    trials: list[Trial]
    instructions: list[FoundInstruction]
    size: UnitSize

    def summary(self) -> list[str]:
        return [
            f"{name}: {old:,} cycles before and {new:,} after, {old / new:.2f} times as fast"
            for name, old, new in zip(self.programs, self.before.cycles, self.best.measured.cycles)
        ]


class ExtensionSearch:
    def __init__(self, workload: Workload, settings: SearchSettings) -> None:
        self._workload = workload
        self._settings = settings
        self._sizer = UnitSizer(settings.interface)
        PROGRESS.show("running the program")
        self._before = before = workload.measure("")
        self._trials = {frozenset[Candidate](): Trial([], before, 1.0, self._sizer.size([]), {})}
        work = sum(each.size for each in workload.sources) + sum(before.cycles) // _CYCLES_A_UNIT
        usual = min(max(_WORK // (work + 1), _FEWEST_TRIALS), _MOST_TRIALS)
        self._most_trials = settings.trials or usual

        PROGRESS.show("searching the hot code")
        prover = EquivalenceProver(uses_solver=False)  # The extension must not need Z3.
        has_state = settings.allows_state and settings.sources < 3
        self._ports = Ports(settings.sources, has_state, settings.prices, self._price(0))
        found = candidates_in(hot_functions(workload, before), self._ports, prover)
        self._candidates = shortlist(found, prover, settings.sources)
        self._chooser = Chooser([], self._sizer)

    def _price(self, latency: int) -> float:
        declaration = Declaration("any", timing="custom")
        declaration.latency = latency
        return self._settings.prices.of_instruction(declaration)

    def run(self) -> Discovery:
        """If Yosys finds the unit larger or deeper than estimated, it starts again with less."""
        limit = self._settings.budget
        share = _CHECKED_SHARE if self._settings.synthesises else _UNCHECKED_SHARE
        budget = replace(limit, cells=int(limit.cells * share))
        while True:
            self._propose(budget)
            if self._fits(self._leader()):
                self._prune()
            best = self._leader()
            size = self._size(best)
            if self._fits(best):
                return self._confirmed(best)
            if size.cells > limit.cells or budget.depth == 1:
                estimated = min(best.size.cells, budget.cells)
                budget.cells = int(estimated * min(limit.cells / size.cells, 1) * _CHECKED_SHARE)
            if size.depth > limit.depth:  # More stages mend that, and need no less area.
                budget.depth = max(budget.depth - (size.depth - limit.depth), 1)
            self._trials = {key: each for key, each in self._trials.items() if not key}

    def _size(self, trial: Trial) -> UnitSize:
        """As exactly as it can be known."""
        if not self._settings.synthesises:
            return trial.size
        if trial.synthesised is None:
            PROGRESS.show("running Yosys")
            give_names(trial.chosen)
            interface = self._settings.interface
            unit = FunctionUnit([each.declaration() for each in slots_of(trial.chosen)], interface)
            trial.synthesised = synthesise(verilog(unit), interface.module)
        return trial.synthesised

    def _fits(self, trial: Trial) -> bool:
        size, limit = self._size(trial), self._settings.budget
        return not trial.chosen or (size.cells <= limit.cells and size.depth <= limit.depth)

    def _sized(self, budget: Budget) -> list[Candidate]:
        found = []
        for at, each in enumerate(self._candidates):
            PROGRESS.show(f"sizing candidate {at + 1} of {len(self._candidates)}")
            if self._sizer.time(each, budget.depth):
                price, setting = self._price(each.latency), self._ports.price
                each.offers = [e.cover.offer(e.cone, price, e.held, setting) for e in each.sites]
                found.append(each)
        return found

    def _propose(self, budget: Budget) -> None:
        self._sizer = UnitSizer(self._settings.interface)
        allowed = self._sized(budget)
        self._chooser = Chooser(allowed, self._sizer)
        first = self._realised(allowed, budget)
        if any(each.is_held for each in first.chosen):  # The model is least sure of these.
            self._realised([each for each in allowed if not each.is_held], budget)

    def _prune(self) -> None:
        """Adds the leader's members one by one, and tries it without each that adds too little."""
        leader = None
        while leader is not self._leader():
            leader = self._leader()
            steps = [self._try(leader.chosen[:count]) for count in range(len(leader.chosen) + 1)]
            for member, before, after in zip(leader.chosen, steps, steps[1:]):
                if _merit(after) <= _merit(before):
                    self._try([each for each in self._leader().chosen if each is not member])

    def _leader(self) -> Trial:
        return max(self._trials.values(), key=_merit)

    def _realised(self, allowed: Extension, budget: Budget) -> Trial:
        """The model's best, chosen again without any member that the compiler never selects."""
        for _ in range(_MOST_RETRIES + 1):
            PROGRESS.show("choosing instructions")
            trial = self._try(self._chooser.best(allowed, budget))
            idle = [each for each in trial.chosen if not trial.executed[each]]
            if not idle:
                break
            allowed = [each for each in allowed if each not in idle]
        return trial

    def _try(self, chosen: Extension) -> Trial:
        """Once the trials are used up, a new set is taken to be no better than none."""
        key = frozenset(chosen)
        if key not in self._trials:
            if len(self._trials) > self._most_trials:
                return self._trials[frozenset()]
            best = self._leader().speed_up
            PROGRESS.show(f"trial {len(self._trials)}; so far {best:.2f} times as fast")
            self._trials[key] = self._measured(chosen, False)
        return self._trials[key]

    def _measured(self, chosen: Extension, from_source: bool) -> Trial:
        give_names(chosen)
        found = self._workload.measure(plugin_text(chosen), from_source)
        executed = {each: found.executed[each.name] for each in chosen}
        return Trial(
            chosen, found, found.speed_up(self._before), self._sizer.size(chosen), executed
        )

    def _confirmed(self, best: Trial) -> Discovery:
        """The figure that is reported comes from the unchanged source, built as a user would."""
        if best.chosen:
            PROGRESS.show("compiling the source with the result")
            best = replace(self._measured(best.chosen, True), synthesised=best.synthesised)
            self._trials[frozenset(best.chosen)] = best
            best = best if best.speed_up > 1 else self._try([])
        programs = [each.path for each in self._workload.mains]
        found = [self._described(each, best) for each in slots_of(best.chosen)]
        trials = list(self._trials.values())
        return Discovery(programs, self._before, best, trials, found, self._size(best))

    def _described(self, slot: OpcodeSlot, best: Trial) -> FoundInstruction:
        executed = best.measured.executed[slot.mnemonic]
        candidate = slot.candidate
        if candidate is None:
            return FoundInstruction(slot, executed, 0, False, [])
        taken, whole = self._chooser.covered(best.chosen)
        pairs = zip(candidate.sites, candidate.offers)
        sites: list[Site] = [site for site, offer in pairs if offer in taken]
        lines = replaced_lines(sites or candidate.sites)
        steps = [best.chosen[: slot.number + more] for more in (0, 1)]
        trials = [self._trials.get(frozenset(each)) for each in steps]
        if trials[0] and trials[1]:
            saved = sum(trials[0].measured.cycles) - sum(trials[1].measured.cycles)
            return FoundInstruction(slot, executed, saved, True, lines)
        share = self._chooser.covered(steps[1])[1] - self._chooser.covered(steps[0])[1]
        in_all = sum(self._before.cycles) - sum(best.measured.cycles)
        return FoundInstruction(slot, executed, round(in_all * share / (whole or 1)), False, lines)


def _merit(trial: Trial) -> float:
    return merit(trial.speed_up, trial.chosen)
