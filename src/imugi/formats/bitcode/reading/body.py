"""Reads the block that holds one function's body."""

from typing import Final, final

from imugi.formats.bitcode.bit_reader import BLOCK, END, BlockExtent
from imugi.formats.bitcode.codes import (
    DEBUG_RECORD_KINDS,
    DEBUG_RECORD_ORDERS,
    USUAL_DEBUG_RECORD_ORDER,
    BlockId,
    BodyCode,
    Code,
)
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_text
from imugi.formats.bitcode.reading.calls import read_bundle
from imugi.formats.bitcode.reading.constants import read_constants
from imugi.formats.bitcode.reading.instructions import INSTRUCTION_READERS
from imugi.formats.bitcode.reading.metadata import MetadataReader
from imugi.formats.bitcode.reading.nodes import make_location
from imugi.formats.bitcode.reading.operands import Operands
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDValue, Metadata
from imugi.ir.opcodes import Is
from imugi.ir.types import VOID
from imugi.ir.value import Value

_MOST_BLOCKS_PER_WORD: Final = 16


def read_body(tables: ReadTables, function: Function, span: BlockExtent) -> list[Value]:
    """Returns the other functions that take the address of one of its blocks."""
    values, metadata = len(tables.values), len(tables.metadata)
    reader = _BodyReader(tables, function, span)
    reader.read()
    del tables.values[values:]
    del tables.metadata[metadata:]
    return reader.address_users


@final
class _BodyReader:
    def __init__(self, tables: ReadTables, function: Function, span: BlockExtent) -> None:
        self.address_users: list[Value] = []
        self._tables = tables
        self._function = function
        self._span = span
        self._record = Operands(tables)
        self._metadata = MetadataReader(tables)
        self._instructions: list[Instruction] = []
        self._finished_blocks = 0
        self._location: MDNode | None = None
        self._locations: dict[tuple[int, ...], MDNode] = {}

    def read(self) -> None:
        self._tables.values.extend(self._function.arguments)
        cursor = self._tables.open(self._span)
        record = self._record
        while (code := cursor.advance()) != END:
            record.start(cursor.fields)
            reader = INSTRUCTION_READERS.get(code)
            if reader is not None:
                self._append(reader(record))
            elif code == BLOCK:
                self._read_inner_block(cursor.inner)
            else:
                self._read_other_record(code, cursor.fields)
        if record.stand_ins or not 0 < self._finished_blocks == len(record.blocks):
            raise Malformed(f"the body of @{self._function.name} is incomplete")
        self._metadata.resolve_values()
        for index, address in self._tables.awaited_blocks.pop(self._function, {}).items():
            address.block = record.blocks[index]
            record.blocks[index].address = address

    def _append(self, instruction: Instruction) -> None:
        record = self._record
        if record.left() or record.bundles:
            raise Malformed(f"the record of a {instruction.opcode_name} has too many fields")
        record.blocks[self._finished_blocks].append(instruction)
        self._instructions.append(instruction)
        if instruction.is_terminator:
            self._finished_blocks += 1
        if instruction.type is not VOID:
            record.define(instruction)

    def _read_other_record(self, code: int, fields: list[int]) -> None:
        record = self._record
        if code == BodyCode.LOCATION:
            key = tuple(fields)
            self._location = self._locations.get(key)
            if self._location is None:
                self._location = self._locations[key] = make_location(self._tables, fields)
            self._instructions[-1].location = self._location
        elif code == BodyCode.SAME_LOCATION:
            self._instructions[-1].location = self._location
        elif code in DEBUG_RECORD_KINDS:
            self._read_debug_record(code)
        elif code == BodyCode.BUNDLE:
            read_bundle(record)
        elif code == BodyCode.BLOCK_COUNT:
            room = (self._span.end - self._span.start) * _MOST_BLOCKS_PER_WORD
            if record.blocks or fields[0] > room:
                raise Malformed("a function has an impossible number of blocks")
            record.blocks = [self._function.add_block() for _ in range(fields[0])]
        elif code == BodyCode.ADDRESS_USERS:
            self.address_users = [self._tables.values[field] for field in fields]
        else:
            raise Unsupported(f"an unknown kind of instruction (code {code})")

    def _read_debug_record(self, code: int) -> None:
        """It follows the instruction that it stands before."""
        record = self._record
        kind = DEBUG_RECORD_KINDS[code]
        order = DEBUG_RECORD_ORDERS.get(kind, USUAL_DEBUG_RECORD_ORDER)
        operands: list[Metadata | None] = [None] * len(order)
        for place in order:
            if place == 0 and code == BodyCode.DEBUG_LOCAL_VALUE:
                operands[place] = MDValue(self._tables.values[-record.number()])
            else:
                operands[place] = self._tables.metadata[record.number()]
        instruction = self._instructions[-1]
        if instruction.debug_records is None:
            instruction.debug_records = []
        instruction.debug_records.append(DebugRecord(kind, operands))

    def _read_inner_block(self, span: BlockExtent) -> None:
        cursor = self._tables.open(span)
        if span.kind == BlockId.CONSTANTS:
            read_constants(self._tables, cursor.records())
        elif span.kind == BlockId.METADATA:
            self._metadata.read(cursor)
        elif span.kind == BlockId.NAMES:
            for code, fields in cursor.records():
                self._read_name(code, fields[0], decode_text(fields[1:]))
        elif span.kind == BlockId.ATTACHMENTS:
            for _, fields in cursor.records():
                self._read_attachments(fields)
        elif span.kind != BlockId.USE_LISTS:
            raise Unsupported(f"an unknown kind of block in a function (number {span.kind})")

    def _read_name(self, code: int, number: int, name: str) -> None:
        if "\0" in name:
            raise Malformed("a name holds a zero byte")
        if code == Code.BLOCK_NAME:
            self._record.blocks[number].name = name
        elif code == Code.VALUE_NAME and Is.LOCAL[self._tables.values[number].opcode]:
            self._tables.values[number].name = name
        else:
            raise Malformed("a function names a value that is not its own")

    def _read_attachments(self, fields: list[int]) -> None:
        if len(fields) % 2 == 0:
            self._function.metadata += self._tables.attachments(fields, 0)
            return
        instruction = self._instructions[fields[0]]
        attached = dict(self._tables.attachments(fields, 1))
        instruction.location = attached.pop("dbg", instruction.location)
        instruction.metadata = attached or None
