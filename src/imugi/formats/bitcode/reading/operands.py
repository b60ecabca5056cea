"""Takes the fields of an instruction's record one by one.

Values are numbered backwards from the instruction. One that comes later has its type beside it,
and a stand-in takes its place until it is defined.
"""

from typing import Final, final

from imugi.formats.bitcode.faults import Malformed
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.formats.bitcode.reading.types import holds_values
from imugi.ir.block import Block
from imugi.ir.metadata import MetadataOperand
from imugi.ir.opcodes import Op
from imugi.ir.types import METADATA, Type
from imugi.ir.value import NO_OPERANDS, Value

_WRAP: Final = 0xFFFFFFFF


@final
class Operands:
    def __init__(self, tables: ReadTables) -> None:
        self.tables = tables
        self.blocks: list[Block] = []
        self.fields: list[int] = []
        self.at = 0
        self.stand_ins: dict[int, Value] = {}
        self.bundles: list[tuple[str, list[Value]]] = []  # For the next call.
        self._values = tables.values

    def start(self, fields: list[int]) -> None:
        self.fields = fields
        self.at = 0

    def left(self) -> int:
        return len(self.fields) - self.at

    def number(self) -> int:
        self.at += 1
        return self.fields[self.at - 1]

    def optional(self) -> int:
        return self.number() if self.at < len(self.fields) else 0

    def block(self) -> Block:
        return self.blocks[self.number()]

    def type(self) -> Type:
        return self.tables.types[self.number()]

    def value_type(self) -> Type:
        type = self.type()
        if not holds_values(type):
            raise Malformed(f"a value cannot have the type {type}")
        return type

    def value(self) -> Value:
        """One of any type."""
        number = (len(self._values) - (self.number() & _WRAP)) & _WRAP
        if number < len(self._values):
            return self._values[number]
        return self.numbered(number, self.value_type())

    def value_of(self, type: Type) -> Value:
        """One whose type is known."""
        return self.numbered((len(self._values) - (self.number() & _WRAP)) & _WRAP, type)

    def numbered(self, number: int, type: Type) -> Value:
        if type is METADATA:
            return MetadataOperand(self.tables.metadata[number])
        if 0 <= number < len(self._values):
            value = self._values[number]
        elif number in self.stand_ins:
            value = self.stand_ins[number]
        else:
            value = self.stand_ins[number] = Value(Op.ARGUMENT, type, NO_OPERANDS)
        if value.type is not type:
            raise Malformed(f"an operand has the type {value.type}, where {type} is needed")
        return value

    def rest(self) -> list[Value]:
        found: list[Value] = []
        while self.at < len(self.fields):
            found.append(self.value())
        return found

    def define(self, value: Value) -> None:
        if self.stand_ins:
            stand_in = self.stand_ins.pop(len(self._values), None)
            if stand_in is not None:
                if stand_in.type is not value.type:
                    raise Malformed("a value is used with one type and defined with another")
                stand_in.replace_all_uses_with(value)
        self._values.append(value)
