"""Puts a copy of the callee's body in the place of a call.

Blocks are copied as control reaches them from the entry, folding on the way, so what the arguments
make dead is never built. A block's dominators are reached before it, so every operand has its copy
by then, apart from those of phis, which are filled in last. The callee's entry goes straight into
the call's block, and so does each block that only a jump from it leads to: code without branches
needs no new block at all.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.simplify import simplify_with
from imugi.analysis.memory.pointers import is_static_alloca
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, const_int, const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import VOID, pointer_type
from imugi.ir.value import Value
from imugi.passes.ipo.inline.legality import CalleeSummary, merge_attributes
from imugi.passes.ipo.inline.locations import Relocator
from imugi.passes.ipo.inline.strict_floats import constrain
from imugi.passes.ipo.inline.unwinding import Handler
from imugi.transform.cfg import split_block, successor_for
from imugi.transform.clone import SCOPE_DECLARATION, Cloner, drop_alias_scopes

_LONG_TAIL: Final = 256


def inline_call(call: Instruction, callee: Function) -> list[tuple[Instruction, Block]]:
    """Inlines a call for which `find_obstacle` finds nothing.

    Returns the calls that are new, each with the callee's block that it came from.
    """
    caller = call.function
    merge_attributes(caller, callee)
    if CalleeSummary.of(callee).exception_type is not None:
        caller.personality = callee.personality
    handler = None if call.opcode == Op.CALL else Handler(call)
    expansion = _Expansion(call if handler is None else handler.call, callee)
    invokes = {} if handler is None else handler.adopt(expansion.made)
    if caller.has_attribute("strictfp") and not callee.has_attribute("strictfp"):
        constrain([invokes.get(each, each) for each in expansion.made])
    calls = [(invokes.get(each, each), origin) for each, origin in expansion.calls]
    return [(each, origin) for each, origin in calls if each.parent is not None]


@final
class _Expansion:
    def __init__(self, call: Instruction, callee: Function) -> None:
        self.made: list[Instruction] = []
        self.calls: list[tuple[Instruction, Block]] = []
        self._call = call
        self._caller = call.function
        self._layout = callee.module.layout
        self._cloner = Cloner(across_functions=True)
        self._relocator = Relocator(call, callee)
        self._keeps_tail = bool(call.flags & (Flag.TAIL | Flag.MUSTTAIL))
        # The inlined code then ends the caller, so nothing needs undoing after it.
        self._ends_caller = call.flags & Flag.MUSTTAIL != 0
        self._slots: list[Instruction] = []  # Allocas that live as long as the inlined code runs.
        self._stack: Instruction | None = None
        self._records = call.debug_records or []  # Those that wait for the next instruction.
        call.debug_records = None
        self._pending: list[Block] = []
        self._ends: dict[Block, Block] = {}  # For a callee's block, the one that ends as it does.
        self._phis: list[Instruction] = []
        self._returns: list[Instruction] = []
        self._bind_arguments(callee)
        if CalleeSummary.of(callee).has_dynamic_alloca and not self._ends_caller:
            pointer = pointer_type(self._layout.alloca_address_space)
            self._stack = Builder(call).intrinsic("stacksave", [pointer], pointer, [])
        self._copy_body(callee)
        call.erase()

    def _bind_arguments(self, callee: Function) -> None:
        call = self._call
        for parameter in callee.arguments:
            argument = call.operands[parameter.index]
            attributes = call.parameter_attributes(parameter.index, "byval")
            type = attributes.type_of("byval")
            if type is not None and parameter.use_count:
                alignment = max(attributes.number("align"), parameter.attributes.number("align"))
                alignment = max(alignment, self._layout.preferred_alignment(type))
                slot = Builder(self._caller.entry.first_non_phi).alloca(type, alignment)
                slot.location = None
                self._begin_lifetime(slot)
                size = const_int(self._layout.index_type(slot.type), self._layout.size_of(type))
                overloads = [slot.type, argument.type, size.type]
                Builder(call).intrinsic("memcpy", overloads, VOID, [slot, argument, size, FALSE])
                self._keeps_tail = False
                argument = slot
            self._cloner.values[parameter] = argument

    def _begin_lifetime(self, slot: Instruction) -> None:
        if self._ends_caller:
            return
        self._slots.append(slot)
        Builder(self._call).intrinsic("lifetime.start", [slot.type], VOID, [slot])

    def _copy_body(self, callee: Function) -> None:
        call = self._call
        home = call.block
        last = self._copy_run(callee.entry, home, call)
        if last.opcode == Op.RET:
            self._keep_records(last)
            call.debug_records = self._records or None
            self._leave(call)
            if last.operands:
                self._set_result(self._cloner.value(last.operands[0]))
            return
        rest = _split_before(call)
        home.terminator.erase()
        self._copy_terminator(last, home)
        while self._pending:
            original = self._pending.pop()
            copy = self._cloner.blocks[original]
            self._copy_terminator(self._copy_run(original, copy, None), copy)
        for block in callee.blocks:
            placed = self._cloner.blocks.get(block)
            if placed is not None:
                self._caller.place_block(placed, rest.previous)
        self._fill_phis()
        self._join_returns(rest)

    def _copy_run(self, original: Block, into: Block, before: Instruction | None) -> Instruction:
        """Copies a block and those that simply follow it, up to the terminator that it returns."""
        instruction = original.first
        while True:
            assert instruction is not None
            if not instruction.is_terminator:
                self._copy(instruction, into, before)
                instruction = instruction.next
                continue
            target = self._sole_target(instruction)
            if target is None or len(target.preds) > 1:
                return instruction
            self._keep_records(instruction)
            for phi in target.phis:
                self._cloner.values[phi] = self._cloner.value(phi.operands[0])
            instruction = target.first_non_phi

    def _sole_target(self, terminator: Instruction) -> Block | None:
        if terminator.opcode != Op.BR and terminator.opcode != Op.SWITCH:
            return None
        if terminator.operands:
            return successor_for(terminator, self._cloner.value(terminator.operands[0]))
        return terminator.blocks[0]

    def _copy(self, original: Instruction, into: Block, before: Instruction | None) -> None:
        cloner = self._cloner
        self._keep_records(original)
        if original.opcode == Op.PHI:
            self._phis.append(original)
            phi = original.clone([])
            phi.blocks = []
            self._insert(original, phi, into, before)
            return
        if original.opcode == Op.CALL and original.intrinsic == SCOPE_DECLARATION:
            return
        operands = [cloner.value(operand) for operand in original.operands]
        result = simplify_with(original, operands, self._layout)
        if result is not None:
            cloner.values[original] = result
        elif is_static_alloca(original):
            slot = original.clone(operands)
            cloner.values[original] = slot
            self._relocator.relocate(slot)
            slot.location = None
            slot.insert_before(self._caller.entry.first_non_phi)
            if not any(user.intrinsic == "lifetime.start" for user in original.users_view()):
                if not original.flags & Flag.SWIFTERROR:
                    self._begin_lifetime(slot)
        else:
            self._insert(original, original.clone(operands), into, before)

    def _insert(
        self, original: Instruction, made: Instruction, into: Block, before: Instruction | None
    ) -> None:
        if self._records and made.opcode != Op.PHI and not made.is_pad:
            made.debug_records = self._records
            self._records = []
        if made.flags & Flag.MUSTTAIL and not self._ends_caller:
            made.flags = made.flags & ~Flag.MUSTTAIL | Flag.TAIL
        if made.opcode == Op.CALL and not self._keeps_tail:
            made.flags &= ~Flag.TAIL  # Its arguments may now point into its caller's frame.
        drop_alias_scopes(made)
        self._relocator.relocate(made)
        into.link(made, before)
        self._cloner.values[original] = made
        self.made.append(made)
        if made.is_call:
            self.calls.append((made, original.block))

    def _keep_records(self, original: Instruction) -> None:
        if original.debug_records is not None:
            records = self._cloner.clone_records(original.debug_records)
            self._records += self._relocator.relocate_records(records)

    def _copy_terminator(self, original: Instruction, into: Block) -> None:
        self._keep_records(original)
        target = self._sole_target(original)
        if target is not None and original.operands:
            made = Instruction(Op.BR, VOID, [], [target])
            made.location = original.location
        else:
            made = original.clone([self._cloner.value(operand) for operand in original.operands])
        made.blocks = [self._reach(block) for block in made.blocks]
        self._insert(original, made, into, None)
        self._ends[original.block] = into
        follows_musttail = made.previous is not None and made.previous.flags & Flag.MUSTTAIL != 0
        if made.opcode == Op.RET and not follows_musttail:
            self._returns.append(made)

    def _reach(self, original: Block) -> Block:
        copy = self._cloner.blocks.get(original)
        if copy is None:
            copy = self._cloner.blocks[original] = self._caller.add_block()
            self._pending.append(original)
        return copy

    def _fill_phis(self) -> None:
        cloner = self._cloner
        for original in self._phis:
            phi = cloner.values[original]
            assert isinstance(phi, Instruction)
            inputs: dict[Block, Value] = {}
            for index in range(len(original.operands)):
                end = self._ends.get(original.blocks[index])
                if end is not None:
                    inputs[end] = cloner.value(original.operands[index])
            for source in phi.block.preds:
                phi.add_incoming(inputs[source], source)

    def _join_returns(self, rest: Block) -> None:
        call = self._call
        if call.use_count and len(self._returns) > 1:
            phi = Builder(rest).phi(call.type)
            for ret in self._returns:
                phi.add_incoming(ret.operands[0], ret.block)
            self._set_result(phi)
        elif call.type is not VOID:
            returns = self._returns
            self._set_result(returns[0].operands[0] if len(returns) == 1 else call)
        for ret in self._returns:
            Builder(ret).jump(rest)
            ret.erase()
        self._leave(call)

    def _set_result(self, result: Value) -> None:
        call = self._call
        call.replace_all_uses_with(const_poison(call.type) if result is call else result)

    def _leave(self, place: Instruction) -> None:
        builder = Builder(place)
        for slot in self._slots:
            builder.intrinsic("lifetime.end", [slot.type], VOID, [slot])
        if self._stack is not None:
            builder.intrinsic("stackrestore", [self._stack.type], VOID, [self._stack])


def _split_before(call: Instruction) -> Block:
    """Splits the call's block, keeping static allocas in the entry."""
    tail: list[Instruction] = []
    instruction = call.next
    while instruction is not None:
        if is_static_alloca(instruction):
            following = instruction.next
            instruction.move_before(call)
            instruction = following
        else:
            tail.append(instruction)
            instruction = instruction.next
    # Cutting a long tail up now spares each later call in it from moving all the rest.
    for index in range(len(tail) - _LONG_TAIL, 0, -_LONG_TAIL):
        split_block(tail[index])
    return split_block(call)
