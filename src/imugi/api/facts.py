"""What is known of integers and pointers at a place, and why."""

from __future__ import annotations

from imugi.analysis.bits import conditions, domain, reasons
from imugi.analysis.constraints import queries
from imugi.api import core
from imugi.api.analysis import Analysis
from imugi.api.blocks import Block
from imugi.api.checks import value_in
from imugi.api.enums import Pred, number_of
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.values import Value
from imugi.ir.opcodes import is_float_predicate


class KnownBits:
    """The values that an integer, a pointer or each lane of a vector may have, unless poison."""

    __slots__ = ("_ir",)

    def __init__(self, known: domain.KnownBits) -> None:
        self._ir = known

    @property
    def width(self) -> int:
        """The bits of the integer, the pointer or one lane."""
        return self._ir.width

    @property
    def zeros(self) -> int:
        """The bits known to be 0, sign-extended: if `zeros < 0`, the value is not negative."""
        return self._ir.zeros

    @property
    def ones(self) -> int:
        """The bits known to be 1, sign-extended."""
        return self._ir.ones

    @property
    def smin(self) -> int:
        """The least value, read as signed."""
        return self._ir.smin

    @property
    def smax(self) -> int:
        """The greatest value, read as signed."""
        return self._ir.smax

    @property
    def umin(self) -> int:
        """The least value, read as unsigned."""
        return self._ir.umin

    @property
    def umax(self) -> int:
        """The greatest value, read as unsigned."""
        return self._ir.umax

    @property
    def is_constant(self) -> bool:
        """Whether only one value is possible."""
        return self._ir.is_constant

    @property
    def is_unknown(self) -> bool:
        """Whether nothing is known."""
        return self._ir.is_unknown

    @property
    def sign_bits(self) -> int:
        """How many leading bits are sure to equal the sign bit, itself included."""
        return self._ir.sign_bits

    def contains(self, signed: int) -> bool:
        """Whether this signed number is possible."""
        return self._ir.contains(signed)

    def __repr__(self) -> str:
        return repr(self._ir)


class Reason:
    """A condition behind a fact. It prints as a sentence."""

    __slots__ = ("_ir",)

    def __init__(self, reason: reasons.Reason) -> None:
        self._ir = reason

    @property
    def value(self) -> Value:
        """The value that was narrowed: the one asked about, or one that it depends on."""
        return wrap(self._ir.value)

    @property
    def branch(self) -> Instruction:
        """The `br`, `switch`, `select` or call of `llvm.assume`."""
        return wrap(self._ir.branch)

    @property
    def condition(self) -> Value:
        """What that tests."""
        return wrap(self._ir.condition)

    @property
    def target(self) -> Block | None:
        """Where the edge leads. It is `None` for a `select` or an `assume`."""
        found = self._ir.target
        return found and wrap(found)

    @property
    def outcome(self) -> bool | None:
        """The truth of the condition. It is `None` for a `switch`."""
        return self._ir.outcome

    def __repr__(self) -> str:
        return repr(self._ir)


class DomConditions(Analysis):
    """The conditions that say something about each value."""

    cfg_only = True

    def branches_for(self, value: Value) -> list[Instruction]:
        """The branches, switches and calls of `llvm.assume` that bear on it, in order."""
        found = conditions.DomConditions.of(self.function._ir)
        own = value_in(self.function._ir, unwrap(value, core.Value))
        return [wrap(each) for each in found.branches_for(own)]


def _number(value: Value) -> core.Value:
    own = unwrap(value, core.Value)
    if not (own.type.scalar.is_int or own.type.scalar.is_pointer):
        raise TypeError(f"expected an integer or a pointer, not a value of type {own.type}")
    return own


def _place(at: Instruction, *values: Value) -> core.Instruction:
    place = unwrap(at, core.Instruction)
    for each in (at, *values):
        value_in(at.function._ir, each._ir)
    return place


def _test(predicate: Pred, left: Value, right: Value) -> int:
    test = number_of(predicate, Pred)
    if is_float_predicate(test) or _number(left).type is not _number(right).type:
        raise TypeError("expected an integer predicate, and two values of one type")
    return test


def known_bits(value: Value, at: Instruction | None = None) -> KnownBits:
    """The bits and bounds of a value, with what the branches that lead to `at` imply."""
    return KnownBits(queries.known_bits(_number(value), None if at is None else _place(at, value)))


def known_bits_at_use(user: Instruction, index: int) -> KnownBits:
    """The same for an operand, with what a phi's edge or a select's arm adds."""
    _number(user.operands[index])
    return KnownBits(queries.known_bits_at_use(unwrap(user, core.Instruction), index))


def decide_comparison(
    predicate: Pred, left: Value, right: Value, at: Instruction | None = None
) -> bool | None:
    """The outcome that an `icmp` would have at this place, or `None` if it cannot be told."""
    test = _test(predicate, left, right)
    place = None if at is None else _place(at, left, right)
    return queries.decide_comparison(test, left._ir, right._ir, place)


def reasons_for(value: Value, at: Instruction) -> list[Reason]:
    """The conditions behind `known_bits(value, at)`."""
    found = queries.reasons_for(_number(value), _place(at, value))
    return [Reason(each) for each in found]


def reasons_for_comparison(
    predicate: Pred, left: Value, right: Value, at: Instruction
) -> list[Reason]:
    """The conditions behind `decide_comparison`. There are none if it decides nothing."""
    test, place = _test(predicate, left, right), _place(at, left, right)
    return list(map(Reason, queries.reasons_for_comparison(test, left._ir, right._ir, place)))
