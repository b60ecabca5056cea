"""The sizes of the objects that calls allocate."""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.memory import constant_string
from imugi.analysis.library import is_builtin
from imugi.analysis.memory.effects import may_write_memory
from imugi.ir.constants import ConstantInt, const_int, is_null
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value
from imugi.transform.edge_facts import constants_on_edge

_MAX_DISTANCE: Final = 32


def library_name(call: Instruction) -> str:
    """The name of its callee, if that may be taken for the C library's."""
    callee = call.called_function
    if callee is None or call.has_attribute("nobuiltin"):
        return ""
    return callee.name if is_builtin(callee.name, call.function) else ""


def allocated_by(call: Instruction) -> list[Value] | None:
    """Unsigned integers whose product is the size of the object that the call returns."""
    callee = call.called_function
    attribute = call.attributes.function.get("allocsize")
    if attribute is None and callee is not None:
        attribute = callee.attributes.function.get("allocsize")
    if attribute is not None:
        return [call.operands[int(index)] for index in attribute.argument.split(",")]
    if (library_name(call), call.argument_count) not in (("strdup", 1), ("strndup", 2)):
        return None
    layout = call.function.module.layout
    text = constant_string(call.operands[0], layout)
    if text is None:
        return None
    size = len(text)
    for limit in call.arguments[1:]:
        if not isinstance(limit, ConstantInt):
            return None
        size = min(size, limit.unsigned + 1)
    return [const_int(layout.index_type(call.type), size)]


def allocated_into(load: Instruction) -> list[Value] | None:
    """The same, for a load of the pointer that `posix_memalign` has just stored with success."""
    if len(load.block.preds) != 1 or not load.is_simple:
        return None
    source = load.block.preds[0]
    writer: Instruction | None = load
    for _ in range(_MAX_DISTANCE):
        if writer is None or may_write_memory(writer):
            break
        writer = source.terminator if writer is load.block.first else writer.previous
    if writer is None or library_name(writer) != "posix_memalign" or writer.argument_count != 3:
        return None
    slot, _alignment, size = writer.arguments
    facts = constants_on_edge(source, load.block)
    has_succeeded = any([value is writer and is_null(constant) for value, constant in facts])
    return [size] if has_succeeded and slot is load.operands[0] and size.type.is_int else None
