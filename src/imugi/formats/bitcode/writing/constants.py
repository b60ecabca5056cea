"""Numbers values, and writes each constant when it is first used, after its parts."""

from typing import Final, final

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import (
    CASTS,
    OPERATOR_CODES,
    BlockId,
    ConstantCode,
    encode_flags,
)
from imugi.formats.bitcode.faults import Unsupported
from imugi.formats.bitcode.fields import encode_range, encode_signed, encode_wide, encode_words
from imugi.formats.bitcode.writing.types import TypeTable
from imugi.ir.block import Block
from imugi.ir.constants import (
    ASSEMBLY_KEYWORDS,
    BlockAddress,
    ConstantBytes,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    InlineAsm,
    const_expression,
    const_int,
    const_null,
    const_poison,
)
from imugi.ir.globals import Global
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, I64, PTR, X86_FP80, Kind, Type
from imugi.ir.value import Value
from imugi.support.bits import mask
from imugi.support.names import to_bytes

_EMPTY_RECORDS: Final[dict[int, int]] = {
    Op.NULL: ConstantCode.NULL,
    Op.UNDEF: ConstantCode.UNDEF,
    Op.POISON: ConstantCode.POISON,
}


@final
class ValueTable:
    """Globals come first, then the module's constants, then those values of the current body."""

    def __init__(self, types: TypeTable, layout: DataLayout) -> None:
        self.numbers: dict[Value, int] = {}
        self._types = types
        self._layout = layout
        self._block = BlockWriter(BlockId.CONSTANTS)
        self._current_type: Type | None = None
        self._block_numbers: dict[Block, int] = {}

    def add(self, value: Value) -> None:
        self.numbers[value] = len(self.numbers)

    def truncate(self, count: int) -> None:
        while len(self.numbers) > count:
            self.numbers.popitem()

    def take_block(self) -> BlockWriter:
        """The constants that have been numbered since the last call."""
        block = self._block
        self._block = BlockWriter(BlockId.CONSTANTS)
        self._current_type = None
        return block

    def constant(self, value: Value) -> int:
        found = self.numbers.get(value)
        if found is not None:
            return found
        if isinstance(value, Global):
            raise Unsupported(f"a use of @{value.name}, which is not in the module")
        if isinstance(value, ConstantBytes):
            self._set_type(value.type)
            self._block.characters(ConstantCode.STRING, value.data)
        else:
            code, fields = self._record(value)
            self._set_type(value.type)
            self._block.record(code, fields)
        self.add(value)
        return len(self.numbers) - 1

    def assembly(self, callee: InlineAsm, signature: Type) -> Value:
        """The record has the call's type, so each call gets a value of its own."""
        fields = [self._types.number(signature), encode_words(callee.keywords, ASSEMBLY_KEYWORDS)]
        for text in (callee.text, callee.constraints):
            fields += [len(to_bytes(text)), *to_bytes(text)]
        self._set_type(PTR)
        self._block.record(ConstantCode.ASSEMBLY, fields)
        copy = InlineAsm(callee.text, callee.constraints, callee.keywords)
        self.add(copy)
        return copy

    def _set_type(self, type: Type) -> None:
        if type is not self._current_type:
            self._current_type = type
            self._block.record(ConstantCode.SET_TYPE, [self._types.number(type)])

    def _typed(self, value: Value) -> list[int]:
        return [self._types.number(value.type), self.constant(value)]

    def _record(self, value: Value) -> tuple[int, list[int]]:
        if isinstance(value, ConstantInt):
            if value.type.width > 64:
                return ConstantCode.WIDE_INT, encode_wide(value.signed, value.type.width)
            return ConstantCode.INT, [encode_signed(value.signed)]
        if isinstance(value, ConstantFloat):
            return ConstantCode.FLOAT, _float_fields(value)
        if isinstance(value, ConstantExpression):
            return self._expression(value)
        if isinstance(value, BlockAddress):
            return self._block_address(value)
        if value.opcode == Op.SPLAT:
            return self._splat(value.type, value.operands[0])
        if value.opcode != Op.AGGREGATE:
            return _EMPTY_RECORDS[value.opcode], []
        numbers = _plain_numbers(value)
        if len(numbers) == len(value.operands):
            return ConstantCode.DATA, numbers
        return ConstantCode.AGGREGATE, [self.constant(member) for member in value.operands]

    def _splat(self, type: Type, element: Value) -> tuple[int, list[int]]:
        if element.opcode == Op.INT or element.opcode == Op.FLOAT:
            return self._record(element)  # With a vector type, it stands for every lane.
        if not type.scalable:
            return ConstantCode.AGGREGATE, [self.constant(element)] * type.count
        poison = const_poison(type)
        first = const_expression(Op.INSERTELEMENT, type, [poison, element, const_int(I64, 0)])
        operands = [first, poison, const_null(type.with_scalar(I32))]
        return ConstantCode.SHUFFLE, [self.constant(operand) for operand in operands]

    def _block_address(self, address: BlockAddress) -> tuple[int, list[int]]:
        block = address.block
        if block is None:
            return ConstantCode.CAST, [CASTS.index(Op.INTTOPTR), *self._typed(const_int(I32, 1))]
        if block not in self._block_numbers:
            for number, each in enumerate(address.function.blocks):
                self._block_numbers[each] = number
        fields = [*self._typed(address.function), self._block_numbers[block]]
        return ConstantCode.BLOCK_ADDRESS, fields

    def _expression(self, value: ConstantExpression) -> tuple[int, list[int]]:
        operator, operands = value.operator, value.operands
        numbers = [self.constant(operand) for operand in operands]
        first = self._typed(operands[0])
        flags = encode_flags(operator, value.flags)
        if operator == Op.GETELEMENTPTR:
            fields = [self._types.number(value.subtype), flags]
            if value.in_range is not None:
                width = self._layout.index_type(operands[0].type).width
                fields += [width, *encode_range(value.in_range[0], value.in_range[1], width)]
            fields += [field for operand in operands for field in self._typed(operand)]
            return ConstantCode.GEP if value.in_range is None else ConstantCode.RANGED_GEP, fields
        if Is.CAST[operator]:
            return ConstantCode.CAST, [CASTS.index(operator), *first]
        if Is.BINARY[operator]:
            return ConstantCode.BINARY, [OPERATOR_CODES[operator], *numbers, flags]
        if operator == Op.EXTRACTELEMENT:
            return ConstantCode.EXTRACTELEMENT, first + self._typed(operands[1])
        if operator == Op.INSERTELEMENT:
            return ConstantCode.INSERTELEMENT, numbers[:2] + self._typed(operands[2])
        if operator == Op.SHUFFLEVECTOR:
            return ConstantCode.RESIZING_SHUFFLE, first + numbers[1:]
        if operator == Op.PTRAUTH:
            defaults = [const_null(type) for type in (I64, PTR, PTR)][len(operands) - 2 :]
            return ConstantCode.PTRAUTH, numbers + [self.constant(each) for each in defaults]
        codes = {
            Op.NO_CFI: ConstantCode.NO_CFI,
            Op.DSO_LOCAL_EQUIVALENT: ConstantCode.DSO_LOCAL_EQUIVALENT,
        }
        return codes[operator], first


def _float_fields(value: ConstantFloat) -> list[int]:
    if value.type is X86_FP80:
        return [value.bits >> 16, value.bits & 0xFFFF]
    return [value.bits & mask(64), value.bits >> 64] if value.type.width > 64 else [value.bits]


def _plain_numbers(aggregate: Value) -> list[int]:
    """Those members that a record may hold directly."""
    numbers: list[int] = []
    if aggregate.type.kind != Kind.STRUCT and aggregate.type.element.width in (8, 16, 32, 64):
        for member in aggregate.operands:
            if isinstance(member, ConstantInt):
                numbers.append(member.unsigned)
            elif isinstance(member, ConstantFloat):
                numbers.append(member.bits)
    return numbers
