"""Which types an operation accepts."""

from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import LABEL, METADATA, TOKEN, VOID, X86_AMX, Kind, Type
from imugi.ir.value import Value


def _bit_size(type: Type) -> int:
    if type is X86_AMX:
        return 8192
    return type.element.width * type.count if type.is_vector else type.width


def is_valid_cast(opcode: int, source: Type, result: Type) -> bool:
    old = source.scalar
    new = result.scalar
    same_shape = source.with_scalar(new) is result
    if opcode == Op.BITCAST:
        if old.is_pointer or new.is_pointer:
            return old is new and max(source.count, 1) == max(result.count, 1)
        return _bit_size(source) == _bit_size(result) != 0 and source.scalable == result.scalable
    if not same_shape:
        return False
    if opcode == Op.TRUNC:
        return old.is_int and new.is_int and old.width > new.width
    if opcode == Op.ZEXT or opcode == Op.SEXT:
        return old.is_int and new.is_int and old.width < new.width
    if opcode == Op.FPTRUNC:
        return old.is_float and new.is_float and old.width > new.width
    if opcode == Op.FPEXT:
        return old.is_float and new.is_float and old.width < new.width
    if opcode == Op.FPTOUI or opcode == Op.FPTOSI:
        return old.is_float and new.is_int
    if opcode == Op.UITOFP or opcode == Op.SITOFP:
        return old.is_int and new.is_float
    if opcode == Op.PTRTOINT or opcode == Op.PTRTOADDR:
        return old.is_pointer and new.is_int
    if opcode == Op.INTTOPTR:
        return old.is_int and new.is_pointer
    return opcode == Op.ADDRSPACECAST and old.is_pointer and new.is_pointer and old is not new


def allowed_flags(opcode: int) -> int:
    """The flags that may be written after the opcode."""
    if opcode == Op.LOAD or opcode == Op.STORE or opcode == Op.ATOMICRMW:
        return Flag.VOLATILE
    if opcode == Op.GETELEMENTPTR:
        return Flag.INBOUNDS | Flag.NUSW | Flag.NUW
    if Is.RING_OPERATOR[opcode] or opcode == Op.SHL or opcode == Op.TRUNC:
        return Flag.NUW | Flag.NSW
    if opcode in (Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR):
        return Flag.EXACT
    if opcode == Op.ZEXT or opcode == Op.UITOFP:
        return Flag.NNEG
    if Is.FLOAT_BINARY[opcode]:
        return Flag.FAST
    if opcode in (Op.CALL, Op.PHI, Op.SELECT, Op.FNEG, Op.FCMP, Op.FPTRUNC, Op.FPEXT):
        return Flag.FAST
    if opcode == Op.OR:
        return Flag.DISJOINT
    if opcode == Op.ICMP:
        return Flag.SAMESIGN
    if opcode == Op.ALLOCA:
        return Flag.INALLOCA | Flag.SWIFTERROR
    return Flag.WEAK | Flag.VOLATILE if opcode == Op.CMPXCHG else 0


def is_value_type(type: Type) -> bool:
    """May an argument or an instruction have this type?"""
    return type is not VOID and type.kind != Kind.FUNCTION and type is not LABEL


def is_member_type(type: Type) -> bool:
    """May an array or a struct hold it?"""
    return is_value_type(type) and type is not METADATA and type is not TOKEN


def is_lane_type(type: Type) -> bool:
    """May a vector hold it?"""
    if type.kind == Kind.TARGET:
        return type.name == "llvm.test.vectorelement"
    return type.is_int or type.is_float or type.is_pointer


def address_type(operands: list[Value]) -> Type:
    """The type of a getelementptr: a vector if any operand is one."""
    for operand in operands:
        if operand.type.is_vector:
            return operand.type.with_scalar(operands[0].type.scalar)
    return operands[0].type


def indexed_type(type: Type, indices: list[int]) -> Type | None:
    """What an extractvalue yields; None if an index is out of range."""
    for index in indices:
        if not type.is_aggregate or not 0 <= index < type.member_count:
            return None
        type = type.member(index)
    return type
