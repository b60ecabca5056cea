"""All that is known of a value at a place, and why. This is what plug-ins and `explain` ask.

The answers are those of `bits.known_bits`, with ranges round loops and relations between values.
They cost more, so a built-in pass that asks about every instruction stops at that first step.
Without a place there is no more to add.
"""

from __future__ import annotations

from typing import ClassVar, final

from imugi.analysis.bits import known_bits as first_step
from imugi.analysis.bits.domain import ALWAYS, NEVER, KnownBits
from imugi.analysis.bits.overflow import passed_check
from imugi.analysis.bits.place import Place, place_of_use
from imugi.analysis.bits.reasons import Reason, needed_reasons
from imugi.analysis.cache import Analysis
from imugi.analysis.constraints.lemmas import comparison_goals
from imugi.analysis.constraints.prover import Prover
from imugi.analysis.loops.scev.sums import Sum
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, inverse_predicate
from imugi.ir.types import I1
from imugi.ir.value import Value


@final
class _SharedProver(Analysis):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.prover = Prover(function, False)


def known_bits(value: Value, at: Instruction | None = None) -> KnownBits:
    """The bits and bounds of an integer or a pointer, or those that all lanes of a vector share."""
    if at is None or not _is_whole(at):
        return first_step.known_bits(value, at)
    return _facts(_SharedProver.of(at.function).prover, value, Place(at))


def known_bits_at_use(user: Instruction, index: int) -> KnownBits:
    """Of one operand: a phi's on its edge, and a select's arm under its condition."""
    if not _is_whole(user):
        return first_step.known_bits_at_use(user, index)
    prover = _SharedProver.of(user.function).prover
    return _facts(prover, user.operands[index], place_of_use(user, index))


def decide_comparison(
    predicate: int, left: Value, right: Value, at: Instruction | None = None
) -> bool | None:
    """The outcome of an `icmp`, if it is the same in every lane whenever control gets here."""
    if at is None or not _is_whole(at):
        return first_step.decide_comparison(predicate, left, right, at)
    return _decide(_SharedProver.of(at.function).prover, predicate, left, right, at)


def reasons_for(value: Value, at: Instruction) -> list[Reason]:
    """The branches that `known_bits(value, at)` needs."""
    return _reasons(value, at, Place(at))


def reasons_at_use(user: Instruction, index: int) -> list[Reason]:
    """The branches that `known_bits_at_use(user, index)` needs."""
    return _reasons(user.operands[index], user, place_of_use(user, index))


def reasons_for_comparison(
    predicate: int, left: Value, right: Value, at: Instruction
) -> list[Reason]:
    """The branches that `decide_comparison` needs; none if it decides nothing."""
    if not _is_whole(at) or decide_comparison(predicate, left, right, at) is None:
        return []
    return needed_reasons(
        lambda ledger: _decide(Prover(at.function, False, ledger), predicate, left, right, at)
    )


def _is_whole(at: Instruction) -> bool:
    """A function that is still being built has no loops to speak of."""
    return at.parent is not None and _Wholeness.of(at.function).is_whole


@final
class _Wholeness(Analysis):
    cfg_only: ClassVar[bool] = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        ends = [block.last for block in function.blocks]
        self.is_whole = all([end is not None and end.is_terminator for end in ends])


def _reasons(value: Value, at: Instruction, place: Place) -> list[Reason]:
    if not _is_whole(at):
        return []
    known = _facts(_SharedProver.of(at.function).prover, value, place)
    if known.is_unknown:
        return []
    quick = first_step.reasons_if_known(value, place, known)
    if quick is not None:
        return quick
    return needed_reasons(
        lambda ledger: _facts(Prover(at.function, False, ledger), value, place).fields
    )


def _facts(prover: Prover, value: Value, place: Place) -> KnownBits:
    known = prover.ranges.at(value, place)
    at = place.at
    if value.type is not I1 or known.is_constant or at is None or not _is_live(prover, at):
        return known
    if not isinstance(value, Instruction) or value.parent is None:
        return known
    scene = prover.scene(at, place.target)
    for outcome in (True, False):
        if prover.proves_any(prover.goals(value, outcome, scene), scene):
            return ALWAYS if outcome else NEVER
    return known


def _is_live(prover: Prover, at: Instruction) -> bool:
    return at.parent is not None and prover.ranges.tree.is_reachable(at.block)


def _decide(
    prover: Prover, predicate: int, left: Value, right: Value, at: Instruction
) -> bool | None:
    place = Place(at)
    verdict = prover.ranges.compare(predicate, left, right, place)
    if verdict.is_constant:
        return verdict.ones != 0
    if not left.type.is_int or not _is_live(prover, at):
        return None
    if any([isinstance(each, Instruction) and each.parent is None for each in (left, right)]):
        return None

    def read(value: Value, reading: int) -> Sum:
        # Its uses may all be past a check for overflow, while this place is not.
        if isinstance(value, Instruction) and value.opcode == Op.EXTRACTVALUE:
            if passed_check(value, place, prover.ranges.tree) is None:
                return prover.terms.closed(value, reading)
        return prover.terms.read(value, reading)

    for outcome, asked in ((True, predicate), (False, inverse_predicate(predicate))):
        if prover.proves_any(comparison_goals(asked, left, right, read), prover.scene(at)):
            return outcome
    return None
