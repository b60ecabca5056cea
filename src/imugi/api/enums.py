"""Opcodes, predicates, flags and orderings as types of their own, which print by name."""

from __future__ import annotations

import enum
from typing import Literal, TypeAlias, TypeVar

from imugi.api import core
from imugi.ir.opcodes import inverse_predicate, swapped_predicate

Member = TypeVar("Member", bound=enum.Enum)


def _spell(member: enum.Enum) -> str:
    return " | ".join([f"{type(member).__name__}.{each}" for each in str(member.name).split("|")])


class Op(enum.IntEnum):
    """What a value is: an instruction's opcode, or a kind of constant. Its number is not stable."""

    __repr__ = __str__ = _spell

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    INT = core.Op.INT
    FLOAT = core.Op.FLOAT
    NULL = core.Op.NULL
    UNDEF = core.Op.UNDEF
    POISON = core.Op.POISON
    BYTES = core.Op.BYTES
    AGGREGATE = core.Op.AGGREGATE
    SPLAT = core.Op.SPLAT
    EXPRESSION = core.Op.EXPRESSION
    BLOCK_ADDRESS = core.Op.BLOCK_ADDRESS
    VARIABLE = core.Op.VARIABLE
    ALIAS = core.Op.ALIAS
    IFUNC = core.Op.IFUNC
    FUNCTION = core.Op.FUNCTION
    INLINE_ASM = core.Op.INLINE_ASM
    METADATA = core.Op.METADATA
    ARGUMENT = core.Op.ARGUMENT
    RET = core.Op.RET
    BR = core.Op.BR
    SWITCH = core.Op.SWITCH
    INDIRECTBR = core.Op.INDIRECTBR
    RESUME = core.Op.RESUME
    UNREACHABLE = core.Op.UNREACHABLE
    CLEANUPRET = core.Op.CLEANUPRET
    CATCHRET = core.Op.CATCHRET
    CATCHSWITCH = core.Op.CATCHSWITCH
    INVOKE = core.Op.INVOKE
    CALLBR = core.Op.CALLBR
    CALL = core.Op.CALL
    FNEG = core.Op.FNEG
    ADD = core.Op.ADD
    SUB = core.Op.SUB
    MUL = core.Op.MUL
    UDIV = core.Op.UDIV
    SDIV = core.Op.SDIV
    UREM = core.Op.UREM
    SREM = core.Op.SREM
    SHL = core.Op.SHL
    LSHR = core.Op.LSHR
    ASHR = core.Op.ASHR
    AND = core.Op.AND
    OR = core.Op.OR
    XOR = core.Op.XOR
    FADD = core.Op.FADD
    FSUB = core.Op.FSUB
    FMUL = core.Op.FMUL
    FDIV = core.Op.FDIV
    FREM = core.Op.FREM
    TRUNC = core.Op.TRUNC
    ZEXT = core.Op.ZEXT
    SEXT = core.Op.SEXT
    FPTRUNC = core.Op.FPTRUNC
    FPEXT = core.Op.FPEXT
    FPTOUI = core.Op.FPTOUI
    FPTOSI = core.Op.FPTOSI
    UITOFP = core.Op.UITOFP
    SITOFP = core.Op.SITOFP
    PTRTOINT = core.Op.PTRTOINT
    PTRTOADDR = core.Op.PTRTOADDR
    INTTOPTR = core.Op.INTTOPTR
    BITCAST = core.Op.BITCAST
    ADDRSPACECAST = core.Op.ADDRSPACECAST
    ICMP = core.Op.ICMP
    FCMP = core.Op.FCMP
    SELECT = core.Op.SELECT
    FREEZE = core.Op.FREEZE
    GETELEMENTPTR = core.Op.GETELEMENTPTR
    EXTRACTELEMENT = core.Op.EXTRACTELEMENT
    INSERTELEMENT = core.Op.INSERTELEMENT
    SHUFFLEVECTOR = core.Op.SHUFFLEVECTOR
    EXTRACTVALUE = core.Op.EXTRACTVALUE
    INSERTVALUE = core.Op.INSERTVALUE
    PHI = core.Op.PHI
    ALLOCA = core.Op.ALLOCA
    LOAD = core.Op.LOAD
    STORE = core.Op.STORE
    FENCE = core.Op.FENCE
    CMPXCHG = core.Op.CMPXCHG
    ATOMICRMW = core.Op.ATOMICRMW
    VA_ARG = core.Op.VA_ARG
    LANDINGPAD = core.Op.LANDINGPAD
    CATCHPAD = core.Op.CATCHPAD
    CLEANUPPAD = core.Op.CLEANUPPAD
    DSO_LOCAL_EQUIVALENT = core.Op.DSO_LOCAL_EQUIVALENT
    NO_CFI = core.Op.NO_CFI
    PTRAUTH = core.Op.PTRAUTH


class Pred(enum.Enum):
    """The predicate of a comparison. Those from `EQ` on are for integers and pointers.

    The others are for floats: `OLT` is ordered and less, and `FULT` is unordered or less. `NONE` is
    the predicate of an instruction that is no comparison.
    """

    __repr__ = __str__ = _spell

    NONE = -1
    FALSE = core.Pred.FALSE
    OEQ = core.Pred.OEQ
    OGT = core.Pred.OGT
    OGE = core.Pred.OGE
    OLT = core.Pred.OLT
    OLE = core.Pred.OLE
    ONE = core.Pred.ONE
    ORD = core.Pred.ORD
    UNO = core.Pred.UNO
    UEQ = core.Pred.UEQ
    FUGT = core.Pred.FUGT
    FUGE = core.Pred.FUGE
    FULT = core.Pred.FULT
    FULE = core.Pred.FULE
    UNE = core.Pred.UNE
    TRUE = core.Pred.TRUE
    EQ = core.Pred.EQ
    NE = core.Pred.NE
    UGT = core.Pred.UGT
    UGE = core.Pred.UGE
    ULT = core.Pred.ULT
    ULE = core.Pred.ULE
    SGT = core.Pred.SGT
    SGE = core.Pred.SGE
    SLT = core.Pred.SLT
    SLE = core.Pred.SLE

    @property
    def inverse(self) -> Pred:
        """The predicate that holds exactly when this one does not."""
        return self if self is Pred.NONE else Pred(inverse_predicate(self.value))

    @property
    def swapped(self) -> Pred:
        """The predicate that says the same when the operands change places."""
        return self if self is Pred.NONE else Pred(swapped_predicate(self.value))


class Flag(enum.IntFlag):
    """The flags of an instruction. Combine them with `|`, and test them with `&`.

    `MAKES_POISON` is all that can make a result poison, and `FAST` is all the fast-math flags.
    """

    __repr__ = __str__ = _spell

    def __format__(self, specification: str) -> str:
        return format(str(self), specification)

    NONE = 0
    NUW = core.Flag.NUW
    NSW = core.Flag.NSW
    EXACT = core.Flag.EXACT
    DISJOINT = core.Flag.DISJOINT
    NNEG = core.Flag.NNEG
    SAMESIGN = core.Flag.SAMESIGN
    INBOUNDS = core.Flag.INBOUNDS
    NUSW = core.Flag.NUSW
    NNAN = core.Flag.NNAN
    NINF = core.Flag.NINF
    NSZ = core.Flag.NSZ
    ARCP = core.Flag.ARCP
    CONTRACT = core.Flag.CONTRACT
    AFN = core.Flag.AFN
    REASSOC = core.Flag.REASSOC
    VOLATILE = core.Flag.VOLATILE
    TAIL = core.Flag.TAIL
    MUSTTAIL = core.Flag.MUSTTAIL
    NOTAIL = core.Flag.NOTAIL
    WEAK = core.Flag.WEAK
    INALLOCA = core.Flag.INALLOCA
    SWIFTERROR = core.Flag.SWIFTERROR
    CLEANUP = core.Flag.CLEANUP
    MAKES_POISON = core.Flag.MAKES_POISON
    FAST = core.Flag.FAST


class Ordering(enum.Enum):
    """The ordering of an atomic instruction."""

    __repr__ = __str__ = _spell

    NOT_ATOMIC = core.Ordering.NOT_ATOMIC
    UNORDERED = core.Ordering.UNORDERED
    MONOTONIC = core.Ordering.MONOTONIC
    ACQUIRE = core.Ordering.ACQUIRE
    RELEASE = core.Ordering.RELEASE
    ACQ_REL = core.Ordering.ACQ_REL
    SEQ_CST = core.Ordering.SEQ_CST


Flags: TypeAlias = Flag | Literal[0]
OPCODES = {each.value: each for each in Op}


def number_of(member: Member, kind: type[Member]) -> int:
    if not isinstance(member, kind):
        raise TypeError(f"expected a member of {kind.__name__}, not {member!r}")
    return int(member.value)


def bits_of(flags: Flags) -> int:
    bits = 0 if flags == 0 else number_of(flags, Flag)
    return bits | core.Flag.NUSW if bits & core.Flag.INBOUNDS else bits
