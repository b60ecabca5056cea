"""The fields of specialised metadata nodes, in the order in which they are printed.

A field's form is `node`, `string`, `bool`, `list` (written `{a, b}`, held as a plain node),
`integer` (of any size), `i32`, `i64`, `u1` to `u64`, or the name of an enumeration. With `|node`
a reference may stand in its place. `!` marks a required field, `!!` one that cannot be null either.
"""

from typing import Final, final

_PLACE: Final = "scope file line:u32"
_NAMED: Final = f"name:string {_PLACE}"
_BOUNDS: Final = "lowerBound:i64|node upperBound:i64|node stride:i64|node"
_SIZED: Final = "size:u64|node align:u32"
_KINDS: Final = {
    "DILocation": "line:u32 column:u16 scope!! inlinedAt isImplicitCode:bool atomGroup:u64 "
    "atomRank:u8",
    "DIAssignID": "",
    "GenericDINode": "tag:tag! header:string operands:list",
    "DISubrange": f"count:i64|node {_BOUNDS}",
    "DIGenericSubrange": f"count:i64|node {_BOUNDS}",
    "DISubrangeType": f"{_NAMED} {_SIZED} flags:flag baseType {_BOUNDS} bias:i64|node",
    "DIEnumerator": "name:string! value:integer! isUnsigned:bool",
    "DIBasicType": f"tag:tag name:string {_SIZED} dataSize:u32 encoding:encoding "
    "num_extra_inhabitants:u32 flags:flag",
    "DIFixedPointType": f"tag:tag name:string {_SIZED} encoding:encoding flags:flag "
    "kind:fixedpoint factor:i64 numerator:integer denominator:integer",
    "DIStringType": "tag:tag name:string stringLength stringLengthExpression "
    f"stringLocationExpression {_SIZED} encoding:encoding",
    "DIDerivedType": f"tag:tag! {_NAMED} baseType! {_SIZED} offset:u64|node flags:flag extraData "
    "dwarfAddressSpace:u32 annotations ptrAuthKey:u3 ptrAuthIsAddressDiscriminated:bool "
    "ptrAuthExtraDiscriminator:u16 ptrAuthIsaPointer:bool ptrAuthAuthenticatesNullValues:bool",
    "DICompositeType": f"tag:tag! {_NAMED} baseType {_SIZED} offset:u64|node "
    "num_extra_inhabitants:u32 flags:flag elements runtimeLang:language vtableHolder "
    "templateParams identifier:string discriminator dataLocation associated allocated "
    "rank:i64|node annotations specification enumKind:enumkind bitStride",
    "DISubroutineType": "flags:flag cc:cc types!",
    "DIFile": "filename:string! directory:string! checksumkind:checksum checksum:string "
    "source:string",
    "DICompileUnit": "language:language sourceLanguageName:languagename sourceLanguageVersion:u32 "
    "file!! producer:string isOptimized:bool flags:string runtimeVersion:u32 "
    "splitDebugFilename:string emissionKind:emission enums retainedTypes globals imports macros "
    "dwoId:u64 splitDebugInlining:bool debugInfoForProfiling:bool nameTableKind:nametable "
    "rangesBaseAddress:bool sysroot:string sdk:string",
    "DISubprogram": f"name:string linkageName:string {_PLACE} type isLocal:bool isDefinition:bool "
    "scopeLine:u32 containingType virtuality:virtuality virtualIndex:u32 thisAdjustment:i32 "
    "flags:flag spFlags:spflag isOptimized:bool unit templateParams declaration retainedNodes "
    "thrownTypes annotations targetFuncName:string keyInstructions:bool",
    "DILexicalBlock": "scope!! file line:u32 column:u16",
    "DILexicalBlockFile": "scope!! file discriminator:u32!",
    "DICommonBlock": "scope! declaration name:string file line:u32",
    "DINamespace": "name:string scope! exportSymbols:bool",
    "DIMacro": "type:macinfo! line:u32 name:string! value:string",
    "DIMacroFile": "type:macinfo line:u32 file! nodes",
    "DIModule": "scope! name:string! configMacros:string includePath:string apinotes:string file "
    "line:u32 isDecl:bool",
    "DITemplateTypeParameter": "name:string type! defaulted:bool",
    "DITemplateValueParameter": "tag:tag name:string type defaulted:bool value!",
    "DIGlobalVariable": f"name:string linkageName:string {_PLACE} type isLocal:bool "
    "isDefinition:bool declaration templateParams align:u32 annotations",
    "DILocalVariable": "name:string arg:u16 scope!! file line:u32 type flags:flag align:u32 "
    "annotations",
    "DILabel": "scope!! name:string! file! line:u32! column:u16 isArtificial:bool "
    "coroSuspendIdx:u32",
    "DIGlobalVariableExpression": "var! expr!",
    "DIObjCProperty": "name:string file line:u32 setter:string getter:string attributes:u32 type",
    "DIImportedEntity": "tag:tag! name:string scope! entity file line:u32 elements",
}
NODE_KINDS: Final = [*_KINDS, "DIExpression", "DIArgList"]
# The operands of each kind of debug record, with its location.
RECORD_SIZES: Final = {"value": 4, "declare": 4, "declare_value": 4, "assign": 7, "label": 2}


@final
class NodeField:
    def __init__(self, description: str) -> None:
        key, _, form = description.rstrip("!").partition(":")
        self.key = key
        self.form = form.removesuffix("|node") or "node"
        self.allows_node = not form or form.endswith("|node")
        self.is_required = description.endswith("!")
        self.allows_null = not description.endswith("!!")


@final
class Schema:
    def __init__(self, description: str) -> None:
        fields = [NodeField(word) for word in description.split()]
        self.fields = {field.key: field for field in fields}
        self.required = [field.key for field in fields if field.is_required]


_SCHEMAS: Final[dict[str, Schema]] = {}


def schema_of(kind: str) -> Schema | None:
    """None unless `kind` is a node with named fields."""
    found = _SCHEMAS.get(kind)
    if found is None and kind in _KINDS:
        found = _SCHEMAS[kind] = Schema(_KINDS[kind])
    return found


def record_holds_value(kind: str, index: int) -> bool:
    """May this operand of a debug record be something other than a node?"""
    return kind != "label" and (index == 0 or index == 4)
