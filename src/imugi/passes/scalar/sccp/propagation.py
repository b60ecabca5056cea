"""Sparse conditional constant propagation, after Wegman and Zadeck.

Folding constants and removing dead branches each help the other, but taking turns at them finds
nothing in this loop:

    head:  %x = phi [1, %entry], [%y, %latch]
           br (%x == 1), %latch, %other
    other: br %latch
    latch: %y = phi [%x, %head], [2, %other]

`%x` is 1 only if `other` never runs, and that holds only if `%x` is 1. So this pass starts from the
best case, and gives up only what it must. Every value starts unknown and every block unreached.
At first `head` is entered only from `entry`, so `%x` is 1, and the branch takes one edge. A phi
merges only what arrives on taken edges, so `%y` is 1, which comes round and leaves `%x` as it was.
Nothing more changes, and `other` was never reached.

A value only moves one way: from unknown to poison, undef, a constant and then varying. An edge only
becomes taken. So each is revisited a few times at most, and the work is linear. No answer means
anything until `solve` has ended.

Across functions, an argument is like a phi of its calls, and a result like a phi of its `ret`s.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.memory.pointers import is_in_frame
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, TRUE, Constant, is_null, is_undefined
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.transform.cfg import successor_for

# A value's state is None while it is unknown, then a constant, then this.
_VARYING: Final = Value(Op.METADATA, VOID, [])
# A block's state.
_UNREACHED: Final = 0
_QUEUED: Final = 1
_VISITED: Final = 2
_TAKES_ONE: Final = 3
_TAKES_ALL: Final = 4

_WIDEST_PHI: Final = 64


def _meet(old: Value | None, new: Value | None) -> Value | None:
    if old is None:
        return new
    if new is None or old is new or old is _VARYING or new.opcode == Op.POISON:
        return old
    if is_undefined(old):
        return new
    return old if new.opcode == Op.UNDEF else _VARYING


@final
class Propagation:
    """The states of one function's values and blocks. A closed function's callers are all known."""

    def __init__(self, function: Function, solver: ConstantSolver, is_closed: bool) -> None:
        self.is_closed = is_closed
        self.has_constants = False
        self.is_queued = False
        self.result: Value | None = None  # The state of what the function returns.
        self.callers: list[Instruction] | None = None  # If its result flows to them.
        self._function = function
        self._solver = solver
        self._values: list[Value | None] = [None] * function.value_limit
        self._blocks = [_UNREACHED] * function.block_limit
        self._reached: list[Block] = []
        self._changed: list[Value] = []
        self._only_target: dict[Block, Block] = {}
        for argument in function.arguments:
            if not is_closed or is_in_frame(argument):
                self._values[argument.id] = _VARYING
        if not is_closed:
            self._reach(function.entry)

    def constant(self, value: Value) -> Value | None:
        """The constant that an argument or instruction always is."""
        state = self._values[value.id]
        return None if state is _VARYING else state

    def run(self) -> None:
        while self._reached or self._changed:
            while self._changed:
                for user in self._changed.pop().users_view():
                    if self._values[user.id] is not _VARYING or user.is_call:
                        if self._blocks[user.block.id] >= _VISITED:
                            self._visit(user)
            if self._reached:
                block = self._reached.pop()
                instruction = block.first
                while instruction is not None:
                    if instruction.next is None:
                        self._blocks[block.id] = _VISITED
                    self._visit(instruction)
                    instruction = instruction.next

    def _reach(self, block: Block) -> None:
        if self._blocks[block.id] == _UNREACHED:
            self._blocks[block.id] = _QUEUED
            self._reached.append(block)

    def _state(self, value: Value) -> Value | None:
        return self._values[value.id] if Is.LOCAL[value.opcode] else value

    def _merge(self, value: Value, state: Value | None) -> None:
        old = self._values[value.id]
        new = _meet(old, state)
        if new is not old:
            self._values[value.id] = new
            self._changed.append(value)
            if new is not _VARYING:
                self.has_constants = True

    def _visit(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode == Op.PHI:
            self._visit_phi(instruction)
        elif opcode == Op.SELECT:
            self._visit_select(instruction)
        elif not Is.TERMINATOR_OR_CALL[opcode]:
            self._fold(instruction)
        else:
            if Is.CALL_SITE[opcode]:
                self._visit_call(instruction)
            if opcode == Op.RET:
                self._visit_return(instruction)
            elif opcode != Op.CALL:
                self._visit_branch(instruction)

    def _visit_phi(self, phi: Instruction) -> None:
        if len(phi.operands) > _WIDEST_PHI:
            self._merge(phi, _VARYING)
            return
        for index in range(len(phi.operands)):
            source = phi.blocks[index]
            state = self._blocks[source.id]
            if state == _TAKES_ALL or (
                state == _TAKES_ONE and self._only_target[source] is phi.parent
            ):
                self._merge(phi, self._state(phi.operands[index]))

    def _visit_select(self, select: Instruction) -> None:
        condition = self._state(select.operands[0])
        if condition is not None:
            if condition is not FALSE:
                self._merge(select, self._state(select.operands[1]))
            if condition is not TRUE:
                self._merge(select, self._state(select.operands[2]))

    def _fold(self, instruction: Instruction) -> None:
        is_varying = instruction.type is VOID or not instruction.is_simple
        for operand in instruction.operands:
            state = self._state(operand)
            if state is None:
                return
            is_varying = is_varying or state is _VARYING
        result: Constant | None = None
        if not is_varying:
            operands = [self._state(each) or each for each in instruction.operands]
            result = fold_instruction(instruction, operands, self._solver.layout)
        elif instruction.opcode == Op.AND or instruction.opcode == Op.MUL:
            for operand in instruction.operands:
                state = self._state(operand)
                if isinstance(state, Constant) and is_null(state):
                    result = state
        self._merge(instruction, _VARYING if result is None else result)

    def _visit_call(self, call: Instruction) -> None:
        function = call.called_function
        callee = None if function is None else self._solver.functions.get(function)
        if callee is not None and callee.is_closed:
            callee._reach(callee._function.entry)
            for argument in callee._function.arguments:
                callee._merge(argument, self._state(call.operands[argument.index]))
            self._solver.queue(callee)
        if callee is not None and callee.callers is not None:
            self._merge(call, callee.result)
        elif function is not None and function.is_declaration and call.opcode == Op.CALL:
            self._fold(call)
        else:
            self._merge(call, _VARYING)

    def _visit_return(self, ret: Instruction) -> None:
        if self.callers is None:
            return
        result = _meet(self.result, self._state(ret.operands[0]))
        if result is not self.result:
            self.result = result
            for call in self.callers:
                caller = self._solver.functions[call.function]
                if caller._blocks[call.block.id] >= _VISITED:
                    caller._merge(call, result)
                    self._solver.queue(caller)

    def _visit_branch(self, terminator: Instruction) -> None:
        block = terminator.block
        if self._blocks[block.id] == _TAKES_ALL:
            return
        if Is.BRANCH[terminator.opcode] and terminator.operands:
            condition = self._state(terminator.operands[0])
            if condition is None:
                return
            only = successor_for(terminator, condition) if condition.opcode == Op.INT else None
            if only is not None:
                self._blocks[block.id] = _TAKES_ONE
                self._only_target[block] = only
                self._enter(only)
                return
        elif terminator.opcode == Op.CATCHSWITCH:
            self._merge(terminator, _VARYING)
        self._blocks[block.id] = _TAKES_ALL
        for target in terminator.blocks:
            self._enter(target)

    def _enter(self, block: Block) -> None:
        if self._blocks[block.id] < _VISITED:
            self._reach(block)
            return
        phi = block.first
        while phi is not None and phi.opcode == Op.PHI:
            if self._values[phi.id] is not _VARYING:
                self._visit_phi(phi)
            phi = phi.next


@final
class ConstantSolver:
    """Add functions, `solve`, then ask each one's `Propagation`."""

    def __init__(self, layout: DataLayout) -> None:
        self.layout = layout
        self.functions: dict[Function, Propagation] = {}
        self._queue: list[Propagation] = []

    def add(self, function: Function, is_closed: bool = False) -> Propagation:
        propagation = self.functions[function] = Propagation(function, self, is_closed)
        self.queue(propagation)
        return propagation

    def queue(self, propagation: Propagation) -> None:
        if not propagation.is_queued:
            propagation.is_queued = True
            self._queue.append(propagation)

    def solve(self) -> None:
        while self._queue:
            propagation = self._queue.pop()
            propagation.run()
            propagation.is_queued = False
