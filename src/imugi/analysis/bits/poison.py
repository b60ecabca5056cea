"""Which instructions can make poison, and which values are sure to be neither poison nor undef."""

from __future__ import annotations

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.integer_operations import FLAGGED_INTRINSICS
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Argument
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.value import Value

_MAX_DEPTH: Final = 5
_MAX_FAN: Final = 4
_MAX_FLOW: Final = 3
_MAX_SOURCES: Final = 48
_MAX_USERS: Final = 24
_POISON_METADATA: Final = ("range", "nonnull", "align")
_POISON_ATTRIBUTES: Final = ("range", "nonnull", "align", "nofpclass")
# These give a defined result for all defined operands.
_TOTAL_INTRINSICS: Final = frozenset(
    "umin umax smin smax ctpop bswap bitreverse fshl fshr ucmp scmp "
    "uadd.sat usub.sat sadd.sat ssub.sat uadd.with.overflow usub.with.overflow "
    "umul.with.overflow sadd.with.overflow ssub.with.overflow smul.with.overflow "
    "fabs copysign sqrt fma fmuladd floor ceil trunc rint round minnum maxnum ptrmask".split()
)


def has_poison_sources(instruction: Instruction) -> bool:
    """Has it a flag, metadata or attribute whose violation gives poison?"""
    if instruction.flags & Flag.MAKES_POISON:
        return True
    for kind in _POISON_METADATA:
        if instruction.get_metadata(kind) is not None:
            return True
    if instruction.is_call:
        attributes = instruction.attributes
        for each in [attributes.result, *attributes.parameters]:
            if each.without(_POISON_ATTRIBUTES) is not each:
                return True
    return False


def drop_poison_sources(instruction: Instruction) -> None:
    """Drops the flags, metadata and attributes whose violation gives poison."""
    if not has_poison_sources(instruction):
        return
    instruction.set_flags(instruction.flags & ~Flag.MAKES_POISON)
    for kind in _POISON_METADATA:
        instruction.set_metadata(kind, None)
    if instruction.is_call:
        attributes = instruction.attributes
        attributes = attributes.with_result(attributes.result.without(_POISON_ATTRIBUTES))
        for index, each in enumerate(attributes.parameters):
            attributes = attributes.with_parameter(index, each.without(_POISON_ATTRIBUTES))
        instruction.attributes = attributes
        instruction.count_edit()


def can_create_poison(instruction: Instruction, consider_flags: bool = True) -> bool:
    """May the result be poison or undef though no operand is?

    Without `consider_flags`, the answer is for after `drop_poison_sources`.
    """
    if consider_flags and has_poison_sources(instruction):
        return True
    opcode = instruction.opcode
    operands = instruction.operands
    if Is.SHIFT[opcode]:
        return not _is_below(operands[1], instruction.type.scalar.width)
    if opcode == Op.EXTRACTELEMENT or opcode == Op.INSERTELEMENT:
        return not _is_below(operands[-1], operands[0].type.count)
    if opcode == Op.SHUFFLEVECTOR:
        return not _is_defined(operands[2], True, 0)
    if opcode == Op.CALL:
        name = instruction.intrinsic
        if name in FLAGGED_INTRINSICS:
            return not _is_below(operands[1], 1)
        return name not in _TOTAL_INTRINSICS
    if opcode == Op.FPTOUI or opcode == Op.FPTOSI or opcode == Op.ADDRSPACECAST:
        return True
    return not (Is.PURE[opcode] or opcode == Op.ALLOCA)


def propagates_poison(instruction: Instruction, index: int) -> bool:
    """Is the result poison, in the same lanes, whenever this operand is?"""
    opcode = instruction.opcode
    if opcode == Op.SELECT:
        return index == 0
    if opcode == Op.CALL:
        name = instruction.intrinsic
        return name in _TOTAL_INTRINSICS or (name in FLAGGED_INTRINSICS and index == 0)
    if opcode == Op.BITCAST:
        return not instruction.type.is_vector and not instruction.operands[0].type.is_vector
    return Is.OPERATOR[opcode] or opcode == Op.GETELEMENTPTR


def implies_poison(first: Value, second: Value, depth: int = 0) -> bool:
    """Is `second` poison whenever `first` is?"""
    if _flows_into(first, second, 0) or is_never_poison(first):
        return True
    if depth == _MAX_FLOW or not isinstance(first, Instruction) or can_create_poison(first):
        return False
    if not propagates_poison(first, 0):
        return False
    return all([implies_poison(operand, second, depth + 1) for operand in first.operands])


def _flows_into(source: Value, value: Value, depth: int) -> bool:
    if source is value:
        return True
    if depth == _MAX_FLOW or not isinstance(value, Instruction):
        return False
    for index, operand in enumerate(value.operands[:_MAX_FAN]):
        if propagates_poison(value, index) and _flows_into(source, operand, depth + 1):
            return True
    return False


def _is_below(value: Value, limit: int) -> bool:
    if value.opcode == Op.SPLAT or value.opcode == Op.AGGREGATE:
        return all([_is_below(lane, limit) for lane in value.operands])
    return value.unsigned < limit if isinstance(value, ConstantInt) else value.opcode == Op.NULL


def is_never_poison(value: Value, at: Instruction | None = None) -> bool:
    """Is it neither poison nor undef, in any part, whenever control is at `at`?"""
    return _is_defined(value, True, 0) or (at is not None and _was_demanded(value, at))


def is_never_undef(value: Value) -> bool:
    """Do all its uses see the same value? That may be poison."""
    return _is_defined(value, False, 0)


def is_made_without_undef(value: Value) -> bool:
    """As `is_never_undef`, but it looks further, and round loops."""
    found = [value]
    for each in found:
        if is_never_undef(each):
            continue
        if not isinstance(each, Instruction) or len(found) > _MAX_SOURCES:
            return False
        if not Is.PURE[each.opcode] and each.intrinsic not in _TOTAL_INTRINSICS:
            return False
        found += [operand for operand in dict.fromkeys(each.operands) if operand not in found]
    return True


def _is_defined(value: Value, strict: bool, depth: int) -> bool:
    """Is it never undef and, if `strict`, never poison?"""
    opcode = value.opcode
    if isinstance(value, Argument):
        return value.attributes.has("noundef") or value.attributes.has("dereferenceable")
    if opcode == Op.UNDEF or opcode == Op.EXPRESSION:
        return False
    if opcode == Op.POISON:
        return not strict
    if isinstance(value, Instruction):
        if opcode == Op.FREEZE or opcode == Op.ALLOCA or _is_promised_defined(value):
            return True
        if len(value.operands) > _MAX_FAN:
            return False
        if (strict or not Is.PURE[opcode]) and can_create_poison(value, strict):
            return False
    if value.operands and depth >= _MAX_DEPTH:
        return False
    step = 1 if len(value.operands) <= 2 and opcode != Op.PHI else 2
    for operand in value.operands:
        if not _is_defined(operand, strict, depth + step):
            return False
    return True


def _is_promised_defined(instruction: Instruction) -> bool:
    if instruction.opcode == Op.LOAD:
        return instruction.get_metadata("noundef") is not None
    if not instruction.is_call:
        return False
    callee = instruction.called_function
    return instruction.attributes.result.has("noundef") or (
        callee is not None and callee.attributes.result.has("noundef")
    )


def is_branched_on(value: Value, at: Instruction) -> bool:
    """Does `at`, or a branch before it, test a comparison of the value? If so, it is not poison."""
    for test in value.users_view() if value.use_count <= _MAX_USERS else []:
        for user in test.users_view() if test.opcode == Op.ICMP else []:
            if user.opcode == Op.BR and user.parent is not None:
                if user is at or DominatorTree.of(at.function).value_dominates(user, at):
                    return True
    return False


def _was_demanded(value: Value, at: Instruction) -> bool:
    """Would an earlier use have been undefined behaviour?"""
    if value.use_count > _MAX_USERS or at.parent is None:
        return False
    for user in value.users_view():
        if user.parent is not None and user is not at and _demands(user, value):
            if DominatorTree.of(at.function).value_dominates(user, at):
                return True
    return False


def _demands(user: Instruction, value: Value) -> bool:
    opcode = user.opcode
    if opcode == Op.BR or opcode == Op.SWITCH:
        return True
    if opcode == Op.LOAD or opcode == Op.STORE:
        return user.operands[-1] is value
    if opcode == Op.CALL:
        for index in range(user.argument_count):
            if user.operands[index] is value and user.has_parameter_attribute(index, "noundef"):
                return True
    return False
