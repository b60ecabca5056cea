"""Which types an operation accepts."""

from imugi.ir.opcodes import Op
from imugi.ir.types import X86_AMX, Type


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
