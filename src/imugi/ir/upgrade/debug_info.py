"""Which list holds a function's own debug nodes: its subprogram's, or its unit's.

LLVM 17 moved local imports to the subprogram. LLVM 23 did the same with static variables and local
types, which LLVM 22 accepts only in the unit.
"""

from typing import Final

from imugi.ir.metadata import MDNode, Metadata
from imugi.ir.module import Module

_UNIT_LISTS: Final = {
    "DIGlobalVariableExpression": "globals",
    "DICompositeType": "retainedTypes",
    "DIDerivedType": "retainedTypes",
}
_NESTED_SCOPES: Final = ("DILexicalBlock", "DILexicalBlockFile")


def move_local_imports(module: Module) -> None:
    """LLVM does this to bitcode alone."""
    moved: dict[MDNode, list[Metadata | None]] = {}
    for unit in module.named_metadata.get("llvm.dbg.cu", []):
        imports = _listed(unit, "imports")
        kept: list[Metadata | None] = []
        for each in imports:
            subprogram = _subprogram_round(each)
            (kept if subprogram is None else moved.setdefault(subprogram, [])).append(each)
        if len(kept) != len(imports):
            _set_list(unit, "imports", kept)
    for subprogram, added in moved.items():
        _set_list(subprogram, "retainedNodes", _listed(subprogram, "retainedNodes") + added)


def move_retained_nodes(nodes: list[MDNode]) -> None:
    """Moves the static variables and local types of each subprogram among `nodes` to its unit."""
    moved: dict[tuple[MDNode, str], list[Metadata | None]] = {}
    for node in nodes:
        unit = node.node("unit") if node.kind == "DISubprogram" else None
        if unit is None or unit.kind != "DICompileUnit":
            continue
        retained = _listed(node, "retainedNodes")
        kept: list[Metadata | None] = []
        for each in retained:
            key = _UNIT_LISTS.get(each.kind, "") if isinstance(each, MDNode) else ""
            is_moved = key != "" and _subprogram_round(each) is not None
            (moved.setdefault((unit, key), []) if is_moved else kept).append(each)
        if len(kept) != len(retained):
            _set_list(node, "retainedNodes", kept)
    for (unit, key), added in moved.items():
        _set_list(unit, key, _listed(unit, key) + added)


def _subprogram_round(entity: Metadata | None) -> MDNode | None:
    """None unless the entity is local to a function."""
    scope = (entity.node("var") or entity).node("scope") if isinstance(entity, MDNode) else None
    seen: set[MDNode] = set()
    while scope is not None and scope.kind in _NESTED_SCOPES and scope not in seen:
        seen.add(scope)
        scope = scope.node("scope")
    return scope if scope is not None and scope.kind == "DISubprogram" else None


def _listed(node: MDNode, key: str) -> list[Metadata | None]:
    found = node.node(key)
    return [] if found is None or found.kind else found.operands


def _set_list(node: MDNode, key: str, members: list[Metadata | None]) -> None:
    """The node changes in place, since others refer to it. Its old list may be shared."""
    changed = node.with_field(key, MDNode(members))
    node.keys, node.operands = changed.keys, changed.operands
