"""Arithmetic that reports its overflow, such as `llvm.sadd.with.overflow`.

Past a branch that found no overflow, its result is that of an `add nsw`, and so on.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.conditions import DomConditions, conjuncts
from imugi.analysis.bits.place import Place, place_of_use
from imugi.analysis.bits.reasons import Reason
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value

_MAX_USES: Final = 32
_OPERATIONS: Final = {
    f"{sign}{name}.with.overflow": (opcode, flag)
    for sign, flag in (("u", Flag.NUW), ("s", Flag.NSW))
    for name, opcode in (("add", Op.ADD), ("sub", Op.SUB), ("mul", Op.MUL))
}


@final
class Arithmetic:
    """A binary operation on integers, however it is written."""

    def __init__(self, opcode: int, flags: int, left: Value, right: Value) -> None:
        self.opcode = opcode
        self.flags = flags
        self.left = left
        self.right = right


def reporting_arithmetic(extract: Value) -> Arithmetic | None:
    """What an `extractvalue` takes a part of. `flags` has the one that says it did not overflow."""
    if extract.opcode != Op.EXTRACTVALUE:
        return None
    call = extract.operands[0]
    if not isinstance(call, Instruction) or call.intrinsic not in _OPERATIONS:
        return None
    opcode, flag = _OPERATIONS[call.intrinsic]
    return Arithmetic(opcode, flag, call.operands[0], call.operands[1])


def is_overflow_bit(extract: Instruction) -> bool:
    return extract.details.indices[0] == 1


def overflow_tested(bit: Value) -> Arithmetic | None:
    """The arithmetic whose overflow bit this is."""
    found = reporting_arithmetic(bit)
    return (
        found
        if found is not None and isinstance(bit, Instruction) and is_overflow_bit(bit)
        else None
    )


def arithmetic_of(value: Instruction) -> Arithmetic | None:
    """A result that is used only past the check of its overflow bit counts as having the flag."""
    if Is.INTEGER_BINARY[value.opcode]:
        return Arithmetic(value.opcode, value.flags, value.operands[0], value.operands[1])
    found = reporting_arithmetic(value)
    if found is None or is_overflow_bit(value):
        return None
    if not _is_always_checked(value):
        found.flags = 0
    return found


def passed_check(result: Instruction, place: Place, tree: DominatorTree) -> Reason | None:
    """The edge on every way to the place that shows that the result did not overflow."""
    call = result.operands[0]
    block = place.block
    if block is None or result.parent is None or call.use_count > _MAX_USES:
        return None
    function = block.function
    for bit in call.users_view():
        if bit.opcode != Op.EXTRACTVALUE or not is_overflow_bit(bit):
            continue
        for branch in DomConditions.of(function).branches_near(bit, block) or []:
            if branch.opcode != Op.BR or branch.blocks[0] is branch.blocks[1]:
                continue
            for outcome in (False, True):
                target = branch.blocks[0 if outcome else 1]
                is_taken = place.follows(branch.block, target, tree)
                if is_taken and (bit, False) in conjuncts(branch.operands[0], outcome):
                    return Reason(result, branch, target, outcome)
    return None


def _is_always_checked(result: Instruction) -> bool:
    if not 0 < result.use_count <= _MAX_USES:
        return False
    tree = DominatorTree.of(result.function)
    for user in result.users_view():
        for index, operand in enumerate(user.operands):
            if operand is result and passed_check(result, place_of_use(user, index), tree) is None:
                return False
    return True
