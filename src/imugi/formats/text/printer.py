"""Prints modules and functions in the form that LLVM 22 reads, laid out as LLVM lays them out."""

from __future__ import annotations

from typing import Final

from imugi.formats.text.instructions import spell_record, write_instruction
from imugi.formats.text.names import LocalNames
from imugi.formats.text.spelling import (
    Speller,
    spell_attribute,
    spell_convention,
    spell_metadata_name,
)
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalAlias, GlobalVariable
from imugi.ir.module import Module
from imugi.ir.opcodes import OPCODE_NAMES
from imugi.ir.types import struct_body_text
from imugi.support.names import quote, spell_name

_COMMENT_COLUMN: Final = 50
_MOST_PIECES: Final = 1000


def print_module(module: Module) -> str:
    for function in module.definitions:
        function.load()  # In bitcode, a function's attachments come with its body.
    s = Speller(module)
    functions = [function for function in module.functions if not function.is_implied]
    for function in functions:
        s.group(function.attributes.function)
    out = [_header(module)]
    _write_section(out, _type_definitions(module))
    _write_section(out, _comdat_definitions(module))
    _write_section(out, [spell_variable(s, variable) for variable in module.variables])
    _write_section(out, [spell_alias(s, alias) for alias in module.aliases])
    named = [
        f"{spell_metadata_name(name)} = !{{{', '.join([s.node(node) for node in nodes])}}}"
        for name, nodes in module.named_metadata.items()
    ]
    for function in functions:
        out.append("\n")
        _write_function(out, s, function)
    _write_section(out, [f"attributes #{n} = {{ {listed} }}" for listed, n in s.groups.items()])
    _write_section(out, named)
    _write_section(out, _node_definitions(s))
    return "".join(out)


def print_function(function: Function) -> str:
    out: list[str] = []
    _write_function(out, Speller(function.parent), function)
    return "".join(out)


def _write_section(out: list[str], lines: list[str]) -> None:
    if lines:
        out.append("\n" + "\n".join(lines) + "\n")


def _header(module: Module) -> str:
    lines = [f"; ModuleID = '{quote(module.path)[1:-1]}'\n"] if module.path else []
    if module.source_filename:
        lines.append(f"source_filename = {quote(module.source_filename)}\n")
    if module.layout.text:
        lines.append(f"target datalayout = {quote(module.layout.text)}\n")
    if module.triple:
        lines.append(f"target triple = {quote(module.triple)}\n")
    if module.assembly:
        # LLVM skips an empty string, so an empty line is spelled out.
        assembly = [line or "\n" for line in module.assembly.removesuffix("\n").split("\n")]
        _write_section(lines, [f"module asm {quote(line)}" for line in assembly])
    return "".join(lines)


def _type_definitions(module: Module) -> list[str]:
    lines: list[str] = []
    for type in module.struct_types:
        body = "opaque" if type.opaque else struct_body_text(type.fields, type.packed)
        lines.append(f"{type.text} = type {body}")
    return lines


def _comdat_definitions(module: Module) -> list[str]:
    used = {each.comdat.name: each.comdat for each in module.globals if each.comdat is not None}
    return [f"${spell_name(name)} = comdat {comdat.selection}" for name, comdat in used.items()]


def _node_definitions(s: Speller) -> list[str]:
    return [
        f"{s.node(node)} = {'distinct ' if node.distinct else ''}{s.node_body(node)}"
        for node in s.nodes
    ]


def _prefix(symbol: Global) -> str:
    """Each keyword with a space before it."""
    words = [
        "" if symbol.linkage == "external" else symbol.linkage,
        "dso_local" if symbol.dso_local and not symbol.implies_dso_local else "",
        symbol.visibility,
        symbol.dll_storage,
    ]
    if not isinstance(symbol, Function):
        model = symbol.thread_local
        if model:
            words.append("thread_local" if model == "generaldynamic" else f"thread_local({model})")
        words.append(symbol.unnamed_addr)
    return "".join([" " + word for word in words if word])


def _properties(symbol: Global) -> list[str]:
    found: list[str] = []
    if symbol.section:
        found.append(f"section {quote(symbol.section)}")
    if symbol.partition:
        found.append(f"partition {quote(symbol.partition)}")
    if isinstance(symbol, GlobalVariable):
        if symbol.code_model:
            found.append(f"code_model {quote(symbol.code_model)}")
        found += symbol.sanitizers
    if symbol.comdat is not None:
        name = symbol.comdat.name
        found.append("comdat" if name == symbol.name else f"comdat(${spell_name(name)})")
    if symbol.alignment:
        found.append(f"align {symbol.alignment}")
    return found


def _attachments(s: Speller, symbol: Global) -> list[str]:
    return [s.attachment(kind, node) for kind, node in symbol.metadata]


def spell_variable(s: Speller, variable: GlobalVariable) -> str:
    is_external = variable.is_declaration and variable.linkage == "external"
    text = f"{s.value(variable)} ={' external' if is_external else ''}{_prefix(variable)}"
    if variable.type.address_space:
        text += f" addrspace({variable.type.address_space})"
    if variable.externally_initialized:
        text += " externally_initialized"
    text += f" {'constant' if variable.is_read_only else 'global'} {variable.value_type.text}"
    if variable.table is not None:
        text += f" [{variable.table.spell(variable.table.type.element.text + ' ', ', ', True)}]"
    elif variable.initializer is not None:
        text += " " + s.value(variable.initializer)
    parts = [text, *_properties(variable), *_attachments(s, variable)]
    return ", ".join(parts) + s.group(variable.attributes)


def spell_alias(s: Speller, alias: GlobalAlias) -> str:
    head = (
        f"{s.value(alias)} ={_prefix(alias)} {OPCODE_NAMES[alias.opcode]} {alias.value_type.text}"
    )
    return ", ".join([head, s.typed(alias.target), *_properties(alias), *_attachments(s, alias)])


def _signature(s: Speller, function: Function) -> str:
    attributes = function.attributes
    parameters: list[str] = []
    for argument in function.arguments:
        text = argument.type.text + s.attributes(attributes.parameter(argument.index))
        parameters.append(text if function.is_declaration else f"{text} {s.value(argument)}")
    if function.value_type.variadic:
        parameters.append("...")
    head = _prefix(function) + spell_convention(function.calling_convention)
    head += f"{s.attributes(attributes.result)} {function.return_type.text}"
    words = [f"{head} {s.value(function)}({', '.join(parameters)})"]
    if function.unnamed_addr:
        words.append(function.unnamed_addr)
    space = function.type.address_space
    if space or (s.module is not None and s.module.layout.program_address_space):
        words.append(f"addrspace({space})")
    words[-1] += s.group(attributes.function)
    words += _properties(function)
    if function.gc:
        words.append(f"gc {quote(function.gc)}")
    if function.prefix is not None:
        words.append("prefix " + s.typed(function.prefix))
    if function.prologue is not None:
        words.append("prologue " + s.typed(function.prologue))
    if function.personality is not None:
        words.append("personality " + s.typed(function.personality))
    return " ".join(words)


def _write_function(out: list[str], s: Speller, function: Function) -> None:
    own = [
        spell_attribute(each)
        for each in function.attributes.function.attributes
        if not each.is_string
    ]
    if own:
        out.append(f"; Function Attrs: {' '.join(' '.join(own).split())}\n")
    attachments = "".join([" " + each for each in _attachments(s, function)])
    if function.is_declaration:
        out.append(f"declare{attachments}{_signature(s, function)}\n")
        return
    s.names = LocalNames(function)
    out.append(f"define{_signature(s, function)}{attachments} {{\n")
    for block in function.blocks:
        if block.previous is not None:
            out.append("\n")
        write_block(out, s, block)
    out.append("}\n")


def write_block(out: list[str], s: Speller, block: Block) -> None:
    if block.previous is not None:
        preds = ", ".join([s.block(each) for each in reversed(block.preds)])
        label = s.block(block)[1:] + ": "
        comment = "; preds = " + preds if preds else "; No predecessors!"
        out.append(f"{label}{' ' * (_COMMENT_COLUMN - len(label))}{comment}\n")
    elif block.name:
        out.append(s.block(block)[1:] + ":\n")
    pieces: list[str] = []  # Joined soon, while they are still in the processor's cache.
    instruction = block.first
    while instruction is not None:
        if instruction.debug_records is not None:
            for record in instruction.debug_records:
                pieces.append(f"    {spell_record(s, record)}\n")
        pieces.append("  ")
        write_instruction(pieces, s, instruction)
        pieces.append("\n")
        instruction = instruction.next
        if instruction is None or len(pieces) > _MOST_PIECES:
            out.append("".join(pieces))
            pieces.clear()
