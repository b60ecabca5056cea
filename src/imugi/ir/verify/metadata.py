"""The metadata that passes rely on: attachments, module flags and other named nodes."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantFloat, ConstantInt
from imugi.ir.debug.schema import record_holds_value
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDString, MDValue, Metadata
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import FLOAT, I64, Type
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.types import holds_floats
from imugi.support.bits import is_power_of_two
from imugi.support.context import PerContext

_OF_LOADED_POINTERS: Final = ["nonnull", "align", "dereferenceable", "dereferenceable_or_null"]
_INTEGER_FLAGS: Final = ["wchar_size", "SemanticInterposition"]
_REQUIRE: Final = 3  # The behaviour of a module flag whose key may repeat.
_SOUND_TAGS: Final[PerContext[set[MDNode]]] = PerContext(set, is_cache=True)


def _integer(metadata: Metadata | None) -> ConstantInt | None:
    value = metadata.value if isinstance(metadata, MDValue) else None
    return value if isinstance(value, ConstantInt) else None


def _is_string(node: MDNode, index: int) -> bool:
    return index < len(node.operands) and isinstance(node.operands[index], MDString)


def check_attachment(i: Instruction, kind: str, node: MDNode) -> None:
    operands = node.operands
    if kind == "tbaa":
        is_access = i.is_call or Is.MEMORY_OPERATION[i.opcode]
        require(is_access, "!tbaa applies only to instructions that access memory")
        if node not in _SOUND_TAGS.current:
            _check_access_tag(node)
            _SOUND_TAGS.current.add(node)
    elif kind == "range":
        require(i.opcode == Op.LOAD or i.is_call, "!range applies only to loads and calls")
        check_range(node, i.type.scalar)
    elif kind == "prof":
        _check_profile(i, node)
    elif kind in _OF_LOADED_POINTERS:
        is_cast = i.opcode == Op.INTTOPTR and kind.startswith("deref")
        if not (i.type.is_pointer and (i.opcode == Op.LOAD or is_cast)):
            raise Invalid(f"!{kind} applies only to a load of a pointer")
        amount = _integer(operands[0]) if len(operands) == 1 else None
        if kind != "nonnull" and (amount is None or amount.type is not I64):
            raise Invalid(f"!{kind} takes one i64")
        if kind == "align" and amount is not None:
            require(is_power_of_two(amount.unsigned), "an alignment must be a power of two")
    elif kind == "fpmath":
        limit = operands[0] if len(operands) == 1 else None
        value = limit.value if isinstance(limit, MDValue) else None
        fits = (
            isinstance(value, ConstantFloat) and value.type is FLOAT and 0 < value.bits < 255 << 23
        )
        require(fits and holds_floats(i.type), "!fpmath takes a positive float, on a float result")
    elif kind == "annotation":
        require(bool(operands), "!annotation needs an operand")
    elif kind == "memprof":
        require(bool(operands) and all(_is_context(each) for each in operands), "invalid !memprof")


def _is_context(metadata: Metadata | None) -> bool:
    if not isinstance(metadata, MDNode) or not _is_string(metadata, 1):
        return False
    return all(isinstance(each, MDNode) for each in metadata.operands[:1] + metadata.operands[2:])


def check_range(node: MDNode, type: Type) -> None:
    bounds = [_integer(operand) for operand in node.operands]
    require(len(bounds) > 0 and len(bounds) % 2 == 0, "a range needs pairs of bounds")
    if any(bound is None or bound.type is not type for bound in bounds):
        raise Invalid(f"the bounds of this range must have type {type}")


def _check_access_tag(tag: MDNode) -> None:
    operands = tag.operands
    if len(operands) < 3 or not isinstance(operands[0], MDNode):
        return  # The old form, which names a scalar type directly.
    access = operands[1]
    if not isinstance(access, MDNode) or _integer(operands[2]) is None:
        raise Invalid("a !tbaa tag holds a base type, an access type and an offset")
    if access.operands and isinstance(access.operands[0], MDNode):
        return  # The newer form with sizes.
    require(len(operands) <= 4, "a !tbaa tag has three or four operands")
    seen: set[MDNode] = set()
    while len(access.operands) > 1:
        parent = access.operands[1]
        if access in seen or len(access.operands) > 3 or not isinstance(parent, MDNode):
            raise Invalid("the access type of a !tbaa tag must be a scalar type")
        seen.add(access)
        access = parent


def _check_profile(i: Instruction, node: MDNode) -> None:
    name = node.operands[0] if node.operands else None
    if not isinstance(name, MDString):
        raise Invalid("!prof must start with the name of its kind")
    if name.text != "branch_weights":
        return
    weights = node.operands[2 if _is_string(node, 1) else 1 :]
    require(all(_integer(each) is not None for each in weights), "a weight must be an integer")
    expected = 2 if i.opcode == Op.SELECT else 1 if i.opcode == Op.CALL else len(i.blocks)
    if len(weights) != expected and not (i.opcode == Op.INVOKE and len(weights) == 1):
        raise Invalid(f"!prof has {len(weights)} weights, but this has {expected} outcomes")


def check_record(record: DebugRecord) -> None:
    """Only what it takes to write one. As in LLVM, faulty debug information is no error."""
    for index, operand in enumerate(record.operands):
        is_value = record_holds_value(record.kind, index)
        fits = isinstance(operand, MDNode) or (is_value and operand is not None)
        require(fits, "an operand of a debug record is not a metadata node")


def check_named_metadata(module: Module) -> None:
    for name, nodes in module.named_metadata.items():
        if name == "llvm.module.flags":
            _check_flags(nodes)
        elif name == "llvm.ident" or name == "llvm.commandline":
            for node in nodes:
                if len(node.operands) != 1 or not _is_string(node, 0):
                    raise Invalid(f"each entry of !{name} must hold one string", node)
        elif not name.startswith("llvm."):
            from imugi.ir.verify.debug_info import check_debug_nodes

            check_debug_nodes(nodes)


def _check_flags(flags: list[MDNode]) -> None:
    seen: set[str] = set()
    for flag in flags:
        key = flag.operands[1] if len(flag.operands) == 3 else None
        behaviour = _integer(flag.operands[0]) if flag.operands else None
        if not isinstance(key, MDString) or behaviour is None or not 1 <= behaviour.unsigned <= 8:
            raise Invalid("a module flag holds a behaviour from 1 to 8, a name and a value", flag)
        if key.text in _INTEGER_FLAGS and _integer(flag.operands[2]) is None:
            raise Invalid(f"the module flag '{key.text}' must be an integer", flag)
        if behaviour.unsigned != _REQUIRE:
            if key.text in seen:
                raise Invalid(f"the module flag '{key.text}' appears twice", flag)
            seen.add(key.text)
