"""Sparse conditional constant propagation, after Wegman and Zadeck.

Every value starts unknown and every block unreached, and both only ever move one way: a value to
poison, undef, a constant and then varying; an edge to taken. A phi merges only what arrives on
taken edges, and a branch on a constant takes one edge, so constants that hold round a loop are
found too. Across functions, an argument is like a phi of its calls, and a result one of its `ret`s.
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
from imugi.ir.opcodes import Op
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.transform.cfg import successor_for

# The `mark` of a value; a higher one is an index into `_constants`.
_UNKNOWN: Final = 0
_VARYING: Final = 1
# The `mark` of a block.
_UNREACHED: Final = 0
_QUEUED: Final = 1
_VISITED: Final = 2
_TAKES_ONE: Final = 3
_TAKES_ALL: Final = 4

_WIDEST_PHI: Final = 64


@final
class Propagation:
    """Add functions, `solve`, then ask. It keeps its state in `mark`.

    An instruction's mark is stale until its first visit, which precedes any user's that counts.
    """

    def __init__(self, layout: DataLayout) -> None:
        self._layout = layout
        self._constants: list[Value] = [FALSE, FALSE]
        self._blocks: list[Block] = []
        self._changed: list[Value] = []
        self._only_target: dict[Block, Block] = {}
        self._closed: set[Function] = set()
        self._results: dict[Function, Value] = {}  # Each stands for what its function returns.
        self._calls: dict[Function, list[Instruction]] = {}

    def add_function(self, function: Function, is_closed: bool = False) -> None:
        """A closed function is entered only by calls in the functions that are added."""
        for block in function.blocks:
            block.mark = _UNREACHED
        for argument in function.arguments:
            argument.mark = _UNKNOWN if is_closed and not is_in_frame(argument) else _VARYING
        if is_closed:
            self._closed.add(function)
        else:
            self._reach(function.entry)

    def track_result(self, function: Function, calls: list[Instruction]) -> None:
        """Lets what an added function returns flow to these calls, and to no others."""
        self._results[function] = Value(Op.METADATA, function.return_type, [])
        self._calls[function] = calls

    def solve(self) -> None:
        while self._blocks or self._changed:
            while self._changed:
                for user in self._changed.pop().users_view():
                    if (user.mark != _VARYING or user.is_call) and user.block.mark >= _VISITED:
                        self._visit(user)
            if self._blocks:
                block = self._blocks.pop()
                instruction = block.first
                while instruction is not None:
                    if instruction.is_terminator:
                        block.mark = _VISITED
                    instruction.mark = _UNKNOWN
                    self._visit(instruction)
                    instruction = instruction.next

    @property
    def has_constants(self) -> bool:
        return len(self._constants) > _VARYING + 1

    def constant(self, value: Value) -> Value | None:
        """The constant that an argument or instruction always is."""
        if value.mark <= _VARYING:
            return None
        is_stale = isinstance(value, Instruction) and value.block.mark == _UNREACHED
        return None if is_stale else self._constants[value.mark]

    def _reach(self, block: Block) -> None:
        if block.mark == _UNREACHED:
            block.mark = _QUEUED
            self._blocks.append(block)

    def _vary(self, value: Value) -> None:
        if value.mark != _VARYING:
            value.mark = _VARYING
            self._changed.append(value)

    def _merge(self, value: Value, source: Value) -> None:
        """`value` may be `source`: a constant, or a value that has a mark."""
        if source.opcode > Op.FUNCTION:
            if source.mark == _UNKNOWN:
                return
            if source.mark == _VARYING:
                self._vary(value)
                return
            source = self._constants[source.mark]
        if value.mark == _VARYING:
            return
        if value.mark != _UNKNOWN:
            old = self._constants[value.mark]
            if old is source or source.opcode == Op.POISON:
                return
            if not is_undefined(old):
                if source.opcode != Op.UNDEF:
                    self._vary(value)
                return
        value.mark = len(self._constants)
        self._constants.append(source)
        self._changed.append(value)

    def _known(self, value: Value) -> Value:
        """Its constant, or itself."""
        if value.opcode >= Op.ARGUMENT and value.mark > _VARYING:
            return self._constants[value.mark]
        return value

    def _visit(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode == Op.PHI:
            self._visit_phi(instruction)
        elif opcode == Op.SELECT:
            self._visit_select(instruction)
        elif opcode > Op.CALL:
            self._fold(instruction)
        else:
            if opcode >= Op.INVOKE:
                self._visit_call(instruction)
            if opcode == Op.RET:
                self._visit_return(instruction)
            elif opcode != Op.CALL:
                self._visit_branch(instruction)

    def _visit_phi(self, phi: Instruction) -> None:
        if len(phi.operands) > _WIDEST_PHI:
            self._vary(phi)
            return
        for index in range(len(phi.operands)):
            source = phi.blocks[index]
            if source.mark == _TAKES_ALL or (
                source.mark == _TAKES_ONE and self._only_target[source] is phi.parent
            ):
                self._merge(phi, phi.operands[index])

    def _visit_select(self, select: Instruction) -> None:
        condition = self._known(select.operands[0])
        if condition.opcode < Op.ARGUMENT or condition.mark != _UNKNOWN:
            if condition is not FALSE:
                self._merge(select, select.operands[1])
            if condition is not TRUE:
                self._merge(select, select.operands[2])

    def _fold(self, instruction: Instruction) -> None:
        is_varying = instruction.type is VOID or not instruction.is_simple
        for operand in instruction.operands:
            if operand.opcode >= Op.ARGUMENT:
                if operand.mark == _UNKNOWN:
                    return
                is_varying = is_varying or operand.mark == _VARYING
        result: Constant | None = None
        if not is_varying:
            operands = [self._known(operand) for operand in instruction.operands]
            result = fold_instruction(instruction, operands, self._layout)
        elif instruction.opcode == Op.AND or instruction.opcode == Op.MUL:
            for operand in instruction.operands:
                known = self._known(operand)
                if isinstance(known, Constant) and is_null(known):
                    result = known
        if result is None:
            self._vary(instruction)
        else:
            self._merge(instruction, result)

    def _visit_call(self, call: Instruction) -> None:
        callee = call.called_function
        if callee is not None and callee in self._closed:
            self._reach(callee.entry)
            for argument in callee.arguments:
                self._merge(argument, call.operands[argument.index])
        if callee is not None and callee in self._results:
            self._merge(call, self._results[callee])
        elif callee is not None and callee.is_declaration and call.opcode == Op.CALL:
            self._fold(call)
        else:
            self._vary(call)

    def _visit_return(self, ret: Instruction) -> None:
        result = self._results.get(ret.function)
        if result is not None:
            before = result.mark
            self._merge(result, ret.operands[0])
            if result.mark != before:
                for call in self._calls[ret.function]:
                    if call.block.mark >= _VISITED:
                        self._merge(call, result)

    def _visit_branch(self, terminator: Instruction) -> None:
        block = terminator.block
        if block.mark == _TAKES_ALL:
            return
        if terminator.opcode <= Op.SWITCH and terminator.operands:
            condition = self._known(terminator.operands[0])
            if condition.opcode >= Op.ARGUMENT and condition.mark == _UNKNOWN:
                return
            only = successor_for(terminator, condition) if condition.opcode == Op.INT else None
            if only is not None:
                block.mark = _TAKES_ONE
                self._only_target[block] = only
                self._enter(only)
                return
        elif terminator.opcode == Op.CATCHSWITCH:
            self._vary(terminator)
        block.mark = _TAKES_ALL
        for target in terminator.blocks:
            self._enter(target)

    def _enter(self, block: Block) -> None:
        if block.mark < _VISITED:
            self._reach(block)
            return
        phi = block.first
        while phi is not None and phi.opcode == Op.PHI:
            if phi.mark != _VARYING:
                self._visit_phi(phi)
            phi = phi.next
