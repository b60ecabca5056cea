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
_MOST_FAILURES: Final = 12  # Of proofs in one round, since each may have been slow.


@final
class _Match:
    """`claims` pairs the cone with the meaning. With two, the first lets upper bits be anything."""

    def __init__(self, cone: ProgramCone, wiring: Wiring) -> None:
        self.cone = cone
        self.wiring = wiring
        self.claims: list[tuple[Formula, Formula]] = []
        self.has_loop = False
        self.gain = 0.0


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
        self.is_unfinished = False
        self.has_changed_flow = False

    def run(self) -> None:
        matches: list[_Match] = []
        for block in self.formulas.tree.reverse_postorder:
            for cone in self.search.cones_of(block):
                self.misses.compare(cone, self.prover)
                for wiring in self.search.hits(cone, self.catalogue):
                    match = self._considered(cone, wiring)
                    if match is not None:
                        matches.append(match)
        self.misses.misaligned(self.search.lanes.misaligned)
        failed: dict[tuple[Formula, Formula], None] = {}
        matches.reverse()  # Of equals, a user goes before its operands.
        for match in sorted(matches, key=_loss):
            if len(failed) < _MOST_FAILURES and self._is_current(match.cone):
                if self._gain(match) > 0 and not self._proves_and_replaces(match):
                    failed[match.claims[-1]] = None
        for step in self.regrouped:
            _drop_identity(step)

    def _considered(self, cone: ProgramCone, wiring: Wiring) -> _Match | None:
        match = _Match(cone, wiring)
        parts = in_order(cone.root, cone.cut.leaves)
        match.has_loop = any([each in self.formulas.loop_inputs for each in parts])
        price = self.prices.of_instruction(wiring.behaviour.declaration)
        gain = self._gain(match)
        if gain <= 0 and not self.misses.wants_slower(wiring, gain):
            return None
        pool = self.prover.pool
        bits = cone.cut.bits
        narrow = [pool.input(at, each) for at, each in enumerate(bits)]
        claim = self._claim(match, narrow)
        if claim is None:
            return None
        example = self.prover.difference(claim[0], claim[1])
        if example is not None:
            self.misses.differs(cone.place, wiring, claim, example)
            return None
        match.claims = [claim]
        if min(bits) < self.width:
            whole = [pool.input(at, self.width) for at in range(len(bits))]
            loose = self._claim(match, whole)
            if loose is not None and self.prover.difference(loose[0], loose[1]) is None:
                match.claims.insert(0, loose)
        match.gain = self._gain(match)
        if match.gain <= 0:
            self.misses.slower(cone.place, wiring, price, match.gain)
            return None
        return match

    def _claim(self, match: _Match, leaves: list[Formula]) -> tuple[Formula, Formula] | None:
        root = match.cone.root
        cone = match.cone.cut.closed(root, self.prover.pool, leaves)
        if cone is None or match.wiring.behaviour.order[-1].width < root.width:
            return None
        return cone, match.wiring.closed(self.prover.pool, leaves, root.width)

    def _value_of(self, leaf: Formula) -> Value | None:
        value = self.formulas.values.get(leaf)
        while value is not None and value.replacement is not None and not value.use_count:
            value = value.replacement
        return value

    def _gain(self, match: _Match) -> float:
        cone = match.cone
        savings = self.savings
        price = self.prices.of_instruction(match.wiring.behaviour.declaration)
        kept: list[Value] = []
        for leaf, bits in zip(cone.cut.leaves, cone.cut.bits):
            value = self._value_of(leaf)
            if value is not None:
                kept.append(value)
                if len(match.claims) == 1 and (bits == leaf.width or match.wiring.is_signed):
                    price += savings.of_extension(value, bits, match.wiring.is_signed) + 0.01
            elif leaf is not cone.rest and self.search.words[leaf].loaded is None:
                price += self.prices.of_operation("load32")
        if cone.terms:
            unused = [each.user.operands[each.index] for each in cone.terms]
            saved = savings.without([], unused, kept, cone.place)
            saved += len(unused) - (cone.rest is None)
            # Of matches that save the same, the one that takes no other's term goes first.
            saved += 0.0 if saved <= price else 0.05 if cone.rest is None else 0.1
        else:
            gone = [cone.place] if cone.stores is None else cone.stores.accesses
            if cone.stores is not None:
                kept += [each.operands[1] for each in gone]
                price += 1
            saved = savings.without(gone, [], kept, cone.place)
        return saved + (LOOP_PRICE if match.has_loop else 0.0) - price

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

    def _proves_and_replaces(self, match: _Match) -> bool:
        for claim in match.claims:
            judgement = self.prover.judge(claim[0], claim[1])
            if judgement.is_proved:
                self._replace(match, claim is not match.claims[-1])
                return True
        self.misses.unproved(match.cone.place, match.wiring, match.claims[-1], judgement)
        return False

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
        given = dict(zip(behaviour.sources, [leaves[each] for each in wiring.leaves]))
        given.update(zip(behaviour.immediates, [const_int(word, e) for e in wiring.immediates]))
        arguments = [given[at] for at in sorted(given)]
        signature = function_type(type, [each.type for each in arguments])
        callee = Function(PREFIX + behaviour.declaration.name, signature)
        callee.intrinsic = INTRINSIC
        if behaviour.declaration.is_pure:
            callee.attributes = intrinsic_attributes("smax")
        return builder.call(callee, arguments)


def _loss(match: _Match) -> float:
    return -match.gain


def _drop_identity(step: Instruction) -> None:
    if step.parent is not None:
        identity = const_int(step.type, IDENTITIES[step.opcode])
        if identity in step.operands:
            step.replace_and_erase(step.operands[1 if step.operands[0] is identity else 0])
