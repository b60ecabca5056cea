"""Identities that give an existing value or a constant, at a glance.

These use no analysis and look at most two instructions deep, so any pass may call them in the
middle of an edit. The deeper ones are rules, which `instsimplify` and `instcombine` apply.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.fold.denormals import keeps_denormals
from imugi.analysis.fold.integer_operations import INTRINSIC_OPERATIONS
from imugi.ir.constants import (
    FALSE,
    TRUE,
    Constant,
    ConstantFloat,
    ConstantInt,
    const_ints,
    const_null,
    const_poison,
    const_splat,
    element_of,
    is_null,
    is_undefined,
)
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import (
    Flag,
    Is,
    Op,
    Pred,
    is_order_predicate,
    is_signed_predicate,
    swapped_predicate,
)
from imugi.ir.types import DOUBLE, FLOAT, Type
from imugi.ir.value import Value
from imugi.support.bits import mask

_ONES: Final = {FLOAT: 0x3F800000, DOUBLE: 0x3FF0000000000000}
_IDEMPOTENT: Final = ("smin", "smax", "umin", "umax", "minnum", "maxnum", "minimum", "maximum")
_CHAIN_LIMIT: Final = 32


def simplify_instruction(inst: Instruction) -> Value | None:
    """What `inst` can be replaced with; never itself."""
    found = simplify_with(inst, inst.operands, inst.function.module.layout)
    return None if found is inst else found


def simplify_with(inst: Instruction, operands: list[Value], layout: DataLayout) -> Value | None:
    """What `inst` would be if it had these operands."""
    opcode = inst.opcode
    if opcode == Op.PHI:
        return _phi(inst, operands)
    if not (Is.PURE[opcode] or opcode == Op.CALL or opcode == Op.LOAD):
        return None
    for operand in operands:
        if not operand.is_constant:
            break
    else:
        folded = fold_instruction(inst, operands, layout)
        if folded is not None:
            return folded
    if Is.INTEGER_BINARY[opcode]:
        return _integer(inst, operands[0], operands[1])
    if opcode == Op.GETELEMENTPTR:
        return _address(inst, operands)
    if opcode == Op.ICMP:
        return _compare(inst.predicate, operands[0], operands[1], inst.type)
    if Is.CAST[opcode]:
        return _cast(inst, operands[0], layout)
    if opcode == Op.SELECT:
        return _select(operands[0], operands[1], operands[2])
    if opcode == Op.CALL:
        return _intrinsic(inst, operands)
    if Is.FLOAT_BINARY[opcode]:
        return _float(inst, operands[0], operands[1])
    return None if opcode == Op.LOAD else _other(inst, operands)


def uniform_int(value: Value) -> ConstantInt | None:
    """An integer constant, or the one in every lane of a vector."""
    if isinstance(value, ConstantInt):
        return value
    if value.opcode == Op.SPLAT or (value.opcode == Op.NULL and value.type.is_vector):
        lane = element_of(value, 0)
        return lane if isinstance(lane, ConstantInt) else None
    return None


def _integer(inst: Instruction, left: Value, right: Value) -> Value | None:
    opcode = inst.opcode
    if left.is_constant and Is.COMMUTATIVE[opcode]:
        left, right = right, left
    if left.opcode == Op.POISON or right.opcode == Op.POISON:
        return const_poison(inst.type)
    if Is.DATA_CONSTANT[right.opcode]:
        found = _integer_by_constant(opcode, left, right)
        if found is not None:
            return found
    if left is right:
        if opcode == Op.AND or opcode == Op.OR:
            return left
        if opcode == Op.SUB or opcode == Op.XOR or opcode == Op.UREM or opcode == Op.SREM:
            return const_null(inst.type)
        if opcode == Op.UDIV or opcode == Op.SDIV:
            return const_ints(inst.type, 1)
    if Is.LEAF_CONSTANT[left.opcode] and (Is.DIVISION[opcode] or Is.SHIFT[opcode]):
        if is_null(left) or left.opcode == Op.UNDEF:
            return const_null(inst.type)
    if opcode == Op.SUB and left.opcode == Op.ADD:
        return _other_operand(left, right)
    if opcode == Op.XOR and left.opcode == Op.XOR:
        return _other_operand(left, right)
    if opcode == Op.ADD and left.opcode == Op.SUB and left.operands[1] is right:
        return left.operands[0]
    return None


def _other_operand(pair: Value, one: Value) -> Value | None:
    if pair.operands[1] is one:
        return pair.operands[0]
    return pair.operands[1] if pair.operands[0] is one else None


def _integer_by_constant(opcode: int, left: Value, right: Value) -> Value | None:
    type = left.type
    if right.opcode == Op.UNDEF:
        if Is.DIVISION[opcode] or Is.SHIFT[opcode]:
            return const_poison(type)
        if opcode == Op.MUL or opcode == Op.AND:
            return const_null(type)
        return const_ints(type, -1) if opcode == Op.OR else right
    constant = uniform_int(right)
    if constant is None:
        return None
    number = constant.signed
    if number == 0:
        if Is.DIVISION[opcode]:
            return const_poison(type)
        return right if opcode == Op.MUL or opcode == Op.AND else left
    if Is.SHIFT[opcode]:
        return const_poison(type) if constant.unsigned >= constant.type.width else None
    if (Is.DIVISION[opcode] or opcode == Op.MUL) and constant.unsigned == 1:
        return const_null(type) if opcode in (Op.UREM, Op.SREM) else left
    if number == -1:
        if opcode == Op.SREM:
            return const_null(type)
        return left if opcode == Op.AND else right if opcode == Op.OR else None
    return None


def _compare(predicate: int, left: Value, right: Value, result: Type) -> Value | None:
    if left.is_constant:
        left, right, predicate = right, left, swapped_predicate(predicate)
    if left.opcode == Op.POISON or right.opcode == Op.POISON:
        return const_poison(result)
    accepts_equal = predicate == Pred.EQ or (is_order_predicate(predicate) and predicate & 1 == 1)
    if left is right or right.opcode == Op.UNDEF:
        return const_ints(result, 1 if accepts_equal else 0)
    if not Is.DATA_CONSTANT[right.opcode]:
        return None
    if is_order_predicate(predicate):
        if _is_extreme(predicate, right):
            return const_ints(result, 1 if accepts_equal else 0)
        return None
    if right is (TRUE if predicate == Pred.EQ else FALSE):
        return left
    if predicate == Pred.NE and left.opcode == Op.ZEXT and is_null(right):
        return left.operands[0] if left.operands[0].type is result else None
    return None


def _is_extreme(predicate: int, bound: Value) -> bool:
    """Is the bound at the end of the order where the comparison has only one answer?"""
    if (predicate == Pred.ULT or predicate == Pred.UGE) and is_null(bound):
        return True
    constant = uniform_int(bound)
    if constant is None:
        return False
    if predicate == Pred.UGT or predicate == Pred.ULE:
        return constant.signed == -1
    if predicate == Pred.SGT or predicate == Pred.SLE:
        return constant.signed == mask(constant.type.width - 1)
    return is_signed_predicate(predicate) and ~constant.signed == mask(constant.type.width - 1)


def _cast(inst: Instruction, source: Value, layout: DataLayout) -> Value | None:
    opcode = inst.opcode
    if source.type is inst.type:
        return source
    inner = source.opcode
    if not Is.CAST[inner] or source.operands[0].type is not inst.type:
        return None
    undoes = (
        (opcode == Op.TRUNC and (inner == Op.ZEXT or inner == Op.SEXT))
        or (opcode == Op.BITCAST and inner == Op.BITCAST)
        or (opcode == Op.FPTRUNC and inner == Op.FPEXT and keeps_denormals(inst))
    )
    if opcode == Op.PTRTOINT and inner == Op.INTTOPTR:
        undoes = _holds_address(inst.type, source.type, layout)
    elif opcode == Op.INTTOPTR and inner == Op.PTRTOINT:
        undoes = _holds_address(source.type, inst.type, layout)
    return source.operands[0] if undoes else None


def _holds_address(integer: Type, pointer: Type, layout: DataLayout) -> bool:
    space = pointer.scalar.address_space
    if space in layout.non_integral_spaces:
        return False
    return integer.scalar.width == layout.pointer_width(space)


def _select(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    if condition.opcode == Op.POISON:
        return const_poison(if_true.type)
    if condition.opcode == Op.UNDEF:
        return if_false if if_false.is_constant else if_true
    constant = uniform_int(condition)
    if constant is not None:
        return if_true if constant is TRUE else if_false
    if if_true is if_false or if_false.opcode == Op.POISON:
        return if_true
    if if_true.opcode == Op.POISON:
        return if_false
    if if_true.opcode == Op.UNDEF and _is_plain(if_false):
        return if_false
    if if_false.opcode == Op.UNDEF and _is_plain(if_true):
        return if_true
    if (if_true is TRUE or if_true is condition) and (if_false is FALSE or if_false is condition):
        return condition
    return None


def _is_plain(value: Value) -> bool:
    """Is it a constant that cannot be poison?"""
    return Is.LITERAL[value.opcode] or Is.GLOBAL[value.opcode]


def _phi(phi: Instruction, operands: list[Value]) -> Value | None:
    common: Value | None = None
    missing: Value | None = None
    for operand in operands:
        if is_undefined(operand):
            if missing is None or operand.opcode == Op.UNDEF:
                missing = operand
        elif operand is not phi:
            if common is not None and operand is not common:
                return None
            common = operand
    if common is None:
        return missing or const_poison(phi.type)
    if isinstance(common, Instruction):
        # Without dominators, only the entry block is known to come first on the other edges.
        home = common.parent
        if missing is None:
            return None if home is phi.parent else common
        if home is None or home.previous is not None or common.is_terminator:
            return None
    return common if missing is None or missing.opcode == Op.POISON or _is_plain(common) else None


def _address(inst: Instruction, operands: list[Value]) -> Value | None:
    moves = False
    for index in range(len(operands)):
        operand = operands[index]
        if operand.opcode == Op.POISON:
            return const_poison(inst.type)
        if index and not is_null(operand):
            moves = True
    return None if moves or operands[0].type is not inst.type else operands[0]


def _float(inst: Instruction, left: Value, right: Value) -> Value | None:
    opcode = inst.opcode
    if left.opcode == Op.POISON or right.opcode == Op.POISON:
        return const_poison(inst.type)
    if left.opcode == Op.FLOAT and Is.COMMUTATIVE[opcode]:
        left, right = right, left
    if not isinstance(right, ConstantFloat) or inst.type not in _ONES or not keeps_denormals(inst):
        return None
    if opcode == Op.FMUL or opcode == Op.FDIV:
        return left if right.bits == _ONES[inst.type] else None
    negative_zero = 1 << (inst.type.width - 1)
    if opcode == Op.FREM or right.bits & ~negative_zero:
        return None
    adds_negative_zero = (right.bits == negative_zero) == (opcode == Op.FADD)
    return left if adds_negative_zero or inst.flags & Flag.NSZ else None


def _intrinsic(inst: Instruction, operands: list[Value]) -> Value | None:
    if len(operands) == 3 and operands[0] is operands[1] and inst.intrinsic in _IDEMPOTENT:
        return operands[0] if inst.type.scalar.is_int or keeps_denormals(inst) else None
    for operand in operands:
        if operand.opcode == Op.POISON and inst.intrinsic in INTRINSIC_OPERATIONS:
            return const_poison(inst.type)
    if inst.type.is_vector or inst.type.holds_scalable:
        from imugi.analysis.fold.vector_parts import simplify_part

        return simplify_part(inst, operands)
    return None


def _splatted(shuffle: list[Value]) -> Value | None:
    from imugi.analysis.fold.vector_parts import splatted

    return splatted(shuffle[0], shuffle[2])


def _other(inst: Instruction, operands: list[Value]) -> Value | None:
    opcode = inst.opcode
    first = operands[0]
    if opcode == Op.FNEG:
        return first.operands[0] if first.opcode == Op.FNEG else None
    if opcode == Op.FREEZE:
        return first if first.opcode == Op.FREEZE else None
    if opcode == Op.FCMP:
        trivial = inst.predicate == Pred.FALSE or inst.predicate == Pred.TRUE
        return const_ints(inst.type, inst.predicate & 1) if trivial else None
    if opcode == Op.EXTRACTVALUE:
        return _inserted_member(first, inst.details.indices)
    if opcode == Op.EXTRACTELEMENT:
        scalar = _splatted(first.operands) if first.opcode == Op.SHUFFLEVECTOR else None
        return scalar or _inserted_lane(first, operands[1])
    if opcode == Op.SHUFFLEVECTOR:
        scalar = _splatted(operands)
        if isinstance(scalar, Constant) and Is.LEAF_CONSTANT[scalar.opcode]:
            return const_splat(inst.type, scalar)
    if opcode == Op.INSERTVALUE or opcode == Op.INSERTELEMENT:
        part = operands[1]
        if part.opcode == Op.POISON:
            return first
        extraction = Op.EXTRACTVALUE if opcode == Op.INSERTVALUE else Op.EXTRACTELEMENT
        if isinstance(part, Instruction) and part.opcode == extraction:
            same_place = part.details.indices == inst.details.indices
            if part.operands[0] is first and same_place and part.operands[1:] == operands[2:]:
                return first
    return None


def _inserted_member(aggregate: Value, indices: list[int]) -> Value | None:
    for _ in range(_CHAIN_LIMIT):
        if not isinstance(aggregate, Instruction):
            break
        if aggregate.opcode != Op.INSERTVALUE:
            return None
        written = aggregate.details.indices
        if written == indices:
            return aggregate.operands[1]
        if written[: len(indices)] == indices[: len(written)]:
            return None
        aggregate = aggregate.operands[0]
    for index in indices:
        member = element_of(aggregate, index)
        if member is None:
            return None
        aggregate = member
    return aggregate


def _inserted_lane(vector: Value, index: Value) -> Value | None:
    if not isinstance(index, ConstantInt):
        is_same = vector.opcode == Op.INSERTELEMENT and vector.operands[2] is index
        return vector.operands[1] if is_same else None
    lane = index.unsigned
    for _ in range(_CHAIN_LIMIT):
        if vector.opcode == Op.INSERTELEMENT:
            written = vector.operands[2]
            if not isinstance(written, ConstantInt):
                return None
            if written.unsigned == lane:
                return vector.operands[1]
            vector = vector.operands[0]
        elif vector.opcode == Op.SHUFFLEVECTOR and not vector.type.scalable:
            chosen = element_of(vector.operands[2], lane)
            if not isinstance(chosen, ConstantInt):
                return None
            side, lane = divmod(chosen.unsigned, vector.operands[0].type.count)
            vector = vector.operands[side]
        else:
            break
    return element_of(vector, lane)
