"""What an instruction gives for constant operands.

Vectors fold lane by lane. An `undef` operand is read as whichever value is convenient, and the
result is `undef` only where every value is possible.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.denormals import INPUT, OUTPUT, flushed
from imugi.analysis.fold.floats import fold_float, fold_float_intrinsic
from imugi.analysis.fold.integer_operations import operation_of
from imugi.analysis.fold.memory import fold_bitcast
from imugi.analysis.fold.memory import fold_load as fold_load
from imugi.analysis.fold.memory import read_constant as read_constant
from imugi.analysis.fold.pointers import (
    fold_address,
    fold_difference,
    fold_pointer_cast,
    fold_pointer_comparison,
)
from imugi.ir.constants import (
    FALSE,
    TRUE,
    Constant,
    ConstantInt,
    const_aggregate,
    const_int,
    const_null,
    const_poison,
    const_splat,
    const_undef,
    element_of,
    is_null,
    is_undefined,
)
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1, Type
from imugi.ir.value import Value
from imugi.support.operations import INTEGERS, OPERATIONS

_MAX_MEMBERS: Final = 1024  # Of a constant that a fold spells out.


def fold_instruction(
    inst: Instruction, operands: list[Value], layout: DataLayout
) -> Constant | None:
    """The result of `inst` if it had these operands. None unless they are constants."""
    opcode = inst.opcode
    for operand in operands:
        if not operand.is_constant:
            return None
    if opcode == Op.LOAD:
        return fold_load(operands[0], inst.type, layout) if inst.is_simple else None
    if opcode == Op.CALL:
        return _call(inst, operands, layout)
    if opcode == Op.GETELEMENTPTR:
        if operands[0].opcode == Op.POISON:
            return const_poison(inst.type)
        return fold_address(inst.subtype, operands, inst.flags, layout)
    if opcode == Op.FREEZE:
        return _freeze(operands[0])
    if opcode == Op.BITCAST:
        return _bitcast(operands[0], inst.type, layout)
    if Is.ELEMENTWISE[opcode]:
        return _lanewise(inst, operands, layout)
    return _rearrange(inst, operands) if Is.MEMBER_OPERATION[opcode] else None


def fold_operation(name: str, operands: list[Value], type: Type) -> Constant | None:
    """An operation of `support.operations` on scalars. Undefined behaviour gives poison.

    Flags are ignored, as in LLVM: real programs overflow, and expect the value that wraps.
    """
    operation = OPERATIONS[name]
    words: list[object] = []
    for index in range(operation.arity):
        operand = operands[index]
        if isinstance(operand, ConstantInt):
            words.append(operand.unsigned)
        elif operand.opcode == Op.POISON:
            return const_poison(type)
        elif operand.opcode == Op.UNDEF:
            words.append(0)
        else:
            return None
    width = operands[0].type.width
    traps = operation.undefined
    if traps is not None and traps(INTEGERS, width, type.width, words):
        return const_poison(type)
    breaks = operation.poison.get("")
    if breaks is not None and breaks(INTEGERS, width, type.width, words):
        return const_poison(type)
    return const_int(type, operation.value(INTEGERS, width, type.width, words))


def _lanewise(inst: Instruction, operands: list[Value], layout: DataLayout) -> Constant | None:
    type = inst.type
    if not type.is_vector or (inst.opcode == Op.SELECT and operands[0].type is I1):
        return _scalar(inst, operands, type, layout)
    is_uniform = all([each.opcode != Op.AGGREGATE for each in operands])
    lanes: list[Value] = []
    for index in range(1 if is_uniform else type.count):
        parts: list[Value] = []
        for operand in operands:
            part = element_of(operand, index) if operand.type.is_vector else operand
            if part is None:
                return None
            parts.append(part)
        lane = _scalar(inst, parts, type.element, layout)
        if lane is None or is_uniform:
            return None if lane is None else const_splat(type, lane)
        lanes.append(lane)
    return const_aggregate(type, lanes)


def _scalar(
    inst: Instruction, operands: list[Value], type: Type, layout: DataLayout
) -> Constant | None:
    opcode = inst.opcode
    first = operands[0]
    if opcode == Op.SELECT:
        if first.opcode == Op.POISON:
            return const_poison(type)
        chosen = operands[1 if first is TRUE else 2]
        assert isinstance(chosen, Constant)
        return chosen if first is TRUE or first is FALSE or first.opcode == Op.UNDEF else None
    if opcode != Op.CALL:
        for operand in operands:
            if operand.opcode == Op.POISON:
                return const_poison(type)
            if operand.opcode == Op.UNDEF and opcode in (Op.ADD, Op.SUB, Op.XOR, Op.TRUNC):
                return const_null(type) if operands[1:] == [first] else const_undef(type)
    if opcode == Op.ICMP and first.type.is_pointer:
        return fold_pointer_comparison(inst.predicate, first, operands[1], layout)
    if opcode == Op.SUB and first.opcode == Op.EXPRESSION:
        return fold_difference(first, operands[1], layout)
    name = operation_of(inst)
    if name:
        return fold_operation(name, operands, type)
    if Is.POINTER_CAST[opcode] or opcode == Op.BITCAST:
        return fold_pointer_cast(opcode, first, type, layout)
    return _float(inst, operands[:-1] if opcode == Op.CALL else operands, type)


def _float(inst: Instruction, operands: list[Value], type: Type) -> Constant | None:
    name = inst.intrinsic
    if inst.opcode == Op.FNEG:  # This and the next only move bits, in any denormal mode.
        return fold_float(inst.opcode, 0, operands, type)
    if name == "fabs" or name == "copysign":
        return fold_float_intrinsic(name, operands, type)
    inputs: list[Value] = []
    for operand in operands:
        seen = flushed(operand, inst, INPUT)
        if seen is None:
            return None
        inputs.append(seen)
    if name:
        result = fold_float_intrinsic(name, inputs, type)
    else:
        result = fold_float(inst.opcode, inst.predicate, inputs, type)
    return None if result is None else flushed(result, inst, OUTPUT)


def _call(call: Instruction, operands: list[Value], layout: DataLayout) -> Constant | None:
    name = call.intrinsic
    if not name or len(operands) < 2 or call.details.bundles or call.has_attribute("strictfp"):
        return None
    first = operands[0]
    if name == "is.constant":
        return TRUE if Is.LITERAL[first.opcode] else None
    if name.endswith(".with.overflow"):
        return _with_overflow(name[:4], operands, call.type)
    if name.startswith("vector.reduce.") and name[14:] in OPERATIONS:
        return _reduce(name[14:], first, call.type)
    return _lanewise(call, operands, layout)


def _with_overflow(name: str, operands: list[Value], type: Type) -> Constant | None:
    if name + "o" not in OPERATIONS or not operands[0].type.is_int:
        return None
    result = fold_operation(name[1:], operands, type.fields[0])
    overflow = fold_operation(name + "o", operands, I1)
    return None if result is None or overflow is None else const_aggregate(type, [result, overflow])


def _reduce(name: str, vector: Value, type: Type) -> Constant | None:
    lanes = _members(vector)
    if lanes is None:
        return None
    total = element_of(vector, 0)
    for lane in lanes[1:]:
        total = None if total is None else fold_operation(name, [total, lane], type)
    return total


def _members(value: Value) -> list[Value] | None:
    count = value.type.member_count
    if count > _MAX_MEMBERS or value.type.scalable:
        return None
    members: list[Value] = []
    for index in range(count):
        member = element_of(value, index)
        if member is None:
            return None
        members.append(member)
    return members


def _freeze(value: Value) -> Constant | None:
    assert isinstance(value, Constant)
    type = value.type
    if is_undefined(value):
        return const_null(type) if type.scalar.width or type.scalar.is_pointer else None
    if value.opcode != Op.AGGREGATE and value.opcode != Op.SPLAT:
        return None if value.opcode == Op.EXPRESSION else value
    members: list[Value] = []
    for member in value.operands:
        frozen = _freeze(member)
        if frozen is None:
            return None
        members.append(frozen)
    return value if value.opcode == Op.SPLAT else const_aggregate(type, members)


def _bitcast(value: Value, type: Type, layout: DataLayout) -> Constant | None:
    assert isinstance(value, Constant)
    if value.type is type:
        return value
    if not type.scalar.width:
        return None
    if is_undefined(value):
        return const_undef(type) if value.opcode == Op.UNDEF else const_poison(type)
    return const_null(type) if is_null(value) else fold_bitcast(value, type, layout)


def _rearrange(inst: Instruction, operands: list[Value]) -> Constant | None:
    opcode = inst.opcode
    whole = operands[0]
    if opcode == Op.EXTRACTVALUE:
        part: Constant | None = None
        for step in inst.details.indices:
            part = element_of(part or whole, step)
            if part is None:
                break
        return part
    if opcode == Op.INSERTVALUE:
        return _insert(whole, operands[1], inst.details.indices)
    if opcode == Op.SHUFFLEVECTOR:
        return _shuffle(operands, inst.type)
    index = operands[-1]
    if not isinstance(index, ConstantInt):
        return const_poison(inst.type) if is_undefined(index) else None
    if index.unsigned >= whole.type.count:
        return None if whole.type.scalable else const_poison(inst.type)
    if opcode == Op.EXTRACTELEMENT:
        return element_of(whole, index.unsigned)
    return _insert(whole, operands[1], [index.unsigned])


def _insert(whole: Value, part: Value, indices: list[int]) -> Constant | None:
    members = _members(whole)
    if members is None:
        return None
    inner = part if len(indices) == 1 else _insert(members[indices[0]], part, indices[1:])
    if inner is None:
        return None
    members[indices[0]] = inner
    return const_aggregate(whole.type, members)


def _shuffle(operands: list[Value], type: Type) -> Constant | None:
    left = _members(operands[0])
    right = _members(operands[1])
    choices = _members(operands[2])
    if left is None or right is None or choices is None:
        return None
    both = left + right
    poison = const_poison(type.element)
    lanes = [both[each.unsigned] if isinstance(each, ConstantInt) else poison for each in choices]
    return const_aggregate(type, lanes)
