"""Exception handling: landing pads, funclets, and the edges that reach them."""

from __future__ import annotations

from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import TOKEN, Kind
from imugi.ir.verify.invalid import Invalid, require


def unwind_target(terminator: Instruction) -> Block | None:
    opcode = terminator.opcode
    if (
        opcode == Op.INVOKE
        or opcode == Op.CLEANUPRET
        or (opcode == Op.CATCHSWITCH and terminator.predicate)
    ):
        return terminator.blocks[-1] if terminator.blocks else None
    return None


def check_exception_handling(i: Instruction, block: Block) -> None:
    """For an invoke, a pad, or a way out of a pad."""
    opcode = i.opcode
    if opcode != Op.INVOKE and block.function.personality is None:
        raise Invalid(f"'{i.opcode_name}' needs a function with a personality")
    if i.is_pad:
        _check_pad(i, block)
    if opcode == Op.INVOKE:
        require(len(i.blocks) == 2, "an invoke needs two targets")
    elif opcode == Op.LANDINGPAD:
        require(bool(i.operands) or i.flags & Flag.CLEANUP != 0, "expected 'cleanup' or a clause")
        for clause in i.operands:
            fits = clause.is_constant and (clause.type.is_pointer or clause.type.kind == Kind.ARRAY)
            require(fits, "a clause must be a constant pointer, or an array to filter")
    elif opcode != Op.RESUME:
        _check_funclet(i)
    target = unwind_target(i)
    if target is not None:
        pad = target.first_non_phi
        fits = pad.is_pad and (opcode == Op.INVOKE or pad.opcode != Op.LANDINGPAD)
        require(fits, "this must unwind to a block that starts with a suitable pad")


def _check_pad(pad: Instruction, block: Block) -> None:
    require(block.first_non_phi is pad, "a pad must come first in its block, after the phis")
    require(block.previous is not None, "the entry block cannot be a pad")
    for source in block.preds:
        last = source.terminator
        if pad.opcode == Op.CATCHPAD:
            fits = last is pad.operands[0] and unwind_target(last) is not block
        else:
            fits = unwind_target(last) is block and last.blocks.count(block) == 1
        require(fits, "only unwinding may lead to this pad")


def _check_funclet(i: Instruction) -> None:
    opcode = i.opcode
    parent = i.operands[0]
    if opcode == Op.CLEANUPRET:
        require(parent.opcode == Op.CLEANUPPAD and len(i.blocks) < 2, "expected a cleanuppad")
    elif opcode == Op.CATCHRET:
        require(parent.opcode == Op.CATCHPAD and len(i.blocks) == 1, "expected a catchpad")
    elif opcode == Op.CATCHPAD:
        require(parent.opcode == Op.CATCHSWITCH, "a catchpad must be within a catchswitch")
    else:
        is_none = parent.opcode == Op.NULL and parent.type is TOKEN
        require(is_none or Is.FUNCLET_PAD[parent.opcode], "the parent must be a pad or 'none'")
    if opcode == Op.CATCHSWITCH:
        handlers = i.blocks[: len(i.blocks) - i.predicate]
        fits = bool(handlers) and all(each.first_non_phi.opcode == Op.CATCHPAD for each in handlers)
        require(fits, "a catchswitch needs handlers that start with a catchpad")
