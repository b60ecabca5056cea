"""The state of one question, which the parts of the solver share.

Conditions, comparisons and phis each need the facts of other values, and the solver needs them in
turn. They see it only as an `Evaluator`, so imports run one way: from `solver` to them to here.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.conditions import DomConditions
from imugi.analysis.bits.domain import KnownBits, unknown
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.reasons import Ledger
from imugi.analysis.bits.rules import TransferRule
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.pointers import is_null_valid
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

MAX_STEPS: Final = 160
MAX_REGISTERED: Final = 24  # With more guards than this, the nearest stand in.

# How far an answer holds.
ANYWHERE: Final = 0
IN_BLOCK: Final = 1
AT_PLACE: Final = 2

_NO_GUARDS: Final[list[Instruction]] = []


class Evaluator:
    def __init__(self, function: Function | None, layout: DataLayout, ledger: Ledger | None):
        self.function = function
        self.layout = layout
        self.ledger = ledger
        self.budget = MAX_STEPS
        self.reach = ANYWHERE  # Of the answer that is being worked out.
        # A pass that keeps its own list of each value's guards spares the search after each edit.
        self.registered: dict[Value, list[Instruction]] | None = None
        self._conditions = None if function is None else DomConditions.of(function)
        self._tree: DominatorTree | None = None

    def evaluate(self, value: Value, place: Place, depth: int) -> KnownBits:
        """Never empty: facts that conflict mean dead code or poison, and yield nothing."""
        raise NotImplementedError

    def start(self) -> None:
        """Begins a question."""
        self.budget = MAX_STEPS

    @property
    def tree(self) -> DominatorTree:
        tree = self._tree
        if tree is None:
            assert self.function is not None
            tree = self._tree = DominatorTree.of(self.function)
        return tree

    def width_of(self, value: Value) -> int:
        type = value.type.scalar
        if type.is_pointer:
            return self.layout.pointer_width(type.address_space)
        return max(type.width, 1)

    def is_null_invalid(self, pointer: Value) -> bool:
        return self.function is not None and not is_null_valid(self.function, pointer.type)

    def stays_non_null(self, gep: Instruction) -> bool:
        """Is it null only if its base is?"""
        is_in_bounds = gep.flags & Flag.INBOUNDS != 0
        return gep.flags & Flag.NUW != 0 or (is_in_bounds and self.is_null_invalid(gep))

    def other_operand(
        self, instruction: Instruction, rule: TransferRule, index: int, place: Place, depth: int
    ) -> KnownBits:
        """What a rule's functions take beside operand `index`."""
        if rule.arity == 1:
            return unknown(self.width_of(instruction))
        return self.evaluate(instruction.operands[1 - index], place, depth)

    def guards_of(self, value: Value, place: Place) -> list[Instruction]:
        """The branches that may say something about the value there. Read only."""
        block = place.block
        conditions = self._conditions
        if block is None or conditions is None:
            self.reach = AT_PLACE
            return _NO_GUARDS
        registered = self.registered
        guards = None if registered is None else registered.get(value)
        if registered is None or (guards is not None and len(guards) > MAX_REGISTERED):
            guards = conditions.branches_near(value, block)
        if guards is None:
            return _NO_GUARDS
        self.reach = max(self.reach, IN_BLOCK)
        ledger = self.ledger
        return guards if ledger is None else [each for each in guards if ledger.allows(each)]

    def may_precede(self, guard: Instruction, place: Place) -> bool:
        """Is the guard on every way to the place, as far as blocks tell?"""
        source, block = guard.block, place.block
        if source is block:
            return guard.opcode == Op.CALL or place.target is not None
        return block is not None and self.tree.dominates(source, block)
