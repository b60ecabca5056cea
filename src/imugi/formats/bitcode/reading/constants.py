"""Reads a block of constants. They may refer to later ones, so those are built first."""

from typing import Final, final

from imugi.formats.bitcode.codes import (
    CASTS,
    FLOAT_OPERATORS,
    INTEGER_OPERATORS,
    ConstantCode,
    decode_flags,
)
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import (
    decode_bytes,
    decode_range,
    decode_signed,
    decode_text,
    decode_wide,
    decode_words,
)
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.formats.bitcode.reading.types import holds_values
from imugi.ir.constants import (
    ASSEMBLY_KEYWORDS,
    BlockAddress,
    Constant,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    InlineAsm,
    const_aggregate,
    const_bytes,
    const_expression,
    const_float,
    const_int,
    const_null,
    const_poison,
    const_splat,
    const_undef,
    is_null,
)
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.limits import MAX_NESTING
from imugi.ir.opcodes import PREDICATE_NAMES, Is, Op, is_float_predicate
from imugi.ir.type_rules import address_type, is_valid_cast
from imugi.ir.types import I1, I8, I32, VOID, X86_FP80, Kind, Type
from imugi.ir.upgrade.expressions import cast_constant
from imugi.ir.value import NO_OPERANDS, Value
from imugi.support.bits import mask

_UNBUILT: Final = Value(Op.METADATA, VOID, NO_OPERANDS)
_MOST_LEAVES: Final = 1 << 25  # Parts may be shared here, but the text spells each one out.
# Where the first operand is. Each follows its type.
_GEPS: Final[dict[int, int]] = {
    ConstantCode.OLD_GEP: 2,
    ConstantCode.OLD_INBOUNDS_GEP: 2,
    ConstantCode.OLD_RANGED_GEP: 3,
    ConstantCode.GEP: 3,
}
# Of the operators whose record is little but their operands: which fields those are.
_OPERATORS: Final[dict[int, tuple[int, list[int]]]] = {
    ConstantCode.FNEG: (Op.FNEG, [1]),
    ConstantCode.SELECT: (Op.SELECT, [0, 1, 2]),
    ConstantCode.EXTRACTELEMENT: (Op.EXTRACTELEMENT, [1, 3]),
    ConstantCode.INSERTELEMENT: (Op.INSERTELEMENT, [0, 1, 3]),
    ConstantCode.SHUFFLE: (Op.SHUFFLEVECTOR, [0, 1, 2]),
    ConstantCode.RESIZING_SHUFFLE: (Op.SHUFFLEVECTOR, [1, 2, 3]),
    ConstantCode.DSO_LOCAL_EQUIVALENT: (Op.DSO_LOCAL_EQUIVALENT, [1]),
    ConstantCode.NO_CFI: (Op.NO_CFI, [1]),
    ConstantCode.OLD_PTRAUTH: (Op.PTRAUTH, [0, 1, 2, 3]),
    ConstantCode.PTRAUTH: (Op.PTRAUTH, [0, 1, 2, 3, 4]),
}
_OPERAND_FIELDS: Final[dict[int, list[int]]] = {
    **{code: row[1] for code, row in _OPERATORS.items()},
    ConstantCode.CAST: [2],
    ConstantCode.BINARY: [1, 2],
    ConstantCode.COMPARE: [1, 2],
    ConstantCode.BLOCK_ADDRESS: [1],
}


def binary_opcode(field: int, type: Type) -> int:
    if type.scalar.is_float:
        return FLOAT_OPERATORS[field]
    if field >= len(INTEGER_OPERATORS) or not type.scalar.is_int:
        raise Malformed("a binary operator does not suit its operands")
    return INTEGER_OPERATORS[field]


def comparison_opcode(predicate: int) -> int:
    if predicate not in PREDICATE_NAMES:
        raise Malformed("a comparison has an unknown predicate")
    return Op.FCMP if is_float_predicate(predicate) else Op.ICMP


def _require(condition: bool) -> None:
    if not condition:
        raise Malformed("a constant does not suit its type")


def read_constants(tables: ReadTables, records: list[tuple[int, list[int]]]) -> None:
    _ConstantBlock(tables, records).build_all()


@final
class _ConstantBlock:
    def __init__(self, tables: ReadTables, records: list[tuple[int, list[int]]]) -> None:
        self._tables = tables
        self._first = len(tables.values)
        self._records: list[tuple[int, list[int], Type]] = []
        type = I32
        for code, fields in records:
            if code == ConstantCode.SET_TYPE:
                type = tables.types[fields[0]]
                _require(holds_values(type))
            else:
                self._records.append((code, fields, type))
                tables.values.append(_UNBUILT)

    def build_all(self) -> None:
        values = self._tables.values
        stack = list(range(len(values) - 1, self._first - 1, -1))
        waiting: set[int] = set()
        while stack:
            number = stack.pop()
            if values[number] is not _UNBUILT:
                continue
            code, fields, type = self._records[number - self._first]
            parts = _parts(code, fields)
            missing = [part for part in parts if values[part] is _UNBUILT]
            if missing:
                if number in waiting:
                    raise Malformed("a constant is within itself")
                waiting.add(number)
                stack += [number, *missing]
                continue
            operands: list[Value] = [self._tables.constant(part) for part in parts]
            made = _leaf(code, fields, type) or self._compound(code, fields, type, operands)
            _require(made.type is type or isinstance(made, InlineAsm))
            values[number] = made

    def _compound(self, code: int, fields: list[int], type: Type, members: list[Value]) -> Value:
        made: Value
        if code == ConstantCode.BLOCK_ADDRESS:
            return self._block_address(members[0], fields[2])
        if code == ConstantCode.AGGREGATE:
            _require((type.is_aggregate or type.is_vector) and not type.scalable)
            _require(len(members) == type.member_count and not type.opaque)
            _require(all(each.type is type.member(index) for index, each in enumerate(members)))
            made = const_aggregate(type, members)
        elif code in _GEPS or code == ConstantCode.RANGED_GEP:
            made = self._gep(code, fields, type, members)
        else:
            made = _expression(code, fields, type, members)
        if made not in self._tables.extents:
            self._measure(made)
        return made

    def _measure(self, made: Value) -> None:
        extents = self._tables.extents
        depth = leaves = 0
        for operand in made.operands:
            inner_depth, inner_leaves = extents.get(operand, (0, operand.type.count + 1))
            depth = max(depth, inner_depth + 1)
            leaves += 1 if Is.LEAF_CONSTANT[operand.opcode] else inner_leaves
        if depth > MAX_NESTING or leaves > _MOST_LEAVES + len(self._tables.stream.data):
            raise Unsupported("a constant that is too large or nested too deep")
        extents[made] = (depth, leaves + 1)

    def _gep(self, code: int, fields: list[int], type: Type, operands: list[Value]) -> Value:
        bits = fields[1]
        in_range: tuple[int, int] | None = None
        if code == ConstantCode.OLD_GEP or code == ConstantCode.OLD_INBOUNDS_GEP:
            bits = int(code == ConstantCode.OLD_INBOUNDS_GEP)
        elif code == ConstantCode.OLD_RANGED_GEP:
            bits &= 1  # The rest marks an index as a hint, which LLVM 22 has no form for.
        elif code == ConstantCode.RANGED_GEP:
            in_range = decode_range(fields, 3, fields[2])[:2]
        _require(operands[0].type.scalar.is_pointer and address_type(operands) is type)
        if in_range is None and operands[0].type is type and all(is_null(i) for i in operands[1:]):
            return operands[0]
        flags = decode_flags(Op.GETELEMENTPTR, bits)
        indexed = self._tables.types[fields[0]]
        return const_expression(Op.GETELEMENTPTR, type, operands, flags, indexed, in_range)

    def _block_address(self, function: Value, index: int) -> Constant:
        if not isinstance(function, Function):
            raise Malformed("a block address names no function")
        edits = self._tables.edits_when_read.get(function)
        if edits is None:
            awaited = self._tables.awaited_blocks.setdefault(function, {})
            return awaited.setdefault(index, BlockAddress(function, None))
        if edits != function.edits:
            raise Unsupported(f"an address of a block of @{function.name} in another function")
        return function.blocks[index].take_address()


def _parts(code: int, fields: list[int]) -> list[int]:
    """The numbers of the constants that a record refers to."""
    if code == ConstantCode.AGGREGATE:
        return fields
    if code == ConstantCode.RANGED_GEP:
        return fields[decode_range(fields, 3, fields[2])[2] + 1 :: 2]
    if code in _GEPS:
        return fields[_GEPS[code] :: 2]
    return [fields[place] for place in _OPERAND_FIELDS[code]] if code in _OPERAND_FIELDS else []


def _expression(code: int, fields: list[int], type: Type, operands: list[Value]) -> Constant:
    flags = 0
    if code == ConstantCode.CAST:
        value = operands[0]
        assert isinstance(value, Constant)
        _require(is_valid_cast(CASTS[fields[0]], value.type, type))
        return cast_constant(CASTS[fields[0]], value, type)
    if code == ConstantCode.BINARY:
        operator = binary_opcode(fields[0], type)
        flags = decode_flags(operator, fields[3]) if len(fields) > 3 else 0
    elif code == ConstantCode.COMPARE:
        operator, flags = comparison_opcode(fields[3]), fields[3]
    elif code in _OPERATORS:
        operator = _OPERATORS[code][0]
    else:
        raise Unsupported(f"an unknown kind of constant (code {code})")
    _require(_result_type(operator, operands) is type)
    repeated = _repeated_number(operands) if operator == Op.SHUFFLEVECTOR else None
    if repeated is not None:
        return const_splat(type, repeated)
    return const_expression(operator, type, operands, flags)


def _result_type(operator: int, operands: list[Value]) -> Type | None:
    """None if the operands do not suit the operator."""
    types = [operand.type for operand in operands]
    first, last = types[0], types[-1]
    if operator == Op.EXTRACTELEMENT:
        return first.element if first.is_vector and last.is_int else None
    if operator == Op.INSERTELEMENT:
        return first if first.is_vector and types[1] is first.element and last.is_int else None
    if operator == Op.SHUFFLEVECTOR:
        is_sound = first.is_vector and first is types[1] and last.is_vector and last.element is I32
        return last.with_scalar(first.element) if is_sound else None
    if operator == Op.SELECT:
        return last if types[1] is last else None
    if operator == Op.PTRAUTH:
        return first if first.is_pointer else None
    if operator == Op.DSO_LOCAL_EQUIVALENT or operator == Op.NO_CFI:
        return first if isinstance(operands[0], Global) else None
    if first is not last:
        return None
    return first.with_scalar(I1) if operator == Op.ICMP or operator == Op.FCMP else first


def _repeated_number(shuffled: list[Value]) -> Constant | None:
    """The number that a shuffle puts in every lane, which is how scalable splats are stored."""
    source = shuffled[0]
    if not isinstance(source, ConstantExpression) or source.operator != Op.INSERTELEMENT:
        return None
    element = source.operands[1]
    if is_null(shuffled[2]) and is_null(source.operands[2]):
        return element if isinstance(element, (ConstantInt, ConstantFloat)) else None
    return None


def _leaf(code: int, fields: list[int], type: Type) -> Value | None:
    """The constant, if it refers to no other."""
    if code == ConstantCode.INT or code == ConstantCode.WIDE_INT:
        _require(type.scalar.is_int)
        number = decode_signed(fields[0]) if code == ConstantCode.INT else decode_wide(fields)
        return const_splat(type, const_int(type.scalar, number))
    if code == ConstantCode.NULL:
        return const_null(type)
    if code == ConstantCode.UNDEF:
        return const_undef(type)
    if code == ConstantCode.POISON:
        return const_poison(type)
    if code == ConstantCode.FLOAT:
        return const_splat(type, _float(type.scalar, fields))
    if code == ConstantCode.STRING or code == ConstantCode.C_STRING:
        return const_bytes(decode_bytes(fields) + (b"\0" if code == ConstantCode.C_STRING else b""))
    if code == ConstantCode.DATA:
        return _data(type, fields)
    if code in (ConstantCode.ASSEMBLY, ConstantCode.OLD_ASSEMBLY, ConstantCode.OLDER_ASSEMBLY):
        return _assembly(fields[1:] if code == ConstantCode.ASSEMBLY else fields)
    return None


def _float(type: Type, fields: list[int]) -> Constant:
    _require(type.is_float)
    if type is X86_FP80:
        return const_float(type, fields[0] << 16 | fields[1] & 0xFFFF)
    bits = fields[0] | fields[1] << 64 if type.width == 128 else fields[0]
    return const_float(type, bits & mask(type.width))


def _data(type: Type, fields: list[int]) -> Constant:
    element = type.element
    _require(len(fields) == type.count and 0 < element.width <= 64 and element is not type)
    _require(type.kind == Kind.ARRAY or type.is_vector and not type.scalable)
    if type.kind == Kind.ARRAY and element is I8:
        return const_bytes(decode_bytes(fields))
    members: list[Value] = [
        const_int(element, field) if element.is_int else _float(element, [field])
        for field in fields
    ]
    return const_aggregate(type, members)


def _assembly(fields: list[int]) -> InlineAsm:
    middle = 2 + fields[1]
    _require(middle + 1 + fields[middle] == len(fields))
    keywords = decode_words(fields[0], ASSEMBLY_KEYWORDS)
    return InlineAsm(decode_text(fields[2:middle]), decode_text(fields[middle + 1 :]), keywords)
