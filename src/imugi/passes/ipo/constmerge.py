"""Keeps one of each set of equal constants whose addresses do not matter."""

from __future__ import annotations

from typing import Final

from imugi.analysis.global_uses import GlobalUses, globals_held_by
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic
from imugi.transform.symbols import replace_global

_MERGED: Final = Statistic("constmerge", "Constants merged")
_MOST_MERGED: Final = 200  # Each takes a walk over the module.


@module_pass("constmerge", "Merges equal constants.")
def merge_constants(module: Module) -> None:
    pinned: set[Global] = set()
    for variable in module.variables:
        if variable.name.startswith("llvm."):
            pinned.update(globals_held_by(variable))
    uses = GlobalUses(module)
    first: dict[object, GlobalVariable] = {}
    merged: list[Global] = []
    for variable in module.variables:
        if variable in pinned or not _may_merge(variable) or len(merged) == _MOST_MERGED:
            continue
        if not (variable.unnamed_addr or _is_only_read(variable, uses)):
            continue
        table = variable.table
        contents = variable.initializer if table is None else table.spell("", ",", True)
        kept = first.setdefault((variable.type, variable.value_type, contents), variable)
        if kept is not variable:
            kept.alignment = max(_alignment(kept), _alignment(variable))
            replace_global(variable, kept)
            merged.append(variable)
    if merged:
        _MERGED.add(len(merged))
        module.remove(merged)


def _may_merge(variable: GlobalVariable) -> bool:
    if not (variable.is_local and variable.is_read_only):
        return False
    if variable.section or variable.comdat or variable.thread_local or variable.sanitizers:
        return False
    if variable.externally_initialized or variable.attributes.attributes:
        return False
    return all([kind == "dbg" for kind, _ in variable.metadata])


def _is_only_read(variable: GlobalVariable, uses: GlobalUses) -> bool:
    """Then nothing can tell its address from another."""
    pending = uses.other_users(variable).copy()
    while pending:
        user = pending.pop()
        if user.opcode == Op.GETELEMENTPTR and all(
            [n.opcode != Op.EXPRESSION for n in user.operands[1:]]
        ):
            pending += user.users_view()
        elif user.opcode != Op.LOAD and user.intrinsic != "memcpy":
            return False
    return not uses.is_held(variable)


def _alignment(variable: GlobalVariable) -> int:
    return variable.alignment or variable.module.layout.preferred_alignment(variable.value_type)
