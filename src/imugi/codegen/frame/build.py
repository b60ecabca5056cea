"""Lays out the frame, adds prologues and epilogues, and expands the pseudo-instructions.

From the stack pointer on entry, downwards: variadic arguments, saved registers, the stack guard,
locals from large to small, spills, and outgoing arguments. So what is used most is nearest to the
stack pointer, where offsets are short. A large frame is made in two steps: the first saves the
return address, which is then the scratch register for the second and for far offsets.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame import hardening, saving
from imugi.codegen.frame.hardening import ShadowStack, written_out
from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.frame.shrink_wrap import FrameRegion
from imugi.codegen.machine import Machine
from imugi.isa.registers import Bank, RegisterClass, bank_of
from imugi.machine.sequences import compare_exchange_sequence
from imugi.machine.target import Emitter
from imugi.mir.code import (
    ADDRESS,
    CALL,
    COMPARE_EXCHANGE,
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

_MOST_UNROLLED_PROBES: Final = 4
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
        self.probe_step = hardening.probe_step(function.source)
        self.shadow_stack = ShadowStack.NONE
        self.status_offset = 0  # Where a handler keeps `fcsr`, if it does.
        self.first_step = 0
        self.call_start = 0  # Where the latest call's instructions begin.

    def build(self, may_shrink: bool) -> None:
        function = self.function
        if not function.source.has_attribute("naked"):
            self._lay_out(self._registers_to_save())
        elif self.needs.slots:
            raise InputError("a naked function has no frame, but this one needs the stack")
        needy: list[MachineBlock] = []
        if function.frame_size:
            is_fixed = (
                function.has_frame_pointer
                or self.needs.has_far_jumps
                or saving.saves_more_than_usual(function)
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
            if self.machine.target.has_landing_pads and hardening.is_entered_indirectly(block):
                self._landing_pad()
            if is_start:
                self._prologue()
            for instruction in block.instructions:
                if instruction.declaration is RETURN or instruction.declaration is TAIL_CALL:
                    if is_inside:
                        self._located(instruction, True)
                    block.ends_in_frame = False
                declaration = instruction.declaration
                if declaration is INDIRECT_JUMP and self.machine.target.has_landing_pads:
                    self._guard_table_jump(block, instruction)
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
            self._epilogue(instruction)
        else:
            self._expand(instruction)
        if instruction.location is not None:
            for each in self.out.instructions[start:]:
                each.location = instruction.location

    def _registers_to_save(self) -> list[int]:
        function = self.function
        machine = self.machine
        needs = self.needs
        others = saving.registers_to_save(function, machine, needs)
        size = function.outgoing.size + sum(
            [each.size + each.alignment + abs(each.offset) for each in function.slots]
        )
        size += max(32 * machine.word_size, 8 * len(others) + function.varargs_size + 32)
        needs_scratch = (
            needs.has_calls
            or needs.has_far_jumps
            or needs.has_far_access
            or size > self._largest_step()
            or function.has_frame_pointer
            or needs.is_written[self.scratch]
            or saving.saves_float_status(function, machine, needs)
        )
        if needs_scratch:
            self.shadow_stack = hardening.shadow_stack_of(function.source, machine.target)
        return [self.scratch, *others] if needs_scratch else others

    def _largest_step(self) -> int:
        highest = self.machine.offsets.highest
        return min(highest, self.probe_step or highest)

    def _saved_class(self, register: int) -> RegisterClass:
        return saving.saved_class(self.function, self.machine, register)

    def _check_fixed_jobs(self, saved: list[int]) -> None:
        function = self.function
        if function.has_dynamic_stack and self.needs.is_written[self.fp]:
            raise InputError(f"{self._name(self.fp)} is the frame pointer here, so cannot be used")
        for register, job, is_needed in [
            (self.scratch, "return address", self.scratch in saved),
            (self.sp, "stack pointer", function.frame_size != 0),
            (self.fp, "frame pointer", function.has_frame_pointer),
        ]:
            if is_needed and register in self.machine.target.reserved:
                name = self._name(register)
                raise InputError(f"register {name} is reserved, but is needed as the {job}")

    def _lay_out(self, saved: list[int]) -> None:
        function = self.function
        machine = self.machine
        alignment = machine.convention.stack_alignment
        depth = function.varargs_size
        for register in saved:
            size = self._saved_class(register).size
            depth = align_up(depth + size, min(size, alignment))
            function.saved.append((register, -depth))
        if saving.saves_float_status(function, machine, self.needs):
            depth = align_up(depth + machine.word_size, machine.word_size)
            self.status_offset = -depth
        top = align_up(depth, alignment)
        slots = [
            each
            for each in function.slots
            if not each.is_fixed and each in self.needs.slots and each is not function.guard
        ]
        guard = function.guard
        if guard is None:
            slots.sort(key=_nearness)
        else:  # Those that the protector has put in order follow the guard.
            slots = [guard, *sorted(slots, key=lambda each: each.index < guard.index)]
        for slot in slots:
            depth = align_up(depth + slot.size, min(slot.alignment, alignment))
            slot.offset = -depth
            if _TRACE.on:
                _TRACE.say(f"alloc FI({slot.index}) at SP[{slot.offset}]")
        size = function.frame_size = align_up(depth + function.outgoing.size, alignment)
        if size >= 1 << machine.width - 1:
            raise InputError(f"a frame of {size} bytes is larger than the address space allows")
        self.first_step = size if size <= self._largest_step() else top
        if machine.target.reserved or function.has_dynamic_stack:
            self._check_fixed_jobs(saved)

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
            if self.shadow_stack == ShadowStack.SOFTWARE:
                inside.append(hardening.shadow_unwind_rule(self.machine))
                outside.append(f"restore {hardening.SHADOW_POINTER}")
            function.unwind_states = {
                True: [f"\t.cfi_{each}" for each in [f"def_cfa {base}", *inside]],
                False: [
                    f"\t.cfi_{each}" for each in [f"def_cfa {self._name(self.sp)}, 0", *outside]
                ],
            }

    def _prologue(self) -> None:
        function = self.function
        first = self.first_step
        if self.shadow_stack:
            self.out.instructions += hardening.shadow_push(self.machine, self.shadow_stack)
        if self.shadow_stack == ShadowStack.SOFTWARE:
            self._directive(hardening.shadow_unwind_rule(self.machine))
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
        if self.status_offset:
            store = self.machine.stores[self.machine.registers.integers]
            self._emit(written_out("frcsr {0}", [self.scratch], []))
            self._emit(
                MachineInstruction(store, [], [self.scratch, self.sp], first + self.status_offset)
            )
        depth = self._probe(first) if self.probe_step else first
        if function.frame_size > depth:
            self._add(self.sp, self.sp, depth - function.frame_size, self.scratch)
            self._note_depth(self.sp, function.frame_size)
        if function.frame_size > first or self.status_offset:
            self._reload_return_address()

    def _note_depth(self, base: int, depth: int) -> None:
        if not self.function.has_frame_pointer:
            is_probing = self.probe_step != 0  # Only then can the base have changed.
            self._directive(
                f"def_cfa {self._name(base)}, {depth}" if is_probing else f"def_cfa_offset {depth}"
            )

    def _probe(self, depth: int) -> int:
        """Makes all whole steps of the rest of the frame. Returns how deep that is."""
        machine = self.machine
        step = self.probe_step
        count = (self.function.frame_size - depth) // step
        end = depth + count * step
        if count > _MOST_UNROLLED_PROBES:
            self._add(self.scratch, self.sp, depth - end, self.scratch)
            self._note_depth(self.scratch, end)
            again = self.function.new_label("probe")
            self._emit(hardening.probe_loop(machine, again, step, self.scratch))
            self._note_depth(self.sp, end)
            return end
        store = machine.stores[machine.registers.integers]
        for reached in range(depth + step, end + 1, step):
            self._add(self.sp, self.sp, -step, self.scratch)
            self._note_depth(self.sp, reached)
            self._emit(MachineInstruction(store, [], [machine.registers.zero, self.sp]))
        return end

    def _reload_return_address(self) -> None:
        """For `llvm.returnaddress`, after the prologue has used the register as scratch."""
        function = self.function
        if any(self.scratch in each.uses for each in function.blocks[0].instructions):
            load = MachineInstruction(
                self.machine.loads[self.machine.registers.integers], [self.scratch], [self.sp]
            )
            load.slot = function.fixed_slot(function.saved[0][1])
            self._expand(load)

    def _epilogue(self, exit: MachineInstruction) -> None:
        function = self.function
        first = self.first_step
        if function.has_dynamic_stack:
            self._add(self.sp, self.fp, function.varargs_size - first, self.scratch)
        elif function.frame_size > first:
            self._add(self.sp, self.sp, function.frame_size - first, self.scratch)
        if function.has_frame_pointer or function.frame_size > first:
            self._directive(f"def_cfa {self._name(self.sp)}, {first}")
        if self.status_offset:
            load = self.machine.loads[self.machine.registers.integers]
            self._emit(
                MachineInstruction(load, [self.scratch], [self.sp], first + self.status_offset)
            )
            self._emit(written_out("fscsr {0}", [], [self.scratch]))
        for register, offset in function.saved:
            if register not in exit.uses:  # A result may be in one that is otherwise kept.
                load = self.machine.loads[self._saved_class(register)]
                self._emit(MachineInstruction(load, [register], [self.sp], first + offset))
        for register, _ in function.saved:
            self._directive(f"restore {self._name(register)}")
        if first:
            self._add(self.sp, self.sp, first, self.scratch)
            self._directive("def_cfa_offset 0")
        if self.shadow_stack:
            self.out.instructions += hardening.shadow_pop(self.machine, self.shadow_stack)
        if self.shadow_stack == ShadowStack.SOFTWARE:
            self._directive(f"restore {hardening.SHADOW_POINTER}")
        if exit.declaration is TAIL_CALL and exit.immediate:
            self._emit(MachineInstruction(self.machine.add, [self.sp], [self.sp, exit.uses[1]]))

    def _landing_pad(self) -> None:
        self._emit(written_out(hardening.landing_pad_text(self.machine.target), [], []))

    def _guard_table_jump(self, block: MachineBlock, jump: MachineInstruction) -> None:
        """A jump table is read-only and its index checked, so its targets need no pads."""
        if block.succs and not block.succs[0].address_label:
            if hardening.GUARDED_JUMP in self.machine.target.reserved:
                raise InputError("register t2 is reserved, but landing pads need it")
            self._add(hardening.GUARDED_JUMP, jump.uses[0], 0, self.scratch)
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
            self._emit(written_out(exact, [], []))
        self.call_start = len(self.out.instructions)
        target.call(self.out, name or call.uses[0], is_tail)
        if is_padded:
            self._emit(written_out(".option pop", [], []))
            self._landing_pad()

    def _locate(self, slot: Slot, offset: int) -> tuple[int, int]:
        function = self.function
        base = self.sp
        if slot is not function.outgoing:
            from_sp = offset + slot.offset + function.frame_size
            offset += slot.offset + function.varargs_size
            is_nearer = not self.machine.offsets.fits(from_sp) and abs(offset) < from_sp
            is_intact = function.has_frame_pointer and not self.needs.is_written[self.fp]
            if function.has_dynamic_stack or (is_intact and is_nearer):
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
            self._call(instruction)
        elif declaration is RETURN:
            target.ret(out)
        elif declaration is INDIRECT_JUMP:
            target.jump(out, uses[0])
        elif declaration is TRAP:
            target.trap(out, instruction.immediate != 0)
        elif declaration is COMPARE_EXCHANGE:
            unique = self.function.new_label("")[2:]
            sequence = compare_exchange_sequence(self.function, instruction, unique)
            if sequence is None:
                raise InputError("the target has no instructions for COMPARE_EXCHANGE")
            out.instructions += sequence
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
