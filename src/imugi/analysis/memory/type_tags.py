"""Type-based alias analysis, from `!tbaa` tags.

A tag names the outermost type of the access, the scalar type accessed, and its offset. Two
accesses overlap only if one's path of fields leads through the other's outermost type at the
other's offset. A scalar's one field is its parent, and `char` is the parent of all.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.constants import ConstantInt
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata
from imugi.support.context import PerContext

_MAX_DEPTH: Final = 64


@final
class _TypeNode:
    def __init__(self, fields: list[tuple[_TypeNode, int]]) -> None:
        self.fields = fields


@final
class AccessTag:
    def __init__(self, base: _TypeNode, access: _TypeNode, offset: int, constant: bool) -> None:
        self.base = base
        self.offset = offset
        self.access = access
        self.is_constant = constant
        self.ancestors = [access]
        while self.ancestors[-1].fields:
            self.ancestors.append(self.ancestors[-1].fields[0][0])
        self.overlaps: dict[AccessTag, bool] = {}


_TYPES: Final[PerContext[dict[MDNode, _TypeNode | None]]] = PerContext(dict, is_cache=True)
_TYPES_BY_CONTENT: Final[PerContext[dict[object, _TypeNode]]] = PerContext(dict, is_cache=True)
_TAGS: Final[PerContext[dict[MDNode, AccessTag | None]]] = PerContext(dict, is_cache=True)


def _number(operand: Metadata | None) -> int:
    value = operand.value if isinstance(operand, MDValue) else None
    return value.unsigned if isinstance(value, ConstantInt) else -1


def _type_node(node: Metadata | None, depth: int) -> _TypeNode | None:
    """None for what is malformed, too deep, or in the newer format that has sizes."""
    if not isinstance(node, MDNode) or not node.operands or depth > _MAX_DEPTH:
        return None
    if node in _TYPES.current:
        return _TYPES.current[node]
    _TYPES.current[node] = None
    operands = node.operands
    name = operands[0]
    if not isinstance(name, MDString):
        return None
    fields: list[tuple[_TypeNode, int]] = []
    for index in range(1, len(operands), 2):
        field = _type_node(operands[index], depth + 1)
        offset = _number(operands[index + 1]) if index + 1 < len(operands) else 0
        if field is None or offset < 0:
            return None
        fields.append((field, offset))
    made = _TYPES_BY_CONTENT.current.setdefault((name.text, tuple(fields)), _TypeNode(fields))
    _TYPES.current[node] = made
    return made


def access_tag(node: MDNode) -> AccessTag | None:
    """What a `!tbaa` node says, if it is understood."""
    found = _TAGS.current.get(node)
    if found is not None or node in _TAGS.current:
        return found
    operands = node.operands
    if len(operands) >= 3:
        base = _type_node(operands[0], 0)
        access = _type_node(operands[1], 0)
        offset = _number(operands[2])
        if base is not None and access is not None and offset >= 0:
            found = AccessTag(base, access, offset, len(operands) > 3 and _number(operands[3]) == 1)
    _TAGS.current[node] = found
    return found


def may_overlap(first: AccessTag, second: AccessTag) -> bool:
    if first is second:
        return True
    known = first.overlaps.get(second)
    if known is None:
        known = first.overlaps[second] = _compare(first, second)
    return known


def _compare(first: AccessTag, second: AccessTag) -> bool:
    shared = [each for each in first.ancestors if each in second.ancestors]
    if not shared:
        return True  # They belong to different languages.
    answer = _contains(first, second, shared[0])
    if answer is None:
        answer = _contains(second, first, shared[0])
    return answer is True


def _contains(outer: AccessTag, inner: AccessTag, common: _TypeNode) -> bool | None:
    """Whether they overlap, if `inner` may access a part of what `outer` does; else None."""
    if outer.base is common and outer.access is common:
        return True
    type = outer.base
    offset = outer.offset
    while type is not inner.base:
        before = [field for field in type.fields if field[1] <= offset]
        if not before:
            return None
        type, start = before[-1]
        offset -= start
    return offset == inner.offset or type is outer.access or inner.base is inner.access
