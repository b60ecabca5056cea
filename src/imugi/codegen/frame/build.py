"""Puts prologues and epilogues in their places, and expands the pseudo-instructions."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame import clic, hardening, saving
from imugi.codegen.frame.hardening import written_out
from imugi.codegen.frame.lists import may_shrink_wrap
from imugi.codegen.frame.prologue import FrameWriter
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.machine import Machine
from imugi.isa.registers import Bank, bank_of
from imugi.mir.code import (
    ADDRESS,
    CALL,
    COMPARE_EXCHANGE,
    CONSTANT,
    COPY,
    INDIRECT_JUMP,
    JUMP,
    RETURN,
    TAIL_CALL,
    TRAP,
    UNDEFINED,
    VECTOR_BYTES,
    MachineBlock,
    MachineInstruction,
    label,
)
from imugi.mir.function import MachineFunction
from imugi.mir.variables import CALLED
from imugi.support.errors import InputError
from imugi.support.trace import channel

_WRAP_TRACE: Final = channel("shrink-wrap")


def build_frame(
    function: MachineFunction, machine: Machine, may_shrink: bool, has_unwind_table: bool
) -> None:
    _Frame(function, machine, has_unwind_table).build(may_shrink)


@final
class _Frame(FrameWriter):
    def __init__(self, function: MachineFunction, machine: Machine, has_unwind_table: bool) -> None:
        super().__init__(function, machine, has_unwind_table)
        self.call_start = 0  # Where the latest call's instructions begin.

    def build(self, may_shrink: bool) -> None:
        function = self.function
        needy: list[MachineBlock] = []
        if function.frame_size:
            is_fixed = (
                function.has_frame_pointer
                or self.needs.has_far_jumps
                or saving.saves_more_than_usual(function)
                or (self.vectors is not None and bool(self.vectors.area.saved))
                or not may_shrink_wrap(function, self.machine)
            )
            needy = function.blocks[:1] if is_fixed else self.needs.needy.blocks
        region = FrameRegion(function, needy, may_shrink)
        if _WRAP_TRACE.on:
            places = ", ".join([f"%bb.{each.id}" for each in region.starts])
            outcome = (
                f"Final shrink wrap candidates: Save: {places}"
                if region.is_shrunk
                else "Nothing to shrink-wrap"
            )
            _WRAP_TRACE.say(f"**** Analysing {function.source.name}\n{outcome}")
        region.separate_returns()
        self.describe_states()
        starts = set(region.starts)
        for block in function.blocks:
            is_inside = region.contains(block)
            is_start = is_inside and block in starts
            block.starts_in_frame = is_inside and not is_start
            block.ends_in_frame = is_inside
            if self.machine.target.has_landing_pads and hardening.is_entered_indirectly(block):
                self._landing_pad()
            if block is function.blocks[0]:
                self.out.instructions += clic.stack_swap(function)
            if is_start:
                self.prologue()
                self._mark_framing(0)
            for instruction in block.instructions:
                if instruction.declaration is RETURN or instruction.declaration is TAIL_CALL:
                    block.ends_in_frame = False
                    if is_inside and self._leave(instruction):
                        continue
                declaration = instruction.declaration
                if declaration is INDIRECT_JUMP and self.machine.target.has_landing_pads:
                    self._guard_table_jump(block, instruction)
                is_pseudo = declaration.encoding is None and declaration is not JUMP
                if is_pseudo or instruction.slot is not None:
                    self._located(instruction)
                else:
                    self.out.instructions.append(instruction)
            if block.has_side_exits and block.succs[1].landing_pad is not None:
                self._mark_invoke(block)
            block.instructions[:] = self.out.instructions
            self.out.instructions.clear()

    def _mark_invoke(self, block: MachineBlock) -> None:
        """Puts labels round the call that ends the block, for the exception table."""
        start = self.function.new_label("invoke")
        self.out.instructions.insert(self.call_start, label(start))
        self.function.invokes[block] = (start, self.out.label("invoke"))

    def _mark_framing(self, start: int) -> None:
        for each in self.out.instructions[start:]:
            each.is_framing = True

    def _leave(self, exit: MachineInstruction) -> bool:
        """Takes the frame down. Has that also returned?"""
        start = len(self.out.instructions)
        has_returned = self.epilogue(exit)
        self._mark_framing(start)
        for each in self.out.instructions[start:]:
            each.locate_at(exit)
        return has_returned

    def _located(self, instruction: MachineInstruction) -> None:
        start = len(self.out.instructions)
        self._expand(instruction)
        if instruction.location is not None:
            for each in self.out.instructions[start:]:
                each.locate_at(instruction)
        if self.function.terms and len(self.out.instructions) > start:
            holds = instruction.holds
            self.out.instructions[-1].holds = [CALLED, *holds] if instruction.is_call else holds

    def _landing_pad(self) -> None:
        self.emit(written_out(hardening.landing_pad_text(self.machine.target), [], []))

    def _guard_table_jump(self, block: MachineBlock, jump: MachineInstruction) -> None:
        """A jump table is read-only and its index checked, so its targets need no pads."""
        if block.succs and not block.succs[0].address_label:
            if hardening.GUARDED_JUMP in self.machine.target.reserved:
                raise InputError("register t2 is reserved, but landing pads need it")
            self.add(hardening.GUARDED_JUMP, jump.uses[0], 0, self.scratch)
            jump.uses[0] = hardening.GUARDED_JUMP

    def _call(self, call: MachineInstruction) -> None:
        target = self.machine.target
        name = "" if call.symbol is None else call.symbol.name
        is_tail = call.declaration is TAIL_CALL
        is_padded = target.has_landing_pads and self.function.returns_twice and not is_tail
        if is_padded:  # `longjmp` comes back by an indirect jump.
            callee = self.function.source.module.get_function(name)
            is_padded = callee is None or callee.has_attribute("returns_twice")
        if is_padded:
            exact = ".p2align 2\n.option push\n.option norelax\n.option norvc"
            self.emit(written_out(exact, [], []))
        self.call_start = len(self.out.instructions)
        target.call(self.out, name or call.uses[0], is_tail)
        if is_padded:
            self.emit(written_out(".option pop", [], []))
            self._landing_pad()

    def _expand(self, instruction: MachineInstruction) -> None:
        machine = self.machine
        target = machine.target
        out = self.out
        declaration = instruction.declaration
        defs = instruction.defs
        uses = instruction.uses
        slot = instruction.slot
        symbol = instruction.symbol
        if slot is not None:
            self.reach_slot(instruction, slot)
        elif declaration is COPY and bank_of(defs[0]) == Bank.FLOAT:
            target.copy_float(
                out, defs[0], uses[0], instruction.immediate or machine.registers.float_width
            )
        elif declaration is COPY:
            self.add(defs[0], uses[0], 0, self.scratch)
        elif declaration is UNDEFINED:
            pass
        elif declaration is CONSTANT:
            target.constant(out, defs[0], instruction.immediate)
        elif declaration is VECTOR_BYTES:
            self.emit(written_out("csrr {0}, vlenb", defs, []))
            if instruction.immediate:
                shift = "slli" if instruction.immediate > 0 else "srli"
                out.emit(shift, defs[0], defs[0], abs(instruction.immediate))
        elif declaration is ADDRESS and symbol is not None:
            target.address(out, defs[0], symbol, instruction.immediate)
        elif declaration is CALL or declaration is TAIL_CALL:
            self._call(instruction)
        elif declaration is RETURN:
            out.instructions += clic.stack_swap(self.function)
            target.ret(out)
        elif declaration is INDIRECT_JUMP:
            target.jump(out, uses[0])
        elif declaration is TRAP:
            target.trap(out, instruction.immediate != 0)
        elif declaration is COMPARE_EXCHANGE:
            from imugi.machine.sequences import compare_exchange_sequence

            unique = self.function.new_label("")[2:]
            sequence = compare_exchange_sequence(self.function, instruction, unique)
            if sequence is None:
                raise InputError("the target has no instructions for COMPARE_EXCHANGE")
            out.instructions += sequence
        else:
            self.emit(instruction)
