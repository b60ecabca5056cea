"""Estimates what a callee's body would add to a caller, given the arguments of one call.

The body is run once, in reverse postorder, on what is known of the arguments. An instruction is
free if it folds, if only a branch not taken leads to it, or if it reads or writes a local of the
caller that `sroa` can then keep in registers. Such a local stops being free, with all the accesses
counted so far, once its address is used in any other way.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.block_order import reverse_postorder
from imugi.analysis.cost import instruction_size, is_real_call
from imugi.analysis.fold.simplify import simplify_with
from imugi.ir.block import Block
from imugi.ir.constants import Constant
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.passes.ipo.inline.bytes import hidden_size
from imugi.transform.cfg import successor_for

CALL_PENALTY: Final = 5  # What a call costs beyond its instructions: registers saved round it.
_DIRECT_CALL_BONUS: Final = 20  # An indirect call made direct may be inlined in turn.


@final
class _Local:
    def __init__(self) -> None:
        self.savings = 0
        self.escaped = False


@final
class Growth:
    """`size` is in machine instructions, and is exact only up to `limit`."""

    def __init__(
        self, callee: Function, arguments: list[Constant | bool], limit: int, by_bytes: bool = False
    ) -> None:
        """An argument is a constant, or else whether it points into an alloca."""
        self._by_bytes = by_bytes
        self.size = 0
        self.has_branches = False
        self.has_loops = False
        self._layout = callee.module.layout
        self._known: dict[Value, Value] = {}
        self._locals: dict[Value, _Local] = {}
        self._exits: dict[Block, Block | None] = {}  # For live blocks: the one edge taken, if one.
        self._visited: set[Block] = set()
        for parameter, argument in zip(callee.arguments, arguments, strict=False):
            if isinstance(argument, Constant):
                self._known[parameter] = argument
            elif argument:
                self._locals[parameter] = _Local()
        for block in reverse_postorder(callee):
            if not block.preds or self._is_entered(block):
                self._run(block, limit)
            self._visited.add(block)
            if self.size > limit:
                return

    def _is_entered(self, block: Block) -> bool:
        for source in block.preds:
            if self._is_taken(source, block):
                return True
        return False

    def _is_taken(self, source: Block, target: Block) -> bool:
        if source not in self._exits:
            return False
        only = self._exits[source]
        return only is None or only is target

    def _run(self, block: Block, limit: int) -> None:
        instruction = block.first
        while instruction is not None and self.size <= limit:
            if instruction.opcode == Op.PHI:
                self._visit_phi(instruction)
            elif instruction.is_terminator:
                self._leave(block, instruction)
            else:
                self._visit(instruction)
            instruction = instruction.next

    def _visit_phi(self, phi: Instruction) -> None:
        common: Value | None = None
        agreed = True
        for index in range(len(phi.operands)):
            source = phi.blocks[index]
            operand = phi.operands[index]
            self._escape(operand)
            if source not in self._visited:
                agreed = False
            elif self._is_taken(source, phi.block):
                value = self._known.get(operand, operand)
                agreed = agreed and (common is None or common is value)
                common = value
        if agreed and common is not None and common.is_constant:
            self._known[phi] = common

    def _leave(self, block: Block, terminator: Instruction) -> None:
        taken: Block | None = None
        if Is.BRANCH[terminator.opcode] and terminator.blocks and terminator.operands:
            condition = terminator.operands[0]
            taken = successor_for(terminator, self._known.get(condition, condition))
        self._exits[block] = taken
        if taken is None and terminator.opcode != Op.RET:
            self._charge(terminator)
            self.has_branches = self.has_branches or len(terminator.blocks) > 1
        for target in terminator.blocks:
            if (target is block or target in self._visited) and self._is_taken(block, target):
                self.has_loops = True

    def _visit(self, instruction: Instruction) -> None:
        known = self._known
        operands = instruction.operands
        for operand in operands:
            if operand in known:
                operands = [known.get(each, each) for each in instruction.operands]
                result = simplify_with(instruction, operands, self._layout)
                if result is not None:
                    if result.is_constant:
                        known[instruction] = result
                    return
                break
        if not self._locals or not self._accesses_local(instruction, operands):
            self._charge(instruction)

    def _accesses_local(self, instruction: Instruction, operands: list[Value]) -> bool:
        opcode = instruction.opcode
        if opcode != Op.LOAD and opcode != Op.STORE and opcode != Op.GETELEMENTPTR:
            return False
        local = self._locals.get(instruction.operands[1 if opcode == Op.STORE else 0])
        if local is None or local.escaped or not instruction.is_simple:
            return False
        if opcode == Op.GETELEMENTPTR:
            for index in range(1, len(operands)):
                if operands[index].opcode != Op.INT:
                    return False
            self._locals[instruction] = local
            return True
        local.savings += 1
        if opcode == Op.STORE:
            self._escape(instruction.operands[0])
        return True

    def _charge(self, instruction: Instruction) -> None:
        self.size += instruction_size(instruction)
        if self._by_bytes:
            self.size += hidden_size(instruction, self._layout.pointer_width())
        if is_real_call(instruction):
            if instruction.intrinsic:
                return  # `sroa` splits copies too.
            self.size += 0 if self._by_bytes else CALL_PENALTY
            target = self._known.get(instruction.callee)
            if isinstance(target, Function) and not target.is_declaration:
                self.size -= _DIRECT_CALL_BONUS
        if self._locals:
            for operand in instruction.operands:
                self._escape(operand)

    def _escape(self, value: Value) -> None:
        local = self._locals.get(value)
        if local is not None and not local.escaped:
            local.escaped = True
            self.size += local.savings
