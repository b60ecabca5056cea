"""Paths that cannot be taken, and unwinding that cannot happen or does nothing."""

from imugi.analysis.memory.effects import always_continues, is_lifetime_marker, is_volatile
from imugi.analysis.memory.pointers import is_null_valid
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, const_poison, is_undefined
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import TOKEN
from imugi.ir.value import Value
from imugi.transform.cfg import (
    distinct_blocks,
    invoke_to_call,
    jump_target,
    make_unreachable,
    replace_with_jump,
    split_edge,
)
from imugi.transform.dead_code import erase_with_operands


def cut_dead_ends(function: Function) -> None:
    """Ends each block at its first instruction that is undefined or never returns."""
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            opcode = instruction.opcode
            if opcode == Op.STORE:
                if instruction.is_simple and _is_nowhere(instruction.operands[1], function):
                    make_unreachable(instruction)
            elif opcode == Op.CALL:
                _check_call(instruction, function)
            elif opcode == Op.INVOKE:
                _check_invoke(instruction, function)
            instruction = instruction.next


def _is_nowhere(pointer: Value, function: Function) -> bool:
    if pointer.opcode == Op.NULL:
        return not is_null_valid(function, pointer.type)
    return is_undefined(pointer)


def _check_call(call: Instruction, function: Function) -> None:
    following = call.next
    if following is None or call.flags & Flag.MUSTTAIL:
        return
    if _is_nowhere(call.callee, function) or (
        call.operands[0] is FALSE and call.intrinsic == "assume"
    ):
        make_unreachable(call)
    elif following.opcode != Op.UNREACHABLE and call.has_attribute("noreturn"):
        make_unreachable(following)


def _check_invoke(invoke: Instruction, function: Function) -> None:
    # Only landing pads: with funclets, a fault may unwind from a callee that cannot throw.
    if invoke.has_attribute("nounwind") and invoke.blocks[1].first_non_phi.opcode == Op.LANDINGPAD:
        _check_call(invoke_to_call(invoke), function)
    elif (
        invoke.has_attribute("noreturn") and invoke.blocks[0].first_non_phi.opcode != Op.UNREACHABLE
    ):
        make_unreachable(split_edge(invoke.block, invoke.blocks[0]).terminator)


def fold_unreachable(block: Block) -> bool:
    """Erases what must lead to an `unreachable`, and then the edges that do."""
    end = block.terminator
    edits = block.function.edits
    while True:
        last = end.previous
        if last is None or last.is_pad or last.type is TOKEN or not always_continues(last):
            break
        if not last.is_simple or is_volatile(last):
            break
        if last.use_count:
            last.replace_all_uses_with(const_poison(last.type))
        erase_with_operands(last)
    if block.first is end:
        for source in distinct_blocks(block.preds):
            if source.terminator.opcode == Op.BR:  # A switch drops all its dead cases at once.
                _drop_edges(source.terminator, block)
    return block.function.edits != edits


def _drop_edges(branch: Instruction, dead: Block) -> None:
    other = branch.blocks[-1] if branch.blocks[0] is dead else branch.blocks[0]
    if other is dead:
        make_unreachable(branch)
    else:
        replace_with_jump(branch, other)


def fold_resume(block: Block) -> bool:
    """Makes calls of the invokes whose landing pad does nothing but unwind further."""
    resume = block.terminator
    thrown = resume.operands[0]
    if not isinstance(thrown, Instruction) or thrown.parent is not block:
        return False
    pads: list[Instruction] = []
    if thrown.opcode == Op.LANDINGPAD:
        pads.append(thrown)
    elif thrown.opcode == Op.PHI and _only_ends_lifetimes(block.first_non_phi):
        for index in range(len(thrown.operands)):
            value = thrown.operands[index]
            source = thrown.blocks[index]
            if value is source.first_non_phi and jump_target(source) is block:
                pads.append(source.first_non_phi)
    edits = block.function.edits
    for pad in pads:
        if pad.opcode == Op.LANDINGPAD and not pad.operands and _only_ends_lifetimes(pad.next):
            for source in pad.block.predecessors:
                invoke_to_call(source.terminator)
    return block.function.edits != edits


def _only_ends_lifetimes(start: Instruction | None) -> bool:
    while start is not None and is_lifetime_marker(start):
        start = start.next
    return start is not None and start.is_terminator
