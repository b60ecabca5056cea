"""Puts custom instructions in the place of the cones that they are proved to compute.

Each becomes a call of a function that is in no module, and that only lowering understands. The
matches that save most go first. One that an earlier match has disturbed waits for the next round.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import IDENTITIES
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.opcodes import Op
from imugi.ir.types import Type, function_type, int_type
from imugi.ir.value import Value
from imugi.match.catalogue import InstructionCatalogue, Wiring
from imugi.match.formula import Formula, in_order
from imugi.match.misses import Misses
from imugi.match.prices import CyclePrices
from imugi.match.proofs import EquivalenceProver
from imugi.match.savings import LOOP_PRICE, Savings
from imugi.match.search import ConeSearch, ProgramCone
from imugi.transform.dead_code import erase_if_dead, erase_with_operands

INTRINSIC: Final = "matched instruction"  # No name in a file gives this.
PREFIX: Final = "llvm.custom."
_MOST_FAILURES: Final = (
    4  # Of proofs that come to no end in one round, since each may have been slow.
)


@final
class _Match:
    """`gain` is with the cost of extending narrow leaves, which it may turn out not to need."""

    def __init__(self, cone: ProgramCone, wiring: Wiring, gain: float) -> None:
        self.cone = cone
        self.wiring = wiring
        self.gain = gain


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
                if not self._is_trifling(cone):
                    matches += self._matches_of(cone)
        self.misses.misaligned(self.search.lanes.misaligned)
        matches.reverse()  # Of equals, a user goes before its operands.
        for match in sorted(matches, key=_loss):
            if len(self.failures) < _MOST_FAILURES and self._is_current(match.cone):
                self._try(match)
        for step in self.regrouped:
            _drop_identity(step)

    def _is_trifling(self, cone: ProgramCone) -> bool:
        """Is it sure to save no more than one cycle? Most cones are."""
        place = cone.place
        if cone.terms or cone.stores is not None or place.opcode == Op.PHI:
            return False
        for each in place.operands:
            if isinstance(each, Instruction) and each.use_count <= place.operands.count(each):
                if self.formulas.formulas.get(each) not in cone.cut.leaves:
                    return False
        return self.savings.price(place) <= 1 and not self.misses.is_thorough

    def _matches_of(self, cone: ProgramCone) -> list[_Match]:
        found: list[_Match] = []
        saved = self._saved(cone)
        if saved <= 1 and not self.misses.is_thorough:
            return found
        for wiring in self.search.hits(cone, self.catalogue):
            gain = saved - self._price(cone, wiring)
            if gain > 0:
                found.append(_Match(cone, wiring, gain - self._price_of_extending(cone, wiring)))
            else:
                self._note_slower(cone, wiring, gain)
        return found

    def _note_slower(self, cone: ProgramCone, wiring: Wiring, gain: float) -> None:
        claim = self._claim(cone, wiring, False) if self.misses.wants_slower(wiring, gain) else None
        if claim is not None and self.prover.difference(claim[0], claim[1]) is None:
            self.misses.slower(cone.place, wiring, self._price(cone, wiring), gain)

    def _claim(
        self, cone: ProgramCone, wiring: Wiring, is_loose: bool
    ) -> tuple[Formula, Formula] | None:
        """The cone and the meaning. If `is_loose`, narrow leaves have any upper bits."""
        pool = self.prover.pool
        widths = [self.width if is_loose else each for each in cone.cut.bits]
        leaves = [pool.input(at, each) for at, each in enumerate(widths)]
        closed = cone.cut.closed(cone.root, pool, leaves)
        if closed is None or wiring.behaviour.order[-1].width < closed.width:
            return None
        return closed, wiring.closed(pool, leaves, closed.width)

    def _try(self, match: _Match) -> None:
        cone, wiring = match.cone, match.wiring
        gain = self._saved(cone) - self._price(cone, wiring)
        claim = self._claim(cone, wiring, False) if gain > 0 else None
        if claim is None:
            return
        example = self.prover.difference(claim[0], claim[1])
        if example is not None:
            self.misses.differs(cone.place, wiring, claim, example)
            return
        loose = self._claim(cone, wiring, True) if min(cone.cut.bits) < self.width else None
        if loose is not None and self.prover.judge(loose[0], loose[1]).is_proved:
            self._replace(match, True)
            return
        gain -= self._price_of_extending(cone, wiring)
        if gain <= 0:
            self._note_slower(cone, wiring, gain)
            return
        judgement = self.prover.judge(claim[0], claim[1])
        if judgement.is_proved:
            self._replace(match, False)
        else:
            self.misses.unproved(cone.place, wiring, claim, judgement)
            if judgement.counterexample is None:
                self.failures[claim] = None

    def _value_of(self, leaf: Formula) -> Value | None:
        value = self.formulas.values.get(leaf)
        while value is not None and value.replacement is not None and not value.use_count:
            value = value.replacement
        return value

    def _price(self, cone: ProgramCone, wiring: Wiring) -> float:
        price = self.prices.of_instruction(wiring.behaviour.declaration)
        for at, number in wiring.numbers.items():
            if number and at in wiring.behaviour.sources:  # A loop would have it at hand.
                price += 0.5 if self.formulas.loops.depth_of(cone.place.block) else 1.0
        return price

    def _price_of_extending(self, cone: ProgramCone, wiring: Wiring) -> float:
        price = 0.0
        for leaf, bits in zip(cone.cut.leaves, cone.cut.bits):
            value = self._value_of(leaf)
            if value is not None and bits < self.width and (bits == leaf.width or wiring.is_signed):
                price += self.savings.of_extension(value, bits, wiring.is_signed) + 0.01
        return price

    def _saved(self, cone: ProgramCone) -> float:
        """By any instruction that computes the cone."""
        kept: list[Value] = []
        saved = 0.0
        for leaf in cone.cut.leaves:
            value = self._value_of(leaf)
            if value is not None:
                kept.append(value)
            elif leaf is not cone.rest and self.search.words[leaf].loaded is None:
                saved -= self.prices.of_operation("load32")
        finals = self.formulas.loop_inputs
        if finals and any([each in finals for each in in_order(cone.root, cone.cut.leaves)]):
            saved += LOOP_PRICE
        if cone.terms:
            unused = [each.user.operands[each.index] for each in cone.terms]
            saved += self.savings.without([], unused, kept, cone.place)
            return saved + len(unused) - (cone.rest is None)
        if cone.stores is None:
            return saved + self.savings.without([cone.place], [], kept, cone.place)
        kept += [each.operands[1] for each in cone.stores.accesses]
        return saved + self.savings.without(cone.stores.accesses, [], kept, cone.place) - 1

    def _is_current(self, cone: ProgramCone) -> bool:
        """Is all that it stands on as it was?"""
        needed: list[Value | None] = [cone.place, *cone.steps]
        needed += [] if cone.stores is None else cone.stores.accesses
        if any([isinstance(each, Instruction) and each.parent is None for each in needed]):
            is_whole = all(
                [each.user.parent is not None and not each.is_taken for each in cone.terms]
            )
            if cone.terms and is_whole:  # Lesser matches must not take its terms meanwhile.
                self.is_unfinished = True
                self.regrouped.update(dict.fromkeys(cone.steps))
            return False
        if any([each.is_taken for each in cone.terms]):
            return False
        read: list[Value | None] = [] if cone.terms else [cone.place]
        for leaf in cone.cut.leaves:
            group = self.search.words.get(leaf)
            if group is None:
                read += [self.formulas.values.get(leaf), self._value_of(leaf)]
                needed.append(self._value_of(leaf))
            else:
                needed.append(group.loaded or group.first)
        if any([each in self.regrouped for each in read]):
            self.is_unfinished = True
            return False
        return not any([isinstance(each, Instruction) and each.parent is None for each in needed])

    def _replace(self, match: _Match, is_loose: bool) -> None:
        cone = match.cone
        place = cone.place
        if cone.terms:
            self._replace_terms(match, is_loose)
            return
        builder = Builder(place.block.first_non_phi if place.opcode == Op.PHI else place)
        builder.location = place.location or builder.location
        if cone.stores is not None:
            cone.stores.store(self._call(builder, match, int_type(cone.root.width), is_loose))
            for each in cone.stores.accesses:
                erase_with_operands(each)
            return
        call = self._call(builder, match, place.type, is_loose)
        if place.opcode != Op.STORE:
            place.replace_all_uses_with(call)
        parts = [self.formulas.values.get(each) for each in in_order(cone.root, cone.cut.leaves)]
        self.has_changed_flow |= any([each in self.formulas.regions for each in [place, *parts]])
        erase_with_operands(place)

    def _replace_terms(self, match: _Match, is_loose: bool) -> None:
        """The terms become zeros, and the instruction comes in where the last of them did."""
        cone = match.cone
        place = cone.place
        assert place.next is not None
        builder = Builder(place.next)
        builder.location = place.location
        users = place.users
        total = self._call(builder, match, place.type, is_loose)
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
            term.is_taken = True
            erase_if_dead(old)
        self.has_changed_flow |= bool(self.formulas.regions)

    def _call(self, builder: Builder, match: _Match, type: Type, is_loose: bool) -> Instruction:
        cone, wiring = match.cone, match.wiring
        behaviour = wiring.behaviour
        word = int_type(self.width)
        leaves: list[Value] = []
        for leaf, bits in zip(cone.cut.leaves, cone.cut.bits):
            value = cone.place if leaf is cone.rest else self._value_of(leaf)
            value = value or self.search.words[leaf].load()
            if not is_loose and bits < self.width:
                if value.type.is_pointer:
                    value = builder.cast(Op.PTRTOINT, value, word)
                value = builder.resize(
                    builder.resize(value, int_type(bits)), word, wiring.is_signed
                )
            leaves.append(value)
        given = {at: leaves[each] for at, each in wiring.leaves.items()}
        for at, number in wiring.numbers.items():
            given[at] = const_int(word, number)
        arguments = [given[at] for at in sorted(given)]
        signature = function_type(type, [each.type for each in arguments])
        callee = Function(PREFIX + behaviour.declaration.name, signature)
        callee.intrinsic = INTRINSIC
        if behaviour.declaration.is_pure:
            callee.attributes = intrinsic_attributes("smax")
        return builder.call(callee, arguments)


def _loss(match: _Match) -> float:
    """Of matches that gain the same, the one that takes no other's term goes first."""
    cone = match.cone
    return -match.gain - (0.0 if not cone.terms else 0.05 if cone.rest is None else 0.1)


def _drop_identity(step: Instruction) -> None:
    if step.parent is not None:
        identity = const_int(step.type, IDENTITIES[step.opcode])
        if identity in step.operands:
            step.replace_and_erase(step.operands[1 if step.operands[0] is identity else 0])
