"""The solver of known bits: what values can this one have, here?

A value's facts come from two sides. Its definition gives some, by a transfer function from the
facts of its operands (`rules`). The branches on the way to the place give more (`inference`).
Both are wanted at every level, so the walk down the operands carries the place along:

    %high = and i32 %x, 128
    %small = icmp ult i32 %x, 100
    br i1 %small, label %then, label %else

Asked about `%high` in `%then`, the solver first asks about `%x` there. Its definition says nothing,
but the branch is registered under it and its true edge dominates `%then`, so `%x` is in [0, 99].
That range has bit 7 clear, and the rule of `and` gives 0.

Nothing is computed ahead, so a pass may edit between questions. The price is a walk for each one,
which is capped in depth and in steps; a cap only ever loses facts. A value that is met again while
it is being worked out counts as unknown, which ends cycles. Answers are remembered until the next
edit, each with how far it holds: anywhere if no value under it has a branch, else in one block or
at one place.

What takes a fixed point, such as the range of a sum in a loop, is found by `constraints.ranges`
and handed in as `settled`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.analysis.bits import forward
from imugi.analysis.bits.comparisons import comparison_facts
from imugi.analysis.bits.domain import (
    KnownBits,
    exactly,
    join,
    lowest_bit,
    meet,
    tighten,
    unknown,
    with_signed,
)
from imugi.analysis.bits.evaluator import ANYWHERE, AT_PLACE, IN_BLOCK, Evaluator
from imugi.analysis.bits.inference import under_conditions
from imugi.analysis.bits.leaves import (
    argument_facts,
    constant_facts,
    integer_facts,
    pointer_facts,
    with_promises,
)
from imugi.analysis.bits.overflow import is_overflow_bit, passed_check, reporting_arithmetic
from imugi.analysis.bits.phis import phi_facts
from imugi.analysis.bits.place import Place, inside_arm
from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.bits.reasons import Ledger
from imugi.analysis.bits.rules import TransferRule, rule_for, rule_for_opcode
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I1, Kind
from imugi.ir.value import Value

_MAX_DEPTH: Final = 7
_GENERATION: Final = 2048  # Answers. Twice this many still fit the processor's cache.
_MAX_WIDTH: Final = 1024
_PHI_DEPTH: Final = 2  # What passing through a phi costs.
_SETTLED_DEPTH: Final = 3  # Below it, a settled value is taken as it is.
_ABOUT_LANES: Final = frozenset(
    """vscale experimental.get.vector.length riscv.vsetvli riscv.vsetvlimax riscv.vcpop
    riscv.vcpop.mask riscv.vfirst riscv.vfirst.mask""".split()
)


@final
class _Answer:
    def __init__(self, known: KnownBits, place: Place, depth: int) -> None:
        self.known = known
        self.place = place
        self.depth = depth
        self.reach = AT_PLACE
        self.is_pending = True

    def holds_at(self, place: Place) -> bool:
        own = self.place
        if own.arm is not place.arm:
            return False
        if self.reach == ANYWHERE:
            return True
        if own.block is not place.block or own.target is not place.target:
            return False
        return self.reach == IN_BLOCK or own.at is place.at or own.block is None


@final
class _Memory:
    """The latest answers. One question adds too few to push out any that it is still working on."""

    def __init__(self) -> None:
        self._recent: dict[Value, _Answer] = {}
        self._older: dict[Value, _Answer] | None = None

    def get(self, value: Value) -> _Answer | None:
        answer = self._recent.get(value)
        return self._older.get(value) if answer is None and self._older is not None else answer

    def put(self, value: Value, answer: _Answer) -> None:
        if len(self._recent) >= _GENERATION:
            self._older = self._recent
            self._recent = {}
        self._recent[value] = answer

    def forget(self, value: Value) -> None:
        if value in self._recent:
            del self._recent[value]
        if self._older is not None and value in self._older:
            del self._older[value]


@final
class Solver(Evaluator):
    """Good until the next edit of its function."""

    def __init__(
        self, function: Function | None, layout: DataLayout, ledger: Ledger | None = None
    ) -> None:
        super().__init__(function, layout, ledger)
        self.settled: dict[Value, KnownBits] | None = None  # What holds wherever a value is used.
        self.trusts: Callable[[Value], bool] | None = None  # A second opinion on a select's undef.
        self._answers = _Memory()
        self._phis = _Memory()

    def forget(self, value: Value) -> None:
        """For a caller that keeps the solver across edits, and has changed this value."""
        self._answers.forget(value)
        if value.opcode == Op.PHI:
            self._phis.forget(value)

    def evaluate(self, value: Value, place: Place, depth: int) -> KnownBits:
        if isinstance(value, ConstantInt):
            return integer_facts(value)
        answer = self._answers.get(value)
        if answer is not None:
            if answer.is_pending:
                return answer.known
            if answer.depth <= depth and answer.holds_at(place):
                self.reach = max(self.reach, answer.reach)
                return answer.known
        top = unknown(self.width_of(value))
        scalar = value.type.scalar
        if not (scalar.is_int or scalar.is_pointer) or top.width > _MAX_WIDTH:
            return top
        if not Is.LOCAL[value.opcode]:
            return constant_facts(value, top.width)
        settled = None if self.settled is None else self.settled.get(value)
        if depth > _MAX_DEPTH or self.budget <= 0:
            return top if settled is None else settled
        self.budget -= 1
        answer = _Answer(top if settled is None else settled, place, depth)
        if value.id >= 0:  # An instruction that is not yet inserted changes without an edit.
            self._answers.put(value, answer)
        outer = self.reach
        self.reach = ANYWHERE
        if settled is None:
            known = self._by_definition(value, top, place, depth + 1)
        elif depth >= _SETTLED_DEPTH or value.opcode == Op.PHI:
            known = settled
        else:  # More may be known of its operands here than where it was computed.
            known = meet(settled, self._by_definition(value, top, place, depth + 1))
        if known.is_empty:
            known = top
        if not known.is_constant:
            narrowed = under_conditions(self, value, known, place, depth)
            if not narrowed.is_empty:
                known = narrowed
        answer.known = known
        answer.reach = self.reach
        answer.is_pending = False
        if self.budget <= 0:
            answer.depth = _MAX_DEPTH
        self.reach = max(outer, self.reach)
        return known

    def _by_definition(self, value: Value, top: KnownBits, place: Place, depth: int) -> KnownBits:
        if not isinstance(value, Instruction):
            assert isinstance(value, Argument)
            return argument_facts(value, top.width)
        opcode = value.opcode
        operands = value.operands
        if opcode == Op.LOAD:
            return with_promises(top, value)
        if opcode == Op.ICMP:
            return comparison_facts(self, value.predicate, operands[0], operands[1], place, depth)
        if value.is_call:
            return with_promises(self._of_call(value, top, place, depth), value)
        rule = rule_for_opcode(opcode)
        if rule is not None:
            return self._by_rule(value, rule, top, place, depth)
        if opcode == Op.PHI:
            return self._of_phi(value, place, depth)
        if opcode == Op.SELECT:
            return self._of_select(value, place, depth)
        if opcode == Op.GETELEMENTPTR:
            return self._of_address(value, top, place, depth)
        if opcode == Op.ALLOCA:
            return pointer_facts(top.width, value.alignment, self.is_null_invalid(value))
        if opcode == Op.EXTRACTVALUE:
            return self._of_overflow(value, top, place, depth)
        if opcode == Op.EXTRACTELEMENT or (opcode == Op.FREEZE and is_never_poison(operands[0])):
            return self.evaluate(operands[0], place, depth)
        if opcode == Op.INSERTELEMENT or opcode == Op.SHUFFLEVECTOR:
            second = self.evaluate(operands[1], place, depth)
            if operands[0].opcode == Op.POISON:
                return second
            first = self.evaluate(operands[0], place, depth)
            return first if operands[1].opcode == Op.POISON else join(first, second)
        return top

    def _of_phi(self, phi: Instruction, place: Place, depth: int) -> KnownBits:
        """Its edges are the same wherever the question is asked."""
        answer = self._phis.get(phi)
        if answer is None or answer.depth > depth or answer.place.block is None:
            reach = self.reach
            answer = _Answer(phi_facts(self, phi, place, depth + _PHI_DEPTH - 1), place, depth)
            self.reach = reach
            if self.budget > 0 and phi.id >= 0:
                self._phis.put(phi, answer)
        return answer.known

    def _by_rule(
        self, instruction: Instruction, rule: TransferRule, top: KnownBits, place: Place, depth: int
    ) -> KnownBits:
        opcode = instruction.opcode
        detail = rule.detail(instruction)
        left = self.evaluate(instruction.operands[0], place, depth)
        if left.is_unknown and detail == 0 and opcode in (Op.ADD, Op.SUB, Op.XOR):
            return top
        right = self.other_operand(instruction, rule, 0, place, depth)
        if left.is_unknown and right.is_unknown and Is.INTEGER_BINARY[opcode]:
            return top
        return tighten(rule.result(left, right, detail))

    def _of_call(self, call: Instruction, top: KnownBits, place: Place, depth: int) -> KnownBits:
        name = call.intrinsic
        if not name:
            return top
        rule = rule_for(call)
        if rule is not None:
            return self._by_rule(call, rule, top, place, depth)
        operands = call.operands
        if name == "fshl" or name == "fshr":
            amount = self.evaluate(operands[2], place, depth)
            if not amount.is_constant:
                return top
            shift = amount.umin % top.width
            high = self.evaluate(operands[0], place, depth)
            low = self.evaluate(operands[1], place, depth)
            return tighten(
                forward.funnel(high, low, shift if name == "fshl" else top.width - shift)
            )
        if name == "ucmp" or name == "scmp":
            return tighten(with_signed(top.width, 0, 0, -1, 1))
        if name in _ABOUT_LANES:
            from imugi.analysis.bits.vector_lengths import lane_index_facts, length_facts

            if name.startswith(("riscv.vcpop", "riscv.vfirst")):
                return lane_index_facts(top)
            asks = name != "vscale" and name != "riscv.vsetvlimax"
            wanted = self.evaluate(operands[0], place, depth) if asks else None
            return length_facts(call, wanted, top)
        return top

    def _of_overflow(
        self, extract: Instruction, top: KnownBits, place: Place, depth: int
    ) -> KnownBits:
        operation = reporting_arithmetic(extract)
        if operation is None:
            return top
        left = self.evaluate(operation.left, place, depth)
        right = self.evaluate(operation.right, place, depth)
        if is_overflow_bit(extract):
            is_signed = operation.flags == Flag.NSW
            return forward.overflows(left, right, operation.opcode << 1 | int(is_signed))
        rule = rule_for_opcode(operation.opcode)
        assert rule is not None
        self.reach = max(self.reach, AT_PLACE if place.block is None else IN_BLOCK)
        check = None if place.block is None else passed_check(extract, place, self.tree)
        if check is not None and self.ledger is not None:
            check = self.ledger.use(check)
        return tighten(rule.result(left, right, 0 if check is None else operation.flags))

    def _of_select(self, select: Instruction, place: Place, depth: int) -> KnownBits:
        condition = self.evaluate(select.operands[0], place, depth + 1)
        if condition.is_constant:
            return self.evaluate(select.operands[1 if condition.ones else 2], place, depth)
        if_true = self._of_arm(select, True, place, depth)
        if if_true.is_unknown:
            return if_true
        return tighten(join(if_true, self._of_arm(select, False, place, depth)))

    def _of_arm(self, select: Instruction, outcome: bool, place: Place, depth: int) -> KnownBits:
        arm = select.operands[1 if outcome else 2]
        condition, trusts = select.operands[0], self.trusts
        if (
            Is.LOCAL[arm.opcode]
            and trusts is not None
            and condition.type is I1
            and trusts(condition)
        ):
            place = place.supposing(condition, outcome, select)
        elif Is.LOCAL[arm.opcode]:
            place = inside_arm(place, condition, outcome, select)
        return self.evaluate(arm, place, depth)

    def _of_address(self, gep: Instruction, top: KnownBits, place: Place, depth: int) -> KnownBits:
        """Alignment, and whether it can be null."""
        base = self.evaluate(gep.operands[0], place, depth)
        if base.is_unknown or gep.type.is_vector:
            return top
        offsets = ~base.zeros | self._offset_bits(gep, place, depth)
        if offsets == 0:
            return exactly(top.width, 0)
        known = pointer_facts(
            top.width, lowest_bit(offsets), self.stays_non_null(gep) and base.umin > 0
        )
        return meet(top, known)

    def _offset_bits(self, gep: Instruction, place: Place, depth: int) -> int:
        """A number whose lowest one bit divides the offset."""
        type = gep.subtype
        layout = self.layout.least  # `vscale` only multiplies a size.
        bits = 0
        for position in range(1, len(gep.operands)):
            index = gep.operands[position]
            if position > 1 and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                bits |= layout.offset_of(type, index.unsigned)
                type = type.fields[index.unsigned]
                continue
            if position > 1 and type.is_vector:
                return 1
            type = type.element if position > 1 else type
            step = lowest_bit(~self.evaluate(index, place, depth + 2).zeros)
            bits |= step * layout.size_of(type)
        return bits
