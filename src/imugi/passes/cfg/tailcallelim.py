"""Marks calls that need nothing of their caller's frame `tail`, and makes loops of self-recursion.

A recursive call whose result is returned becomes a jump to the top, with phis for the arguments.
One operation may stand between the call and the return if it is associative and commutative, as
in `n * f(n - 1)`: its other operands are then gathered in an accumulator on the way down.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import IDENTITIES
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.memory.captures import is_captured
from imugi.analysis.memory.effects import is_lifetime_marker, is_memory_intrinsic, is_speculatable
from imugi.analysis.memory.pointers import is_in_frame, is_static_alloca
from imugi.analysis.symbol_traits import is_opaque
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import const_ints, const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import TOKEN
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import remove_unreachable_blocks, split_block
from imugi.transform.debug_variables import forget_value

_ELIMINATED: Final = Statistic("tailcallelim", "Recursive calls made jumps")
_FRAME_INTRINSICS: Final = ("va_start", "frameaddress", "stacksave", "localescape", "eh.dwarf.cfa")


@function_pass("tailcallelim", "Marks tail calls, and turns tail recursion into loops.")
def eliminate_tail_calls(function: Function) -> None:
    if function.attributes.function.string("disable-tail-calls") == "true":
        return
    if not function.may_hold(Op.CALL):
        return
    calls: list[Instruction] = []
    frame: list[Value] = [each for each in function.arguments if is_in_frame(each)]
    may_loop = not frame and not function.value_type.variadic
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            if instruction.opcode == Op.ALLOCA:
                frame.append(instruction)
                may_loop = may_loop and is_static_alloca(instruction)
            elif instruction.is_call:
                name = instruction.intrinsic
                if instruction.has_attribute("returns_twice") or name in _FRAME_INTRINSICS:
                    return
                may_loop = may_loop and not instruction.flags & Flag.MUSTTAIL
                if instruction.opcode == Op.CALL and not name:
                    calls.append(instruction)
            instruction = instruction.next
    if calls:
        _mark_tail_calls(calls, frame)
    if may_loop and not is_opaque(function):
        found = [_recognise(call) for call in calls if call.called_function is function]
        _make_loop(function, [each for each in found if each is not None])


def _mark_tail_calls(calls: list[Instruction], frame: list[Value]) -> None:
    """A call may reach the frame if it is given a pointer into it, or runs after one got out."""
    sees_frame = set(_users_of_addresses(frame))
    captured = [slot for slot in frame if is_captured(slot)]
    leaks = [user for user in _users_of_addresses(captured) if _may_leak(user)]
    exposed = _blocks_after(leaks)
    first_leaks: dict[Block, Instruction] = {}
    for leak in leaks:
        if leak.block not in first_leaks or leak.comes_before(first_leaks[leak.block]):
            first_leaks[leak.block] = leak
    for call in calls:
        if call.flags & (Flag.MUSTTAIL | Flag.NOTAIL) or call.details.bundles:
            continue
        first = first_leaks.get(call.block)
        if call not in sees_frame and call.block not in exposed:
            if first is None or call.comes_before(first):
                call.set_flags(call.flags | Flag.TAIL)


def _users_of_addresses(slots: list[Value]) -> list[Instruction]:
    """All that use one, or a value that is computed from one."""
    found: list[Instruction] = []
    seen: set[Instruction] = set()
    pending = slots.copy()
    while pending:
        for user in pending.pop().users_view():
            if user not in seen:
                seen.add(user)
                found.append(user)
                if user.opcode != Op.LOAD and user.opcode != Op.ICMP:
                    pending.append(user)
    return found


def _may_leak(user: Instruction) -> bool:
    if user.opcode == Op.LOAD or user.opcode == Op.GETELEMENTPTR:
        return False
    return not is_lifetime_marker(user) and not is_memory_intrinsic(user)


def _blocks_after(instructions: list[Instruction]) -> set[Block]:
    reached: set[Block] = set()
    pending = list({instruction.block: None for instruction in instructions})
    while pending:
        for successor in pending.pop().succs:
            if successor not in reached:
                reached.add(successor)
                pending.append(successor)
    return reached


@final
class _Recursion:
    """A recursive call that ends its path, but for what can go before it and an accumulation."""

    def __init__(self, call: Instruction) -> None:
        self.call = call
        self.accumulation: Instruction | None = None


def _recognise(call: Instruction) -> _Recursion | None:
    if not call.flags & Flag.TAIL or call.details.bundles or TOKEN in call.subtype.fields:
        return None
    found = _Recursion(call)
    result = call
    instruction = call.next
    while instruction is not None and not instruction.is_terminator:
        if result in instruction.operands or call in instruction.operands:
            if result is not call or call.use_count > 1 or instruction.opcode not in IDENTITIES:
                return None
            result = found.accumulation = instruction
        elif instruction.opcode == Op.LOAD or not (
            is_speculatable(instruction) or is_lifetime_marker(instruction)
        ):
            return None
        instruction = instruction.next
    ret = _return_after(call.block)
    if ret is None:
        return None
    if not ret.operands:
        return found
    value = ret.operands[0]
    if isinstance(value, Instruction) and value.opcode == Op.PHI and value.block is ret.block:
        value = value.incoming(call.block) if ret.block is not call.block else value
    return found if value is result else None


def _return_after(block: Block) -> Instruction | None:
    """The block's `ret`, or the one that it jumps straight to."""
    last = block.terminator
    if last.opcode == Op.BR and not last.operands:
        last = last.blocks[0].first_non_phi
        while last.next is not None and is_lifetime_marker(last):
            last = last.next
    return last if last.opcode == Op.RET else None


def _make_loop(function: Function, recursions: list[_Recursion]) -> None:
    opcodes = [each.accumulation.opcode for each in recursions if each.accumulation is not None]
    recursions = [
        each
        for each in recursions
        if each.accumulation is None or each.accumulation.opcode == opcodes[0]
    ]
    if not recursions:
        return
    _ELIMINATED.add(len(recursions))
    entry = function.entry
    header = _split_off_allocas(entry)
    phis: list[Instruction] = []
    for argument in function.arguments:
        phis.append(Builder(header).phi(argument.type))
        argument.replace_all_uses_with(phis[-1])
        phis[-1].add_incoming(argument, entry)
        # What held of one call's argument need not hold of all that the loop passes through.
        kept = argument.attributes.without(["noalias"])
        function.attributes = function.attributes.with_parameter(argument.index, kept)
    total: Instruction | None = None
    if opcodes:
        total = Builder(header).phi(function.return_type)
        total.add_incoming(const_ints(total.type, IDENTITIES[opcodes[0]]), entry)
    for recursion in recursions:
        _jump_to_top(recursion, header, phis, total)
    remove_unreachable_blocks(function)
    for block in function.blocks:
        ret = block.terminator
        if total is not None and ret.opcode == Op.RET:
            ret.set_operand(0, Builder(ret).binary(opcodes[0], total, ret.operands[0]))
    for phi in phis:
        same = simplify_instruction(phi) if phi.parent is not None else None
        if same is not None:
            phi.replace_and_erase(same)


def _split_off_allocas(entry: Block) -> Block:
    start = next(each for each in entry.instructions if each.opcode != Op.ALLOCA)
    header = split_block(start, "tailrecurse")
    for instruction in header.instructions:
        if instruction.opcode == Op.ALLOCA:
            instruction.move_before(entry.terminator)
    return header


def _jump_to_top(
    recursion: _Recursion, header: Block, phis: list[Instruction], total: Instruction | None
) -> None:
    call = recursion.call
    block = call.block
    for phi, argument in zip(phis, call.arguments, strict=True):
        phi.add_incoming(argument, block)
    accumulation = recursion.accumulation
    if total is not None and accumulation is not None:
        forget_value(accumulation)
        accumulation.replace_operand(call, total)
        accumulation.set_flags(0)
    if total is not None:
        total.add_incoming(accumulation or total, block)
    old = block.terminator
    for successor in old.blocks:
        successor.remove_incoming(block)
    Builder(old).jump(header)
    old.erase()
    call.replace_and_erase(const_poison(call.type))
