"""Makes an instruction from its record. Checks here ensure it has a type; the verifier follows."""

from collections.abc import Callable
from typing import Final

from imugi.formats.bitcode.codes import CASTS, AllocaBit, BodyCode, decode_flags, encode_flags
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_alignment, decode_signed
from imugi.formats.bitcode.reading.calls import read_call, read_callbr, read_invoke
from imugi.formats.bitcode.reading.constants import binary_opcode, comparison_opcode
from imugi.formats.bitcode.reading.operands import Operands
from imugi.formats.bitcode.reading.types import address_space
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import RMW_OPERATIONS, Flag, Op, Ordering
from imugi.ir.type_rules import address_type, indexed_type, is_valid_cast
from imugi.ir.types import I1, TOKEN, VOID, Kind, Type, pointer_type, struct_type
from imugi.ir.upgrade.newer import FAST_MATH_ON_CONVERSION
from imugi.ir.value import Value


def _flagged(record: Operands, made: Instruction) -> Instruction:
    made.flags = decode_flags(made.opcode, record.optional())
    return made


def _binary(record: Operands) -> Instruction:
    left = record.value()
    right = record.value_of(left.type)
    opcode = binary_opcode(record.number(), left.type)
    return _flagged(record, Instruction(opcode, left.type, [left, right]))


def _fneg(record: Operands) -> Instruction:
    value = record.value()
    if record.number():
        raise Unsupported("an unknown unary operator")
    return _flagged(record, Instruction(Op.FNEG, value.type, [value]))


def _cast(record: Operands) -> Instruction:
    value = record.value()
    type = record.value_type()
    opcode = CASTS[record.number()]
    if not is_valid_cast(opcode, value.type, type):
        raise Malformed(f"a cast from {value.type} to {type} is impossible")
    made = Instruction(opcode, type, [value])
    bits = record.optional()
    made.flags = decode_flags(opcode, bits)
    if (opcode == Op.UITOFP or opcode == Op.SITOFP) and bits != encode_flags(opcode, made.flags):
        record.tables.lost_hints.add(FAST_MATH_ON_CONVERSION)
    return made


def _compare(record: Operands) -> Instruction:
    left = record.value()
    right = record.value_of(left.type)
    predicate = record.number()
    made = Instruction(comparison_opcode(predicate), left.type.with_scalar(I1), [left, right])
    made.predicate = predicate
    return _flagged(record, made)


def _select(record: Operands) -> Instruction:
    if_true = record.value()
    if_false = record.value_of(if_true.type)
    return _flagged(
        record, Instruction(Op.SELECT, if_true.type, [record.value(), if_true, if_false])
    )


def _freeze(record: Operands) -> Instruction:
    value = record.value()
    return Instruction(Op.FREEZE, value.type, [value])


def _gep(record: Operands) -> Instruction:
    flags = decode_flags(Op.GETELEMENTPTR, record.number())
    indexed = record.type()
    operands = record.rest()
    if not operands[0].type.scalar.is_pointer:
        raise Malformed("a getelementptr starts from no pointer")
    made = Instruction(Op.GETELEMENTPTR, address_type(operands), operands)
    made.flags = flags
    made.subtype = indexed
    return made


def _vector(record: Operands) -> Value:
    value = record.value()
    if not value.type.is_vector:
        raise Malformed(f"an operand has the type {value.type}, where a vector is needed")
    return value


def _extractelement(record: Operands) -> Instruction:
    vector = _vector(record)
    return Instruction(Op.EXTRACTELEMENT, vector.type.element, [vector, record.value()])


def _insertelement(record: Operands) -> Instruction:
    vector = _vector(record)
    element = record.value_of(vector.type.element)
    return Instruction(Op.INSERTELEMENT, vector.type, [vector, element, record.value()])


def _shufflevector(record: Operands) -> Instruction:
    left = _vector(record)
    right = record.value_of(left.type)
    mask = _vector(record)
    type = mask.type.with_scalar(left.type.element)
    return Instruction(Op.SHUFFLEVECTOR, type, [left, right, mask])


def _indexed(record: Operands, opcode: int, operands: list[Value]) -> Instruction:
    indices = record.fields[record.at :]
    record.at += len(indices)
    member = indexed_type(operands[0].type, indices)
    if member is None or not indices or max(indices) >> 32:
        raise Malformed("an extractvalue or insertvalue has impossible indices")
    made = Instruction(opcode, member if opcode == Op.EXTRACTVALUE else operands[0].type, operands)
    made.own_details().indices = indices
    return made


def _extractvalue(record: Operands) -> Instruction:
    return _indexed(record, Op.EXTRACTVALUE, [record.value()])


def _insertvalue(record: Operands) -> Instruction:
    return _indexed(record, Op.INSERTVALUE, [record.value(), record.value()])


def _phi(record: Operands) -> Instruction:
    type = record.value_type()
    values: list[Value] = []
    blocks: list[Block] = []
    here = len(record.tables.values)
    while record.left() > 1:
        values.append(record.numbered(here - decode_signed(record.number()), type))
        blocks.append(record.block())
    return _flagged(record, Instruction(Op.PHI, type, values, blocks))


def _alloca(record: Operands) -> Instruction:
    layout = record.tables.module.layout
    allocated = record.value_type()
    count_type = record.value_type()
    count = record.numbered(record.number(), count_type)
    bits = record.number()
    if not bits & AllocaBit.HAS_TYPE:
        raise Malformed("an alloca has no type")
    space = address_space(record.number()) if record.left() else layout.alloca_address_space
    made = Instruction(Op.ALLOCA, pointer_type(space), [count])
    made.subtype = allocated
    stated = decode_alignment(bits & 31 | bits >> 8 << 5)
    made.alignment = stated or layout.preferred_alignment(allocated)
    made.flags |= Flag.INALLOCA if bits & AllocaBit.INALLOCA else 0
    made.flags |= Flag.SWIFTERROR if bits & AllocaBit.SWIFTERROR else 0
    return made


def _access(record: Operands, made: Instruction, type: Type) -> Instruction:
    stated = decode_alignment(record.number())
    made.alignment = stated or record.tables.module.layout.alignment_of(type)
    made.flags = Flag.VOLATILE if record.number() else 0
    return made


def _load(record: Operands) -> Instruction:
    pointer = record.value()
    type = record.value_type()
    return _access(record, Instruction(Op.LOAD, type, [pointer]), type)


def _store(record: Operands) -> Instruction:
    pointer = record.value()
    value = record.value()
    return _access(record, Instruction(Op.STORE, VOID, [value, pointer]), value.type)


def _ordering(record: Operands) -> int:
    ordering = record.number()
    if not Ordering.UNORDERED <= ordering <= Ordering.SEQ_CST:
        raise Malformed("an atomic operation has an impossible ordering")
    return ordering


def _atomic(record: Operands, made: Instruction) -> Instruction:
    details = made.own_details()
    details.ordering = _ordering(record)
    details.sync_scope = record.tables.sync_scopes[record.number()]
    return made


def _atomic_load(record: Operands) -> Instruction:
    return _atomic(record, _load(record))


def _atomic_store(record: Operands) -> Instruction:
    return _atomic(record, _store(record))


def _fence(record: Operands) -> Instruction:
    return _atomic(record, Instruction(Op.FENCE, VOID, []))


def _update_alignment(record: Operands, type: Type) -> int:
    layout = record.tables.module.layout
    return decode_alignment(record.optional()) or layout.least.store_size(type)


def _cmpxchg(record: Operands) -> Instruction:
    pointer = record.value()
    expected = record.value()
    type = expected.type
    if not type.is_int and not type.is_pointer:
        raise Malformed(f"a cmpxchg cannot exchange {type}")
    operands = [pointer, expected, record.value_of(type)]
    made = Instruction(Op.CMPXCHG, struct_type([type, I1]), operands)
    made.flags = Flag.VOLATILE if record.number() else 0
    _atomic(record, made)
    made.details.failure_ordering = _ordering(record)
    made.flags |= Flag.WEAK if record.number() else 0
    made.alignment = _update_alignment(record, type)
    return made


def _atomicrmw(record: Operands) -> Instruction:
    operands = [record.value(), record.value()]
    made = Instruction(Op.ATOMICRMW, operands[1].type, operands)
    operation = record.number()
    if operation >= len(RMW_OPERATIONS):
        raise Unsupported("an unknown atomicrmw operation")
    made.predicate = operation
    made.flags = Flag.VOLATILE if record.number() else 0
    _atomic(record, made)
    made.alignment = _update_alignment(record, made.type)
    return made


def _old_atomicrmw(record: Operands) -> Instruction:
    """Before LLVM 13, only the pointee told the type of an operand that is defined later."""
    record.value()
    if not 0 < record.number() <= len(record.tables.values):
        raise Unsupported("an old atomicrmw whose operand is defined later in the file")
    record.at = 0
    return _atomicrmw(record)


def _va_arg(record: Operands) -> Instruction:
    arguments = record.value_of(record.value_type())
    return Instruction(Op.VA_ARG, record.value_type(), [arguments])


def _ret(record: Operands) -> Instruction:
    return Instruction(Op.RET, VOID, [record.value()] if record.left() else [])


def _resume(record: Operands) -> Instruction:
    return Instruction(Op.RESUME, VOID, [record.value()])


def _unreachable(record: Operands) -> Instruction:
    return Instruction(Op.UNREACHABLE, VOID, [])


def _br(record: Operands) -> Instruction:
    if record.left() == 1:
        return Instruction(Op.BR, VOID, [], [record.block()])
    targets = [record.block(), record.block()]
    return Instruction(Op.BR, VOID, [record.value_of(I1)], targets)


def _switch(record: Operands) -> Instruction:
    type = record.value_type()
    operands = [record.value_of(type)]
    targets = [record.block()]
    while record.left():
        operands.append(record.numbered(record.number(), type))
        targets.append(record.block())
        if not isinstance(operands[-1], ConstantInt):
            raise Malformed("a case of a switch is no integer constant")
    return Instruction(Op.SWITCH, VOID, operands, targets)


def _indirectbr(record: Operands) -> Instruction:
    address = record.value_of(record.value_type())
    return Instruction(
        Op.INDIRECTBR, VOID, [address], [record.block() for _ in range(record.left())]
    )


def _landingpad(record: Operands) -> Instruction:
    type = record.value_type()
    is_cleanup = record.number()
    clauses: list[Value] = []
    for _ in range(record.number()):
        is_filter = record.number() != 0
        clauses.append(record.value())
        if is_filter != (clauses[-1].type.kind == Kind.ARRAY):
            raise Malformed("a clause of a landingpad has the wrong type")
    made = Instruction(Op.LANDINGPAD, type, clauses)
    made.flags = Flag.CLEANUP if is_cleanup else 0
    return made


def _pad(record: Operands, opcode: int) -> Instruction:
    operands = [record.value_of(TOKEN)]
    for _ in range(record.number()):
        operands.append(record.value())
    return Instruction(opcode, TOKEN, operands)


def _catchpad(record: Operands) -> Instruction:
    return _pad(record, Op.CATCHPAD)


def _cleanuppad(record: Operands) -> Instruction:
    return _pad(record, Op.CLEANUPPAD)


def _catchswitch(record: Operands) -> Instruction:
    parent = record.value_of(TOKEN)
    targets = [record.block() for _ in range(record.number())]
    unwinds = [record.block()] if record.left() else []
    made = Instruction(Op.CATCHSWITCH, TOKEN, [parent], targets + unwinds)
    made.predicate = len(unwinds)
    return made


def _catchret(record: Operands) -> Instruction:
    return Instruction(Op.CATCHRET, VOID, [record.value_of(TOKEN)], [record.block()])


def _cleanupret(record: Operands) -> Instruction:
    pad = record.value_of(TOKEN)
    return Instruction(Op.CLEANUPRET, VOID, [pad], [record.block()] if record.left() else [])


INSTRUCTION_READERS: Final[dict[int, Callable[[Operands], Instruction]]] = {
    BodyCode.ALLOCA: _alloca,
    BodyCode.ATOMIC_LOAD: _atomic_load,
    BodyCode.ATOMIC_STORE: _atomic_store,
    BodyCode.ATOMICRMW: _atomicrmw,
    BodyCode.BINARY: _binary,
    BodyCode.BR: _br,
    BodyCode.CALL: read_call,
    BodyCode.CALLBR: read_callbr,
    BodyCode.CAST: _cast,
    BodyCode.CATCHPAD: _catchpad,
    BodyCode.CATCHRET: _catchret,
    BodyCode.CATCHSWITCH: _catchswitch,
    BodyCode.CLEANUPPAD: _cleanuppad,
    BodyCode.CLEANUPRET: _cleanupret,
    BodyCode.CMPXCHG: _cmpxchg,
    BodyCode.COMPARE: _compare,
    BodyCode.EXTRACTELEMENT: _extractelement,
    BodyCode.EXTRACTVALUE: _extractvalue,
    BodyCode.FENCE: _fence,
    BodyCode.FNEG: _fneg,
    BodyCode.FREEZE: _freeze,
    BodyCode.GEP: _gep,
    BodyCode.INDIRECTBR: _indirectbr,
    BodyCode.INSERTELEMENT: _insertelement,
    BodyCode.INSERTVALUE: _insertvalue,
    BodyCode.INVOKE: read_invoke,
    BodyCode.LANDINGPAD: _landingpad,
    BodyCode.LOAD: _load,
    BodyCode.OLD_ATOMICRMW: _old_atomicrmw,
    BodyCode.PHI: _phi,
    BodyCode.RESUME: _resume,
    BodyCode.RET: _ret,
    BodyCode.SELECT: _select,
    BodyCode.SHUFFLEVECTOR: _shufflevector,
    BodyCode.STORE: _store,
    BodyCode.SWITCH: _switch,
    BodyCode.UNREACHABLE: _unreachable,
    BodyCode.VA_ARG: _va_arg,
}
