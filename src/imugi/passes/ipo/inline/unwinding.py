"""Inlining at an `invoke`: whatever the inlined code throws must reach the invoke's landing pad."""

from __future__ import annotations

from typing import final

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import InlineAsm
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.transform.cfg import split_block


@final
class Handler:
    """Turns an invoke into `call`, and later leads new edges to where it unwound."""

    def __init__(self, invoke: Instruction) -> None:
        block = invoke.block
        normal, self._block = invoke.blocks
        self._pad = self._block.first_non_phi
        self._inputs = [phi.incoming(block) for phi in self._block.phis]
        self._block.remove_incoming(block)
        self.call = _replace_call(invoke, Op.CALL, [])
        Builder(block).jump(normal).location = self.call.location

    def adopt(self, inlined: list[Instruction]) -> dict[Instruction, Instruction]:
        """Returns the invoke that each call which may throw has become."""
        invokes: dict[Instruction, Instruction] = {}
        resumes: list[Instruction] = []
        for instruction in reversed(inlined):  # So that each split moves few instructions.
            if instruction.opcode == Op.CALL and _may_unwind(instruction):
                invokes[instruction] = self._make_invoke(instruction)
            elif instruction.opcode == Op.RESUME:
                resumes.append(instruction)
            elif instruction.opcode == Op.LANDINGPAD:
                # The unwinder stops at the inner pad only, so that must catch for both.
                instruction.set_operands(instruction.operands + self._pad.operands)
                instruction.set_flags(instruction.flags | self._pad.flags & Flag.CLEANUP)
        if resumes:
            self._forward(resumes)
        return invokes

    def _make_invoke(self, call: Instruction) -> Instruction:
        block = call.block
        assert call.next is not None
        rest = split_block(call.next)
        block.terminator.erase()
        for phi, value in zip(self._block.phis, self._inputs, strict=True):
            phi.add_incoming(value, block)
        return _replace_call(call, Op.INVOKE, [rest, self._block])

    def _forward(self, resumes: list[Instruction]) -> None:
        """Only unwinding may enter a pad, so resumes jump to just after it."""
        assert self._pad.next is not None
        body = split_block(self._pad.next)
        merges: dict[Value, Instruction] = {}
        for value in [*self._block.phis, self._pad]:
            merge = Builder(body).phi(value.type)
            value.replace_all_uses_with(merge)
            merge.add_incoming(value, self._block)
            merges[value] = merge
        inputs = [merges.get(value, value) for value in self._inputs]
        for resume in resumes:
            for merge, incoming in zip(merges.values(), [*inputs, resume.operands[0]], strict=True):
                merge.add_incoming(incoming, resume.block)
            Builder(resume).jump(body)
            resume.erase()


def _may_unwind(call: Instruction) -> bool:
    if call.has_attribute("nounwind") or call.intrinsic:
        return False
    callee = call.callee
    return not isinstance(callee, InlineAsm) or "unwind" in callee.keywords


def _replace_call(old: Instruction, opcode: int, targets: list[Block]) -> Instruction:
    made = old.clone()
    made.opcode = opcode
    made.blocks = targets
    made.name = old.name
    made.flags &= Flag.FAST if opcode == Op.CALL else 0
    made.set_metadata("prof", None)
    made.set_metadata("llvm.loop", None)
    made.insert_before(old)
    old.replace_and_erase(made)
    return made
