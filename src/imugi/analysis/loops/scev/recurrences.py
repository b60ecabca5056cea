"""Integers and pointers of one loop as `start + step * k`.

Each value has up to three recurrences: one modulo its width, and exact ones for its signed and
unsigned readings, which is what an extension or an ordered comparison needs. An exact one comes
from `nsw` and `nuw` flags, or from a proof that the loop ends before the value can wrap.

A recurrence speaks of one value, and holds wherever that value is not poison. So flags never leak
from one value to another, but no instruction may be reused merely for having the right recurrence.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import conjuncts
from imugi.analysis.bits.overflow import Arithmetic, arithmetic_of
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import (
    ZERO,
    Compound,
    CompoundKind,
    Reading,
    Recurrence,
    Sum,
    limits,
    number,
    of_term,
)
from imugi.analysis.memory.pointers import has_fixed_size, strip_offset
from imugi.ir.constants import ConstantInt, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Flag,
    Is,
    Op,
    Pred,
    inverse_predicate,
    is_order_predicate,
    is_signed_predicate,
)
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two

_MAX_DEPTH: Final = 32
_MAX_TERMS: Final = 8
_MAX_WIDTH: Final = 128
_MAX_GUARD_DISTANCE: Final = 10
_NEEDED_FLAGS: Final = (0, Flag.NSW, Flag.NUW)  # By reading.


def comparisons_implied(condition: Value, holds: bool) -> list[tuple[Instruction, int]]:
    """The first few icmps that a condition's value decides, each with the predicate that holds."""
    found: list[tuple[Instruction, int]] = []
    for value, outcome in conjuncts(condition, holds):
        if isinstance(value, Instruction) and value.opcode == Op.ICMP:
            predicate = value.predicate
            found.append((value, predicate if outcome else inverse_predicate(predicate)))
    return found


def as_less_than(test: Instruction, predicate: int) -> tuple[Value, Value, int]:
    """An ordered comparison as `low < high + slack`."""
    slack = 1 if predicate in (Pred.UGE, Pred.ULE, Pred.SGE, Pred.SLE) else 0
    if predicate in (Pred.ULT, Pred.ULE, Pred.SLT, Pred.SLE):
        return test.operands[0], test.operands[1], slack
    return test.operands[1], test.operands[0], slack


def reading_of(predicate: int) -> int:
    return Reading.SIGNED if is_signed_predicate(predicate) else Reading.UNSIGNED


@final
class Recurrences:
    """They stay true while instructions are added, or replaced by equal ones in this loop."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.layout = loop.function.module.layout
        self.bounds = Bounds(loop.header.first_non_phi)
        self._latch = loop.latch if len(loop.header.preds) == 2 else None
        self._known: list[dict[Value, Recurrence | None]] = [{}, {}, {}]  # By reading.
        self._counts: list[Sum] = []
        self._depth = 0
        self._learn_guards()

    def of(self, value: Value, reading: int = Reading.WRAPPED) -> Recurrence | None:
        known = self._known[reading]
        if value in known:
            return known[value]
        found: Recurrence | None = None
        if self.width_of(value.type) and not is_undefined(value):
            self._depth += 1
            if self.loop.is_invariant(value):
                found = self._of_invariant(value, reading)
            elif isinstance(value, Instruction) and self._depth < _MAX_DEPTH:
                found = self._derive(value, reading) or self._by_bounds(value, reading)
            self._depth -= 1
        known[value] = found
        return found

    def width_of(self, type: Type) -> int:
        """0 for a type that has no recurrences."""
        if type.is_int:
            return type.width if type.width <= _MAX_WIDTH else 0
        if not type.is_pointer or type.address_space in self.layout.non_integral_spaces:
            return 0
        width = self.layout.pointer_width(type.address_space)
        return width if self.layout.index_type(type).width == width else 0

    def limit_iterations(self, counts: list[Sum]) -> None:
        """Notes that the back edge is taken no more often than any of these say."""
        self._counts = counts
        for reading, known in enumerate(self._known):
            self._known[reading] = {value: found for value, found in known.items() if found}

    def is_non_negative(self, value: Recurrence) -> bool:
        """In every iteration?"""
        holds = self.bounds.is_non_negative
        if not holds(value.start):
            return False
        return holds(value.step) or any([holds(value.at(count)) for count in self._counts])

    def decide(self, test: Instruction) -> bool | None:
        """The result of an ordered icmp, if it is the same in every iteration."""
        low, high, slack = as_less_than(test, test.predicate)
        gap = self.difference(high, low, reading_of(test.predicate))
        if gap is None:
            return None
        if self.is_non_negative(gap.offset(slack - 1)):
            return True
        return False if self.is_non_negative(gap.offset(slack).times(number(-1))) else None

    def difference(self, left: Value, right: Value, reading: int) -> Recurrence | None:
        first = self.of(left, reading)
        second = None if first is None else self.of(right, reading)
        if first is None or second is None:
            return None
        return first.plus(second, -1).as_number()

    def through_addresses(self, value: Sum) -> Sum:
        """A difference of addresses, with each `p + n` among them as its parts. It may wrap."""
        for term in list(value.terms):
            is_address = isinstance(term, Compound) and term.form == CompoundKind.ADDRESS
            gep = term.parts[0].sole_term if isinstance(term, Compound) and is_address else None
            if isinstance(gep, Instruction) and gep.opcode == Op.GETELEMENTPTR:
                parts = self._derive(gep, Reading.WRAPPED)
                if parts is not None:
                    replaced = value.replacing(term, parts.start.as_number())
                    value = replaced if len(replaced.terms) < len(value.terms) else value
        return value

    def opened(self, value: Instruction, is_exact: bool) -> Sum | None:
        """What an invariant term is made of, however many of its operands are variables."""
        if value.type.is_pointer or not is_exact:
            found = self._derive(value, Reading.UNSIGNED if is_exact else Reading.WRAPPED)
            return None if found is None else found.start
        found = self._derive(value, Reading.SIGNED)
        if found is not None:
            return found.start
        found = self._derive(value, Reading.WRAPPED)
        width = value.type.width
        return None if found is None else self.bounds.unwrap(found.start, width, Reading.SIGNED)

    def _learn_guards(self) -> None:
        tree = DominatorTree.of(self.loop.function)
        block = self.loop.header
        for _ in range(_MAX_GUARD_DISTANCE):
            above = tree.immediate_dominator(block)
            if above is None:
                return
            branch = above.terminator
            if branch.opcode == Op.BR and branch.operands and tree.sole_entry(block) is above:
                holds = branch.blocks[0] is block
                for test, predicate in comparisons_implied(branch.operands[0], holds):
                    self._learn(test, predicate)
            block = above

    def _learn(self, test: Instruction, predicate: int) -> None:
        # Intervals do the rest.
        if is_order_predicate(predicate) and not test.operands[1].is_constant:
            low, high, slack = as_less_than(test, predicate)
            gap = self.difference(high, low, reading_of(predicate))
            if gap is not None:
                self.bounds.facts.append(gap.start.offset(slack - 1))

    def _of_invariant(self, value: Value, reading: int) -> Recurrence | None:
        """Looks through what has one variable operand. Anything else is a term."""
        if isinstance(value, ConstantInt):
            exact = value.unsigned if reading == Reading.UNSIGNED else value.signed
            return Recurrence(number(exact), ZERO)
        is_pointer = value.type.is_pointer
        if is_pointer and reading == Reading.SIGNED:
            return None
        if is_pointer and value.is_constant:
            base, offset = strip_offset(value, self.layout, reading != Reading.WRAPPED)
            return Recurrence(of_term(base).offset(offset), ZERO)
        if isinstance(value, Instruction) and self._is_transparent(value):
            found = self._derive(value, reading)
            if found is None and reading != Reading.WRAPPED and not is_pointer:
                wrapped = self.of(value)
                assert wrapped is not None
                unwrapped = self.bounds.unwrap(wrapped.start, value.type.width, reading)
                found = None if unwrapped is None else Recurrence(unwrapped, ZERO)
            if found is not None:
                return found
        if reading == Reading.UNSIGNED and not is_pointer:
            return Recurrence(self.bounds.unsigned(value), ZERO)
        return Recurrence(of_term(value), ZERO)

    def _is_transparent(self, value: Instruction) -> bool:
        if self._depth >= _MAX_DEPTH or not (
            Is.ELEMENTWISE[value.opcode] or value.opcode in (Op.FREEZE, Op.GETELEMENTPTR)
        ):
            return False
        home = self.loop.info.loop_of(value.block)
        if home is not None and not home.encloses(self.loop):
            return False  # Its operands should not have to outlive their loop.
        return len([each for each in value.operands if each.opcode != Op.INT]) == 1

    def _derive(self, value: Instruction, reading: int) -> Recurrence | None:
        opcode = value.opcode
        found: Recurrence | None = None
        if opcode == Op.PHI:
            found = self._of_phi(value, reading)
        elif opcode == Op.GETELEMENTPTR:
            base = self.of(value.operands[0], reading)
            offset = None if base is None else self._offset(value, reading)
            found = None if base is None or offset is None else base.plus(offset)
        elif Is.INTEGER_CAST[opcode]:
            found = self._of_cast(value, reading)
        elif opcode == Op.AND or opcode == Op.ASHR:
            found = self._of_low_bits(value, reading)
        else:
            operation = _exact_arithmetic(value, reading)
            found = None if operation is None else self._of_arithmetic(operation, reading)
        if found is None or len(found.start.terms) + len(found.step.terms) > _MAX_TERMS:
            return None
        return found.wrapped(self.width_of(value.type)) if reading == Reading.WRAPPED else found

    def _of_arithmetic(self, value: Arithmetic, reading: int) -> Recurrence | None:
        left = self.of(value.left, reading)
        right = None if left is None else self.of(value.right, reading)
        if left is None or right is None:
            return None
        if value.opcode == Op.MUL:
            if right.is_invariant:
                return left.times(right.start)
            return right.times(left.start) if left.is_invariant else None
        if value.opcode == Op.SHL:
            amount = value.right
            if isinstance(amount, ConstantInt) and amount.unsigned < amount.type.width:
                return left.times(number(1 << amount.unsigned))
            return None
        if value.opcode == Op.XOR:
            return right.plus(left, -1)
        return left.plus(right, -1 if value.opcode == Op.SUB else 1)

    def _of_cast(self, value: Instruction, reading: int) -> Recurrence | None:
        source = value.operands[0]
        if value.opcode == Op.TRUNC:
            needed = _NEEDED_FLAGS[reading]
            return self.of(source, reading) if value.flags & needed == needed else None
        if value.opcode == Op.SEXT:
            return None if reading == Reading.UNSIGNED else self.of(source, Reading.SIGNED)
        signed = self.of(source, Reading.SIGNED) if value.flags & Flag.NNEG else None
        return signed or self.of(source, Reading.UNSIGNED)

    def _of_low_bits(self, value: Instruction, reading: int) -> Recurrence | None:
        """An extension in place: `x & 0xffffffff`, or `x << 32 >> 32`."""
        source = value.operands[0]
        amount = value.operands[1]
        if not isinstance(amount, ConstantInt) or self.loop.is_invariant(value):
            return None
        if value.opcode == Op.AND:
            if amount.signed <= 0 or not is_power_of_two(amount.signed + 1):
                return None
            return self.unwrap(self.of(source), amount.signed.bit_length(), Reading.UNSIGNED)
        width = value.type.width - amount.unsigned
        if source.opcode != Op.SHL or source.operands[1] is not amount or width <= 0:
            return None
        if reading == Reading.UNSIGNED:
            return None
        return self.unwrap(self.of(source.operands[0]), width, Reading.SIGNED)

    def _offset(self, gep: Instruction, reading: int) -> Recurrence | None:
        """What a getelementptr adds to its pointer."""
        type = gep.subtype
        if reading == Reading.SIGNED or not has_fixed_size(type):
            return None
        if reading == Reading.UNSIGNED and not gep.flags & Flag.NUSW:
            return None
        width = self.width_of(gep.type)
        total = Recurrence(ZERO, ZERO)
        for position in range(1, len(gep.operands)):
            index = gep.operands[position]
            if position > 1 and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                total = total.offset(self.layout.offset_of(type, index.signed))
                type = type.fields[index.signed]
                continue
            if position > 1:
                type = type.element
            is_exact = index.type.width < width or reading == Reading.UNSIGNED
            found = self.of(index, Reading.SIGNED if is_exact else Reading.WRAPPED)
            if found is None:
                return None
            total = total.plus(found, self.layout.size_of(type))
        return total

    def _of_phi(self, phi: Instruction, reading: int) -> Recurrence | None:
        latch = self._latch
        if latch is None or phi.parent is not self.loop.header:
            return None
        back = phi.incoming_index(latch)
        step = self._step(phi, phi.operands[back], reading)
        if step is not None:
            start = self.of(phi.operands[1 - back], reading)
            return None if start is None else Recurrence(start.start, step)
        # It may trail another counter by an iteration, as rotation often arranges.
        self._known[reading][phi] = None
        leader = self.of(phi.operands[back], reading)
        start = None if leader is None else self.of(phi.operands[1 - back], reading)
        if leader is None or start is None:
            return None
        gap = leader.start.minus(leader.step).minus(start.start)
        if reading == Reading.WRAPPED:
            gap = gap.wrapped(self.width_of(phi.type))
        return Recurrence(start.start, leader.step) if gap.is_zero else None

    def _step(self, phi: Instruction, value: Value, reading: int) -> Sum | None:
        """The invariant amounts that the chain from `phi` to `value` adds."""
        step = ZERO
        is_invariant = self.loop.is_invariant
        for _ in range(_MAX_DEPTH):
            if value is phi:
                return step
            if not isinstance(value, Instruction) or is_invariant(value):
                return None
            amount: Recurrence | None = None
            operation = _exact_arithmetic(value, reading)
            if value.opcode == Op.GETELEMENTPTR:
                if all([is_invariant(index) for index in value.operands[1:]]):
                    amount = self._offset(value, reading)
                value = value.operands[0]
            elif operation is not None and operation.opcode in (Op.ADD, Op.SUB, Op.OR):
                value, other = operation.left, operation.right
                if operation.opcode == Op.ADD and is_invariant(value):
                    value, other = other, value
                amount = self.of(other, reading) if is_invariant(other) else None
            if amount is None:
                return None
            is_down = operation is not None and operation.opcode == Op.SUB
            step = step.plus(amount.start, -1 if is_down else 1)
        return None

    def _by_bounds(self, value: Instruction, reading: int) -> Recurrence | None:
        if reading == Reading.WRAPPED or not value.type.is_int:
            return None
        if reading == Reading.UNSIGNED:
            signed = self.of(value, Reading.SIGNED)
            if signed is not None and self.is_non_negative(signed):
                return signed
        return self.unwrap(self.of(value), value.type.width, reading)

    def unwrap(self, value: Recurrence | None, width: int, reading: int) -> Recurrence | None:
        """The low bits as an exact recurrence, if the loop ends before they wrap."""
        if value is None:
            return None
        step = value.step.wrapped(width)
        exact = Recurrence(self.bounds.read(value.start, width, reading), step)
        least, most = limits(width, reading)
        room = exact.times(number(-1)).offset(most)
        if self.is_non_negative(room) and self.is_non_negative(exact.offset(-least)):
            return exact
        return None


def _exact_arithmetic(value: Instruction, reading: int) -> Arithmetic | None:
    found = arithmetic_of(value)
    return found if found is not None and is_exact(found, reading) else None


def is_exact(operation: Arithmetic, reading: int) -> bool:
    """Is its result that of unbounded numbers, in this reading?"""
    opcode = operation.opcode
    if opcode == Op.OR:
        return operation.flags & Flag.DISJOINT != 0
    if opcode == Op.XOR:
        return isinstance(operation.right, ConstantInt) and operation.right.signed == -1
    needed = _NEEDED_FLAGS[reading]
    return (Is.RING_OPERATOR[opcode] or opcode == Op.SHL) and operation.flags & needed == needed
