"""Known bits for a pass that edits as it asks.

What is known of a value stays true while the function is only refined, so answers are kept across
edits; whoever makes a value less poisonous in place must `forget` them. Conditions cost far more
than definitions do, so they are consulted only where a branch that was registered bears on the
instruction in `focus`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.comparisons import comparison_facts
from imugi.analysis.bits.conditions import subjects
from imugi.analysis.bits.evaluator import MAX_REGISTERED
from imugi.analysis.bits.flags import never_overflows_within
from imugi.analysis.bits.known_bits import KnownBits
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.solver import Solver
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value

_NOWHERE: Final = Place(None)
_MAX_DEPTH: Final = 3
# Operands have mostly been asked about already, so a question needs few steps of its own.
_PLAIN_STEPS: Final = 24
_GUARDED_STEPS: Final = 56


@final
class Facts:
    def __init__(self, function: Function, uses_conditions: bool = True) -> None:
        self.function = function
        self.uses_conditions = uses_conditions
        self.layout = function.module.layout
        self.at: Instruction | None = None  # The focus, if a condition bears on it.
        self._place = _NOWHERE
        self._assumed: dict[Instruction, list[Value]] = {}
        self._guards: dict[Value, list[Instruction]] = {}
        self._plain = self._new_solver()
        self._guarded = self._new_solver()
        self._supposing: Solver | None = None

    def _new_solver(self) -> Solver:
        solver = Solver(self.function, self.layout)
        solver.registered = self._guards
        return solver

    def forget(self) -> None:
        self._plain = self._new_solver()
        self._guarded = self._new_solver()
        self._supposing = None

    def register(self, guard: Instruction) -> None:
        """A conditional branch, a switch or an `assume`; again whenever its condition changes."""
        if not self.uses_conditions:
            return
        for value in subjects(guard.operands[0]):
            guards = self._guards.setdefault(value, [])
            if len(guards) <= MAX_REGISTERED and guard not in guards:
                guards.append(guard)
                self._guarded.forget(value)
                if guard.opcode == Op.CALL:
                    self._assumed.setdefault(guard, []).append(value)

    def unregister(self, erased: Instruction) -> None:
        for value in self._assumed.pop(erased, []):
            self._guards[value].remove(erased)

    @property
    def has_assumptions(self) -> bool:
        return len(self._assumed) > 0

    def focus(self, inst: Instruction) -> None:
        """Later questions are asked just before `inst`, whose operands may have changed."""
        self._plain.forget(inst)
        self._guarded.forget(inst)
        self.at = None
        self._place = _NOWHERE
        if self._guards and inst.opcode != Op.PHI:
            for operand in inst.operands:
                if self.is_guarded(operand, inst, 1):
                    self.at = inst
                    self._place = Place(inst)
                    break

    def is_guarded(self, value: Value, at: Instruction, depth: int) -> bool:
        if not Is.LOCAL[value.opcode] or not (value.type.is_int or at.opcode == Op.ICMP):
            return False
        guards = self._guards.get(value)
        if guards is not None:
            if len(guards) > MAX_REGISTERED:
                return True
            for guard in guards:
                source = guard.parent
                if source is at.parent:
                    if guard.opcode == Op.CALL and guard is not at:
                        return True
                elif source is not None and self._guarded.tree.dominates(source, at.block):
                    return True
        if value.opcode == Op.PHI:  # A mask is often needless thanks to a test on one edge.
            is_masked = at.opcode == Op.AND and depth == 1 and len(value.operands) == 2
            return is_masked and any([operand in self._guards for operand in value.operands])
        is_operation = Is.ELEMENTWISE[value.opcode] or (
            isinstance(value, Instruction) and value.opcode == Op.CALL and value.intrinsic != ""
        )
        if depth <= _MAX_DEPTH and is_operation:
            for operand in value.operands:
                if self.is_guarded(operand, at, depth + 1):
                    return True
        return False

    def _solver(self) -> Solver:
        solver = self._plain if self.at is None else self._guarded
        solver.budget = _PLAIN_STEPS if self.at is None else _GUARDED_STEPS
        return solver

    def bits(self, value: Value) -> KnownBits:
        return self._solver().evaluate(value, self._place, 0)

    def plain_bits(self, value: Value) -> KnownBits:
        """Without conditions."""
        self._plain.budget = _PLAIN_STEPS
        return self._plain.evaluate(value, _NOWHERE, 0)

    def bits_assuming(self, value: Value, condition: Value, outcome: bool) -> KnownBits:
        """An undef that both read is taken to be one value."""
        solver = self._supposing = self._supposing or self._new_solver()
        solver.start()
        return solver.evaluate(value, self._place.supposing(condition, outcome, None), 0)

    def implies(self, condition: Value, outcome: bool, question: Value) -> bool | None:
        verdict = self.bits_assuming(question, condition, outcome)
        return verdict.ones != 0 if verdict.is_constant else None

    def decide(self, predicate: int, left: Value, right: Value) -> bool | None:
        verdict = comparison_facts(self._solver(), predicate, left, right, self._place, 0)
        return verdict.ones != 0 if verdict.is_constant else None

    def never_overflows(self, opcode: int, signed: bool, left: Value, right: Value) -> bool:
        return never_overflows_within(opcode, signed, self.bits(left), self.bits(right))
