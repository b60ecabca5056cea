"""What LLVM 23 says differently, put as LLVM 22 says it."""

from typing import Final

from imugi.ir.attributes import Attribute
from imugi.ir.metadata import MDNode, Metadata

_DENORMAL_MODES: Final = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}
# What a subprogram may now retain, and the list of its unit that held it before.
_UNIT_LISTS: Final = {
    "DIGlobalVariableExpression": "globals",
    "DICompositeType": "retainedTypes",
    "DIDerivedType": "retainedTypes",
}


def translate_function_attribute(attribute: Attribute) -> list[Attribute]:
    if attribute.key == "nooutline":
        return [Attribute("nooutline", "", None, True)]
    if attribute.key != "denormal_fpenv":
        return [attribute]
    found: list[Attribute] = []
    for part in attribute.argument.split(","):
        type, _, written = part.rpartition(":")
        modes = [_DENORMAL_MODES.get(each.strip(), each.strip()) for each in written.split("|")]
        name = "denormal-fp-math-f32" if type else "denormal-fp-math"
        found.append(Attribute(name, f"{modes[0]},{modes[-1]}", None, True))
    return found


def move_retained_nodes(nodes: list[MDNode]) -> None:
    """Moves the static variables and local types of each subprogram among `nodes` to its unit."""
    moved: dict[tuple[MDNode, str], list[Metadata | None]] = {}
    for node in nodes:
        retained = node.node("retainedNodes") if node.kind == "DISubprogram" else None
        unit = None if retained is None else node.node("unit")
        if retained is None or unit is None or unit.kind != "DICompileUnit":
            continue
        kept: list[Metadata | None] = []
        for each in retained.operands:
            key = _UNIT_LISTS.get(each.kind, "") if isinstance(each, MDNode) else ""
            (moved.setdefault((unit, key), []) if key else kept).append(each)
        retained.operands = kept
    for (unit, key), added in moved.items():
        old = unit.node(key)
        changed = unit.with_field(key, MDNode(added if old is None else old.operands + added))
        unit.keys, unit.operands = changed.keys, changed.operands
