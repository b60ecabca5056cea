"""Globals: linkage, initializers, aliases and the headers of functions."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import is_null
from imugi.ir.function import Function
from imugi.ir.globals import LINKAGES, VISIBILITIES, Global, GlobalAlias, GlobalVariable
from imugi.ir.metadata import MDString
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I32, METADATA, TOKEN, VOID, X86_AMX, Kind, int_type
from imugi.ir.value import Value
from imugi.ir.verify.attributes import check_attributes
from imugi.ir.verify.constants import check_constant
from imugi.ir.verify.invalid import Invalid, require
from imugi.ir.verify.metadata import check_named_metadata, check_range
from imugi.ir.verify.types import Trait, traits

_LINKAGE_WORDS: Final = frozenset(LINKAGES.values())
_ONLY_VARIABLES: Final = ["appending", "common"]


def check_module(module: Module) -> None:
    """Everything but the bodies of functions."""
    checked: set[Value] = set()
    resolved: set[Value] = set()
    for symbol in module.globals:
        try:
            _check_spelling(symbol)
            _check_linkage(symbol)
            if isinstance(symbol, GlobalVariable):
                _check_variable(symbol, checked)
            elif isinstance(symbol, GlobalAlias):
                check_constant(symbol.target, module, checked)
                _check_alias(symbol, resolved)
            elif isinstance(symbol, Function):
                _check_header(symbol, checked)
        except Invalid as fault:
            fault.subject = fault.subject or symbol
            raise
    check_named_metadata(module)


def _check_spelling(symbol: Global) -> None:
    """What a reader cannot get wrong, but an edit can."""
    if symbol.linkage not in _LINKAGE_WORDS:
        raise Invalid(f"'{symbol.linkage}' is no linkage")
    if symbol.visibility not in VISIBILITIES:
        raise Invalid(f"'{symbol.visibility}' is no visibility")
    is_listed = not symbol.name or symbol.module.symbols.get(symbol.name) is symbol
    require(is_listed, "the module does not know it by this name")


def _check_linkage(symbol: Global) -> None:
    linkage = symbol.linkage
    if symbol.is_declaration:
        if linkage != "external" and linkage != "extern_weak":
            raise Invalid(f"a declaration cannot be '{linkage}'")
    else:
        require(linkage != "extern_weak", "a definition cannot be 'extern_weak'")
    if linkage in _ONLY_VARIABLES and symbol.opcode != Op.VARIABLE:
        raise Invalid(f"only a variable can be '{linkage}'")
    is_elsewhere = symbol.is_declaration or linkage == "available_externally"
    require(symbol.comdat is None or not is_elsewhere, "a declaration cannot be in a comdat")
    if symbol.is_local and (symbol.visibility or symbol.dll_storage):
        raise Invalid(
            f"'{linkage}' cannot be combined with '{symbol.visibility or symbol.dll_storage}'"
        )
    if symbol.dll_storage == "dllimport":
        require(
            is_elsewhere and not symbol.dso_local, "'dllimport' is for what is defined elsewhere"
        )
    require(not symbol.dll_storage or symbol.visibility != "hidden", "an export cannot be 'hidden'")
    bounds = symbol.get_metadata("absolute_symbol")
    if bounds is not None:
        check_range(bounds, int_type(symbol.module.layout.pointer_width(symbol.type.address_space)))


def _check_variable(variable: GlobalVariable, checked: set[Value]) -> None:
    type = variable.value_type
    is_special = variable.linkage == "common" or variable.name.startswith("llvm.")
    if variable.table is not None and variable.table.type is type and not is_special:
        return
    initializer = variable.initializer
    unfit = Trait.NOT_GLOBAL | (0 if initializer is None else Trait.UNSIZED)
    if traits(type) & unfit or type.kind in (Kind.VOID, Kind.FUNCTION, Kind.OTHER):
        raise Invalid(f"a global variable cannot have type {type}")
    if initializer is None:
        return
    require(initializer.type is type, "the initializer does not have the variable's type")
    check_constant(initializer, variable.module, checked)
    if variable.linkage == "common":
        is_plain = is_null(initializer) and not variable.is_read_only and variable.comdat is None
        require(is_plain, "a 'common' variable must be zero, writable and in no comdat")
    require(variable.linkage != "appending" or type.kind == Kind.ARRAY, "only arrays can append")
    if variable.name in ("llvm.used", "llvm.compiler.used"):
        fits = variable.linkage == "appending" and type.element.is_pointer
        require(fits, "this must be an appending array of pointers")
    elif variable.name in ("llvm.global_ctors", "llvm.global_dtors"):
        fields = type.element.fields
        fits = (
            len(fields) == 3 and fields[0] is I32 and fields[1].is_pointer and fields[2].is_pointer
        )
        require(
            fits and variable.linkage == "appending",
            "this must be an appending array of { i32, ptr, ptr }",
        )


def _check_alias(alias: GlobalAlias, resolved: set[Value]) -> None:
    """`resolved` holds the constants that are known to lead to no cycle."""
    require(alias.target.type.is_pointer, "the target must be a pointer")
    if alias.opcode == Op.IFUNC:
        require(alias.linkage != "available_externally", "an ifunc must be defined here")
        resolver = alias.target
        if isinstance(resolver, Function):
            fits = not resolver.is_declaration and resolver.return_type.is_pointer
            require(fits, "a resolver must be a definition that returns a pointer")
        require(resolver.opcode != Op.VARIABLE, "a resolver must be a function")
        return
    require(Is.ADDRESS_CONSTANT[alias.target.opcode], "an alias must name a global")
    path: set[Value] = set()
    stack: list[tuple[Value, bool]] = [(alias, False)]
    while stack:
        value, is_leaving = stack.pop()
        if is_leaving:
            resolved.add(value)
        elif value not in resolved:
            require(value not in path, "aliases cannot form a cycle")
            require(
                not (isinstance(value, Global) and value.is_declaration),
                "an alias must name a definition",
            )
            path.add(value)
            stack.append((value, True))
            following: list[Value] = (
                [value.target] if isinstance(value, GlobalAlias) else value.operands
            )
            stack.extend([(each, False) for each in following])


def _check_header(function: Function, checked: set[Value]) -> None:
    signature = function.value_type
    attributes = function.attributes
    check_attributes(attributes, signature, function.module.layout)
    require(not attributes.function.has("builtin"), "'builtin' applies only to calls")
    if attributes.function.has("jumptable"):
        require(function.unnamed_addr == "unnamed_addr", "'jumptable' needs 'unnamed_addr'")
    if function.name.startswith("llvm."):
        require(function.is_declaration, "an intrinsic cannot be defined")
    else:
        for type in [signature.element, *signature.fields]:
            if type is TOKEN or type is METADATA or type is X86_AMX:
                raise Invalid(f"only an intrinsic can take or return {type}")
        for own in attributes.parameters:
            is_plain = not own.has("immarg") and not own.has("elementtype")
            require(is_plain, "'immarg' and 'elementtype' are for intrinsics")
    if signature.element is not VOID:
        require(not attributes.parameter(0).has("sret"), "a function with 'sret' must return void")
    for constant in (function.prefix, function.prologue, function.personality):
        if constant is not None:
            check_constant(constant, function.module, checked)
    has_personality = function.personality is not None
    require(not (has_personality and function.is_declaration), "a declaration has no personality")
    _check_attachments(function)


def _check_attachments(function: Function) -> None:
    seen: list[str] = []
    for kind, node in function.metadata:
        if kind == "prof":
            is_named = len(node.operands) > 1 and isinstance(node.operands[0], MDString)
            require(is_named and not function.is_declaration, "invalid !prof on a function")
        if kind == "prof" or kind == "kcfi_type":
            if kind in seen:
                raise Invalid(f"a function may have only one !{kind}")
            seen.append(kind)
