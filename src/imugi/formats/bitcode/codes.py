"""The numbers that bitcode gives to blocks, records, operators and keywords."""

from typing import Final

from imugi.ir import types
from imugi.ir.opcodes import Flag, Op

MAGIC: Final = b"BC\xc0\xde"
WRAPPER_MAGIC: Final = b"\xde\xc0\x17\x0b"
MODULE_VERSION: Final = 2  # Since LLVM 5: relative operands, and names in a string table.


class Entry:
    """What comes next in a block. Higher numbers are the block's abbreviations."""

    END: Final = 0
    BLOCK: Final = 1
    ABBREVIATION: Final = 2
    RECORD: Final = 3
    FIRST_ABBREVIATED: Final = 4


class FieldEncoding:
    """How an abbreviation stores a field."""

    LITERAL: Final = 0
    FIXED: Final = 1
    VARIABLE: Final = 2
    ARRAY: Final = 3
    CHAR6: Final = 4
    BLOB: Final = 5


class BlockId:
    INFO: Final = 0
    MODULE: Final = 8
    ATTRIBUTE_LISTS: Final = 9
    ATTRIBUTE_GROUPS: Final = 10
    CONSTANTS: Final = 11
    FUNCTION: Final = 12
    IDENTIFICATION: Final = 13
    NAMES: Final = 14
    METADATA: Final = 15
    ATTACHMENTS: Final = 16
    TYPES: Final = 17
    USE_LISTS: Final = 18
    SUMMARY: Final = 20
    BUNDLE_TAGS: Final = 21
    METADATA_KINDS: Final = 22
    STRINGS: Final = 23
    FULL_SUMMARY: Final = 24
    SYNC_SCOPES: Final = 26


class Code:
    """The records of the blocks that have only one or two kinds."""

    TARGET_BLOCK: Final = 1
    PRODUCER: Final = 1
    EPOCH: Final = 2
    ATTRIBUTE_LIST: Final = 2
    ATTRIBUTE_GROUP: Final = 3
    VALUE_NAME: Final = 1
    BLOCK_NAME: Final = 2
    STRING: Final = 1


class ModuleCode:
    VERSION: Final = 1
    TRIPLE: Final = 2
    LAYOUT: Final = 3
    ASSEMBLY: Final = 4
    SECTION: Final = 5
    VARIABLE: Final = 7
    FUNCTION: Final = 8
    GC: Final = 11
    COMDAT: Final = 12
    NAMES_OFFSET: Final = 13
    ALIAS: Final = 14
    IFUNC: Final = 18
    SOURCE_FILENAME: Final = 16
    HASH: Final = 17
    ASSEMBLY_PROPERTY: Final = 19
    NAME_HASHES: Final = 20


class TypeCode:
    COUNT: Final = 1
    OPAQUE: Final = 6
    INT: Final = 7
    TYPED_POINTER: Final = 8
    ARRAY: Final = 11
    VECTOR: Final = 12
    X86_MMX: Final = 17
    LITERAL_STRUCT: Final = 18
    NAME: Final = 19
    STRUCT: Final = 20
    FUNCTION: Final = 21
    POINTER: Final = 25
    TARGET: Final = 26


PLAIN_TYPES: Final = {
    2: types.VOID,
    3: types.FLOAT,
    4: types.DOUBLE,
    5: types.LABEL,
    10: types.HALF,
    13: types.X86_FP80,
    14: types.FP128,
    15: types.PPC_FP128,
    16: types.METADATA,
    22: types.TOKEN,
    23: types.BFLOAT,
    24: types.X86_AMX,
}


class ConstantCode:
    SET_TYPE: Final = 1
    NULL: Final = 2
    UNDEF: Final = 3
    INT: Final = 4
    WIDE_INT: Final = 5
    FLOAT: Final = 6
    AGGREGATE: Final = 7
    STRING: Final = 8
    C_STRING: Final = 9
    BINARY: Final = 10
    CAST: Final = 11
    OLD_GEP: Final = 12
    SELECT: Final = 13
    EXTRACTELEMENT: Final = 14
    INSERTELEMENT: Final = 15
    SHUFFLE: Final = 16
    COMPARE: Final = 17
    RESIZING_SHUFFLE: Final = 19
    OLD_INBOUNDS_GEP: Final = 20
    BLOCK_ADDRESS: Final = 21
    DATA: Final = 22
    OLDER_ASSEMBLY: Final = 23
    OLD_RANGED_GEP: Final = 24
    FNEG: Final = 25
    POISON: Final = 26
    DSO_LOCAL_EQUIVALENT: Final = 27
    OLD_ASSEMBLY: Final = 28
    NO_CFI: Final = 29
    ASSEMBLY: Final = 30
    RANGED_GEP: Final = 31
    GEP: Final = 32
    OLD_PTRAUTH: Final = 33
    PTRAUTH: Final = 34


class MetadataCode:
    """`node_layouts` has the specialised nodes."""

    STRING: Final = 1
    VALUE: Final = 2
    NODE: Final = 3
    NAME: Final = 4
    DISTINCT_NODE: Final = 5
    KIND: Final = 6
    NAMED_NODE: Final = 10
    ATTACHMENT: Final = 11
    EXPRESSION: Final = 29
    STRINGS: Final = 35
    GLOBAL_ATTACHMENT: Final = 36
    INDEX_OFFSET: Final = 38
    INDEX: Final = 39
    ARGUMENT_LIST: Final = 46


class BodyCode:
    BLOCK_COUNT: Final = 1
    BINARY: Final = 2
    CAST: Final = 3
    EXTRACTELEMENT: Final = 6
    INSERTELEMENT: Final = 7
    SHUFFLEVECTOR: Final = 8
    RET: Final = 10
    BR: Final = 11
    SWITCH: Final = 12
    INVOKE: Final = 13
    UNREACHABLE: Final = 15
    PHI: Final = 16
    ALLOCA: Final = 19
    LOAD: Final = 20
    VA_ARG: Final = 23
    EXTRACTVALUE: Final = 26
    INSERTVALUE: Final = 27
    COMPARE: Final = 28
    SELECT: Final = 29
    INDIRECTBR: Final = 31
    SAME_LOCATION: Final = 33
    CALL: Final = 34
    LOCATION: Final = 35
    FENCE: Final = 36
    OLD_ATOMICRMW: Final = 38
    RESUME: Final = 39
    ATOMIC_LOAD: Final = 41
    GEP: Final = 43
    STORE: Final = 44
    ATOMIC_STORE: Final = 45
    CMPXCHG: Final = 46
    LANDINGPAD: Final = 47
    CLEANUPRET: Final = 48
    CATCHRET: Final = 49
    CATCHPAD: Final = 50
    CLEANUPPAD: Final = 51
    CATCHSWITCH: Final = 52
    BUNDLE: Final = 55
    FNEG: Final = 56
    CALLBR: Final = 57
    FREEZE: Final = 58
    ATOMICRMW: Final = 59
    ADDRESS_USERS: Final = 60
    DEBUG_LOCAL_VALUE: Final = 64


DEBUG_RECORD_KINDS: Final = {
    61: "value",
    62: "declare",
    63: "assign",
    64: "value",
    65: "label",
    66: "declare_value",
}
# Where each field of a debug record goes among the operands of the text.
DEBUG_RECORD_ORDERS: Final = {"label": [1, 0], "assign": [6, 1, 2, 0, 3, 5, 4]}
USUAL_DEBUG_RECORD_ORDER: Final = [3, 1, 2, 0]
METADATA_IN_BUNDLE: Final = 0x80000000


class CallBit:
    """The field of a call that also holds its convention, from bit 1."""

    TAIL: Final = 1
    MUSTTAIL: Final = 1 << 14
    HAS_TYPE: Final = 1 << 15
    NOTAIL: Final = 1 << 16
    HAS_FLAGS: Final = 1 << 17
    INVOKE_HAS_TYPE: Final = 1 << 13  # An invoke's convention starts at bit 0.


class AllocaBit:
    """Bits 0 to 4 and 8 to 10 hold the alignment."""

    INALLOCA: Final = 1 << 5
    HAS_TYPE: Final = 1 << 6
    SWIFTERROR: Final = 1 << 7


CASTS: Final[list[int]] = [
    *[Op.TRUNC, Op.ZEXT, Op.SEXT, Op.FPTOUI, Op.FPTOSI, Op.UITOFP, Op.SITOFP, Op.FPTRUNC],
    *[Op.FPEXT, Op.PTRTOINT, Op.INTTOPTR, Op.BITCAST, Op.ADDRSPACECAST, Op.PTRTOADDR],
]
INTEGER_OPERATORS: Final[list[int]] = [
    *[Op.ADD, Op.SUB, Op.MUL, Op.UDIV, Op.SDIV, Op.UREM, Op.SREM],
    *[Op.SHL, Op.LSHR, Op.ASHR, Op.AND, Op.OR, Op.XOR],
]
FLOAT_OPERATORS: Final[dict[int, int]] = {
    0: Op.FADD,
    1: Op.FSUB,
    2: Op.FMUL,
    4: Op.FDIV,
    6: Op.FREM,
}
OPERATOR_CODES: Final = {
    opcode: code for code, opcode in [*enumerate(INTEGER_OPERATORS), *FLOAT_OPERATORS.items()]
}

_FAST_MATH: Final[list[int]] = [
    *[Flag.FAST, Flag.NNAN, Flag.NINF, Flag.NSZ],
    *[Flag.ARCP, Flag.CONTRACT, Flag.AFN, Flag.REASSOC],
]
# The flag that each bit stands for.
_FLAG_BITS: Final[dict[int, list[int]]] = {
    **{opcode: [Flag.NUW, Flag.NSW] for opcode in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.TRUNC)},
    **{opcode: [Flag.EXACT] for opcode in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR)},
    **dict.fromkeys((Op.FNEG, Op.FCMP, Op.FPTRUNC, Op.FPEXT), _FAST_MATH),
    **dict.fromkeys((Op.PHI, Op.SELECT, Op.CALL, *FLOAT_OPERATORS.values()), _FAST_MATH),
    Op.OR: [Flag.DISJOINT],
    Op.ZEXT: [Flag.NNEG],
    Op.UITOFP: [Flag.NNEG],
    Op.ICMP: [Flag.SAMESIGN],
    Op.GETELEMENTPTR: [Flag.INBOUNDS | Flag.NUSW, Flag.NUSW, Flag.NUW],
}
_NO_FLAGS: Final[list[int]] = []


def decode_flags(opcode: int, bits: int) -> int:
    flags = 0
    if bits:
        for flag in _FLAG_BITS.get(opcode, _NO_FLAGS):
            if bits & 1:
                flags |= flag
            bits >>= 1
    return flags


def encode_flags(opcode: int, flags: int) -> int:
    bits = 0
    if flags:
        for position, flag in enumerate(_FLAG_BITS.get(opcode, _NO_FLAGS)):
            if flags & flag == flag and flag != Flag.FAST:
                bits |= 1 << position
    return bits


# The fields of each kind of global, after the place and size of its name.
GLOBAL_FIELDS: Final[dict[int, list[str]]] = {
    ModuleCode.VARIABLE: (
        "type bits initializer linkage alignment section visibility thread_local unnamed_addr "
        "externally_initialized dll_storage comdat attributes dso_local partition partition_size "
        "sanitizers code_model"
    ).split(),
    ModuleCode.FUNCTION: (
        "type convention is_declaration linkage attributes alignment section visibility gc "
        "unnamed_addr prologue dll_storage comdat prefix personality dso_local address_space "
        "partition partition_size"
    ).split(),
    ModuleCode.ALIAS: (
        "type address_space target linkage visibility dll_storage thread_local unnamed_addr "
        "dso_local partition partition_size"
    ).split(),
    ModuleCode.IFUNC: (
        "type address_space target linkage visibility dso_local partition partition_size"
    ).split(),
}
