"""Opcodes, flags and predicates. They are plain integers, which compiled code compares fastest."""

from typing import Final

from imugi.support.membership import membership


class Op:
    """What a value is. Every value has one, so matching needs no `isinstance`."""

    # Values that have no body of their own.
    INT: Final = 0
    FLOAT: Final = 1
    NULL: Final = 2
    UNDEF: Final = 3
    POISON: Final = 4
    BYTES: Final = 5
    AGGREGATE: Final = 6
    SPLAT: Final = 7
    EXPRESSION: Final = 8
    BLOCK_ADDRESS: Final = 9
    VARIABLE: Final = 10
    ALIAS: Final = 11
    IFUNC: Final = 12
    FUNCTION: Final = 13
    INLINE_ASM: Final = 14
    METADATA: Final = 15

    ARGUMENT: Final = 16

    # Terminators.
    RET: Final = 17
    BR: Final = 18
    SWITCH: Final = 19
    INDIRECTBR: Final = 20
    RESUME: Final = 21
    UNREACHABLE: Final = 22
    CLEANUPRET: Final = 23
    CATCHRET: Final = 24
    CATCHSWITCH: Final = 25
    INVOKE: Final = 26
    CALLBR: Final = 27

    CALL: Final = 28
    FNEG: Final = 29

    # Binary operators.
    ADD: Final = 30
    SUB: Final = 31
    MUL: Final = 32
    UDIV: Final = 33
    SDIV: Final = 34
    UREM: Final = 35
    SREM: Final = 36
    SHL: Final = 37
    LSHR: Final = 38
    ASHR: Final = 39
    AND: Final = 40
    OR: Final = 41
    XOR: Final = 42
    FADD: Final = 43
    FSUB: Final = 44
    FMUL: Final = 45
    FDIV: Final = 46
    FREM: Final = 47

    # Casts.
    TRUNC: Final = 48
    ZEXT: Final = 49
    SEXT: Final = 50
    FPTRUNC: Final = 51
    FPEXT: Final = 52
    FPTOUI: Final = 53
    FPTOSI: Final = 54
    UITOFP: Final = 55
    SITOFP: Final = 56
    PTRTOINT: Final = 57
    PTRTOADDR: Final = 58
    INTTOPTR: Final = 59
    BITCAST: Final = 60
    ADDRSPACECAST: Final = 61

    ICMP: Final = 62
    FCMP: Final = 63
    SELECT: Final = 64
    FREEZE: Final = 65
    GETELEMENTPTR: Final = 66
    EXTRACTELEMENT: Final = 67
    INSERTELEMENT: Final = 68
    SHUFFLEVECTOR: Final = 69
    EXTRACTVALUE: Final = 70
    INSERTVALUE: Final = 71
    PHI: Final = 72
    ALLOCA: Final = 73
    LOAD: Final = 74
    STORE: Final = 75
    FENCE: Final = 76
    CMPXCHG: Final = 77
    ATOMICRMW: Final = 78
    VA_ARG: Final = 79
    LANDINGPAD: Final = 80
    CATCHPAD: Final = 81
    CLEANUPPAD: Final = 82

    # Operators that only constant expressions have.
    DSO_LOCAL_EQUIVALENT: Final = 83
    NO_CFI: Final = 84
    PTRAUTH: Final = 85


OPCODE_NAMES: Final = (
    "int float null undef poison bytes aggregate splat expression block_address variable alias "
    "ifunc function inline_asm metadata argument ret br switch indirectbr resume unreachable "
    "cleanupret catchret catchswitch invoke callbr call fneg add sub mul udiv sdiv urem srem "
    "shl lshr ashr and or xor fadd fsub fmul fdiv frem trunc zext sext fptrunc fpext fptoui "
    "fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast icmp fcmp select "
    "freeze getelementptr extractelement insertelement shufflevector extractvalue insertvalue "
    "phi alloca load store fence cmpxchg atomicrmw va_arg landingpad catchpad cleanuppad "
    "dso_local_equivalent no_cfi ptrauth "
).split()


def _named(names: str, *others: list[bool]) -> list[bool]:
    return membership(OPCODE_NAMES, names, others)


def opcodes_in(*properties: list[bool]) -> list[int]:
    """Those that have any of the properties: `opcodes_in(Is.SHIFT, Is.BITWISE)`."""
    return [opcode for opcode, is_in in enumerate(_named("", *properties)) if is_in]


class Is:
    """Properties of opcodes, each a table: `Is.SHIFT[opcode]`."""

    # Constants.
    NUMBER: Final = _named("int float")
    LITERAL: Final = _named("null", NUMBER)
    LEAF_CONSTANT: Final = _named("undef poison", LITERAL)
    DATA_CONSTANT: Final = _named("bytes aggregate splat", LEAF_CONSTANT)
    COMPOUND_CONSTANT: Final = _named("aggregate splat expression")
    GLOBAL: Final = _named("variable alias ifunc function")
    ADDRESS_CONSTANT: Final = _named("expression block_address", GLOBAL)
    SYMBOLIC_CONSTANT: Final = _named("", COMPOUND_CONSTANT, ADDRESS_CONSTANT)  # May name a global.
    CONSTANT: Final = _named("", DATA_CONSTANT, ADDRESS_CONSTANT)
    CONSTANT_OPERATOR: Final = _named("dso_local_equivalent no_cfi ptrauth")  # No instruction's.

    # Control.
    BRANCH: Final = _named("br switch")
    JUMP: Final = _named("indirectbr", BRANCH)
    CALL_SITE: Final = _named("call invoke callbr")
    FUNCLET_TERMINATOR: Final = _named("cleanupret catchret catchswitch")
    FUNCLET_PAD: Final = _named("catchpad cleanuppad")
    PAD: Final = _named("landingpad", FUNCLET_PAD)
    TERMINATOR: Final = _named("ret resume unreachable invoke callbr", JUMP, FUNCLET_TERMINATOR)
    TERMINATOR_OR_CALL: Final = _named("call", TERMINATOR)

    # Computations.
    RING_OPERATOR: Final = _named("add sub mul")
    DIVISION: Final = _named("udiv sdiv urem srem")
    SHIFT: Final = _named("shl lshr ashr")
    BITWISE: Final = _named("and or xor")
    INTEGER_BINARY: Final = _named("", RING_OPERATOR, DIVISION, SHIFT, BITWISE)
    FLOAT_BINARY: Final = _named("fadd fsub fmul fdiv frem")
    BINARY: Final = _named("", INTEGER_BINARY, FLOAT_BINARY)
    COMMUTATIVE: Final = _named("add mul fadd fmul", BITWISE)
    INTEGER_CAST: Final = _named("trunc zext sext")
    FLOAT_CAST: Final = _named("fptrunc fpext fptoui fptosi uitofp sitofp")
    POINTER_CAST: Final = _named("ptrtoint ptrtoaddr inttoptr addrspacecast")
    CAST: Final = _named("bitcast", INTEGER_CAST, FLOAT_CAST, POINTER_CAST)
    COMPARISON: Final = _named("icmp fcmp")
    OPERATOR: Final = _named("fneg", BINARY, CAST, COMPARISON)
    ELEMENTWISE: Final = _named("select", OPERATOR)  # But for a bitcast that regroups lanes.
    ELEMENTWISE_OR_CALL: Final = _named("call", ELEMENTWISE)
    LANE_OPERATION: Final = _named("extractelement insertelement shufflevector")
    MEMBER_OPERATION: Final = _named("extractvalue insertvalue", LANE_OPERATION)
    # Its operands and its type say all about it: it has no list of indices.
    TYPED_BY_OPERANDS: Final = _named("freeze getelementptr", ELEMENTWISE, LANE_OPERATION)
    COMPUTATION: Final = _named("", TYPED_BY_OPERANDS, MEMBER_OPERATION)
    PURE: Final = _named("phi", COMPUTATION)  # It only gives a value, though a division may trap.

    # Memory.
    LOAD_OR_STORE: Final = _named("load store")
    ACCESS: Final = _named("cmpxchg atomicrmw", LOAD_OR_STORE)
    MEMORY_OPERATION: Final = _named("fence va_arg", ACCESS)
    MEMORY_OR_PAD: Final = _named("", MEMORY_OPERATION, PAD)

    INSTRUCTION: Final = _named("alloca", TERMINATOR_OR_CALL, PURE, MEMORY_OR_PAD)
    LOCAL: Final = _named("argument", INSTRUCTION)  # It belongs to a function, and knows its users.


class Flag:
    """The bits of `flags`."""

    NUW: Final = 1 << 0
    NSW: Final = 1 << 1
    EXACT: Final = 1 << 2
    DISJOINT: Final = 1 << 3
    NNEG: Final = 1 << 4
    SAMESIGN: Final = 1 << 5
    INBOUNDS: Final = 1 << 6  # Always with NUSW, which it implies.
    NUSW: Final = 1 << 7
    NNAN: Final = 1 << 8
    NINF: Final = 1 << 9
    NSZ: Final = 1 << 10
    ARCP: Final = 1 << 11
    CONTRACT: Final = 1 << 12
    AFN: Final = 1 << 13
    REASSOC: Final = 1 << 14
    VOLATILE: Final = 1 << 15
    TAIL: Final = 1 << 16
    MUSTTAIL: Final = 1 << 17
    NOTAIL: Final = 1 << 18
    WEAK: Final = 1 << 19  # cmpxchg
    INALLOCA: Final = 1 << 20
    SWIFTERROR: Final = 1 << 21
    CLEANUP: Final = 1 << 22  # landingpad

    MAKES_POISON: Final = (1 << 10) - 1  # NUW to NINF: what a hoist or a rewrite may have to drop.
    FAST: Final = 127 << 8  # NNAN to REASSOC.


class Pred:
    """Predicates of `fcmp` and `icmp`, numbered as in bitcode.

    The bits of a float predicate accept: 1 equal, 2 greater, 4 less, 8 unordered.
    """

    FALSE: Final = 0
    OEQ: Final = 1
    OGT: Final = 2
    OGE: Final = 3
    OLT: Final = 4
    OLE: Final = 5
    ONE: Final = 6
    ORD: Final = 7
    UNO: Final = 8
    UEQ: Final = 9
    FUGT: Final = 10
    FUGE: Final = 11
    FULT: Final = 12
    FULE: Final = 13
    UNE: Final = 14
    TRUE: Final = 15

    EQ: Final = 32
    NE: Final = 33
    UGT: Final = 34
    UGE: Final = 35
    ULT: Final = 36
    ULE: Final = 37
    SGT: Final = 38
    SGE: Final = 39
    SLT: Final = 40
    SLE: Final = 41


_FLOAT_PREDICATES: Final = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
_INT_PREDICATES: Final = "eq ne ugt uge ult ule sgt sge slt sle"
FCMP_PREDICATES: Final = {name: code for code, name in enumerate(_FLOAT_PREDICATES.split())}
ICMP_PREDICATES: Final = {name: Pred.EQ + i for i, name in enumerate(_INT_PREDICATES.split())}
PREDICATE_NAMES: Final = {
    code: name for table in (FCMP_PREDICATES, ICMP_PREDICATES) for name, code in table.items()
}


# A minimum or maximum gives its first operand if this holds.
PICKS_FIRST: Final = {"umin": Pred.ULE, "umax": Pred.UGE, "smin": Pred.SLE, "smax": Pred.SGE}


def inverse_predicate(predicate: int) -> int:
    """The predicate that holds exactly when this one does not."""
    if is_float_predicate(predicate):
        return predicate ^ 15
    if is_equality_predicate(predicate):
        return predicate ^ 1
    return ((predicate - Pred.UGT) ^ 3) + Pred.UGT


def swapped_predicate(predicate: int) -> int:
    """The predicate that says the same of swapped operands."""
    if is_float_predicate(predicate):
        return predicate & 9 | (predicate & 2) << 1 | (predicate & 4) >> 1
    if is_equality_predicate(predicate):
        return predicate
    return ((predicate - Pred.UGT) ^ 2) + Pred.UGT


def is_float_predicate(predicate: int) -> bool:
    return predicate < Pred.EQ


def is_unordered_predicate(predicate: int) -> bool:
    """Does this float predicate accept a NaN?"""
    return predicate & Pred.UNO != 0


def is_order_predicate(predicate: int) -> bool:
    """Of integers: less or greater, with or without equality."""
    return predicate > Pred.NE


def is_signed_predicate(predicate: int) -> bool:
    return predicate >= Pred.SGT


def is_equality_predicate(predicate: int) -> bool:
    return predicate == Pred.EQ or predicate == Pred.NE


class Ordering:
    """Atomic orderings, numbered as in bitcode."""

    NOT_ATOMIC: Final = 0
    UNORDERED: Final = 1
    MONOTONIC: Final = 2
    ACQUIRE: Final = 3
    RELEASE: Final = 4
    ACQ_REL: Final = 5
    SEQ_CST: Final = 6


ORDERING_NAMES: Final = ["", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"]
# An atomicrmw's `predicate` is an index into this.
RMW_OPERATIONS: Final = (
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
    "usub_cond usub_sat fmaximum fminimum"
).split()
