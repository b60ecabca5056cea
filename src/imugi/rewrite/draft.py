"""Instructions that might replace one: built outside any block, and kept only if they pay.

A draft pays if it costs no more than what dies with the instruction that it replaces. That one
test stands in for a condition on the number of uses in nearly every rule.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import FLAGGED_INTRINSICS, INTRINSIC_OPERATIONS
from imugi.analysis.fold.simplify import simplify_with
from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.constants import TRUE, ConstantInt, const_bool, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import NO_DETAILS, Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.opcodes import (
    ICMP_PREDICATES,
    Is,
    Op,
    inverse_predicate,
    is_float_predicate,
    swapped_predicate,
)
from imugi.ir.types import I1, I8, Type, function_type, struct_type
from imugi.ir.value import Value
from imugi.rewrite.facts import Facts
from imugi.rewrite.matcher import SHAPES, is_intrinsic_shape, shape_of

_INTRINSICS: Final = {operation: name for name, operation in INTRINSIC_OPERATIONS.items()}
_PROTOTYPES: Final[dict[str, Function]] = {}  # Stand-ins, so that a failed draft declares nothing.


def _cost(inst: Instruction) -> int:
    return 2 if Is.DIVISION[inst.opcode] else 1


def is_pure(inst: Instruction) -> bool:
    """Does it only compute, so that it goes when its last use does?"""
    return Is.PURE[inst.opcode] or is_intrinsic_shape(shape_of(inst))


@final
class Draft:
    """Every maker first looks for a value that exists. Nothing is in a block until `commit`."""

    def __init__(self, place: Instruction, facts: Facts, may_create: bool = True) -> None:
        self.place = place  # What is to be replaced.
        self.facts = facts
        self.layout = facts.layout
        self.may_create = may_create
        self.made: list[Instruction] = []
        self._inverses: list[Value] = []  # Pairs of a comparison and its drafted opposite.

    # Making.

    def add(self, inst: Instruction) -> Value:
        found = simplify_with(inst, inst.operands, self.layout)
        if found is None:
            for earlier in self.made:
                if (
                    earlier.operands == inst.operands
                    and earlier.flags == inst.flags
                    and _is_same_operation(earlier, inst)
                ):
                    found = earlier
        if found is None:
            self.made.append(inst)
            return inst
        inst.erase()
        return found

    def make(self, opcode: int, type: Type, operands: list[Value], flags: int = 0) -> Value:
        inst = Instruction(opcode, type, operands)
        inst.flags = flags
        return self.add(inst)

    def like(self, model: Instruction, operands: list[Value], flags: int = -1) -> Value:
        """The operation of `model` on other operands, with those of its flags that are given."""
        inst = model.clone(operands)
        inst.flags &= flags
        inst.metadata = None
        inst.attributes = NO_ATTRIBUTES
        if len(operands) < len(model.operands):  # A call, without its bundles.
            inst.details = NO_DETAILS
        return self.add(inst)

    def binary(self, opcode: int, left: Value, right: Value, flags: int = 0) -> Value:
        if left.is_constant and Is.COMMUTATIVE[opcode]:
            left, right = right, left
        return self.make(opcode, left.type, [left, right], flags)

    def with_number(self, opcode: int, left: Value, number: int, flags: int = 0) -> Value:
        return self.binary(opcode, left, const_int(left.type, number), flags)

    def compare(self, predicate: int, left: Value, right: Value, flags: int = 0) -> Value:
        if left.is_constant:
            left, right, predicate = right, left, swapped_predicate(predicate)
        opcode = Op.ICMP if not is_float_predicate(predicate) else Op.FCMP
        inst = Instruction(opcode, left.type.with_scalar(I1), [left, right])
        inst.predicate = predicate
        inst.flags = flags
        return self.add(inst)

    def opposite(self, comparison: Instruction) -> Value:
        pairs = self._inverses
        for index in range(len(pairs)):
            if pairs[index] is comparison:
                return pairs[index ^ 1]
        left, right = comparison.operands
        made = self.compare(inverse_predicate(comparison.predicate), left, right, comparison.flags)
        pairs += [comparison, made]
        return made

    def resize(self, value: Value, type: Type, signed: bool = False, flags: int = 0) -> Value:
        """Extends or truncates an integer. `flags` are for the cast that it takes."""
        if value.type is type:
            return value
        inner = value.opcode
        narrows = type.width < value.type.width
        if inner == Op.ZEXT or (inner == Op.SEXT and (signed or narrows)):
            return self.resize(value.operands[0], type, inner == Op.SEXT)
        if narrows and inner == Op.TRUNC:
            return self.make(Op.TRUNC, type, [value.operands[0]])
        opcode = Op.TRUNC if narrows else Op.SEXT if signed else Op.ZEXT
        return self.make(opcode, type, [value], flags)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        pairs = self._inverses
        for index in range(1, len(pairs), 2):
            if pairs[index] is condition and if_true.type is not I1:
                return self.make(Op.SELECT, if_true.type, [pairs[index - 1], if_false, if_true])
        if condition.opcode == Op.XOR and condition.operands[1] is TRUE:
            if if_true.type is not I1 or not (if_true.is_constant or if_false.is_constant):
                condition, if_true, if_false = condition.operands[0], if_false, if_true
        return self.make(Op.SELECT, if_true.type, [condition, if_true, if_false])

    def offset(self, pointer: Value, distance: Value, flags: int = 0) -> Value:
        return self.gep(I8, [pointer, distance], flags)

    def gep(self, indexed: Type, operands: list[Value], flags: int) -> Value:
        """On a scalar pointer."""
        inst = Instruction(Op.GETELEMENTPTR, operands[0].type, operands)
        inst.subtype = indexed
        inst.flags = flags
        return self.add(inst)

    def call(self, base: str, overloads: list[Type], type: Type, arguments: list[Value]) -> Value:
        """Of the intrinsic `llvm.<base>`."""
        name = intrinsic_name(base, overloads)
        callee = _PROTOTYPES.get(name)
        if callee is None:
            signature = function_type(type, [argument.type for argument in arguments])
            callee = _PROTOTYPES[name] = Function(name, signature)
            callee.attributes = intrinsic_attributes(base)
        inst = Instruction(Op.CALL, type, [*arguments, callee])
        inst.subtype = callee.value_type
        return self.add(inst)

    def extract(self, aggregate: Value, index: int) -> Value:
        inst = Instruction(Op.EXTRACTVALUE, aggregate.type.member(index), [aggregate])
        inst.own_details().indices = [index]
        return self.add(inst)

    def operation(self, name: str, operands: list[Value], type: Type, flags: int = 0) -> Value:
        """By its name in the expression language. `type` matters only to those that resize."""
        first = operands[0]
        if name in ICMP_PREDICATES:
            return self.compare(ICMP_PREDICATES[name], first, operands[1], flags)
        if name in _INTRINSICS:
            arguments = [first, const_bool(flags != 0)] if name in FLAGGED_INTRINSICS else operands
            if name == "scmp" or name == "ucmp":
                return self.call(name, [type, first.type], type, arguments)
            return self.call(_INTRINSICS[name], [first.type], first.type, arguments)
        opcode = SHAPES.get(name)
        if opcode is None:  # A test of overflow, such as `umulo`.
            pair = struct_type([first.type, I1])
            return self.extract(
                self.call(f"{name[:-1]}.with.overflow", [first.type], pair, operands), 1
            )
        if opcode == Op.SELECT:
            return self.select(first, operands[1], operands[2])
        if Is.CAST[opcode]:
            is_as_named = (opcode == Op.TRUNC) == (type.width < first.type.width)
            return self.resize(first, type, opcode == Op.SEXT, flags if is_as_named else 0)
        return self.binary(opcode, first, operands[1], flags)

    def test(self, predicate: int, value: Value, number: int) -> Value:
        return self.compare(predicate, value, const_int(value.type, number))

    # Deciding.

    def accept(self, result: Value | None, saving: int = 0) -> Value | None:
        """`result` if it makes the function smaller by `saving`; else None, and nothing is left."""
        if result is not None and result is not self.place:
            self._drop_unused(result)
            cost = 0
            for inst in self.made:
                cost += _cost(inst)
            may_build = cost == 0 or (self.may_create and not _is_copy(result, self.place))
            if may_build and self._frees(cost + saving, result):
                return result
        self.discard()
        return None

    def discard(self) -> None:
        while self.made:
            self.made.pop().erase()
        if self._inverses:
            self._inverses = []

    def commit(self) -> list[Instruction]:
        """Puts what was accepted before `place`, or after the phis if that is one."""
        made = self.made
        if not made:
            return made
        place = self.place
        before = place.block.insertion_point if place.opcode == Op.PHI else place
        assert before is not None
        for inst in made:
            callee = inst.called_function
            if callee is not None and callee.parent is None:
                declared = place.function.module.declare_function(callee.name, callee.value_type)
                if declared.attributes is NO_ATTRIBUTES:
                    declared.attributes = callee.attributes
                inst.retype_operand(len(inst.operands) - 1, declared)
            inst.location = place.location
            inst.insert_before(before)
        self.made = []
        self._inverses = []
        return made

    def _drop_unused(self, result: Value) -> None:
        made = self.made
        for index in range(len(made) - 1, -1, -1):
            if made[index].use_count == 0 and made[index] is not result:
                made.pop(index).erase()
        if self._inverses:
            self._inverses = []

    def _frees(self, wanted: int, result: Value) -> bool:
        wanted -= _cost(self.place)
        if wanted <= 0:
            return True
        dying = [self.place]
        released: list[Value] = []
        for inst in dying:
            for operand in inst.operands:
                if isinstance(operand, Instruction) and operand is not result and is_pure(operand):
                    released.append(operand)
                    if released.count(operand) == operand.use_count and operand is not self.place:
                        wanted -= _cost(operand)
                        if wanted <= 0:
                            return True
                        dying.append(operand)
        return False


def _is_same_operation(first: Instruction, second: Instruction) -> bool:
    return (
        first.opcode == second.opcode
        and first.type is second.type
        and first.predicate == second.predicate
        and first.subtype is second.subtype
        and len(first.operands) == len(second.operands)
        and first.details.indices == second.details.indices
    )


def _is_copy(drafted: Value, old: Value) -> bool:
    """Does the draft only rebuild what is there, give or take flags? That would never end."""
    if drafted is old:
        return True
    if not isinstance(drafted, Instruction) or not isinstance(old, Instruction):
        return drafted.opcode == old.opcode == Op.FUNCTION and drafted.name == old.name
    if drafted.parent is not None or not _is_same_operation(drafted, old):
        return False
    return all(_is_copy(new, same) for new, same in zip(drafted.operands, old.operands))


def is_number(value: Value, number: int) -> bool:
    """Is it this integer constant, read as signed or as unsigned?"""
    return isinstance(value, ConstantInt) and (value.signed == number or value.unsigned == number)
