"""Opcodes, flags and predicates. They are plain integers, which compiled code compares fastest."""

from typing import Final


class Op:
    """What a value is. Every value has one, so matching needs no `isinstance`."""

    # Values that have no body of their own. Those up to `FUNCTION` are constants.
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

    # Values from here on are local to a function and know their users.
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


def is_binary(opcode: int) -> bool:
    return Op.ADD <= opcode <= Op.FREM


def is_cast(opcode: int) -> bool:
    return Op.TRUNC <= opcode <= Op.ADDRSPACECAST


def is_commutative(opcode: int) -> bool:
    return opcode in (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL)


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


def inverse_predicate(predicate: int) -> int:
    """The predicate that holds exactly when this one does not."""
    if predicate < Pred.EQ:
        return predicate ^ 15
    if predicate <= Pred.NE:
        return predicate ^ 1
    return ((predicate - Pred.UGT) ^ 3) + Pred.UGT


def swapped_predicate(predicate: int) -> int:
    """The predicate that says the same of swapped operands."""
    if predicate < Pred.EQ:
        return predicate & 9 | (predicate & 2) << 1 | (predicate & 4) >> 1
    if predicate <= Pred.NE:
        return predicate
    return ((predicate - Pred.UGT) ^ 2) + Pred.UGT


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
