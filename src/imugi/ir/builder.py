"""Makes instructions at a place, checking their operands' types. It folds nothing."""

from __future__ import annotations

from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Is, Op, is_float_predicate
from imugi.ir.type_rules import address_type, indexed_type, is_valid_cast
from imugi.ir.types import I1, I8, I32, VOID, Type, function_type, pointer_type
from imugi.ir.value import Value
from imugi.support.errors import EditError


def _check_same(what: str, left: Value, right: Value) -> None:
    if left.type is not right.type:
        raise EditError(f"the operands of {what} differ in type: {left.type} and {right.type}")


def _check_pointer(what: str, pointer: Value) -> None:
    if not pointer.type.scalar.is_pointer:
        raise EditError(f"{what} needs a pointer, not {pointer.type}")


class Builder:
    """Inserts before an instruction, with its debug location, or at the end of a block."""

    def __init__(self, place: Instruction | Block) -> None:
        self.block = place if isinstance(place, Block) else place.block
        self.before = None if isinstance(place, Block) else place
        self.location: MDNode | None = None if isinstance(place, Block) else place.location

    def insert(self, instruction: Instruction, name: str = "") -> Instruction:
        if name:
            instruction.name = name
        if instruction.location is None:
            instruction.location = self.location
        before = self.before
        (self.block if before is None else before.block).link(instruction, before)
        return instruction

    def binary(self, opcode: int, left: Value, right: Value, flags: int = 0) -> Instruction:
        _check_same(OPCODE_NAMES[opcode], left, right)
        scalar = left.type.scalar
        if not Is.BINARY[opcode] or not (
            scalar.is_float if Is.FLOAT_BINARY[opcode] else scalar.is_int
        ):
            raise EditError(f"{OPCODE_NAMES[opcode]} is no binary operator on {left.type}")
        made = Instruction(opcode, left.type, [left, right])
        made.flags = flags
        return self.insert(made)

    def fneg(self, value: Value, flags: int = 0) -> Instruction:
        if not value.type.scalar.is_float:
            raise EditError(f"fneg needs a float, not {value.type}")
        made = Instruction(Op.FNEG, value.type, [value])
        made.flags = flags
        return self.insert(made)

    def compare(self, predicate: int, left: Value, right: Value, flags: int = 0) -> Instruction:
        """An icmp or an fcmp, as the predicate says."""
        opcode = Op.ICMP if not is_float_predicate(predicate) else Op.FCMP
        _check_same(OPCODE_NAMES[opcode], left, right)
        scalar = left.type.scalar
        if not (scalar.is_float if opcode == Op.FCMP else scalar.is_int or scalar.is_pointer):
            raise EditError(f"{OPCODE_NAMES[opcode]} cannot compare {left.type}")
        made = Instruction(opcode, left.type.with_scalar(I1), [left, right])
        made.predicate = predicate
        made.flags = flags
        return self.insert(made)

    def cast(self, opcode: int, value: Value, type: Type, flags: int = 0) -> Instruction:
        if not is_valid_cast(opcode, value.type, type):
            raise EditError(f"cannot {OPCODE_NAMES[opcode]} {value.type} to {type}")
        made = Instruction(opcode, type, [value])
        made.flags = flags
        return self.insert(made)

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """An integer truncated, extended or left as it is."""
        if value.type is type:
            return value
        if isinstance(value, ConstantInt):
            return const_int(type, value.signed if signed else value.unsigned)
        if type.scalar.width < value.type.scalar.width:
            return self.cast(Op.TRUNC, value, type)
        return self.cast(Op.SEXT if signed else Op.ZEXT, value, type)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Instruction:
        _check_same("select", if_true, if_false)
        if condition.type is not I1 and condition.type is not if_true.type.with_scalar(I1):
            raise EditError(f"select needs an i1 condition, not {condition.type}")
        return self.insert(Instruction(Op.SELECT, if_true.type, [condition, if_true, if_false]))

    def freeze(self, value: Value) -> Instruction:
        return self.insert(Instruction(Op.FREEZE, value.type, [value]))

    def phi(self, type: Type) -> Instruction:
        """A phi with no entries yet, first in the block."""
        made = Instruction(Op.PHI, type, [], [])
        self.block.link(made, self.block.first)
        return made

    def alloca(self, type: Type, alignment: int = 0, count: Value | None = None) -> Instruction:
        layout = self.block.function.module.layout
        pointer = pointer_type(layout.alloca_address_space)
        made = Instruction(Op.ALLOCA, pointer, [count or const_int(I32, 1)])
        made.subtype = type
        made.alignment = alignment or layout.preferred_alignment(type)
        return self.insert(made)

    def load(self, type: Type, pointer: Value, alignment: int = 0) -> Instruction:
        _check_pointer("load", pointer)
        made = Instruction(Op.LOAD, type, [pointer])
        made.alignment = alignment or self.block.function.module.layout.alignment_of(type)
        return self.insert(made)

    def store(self, value: Value, pointer: Value, alignment: int = 0) -> Instruction:
        _check_pointer("store", pointer)
        made = Instruction(Op.STORE, VOID, [value, pointer])
        made.alignment = alignment or self.block.function.module.layout.alignment_of(value.type)
        return self.insert(made)

    def gep(self, type: Type, pointer: Value, indices: list[Value], flags: int = 0) -> Instruction:
        _check_pointer("getelementptr", pointer)
        for index in indices:
            if not index.type.scalar.is_int:
                raise EditError(f"getelementptr needs integer indices, not {index.type}")
        operands = [pointer, *indices]
        made = Instruction(Op.GETELEMENTPTR, address_type(operands), operands)
        made.subtype = type
        made.flags = flags | Flag.NUSW if flags & Flag.INBOUNDS else flags
        return self.insert(made)

    def offset(self, pointer: Value, distance: int, flags: int = 0) -> Value:
        """The pointer `distance` bytes on."""
        if distance == 0:
            return pointer
        index = self.block.function.module.layout.index_type(pointer.type)
        return self.gep(I8, pointer, [const_int(index, distance)], flags)

    def extract_value(self, aggregate: Value, indices: list[int]) -> Instruction:
        made = Instruction(Op.EXTRACTVALUE, _member(aggregate.type, indices), [aggregate])
        made.own_details().indices = indices
        return self.insert(made)

    def insert_value(self, aggregate: Value, value: Value, indices: list[int]) -> Instruction:
        if _member(aggregate.type, indices) is not value.type:
            raise EditError(f"{aggregate.type} has no {value.type} at {indices}")
        made = Instruction(Op.INSERTVALUE, aggregate.type, [aggregate, value])
        made.own_details().indices = indices
        return self.insert(made)

    def call(self, callee: Value, arguments: list[Value], type: Type | None = None) -> Instruction:
        """`type` is the function type, needed where the callee is no function."""
        if type is None:
            if not isinstance(callee, Function):
                raise EditError("an indirect call needs its function type")
            type = callee.value_type
        given = [argument.type for argument in arguments]
        if (given[: len(type.fields)] if type.variadic else given) != type.fields:
            raise EditError(f"cannot call a function of type {type} with arguments {given}")
        made = Instruction(Op.CALL, type.element, [*arguments, callee])
        made.subtype = type
        if isinstance(callee, Function):
            made.predicate = callee.calling_convention
        return self.insert(made)

    def intrinsic(
        self, base: str, overloads: list[Type], result: Type, arguments: list[Value]
    ) -> Instruction:
        """Calls `llvm.<base>`, declaring it if need be. `overloads` are the types in its name."""
        type = function_type(result, [argument.type for argument in arguments])
        callee = self.block.function.module.declare_function(intrinsic_name(base, overloads), type)
        if callee.attributes is NO_ATTRIBUTES:
            callee.attributes = intrinsic_attributes(base)
        return self.call(callee, arguments)

    def jump(self, target: Block) -> Instruction:
        return self.insert(Instruction(Op.BR, VOID, [], [target]))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> Instruction:
        if condition.type is not I1:
            raise EditError(f"br needs an i1 condition, not {condition.type}")
        return self.insert(Instruction(Op.BR, VOID, [condition], [if_true, if_false]))

    def switch(
        self, value: Value, default: Block, cases: list[tuple[ConstantInt, Block]]
    ) -> Instruction:
        operands = [value]
        blocks = [default]
        for key, block in cases:
            _check_same("switch", value, key)
            operands.append(key)
            blocks.append(block)
        return self.insert(Instruction(Op.SWITCH, VOID, operands, blocks))

    def ret(self, value: Value | None = None) -> Instruction:
        given = VOID if value is None else value.type
        wanted = self.block.function.return_type
        if given is not wanted:
            raise EditError(f"the function returns {wanted}, not {given}")
        return self.insert(Instruction(Op.RET, VOID, [] if value is None else [value]))

    def unreachable(self) -> Instruction:
        return self.insert(Instruction(Op.UNREACHABLE, VOID, []))


def _member(type: Type, indices: list[int]) -> Type:
    found = indexed_type(type, indices)
    if found is None:
        raise EditError(f"{type} has no member {', '.join([str(index) for index in indices])}")
    return found
