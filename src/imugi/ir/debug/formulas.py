"""How a debugger can work out a value that the code no longer computes.

A formula is in the postfix notation of `DIExpression`, with values among its words. When
`%b = add i32 %a, 5` is erased, each debug record that names `%b` is left the formula
`%a DW_OP_constu 5 DW_OP_plus`. Should `%a` go too, it leaves one in turn. `settled` writes such a
chain out as LLVM would: `#dbg_value(i32 %a, ..., !DIExpression(DW_OP_constu, 5, DW_OP_plus, ...))`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.ir.constants import ConstantInt, const_poison
from imugi.ir.metadata import DebugRecord, MDNode, MDValue, MDWord, Metadata
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I1, Kind
from imugi.ir.value import Value
from imugi.support.bits import to_unsigned

if TYPE_CHECKING:
    from imugi.ir.instruction import Instruction
    from imugi.ir.layout import DataLayout

ARGUMENT: Final = "DW_OP_LLVM_arg"
CONVERT: Final = "DW_OP_LLVM_convert"
FRAGMENT: Final = "DW_OP_LLVM_fragment"
STACK_VALUE: Final = "DW_OP_stack_value"
_MOST_WORDS: Final = 96
_OPERATORS: Final = {
    Op.ADD: "DW_OP_plus",
    Op.SUB: "DW_OP_minus",
    Op.MUL: "DW_OP_mul",
    Op.SDIV: "DW_OP_div",
    Op.AND: "DW_OP_and",
    Op.OR: "DW_OP_or",
    Op.XOR: "DW_OP_xor",
    Op.SHL: "DW_OP_shl",
    Op.LSHR: "DW_OP_shr",
    Op.ASHR: "DW_OP_shra",
}
_TESTS: Final = {Pred.EQ: "DW_OP_eq", Pred.NE: "DW_OP_ne"}


def number_words(number: int) -> list[str | Value]:
    """An expression spells even a signed number by its 64 bits."""
    return ["DW_OP_consts" if number < 0 else "DW_OP_constu", str(to_unsigned(number, 64))]


def conversion(old: int, new: int, is_signed: bool) -> list[str | Value]:
    """Between integers of these widths."""
    encoding = "DW_ATE_signed" if is_signed else "DW_ATE_unsigned"
    return [] if old == new else [CONVERT, str(old), encoding, CONVERT, str(new), encoding]


def _width(value: Value, layout: DataLayout) -> int:
    return layout.pointer_width() if value.type.is_pointer else value.type.width


def formula_of(instruction: Instruction, layout: DataLayout) -> list[str | Value]:
    """Empty if there is none."""
    opcode = instruction.opcode
    operands = instruction.operands
    if not operands or instruction.type.is_vector or operands[0].type.is_vector:
        return []
    first = operands[0]
    if opcode == Op.BITCAST or (opcode == Op.PHI and len(operands) == 1):
        return [first]
    if opcode in (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.PTRTOINT, Op.INTTOPTR):
        widths = _width(first, layout), _width(instruction, layout)
        return [first, *conversion(widths[0], widths[1], opcode == Op.SEXT)]
    if opcode == Op.GETELEMENTPTR:
        return _address_formula(instruction, layout)
    word = _TESTS.get(instruction.predicate) if opcode == Op.ICMP else _OPERATORS.get(opcode)
    if word is None or _width(first, layout) > 64:
        return []
    second = operands[1]
    if isinstance(second, ConstantInt):
        return [first, *number_words(second.signed), word]
    return [] if opcode == Op.SDIV else [first, second, word]  # A debugger must not divide by 0.


def _address_formula(gep: Instruction, layout: DataLayout) -> list[str | Value]:
    formula: list[str | Value] = [gep.operands[0]]
    type = gep.subtype
    offset = 0
    for position, index in enumerate(gep.operands[1:]):
        if type.holds_scalable or index.type.width > 64:
            return []
        if position and type.kind == Kind.STRUCT:
            assert isinstance(index, ConstantInt)
            offset += layout.offset_of(type, index.unsigned)
            type = type.fields[index.unsigned]
            continue
        type = type.element if position else type
        size = layout.size_of(type)
        if isinstance(index, ConstantInt):
            offset += index.signed * size
            continue
        formula += [index, *conversion(index.type.width, layout.pointer_width(), True)]
        formula += [*number_words(size), "DW_OP_mul"] if size != 1 else []
        formula.append("DW_OP_plus")
    if abs(offset) >> 63:
        return []
    return [*formula, *number_words(offset), "DW_OP_plus"] if offset else formula


def leave_formula(value: Value, formula: list[str | Value]) -> None:
    """For the records that name the value, now or later, to be used once it is erased."""
    held = [each if isinstance(each, str) else MDValue(each) for each in formula]
    for description in value.descriptions or [MDValue(value)]:
        description.formula = held


def words_of(expression: Metadata | None) -> list[str]:
    operands = expression.operands if isinstance(expression, MDNode) else []
    return [each.text if isinstance(each, MDWord) else "" for each in operands]


def expression_of(words: list[str]) -> MDNode:
    return MDNode([MDWord(each) for each in words], "DIExpression")


def split_fragment(words: list[str]) -> tuple[list[str], list[str]]:
    """The operations, and any three words that say which bits of the variable they give."""
    return (words[:-3], words[-3:]) if words[-3:-2] == [FRAGMENT] else (words, [])


def subjects_of(record: DebugRecord) -> list[MDValue]:
    subject = record.operands[0]
    if isinstance(subject, MDNode):
        return [each for each in subject.operands if isinstance(each, MDValue)]
    return [subject] if isinstance(subject, MDValue) else []


def record_formula(record: DebugRecord) -> list[str | Value]:
    """The record's operations with the values that they read. Empty if one of those is lost."""
    subjects = subjects_of(record)
    words, _ = split_fragment(words_of(record.operands[2]))
    if not isinstance(record.operands[0], MDNode):
        words = [ARGUMENT, "0", *words]
    formula: list[str | Value] = []
    for index, word in enumerate(words):
        if index and words[index - 1] == ARGUMENT:
            if not word.isdigit() or int(word) >= len(subjects):
                return []
            if not _expand(subjects[int(word)], formula):
                return []
        elif word != ARGUMENT:
            formula.append(word)
    if len(words) == 2 and len(formula) > 1 and record.kind != "declare":
        formula.append(STACK_VALUE)  # Or else it would be read as an address.
    return formula


def _expand(subject: MDValue, formula: list[str | Value]) -> bool:
    pending: list[str | MDValue] = [subject]
    for _ in range(_MOST_WORDS):
        if not pending:
            return len(formula) <= _MOST_WORDS
        item = pending.pop()
        if isinstance(item, str):
            formula.append(item)
            continue
        value = item.current()
        if value is not None:
            formula.append(value)
        elif item.formula:
            pending += item.formula[::-1]
        else:
            break
    return False


def settled(record: DebugRecord) -> DebugRecord:
    """An equal record that names no erased value that has left a formula."""
    if record.kind == "label":
        return record
    subjects = subjects_of(record)
    if not any([each.formula is not None and each.current() is None for each in subjects]):
        return record
    formula = record_formula(record)
    if not formula:
        return without_value(record)
    values = list(dict.fromkeys([each for each in formula if isinstance(each, Value)]))
    words: list[str] = []
    for each in formula:
        words += [each] if isinstance(each, str) else [ARGUMENT, str(values.index(each))]
    subject: Metadata = MDNode([MDValue(each) for each in values], "DIArgList")
    if words.count(ARGUMENT) == 1 and words[0] == ARGUMENT:
        subject = MDValue(values[0])
        words = words[2:]
    expression = expression_of(words + split_fragment(words_of(record.operands[2]))[1])
    return DebugRecord(record.kind, [subject, record.operands[1], expression, *record.operands[3:]])


def without_value(record: DebugRecord) -> DebugRecord:
    """One that says that the same part of the same variable is unknown from here on."""
    expression = expression_of(split_fragment(words_of(record.operands[2]))[1])
    operands = [MDValue(const_poison(I1)), record.operands[1], expression, record.operands[-1]]
    return DebugRecord("value", operands)
