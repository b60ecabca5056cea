"""The cones of the hot code that an instruction could compute, gathered by what they compute."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from imugi.discover.profiling import WORD_OF_LANES, HotFunction
from imugi.hardware.meanings import XLEN
from imugi.matcher.cover import Cover, Offer
from imugi.matcher.formula import (
    Formula,
    FormulaPool,
    applied,
    computed,
    constant,
    in_order,
    resized,
    with_constant,
)
from imugi.matcher.prices import CyclePrices
from imugi.matcher.proofs import EquivalenceProver
from imugi.matcher.savings import Savings
from imugi.matcher.scratch import loop_to_leave
from imugi.matcher.search import ConeSearch, ProgramCone
from imugi.matcher.word_form import word_form

IMMEDIATE = 3  # The number of the input that stands for it. The sources come before.
_LEAST_HOPE = 2e-5  # Of the program's cycles, for one place.
_MOST_CONES = 12_000
_LARGEST_FORM = 300
_SMALLEST_TRICK = 8


@dataclass(eq=False)
class Site:
    """A place where a candidate could stand. `held` is the leaf that goes in state, or -1."""

    cover: Cover
    cone: ProgramCone
    held: int
    hope: float  # The share of the program's cycles that it may save.


@dataclass(eq=False)
class Candidate:
    """`form` is its meaning. If it `is_held`, the last of three sources is scratch state."""

    form: Formula
    sources: int
    is_held: bool
    sites: list[Site] = field(default_factory=list)
    immediate_bits: int = 0
    latency: int = 0
    cells: int = 0
    offers: list[Offer] = field(default_factory=list)
    name: str = ""

    @property
    def hope(self) -> float:
        """Sites may overlap, so each place counts once."""
        return sum({each.cone.place: each.hope for each in self.sites}.values())


@dataclass
class Ports:
    """What an instruction may read, and what it costs."""

    sources: int
    has_state: bool
    prices: CyclePrices
    price: float  # Of the quickest instruction.


def candidates_in(
    functions: list[HotFunction], ports: Ports, prover: EquivalenceProver
) -> list[Candidate]:
    sites = [site for each in functions for site in _sites(each, ports)]
    pool = prover.pool
    tricks = _BitTricks(prover)
    found: dict[tuple[Formula, bool], Candidate] = {}
    for site in sorted(sites, key=lambda each: -each.hope)[:_MOST_CONES]:
        cone = site.cone
        for form in (word_form(cone.root, cone.cut, pool, XLEN), tricks.form_of(site)):
            parts = [] if form is None else in_order(form)
            inputs = [each for each in parts if each.op == "input"]
            if form and len(inputs) == len(cone.cut.leaves) < len(parts) <= _LARGEST_FORM:
                # The order in which the form reads its sources is the same at every site.
                inputs.sort(key=lambda each: each.number == site.held)
                renamed = {each: pool.input(at, XLEN) for at, each in enumerate(inputs)}
                key = pool.copy(form, renamed), site.held >= 0
                found.setdefault(key, Candidate(key[0], len(inputs), key[1])).sites.append(site)
    return list(found.values())


def _sites(hot: HotFunction, ports: Ports) -> Iterator[Site]:
    search = ConeSearch(hot.function, XLEN, ports.sources + ports.has_state, False, [WORD_OF_LANES])
    savings = Savings(search.formulas, ports.prices)
    cones: list[ProgramCone] = []
    for block in search.formulas.tree.reverse_postorder:
        own = search.cones_of(block)
        cones += own if 20 * hot.weights[block.id] > _LEAST_HOPE else []
    cover = Cover(search, savings, hot.weights)
    for cone in cones:
        if not savings.is_trifling(cone) and search.cones.is_at_hand(cone.cut, cone.place):
            held = _leaf_to_hold(cone, search) if len(cone.cut.leaves) > ports.sources else -1
            offer = cover.offer(cone, ports.price, held, ports.price)
            hope = offer.hope - offer.setting / 2  # A neighbour may need the same state.
            if hope > _LEAST_HOPE:
                yield Site(cover, cone, held, hope)


def _leaf_to_hold(cone: ProgramCone, search: ConeSearch) -> int:
    """One that the loop does not change; or else the first, which is known soonest."""
    for at, leaf in enumerate(cone.cut.leaves):
        value = search.formulas.values.get(leaf)
        if value is not None and loop_to_leave(value, cone.place.block, search.formulas.loops):
            return at
    return 0


class _BitTricks:
    """Counts and reversals of bits take a program a loop or many steps, and hardware far fewer."""

    def __init__(self, prover: EquivalenceProver) -> None:
        self._prover = prover
        self._pool: FormulaPool = prover.pool
        self._word = word = Formula("input", XLEN, [])
        plain = [applied(op, [word]) for op in ("ctpop", "ctlz", "cttz", "bitreverse", "bswap")]
        lengths = [applied("sub", [constant(XLEN - less, XLEN), plain[1]]) for less in (0, 1)]
        self._tricks = [*plain, *lengths, with_constant("and", plain[0], 1)]

    def form_of(self, site: Site) -> Formula | None:
        """It goes by test values. The compiler's proof comes later, and trials show if it fails."""
        cut, root, pool = site.cone.cut, site.cone.root, self._pool
        parts = in_order(root, cut.leaves)
        loop_inputs = site.cover.formulas.loop_inputs
        sources = [each for part in parts for each in loop_inputs.get(part, [])] or cut.leaves
        if len(set(sources)) > 1 or len(parts) < _SMALLEST_TRICK or sources[0].width > XLEN:
            return None
        word = word_form(resized(sources[0], XLEN), cut, pool, XLEN)
        value = cut.fingerprint(root, 0)
        for trick in [] if word is None else self._tricks:
            probe = {self._word: abs(cut.fingerprint(sources[0], 0))}
            if word and computed(in_order(trick), probe) & root.ones == value:
                form = pool.copy(trick, {self._word: word})
                inputs = [pool.resized(pool.input(at, XLEN), e) for at, e in enumerate(cut.bits)]
                closed = cut.closed(root, pool, inputs)
                if (
                    closed
                    and self._prover.difference(closed, pool.resized(form, root.width)) is None
                ):
                    return form
        return None
