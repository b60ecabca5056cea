"""Debug nodes that other metadata holds.

Faults in a module's debug information are no error, since LLVM strips it and goes on. Nodes that
the module's own named metadata holds outlast that stripping, so they must be sound.
"""

from __future__ import annotations

from typing import Final

from imugi.ir.debug.dwarf import enumeration
from imugi.ir.metadata import MDNode, MDString, MDWord
from imugi.ir.verify.invalid import Invalid

_ARRAY: Final = ["DW_TAG_array_type"]
_POINTERS: Final = ["DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type"]
# Fields that only types with certain tags have.
_TAGS_BY_FIELD: Final = {
    "allocated": _ARRAY,
    "associated": _ARRAY,
    "dataLocation": _ARRAY,
    "rank": _ARRAY,
    "discriminator": ["DW_TAG_variant_part"],
    "dwarfAddressSpace": _POINTERS,
}
_BOUNDS: Final = ["count", "lowerBound", "upperBound", "stride"]
_BOUND_KINDS: Final = ["DILocalVariable", "DIGlobalVariable", "DIExpression", "DIDerivedType"]


def check_debug_nodes(roots: list[MDNode]) -> None:
    seen = set(roots)
    stack = roots.copy()
    while stack:
        node = stack.pop()
        fault = _fault(node) if node.kind else ""
        if fault:
            raise Invalid(f"invalid {node.kind}: {fault}", node)
        for operand in node.operands:
            if isinstance(operand, MDNode) and operand not in seen:
                seen.add(operand)
                stack.append(operand)


def _fault(node: MDNode) -> str:
    if node.kind == "DICompositeType" or node.kind == "DIDerivedType":
        return _type_fault(node)
    if node.kind == "DISubrange" or node.kind == "DIGenericSubrange":
        return _subrange_fault(node)
    if node.kind == "DIExpression":
        words = [each.text for each in node.operands if isinstance(each, MDWord)]
        if "DW_OP_LLVM_fragment" in words[:-3]:
            return "a fragment must come last"
        if "DW_OP_LLVM_entry_value" in words[3:]:
            return "an entry value must come first"
    return ""


def _type_fault(node: MDNode) -> str:
    tag = node.text("tag")
    for key, tags in _TAGS_BY_FIELD.items():
        numbers = [str(enumeration("tag")[each]) for each in tags]
        if node.field(key) is not None and tag not in tags + numbers:
            return f"'{key}' applies only to {tags[0]}"
    flags = node.text("flags")
    if "LValueReference" in flags and "RValueReference" in flags:
        return "it cannot be both kinds of reference"
    parameters = node.node("templateParams")
    if parameters is not None and parameters.kind:
        return "'templateParams' must be a plain node"
    return ""


def _subrange_fault(node: MDNode) -> str:
    for key in _BOUNDS:
        bound = node.field(key)
        if isinstance(bound, MDString) or (
            isinstance(bound, MDNode) and bound.kind not in _BOUND_KINDS
        ):
            return f"'{key}' must be a number, a variable or an expression"
    if node.field("count") is not None and node.field("upperBound") is not None:
        return "it cannot have both 'count' and 'upperBound'"
    if node.kind == "DIGenericSubrange" and (
        node.field("stride") is None or node.field("lowerBound") is None
    ):
        return "it needs 'lowerBound' and 'stride'"
    return ""
