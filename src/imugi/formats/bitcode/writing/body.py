"""Writes the block that holds one function's body."""

from typing import Final

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import (
    DEBUG_RECORD_KINDS,
    DEBUG_RECORD_ORDERS,
    USUAL_DEBUG_RECORD_ORDER,
    BlockId,
    BodyCode,
    Code,
    MetadataCode,
)
from imugi.formats.bitcode.writing.instructions import InstructionEncoder
from imugi.formats.bitcode.writing.metadata import has_location_record
from imugi.formats.bitcode.writing.tables import WriteTables
from imugi.ir.constants import InlineAsm
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode
from imugi.ir.types import VOID
from imugi.ir.value import Value

_DEBUG_RECORD_CODES: Final = {
    kind: code for code, kind in DEBUG_RECORD_KINDS.items() if code != BodyCode.DEBUG_LOCAL_VALUE
}


def write_body(tables: WriteTables, function: Function) -> BlockWriter:
    values = tables.values
    shared = len(values.numbers)
    instructions = function.instructions
    block_numbers = [0] * function.block_limit
    for number, block in enumerate(function.blocks):
        block_numbers[block.id] = number
    encoder = InstructionEncoder(tables, block_numbers)
    for argument in function.arguments:
        values.add(argument)
    _number_constants(tables, encoder, instructions)
    encoder.here = len(values.numbers)
    results = [instruction for instruction in instructions if instruction.type is not VOID]
    for result in results:
        values.add(result)

    out = BlockWriter(BlockId.FUNCTION)
    out.record(BodyCode.BLOCK_COUNT, [len(function.blocks)])
    out.block(values.take_block())
    out.block(tables.metadata.write_locals(instructions))
    _write_instructions(out, tables, encoder, instructions)
    out.block(_names(tables, function, [*function.arguments, *results]))
    out.block(_attachments(tables, function, instructions))
    values.truncate(shared)
    return out


def _number_constants(
    tables: WriteTables, encoder: InstructionEncoder, instructions: list[Instruction]
) -> None:
    for instruction in instructions:
        for operand in instruction.operands:
            if operand.is_constant:
                tables.values.constant(operand)
            elif isinstance(operand, InlineAsm):
                encoder.assembly[instruction] = tables.values.assembly(operand, instruction.subtype)


def _write_instructions(
    out: BlockWriter,
    tables: WriteTables,
    encoder: InstructionEncoder,
    instructions: list[Instruction],
) -> None:
    last: MDNode | None = None
    for instruction in instructions:
        if instruction.details.bundles:
            start = instruction.argument_count
            for tag, size in instruction.details.bundles:
                encoder.encode_bundle(tag, instruction.operands[start : start + size])
                out.record(BodyCode.BUNDLE, encoder.fields)
                start += size
        code = encoder.encode(instruction)
        out.record(code, encoder.fields)
        if instruction.type is not VOID:
            encoder.here += 1
        location = instruction.location
        if location is not None and has_location_record(location):
            if location is last:
                out.record(BodyCode.SAME_LOCATION, [])
            else:
                out.record(BodyCode.LOCATION, _location_fields(tables, location))
            last = location
        if instruction.debug_records is not None:
            for record in instruction.debug_records:
                out.record(_DEBUG_RECORD_CODES[record.kind], _debug_record_fields(tables, record))


def _location_fields(tables: WriteTables, location: MDNode) -> list[int]:
    fields = [location.number("line"), location.number("column")]
    for key in ("scope", "inlinedAt"):
        node = location.field(key)
        fields.append(0 if node is None else tables.metadata.number(node) + 1)
    fields.append(int(location.text("isImplicitCode") == "true"))
    return [*fields, location.number("atomGroup"), location.number("atomRank")]


def _debug_record_fields(tables: WriteTables, record: DebugRecord) -> list[int]:
    numbers = [tables.metadata.number(each) for each in record.operands if each is not None]
    return [
        numbers[place] for place in DEBUG_RECORD_ORDERS.get(record.kind, USUAL_DEBUG_RECORD_ORDER)
    ]


def _names(tables: WriteTables, function: Function, values: list[Value]) -> BlockWriter:
    out = BlockWriter(BlockId.NAMES)
    for value in values:
        if value.name:
            out.text(Code.VALUE_NAME, value.name, tables.values.numbers[value])
    for number, block in enumerate(function.blocks):
        if block.name:
            out.text(Code.BLOCK_NAME, block.name, number)
    return out


def _attachments(
    tables: WriteTables, function: Function, instructions: list[Instruction]
) -> BlockWriter:
    out = BlockWriter(BlockId.ATTACHMENTS)
    if function.metadata:
        out.record(MetadataCode.ATTACHMENT, tables.metadata.attachments(function.metadata))
    for number, instruction in enumerate(instructions):
        attached = [] if instruction.metadata is None else list(instruction.metadata.items())
        location = instruction.location
        if location is not None and not has_location_record(location):
            attached.append(("dbg", location))
        if attached:
            out.record(MetadataCode.ATTACHMENT, [number, *tables.metadata.attachments(attached)])
    return out
