"""Makes the record of an instruction. Values are numbered backwards from it."""

from typing import Final, final

from imugi.formats.bitcode.codes import (
    CASTS,
    METADATA_IN_BUNDLE,
    OPERATOR_CODES,
    AllocaBit,
    BodyCode,
    CallBit,
    encode_flags,
)
from imugi.formats.bitcode.faults import Unsupported
from imugi.formats.bitcode.fields import encode_signed
from imugi.formats.bitcode.writing.tables import WriteTables, intern
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MetadataOperand
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import Kind, Type
from imugi.ir.value import Value

# Records that are their operands, then any indices or blocks. `t` has its type, `v` has none.
_PLAIN: Final[dict[int, tuple[int, str]]] = {
    Op.RET: (BodyCode.RET, "t"),
    Op.RESUME: (BodyCode.RESUME, "t"),
    Op.UNREACHABLE: (BodyCode.UNREACHABLE, ""),
    Op.CLEANUPRET: (BodyCode.CLEANUPRET, "v"),
    Op.CATCHRET: (BodyCode.CATCHRET, "v"),
    Op.FREEZE: (BodyCode.FREEZE, "t"),
    Op.EXTRACTELEMENT: (BodyCode.EXTRACTELEMENT, "tt"),
    Op.INSERTELEMENT: (BodyCode.INSERTELEMENT, "tvt"),
    Op.SHUFFLEVECTOR: (BodyCode.SHUFFLEVECTOR, "tvt"),
    Op.EXTRACTVALUE: (BodyCode.EXTRACTVALUE, "t"),
    Op.INSERTVALUE: (BodyCode.INSERTVALUE, "tt"),
}


@final
class InstructionEncoder:
    def __init__(self, tables: WriteTables, block_numbers: list[int]) -> None:
        self.here = 0  # The number that the instruction's value would have.
        self.fields: list[int] = []
        self.assembly: dict[Instruction, Value] = {}
        self._tables = tables
        self._numbers = tables.values.numbers
        self._block_numbers = block_numbers

    def encode(self, instruction: Instruction) -> int:
        """Sets `fields`, and returns the code."""
        self.fields = []
        opcode = instruction.opcode
        if Is.ACCESS[opcode] or opcode in (Op.ALLOCA, Op.FENCE):
            return self._memory(instruction)
        if instruction.is_call:
            return self._call(instruction)
        if opcode in _PLAIN:
            code, forms = _PLAIN[opcode]
            for form, operand in zip(forms, instruction.operands):
                self._operand(operand, form == "t")
            self.fields += instruction.details.indices + self._blocks(instruction)
            return code
        if instruction.is_pad:
            return self._pad(instruction)
        return self._branch(instruction) if instruction.is_terminator else self._other(instruction)

    def encode_bundle(self, tag: str, values: list[Value]) -> None:
        self.fields = [intern(self._tables.bundle_tags, tag)]
        for value in values:
            if isinstance(value, MetadataOperand):
                self.fields.append(METADATA_IN_BUNDLE)
                self._value(value)
            else:
                self._typed(value)

    def _type(self, type: Type) -> None:
        self.fields.append(self._tables.types.number(type))

    def _value(self, value: Value) -> None:
        if isinstance(value, MetadataOperand):
            number = self._tables.metadata.number(value.metadata)
        else:
            number = self._numbers[value]
        self.fields.append((self.here - number) & 0xFFFFFFFF)

    def _typed(self, value: Value) -> None:
        """The reader knows the type of a value that came earlier."""
        number = self._numbers.get(value)
        if number is None:
            raise Unsupported("metadata as an argument of a pad, or in the place of '...'")
        self.fields.append((self.here - number) & 0xFFFFFFFF)
        if number >= self.here:
            self._type(value.type)

    def _operand(self, value: Value, is_typed: bool) -> None:
        if is_typed:
            self._typed(value)
        else:
            self._value(value)

    def _blocks(self, instruction: Instruction) -> list[int]:
        return [self._block_numbers[block.id] for block in instruction.blocks]

    def _other(self, instruction: Instruction) -> int:
        opcode, operands, fields = instruction.opcode, instruction.operands, self.fields
        flags = encode_flags(opcode, instruction.flags)
        code: int
        if opcode == Op.GETELEMENTPTR:
            fields.append(flags)
            self._type(instruction.subtype)
            for operand in operands:
                self._typed(operand)
            return BodyCode.GEP
        if opcode == Op.PHI:
            code = BodyCode.PHI
            self._type(instruction.type)
            for operand, block in zip(operands, self._blocks(instruction)):
                fields += [encode_signed(self.here - self._numbers[operand]), block]
        elif opcode == Op.SELECT:
            code = BodyCode.SELECT
            self._typed(operands[1])
            self._value(operands[2])
            self._typed(operands[0])
        elif opcode == Op.VA_ARG:
            code = BodyCode.VA_ARG
            self._type(operands[0].type)
            self._value(operands[0])
            self._type(instruction.type)
        else:
            code = self._arithmetic(instruction)
        if flags:
            fields.append(flags)
        return code

    def _arithmetic(self, instruction: Instruction) -> int:
        opcode = instruction.opcode
        self._typed(instruction.operands[0])
        if Is.CAST[opcode]:
            self._type(instruction.type)
            self.fields.append(CASTS.index(opcode))
            return BodyCode.CAST
        if opcode == Op.FNEG:
            self.fields.append(0)
            return BodyCode.FNEG
        self._value(instruction.operands[1])
        if Is.BINARY[opcode]:
            self.fields.append(OPERATOR_CODES[opcode])
            return BodyCode.BINARY
        self.fields.append(instruction.predicate)
        return BodyCode.COMPARE

    def _branch(self, instruction: Instruction) -> int:
        operands, blocks = instruction.operands, self._blocks(instruction)
        if instruction.opcode == Op.BR:
            self.fields = blocks
            if operands:
                self._value(operands[0])
            return BodyCode.BR
        self._type(operands[0].type)
        self._value(operands[0])
        if instruction.opcode == Op.INDIRECTBR:
            self.fields += blocks
            return BodyCode.INDIRECTBR
        self.fields.append(blocks[0])
        for index in range(1, len(blocks)):
            self.fields += [self._numbers[operands[index]], blocks[index]]
        return BodyCode.SWITCH

    def _pad(self, instruction: Instruction) -> int:
        opcode, operands, fields = instruction.opcode, instruction.operands, self.fields
        if opcode == Op.LANDINGPAD:
            self._type(instruction.type)
            fields += [int(instruction.flags & Flag.CLEANUP != 0), len(operands)]
            for clause in operands:
                fields.append(int(clause.type.kind == Kind.ARRAY))
                self._typed(clause)
            return BodyCode.LANDINGPAD
        self._value(operands[0])
        if opcode == Op.CATCHSWITCH:
            fields += [len(instruction.blocks) - instruction.predicate, *self._blocks(instruction)]
            return BodyCode.CATCHSWITCH
        fields.append(len(operands) - 1)
        for operand in operands[1:]:
            self._typed(operand)
        return BodyCode.CATCHPAD if opcode == Op.CATCHPAD else BodyCode.CLEANUPPAD

    def _memory(self, instruction: Instruction) -> int:
        opcode, operands, fields = instruction.opcode, instruction.operands, self.fields
        if opcode == Op.ALLOCA:
            return self._alloca(instruction)
        details = instruction.details
        alignment = instruction.alignment.bit_length()
        volatile = int(instruction.flags & Flag.VOLATILE != 0)
        atomic: list[int] = []
        if details.ordering:
            atomic = [details.ordering, intern(self._tables.sync_scopes, details.sync_scope)]
        if opcode == Op.LOAD:
            self._typed(operands[0])
            self._type(instruction.type)
            fields += [alignment, volatile, *atomic]
            return BodyCode.ATOMIC_LOAD if atomic else BodyCode.LOAD
        if opcode == Op.STORE:
            self._typed(operands[1])
            self._typed(operands[0])
            fields += [alignment, volatile, *atomic]
            return BodyCode.ATOMIC_STORE if atomic else BodyCode.STORE
        if opcode == Op.FENCE:
            fields += atomic
            return BodyCode.FENCE
        self._typed(operands[0])
        self._typed(operands[1])
        if opcode == Op.ATOMICRMW:
            fields += [instruction.predicate, volatile, *atomic, alignment]
            return BodyCode.ATOMICRMW
        self._value(operands[2])
        is_weak = int(instruction.flags & Flag.WEAK != 0)
        fields += [volatile, *atomic, details.failure_ordering, is_weak, alignment]
        return BodyCode.CMPXCHG

    def _alloca(self, instruction: Instruction) -> int:
        count = instruction.operands[0]
        alignment = instruction.alignment.bit_length()
        bits = alignment & 31 | alignment >> 5 << 8 | AllocaBit.HAS_TYPE
        bits |= AllocaBit.INALLOCA if instruction.flags & Flag.INALLOCA else 0
        bits |= AllocaBit.SWIFTERROR if instruction.flags & Flag.SWIFTERROR else 0
        self._type(instruction.subtype)
        self._type(count.type)
        self.fields += [self._numbers[count], bits, instruction.type.address_space]
        return BodyCode.ALLOCA

    def _call(self, call: Instruction) -> int:
        self.fields = [self._tables.attributes.number(call.attributes)]
        blocks = self._blocks(call)
        bits = call.predicate << 1 | CallBit.HAS_TYPE
        code: int
        if call.opcode == Op.INVOKE:
            code = BodyCode.INVOKE
            self.fields += [call.predicate | CallBit.INVOKE_HAS_TYPE, *blocks]
        elif call.opcode == Op.CALLBR:
            code = BodyCode.CALLBR
            self.fields += [bits, blocks[0], len(blocks) - 1, *blocks[1:]]
        else:
            code = BodyCode.CALL
            bits |= CallBit.TAIL if call.flags & (Flag.TAIL | Flag.MUSTTAIL) else 0
            bits |= CallBit.MUSTTAIL if call.flags & Flag.MUSTTAIL else 0
            bits |= CallBit.NOTAIL if call.flags & Flag.NOTAIL else 0
            flags = encode_flags(Op.CALL, call.flags)
            self.fields += [bits | CallBit.HAS_FLAGS, flags] if flags else [bits]
        self._type(call.subtype)
        self._typed(self.assembly.get(call, call.callee))
        fixed = len(call.subtype.fields)
        for index in range(call.argument_count):
            self._operand(call.operands[index], index >= fixed)
        return code
