"""Selects that are an `and` or an `or`, and chains of such operations."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.poison import implies_poison
from imugi.ir.constants import FALSE, TRUE, const_bool
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.dependence import PoisonSources, are_related, is_transparent
from imugi.passes.scalar.instcombine.folder import Folder, hypothetical
from imugi.rewrite.complements import is_logical, logical_operand

_MAX_DEPTH: Final = 6


def _fold_pair(folder: Folder, opcode: int, first: Value, second: Value) -> Value | None:
    return folder.fold(hypothetical(opcode, folder.draft.place, [first, second]))


def _fold_shielded(folder: Folder, opcode: int, first: Value, second: Value) -> Value | None:
    """`first & second` or `first | second`, as something that is poison only if `first` is.

    That refines the select too: it is right for whatever a poison `second` might have been.
    """
    draft = folder.draft
    result = _fold_pair(folder, opcode, first, second)
    if result is None:
        return None
    if result is first or result is const_bool(opcode == Op.OR):
        return result
    sources = PoisonSources(second, [first])
    is_opaque = any([is_transparent(risk) for risk in sources.risks])
    if is_opaque or _depends_on(result, sources.risks, 0):
        return draft.accept(None)
    if not sources.flagged:
        return result
    if not draft.may_create or any([inst.is_call for inst in sources.flagged]):
        return draft.accept(None)
    draft.discard()
    flags = sources.drop_flags(folder.draft)
    result = _fold_pair(folder, opcode, first, second)
    if result is not None and not _depends_on(result, sources.risks, 0):
        return result
    sources.restore_flags(flags)
    return draft.accept(None)


def _depends_on(value: Value, risks: list[Value], depth: int) -> bool:
    if value in risks:
        return True
    if not risks or not is_transparent(value):
        return False
    return depth > _MAX_DEPTH or any([_depends_on(o, risks, depth + 1) for o in value.operands])


def _joiner(value: Value) -> int:
    """AND or OR, for a boolean instruction or a select that is one; else 0."""
    if is_logical(value):
        return Op.AND if value.operands[2] is FALSE else Op.OR
    return value.opcode if value.opcode == Op.AND or value.opcode == Op.OR else 0


def _sides(joined: Value) -> list[Value]:
    if joined.opcode != Op.SELECT:
        return joined.operands
    return [joined.operands[0], logical_operand(joined)]


def fold_logical(folder: Folder, select: Instruction) -> Value | None:
    """A select that is an `and` or an `or` takes their folds, or becomes one."""
    if not is_logical(select):
        return None
    opcode = _joiner(select)
    first, second = _sides(select)
    if implies_poison(second, first):
        return folder.draft.accept(folder.draft.binary(opcode, first, second))
    return _fold_shielded(folder, opcode, first, second)


def fold_chain(folder: Folder, inst: Instruction) -> Value | None:
    """In `(a & b) & c`, folds `c` with `a` or with `b`."""
    opcode = _joiner(inst)
    if inst.type is not I1 or inst.parent is None or not opcode:
        return None
    draft = folder.draft
    sides = _sides(inst)
    for position in (0, 1):
        inner = sides[position]
        outer = sides[1 - position]
        if _joiner(inner) != opcode or inner.use_count > 1 or outer.opcode != Op.ICMP:
            continue
        is_plain = inst.opcode != Op.SELECT and inner.opcode != Op.SELECT
        for index, part in enumerate(_sides(inner)):
            if part.opcode != Op.ICMP or not are_related(part, outer):
                continue
            earlier, later = (outer, part) if position else (part, outer)
            merged = (_fold_pair if is_plain else _fold_shielded)(folder, opcode, earlier, later)
            if merged is None:
                continue
            rest = _sides(inner)[1 - index]
            first, second = (merged, rest) if position or index == 0 else (rest, merged)
            if is_plain:
                return draft.accept(draft.binary(opcode, first, second))
            arms = [second, FALSE] if opcode == Op.AND else [TRUE, second]
            return draft.accept(draft.make(Op.SELECT, I1, [first, *arms]))
    return None
