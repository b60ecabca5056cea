"""Computes a whole tree in the width of the cast above it, where that saves casts below."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft
from imugi.rewrite.queries import is_better_width
from imugi.support.bits import mask

_MAX_DEPTH: Final = 4
_MODULAR: Final = ("add", "sub", "mul", "and", "or", "xor")
_UNSIGNED: Final = ("udiv", "urem", "umin", "umax", "lshr")
_SIGNED: Final = ("smin", "smax", "ashr")


def _is_cast(value: Value) -> bool:
    return Is.INTEGER_CAST[value.opcode]


@final
class _Resizer:
    """Gives values of `type` that agree with the old ones in the bits that both widths have."""

    def __init__(self, draft: Draft, type: Type) -> None:
        self.draft = draft
        self.type = type

    def reaches_cast(self, value: Value, depth: int) -> bool:
        """Would it pay to look inside?"""
        if _is_cast(value):
            return True
        if depth > _MAX_DEPTH or value.use_count > 1 or not Is.ELEMENTWISE_OR_CALL[value.opcode]:
            return False
        if value.opcode == Op.CALL and len(value.operands) != 3:
            return False
        for operand in value.operands:
            if operand.type is value.type and self.reaches_cast(operand, depth + 1):
                return True
        return False

    def convert(self, value: Value, depth: int) -> Value:
        draft = self.draft
        if _is_cast(value):
            return draft.resize(value.operands[0], self.type, value.opcode == Op.SEXT)
        if not isinstance(value, Instruction) or not self.reaches_cast(value, depth):
            return draft.resize(value, self.type)
        name = operation_of(value)
        operands = value.operands
        if name == "select":
            if_true = self.convert(operands[1], depth + 1)
            return draft.select(operands[0], if_true, self.convert(operands[2], depth + 1))
        if name in _MODULAR:
            return draft.operation(
                name, [self.convert(each, depth + 1) for each in operands], self.type
            )
        name = self._narrow_operation(name, operands) if name else ""
        if not name:
            return draft.resize(value, self.type)
        first = self.convert(operands[0], depth + 1)
        if self.type.width > value.type.width:
            return draft.operation(name, [first, draft.resize(operands[1], self.type)], self.type)
        return draft.operation(name, [first, self.convert(operands[1], depth + 1)], self.type)

    def _narrow_operation(self, name: str, operands: list[Value]) -> str:
        """The operation that does the same in the new width, though high bits can flow down."""
        facts = self.draft.facts
        width = self.type.width
        old = operands[0].type.width
        is_shift = name == "shl" or name == "lshr" or name == "ashr"
        if is_shift and facts.bits(operands[1]).umax >= width:
            return ""
        if name == "shl" or width > old:
            return name if name == "shl" else ""
        if name not in _UNSIGNED and name not in _SIGNED:
            return ""
        bounds = [facts.bits(operand) for operand in operands[: 1 if is_shift else 2]]
        if name in _UNSIGNED and all(known.umax <= mask(width) for known in bounds):
            return name
        if all(known.sign_bits > old - width for known in bounds):
            if name == "lshr" and facts.bits(operands[1]).umax <= old - width:
                return "ashr"
            return name if name in _SIGNED else ""
        return ""


def fold_cast_of_tree(folder: Folder, cast: Instruction) -> Value | None:
    source = cast.operands[0]
    type = cast.type
    if not type.is_int or not Is.INSTRUCTION[source.opcode] or _is_cast(source):
        return None
    draft = folder.draft
    resizer = _Resizer(draft, type)
    width = source.type.width
    if not resizer.reaches_cast(source, 0) or not is_better_width(type.width, width, folder.layout):
        return None
    result = resizer.convert(source, 0)
    if cast.opcode == Op.ZEXT and draft.facts.bits(result).umax > mask(width):
        result = draft.with_number(Op.AND, result, mask(width))
    elif cast.opcode == Op.SEXT and draft.facts.bits(result).sign_bits <= type.width - width:
        raised = draft.with_number(Op.SHL, result, type.width - width)
        result = draft.with_number(Op.ASHR, raised, type.width - width)
    return draft.accept(result, 1)
