"""Scalar evolution, and the expressions in which it answers."""

from __future__ import annotations

from collections.abc import Mapping

from imugi.analysis.loops import forest, scev
from imugi.analysis.loops.scev import nests, sums
from imugi.api import core
from imugi.api.checks import check_place, value_in
from imugi.api.functions import Function
from imugi.api.handles import Row, unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.loops import Loop, LoopAnalysis
from imugi.api.types import Type
from imugi.api.values import ConstantInt, Value
from imugi.formats.text.names import LocalNames
from imugi.ir.opcodes import PREDICATE_NAMES
from imugi.support.bits import to_signed, to_unsigned
from imugi.support.errors import EditError
from imugi.support.operations import INTEGERS, OPERATIONS
from imugi.transform.expand import Expander

_KINDS = {
    sums.CompoundKind.SIGNED: "signed",
    sums.CompoundKind.UNSIGNED: "unsigned",
    sums.CompoundKind.ADDRESS: "address",
    sums.CompoundKind.PRODUCT: "product",
    sums.CompoundKind.QUOTIENT: "quotient",
    sums.CompoundKind.CHOICE: "choice",
}


class Expression:
    """A constant plus multiples of terms, such as `4 * %n + %p + 8`, in unbounded integers.

    A value stands for its signed reading, and a pointer for its address. Expressions take `+`, `-`,
    `*` and `==`, with one another and with ints. As with ints, only zero is false.
    """

    __slots__ = ("_ir",)

    def __init__(self, value: Value | int = 0) -> None:
        if isinstance(value, int):
            self._ir = sums.number(value)
        elif isinstance(value, ConstantInt):
            self._ir = sums.number(value.signed)
        else:
            self._ir = sums.of_term(unwrap(value, core.Value))

    @property
    def constant(self) -> int:
        """The part that is a number."""
        return self._ir.constant

    @property
    def terms(self) -> dict[Value | Compound, int]:
        """The coefficient of each term, which is never zero."""
        return {
            Compound(term) if isinstance(term, sums.Compound) else wrap(term): factor
            for term, factor in self._ir.terms.items()
        }

    @property
    def values(self) -> list[Value]:
        """Those that it is computed from, inside compound terms too."""
        return Row(map(wrap, dict.fromkeys(self._ir.values())))

    @property
    def is_constant(self) -> bool:
        """Whether it has no terms."""
        return self._ir.is_constant

    def evaluate(self, values: Mapping[Value, int]) -> int:
        """The number that it comes to, given the signed number of each value in it."""
        return _evaluate(self._ir, values)

    def build(self, type: Type, before: Instruction) -> Value:
        """Computes it with new instructions, at a place where its values are available.

        For a pointer, one term must be a pointer.
        """
        place, kind = unwrap(before, core.Instruction), unwrap(type, core.Type)
        check_place(place.block, place, core.Op.ADD)
        has_base = any(isinstance(t, core.Value) and t.type is kind for t in self._ir.terms)
        if not (kind.is_int or (kind.is_pointer and has_base)):
            raise EditError(f"cannot compute {self} as a value of type {kind}")
        return wrap(Expander(place).expand(self._ir, kind))

    def __add__(self, other: Expression | int) -> Expression:
        return _expression(self._ir.plus(_sum(other)))

    def __sub__(self, other: Expression | int) -> Expression:
        return _expression(self._ir.minus(_sum(other)))

    def __rsub__(self, other: int) -> Expression:
        return _expression(_sum(other).minus(self._ir))

    def __mul__(self, other: Expression | int) -> Expression:
        return _expression(self._ir.times(_sum(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expression:
        return self * -1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expression | int) and self._ir == _sum(other)

    def __bool__(self) -> bool:
        return not self._ir.is_zero

    def __hash__(self) -> int:
        return hash(self._ir.constant if self._ir.is_constant else self._ir)

    def __repr__(self) -> str:
        return self._ir.spell(_name)


class Compound:
    """A term of an `Expression` that is not linear. The `kind` says what it makes of its `parts`.

    `signed` and `unsigned` cut one to `width` bits and read it so. `address` is a pointer as a mere
    number. `product` and `quotient` take two. `choice` is the third if a comparison of the first
    two holds, and else 0.
    """

    __slots__ = ("_ir",)

    def __init__(self, compound: sums.Compound) -> None:
        self._ir = compound

    @property
    def kind(self) -> str:
        """One of the six words above."""
        return _KINDS[self._ir.form]

    @property
    def parts(self) -> list[Expression]:
        """Its operands."""
        return Row(map(_expression, self._ir.parts))

    @property
    def width(self) -> int:
        """The bits in which it cuts, divides or compares."""
        return self._ir.width

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compound) and self._ir == other._ir

    def __hash__(self) -> int:
        return hash(self._ir)

    def __repr__(self) -> str:
        return self._ir.spell(_name)


class Recurrence:
    """A value that is `start + step * k` on trip `k` of a loop, from 0, modulo its width."""

    __slots__ = ("_ir",)

    def __init__(self, recurrence: sums.Recurrence) -> None:
        self._ir = recurrence

    @property
    def start(self) -> Expression:
        """Its value on the first trip. In a nest, its terms may recur in the loop around."""
        return _expression(self._ir.start)

    @property
    def step(self) -> Expression:
        """What each trip adds, in bytes for a pointer. It is 0 for an invariant value."""
        return _expression(self._ir.step)

    def at(self, trip: Expression | int) -> Expression:
        """Its value on this trip."""
        return _expression(self._ir.at(_sum(trip)))

    def __repr__(self) -> str:
        return self._ir.spell(_name)


class Affine:
    """A value that is `start`, plus each of `steps` times the trip of its loop, modulo its width.

    Trips count from 0, and no loop of the nest changes the start or a step.
    """

    __slots__ = ("_ir", "_loops")

    def __init__(self, affine: nests.Affine, loops: list[Loop]) -> None:
        self._ir = affine
        self._loops = loops

    @property
    def start(self) -> Expression:
        """Its value on the first trip of every loop."""
        return _expression(self._ir.start)

    @property
    def steps(self) -> dict[Loop, Expression]:
        """What a trip of each loop adds, outermost first, in bytes for a pointer."""
        return dict(zip(self._loops, map(_expression, self._ir.steps)))

    def __repr__(self) -> str:
        return self._ir.spell(_name)


class ScalarEvolution(LoopAnalysis):
    """How integers and pointers change as loops go round. Run `mem2reg` and `loop-simplify` first.

    Counts assume that no call in the loop throws or ends the program.
    """

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._evolution = scev.ScalarEvolution.of(function._ir)
        self._nests: dict[forest.Loop, nests.NestEvolution] = {}

    def recurrence(self, value: Value, loop: Loop) -> Recurrence | None:
        """The value as a start and a step, if it changes by the same amount on each trip."""
        own = value_in(self.function._ir, unwrap(value, core.Value))
        if not (own.type.is_int or own.type.is_pointer):
            return None
        found = self._evolution.recurrence(own, self._loop(loop))
        return found and Recurrence(found)

    def affine(self, value: Value, nest: Loop) -> Affine | None:
        """The value in terms of the trips of `nest`, and of the loops in it that hold the value."""
        own, outermost = value_in(self.function._ir, unwrap(value, core.Value)), self._loop(nest)
        home = outermost.info.loop_of(own.block) if isinstance(own, core.Instruction) else None
        if outermost not in self._nests:
            self._nests[outermost] = nests.NestEvolution(outermost)
        loop = home if home is not None and outermost.encloses(home) else outermost
        found = self._nests[outermost].of(own, loop)
        return found and Affine(found, self._handles(found.loops, nest))

    def symbolic_trip_count(self, loop: Loop) -> Expression | None:
        """How often the header runs for each entry to the loop, if that can be told."""
        count = self._evolution.symbolic_trip_count(self._loop(loop))
        return count and _expression(count)

    def trip_count(self, loop: Loop) -> int | None:
        """The same, if it is a constant."""
        return self._evolution.trip_count(self._loop(loop))

    def max_trip_count(self, loop: Loop) -> int | None:
        """A bound on it."""
        return self._evolution.max_trip_count(self._loop(loop))


def _expression(total: sums.Sum) -> Expression:
    made = Expression()
    made._ir = total
    return made


def _sum(value: Expression | int) -> sums.Sum:
    return sums.number(value) if isinstance(value, int) else unwrap(value, sums.Sum)


def _name(value: core.Value) -> str:
    if isinstance(value, core.Global):
        return f"@{value.name}"
    if isinstance(value, core.Instruction | core.Argument):
        return f"%{value.name}" if value.name else LocalNames(value.function).of(value)
    return f"({value!r})"


def _evaluate(total: sums.Sum, values: Mapping[Value, int]) -> int:
    result = total.constant
    for term, factor in total.terms.items():
        result += factor * (
            _compound(term, values) if isinstance(term, sums.Compound) else values[wrap(term)]
        )
    return result


def _compound(term: sums.Compound, values: Mapping[Value, int]) -> int:
    parts = [_evaluate(each, values) for each in term.parts]
    form, width = term.form, term.width
    if form == sums.CompoundKind.ADDRESS:
        return parts[0]
    if form == sums.CompoundKind.PRODUCT:
        return parts[0] * parts[1]
    if form == sums.CompoundKind.CHOICE:
        words: list[object] = [to_unsigned(each, width) for each in parts[:2]]
        holds = OPERATIONS[PREDICATE_NAMES[term.predicate]].value(INTEGERS, width, 1, words)
        return parts[2] if holds else 0
    if form == sums.CompoundKind.SIGNED:
        return to_signed(parts[0], width)
    return to_unsigned(parts[0], width) // (parts[1] if form == sums.CompoundKind.QUOTIENT else 1)
