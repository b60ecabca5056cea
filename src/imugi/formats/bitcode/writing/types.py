"""Numbers types as they are first used, each after its parts."""

from typing import Final, final

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import PLAIN_TYPES, BlockId, TypeCode
from imugi.ir.types import Kind, Type

_PLAIN_CODES: Final = {type: code for code, type in PLAIN_TYPES.items()}


@final
class TypeTable:
    def __init__(self) -> None:
        self._numbers: dict[Type, int] = {}
        self._records: list[tuple[int, list[int]]] = []

    def number(self, type: Type) -> int:
        found = self._numbers.get(type)
        if found is None:
            self._records.append(self._record(type))
            found = self._numbers[type] = len(self._numbers)
        return found

    def write(self) -> BlockWriter:
        block = BlockWriter(BlockId.TYPES)
        block.record(TypeCode.COUNT, [len(self._numbers)])
        for type, (code, fields) in zip(self._numbers, self._records):
            if type.name and not type.is_float:
                block.text(TypeCode.NAME, type.name)
            block.record(code, fields)
        return block

    def _record(self, type: Type) -> tuple[int, list[int]]:
        kind = type.kind
        parts = [self.number(field) for field in type.fields]
        if kind == Kind.INT:
            return TypeCode.INT, [type.width]
        if kind == Kind.POINTER:
            return TypeCode.POINTER, [type.address_space]
        if kind == Kind.ARRAY or kind == Kind.VECTOR:
            fields = [type.count, self.number(type.element)] + ([1] if type.scalable else [])
            return TypeCode.ARRAY if kind == Kind.ARRAY else TypeCode.VECTOR, fields
        if kind == Kind.FUNCTION:
            return TypeCode.FUNCTION, [int(type.variadic), self.number(type.element), *parts]
        if kind == Kind.TARGET:
            return TypeCode.TARGET, [len(parts), *parts, *type.numbers]
        if kind == Kind.STRUCT:
            named = TypeCode.OPAQUE if type.opaque else TypeCode.STRUCT
            return named if type.identified else TypeCode.LITERAL_STRUCT, [int(type.packed), *parts]
        return _PLAIN_CODES[type], []
