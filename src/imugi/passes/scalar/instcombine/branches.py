"""The conditions of branches and switches. Edges stay as they are."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import (
    always_continues,
    is_removable,
    is_volatile,
    may_read_memory,
    may_write_memory,
)
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.worklist import Worklist
from imugi.rewrite.complements import inversion_cost, invert, is_logical, not_operand
from imugi.rewrite.draft import Draft

_MAX_SCAN: Final = 8
_MAX_USES: Final = 8


def _swap_outcomes(work: Worklist, user: Instruction) -> None:
    """Of a branch or a select whose condition is being inverted."""
    if user.opcode == Op.BR:
        user.blocks.reverse()
    else:
        user.set_operands([user.operands[0], user.operands[2], user.operands[1]])
    weights = user.get_metadata("prof")
    if weights is not None and len(weights.operands) >= 3:
        parts = weights.operands
        user.set_metadata("prof", MDNode([*parts[:-2], parts[-1], parts[-2]]))
    work.push(user)


def simplify_branch(work: Worklist, branch: Instruction) -> bool:
    if not branch.operands:
        return False
    condition = branch.operands[0]
    if isinstance(condition, ConstantInt):
        work.prune(branch, condition)
        return False
    if branch.blocks[0] is branch.blocks[1]:
        work.set_operand(branch, 0, FALSE)
        return True
    if not_operand(condition) is None and inversion_cost(condition) >= 0:
        return False
    draft = Draft(branch, work.facts)
    inverse = invert(draft, condition)
    work.commit(draft)
    work.set_operand(branch, 0, inverse)
    _swap_outcomes(work, branch)
    return True


def invert_for_all_users(work: Worklist, inst: Instruction) -> bool:
    """`~c` for a comparison whose other users can all do with the opposite one."""
    compare = not_operand(inst)
    if not isinstance(compare, Instruction) or not Is.COMPARISON[compare.opcode]:
        return False
    if compare.type is not I1 or compare.use_count > _MAX_USES:
        return False
    users = compare.users
    for user in users:
        is_choice = (
            user.opcode == Op.SELECT and compare not in user.operands[1:] and not is_logical(user)
        )
        if not (is_choice or user.opcode == Op.BR or not_operand(user) is compare):
            return False
    draft = Draft(compare, work.facts)
    opposite = draft.opposite(compare)
    work.commit(draft)
    for user in users:
        if user.opcode == Op.XOR:
            work.replace(user, opposite)
        else:
            work.set_operand(user, 0, opposite)
            _swap_outcomes(work, user)
    return True


def simplify_switch(work: Worklist, switch: Instruction) -> bool:
    """Switches on what lies behind an operation that loses nothing."""
    value = switch.operands[0]
    if isinstance(value, ConstantInt):
        work.prune(switch, value)
        return False
    opcode = value.opcode
    is_extension = opcode == Op.ZEXT or opcode == Op.SEXT
    if not is_extension and not (opcode in (Op.ADD, Op.XOR) and value.operands[1].opcode == Op.INT):
        return False
    source = value.operands[0]
    if source.opcode == Op.PHI and value.use_count > 1 and not is_extension:
        return False
    keys: list[Value] = []
    for key in switch.operands[1:]:
        assert isinstance(key, ConstantInt)
        other = value.operands[-1]
        if isinstance(other, ConstantInt):
            number = key.signed - other.signed if opcode == Op.ADD else key.signed ^ other.signed
            keys.append(const_int(source.type, number))
            continue
        narrow = const_int(source.type, key.signed)
        fits = narrow.signed == key.signed if opcode == Op.SEXT else narrow.unsigned == key.unsigned
        if not fits:
            return False
        keys.append(narrow)
    switch.set_operands([source, *keys])
    work.release([value])
    return True


def erase_before_unreachable(work: Worklist, end: Instruction) -> bool:
    previous = end.previous
    if previous is None or previous.is_pad or previous.use_count or not always_continues(previous):
        return False
    if is_volatile(previous):
        return False  # It may be there to cause a fault.
    work.erase(previous)
    return True


def _block_of_uses(inst: Instruction) -> Block | None:
    found: Block | None = None
    for user in inst.users_view():
        block = user.parent
        if user.opcode == Op.PHI:
            if inst.use_count > 1:
                return None
            block = user.blocks[user.find_operand(inst)]
        if block is inst.parent or (found is not None and block is not found):
            return None
        found = block
    return found


def sink(work: Worklist, inst: Instruction) -> bool:
    """Into the one successor that uses it, so that other paths do not compute it."""
    home = inst.block
    if inst.use_count > _MAX_USES or len(home.succs) < 2:
        return False
    target = _block_of_uses(inst)
    if target is None or work.rank[target.id] < 0 or not is_removable(inst):
        return False
    is_next = len(target.preds) == 1 and target.preds[0] is home
    if inst.opcode == Op.CALL and (
        not inst.intrinsic or may_write_memory(inst) or inst.has_attribute("convergent")
    ):
        return False
    if may_read_memory(inst):
        if not is_next or not _is_last_access(inst):
            return False
    elif not is_next and target.succs:
        return False
    place = target.insertion_point
    if place is None or (inst.opcode == Op.CALL and target.first_non_phi.is_pad):
        return False
    inst.move_before(place)
    for operand in inst.operands:
        work.push(operand)
    return True


def _is_last_access(load: Instruction) -> bool:
    following = load.next
    for _ in range(_MAX_SCAN):
        if following is None:
            return True
        if may_write_memory(following):
            break
        following = following.next
    return False
