"""The order of each specialised node's fields in its record. `ir.debug_schema` has their forms.

Every record starts with a field whose lowest bit says `distinct`; its other bits tell versions.
"""

from typing import Final, final

from imugi.ir.debug.schema import NodeField, schema_of

_TYPE_START: Final = "tag name file line scope baseType size align offset flags"
_BASIC_TYPE: Final = "tag name size align encoding flags"
_BOUNDS: Final = "lowerBound upperBound stride"

# The code, the version bits of today's record, and its fields. `-` is one that is always zero.
_LAYOUTS: Final = {
    "DILocation": (7, 0, "line column scope inlinedAt isImplicitCode atomGroup atomRank"),
    "GenericDINode": (12, 0, "tag - header"),
    "DISubrange": (13, 4, f"count {_BOUNDS}"),
    "DIEnumerator": (14, 4, "width name"),
    "DIBasicType": (15, 2, f"{_BASIC_TYPE} num_extra_inhabitants dataSize"),
    "DIFile": (16, 0, "filename directory checksumkind checksum source"),
    "DIDerivedType": (17, 2, f"{_TYPE_START} extraData dwarfAddressSpace annotations ptrAuth"),
    "DICompositeType": (
        18,
        6,
        f"{_TYPE_START} elements runtimeLang vtableHolder templateParams identifier discriminator "
        "dataLocation associated allocated rank annotations num_extra_inhabitants specification "
        "enumKind bitStride",
    ),
    "DISubroutineType": (19, 2, "flags types cc"),
    "DICompileUnit": (
        20,
        0,
        "language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind "
        "enums retainedTypes - globals imports dwoId macros splitDebugInlining "
        "debugInfoForProfiling nameTableKind rangesBaseAddress sysroot sdk sourceLanguageVersion",
    ),
    "DISubprogram": (
        21,
        6,
        "scope name linkageName file line type scopeLine containingType spFlags virtualIndex "
        "flags unit templateParams declaration retainedNodes thisAdjustment thrownTypes "
        "annotations targetFuncName keyInstructions",
    ),
    "DILexicalBlock": (22, 0, "scope file line column"),
    "DILexicalBlockFile": (23, 0, "scope file discriminator"),
    "DINamespace": (24, 0, "scope name"),
    "DITemplateTypeParameter": (25, 0, "name type defaulted"),
    "DITemplateValueParameter": (26, 0, "tag name type defaulted value"),
    "DIGlobalVariable": (
        27,
        4,
        "scope name linkageName file line type isLocal isDefinition declaration templateParams "
        "align annotations",
    ),
    "DILocalVariable": (28, 2, "scope name file line type arg flags align annotations"),
    "DIObjCProperty": (30, 0, "name file line setter getter attributes type"),
    "DIImportedEntity": (31, 0, "tag scope entity line name file elements"),
    "DIModule": (32, 0, "file scope name configMacros includePath apinotes line isDecl"),
    "DIMacro": (33, 0, "type line name value"),
    "DIMacroFile": (34, 0, "type line file nodes"),
    "DIGlobalVariableExpression": (37, 0, "var expr"),
    "DILabel": (40, 0, "scope name file line column coroSuspendIdx"),
    "DIStringType": (
        41,
        2,
        "tag name stringLength stringLengthExpression stringLocationExpression size align encoding",
    ),
    "DICommonBlock": (44, 0, "scope declaration name file line"),
    "DIGenericSubrange": (45, 0, f"count {_BOUNDS}"),
    "DIAssignID": (47, 0, ""),
    "DISubrangeType": (48, 2, f"name file line scope size align flags baseType {_BOUNDS} bias"),
    "DIFixedPointType": (49, 2, f"{_BASIC_TYPE} kind factor"),
}
KINDS_BY_CODE: Final = {row[0]: kind for kind, row in _LAYOUTS.items()}

# What the record holds for a field that the text leaves out, where that is not zero.
_DEFAULTS: Final = {
    "DIBasicType": {"tag": 0x24},
    "DIFixedPointType": {"tag": 0x24},
    "DIStringType": {"tag": 0x12},
    "DITemplateValueParameter": {"tag": 0x30},
    "DIMacroFile": {"type": 3},
    "DICompileUnit": {"splitDebugInlining": 1},
    "DIGlobalVariable": {"isDefinition": 1},
    "DICompositeType": {"enumKind": 0xFFFFFFFF},
    "DILabel": {"coroSuspendIdx": 0xFFFFFFFFFFFFFFFF},
}
# The field that is bit 1 of the first.
FLAG_FIELDS: Final = {
    "DIEnumerator": "isUnsigned",
    "DINamespace": "exportSymbols",
    "DILabel": "isArtificial",
}
# The parts of `ptrAuth`, each with its lowest bit and its width.
POINTER_AUTHENTICATION: Final = [
    ("ptrAuthKey", 0, 4),
    ("ptrAuthIsAddressDiscriminated", 4, 1),
    ("ptrAuthExtraDiscriminator", 5, 16),
    ("ptrAuthIsaPointer", 21, 1),
    ("ptrAuthAuthenticatesNullValues", 22, 1),
]
# The fields that LLVM 8 merged into `spFlags`, and the lowest bit of each.
SUBPROGRAM_FLAGS: Final = {"virtuality": 0, "isLocal": 2, "isDefinition": 3, "isOptimized": 4}
IS_LANGUAGE_NAME: Final = 1 << 63
EXPRESSION_VERSION: Final = 6


@final
class NodeLayout:
    def __init__(self, kind: str) -> None:
        schema = schema_of(kind)
        assert schema is not None
        self.code, self.version, keys = _LAYOUTS[kind]
        self.keys = keys.split()
        self.fields: dict[str, NodeField] = schema.fields
        self.defaults = _DEFAULTS.get(kind, {})


_MADE: Final[dict[str, NodeLayout]] = {}


def layout_of(kind: str) -> NodeLayout:
    found = _MADE.get(kind)
    if found is None:
        found = _MADE[kind] = NodeLayout(kind)
    return found
