"""Moves what all paths do first above their branch, and what they do last below their join."""

from typing import Final

from imugi.analysis.memory.effects import has_side_effects
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import TOKEN
from imugi.transform.cfg import jump_target, split_predecessors
from imugi.transform.motion import is_identical, is_same_operation, keep_common_claims

_MAX_PATHS: Final = 64


def _is_movable(instruction: Instruction) -> bool:
    if instruction.is_terminator or instruction.is_pad or instruction.type is TOKEN:
        return False
    if instruction.opcode == Op.CALL:
        return not (
            instruction.flags & Flag.MUSTTAIL
            or instruction.has_attribute("nomerge")
            or instruction.has_attribute("convergent")
            or instruction.details.bundles
            or instruction.callee.opcode == Op.INLINE_ASM
            or instruction.intrinsic.startswith("experimental.")
        )
    return instruction.opcode != Op.PHI and instruction.opcode != Op.ALLOCA


def hoist_common(block: Block) -> bool:
    branch = block.terminator
    for successor in branch.blocks:
        if len(successor.preds) != 1 or successor is block:
            return False
    edits = block.function.edits
    while True:
        row = [successor.first_non_phi for successor in branch.blocks]
        kept = row.pop()
        if not _is_movable(kept) or not all(is_identical(kept, each) for each in row):
            return block.function.edits != edits
        kept.move_before(branch)
        if branch.location is not None and has_side_effects(kept):
            branch.mark_moved()  # At its line, memory would be ahead of the source.
        for each in row:
            keep_common_claims(kept, each)
            each.replace_and_erase(kept)


def sink_common(block: Block) -> bool:
    """Sinks the last instruction of each predecessor, if that needs at most one new phi."""
    preds = block.preds
    if len(preds) > _MAX_PATHS or block.first_non_phi.is_pad:
        return False
    row: list[Instruction] = []
    for source in preds:
        last = source.terminator.previous
        if last is not None and jump_target(source) is block and _is_movable(last):
            if not row or is_same_operation(row[0], last):
                row.append(last)
    is_partial = len(row) < len(preds)
    if len(row) < 2 or (is_partial and not block.function.has_attribute("optsize")):
        return False
    varying = _varying_operands(row)
    if len(varying) > 1 or not all([_can_vary(row, index) for index in varying]):
        return False
    if not _have_one_user(row, block):
        return False
    if is_partial:
        if not has_side_effects(row[0]):
            return False
        block = split_predecessors(block, [each.block for each in row])
    _sink(row, varying, block)
    return True


def _varying_operands(row: list[Instruction]) -> list[int]:
    operands = row[0].operands
    return [
        index
        for index in range(len(operands))
        if any(each.operands[index] is not operands[index] for each in row)
    ]


def _can_vary(row: list[Instruction], index: int) -> bool:
    """Does the operand come in a register anyway? Constants and addresses often do not."""
    first = row[0]
    type = first.operands[index].type
    if type is TOKEN or any([each.operands[index].type is not type for each in row]):
        return False
    if first.opcode == Op.CALL:
        callee = first.called_function
        return (
            index < first.argument_count
            and not first.intrinsic
            and (callee is None or not callee.attributes.parameter(index).has("swifterror"))
            and not any([each.operands[index].opcode == Op.ALLOCA for each in row])
        )
    if first.opcode == Op.STORE:
        return index == 0
    if any([each.operands[index].is_constant for each in row]):
        return False
    return Is.BINARY[first.opcode] or Is.CAST[first.opcode]


def _have_one_user(row: list[Instruction], block: Block) -> bool:
    """Are they all unused, or all inputs of one phi and nothing else?"""
    if row[0].use_count == 0:
        return all([each.use_count == 0 for each in row])
    phi = row[0].users_view()[0]
    if phi.opcode != Op.PHI or phi.parent is not block:
        return False
    return all([each.use_count == 1 and phi.incoming(each.block) is each for each in row])


def _sink(row: list[Instruction], varying: list[int], block: Block) -> None:
    made = row[0].clone()
    made.mark_moved()
    for index in varying:
        phi = Builder(block).phi(made.operands[index].type)
        for each in row:
            phi.add_incoming(each.operands[index], each.block)
        made.set_operand(index, phi)
    made.insert_before(block.first_non_phi)
    if row[0].use_count:
        row[0].users_view()[0].replace_and_erase(made)
    for each in row:
        if each.location is not None and has_side_effects(each):
            each.block.terminator.mark_moved()  # At its line, memory would be behind the source.
        keep_common_claims(made, each)
        each.erase()
