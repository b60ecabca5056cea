"""Calls of `__memcpy_chk` and its kin, which `_FORTIFY_SOURCE` makes, whose check cannot fail."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.memory import constant_string
from imugi.analysis.library import is_left_to_library
from imugi.ir.attributes import attribute_list
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, is_null
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.ir.types import function_type
from imugi.passes.scalar.instcombine.worklist import Worklist

# A letter for each parameter: p a pointer, i an integer, n how many bytes are written, s the string
# that is written, R the room in the destination, F a flag that asks for further checks. The plain
# function lacks those in capitals.
_SHAPES: Final = {
    f"__{name}_chk": shape
    for names, shape in (
        ("memcpy memmove mempcpy strncpy stpncpy", "ppnR"),
        ("memset", "pinR"),
        ("memccpy", "ppinR"),
        ("strcpy stpcpy", "psR"),
        ("strcat", "ppR"),
        ("strncat strlcat strlcpy", "ppiR"),
        ("sprintf", "pFRp"),
        ("vsprintf", "pFRpp"),
        ("snprintf", "pnFRp"),
        ("vsnprintf", "pnFRpp"),
    )
    for name in names.split()
}


def drop_needless_check(work: Worklist, call: Instruction) -> bool:
    """Also under `-fno-builtin`: the source asked for this, and the checked form may not exist."""
    callee = call.called_function
    shape = None if callee is None else _SHAPES.get(callee.name)
    if callee is None or shape is None or callee.is_local or call.predicate != 0:
        return False
    fields = call.subtype.fields
    if call.flags & Flag.MUSTTAIL or call.details.bundles or len(fields) != len(shape):
        return False
    for type, letter in zip(fields, shape, strict=True):
        if not (type.is_pointer if letter in "ps" else type.is_int):
            return False
    name = callee.name.removeprefix("__").removesuffix("_chk")
    if not _cannot_fail(call, shape) or not is_left_to_library(name, call.function):
        return False
    kept = [at for at in range(call.argument_count) if not shape[at : at + 1].isupper()]
    parameters = [fields[at] for at in kept if at < len(fields)]
    signature = function_type(call.type, parameters, call.subtype.variadic)
    plain = call.function.module.declare_function(name, signature)
    if plain.value_type is not signature:
        return False
    made = Builder(call).call(plain, [call.operands[at] for at in kept])
    old = call.attributes
    made.attributes = attribute_list(old.function, old.result, [old.parameter(at) for at in kept])
    work.push(made)
    work.replace(call, made)
    return True


def _cannot_fail(call: Instruction, shape: str) -> bool:
    operands = call.operands
    if "F" in shape and not is_null(operands[shape.index("F")]):
        return False
    room = operands[shape.index("R")]
    length = operands[shape.index("n")] if "n" in shape else None
    if length is room:
        return True
    if not isinstance(room, ConstantInt):
        return False
    if room.signed == -1:  # The object is unknown.
        return True
    if "s" in shape:
        text = constant_string(operands[shape.index("s")], call.function.module.layout)
        return text is not None and len(text) <= room.unsigned
    return isinstance(length, ConstantInt) and length.unsigned <= room.unsigned
