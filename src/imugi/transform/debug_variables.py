"""Keeps the debugger's view of a variable right when its stack slot is split or promoted."""

from typing import Final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord, MDNode, MDValue, MDWord, Metadata
from imugi.ir.value import Value

_FRAGMENT: Final = "DW_OP_LLVM_fragment"
_MAX_TYPEDEFS: Final = 32


def take_declarations(
    function: Function, allocas: list[Instruction]
) -> dict[Value, list[DebugRecord]]:
    """Removes the `dbg_declare` records of these allocas, and gives them by alloca."""
    taken: dict[Value, list[DebugRecord]] = {}
    if function.get_metadata("dbg") is None:
        return taken
    wanted: set[Value] = set(allocas)
    for instruction in function.instructions:
        records = instruction.debug_records
        if records is None:
            continue
        kept: list[DebugRecord] = []
        for record in records:
            subject = record.operands[0]
            address = subject.current() if isinstance(subject, MDValue) else None
            if record.kind == "declare" and address is not None and address in wanted:
                taken.setdefault(address, []).append(record)
            else:
                kept.append(record)
        instruction.debug_records = kept or None
    return taken


def _words(record: DebugRecord) -> list[str]:
    expression = record.operands[2]
    operands = expression.operands if isinstance(expression, MDNode) else []
    return [each.text if isinstance(each, MDWord) else "" for each in operands]


def _attach(record: DebugRecord, before: Instruction) -> None:
    before.debug_records = [*(before.debug_records or []), record]


def describe_value(declarations: list[DebugRecord], value: Value, before: Instruction) -> None:
    """Says that from here on the declared slot holds `value`."""
    for declaration in declarations:
        words = _words(declaration)
        if not words or words[0] == _FRAGMENT or words == ["DW_OP_deref"]:
            _attach(DebugRecord("value", [MDValue(value), *declaration.operands[1:]]), before)


def _size_in_bits(variable: Metadata | None) -> int:
    type = variable.node("type") if isinstance(variable, MDNode) else None
    for _ in range(_MAX_TYPEDEFS):
        if type is None:
            break
        if isinstance(type.field("size"), MDWord) and type.number("size"):
            return type.number("size")
        type = type.node("baseType")
    return 0


def declare_part(declarations: list[DebugRecord], part: Instruction, start: int, end: int) -> None:
    """Says that `part`, an alloca, holds these bytes of the declared slot."""
    for declaration in declarations:
        _, variable, expression, location = declaration.operands
        words = _words(declaration)
        if words and words[0] != _FRAGMENT:
            continue
        base = int(words[1]) if words else 0
        whole = int(words[2]) if words else _size_in_bits(variable)
        size = (end - start) * 8
        if end * 8 > whole or part.next is None:
            continue
        if size < whole:
            fragment = [_FRAGMENT, str(base + start * 8), str(size)]
            expression = MDNode([MDWord(word) for word in fragment], "DIExpression")
        _attach(DebugRecord("declare", [MDValue(part), variable, expression, location]), part.next)
