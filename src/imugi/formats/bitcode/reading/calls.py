"""Reads the records of `call`, `invoke` and `callbr`, and the operand bundles before them."""

from typing import Final

from imugi.formats.bitcode.codes import METADATA_IN_BUNDLE, CallBit, decode_flags
from imugi.formats.bitcode.faults import Malformed
from imugi.formats.bitcode.reading.attributes import with_pointee_types, with_type
from imugi.formats.bitcode.reading.operands import Operands
from imugi.formats.bitcode.reading.tables import ReadTables
from imugi.ir.block import Block
from imugi.ir.constants import InlineAsm
from imugi.ir.conventions import MAX_CONVENTION
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import METADATA, Kind
from imugi.ir.value import Value

# Intrinsics that took a type from a typed pointer, and which parameter that was.
_POINTEE_USERS: Final = {
    **dict.fromkeys(["preserve.array.access.index", "preserve.struct.access.index"], 0),
    **dict.fromkeys(["aarch64.ldxr", "aarch64.ldaxr", "arm.ldrex", "arm.ldaex"], 0),
    **dict.fromkeys(["aarch64.stxr", "aarch64.stlxr", "arm.strex", "arm.stlex"], 1),
}


def read_bundle(record: Operands) -> None:
    tag = record.tables.bundle_tags[record.number()]
    values: list[Value] = []
    while record.left():
        if record.fields[record.at] == METADATA_IN_BUNDLE:
            record.number()
            values.append(record.value_of(METADATA))
        else:
            values.append(record.value())
    record.bundles.append((tag, values))


def read_call(record: Operands) -> Instruction:
    attributes, bits = record.number(), record.number()
    flags = decode_flags(Op.CALL, record.number()) if bits & CallBit.HAS_FLAGS else 0
    if bits & CallBit.NOTAIL:
        flags |= Flag.NOTAIL
    elif bits & CallBit.MUSTTAIL:
        flags |= Flag.MUSTTAIL
    elif bits & CallBit.TAIL:
        flags |= Flag.TAIL
    made = _callee_and_arguments(record, Op.CALL, attributes, None)
    made.flags = flags
    made.predicate = bits >> 1 & MAX_CONVENTION
    return made


def read_invoke(record: Operands) -> Instruction:
    attributes, bits = record.number(), record.number()
    made = _callee_and_arguments(record, Op.INVOKE, attributes, [record.block(), record.block()])
    made.predicate = bits & MAX_CONVENTION
    return made


def read_callbr(record: Operands) -> Instruction:
    attributes, bits = record.number(), record.number()
    targets = [record.block()]
    targets += [record.block() for _ in range(record.number())]
    made = _callee_and_arguments(record, Op.CALLBR, attributes, targets)
    made.predicate = bits >> 1 & MAX_CONVENTION
    return made


def _callee_and_arguments(
    record: Operands, opcode: int, attributes: int, targets: list[Block] | None
) -> Instruction:
    tables = record.tables
    signature = record.number()
    type = tables.types[signature]
    if type.kind != Kind.FUNCTION:
        raise Malformed("a call has no function type")
    callee = record.value()
    operands = [record.value_of(parameter) for parameter in type.fields]
    if type.variadic:
        operands += record.rest()
    for _, values in record.bundles:
        operands += values
    operands.append(callee)
    made = Instruction(opcode, type.element, operands, targets)
    made.subtype = type
    made.attributes = tables.attribute_lists[attributes]
    if record.bundles:
        made.own_details().bundles = [(tag, len(values)) for tag, values in record.bundles]
        record.bundles = []
    if tables.pointees:
        _add_pointee_types(tables, made, signature)
    return made


def _add_pointee_types(tables: ReadTables, call: Instruction, signature: int) -> None:
    call.attributes = with_pointee_types(tables, call.attributes, signature)
    callee = call.callee
    if isinstance(callee, InlineAsm):
        needy = [index for index, is_pointer in enumerate(callee.indirect_arguments) if is_pointer]
    else:
        needy = [_POINTEE_USERS[call.intrinsic]] if call.intrinsic in _POINTEE_USERS else []
    for index in needy:
        if not call.attributes.parameter(index).has("elementtype"):
            pointee = tables.pointee(tables.parameters[signature][index])
            call.attributes = with_type(call.attributes, index, "elementtype", pointee)
