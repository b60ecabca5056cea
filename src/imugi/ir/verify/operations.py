"""The types of operands and results. Constant expressions share the rules of instructions."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt, element_of, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.limits import MAX_ALIGNMENT
from imugi.ir.opcodes import (
    FCMP_PREDICATES,
    ICMP_PREDICATES,
    OPCODE_NAMES,
    RMW_OPERATIONS,
    Flag,
    Is,
    Op,
    Ordering,
    opcodes_in,
)
from imugi.ir.type_rules import address_type, indexed_type, is_valid_cast
from imugi.ir.types import I1, I32, TOKEN, VOID, Kind, Type, struct_type
from imugi.ir.value import Value
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.types import Trait, is_sized, traits
from imugi.support.bits import is_power_of_two

_FIXED_COUNTS: Final = {
    0: [Op.UNREACHABLE, Op.FENCE],
    1: [Op.INDIRECTBR, Op.RESUME, Op.CLEANUPRET, Op.CATCHRET, Op.CATCHSWITCH, Op.FNEG, Op.FREEZE]
    + [Op.EXTRACTVALUE, Op.ALLOCA, Op.LOAD, Op.VA_ARG, Op.DSO_LOCAL_EQUIVALENT, Op.NO_CFI]
    + opcodes_in(Is.CAST),
    2: [Op.ICMP, Op.FCMP, Op.EXTRACTELEMENT, Op.INSERTVALUE, Op.STORE, Op.ATOMICRMW]
    + opcodes_in(Is.BINARY),
    3: [Op.SELECT, Op.INSERTELEMENT, Op.SHUFFLEVECTOR, Op.CMPXCHG],
}
_MAY_HAVE_NONE: Final = [Op.RET, Op.BR, Op.PHI, Op.LANDINGPAD]
_COUNT_OF: Final = {op: count for count, ops in _FIXED_COUNTS.items() for op in ops}
# By opcode: the number of operands, or -1 for any, or -2 for one or more.
_OPERAND_COUNTS: Final = [
    _COUNT_OF.get(op, -1 if op in _MAY_HAVE_NONE else -2) for op in range(len(OPCODE_NAMES))
]


def check_operand_count(opcode: int, count: int) -> None:
    expected = _OPERAND_COUNTS[opcode]
    if count != expected and (expected >= 0 or (expected == -2 and count == 0)):
        raise Invalid(f"'{OPCODE_NAMES[opcode]}' cannot have {count} operands")


def _expect(found: Type, expected: Type, what: str) -> None:
    if found is not expected:
        raise Invalid(f"{what} has type {found}, but must have type {expected}")


def _expect_pointer(value: Value) -> None:
    if not value.type.is_pointer:
        raise Invalid(f"expected a pointer, but the operand has type {value.type}")


def check_computation(
    opcode: int, type: Type, operands: list[Value], subtype: Type, layout: DataLayout
) -> None:
    """For the opcodes from `FNEG` to `SHUFFLEVECTOR`."""
    first = operands[0].type
    if opcode == Op.GETELEMENTPTR:
        _check_address(subtype, operands)
        _expect(type, address_type(operands), "the result")
    elif Is.BINARY[opcode] or opcode == Op.FNEG:
        wants_float = opcode == Op.FNEG or Is.FLOAT_BINARY[opcode]
        if not (first.scalar.is_float if wants_float else first.scalar.is_int):
            kinds = "floats" if wants_float else "integers"
            raise Invalid(f"'{OPCODE_NAMES[opcode]}' works on {kinds}, not {first}")
        _expect(operands[-1].type, first, "the second operand")
        _expect(type, first, "the result")
    elif Is.CAST[opcode]:
        if not is_valid_cast(opcode, first, type):
            raise Invalid(f"'{OPCODE_NAMES[opcode]}' cannot convert {first} to {type}")
        if opcode == Op.PTRTOADDR:
            _expect(type.scalar, layout.index_type(first), "an address")
    elif opcode == Op.ICMP or opcode == Op.FCMP:
        scalar = first.scalar
        if not (scalar.is_float if opcode == Op.FCMP else scalar.is_int or scalar.is_pointer):
            raise Invalid(f"'{OPCODE_NAMES[opcode]}' cannot compare values of type {first}")
        _expect(operands[1].type, first, "the second operand")
        _expect(type, first.with_scalar(I1), "the result")
    elif opcode == Op.SELECT:
        _expect(first, type.with_scalar(I1) if first.is_vector else I1, "the condition")
        _expect(operands[1].type, type, "the first choice")
        _expect(operands[2].type, type, "the second choice")
        require(type is not TOKEN, "a token cannot be selected")
    elif opcode == Op.FREEZE:
        _expect(type, first, "the result")
    else:
        _check_lanes(opcode, type, operands)


def _check_address(subtype: Type, operands: list[Value]) -> None:
    base = operands[0].type
    if not base.scalar.is_pointer:
        raise Invalid(f"expected a pointer, but the base has type {base}")
    shape = address_type(operands)
    type = subtype
    for position in range(1, len(operands)):
        index = operands[position]
        require(index.type.scalar.is_int, "an index must be an integer")
        if index.type.is_vector:
            _expect(index.type, shape.with_scalar(index.type.scalar), "a vector of indices")
        if position == 1:
            continue
        if type.kind == Kind.STRUCT:
            field = (
                element_of(index, 0)
                if index.opcode == Op.SPLAT or index.opcode == Op.NULL
                else index
            )
            if not isinstance(field, ConstantInt) or field.type is not I32 or index.type.scalable:
                raise Invalid("an index into a struct must be an i32 constant")
            if field.unsigned >= len(type.fields):
                raise Invalid(f"{type} has no field {field.unsigned}")
            type = type.fields[field.unsigned]
        elif type.kind == Kind.ARRAY or type.is_vector:
            type = type.element
        else:
            raise Invalid(f"too many indices: {type} has no members")
    if not is_sized(subtype) or (subtype.holds_scalable and subtype.kind == Kind.STRUCT):
        raise Invalid(f"cannot index {subtype}, which has no fixed size")


def _check_lanes(opcode: int, type: Type, operands: list[Value]) -> None:
    vector = operands[0].type
    last = operands[-1]
    if not vector.is_vector:
        raise Invalid(f"'{OPCODE_NAMES[opcode]}' works on vectors, not {vector}")
    if opcode != Op.SHUFFLEVECTOR:
        require(last.type.is_int, "an index must be an integer")
        _expect(type, vector if opcode == Op.INSERTELEMENT else vector.element, "the result")
        if opcode == Op.INSERTELEMENT:
            _expect(operands[1].type, vector.element, "the element")
        return
    _expect(operands[1].type, vector, "the second vector")
    mask = last.type
    is_shaped = mask.is_vector and mask.element is I32 and mask.scalable == vector.scalable
    require(is_shaped and Is.DATA_CONSTANT[last.opcode], "a mask must be a constant vector of i32")
    _expect(type, mask.with_scalar(vector.element), "the result")
    for lane in last.operands:
        is_lane = isinstance(lane, ConstantInt) and lane.unsigned < 2 * vector.count
        require((is_lane or is_undefined(lane)) and not mask.scalable, "the mask is out of range")


def check_instruction(i: Instruction, result: Type, layout: DataLayout) -> None:
    """Any but calls and exception handling. `result` is what the function returns."""
    opcode = i.opcode
    if opcode == Op.LOAD or opcode == Op.STORE:
        _check_access(i, layout)
    elif Is.TYPED_BY_OPERANDS[opcode]:
        check_computation(opcode, i.type, i.operands, i.subtype, layout)
        if opcode == Op.ICMP:
            require(i.predicate in ICMP_PREDICATES.values(), "'icmp' needs an integer predicate")
        elif opcode == Op.FCMP:
            require(i.predicate in FCMP_PREDICATES.values(), "'fcmp' needs a float predicate")
    elif opcode in (Op.RET, Op.RESUME, Op.UNREACHABLE) or Is.JUMP[opcode]:
        _check_terminator(i, result)
    elif opcode == Op.PHI:
        require(i.type is not TOKEN, "a phi cannot yield a token")
        for value in i.operands:
            _expect(value.type, i.type, "an incoming value")
    elif opcode == Op.ALLOCA:
        _check_alloca(i)
    elif opcode == Op.EXTRACTVALUE or opcode == Op.INSERTVALUE:
        _check_member(i)
    elif opcode != Op.VA_ARG:
        _check_atomic(i, layout)


def _check_terminator(i: Instruction, result: Type) -> None:
    operands = i.operands
    if i.opcode == Op.BR:
        require(
            len(i.blocks) == len(operands) + 1 <= 2,
            "a branch has one target, or a condition and two",
        )
        if operands:
            _expect(operands[0].type, I1, "the condition")
    elif i.opcode == Op.RET:
        type = operands[0].type if operands else VOID
        if type is not result or len(operands) > 1:
            raise Invalid(f"this returns {type}, but the function returns {result}")
    elif i.opcode == Op.SWITCH:
        require(operands[0].type.is_int, "a switch works on an integer")
        require(len(i.blocks) == len(operands), "a switch needs a target for each case")
        keys = operands[1:]
        for key in keys:
            require(key.opcode == Op.INT, "a case must be an integer constant")
            _expect(key.type, operands[0].type, "a case")
        require(len(set(keys)) == len(keys), "the switch has two cases for one value")
    elif i.opcode == Op.INDIRECTBR:
        _expect_pointer(operands[0])


def _check_alignment(i: Instruction) -> None:
    is_valid = is_power_of_two(i.alignment) and i.alignment <= MAX_ALIGNMENT
    require(is_valid, "an alignment must be a power of two, up to 2^32")


def _check_alloca(i: Instruction) -> None:
    if traits(i.subtype) & (Trait.UNSIZED | Trait.NOT_LOCAL):
        raise Invalid(f"cannot allocate {i.subtype}, which has no size on the stack")
    require(i.type.is_pointer and i.operands[0].type.is_int, "an alloca's count must be an integer")
    _check_alignment(i)
    if i.flags & Flag.SWIFTERROR:
        count = i.operands[0]
        is_single = isinstance(count, ConstantInt) and count.unsigned == 1
        require(i.subtype.is_pointer and is_single, "a swifterror alloca must hold one pointer")


def _check_access(i: Instruction, layout: DataLayout) -> None:
    is_load = i.opcode == Op.LOAD
    type = i.type if is_load else i.operands[0].type
    _expect_pointer(i.operands[-1])
    if not is_sized(type):
        raise Invalid(f"cannot {i.opcode_name} {type}, which has no size")
    _check_alignment(i)
    ordering = i.details.ordering
    if ordering:
        unfit = Ordering.RELEASE if is_load else Ordering.ACQUIRE
        if ordering == unfit or ordering == Ordering.ACQ_REL:
            raise Invalid(f"a {i.opcode_name} cannot have this ordering")
        _check_atomic_type(type, Kind.INT <= type.kind <= Kind.VECTOR, layout)


def _check_atomic_type(type: Type, is_allowed: bool, layout: DataLayout) -> None:
    size = layout.least.size_in_bits(type)
    if not is_allowed or type.scalable or size < 8 or not is_power_of_two(size):
        raise Invalid(f"this atomic operation cannot work on {type}")


def _check_atomic(i: Instruction, layout: DataLayout) -> None:
    least = Ordering.ACQUIRE if i.opcode == Op.FENCE else Ordering.MONOTONIC
    require(least <= i.details.ordering <= Ordering.SEQ_CST, "the ordering is too weak for this")
    if i.opcode == Op.FENCE:
        return
    _expect_pointer(i.operands[0])
    _check_alignment(i)
    type = i.operands[1].type
    if i.opcode == Op.CMPXCHG:
        failures = (Ordering.MONOTONIC, Ordering.ACQUIRE, Ordering.SEQ_CST)
        require(i.details.failure_ordering in failures, "this is no ordering for a failure")
        _expect(i.operands[2].type, type, "the new value")
        _expect(i.type, struct_type([type, I1]), "the result")
        _check_atomic_type(type, type.is_int or type.is_pointer, layout)
        return
    require(0 <= i.predicate < len(RMW_OPERATIONS), "unknown atomic operation")
    _expect(i.type, type, "the result")
    operation = RMW_OPERATIONS[i.predicate]
    if operation == "xchg":
        _check_atomic_type(type, Kind.INT <= type.kind <= Kind.POINTER, layout)
    else:
        _check_atomic_type(
            type, type.scalar.is_float if operation[0] == "f" else type.is_int, layout
        )


def _check_member(i: Instruction) -> None:
    aggregate = i.operands[0].type
    member = indexed_type(aggregate, i.details.indices)
    if member is None or not i.details.indices:
        raise Invalid(f"{aggregate} has no member at these indices")
    if i.opcode == Op.INSERTVALUE:
        _expect(i.operands[1].type, member, "the inserted value")
    _expect(i.type, aggregate if i.opcode == Op.INSERTVALUE else member, "the result")
