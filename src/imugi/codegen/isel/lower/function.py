"""Lowers a whole function, block by block in reverse postorder."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.codegen.isel.calls import receive_arguments, save_variadic_arguments
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower import (
    arithmetic,
    call_sites,
    control,
    hooks,
    intrinsics,
    protector,
    stack,
)
from imugi.codegen.isel.lower.lowerer import Lowerer, is_for_vectors
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.messages import place_error
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import VOID
from imugi.isa.instructions import Declaration
from imugi.mir.code import MachineLoop
from imugi.support.errors import InputError

_LEAST_FREQUENCY: Final = 1e-9
_MOST_FREQUENCY: Final = 1e12


def lower_function(graph: Graph, function: Function) -> list[Node | None]:
    """Returns the node of each IR value, by id."""
    lowerer = _FunctionLowerer(graph, function)
    lowerer.lower()
    return lowerer.values


@final
class _FunctionLowerer(Lowerer):
    def __init__(self, graph: Graph, function: Function) -> None:
        super().__init__(graph, function)
        self.allocas: list[Instruction] = []
        self.main_indirect_branch: Instruction | None = None
        self.wants_return_address = False

    def compute(self, instruction: Instruction) -> Node:
        return arithmetic.compute(self, instruction)

    def lower(self) -> None:
        graph = self.graph
        call_sites.check_convention(self.function.calling_convention)
        self._check_handler()
        if self.function.gc:
            raise InputError(f"the garbage collector '{self.function.gc}' is not supported")
        tree = DominatorTree.of(self.function)
        order = tree.reverse_postorder
        self._make_blocks(order, tree)
        graph.enter(graph.block)
        self._enter_function()
        for block in order:
            if block is not order[0]:
                graph.enter(self.block(block))
            graph.position = tree.interval(block)[0]
            self._lower_block(block)
        graph.origin = None
        if self.function.has_labels:
            self._label_blocks()

    def _check_handler(self) -> None:
        function = self.function
        kind = function.attributes.function.string("interrupt")
        if kind is not None and kind not in self.graph.machine.target.interrupt_kinds:
            raise InputError(f"interrupts of kind '{kind}' are not supported on this machine")
        if kind is not None and (function.arguments or function.return_type is not VOID):
            raise InputError("an interrupt handler can have neither arguments nor a result")

    def _make_blocks(self, order: list[Block], tree: DominatorTree) -> None:
        graph = self.graph
        info = LoopInfo.of(self.function)
        loops: dict[Loop, MachineLoop] = {}
        for block in order:
            frequency = min(max(self.frequency.of_block(block), _LEAST_FREQUENCY), _MOST_FREQUENCY)
            made = graph.block if block is order[0] else graph.new_block(frequency, None)
            made.name = block.name
            made.scope_start, made.scope_end = tree.interval(block)
            self.blocks[block.id] = made
            loop = info.loop_of(block)
            if loop is not None:
                if loop.header is block:
                    loops[loop] = MachineLoop(
                        made, None if loop.parent is None else loops[loop.parent]
                    )
                    loops[loop].source = loop
                made.loop = loops[loop]
            self._make_phis(block)
            self._note_traits(block)

    def _make_phis(self, block: Block) -> None:
        if len(block.preds) > 1:
            for phi in block.phis:
                self.define(phi, self.make_phi(phi, self.block(block)))
        first = block.first_non_phi
        if first.opcode == Op.LANDINGPAD:
            call_sites.make_landing_pad(self, first)

    def _note_traits(self, block: Block) -> None:
        """Notes what bears on the function as a whole."""
        function = self.graph.function
        instruction = block.first
        while instruction is not None:
            if instruction.opcode == Op.ALLOCA:
                self.allocas.append(instruction)
            elif instruction.opcode == Op.INDIRECTBR:
                main = self.main_indirect_branch
                if main is None or len(instruction.blocks) > len(main.blocks):
                    self.main_indirect_branch = instruction
            elif instruction.is_call:
                name = instruction.intrinsic
                if name:
                    self.wants_return_address |= name == "returnaddress"
                    function.has_dynamic_stack |= name == "stackrestore"
                function.returns_twice |= instruction.has_attribute("returns_twice")
            instruction = instruction.next

    def _enter_function(self) -> None:
        graph = self.graph
        function = self.function
        machine_function = graph.function
        allocas = self.allocas
        static = [each for each in allocas if stack.is_static(each)]
        alignment = stack.forced_alignment(graph)
        machine_function.has_dynamic_stack |= len(static) < len(allocas) or alignment != 0
        machine_function.has_frame_pointer |= machine_function.has_dynamic_stack
        if self.wants_return_address or hooks.hooks_of(function, hooks.ENTRY + hooks.EXIT):
            self.return_address = graph.read_register(
                graph.machine.registers.return_address, graph.word
            )
        if function.value_type.variadic and not function.has_attribute("naked"):
            self.variadic_start = save_variadic_arguments(graph, self.signature)
        for argument, value in zip(function.arguments, receive_arguments(graph, self.signature)):
            self.define(argument, value)
        if alignment:
            stack.align_stack_pointer(graph, alignment)
        if protector.needs_guard(graph, function, allocas):
            protector.place_guard(graph)
        stack.lower_static_allocas(
            self, static, graph.optimises and not machine_function.returns_twice
        )
        slots = machine_function.variables.values()
        machine_function.reuses_stack = len(set(slots)) < len(slots)
        hooks.call_hooks(self, hooks.ENTRY)

    def _lower_block(self, block: Block) -> None:
        instruction = block.first
        while instruction is not None:
            self.graph.origin = instruction
            try:
                if self._lower(instruction):
                    return
            except InputError as error:
                place_error(error, instruction.location)
                error.detail = f"  {instruction!r}".rstrip() + (
                    "\n" + error.detail if error.detail else ""
                )
                raise
            instruction = instruction.next

    def _lower(self, instruction: Instruction) -> bool:
        """True if it ends the block early."""
        if instruction.is_call:
            self.graph.symbols.vetter.check_call(instruction)
        if self.graph.has_vectors and is_for_vectors(instruction):
            from imugi.codegen.vector.lower.dispatch import lower_vector

            self.define(instruction, lower_vector(self.vectors, instruction))
            return False
        return self.lower_scalars(instruction)

    def lower_scalars(self, instruction: Instruction) -> bool:
        graph = self.graph
        opcode = instruction.opcode
        operands = instruction.operands
        marks = Mark.OF_ORIGIN | (Mark.VOLATILE if instruction.flags & Flag.VOLATILE else 0)
        if Is.COMPUTATION[opcode]:
            self.define(instruction, arithmetic.compute(self, instruction))
        elif opcode == Op.LOAD and not instruction.details.ordering:
            address = self.value(operands[0])
            self.define(
                instruction, load(graph, instruction.type, address, instruction.alignment, marks)
            )
        elif opcode == Op.STORE and not instruction.details.ordering:
            store(
                graph,
                self.value(operands[0]),
                self.value(operands[1]),
                instruction.alignment,
                marks,
            )
        elif instruction.is_call:
            return self._lower_call(instruction)
        elif instruction.is_terminator:
            self._lower_terminator(instruction)
        elif opcode == Op.PHI:
            if len(instruction.block.preds) == 1:
                self.define(instruction, self.value(operands[0]))
        elif opcode == Op.ALLOCA:
            if not stack.is_static(instruction):
                self.define(instruction, stack.lower_dynamic_alloca(self, instruction))
        elif opcode != Op.LANDINGPAD:
            self._lower_rare(instruction)
        return False

    def _lower_call(self, call: Instruction) -> bool:
        name = call.intrinsic
        custom: Declaration | None = None
        if self.graph.table.has_custom_names:
            from imugi.codegen.isel.lower.by_name import custom_instruction

            custom = custom_instruction(self, call)
        if call.callee.opcode == Op.INLINE_ASM:
            from imugi.codegen.isel.lower.inline_assembly import lower_inline_assembly

            lower_inline_assembly(self, call)
        elif name == "matched instruction":  # See matcher/calls.py.
            from imugi.codegen.isel.lower.matched import lower_matched

            lower_matched(self, call)
        elif name.startswith("eh.return"):
            intrinsics.lower_eh_return(self, call)
            return True
        elif name or custom is not None:
            if custom is None:
                intrinsics.lower_intrinsic(self, call, name)
            else:
                from imugi.codegen.isel.lower.by_name import lower_custom_call

                lower_custom_call(self, call, custom)
            if call.is_terminator:
                self.jump(call.block, call.blocks[0])
        elif call.opcode == Op.INVOKE:
            call_sites.lower_invoke(self, call)
        else:
            return call_sites.lower_call(self, call)
        return False

    def _lower_terminator(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode == Op.BR:
            control.lower_branch(self, instruction)
        elif opcode == Op.RET:
            control.lower_return(self, instruction)
        elif opcode == Op.SWITCH:
            from imugi.codegen.isel.lower.switches import lower_switch

            lower_switch(self, instruction)
        elif opcode == Op.UNREACHABLE:
            control.lower_unreachable(self)
        elif opcode == Op.INDIRECTBR:
            control.lower_indirect_branch(
                self, instruction, instruction is self.main_indirect_branch
            )
        elif opcode == Op.RESUME:
            call_sites.lower_resume(self, instruction)
        else:
            self._lower_rare(instruction)

    def _lower_rare(self, instruction: Instruction) -> None:
        from imugi.codegen.isel.lower import atomics

        opcode = instruction.opcode
        if opcode == Op.LOAD:
            self.define(instruction, atomics.lower_atomic_load(self, instruction))
        elif opcode == Op.STORE:
            atomics.lower_atomic_store(self, instruction)
        elif opcode == Op.FENCE:
            atomics.lower_fence(self, instruction)
        elif opcode == Op.CMPXCHG:
            self.define(instruction, atomics.lower_compare_exchange(self, instruction))
        elif opcode == Op.ATOMICRMW:
            self.define(instruction, atomics.lower_atomic_update(self, instruction))
        elif opcode == Op.VA_ARG:
            self.define(instruction, intrinsics.lower_va_arg(self, instruction))
        else:
            raise InputError(
                f"'{instruction.opcode_name}' is not supported: it is for Windows exceptions"
            )

    def _label_blocks(self) -> None:
        """Gives a place to each label that the main `indirectbr` did not."""
        function = self.graph.function
        placed = {block.address_label for block in function.blocks if block.address_label}
        for block in self.function.blocks:
            label = "" if block.address is None else self.graph.symbols.block_label(block.address)
            if label and label not in placed:
                made = self.blocks[block.id]
                if made is None:
                    function.lost_labels.append(label)
                else:
                    made.address_label = label
