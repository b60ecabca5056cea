"""The instructions that make a frame, reach into it and take it down, with their unwind rules."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.codegen.frame import clic, hardening, saving
from imugi.codegen.frame.hardening import ShadowStack, written_out
from imugi.codegen.frame.layout import FrameLayout
from imugi.codegen.frame.lists import MOST_EXTRA_STACK, SavedList
from imugi.codegen.frame.needs import FrameNeeds
from imugi.codegen.machine import Machine
from imugi.machine.target import Emitter
from imugi.mir.code import FRAME_ADDRESS, TAIL_CALL, MachineInstruction, directive
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Slot
from imugi.support.bits import to_signed
from imugi.support.trace import channel

if TYPE_CHECKING:
    from imugi.codegen.frame.vector_frame import VectorFrame

_MOST_UNROLLED_PROBES: Final = 4
_TRACE: Final = channel("prologepilog")


class FrameWriter:
    def __init__(self, function: MachineFunction, machine: Machine, has_unwind_table: bool) -> None:
        self.function = function
        self.machine = machine
        self.is_traced = _TRACE.on
        self.has_unwind_table = has_unwind_table
        self.needs = FrameNeeds(function, machine)
        self.layout = FrameLayout(function, machine, self.needs)
        self.out = Emitter(function)
        self.sp = machine.registers.stack_pointer
        self.fp = machine.registers.frame_pointer
        self.scratch = machine.registers.return_address
        self.vectors: VectorFrame | None = None
        if self.layout.vectors is not None:
            from imugi.codegen.frame.vector_frame import VectorFrame

            self.vectors = VectorFrame(self, self.layout.vectors)

    def emit(self, instruction: MachineInstruction) -> None:
        self.out.instructions.append(instruction)

    def directive(self, text: str) -> None:
        if self.has_unwind_table:
            self.emit(directive(f"\t.cfi_{text}"))

    def add(self, target: int, source: int, amount: int, scratch: int) -> None:
        machine = self.machine
        step = (machine.offsets.highest & -16) * (1 if amount > 0 else -1)
        if machine.offsets.fits(amount):
            self.emit(MachineInstruction(machine.add_immediate, [target], [source], amount))
        elif machine.offsets.fits(amount - step) and (target != self.sp or source == self.sp):
            self.add(target, source, step, scratch)
            self.add(target, target, amount - step, scratch)
        else:
            machine.target.constant(self.out, scratch, to_signed(amount, machine.width))
            self.emit(MachineInstruction(machine.add, [target], [source, scratch]))

    def name(self, register: int) -> str:
        return self.machine.target.object_syntax.register(register)

    def describe_states(self) -> None:
        function = self.function
        if self.has_unwind_table and function.frame_size:
            base = f"{self.name(self.sp)}, {function.frame_size}"
            if function.has_frame_pointer:
                base = f"{self.name(self.fp)}, {function.varargs_size}"
            inside = [f"offset {self.name(each)}, {offset}" for each, offset in function.saved]
            outside = [f"restore {self.name(each)}" for each, _ in function.saved]
            if self.layout.shadow_stack == ShadowStack.SOFTWARE:
                inside.append(hardening.shadow_unwind_rule(self.machine))
                outside.append(f"restore {hardening.SHADOW_POINTER}")
            rule = f"def_cfa {base}"
            if self.vectors is not None:
                rule = rule if function.has_frame_pointer else self.vectors.frame_rule()
                inside += self.vectors.saved_rules(True)
                outside += self.vectors.saved_rules(False)
            function.unwind_states = {
                True: [f"\t.cfi_{each}" for each in [rule, *inside]],
                False: [
                    f"\t.cfi_{each}" for each in [f"def_cfa {self.name(self.sp)}, 0", *outside]
                ],
            }

    def prologue(self) -> None:
        function = self.function
        first = self.layout.first_step
        if self.layout.shadow_stack:
            self.out.instructions += hardening.shadow_push(self.machine, self.layout.shadow_stack)
        if self.layout.shadow_stack == ShadowStack.SOFTWARE:
            self.directive(hardening.shadow_unwind_rule(self.machine))
        listed = self.layout.listed
        singles = function.saved
        taken = 0
        if listed is not None:
            singles = singles[len(listed.registers) :]
            taken = self._save_list(listed)
        if first > taken:
            self.add(self.sp, self.sp, taken - first, self.scratch)
            self.directive(f"def_cfa_offset {first}")
        for register, offset in singles:
            store = self.machine.stores[saving.saved_class(function, self.machine, register)]
            self.emit(MachineInstruction(store, [], [register, self.sp], first + offset))
        for register, offset in singles:
            self.directive(f"offset {self.name(register)}, {offset}")
        if function.has_frame_pointer:
            self.add(self.fp, self.sp, first - function.varargs_size, self.scratch)
            self.directive(f"def_cfa {self.name(self.fp)}, {function.varargs_size}")
        if self.layout.status_offset:
            store = self.machine.stores[self.machine.registers.integers]
            self.emit(written_out("frcsr {0}", [self.scratch], []))
            self.emit(
                MachineInstruction(
                    store, [], [self.scratch, self.sp], first + self.layout.status_offset
                )
            )
        if self.layout.trap_offset:
            offset = first + self.layout.trap_offset
            self.out.instructions += clic.allow_preemption(self.machine, offset)
        depth = self._probe(first) if self.layout.probe_step else first
        if function.frame_size > depth:
            self.add(self.sp, self.sp, depth - function.frame_size, self.scratch)
            self._note_depth(self.sp, function.frame_size)
        if self.vectors is not None:
            self.vectors.enter()
        is_spoilt = self.layout.status_offset or self.layout.trap_offset or self.vectors is not None
        if function.frame_size > first or is_spoilt:
            self._reload_return_address()

    def _list_step(self, listed: SavedList) -> int:
        """How far saving it moves the stack pointer."""
        if not listed.is_pushed:
            return listed.size
        return min(self.layout.first_step, listed.size + MOST_EXTRA_STACK)

    def _save_list(self, listed: SavedList) -> int:
        step = self._list_step(listed)
        if listed.is_pushed:
            self.out.emit("cm.push", listed.rlist, step - listed.size)
        else:
            self.out.emit("call.t0", f"__riscv_save_{len(listed.registers) - 1}")
        self.directive(f"def_cfa_offset {step}")
        for register, offset in zip(listed.registers, listed.offsets):
            self.directive(f"offset {self.name(register)}, {offset}")
        return step

    def _restore_list(self, listed: SavedList, returns: bool) -> None:
        step = self._list_step(listed)
        if self.layout.first_step > step:
            self.add(self.sp, self.sp, self.layout.first_step - step, self.scratch)
            self.directive(f"def_cfa_offset {step}")
        if listed.is_pushed:
            self.out.emit("cm.popret" if returns else "cm.pop", listed.rlist, step - listed.size)
        else:
            self.out.emit("tail", f"__riscv_restore_{len(listed.registers) - 1}")
        for register in listed.registers:
            self.directive(f"restore {self.name(register)}")
        self.directive("def_cfa_offset 0")

    def _note_depth(self, base: int, depth: int) -> None:
        if not self.function.has_frame_pointer:
            is_probing = self.layout.probe_step != 0  # Only then can the base have changed.
            self.directive(
                f"def_cfa {self.name(base)}, {depth}" if is_probing else f"def_cfa_offset {depth}"
            )

    def _probe(self, depth: int) -> int:
        """Makes all whole steps of the rest of the frame. Returns how deep that is."""
        machine = self.machine
        step = self.layout.probe_step
        count = (self.function.frame_size - depth) // step
        end = depth + count * step
        if count > _MOST_UNROLLED_PROBES:
            self.add(self.scratch, self.sp, depth - end, self.scratch)
            self._note_depth(self.scratch, end)
            again = self.function.new_label("probe")
            self.emit(hardening.probe_loop(machine, again, step, self.scratch))
            self._note_depth(self.sp, end)
            return end
        store = machine.stores[machine.registers.integers]
        for reached in range(depth + step, end + 1, step):
            self.add(self.sp, self.sp, -step, self.scratch)
            self._note_depth(self.sp, reached)
            self.emit(MachineInstruction(store, [], [machine.registers.zero, self.sp]))
        return end

    def _reload_return_address(self) -> None:
        """For `llvm.returnaddress`, after the prologue has used the register as scratch."""
        function = self.function
        if any(self.scratch in each.uses for each in function.blocks[0].instructions):
            load = MachineInstruction(
                self.machine.loads[self.machine.registers.integers], [self.scratch], [self.sp]
            )
            load.slot = function.fixed_slot(function.saved[0][1])
            self.reach_slot(load, load.slot)

    def epilogue(self, exit: MachineInstruction) -> bool:
        """Has it also returned?"""
        function = self.function
        first = self.layout.first_step
        if self.vectors is not None:
            self.vectors.leave()
        if function.has_dynamic_stack:
            self.add(self.sp, self.fp, function.varargs_size - first, self.scratch)
        elif function.frame_size > first:
            self.add(self.sp, self.sp, function.frame_size - first, self.scratch)
        if function.has_frame_pointer or function.frame_size > first:
            self.directive(f"def_cfa {self.name(self.sp)}, {first}")
        if self.layout.trap_offset:
            offset = first + self.layout.trap_offset
            self.out.instructions += clic.end_preemption(self.machine, offset)
        if self.layout.status_offset:
            load = self.machine.loads[self.machine.registers.integers]
            self.emit(
                MachineInstruction(
                    load, [self.scratch], [self.sp], first + self.layout.status_offset
                )
            )
            self.emit(written_out("fscsr {0}", [], [self.scratch]))
        returns = exit.declaration is not TAIL_CALL
        listed = self.layout.listed
        singles = function.saved
        unchanged: list[int] = []
        if listed is not None and (returns or listed.is_pushed):
            singles = singles[len(listed.registers) :]
        elif listed is not None:  # The routine would return.
            unchanged = [each for each in listed.registers[2:] if not self.needs.is_written[each]]
            listed = None
        for register, offset in singles:
            # A result may be in one that is otherwise kept.
            if register not in exit.uses and register not in unchanged:
                load = self.machine.loads[saving.saved_class(function, self.machine, register)]
                self.emit(MachineInstruction(load, [register], [self.sp], first + offset))
        for register, _ in singles:
            self.directive(f"restore {self.name(register)}")
        if listed is not None:
            self._restore_list(listed, returns)
            return returns
        if first:
            self.add(self.sp, self.sp, first, self.scratch)
            self.directive("def_cfa_offset 0")
        if self.layout.shadow_stack:
            self.out.instructions += hardening.shadow_pop(self.machine, self.layout.shadow_stack)
        if self.layout.shadow_stack == ShadowStack.SOFTWARE:
            self.directive(f"restore {hardening.SHADOW_POINTER}")
        if exit.declaration is TAIL_CALL and exit.immediate:
            self.emit(MachineInstruction(self.machine.add, [self.sp], [self.sp, exit.uses[1]]))
        return False

    def reach_slot(self, instruction: MachineInstruction, slot: Slot) -> None:
        """Emits an access to the slot, or what makes its address."""
        if self.vectors is not None:
            self.vectors.expand(instruction)
            return
        base, offset = self.locate(slot, instruction.immediate)
        if instruction.declaration is FRAME_ADDRESS:
            result = instruction.defs[0]
            self.add(result, base, offset, self.scratch if result == self.sp else result)
        else:
            self.access(instruction, base, offset)

    def locate(self, slot: Slot, offset: int) -> tuple[int, int]:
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
        if self.is_traced:
            _TRACE.say(f"FrameIndex<{slot.index}> is at {self.name(base)} + {offset}")
        return base, offset

    def access(self, instruction: MachineInstruction, base: int, offset: int) -> None:
        field = self.machine.offsets
        if not field.fits(offset):
            defs = instruction.defs
            has_own = bool(defs) and self.machine.registers.integers.has[defs[0]]
            scratch = defs[0] if has_own else self.scratch
            low = to_signed(offset, field.width)
            if field.fits(offset - field.highest):
                low = offset - field.highest
            self.add(scratch, base, offset - low, scratch)
            base = scratch
            offset = low
        instruction.uses[-1] = base
        instruction.immediate = offset
        instruction.slot = None
        self.emit(instruction)
