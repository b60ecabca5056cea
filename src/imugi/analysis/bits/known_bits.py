"""What is known of a value at a place: its bits and bounds, and the branches that prove them.

With `at`, answers use the conditions that hold just before that instruction, which the value must
dominate; they may be false elsewhere. Without it they use no condition and no dominator tree.
All answers are about a value that is not poison.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.comparisons import comparison_facts
from imugi.analysis.bits.domain import KnownBits
from imugi.analysis.bits.flags import never_overflows_within
from imugi.analysis.bits.leaves import integer_facts
from imugi.analysis.bits.place import Place, inside_arm, place_of_use
from imugi.analysis.bits.reasons import Reason, needed_reasons
from imugi.analysis.bits.rules import rule_for
from imugi.analysis.bits.solver import Solver
from imugi.analysis.cache import Analysis
from imugi.analysis.memory.pointers import is_null_valid
from imugi.ir.constants import Constant, ConstantInt, const_ints
from imugi.ir.function import Argument, Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value

__all__ = [
    "KnownBits",
    "Reason",
    "constant_at_use",
    "decide_comparison",
    "is_non_negative",
    "is_non_zero",
    "is_power_of_two",
    "known_bits",
    "known_bits_assuming",
    "known_bits_at_use",
    "may_be_guarded",
    "never_overflows",
    "reasons_at_use",
    "reasons_for",
]

_DEFAULT_LAYOUT: Final = DataLayout("")
_MAX_ACCESSES: Final = 32
_MAX_GUARDED_DEPTH: Final = 3
_MAX_POWER_DEPTH: Final = 4


def _layout_of(symbol: Value | None) -> DataLayout:
    module = symbol.parent if isinstance(symbol, Global) else None
    return _DEFAULT_LAYOUT if module is None else module.layout


@final
class _Shared(Analysis):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.solver = Solver(function, _layout_of(function))


def _function_of(value: Value | None) -> Function | None:
    if isinstance(value, Instruction):
        return None if value.parent is None else value.parent.function
    return value.function if isinstance(value, Argument) else None


def _solver(value: Value, at: Value | None, other: Value | None = None) -> Solver:
    function = _function_of(at) or _function_of(value) or _function_of(other)
    if function is None:
        return Solver(None, _layout_of(value if isinstance(value, Global) else other))
    solver = _Shared.of(function).solver
    solver.start()
    return solver


def known_bits(value: Value, at: Instruction | None = None) -> KnownBits:
    """The bits and bounds of an integer or a pointer, or those that all lanes of a vector share."""
    if isinstance(value, ConstantInt):
        return integer_facts(value)
    return _solver(value, at).evaluate(value, Place(at), 0)


def known_bits_assuming(
    value: Value, condition: Value, outcome: bool, at: Instruction | None = None
) -> KnownBits:
    """As `known_bits`, for a use that a select with this condition picks."""
    place = inside_arm(Place(at), condition, outcome, None)
    return _solver(value, at, condition).evaluate(value, place, 0)


def known_bits_at_use(user: Instruction, index: int) -> KnownBits:
    """Of one operand: a phi's on its edge, and a select's arm under its condition."""
    value = user.operands[index]
    solver = _solver(value, user)
    return solver.evaluate(value, place_of_use(user, index), 0)


def constant_at_use(user: Instruction, index: int) -> Constant | None:
    """The constant that may replace this integer operand. `reasons_at_use` says why.

    A phi's other entries for the same block must be replaced along with it.
    """
    value = user.operands[index]
    if not Is.LOCAL[value.opcode] or not value.type.scalar.is_int:
        return None
    if isinstance(value, Instruction) and value.flags & Flag.MUSTTAIL:
        return None
    known = known_bits_at_use(user, index)
    return const_ints(value.type, known.smin) if known.is_constant else None


def may_be_guarded(value: Value, at: Instruction) -> bool:
    """A quick test: does a branch on the value, or on one a few steps under it, precede `at`?"""
    if at.opcode == Op.PHI or at.opcode == Op.SELECT:
        return Is.LOCAL[value.opcode]  # Its operands are used under conditions of their own.
    return _has_guards(_solver(value, at), value, Place(at), _MAX_GUARDED_DEPTH)


def _has_guards(solver: Solver, value: Value, place: Place, depth: int) -> bool:
    if not Is.LOCAL[value.opcode]:
        return False
    for guard in solver.guards_of(value, place):
        if solver.may_precede(guard, place):
            return True
    if depth == 0 or not isinstance(value, Instruction) or rule_for(value) is None:
        return False
    for operand in value.operands:
        if _has_guards(solver, operand, place, depth - 1):
            return True
    return False


def _reasons(solver: Solver, value: Value, place: Place) -> list[Reason]:
    function, layout = solver.function, solver.layout
    return needed_reasons(
        lambda ledger: Solver(function, layout, ledger).evaluate(value, place, 0).fields
    )


def reasons_if_known(value: Value, place: Place, known: KnownBits) -> list[Reason] | None:
    """The branches behind these facts; None if they are not what the solver finds."""
    solver = _solver(value, place.at)
    is_same = solver.evaluate(value, place, 0).fields == known.fields
    return _reasons(solver, value, place) if is_same else None


def reasons_for(value: Value, at: Instruction) -> list[Reason]:
    """The branches behind `known_bits(value, at)`."""
    return _reasons(_solver(value, at), value, Place(at))


def reasons_at_use(user: Instruction, index: int) -> list[Reason]:
    """The branches behind `known_bits_at_use(user, index)`."""
    solver = _solver(user, user)
    return _reasons(solver, user.operands[index], place_of_use(user, index))


def decide_comparison(
    predicate: int, left: Value, right: Value, at: Instruction | None = None
) -> bool | None:
    """The outcome of an `icmp`, if it is the same in every lane whenever control gets here."""
    verdict = comparison_facts(_solver(left, at, right), predicate, left, right, Place(at), 0)
    return verdict.ones != 0 if verdict.is_constant else None


def never_overflows(
    opcode: int, signed: bool, left: Value, right: Value, at: Instruction | None = None
) -> bool:
    """Could this add, sub, mul or shl have `nsw` if `signed`, or else `nuw`?"""
    return never_overflows_within(opcode, signed, known_bits(left, at), known_bits(right, at))


def is_non_negative(value: Value, at: Instruction | None = None) -> bool:
    return known_bits(value, at).zeros < 0


def is_non_zero(value: Value, at: Instruction | None = None) -> bool:
    """For a pointer, is it not null? An access on the way to `at` shows that too."""
    if known_bits(value, at).umin > 0:
        return True
    if at is None or at.parent is None or not value.type.is_pointer:
        return False
    if value.use_count > _MAX_ACCESSES or is_null_valid(at.function, value.type):
        return False
    for user in value.users_view():
        is_access = user.opcode == Op.LOAD or user.opcode == Op.STORE
        if is_access and user.operands[-1] is value and user.parent is not None and user.is_simple:
            if _solver(value, at).tree.value_dominates(user, at):
                return True
    return False


def is_power_of_two(value: Value, at: Instruction | None = None, or_zero: bool = False) -> bool:
    """Is exactly one bit set; or, with `or_zero`, at most one?"""
    return _has_at_most_one_bit(value, at, 0) and (or_zero or is_non_zero(value, at))


def _has_at_most_one_bit(value: Value, at: Instruction | None, depth: int) -> bool:
    known = known_bits(value, at)
    possible = ~known.zeros & ((1 << known.width) - 1)
    if possible & (possible - 1) == 0:
        return True
    if depth == _MAX_POWER_DEPTH or not isinstance(value, Instruction):
        return False
    opcode = value.opcode
    operands = value.operands
    name = value.intrinsic
    if opcode == Op.AND:
        if _is_negation(operands[0], operands[1]) or _is_negation(operands[1], operands[0]):
            return True
        return any([_has_at_most_one_bit(each, at, depth + 1) for each in operands])
    if opcode in (Op.SHL, Op.LSHR, Op.ZEXT, Op.TRUNC) or name in ("bswap", "bitreverse"):
        sources = operands[:1]
    elif opcode == Op.MUL or name in ("umin", "umax", "smin", "smax"):
        sources = operands[:2]
    elif opcode == Op.SELECT:
        sources = operands[1:]
    else:
        return False
    return all([_has_at_most_one_bit(each, at, depth + 1) for each in sources])


def _is_negation(value: Value, of: Value) -> bool:
    if value.opcode != Op.SUB or value.operands[1] is not of:
        return False
    return known_bits(value.operands[0]).umax == 0
