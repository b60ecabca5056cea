"""Puts custom instructions in the place of the cones that they are proved to compute.

Proofs are dear, so the matches are chosen first (`cover.py`), on their fingerprints. If one of the
chosen then fails its proof, the choice is made again without it. One that an earlier replacement
has disturbed waits for the next round.
"""

from __future__ import annotations

from itertools import permutations
from typing import Final, final

from imugi.analysis.fold.integer_operations import IDENTITIES
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type, int_type
from imugi.ir.value import Value
from imugi.matcher.calls import call_of
from imugi.matcher.catalogue import InstructionCatalogue, Wiring
from imugi.matcher.cover import Cover, Offer
from imugi.matcher.formula import Formula, in_order
from imugi.matcher.misses import Misses
from imugi.matcher.prices import CyclePrices
from imugi.matcher.proofs import EquivalenceProver
from imugi.matcher.savings import Savings
from imugi.matcher.search import ConeSearch, ProgramCone
from imugi.matcher.word_form import word_form
from imugi.transform.dead_code import erase_if_dead, erase_with_operands

_MOST_FAILURES: Final = 4  # Of proofs that come to no end in a round: each may have been slow.
_MOST_CHOICES: Final = 6
_SMALL_CONE: Final = 6


@final
class _Match:
    def __init__(self, cone: ProgramCone, wiring: Wiring) -> None:
        self.cone = cone
        self.wiring = wiring
        self.is_proved = False
        self.is_loose = False  # The upper bits of narrow leaves do not matter.


@final
class MatchingRound:
    def __init__(
        self,
        function: Function,
        catalogue: InstructionCatalogue,
        prover: EquivalenceProver,
        prices: CyclePrices,
        misses: Misses,
    ) -> None:
        self.catalogue = catalogue
        self.prover = prover
        self.prices = prices
        self.misses = misses
        self.width = width = catalogue.width
        self.search = ConeSearch(
            function, width, catalogue.most_sources, catalogue.reaches_memory, catalogue.lane_words
        )
        self.formulas = self.search.formulas
        self.savings = Savings(self.formulas, prices)
        self.regrouped: dict[Instruction, None] = {}  # Steps of sums, whose values have changed.
        self.failures: dict[tuple[Formula, Formula], None] = {}
        self.is_unfinished = False
        self.has_changed_flow = False

    def run(self) -> None:
        matches: list[_Match] = []
        for block in self.formulas.tree.reverse_postorder:
            for cone in self.search.cones_of(block):
                self.misses.compare(cone, self.prover)
                if self.misses.is_thorough or not self.savings.is_trifling(cone):
                    matches += [_Match(cone, e) for e in self.search.hits(cone, self.catalogue)]
        self.misses.misaligned(self.search.lanes.misaligned)
        for match in self._chosen(matches) if matches else []:
            if self._is_current(match.cone):
                self._replace(match)
        for step in self.regrouped:
            _drop_identity(step)
        # What is left of a sum may suit an instruction that had to give way.
        self.is_unfinished |= any([each.cone.place in self.regrouped for each in matches])

    # Choosing.

    def _chosen(self, matches: list[_Match]) -> list[_Match]:
        cover = Cover(self.search, self.savings, self.savings.usual_weights())
        offers: dict[Offer, _Match] = {}
        for match in matches:
            offer = self._offer(cover, match)
            if offer.hope > 0:
                offers[offer] = match
            self._note_if_slower(cover, offer, match)
        for _ in range(_MOST_CHOICES):
            chosen = cover.best(list(offers))[0]
            doubted: set[Instruction] = set()
            for offer in [each for each in chosen if not offers[each].is_proved]:
                match = offers[offer]
                self._prove(match)
                if not match.is_proved:
                    del offers[offer]
                    doubted.add(match.cone.place)
                elif not match.is_loose and self._price_of_extending(match):
                    del offers[offer]
                    dearer = self._offer(cover, match)
                    offers[dearer] = match
                    self._note_if_slower(cover, dearer, match)
            if all([each in offers for each in chosen]):
                return [offers[each] for each in chosen]
            # A cone that has fooled the fingerprints once is likely to again.
            for offer, match in list(offers.items()):
                if match.cone.place in doubted and self._tested_claim(match) is None:
                    del offers[offer]
        proved = [offer for offer, match in offers.items() if match.is_proved]
        return [offers[each] for each in cover.best(proved)[0]]

    def _offer(self, cover: Cover, match: _Match) -> Offer:
        """Until it is proved, it hopes that its leaves need no extending."""
        behaviour = match.wiring.behaviour
        price = self._price(match)
        price += self._price_of_extending(match) * (1.0 if match.is_proved else 0.001)
        if not behaviour.scratch:
            return cover.offer(match.cone, price)
        setting = self.prices.of_instruction(self.catalogue.setters[behaviour.scratch].declaration)
        held = match.wiring.leaves.get(behaviour.sources[-1], -1)
        return cover.offer(match.cone, price + setting * (held < 0), held, setting)

    def _price(self, match: _Match) -> float:
        wiring = match.wiring
        price = self.prices.of_instruction(wiring.behaviour.declaration)
        for at, number in wiring.numbers.items():
            if number and at in wiring.behaviour.sources:  # A loop would have it at hand.
                price += 0.5 if self.formulas.loops.depth_of(match.cone.place.block) else 1.0
        return price

    def _price_of_extending(self, match: _Match) -> float:
        price = 0.0
        is_signed = match.wiring.is_signed
        for leaf, bits in zip(match.cone.cut.leaves, match.cone.cut.bits):
            value = self._value_of(leaf)
            if value is not None and bits < self.width and (bits == leaf.width or is_signed):
                price += self.savings.of_extension(value, bits, is_signed)
        return price

    def _note_if_slower(self, cover: Cover, offer: Offer, match: _Match) -> None:
        wiring = match.wiring
        if self.misses.wants_slower(wiring, min(offer.hope / offer.weight, 0.0)):
            gain = cover.gain(offer) / offer.weight
            if gain <= 0 and self.misses.wants_slower(wiring, gain):
                claim = self._claim(match, False)
                if claim is not None and self.prover.difference(claim[0], claim[1]) is None:
                    self.misses.slower(match.cone.place, wiring, self._price(match), gain)

    # Proving.

    def _claim(self, match: _Match, is_loose: bool) -> tuple[Formula, Formula] | None:
        """The cone and the meaning. If `is_loose`, narrow leaves have any upper bits."""
        cone, wiring = match.cone, match.wiring
        pool = self.prover.pool
        widths = [self.width if is_loose else each for each in cone.cut.bits]
        leaves = [pool.input(at, each) for at, each in enumerate(widths)]
        closed = cone.cut.closed(cone.root, pool, leaves)
        if closed is None or wiring.behaviour.order[-1].width < closed.width:
            return None
        return closed, wiring.closed(pool, leaves, closed.width)

    def _tested_claim(self, match: _Match) -> tuple[Formula, Formula] | None:
        """None if test values refute it."""
        claim = self._claim(match, False)
        example = None if claim is None else self.prover.difference(claim[0], claim[1])
        if claim is None or example is None:
            return claim
        self.misses.differs(match.cone.place, match.wiring, claim, example)
        return None

    def _prove(self, match: _Match) -> None:
        claim = self._tested_claim(match)
        if claim is None:
            return
        if claim[0] is not claim[1] and self._has_same_form(match, claim[0]):
            match.is_proved = match.is_loose = True
            return
        if len(self.failures) >= _MOST_FAILURES:
            return
        loose = self._claim(match, True) if min(match.cone.cut.bits) < self.width else None
        if loose is not None and self.prover.judge(loose[0], loose[1]).is_proved:
            match.is_proved = match.is_loose = True
            return
        judgement = self.prover.judge(claim[0], claim[1])
        match.is_proved = judgement.is_proved
        if not judgement.is_proved:
            self.misses.unproved(match.cone.place, match.wiring, claim, judgement)
            if judgement.counterexample is None:
                self.failures[claim] = None

    def _has_same_form(self, match: _Match, closed: Formula) -> bool:
        """Is the meaning the cone's word form? It may be with the sources of another wiring."""
        cone, wiring = match.cone, match.wiring
        if min(cone.cut.bits) == self.width and len(in_order(closed)) < _SMALL_CONE:
            return False
        pool = self.prover.pool
        form = word_form(cone.root, cone.cut, pool, self.width)
        count = len(cone.cut.leaves)
        inputs = [pool.input(at, self.width) for at in range(count)]
        for order in [] if form is None else list(permutations(range(count))):
            leaves = {at: order[leaf] for at, leaf in wiring.leaves.items()}
            other = Wiring(wiring.behaviour, wiring.bits, leaves, False, wiring.numbers)
            if other.closed(pool, inputs, self.width) is form:
                match.wiring = other
                return True
        return False

    # Replacing.

    def _value_of(self, leaf: Formula) -> Value | None:
        value = self.formulas.values.get(leaf)
        while value is not None and value.replacement is not None and not value.use_count:
            value = value.replacement
        return value

    def _is_current(self, cone: ProgramCone) -> bool:
        """Is all that it stands on as it was?"""
        needed: list[Value | None] = [cone.place, *cone.steps]
        needed += [] if cone.stores is None else cone.stores.accesses
        read: list[Value | None] = [] if cone.terms else [cone.place]
        for leaf in cone.cut.leaves:
            group = self.search.words.get(leaf)
            if group is None:
                read += [self.formulas.values.get(leaf), self._value_of(leaf)]
                needed.append(self._value_of(leaf))
            else:
                needed.append(group.loaded or group.first)
        is_gone = any([isinstance(each, Instruction) and each.parent is None for each in needed])
        is_disturbed = is_gone or any([each in self.regrouped for each in read])
        # The steps of a sum are about to change, so no earlier match may have come to read one.
        is_disturbed = is_disturbed or any([each.use_count > 1 for each in cone.steps[:-1]])
        self.is_unfinished |= is_disturbed
        return not is_disturbed

    def _replace(self, match: _Match) -> None:
        cone = match.cone
        place = cone.place
        if cone.terms:
            self._replace_terms(match)
            return
        builder = Builder(place.block.first_non_phi if place.opcode == Op.PHI else place)
        builder.location = place.location or builder.location
        if cone.stores is not None:
            cone.stores.store(self._call(builder, match, int_type(cone.root.width)))
            for each in cone.stores.accesses:
                erase_with_operands(each)
            return
        call = self._call(builder, match, place.type)
        if place.opcode != Op.STORE:
            place.replace_all_uses_with(call)
        parts = [self.formulas.values.get(each) for each in in_order(cone.root, cone.cut.leaves)]
        self.has_changed_flow |= any([each in self.formulas.regions for each in [place, *parts]])
        erase_with_operands(place)

    def _replace_terms(self, match: _Match) -> None:
        """The terms become zeros, and the instruction comes in where the last of them did."""
        cone = match.cone
        place = cone.place
        assert place.next is not None
        builder = Builder(place.next)
        builder.location = place.location
        users = place.users
        total = self._call(builder, match, place.type)
        if cone.rest is None:
            total = builder.binary(place.opcode, place, total)
        for user in users:
            user.replace_operand(place, total)
        for step in cone.steps:
            step.set_flags(0)
            self.regrouped[step] = None
        for term in cone.terms:
            old = term.user.operands[term.index]
            term.user.set_operand(term.index, const_int(place.type, IDENTITIES[place.opcode]))
            erase_if_dead(old)
        self.has_changed_flow |= bool(self.formulas.regions)

    def _call(self, builder: Builder, match: _Match, type: Type) -> Instruction:
        cone, wiring = match.cone, match.wiring
        word = int_type(self.width)
        leaves: list[Value] = []
        for leaf, bits in zip(cone.cut.leaves, cone.cut.bits):
            value = cone.place if leaf is cone.rest else self._value_of(leaf)
            value = value or self.search.words[leaf].load()
            if not match.is_loose and bits < self.width:
                if value.type.is_pointer:
                    value = builder.cast(Op.PTRTOINT, value, word)
                value = builder.resize(
                    builder.resize(value, int_type(bits)), word, wiring.is_signed
                )
            leaves.append(value)
        given = {at: leaves[each] for at, each in wiring.leaves.items()}
        for at, number in wiring.numbers.items():
            given[at] = const_int(word, number)
        return call_of(wiring.behaviour, builder, type, [given[at] for at in sorted(given)])


def _drop_identity(step: Instruction) -> None:
    if step.parent is not None:
        identity = const_int(step.type, IDENTITIES[step.opcode])
        if identity in step.operands:
            step.replace_and_erase(step.operands[1 if step.operands[0] is identity else 0])
