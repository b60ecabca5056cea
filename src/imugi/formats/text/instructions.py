"""How instructions and debug records are printed."""

from __future__ import annotations

from typing import Final

from imugi.formats.text.keywords import TAIL_MARKERS
from imugi.formats.text.spelling import Speller, spell_convention, spell_flags
from imugi.ir.block import Block
from imugi.ir.constants import const_int
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord
from imugi.ir.opcodes import (
    OPCODE_NAMES,
    ORDERING_NAMES,
    PREDICATE_NAMES,
    RMW_OPERATIONS,
    Flag,
    Is,
    Op,
)
from imugi.ir.types import I32, VOID, Kind
from imugi.support.names import quote

_CONTINUED: Final = "\n          "
_ONE: Final = const_int(I32, 1)


def spell_record(s: Speller, record: DebugRecord) -> str:
    return f"#dbg_{record.kind}({', '.join([s.metadata(each) for each in record.operands])})"


def write_instruction(out: list[str], s: Speller, instruction: Instruction) -> None:
    """Appends it, without indentation or a newline."""
    if instruction.type is not VOID:
        out.append(s.value(instruction))
        out.append(" = ")
    out.append(_operation(s, instruction))
    if instruction.location is not None:
        out.append(", !dbg ")
        out.append(s.node(instruction.location))
    if instruction.metadata is not None:
        for kind, node in instruction.metadata.items():
            out.append(", ")
            out.append(s.attachment(kind, node))


def _operation(s: Speller, i: Instruction) -> str:
    opcode = i.opcode
    operands = i.operands
    if opcode == Op.BR:
        if not operands:
            return "br label " + s.block(i.blocks[0])
        condition = s.typed(operands[0])
        return f"br {condition}, label {s.block(i.blocks[0])}, label {s.block(i.blocks[1])}"
    if Is.CALL_SITE[opcode]:
        return _call(s, i)
    head = OPCODE_NAMES[opcode]
    if i.details.ordering and (opcode == Op.LOAD or opcode == Op.STORE):
        head += " atomic"
    if i.flags:
        head += spell_flags(i.flags)
    if opcode == Op.LOAD:
        return f"{head} {i.type.text}, {s.typed(operands[0])}{_access(i)}"
    if opcode == Op.STORE:
        return f"{head} {s.typed(operands[0])}, {s.typed(operands[1])}{_access(i)}"
    if opcode == Op.GETELEMENTPTR:
        return f"{head} {i.subtype.text}, {s.typed_list(operands)}"
    if Is.BINARY[opcode]:
        return f"{head} {s.typed(operands[0])}, {s.value(operands[1])}"
    if opcode == Op.ICMP or opcode == Op.FCMP:
        predicate = PREDICATE_NAMES[i.predicate]
        return f"{head} {predicate} {s.typed(operands[0])}, {s.value(operands[1])}"
    if Is.CAST[opcode]:
        return f"{head} {s.typed(operands[0])} to {i.type.text}"
    if opcode == Op.PHI:
        entries = [
            f"[ {s.value(operands[n])}, {s.block(i.blocks[n])} ]" for n in range(len(operands))
        ]
        return f"{head} {i.type.text} {', '.join(entries)}"
    if opcode == Op.ALLOCA:
        count = "" if operands[0] is _ONE else ", " + s.typed(operands[0])
        space = f", addrspace({i.type.address_space})" if i.type.address_space else ""
        return f"{head} {i.subtype.text}{count}{_access(i)}{space}"
    if Is.FUNCLET_TERMINATOR[opcode] or Is.PAD[opcode]:
        return head + _exception_handling(s, i)
    return head + _other(s, i)


def _access(i: Instruction) -> str:
    """The ordering and the alignment."""
    text = f", align {i.alignment}" if i.alignment else ""
    details = i.details
    if not details.ordering:
        return text
    scope = f" syncscope({quote(details.sync_scope)})" if details.sync_scope else ""
    failure = " " + ORDERING_NAMES[details.failure_ordering] if i.opcode == Op.CMPXCHG else ""
    return f"{scope} {ORDERING_NAMES[details.ordering]}{failure}{text}"


def _labels(s: Speller, blocks: list[Block]) -> str:
    return "[" + ", ".join(["label " + s.block(block) for block in blocks]) + "]"


def _other(s: Speller, i: Instruction) -> str:
    opcode = i.opcode
    operands = i.operands
    if not operands:
        return " void" if opcode == Op.RET else _access(i)
    if opcode == Op.SWITCH:
        lines = [f" {s.typed(operands[0])}, label {s.block(i.blocks[0])} ["]
        for n in range(1, len(operands)):
            lines.append(f"    {s.typed(operands[n])}, label {s.block(i.blocks[n])}")
        return "\n".join(lines) + "\n  ]"
    text = " " + s.typed_list(operands)
    if opcode == Op.INDIRECTBR:
        return f"{text}, {_labels(s, i.blocks)}"
    if opcode == Op.VA_ARG:
        return f"{text}, {i.type.text}"
    if opcode == Op.ATOMICRMW:
        return f" {RMW_OPERATIONS[i.predicate]}{text}{_access(i)}"
    if opcode == Op.CMPXCHG:
        return text + _access(i)
    for index in i.details.indices:
        text += f", {index}"
    return text


def _exception_handling(s: Speller, i: Instruction) -> str:
    opcode = i.opcode
    if opcode == Op.LANDINGPAD:
        lines = [" " + i.type.text, "cleanup"] if i.flags & Flag.CLEANUP else [" " + i.type.text]
        for clause in i.operands:
            lines.append(
                ("filter " if clause.type.kind == Kind.ARRAY else "catch ") + s.typed(clause)
            )
        return _CONTINUED.join(lines)
    pad = s.value(i.operands[0])
    if opcode == Op.CATCHRET:
        return f" from {pad} to label {s.block(i.blocks[0])}"
    if Is.FUNCLET_PAD[opcode]:
        return f" within {pad} [{s.typed_list(i.operands[1:])}]"
    has_target = bool(i.blocks) if opcode == Op.CLEANUPRET else i.predicate == 1
    unwind = "label " + s.block(i.blocks[-1]) if has_target else "to caller"
    if opcode == Op.CLEANUPRET:
        return f" from {pad} unwind {unwind}"
    return f" within {pad} {_labels(s, i.blocks[:-1] if has_target else i.blocks)} unwind {unwind}"


def _call_head(s: Speller, i: Instruction) -> str:
    head = OPCODE_NAMES[i.opcode]
    if i.flags:
        head += spell_flags(i.flags)
        for marker, flag in TAIL_MARKERS.items():
            if i.flags & flag:
                head = f"{marker} {head}"
    head += spell_convention(i.predicate) + s.attributes(i.attributes.result)
    space = i.callee.type.address_space
    if i.callee.opcode != Op.INLINE_ASM and (
        space or (s.module is not None and s.module.layout.program_address_space)
    ):
        head += f" addrspace({space})"
    return head


def _call(s: Speller, i: Instruction) -> str:
    operands = i.operands
    attributes = i.attributes
    count = i.argument_count
    arguments: list[str] = []
    for index in range(count):
        value = operands[index]
        arguments.append(
            f"{value.type.text}{s.attributes(attributes.parameter(index))} {s.value(value)}"
        )
    if i.flags & Flag.MUSTTAIL and i.parent is not None and i.function.value_type.variadic:
        arguments.append("...")
    type = i.subtype if i.subtype.variadic else i.type
    head = f"{_call_head(s, i)} {type.text} {s.value(i.callee)}"
    text = f"{head}({', '.join(arguments)}){s.group(attributes.function)}"
    if i.details.bundles:
        bundles: list[str] = []
        for tag, size in i.details.bundles:
            bundles.append(f"{quote(tag)}({s.typed_list(operands[count : count + size])})")
            count += size
        text += f" [ {', '.join(bundles)} ]"
    if i.opcode == Op.CALL:
        return text
    text += f"{_CONTINUED}to label {s.block(i.blocks[0])}"
    if i.opcode == Op.INVOKE:
        return f"{text} unwind label {s.block(i.blocks[1])}"
    return f"{text} {_labels(s, i.blocks[1:])}"
