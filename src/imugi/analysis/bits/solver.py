"""Answers one question at a time: a value's facts come from its operands, then from conditions.

The walk is capped in depth and in steps. Answers are remembered until the next edit, each with
how far it holds: anywhere if no value under it has a branch, else in one block or at one place.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits import forward
from imugi.analysis.bits.comparisons import comparison_facts
from imugi.analysis.bits.conditions import DomConditions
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
from imugi.analysis.bits.inference import Inference
from imugi.analysis.bits.leaves import (
    argument_facts,
    constant_facts,
    integer_facts,
    pointer_facts,
    with_promises,
)
from imugi.analysis.bits.phis import phi_facts
from imugi.analysis.bits.place import Place, Reason
from imugi.analysis.bits.poison import is_never_poison, is_never_undef
from imugi.analysis.bits.rules import Rule, rule_for, rule_for_opcode
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.pointers import is_null_valid
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I1, Kind
from imugi.ir.value import Value

_MAX_DEPTH: Final = 7
_MAX_STEPS: Final = 160
MAX_REGISTERED: Final = 24  # With more guards than this, the nearest stand in.
_GENERATION: Final = 2048  # Answers. Twice this many still fit the processor's cache.
_MAX_WIDTH: Final = 1024
_PHI_DEPTH: Final = 2  # What passing through a phi costs.

_ANYWHERE: Final = 0
_IN_BLOCK: Final = 1
_AT_PLACE: Final = 2

_NO_GUARDS: Final[list[Instruction]] = []
_OVERFLOW_DETAILS: Final = {
    f"{sign}{name}.with.overflow": opcode << 1 | (sign == "s")
    for sign in "us"
    for name, opcode in (("add", Op.ADD), ("sub", Op.SUB), ("mul", Op.MUL))
}


def inside_arm(place: Place, condition: Value, outcome: bool, select: Instruction | None) -> Place:
    # Unlike a branch, a select may test undef, which is then free to differ in the arm.
    if condition.type is I1 and is_never_undef(condition):
        return place.supposing(condition, outcome, select)
    return place


@final
class _Answer:
    def __init__(self, known: KnownBits, place: Place, depth: int) -> None:
        self.known = known
        self.place = place
        self.depth = depth
        self.reach = _AT_PLACE
        self.is_pending = True

    def holds_at(self, place: Place) -> bool:
        own = self.place
        if own.arm is not place.arm:
            return False
        if self.reach == _ANYWHERE:
            return True
        if own.block is not place.block or own.target is not place.target:
            return False
        return self.reach == _IN_BLOCK or own.at is place.at or own.block is None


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
class Solver:
    """Good until the next edit of its function. With `reasons`, it records what each branch did."""

    def __init__(
        self, function: Function | None, layout: DataLayout, reasons: list[Reason] | None = None
    ) -> None:
        self.function = function
        self.layout = layout
        self.reasons = reasons
        self.budget = _MAX_STEPS
        self._reach = _ANYWHERE
        self._answers = _Memory()
        # A pass that keeps its own list of each value's guards spares the search after each edit.
        self.registered: dict[Value, list[Instruction]] | None = None
        self._phis = _Memory()
        self._conditions = None if function is None else DomConditions.of(function)
        self._tree: DominatorTree | None = None

    def start(self) -> None:
        """Begins a question."""
        self.budget = _MAX_STEPS

    def forget(self, value: Value) -> None:
        """For a caller that keeps the solver across edits, and has changed this value."""
        self._answers.forget(value)
        if value.opcode == Op.PHI:
            self._phis.forget(value)

    @property
    def tree(self) -> DominatorTree:
        tree = self._tree
        if tree is None:
            assert self.function is not None
            tree = self._tree = DominatorTree.of(self.function)
        return tree

    @property
    def reason_count(self) -> int:
        return 0 if self.reasons is None else len(self.reasons)

    def forget_reasons(self, count: int) -> None:
        if self.reasons is not None:
            del self.reasons[count:]

    def depends_on_position(self) -> None:
        self._reach = _AT_PLACE

    def width_of(self, value: Value) -> int:
        type = value.type.scalar
        if type.is_pointer:
            return self.layout.pointer_width(type.address_space)
        return max(type.width, 1)

    def evaluate(self, value: Value, place: Place, depth: int) -> KnownBits:
        """Never empty: facts that conflict mean dead code or poison, and yield nothing."""
        if isinstance(value, ConstantInt):
            return integer_facts(value)
        answer = self._answers.get(value)
        if answer is not None:
            if answer.is_pending:
                return answer.known
            if answer.depth <= depth and self.reasons is None and answer.holds_at(place):
                self._reach = max(self._reach, answer.reach)
                return answer.known
        top = unknown(self.width_of(value))
        scalar = value.type.scalar
        if not (scalar.is_int or scalar.is_pointer) or top.width > _MAX_WIDTH:
            return top
        if not Is.LOCAL[value.opcode]:
            return constant_facts(value, top.width)
        if depth > _MAX_DEPTH or self.budget <= 0:
            return top
        self.budget -= 1
        answer = _Answer(top, place, depth)
        if value.id >= 0:  # An instruction that is not yet inserted changes without an edit.
            self._answers.put(value, answer)
        outer = self._reach
        self._reach = _ANYWHERE
        known = self._by_definition(value, top, place, depth + 1)
        if known.is_empty:
            known = top
        if not known.is_constant:
            reasons = self.reason_count
            narrowed = self.under_conditions(value, known, place, depth)
            if narrowed.is_empty or narrowed is known:
                self.forget_reasons(reasons)
            else:
                known = narrowed
        answer.known = known
        answer.reach = self._reach
        answer.is_pending = False
        if self.budget <= 0:
            answer.depth = _MAX_DEPTH
        self._reach = max(outer, self._reach)
        return known

    def other_operand(
        self, instruction: Instruction, rule: Rule, index: int, place: Place, depth: int
    ) -> KnownBits:
        """What a rule's functions take beside operand `index`."""
        if rule.arity == 1:
            return unknown(self.width_of(instruction))
        return self.evaluate(instruction.operands[1 - index], place, depth)

    # Conditions.

    def guards_of(self, value: Value, place: Place) -> list[Instruction]:
        block = place.block
        conditions = self._conditions
        if block is None or conditions is None:
            self._reach = _AT_PLACE
            return _NO_GUARDS
        registered = self.registered
        guards = None if registered is None else registered.get(value)
        if registered is None or (guards is not None and len(guards) > MAX_REGISTERED):
            guards = conditions.branches_near(value, block)
        if guards is None:
            return _NO_GUARDS
        self._reach = max(self._reach, _IN_BLOCK)
        return guards

    def may_precede(self, guard: Instruction, place: Place) -> bool:
        """Is the guard on every way to the place, as far as blocks tell?"""
        source, block = guard.block, place.block
        if source is block:
            return guard.opcode == Op.CALL or place.target is not None
        return block is not None and self.tree.dominates(source, block)

    def under_conditions(
        self, value: Value, known: KnownBits, place: Place, depth: int
    ) -> KnownBits:
        """`known`, narrowed by the conditions that hold at `place`. It may come out empty."""
        guards = self.guards_of(value, place)
        if not guards and place.arm is None:
            return known
        return Inference(self, value, depth).apply(known, guards, place)

    # Definitions.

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
            return pointer_facts(top.width, value.alignment, self._is_null_invalid(value))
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
            reach = self._reach
            answer = _Answer(phi_facts(self, phi, place, depth + _PHI_DEPTH - 1), place, depth)
            self._reach = reach
            if self.reasons is None and self.budget > 0 and phi.id >= 0:
                self._phis.put(phi, answer)
        return answer.known

    def _by_rule(
        self, instruction: Instruction, rule: Rule, top: KnownBits, place: Place, depth: int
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
        return top

    def _of_overflow(
        self, extract: Instruction, top: KnownBits, place: Place, depth: int
    ) -> KnownBits:
        call = extract.operands[0]
        if not isinstance(call, Instruction) or call.intrinsic not in _OVERFLOW_DETAILS:
            return top
        detail = _OVERFLOW_DETAILS[call.intrinsic]
        left = self.evaluate(call.operands[0], place, depth)
        right = self.evaluate(call.operands[1], place, depth)
        if extract.details.indices[0] == 1:
            return forward.overflows(left, right, detail)
        rule = rule_for_opcode(detail >> 1)
        assert rule is not None
        return tighten(rule.result(left, right, 0))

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
        if Is.LOCAL[arm.opcode]:
            place = inside_arm(place, select.operands[0], outcome, select)
        return self.evaluate(arm, place, depth)

    def _is_null_invalid(self, pointer: Value) -> bool:
        return self.function is not None and not is_null_valid(self.function, pointer.type)

    def _of_address(self, gep: Instruction, top: KnownBits, place: Place, depth: int) -> KnownBits:
        """Alignment, and whether it can be null."""
        base = self.evaluate(gep.operands[0], place, depth)
        if base.is_unknown or gep.type.is_vector:
            return top
        stays_non_null = gep.flags & Flag.NUW != 0 or (
            gep.flags & Flag.INBOUNDS != 0 and self._is_null_invalid(gep)
        )
        offsets = ~base.zeros | self._offset_bits(gep, place, depth)
        if offsets == 0:
            return exactly(top.width, 0)
        known = pointer_facts(top.width, lowest_bit(offsets), stays_non_null and base.umin > 0)
        return meet(top, known)

    def _offset_bits(self, gep: Instruction, place: Place, depth: int) -> int:
        """A number whose lowest one bit divides the offset."""
        type = gep.subtype
        bits = 0
        for position in range(1, len(gep.operands)):
            index = gep.operands[position]
            if position > 1 and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                bits |= self.layout.offset_of(type, index.unsigned)
                type = type.fields[index.unsigned]
                continue
            if position > 1 and type.is_vector:
                return 1
            type = type.element if position > 1 else type
            step = lowest_bit(~self.evaluate(index, place, depth + 2).zeros)
            bits |= step * self.layout.size_of(type)
        return bits
