"""An entry for each type, declaration and variable: all that does not depend on the code.

Types refer to each other in long chains and in cycles, so asking for an entry gives an empty one
at once, and `finish` fills those in turn.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.dwarf.entries import At, DebugEntry
from imugi.codegen.emit.dwarf.expressions import encode_expression, operation
from imugi.codegen.emit.dwarf.scopes import Files, enclosing_scope, nodes_in
from imugi.ir.constants import ConstantFloat, ConstantInt
from imugi.ir.debug.dwarf import enumeration
from imugi.ir.metadata import MDNode, MDValue, MDWord, Metadata
from imugi.support.leb128 import unsigned_leb

# For nodes that state no tag.
_TAGS: Final = {
    "DIBasicType": "base_type",
    "DIFixedPointType": "base_type",
    "DIStringType": "string_type",
    "DISubroutineType": "subroutine_type",
    "DISubrange": "subrange_type",
    "DISubrangeType": "subrange_type",
    "DIEnumerator": "enumerator",
    "DISubprogram": "subprogram",
    "DILexicalBlock": "lexical_block",
    "DINamespace": "namespace",
    "DIModule": "module",
    "DICommonBlock": "common_block",
    "DITemplateTypeParameter": "template_type_parameter",
    "DITemplateValueParameter": "template_value_parameter",
    "DIGlobalVariable": "variable",
    "DILocalVariable": "variable",
}
_FLAGS: Final = {
    "DIFlagFwdDecl": At.DECLARATION,
    "DIFlagArtificial": At.ARTIFICIAL,
    "DIFlagExplicit": At.EXPLICIT,
    "DIFlagPrototyped": At.PROTOTYPED,
    "DIFlagVector": At.GNU_VECTOR,
    "DIFlagExportSymbols": At.EXPORT_SYMBOLS,
    "DIFlagNoReturn": At.NORETURN,
    "DIFlagEnumClass": At.ENUM_CLASS,
    "DISPFlagMainSubprogram": At.MAIN_SUBPROGRAM,
}
_NUMBERED_FLAGS: Final = {
    "DIFlagPublic": (At.ACCESSIBILITY, 1),
    "DIFlagProtected": (At.ACCESSIBILITY, 2),
    "DIFlagPrivate": (At.ACCESSIBILITY, 3),
    "DIFlagVirtual": (At.VIRTUALITY, 1),
    "DISPFlagVirtual": (At.VIRTUALITY, 1),
    "DISPFlagPureVirtual": (At.VIRTUALITY, 2),
    "DIFlagTypePassByReference": (At.CALLING_CONVENTION, 4),
    "DIFlagTypePassByValue": (At.CALLING_CONVENTION, 5),
}
_BOUNDS: Final = {"count": At.COUNT, "lowerBound": At.LOWER_BOUND, "upperBound": At.UPPER_BOUND}
_OWNED_ONCE: Final = ("DISubprogram", "DICompositeType")
_PARTS: Final = ("DW_TAG_member", "DW_TAG_inheritance")
_UNSIZED: Final = ("DW_TAG_typedef", "DW_TAG_array_type", "DW_TAG_ptr_to_member_type")


def tag_of(node: MDNode) -> str:
    """Empty for a file, a unit, or anything else that has no entry of its own."""
    if node.kind == "DILocalVariable" and node.number("arg"):
        return "DW_TAG_formal_parameter"
    return node.text("tag") or ("DW_TAG_" + _TAGS[node.kind] if node.kind in _TAGS else "")


def enumerated(node: MDNode, key: str) -> int:
    """A field whose form has the same name."""
    text = node.text(key)
    return int(text) if text.isdigit() else enumeration(key).get(text, 0)


def _flags_of(node: MDNode) -> list[str]:
    return f"{node.text('flags')} {node.text('spFlags')}".replace("|", " ").split()


def _declaration_of(node: MDNode) -> MDNode | None:
    return None if node.kind == "DICommonBlock" else node.node("declaration")


def _constant(metadata: Metadata | None) -> int | None:
    if isinstance(metadata, MDWord):
        return int(metadata.text)
    value = metadata.value if isinstance(metadata, MDValue) else None
    if isinstance(value, ConstantInt):
        return value.unsigned if value.type.width == 1 else value.signed
    return value.bits if isinstance(value, ConstantFloat) else None


def _add_constant(entry: DebugEntry, attribute: int, metadata: Metadata | None) -> None:
    number = _constant(metadata)
    if number is not None and -1 <= number >> 63 <= 1:
        entry.number(attribute, number)


@final
class Describer:
    def __init__(self, roots: dict[MDNode, DebugEntry], files: Files) -> None:
        self.roots = roots  # By unit.
        self.root = next(iter(roots.values()))  # For what names no unit: the first that needs it.
        self.files = files
        self.entries: dict[MDNode, DebugEntry] = {}
        self._pending: list[tuple[MDNode, DebugEntry]] = []

    def entry(self, node: MDNode | None) -> DebugEntry | None:
        """The node's one entry. Unless the caller places it, it goes in its scope's."""
        if node is None or not tag_of(node):
            return None
        if node not in self.entries:
            self.entries[node] = self._new(node)
        return self.entries[node]

    def _new(self, node: MDNode) -> DebugEntry:
        self._pending.append((node, DebugEntry(tag_of(node))))
        return self._pending[-1][1]

    def root_for(self, node: MDNode) -> DebugEntry:
        unit = node.node("unit") or node.node("scope")
        return self.root if unit is None else self.roots.get(unit, self.root)

    def add_import(self, node: MDNode) -> None:
        """Only whole namespaces: the single names that library headers import are many."""
        if node.text("tag") == "DW_TAG_imported_module":
            self.entry(node)

    def finish(self) -> None:
        while self._pending:
            batch = self._pending
            self._pending = []
            for node, entry in batch:
                if not entry.is_placed:
                    is_apart = _declaration_of(node) is not None
                    scope = None if is_apart else enclosing_scope(node.node("scope"))
                    (self.entry(scope) or self.root_for(node)).adopt(entry)
                self._fill(node, entry)

    def _fill(self, node: MDNode, entry: DebugEntry) -> None:
        kind = node.kind
        if kind == "DILexicalBlock":
            return
        flags = _flags_of(node)
        declaration = _declaration_of(node)
        if node.number("line"):
            entry.number(At.DECL_FILE, self.files.number(node))
            entry.number(At.DECL_LINE, node.number("line"))
        if declaration is None or declaration.text("linkageName") != node.text("linkageName"):
            entry.text(At.LINKAGE_NAME, node.text("linkageName"))
        if declaration is not None:
            entry.refer(At.SPECIFICATION, self.entry(declaration))
        else:
            entry.text(At.NAME, node.text("name"))
            self._add_flags(entry, flags)
        if kind == "DISubprogram":
            self._subprogram(node, entry, flags)
        elif kind == "DISubroutineType":
            self._signature(node, entry, True)
            entry.flag(At.PROTOTYPED)
        else:
            entry.refer(At.TYPE, self.entry(node.node("baseType") or node.node("type")))
            self._particulars(node, entry, flags)
        for parameter in nodes_in(node.node("templateParams")):
            self._add_child(entry, parameter)

    def _add_flags(self, entry: DebugEntry, flags: list[str]) -> None:
        for flag in flags:
            if flag in _FLAGS:
                entry.flag(_FLAGS[flag])
            elif flag in _NUMBERED_FLAGS:
                entry.number(*_NUMBERED_FLAGS[flag])

    def _particulars(self, node: MDNode, entry: DebugEntry, flags: list[str]) -> None:
        kind = node.kind
        size = _constant(node.field("size")) or 0
        if "DIFlagStaticMember" in flags:
            entry.flag(At.EXTERNAL)
            entry.flag(At.DECLARATION)
            _add_constant(entry, At.CONST_VALUE, node.field("extraData"))
        elif entry.tag in _PARTS:
            self._part(node, entry, flags, size)
        elif entry.tag not in _UNSIZED and "DIFlagFwdDecl" not in flags:
            if size or kind == "DICompositeType" or entry.tag == "DW_TAG_base_type":
                entry.number(At.BYTE_SIZE, (size + 7) // 8)
        if node.number("align"):
            entry.number(At.ALIGNMENT, node.number("align") // 8)
        if node.text("encoding"):
            entry.number(At.ENCODING, enumerated(node, "encoding"))
        if node.text("exportSymbols") == "true":
            entry.flag(At.EXPORT_SYMBOLS)
        entry.refer(At.IMPORT, self.entry(node.node("entity")))
        if kind == "DICompositeType":
            self._composite(node, entry)
        elif entry.tag == "DW_TAG_ptr_to_member_type":
            entry.refer(At.CONTAINING_TYPE, self.entry(node.node("extraData")))
        elif entry.tag == "DW_TAG_subrange_type":
            for key, attribute in _BOUNDS.items():
                bound = node.node(key)
                if bound is not None and bound.kind in ("DILocalVariable", "DIGlobalVariable"):
                    entry.refer(attribute, self.entry(bound))
                elif bound is not None and bound.kind == "DIExpression":  # As of a scalable vector.
                    operations = encode_expression(bound)
                    if operations:
                        entry.expression(attribute, operations)
                elif _constant(node.field(key)) != -1 or key != "count":
                    _add_constant(entry, attribute, node.field(key))
        elif kind == "DIGlobalVariable":
            if node.text("isLocal") != "true" and node.node("declaration") is None:
                entry.flag(At.EXTERNAL)
            if node.text("isDefinition") == "false":
                entry.flag(At.DECLARATION)
        else:
            _add_constant(entry, At.CONST_VALUE, node.field("value"))
            for each in nodes_in(node.node("value")):  # A pack of template arguments.
                if each.node("value") is None:
                    self._add_child(entry, each)

    def _part(self, node: MDNode, entry: DebugEntry, flags: list[str], size: int) -> None:
        offset = _constant(node.field("offset")) or 0
        if "DIFlagBitField" in flags:
            entry.number(At.BIT_SIZE, size)
            entry.number(At.DATA_BIT_OFFSET, offset)
        elif "DIFlagVirtual" in flags:  # The offset is where the virtual table keeps the real one.
            place = (
                operation("dup") + operation("deref") + operation("constu") + unsigned_leb(offset)
            )
            place += operation("minus") + operation("deref") + operation("plus")
            entry.expression(At.DATA_MEMBER_LOCATION, place)
        else:
            entry.number(At.DATA_MEMBER_LOCATION, offset // 8)

    def _add_child(self, parent: DebugEntry, node: MDNode) -> DebugEntry | None:
        """Equal enumerators, bounds and the like are one node, but each parent needs its own."""
        if node.kind in _OWNED_ONCE or "DIFlagStaticMember" in _flags_of(node):
            shared = self.entry(node)
            return shared if shared is None or shared.is_placed else parent.adopt(shared)
        return parent.adopt(self._new(node)) if tag_of(node) else None

    def _composite(self, node: MDNode, entry: DebugEntry) -> None:
        entry.refer(At.CONTAINING_TYPE, self.entry(node.node("vtableHolder")))
        discriminator = node.node("discriminator")
        if discriminator is not None:
            entry.refer(At.DISCR, self._add_child(entry, discriminator))
        for element in nodes_in(node.node("elements")):
            parent = entry
            if entry.tag == "DW_TAG_variant_part":
                parent = entry.adopt(DebugEntry("DW_TAG_variant"))
                _add_constant(parent, At.DISCR_VALUE, element.field("extraData"))
            self._add_child(parent, element)

    def _subprogram(self, node: MDNode, entry: DebugEntry, flags: list[str]) -> None:
        is_definition = "DISPFlagDefinition" in flags
        type = node.node("type")
        if type is not None:
            self._signature(type, entry, not is_definition)
        if not is_definition:
            entry.flag(At.DECLARATION)
        if "DISPFlagLocalToUnit" not in flags and node.node("declaration") is None:
            entry.flag(At.EXTERNAL)
        if node.node("containingType") is not None:
            entry.refer(At.CONTAINING_TYPE, self.entry(node.node("containingType")))
            index = operation("constu") + unsigned_leb(node.number("virtualIndex"))
            entry.expression(At.VTABLE_ELEM_LOCATION, index)

    def _signature(self, type: MDNode, entry: DebugEntry, with_parameters: bool) -> None:
        """The first of its types is the result's. A definition's parameters are its variables."""
        holder = type.node("types")
        for index, each in enumerate([] if holder is None else holder.operands):
            node = each if isinstance(each, MDNode) else None
            if index == 0:
                entry.refer(At.TYPE, self.entry(node))
            elif with_parameters and node is None:
                entry.adopt(DebugEntry("DW_TAG_unspecified_parameters"))
            elif with_parameters and node is not None:
                parameter = entry.adopt(DebugEntry("DW_TAG_formal_parameter"))
                parameter.refer(At.TYPE, self.entry(node))
                if "DIFlagArtificial" in _flags_of(node):
                    parameter.flag(At.ARTIFICIAL)
