"""Lays out the frame, adds prologues and epilogues, and expands the pseudo-instructions.

From the stack pointer on entry, downwards: variadic arguments, saved registers, the stack guard,
locals from large to small, spills, and outgoing arguments. So what is used most is nearest to the
stack pointer, where offsets are short. A large frame is made in two steps: the first saves the
return address, which is then the scratch register for the second and for far offsets.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.machine import Machine
from imugi.isa.registers import Bank, RegisterClass, bank_of
from imugi.machine.target import Emitter
from imugi.mir.code import (
    ADDRESS,
    CALL,
    CONSTANT,
    COPY,
    FRAME_ADDRESS,
    INDIRECT_JUMP,
    JUMP,
    RETURN,
    TAIL_CALL,
    TRAP,
    MachineBlock,
    MachineFunction,
    MachineInstruction,
    directive,
    label,
)
from imugi.mir.operands import Slot
from imugi.support.bits import align_up, to_signed
from imugi.support.errors import InputError
from imugi.support.trace import channel

_TRACE: Final = channel("prologepilog")
_WRAP_TRACE: Final = channel("shrink-wrap")


def build_frame(
    function: MachineFunction, machine: Machine, may_shrink: bool, has_unwind_table: bool
) -> None:
    _Frame(function, machine, has_unwind_table).build(may_shrink)


def _nearness(slot: Slot) -> tuple[bool, int]:
    return slot.is_spill, -slot.size


@final
class _Frame:
    def __init__(self, function: MachineFunction, machine: Machine, has_unwind_table: bool) -> None:
        self.function = function
        self.machine = machine
        self.has_unwind_table = has_unwind_table
        self.needs = FrameNeeds(function, machine)
        self.out = Emitter(function)
        self.sp = machine.registers.stack_pointer
        self.fp = machine.registers.frame_pointer
        self.scratch = machine.registers.return_address
        self.interrupt = function.source.attributes.function.string("interrupt")
        self.first_step = 0
        self.call_start = 0  # Where the latest call's instructions begin.

    def build(self, may_shrink: bool) -> None:
        function = self.function
        if not function.source.has_attribute("naked"):
            self._lay_out(self._registers_to_save())
        needy: list[MachineBlock] = []
        if function.frame_size:
            is_fixed = (
                function.has_frame_pointer or self.needs.has_far_jumps or self.interrupt is not None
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
        self._describe_states()
        starts = set(region.starts)
        for block in function.blocks:
            is_inside = region.contains(block)
            is_start = is_inside and block in starts
            block.starts_in_frame = is_inside and not is_start
            block.ends_in_frame = is_inside
            if is_start:
                self._prologue()
            for instruction in block.instructions:
                if instruction.declaration is RETURN or instruction.declaration is TAIL_CALL:
                    if is_inside:
                        self._located(instruction, True)
                    block.ends_in_frame = False
                declaration = instruction.declaration
                is_pseudo = declaration.encoding is None and declaration is not JUMP
                if is_pseudo or instruction.slot is not None:
                    self._located(instruction, False)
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

    def _located(self, instruction: MachineInstruction, is_epilogue: bool) -> None:
        start = len(self.out.instructions)
        if is_epilogue:
            self._epilogue()
        else:
            self._expand(instruction)
        if instruction.location is not None:
            for each in self.out.instructions[start:]:
                each.location = instruction.location

    def _registers_to_save(self) -> list[int]:
        function = self.function
        machine = self.machine
        needs = self.needs
        is_written = needs.is_written.copy()
        if function.has_frame_pointer:
            is_written[self.fp] = True
        size = function.outgoing.size + sum(
            [each.size + each.alignment + abs(each.offset) for each in function.slots]
        )
        is_large = size + 32 * machine.word_size > machine.offsets.highest or needs.has_far_access
        needs_scratch = (
            needs.has_calls
            or needs.has_far_jumps
            or is_large
            or function.has_frame_pointer
            or is_written[self.scratch]
        )
        saved = [self.scratch] if needs_scratch else []
        for register in sorted(machine.registers.order, key=self._save_order):
            if machine.is_callee_saved[register]:
                if is_written[register]:
                    saved.append(register)
            elif self.interrupt is not None and (needs.has_calls or is_written[register]):
                saved.append(register)
        return saved

    def _save_order(self, register: int) -> int:
        return -1 if register == self.fp else register

    def _saved_class(self, register: int) -> RegisterClass:
        """A callee keeps only as much of a float as the convention says; a handler keeps all."""
        registers = self.machine.registers
        whole = registers.physical_classes[register]
        if whole.bank == Bank.FLOAT and self.interrupt is None:
            return registers.float_classes[self.machine.convention.float_width]
        return whole

    def _lay_out(self, saved: list[int]) -> None:
        function = self.function
        machine = self.machine
        alignment = machine.convention.stack_alignment
        depth = function.varargs_size
        for register in saved:
            size = self._saved_class(register).size
            depth = align_up(depth + size, min(size, alignment))
            function.saved.append((register, -depth))
        top = align_up(depth, alignment)
        slots = [
            each
            for each in function.slots
            if not each.is_fixed and each in self.needs.slots and each is not function.guard
        ]
        slots.sort(key=_nearness)
        for slot in slots if function.guard is None else [function.guard, *slots]:
            depth = align_up(depth + slot.size, min(slot.alignment, alignment))
            slot.offset = -depth
            if _TRACE.on:
                _TRACE.say(f"alloc FI({slot.index}) at SP[{slot.offset}]")
        size = function.frame_size = align_up(depth + function.outgoing.size, alignment)
        if size >= 1 << machine.width - 1:
            raise InputError(f"a frame of {size} bytes is larger than the address space allows")
        self.first_step = size if size <= machine.offsets.highest else top

    # Expansion.

    def _emit(self, instruction: MachineInstruction) -> None:
        self.out.instructions.append(instruction)

    def _directive(self, text: str) -> None:
        if self.has_unwind_table:
            self._emit(directive(f"\t.cfi_{text}"))

    def _add(self, target: int, source: int, amount: int, scratch: int) -> None:
        machine = self.machine
        step = (machine.offsets.highest & -16) * (1 if amount > 0 else -1)
        if machine.offsets.fits(amount):
            self._emit(MachineInstruction(machine.add_immediate, [target], [source], amount))
        elif machine.offsets.fits(amount - step) and (target != self.sp or source == self.sp):
            self._add(target, source, step, scratch)
            self._add(target, target, amount - step, scratch)
        else:
            machine.target.constant(self.out, scratch, to_signed(amount, machine.width))
            self._emit(MachineInstruction(machine.add, [target], [source, scratch]))

    def _name(self, register: int) -> str:
        return self.machine.target.object_syntax.register(register)

    def _describe_states(self) -> None:
        function = self.function
        if self.has_unwind_table and function.frame_size:
            base = f"{self._name(self.sp)}, {function.frame_size}"
            if function.has_frame_pointer:
                base = f"{self._name(self.fp)}, {function.varargs_size}"
            inside = [f"offset {self._name(each)}, {offset}" for each, offset in function.saved]
            outside = [f"restore {self._name(each)}" for each, _ in function.saved]
            function.unwind_states = {
                True: [f"\t.cfi_{each}" for each in [f"def_cfa {base}", *inside]],
                False: [
                    f"\t.cfi_{each}" for each in [f"def_cfa {self._name(self.sp)}, 0", *outside]
                ],
            }

    def _prologue(self) -> None:
        function = self.function
        first = self.first_step
        if first:
            self._add(self.sp, self.sp, -first, self.scratch)
            self._directive(f"def_cfa_offset {first}")
        for register, offset in function.saved:
            store = self.machine.stores[self._saved_class(register)]
            self._emit(MachineInstruction(store, [], [register, self.sp], first + offset))
        for register, offset in function.saved:
            self._directive(f"offset {self._name(register)}, {offset}")
        if function.has_frame_pointer:
            self._add(self.fp, self.sp, first - function.varargs_size, self.scratch)
            self._directive(f"def_cfa {self._name(self.fp)}, {function.varargs_size}")
        if function.frame_size > first:
            self._add(self.sp, self.sp, first - function.frame_size, self.scratch)
            if not function.has_frame_pointer:
                self._directive(f"def_cfa_offset {function.frame_size}")
            self._reload_return_address()

    def _reload_return_address(self) -> None:
        """For `llvm.returnaddress`, after the prologue has used the register as scratch."""
        function = self.function
        if any(self.scratch in each.uses for each in function.blocks[0].instructions):
            load = MachineInstruction(
                self.machine.loads[self.machine.registers.integers], [self.scratch], [self.sp]
            )
            load.slot = function.fixed_slot(function.saved[0][1])
            self._expand(load)

    def _epilogue(self) -> None:
        function = self.function
        first = self.first_step
        if function.has_dynamic_stack:
            self._add(self.sp, self.fp, function.varargs_size - first, self.scratch)
        elif function.frame_size > first:
            self._add(self.sp, self.sp, function.frame_size - first, self.scratch)
        if function.has_frame_pointer or function.frame_size > first:
            self._directive(f"def_cfa {self._name(self.sp)}, {first}")
        for register, offset in function.saved:
            load = self.machine.loads[self._saved_class(register)]
            self._emit(MachineInstruction(load, [register], [self.sp], first + offset))
        for register, _ in function.saved:
            self._directive(f"restore {self._name(register)}")
        if first:
            self._add(self.sp, self.sp, first, self.scratch)
            self._directive("def_cfa_offset 0")

    def _locate(self, slot: Slot, offset: int) -> tuple[int, int]:
        function = self.function
        base = self.sp
        if slot is not function.outgoing:
            from_sp = offset + slot.offset + function.frame_size
            offset += slot.offset + function.varargs_size
            is_nearer = not self.machine.offsets.fits(from_sp) and abs(offset) < from_sp
            if function.has_dynamic_stack or (function.has_frame_pointer and is_nearer):
                base = self.fp
            else:
                offset = from_sp
        if _TRACE.on:
            _TRACE.say(f"FrameIndex<{slot.index}> is at {self._name(base)} + {offset}")
        return base, offset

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
            base, offset = self._locate(slot, instruction.immediate)
            if declaration is FRAME_ADDRESS:
                self._add(defs[0], base, offset, self.scratch if defs[0] == self.sp else defs[0])
            else:
                self._access(instruction, base, offset)
        elif declaration is COPY and bank_of(defs[0]) == Bank.FLOAT:
            target.copy_float(
                out, defs[0], uses[0], instruction.immediate or machine.registers.float_width
            )
        elif declaration is COPY:
            self._add(defs[0], uses[0], 0, self.scratch)
        elif declaration is CONSTANT:
            target.constant(out, defs[0], instruction.immediate)
        elif declaration is ADDRESS and symbol is not None:
            target.address(out, defs[0], symbol, instruction.immediate)
        elif declaration is CALL or declaration is TAIL_CALL:
            self.call_start = len(out.instructions)
            target.call(out, uses[0] if symbol is None else symbol.name, declaration is TAIL_CALL)
        elif declaration is RETURN:
            target.ret(out)
        elif declaration is INDIRECT_JUMP:
            target.jump(out, uses[0])
        elif declaration is TRAP:
            target.trap(out, instruction.immediate != 0)
        else:
            self._emit(instruction)

    def _access(self, instruction: MachineInstruction, base: int, offset: int) -> None:
        field = self.machine.offsets
        if not field.fits(offset):
            defs = instruction.defs
            has_own = bool(defs) and self.machine.registers.integers.has[defs[0]]
            scratch = defs[0] if has_own else self.scratch
            low = to_signed(offset, field.width)
            if field.fits(offset - field.highest):
                low = offset - field.highest
            self._add(scratch, base, offset - low, scratch)
            base = scratch
            offset = low
        instruction.uses[-1] = base
        instruction.immediate = offset
        instruction.slot = None
        self._emit(instruction)
