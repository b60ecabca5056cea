"""Merges module flags. Each is `!{i32 behaviour, !"name", value}`, and its behaviour says how."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.metadata import MDNode, MDString, MDValue, MDWord, Metadata
from imugi.ir.module import Module
from imugi.linker.mapping import identity_of
from imugi.support.errors import InputError
from imugi.support.trace import warn

MODULE_FLAGS: Final = "llvm.module.flags"
_ERROR: Final = 1
_WARNING: Final = 2
_REQUIRE: Final = 3
_OVERRIDE: Final = 4
_APPEND: Final = 5
_APPEND_UNIQUE: Final = 6
_MAX: Final = 7
_MIN: Final = 8


def merge_flags(modules: list[Module]) -> list[MDNode]:
    merged: dict[str, MDNode] = {}
    requirements: dict[MDNode, Module] = {}
    flagged = [each for each in modules if each.named_metadata.get(MODULE_FLAGS)]
    for module in flagged:
        for flag in module.named_metadata[MODULE_FLAGS]:
            name = spell_flag(flag.operands[1])
            if _number(flag.operands[0]) == _REQUIRE:
                requirements.setdefault(flag, module)
            else:
                merged[name] = _merge(merged[name], flag, module) if name in merged else flag
    for name, flag in merged.items():
        value = flag.operands[2]
        if _number(flag.operands[0]) == _MIN and isinstance(value, MDValue):
            if any([each.flag_metadata(name) is None for each in flagged]):  # That counts as 0.
                merged[name] = _with_value(flag, MDValue(const_int(value.value.type, 0)))
    for flag, module in requirements.items():
        pair = flag.operands[2]
        if isinstance(pair, MDNode) and len(pair.operands) == 2:
            name, wanted = [spell_flag(each) for each in pair.operands]
            if name not in merged or spell_flag(merged[name].operands[2]) != wanted:
                raise InputError(f"it needs the module flag '{name}' to be {wanted}", module.path)
    return [*merged.values(), *requirements]


def spell_flag(metadata: Metadata | None) -> str:
    """A flag, or a part of one, in few words."""
    if isinstance(metadata, MDNode):
        parts = [spell_flag(each) for each in metadata.operands if each is not metadata]
        return "{" + ", ".join(parts) + "}"
    if isinstance(metadata, MDValue):
        value = metadata.value
        return str(value.signed) if isinstance(value, ConstantInt) else repr(value)
    return metadata.text if isinstance(metadata, (MDString, MDWord)) else "null"


def _number(metadata: Metadata | None) -> int:
    value = metadata.value if isinstance(metadata, MDValue) else None
    return value.unsigned if isinstance(value, ConstantInt) else 0


def _with_value(flag: MDNode, value: Metadata | None) -> MDNode:
    return MDNode([flag.operands[0], flag.operands[1], value])


def _merge(old: MDNode, new: MDNode, module: Module) -> MDNode:
    name = spell_flag(new.operands[1])
    behaviours = [_number(old.operands[0]), _number(new.operands[0])]
    first, second = old.operands[2], new.operands[2]
    if behaviours.count(_OVERRIDE) == 1:
        return old if behaviours[0] == _OVERRIDE else new
    behaviour = max(behaviours)
    if behaviours[0] != behaviours[1] and not (_WARNING in behaviours and behaviour >= _MAX):
        raise InputError(f"the module flag '{name}' merges otherwise than before", module.path)
    if behaviour in (_APPEND, _APPEND_UNIQUE):
        parts = [
            each for node in (first, second) if isinstance(node, MDNode) for each in node.operands
        ]
        if behaviour == _APPEND_UNIQUE:
            parts = list({identity_of(each): each for each in parts}.values())
        return _with_value(old, MDNode(parts))
    if spell_flag(first) != spell_flag(second):
        clash = f"the module flag '{name}' is {spell_flag(second)}, but was {spell_flag(first)}"
        if behaviour in (_ERROR, _OVERRIDE):
            raise InputError(f"{clash} in an earlier module", module.path)
        if _WARNING in behaviours:
            warn(f"in {module.path}, {clash} in an earlier module")
    if behaviour < _MAX:
        return old
    is_second = (_number(second) > _number(first)) == (behaviour == _MAX)
    return _with_value(old if behaviours[0] == behaviour else new, second if is_second else first)
