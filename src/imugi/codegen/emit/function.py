"""A finished function as assembly."""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.data import DIRECTIVES, DataWriter
from imugi.codegen.emit.exceptions import exception_table, personality_of, table_directives
from imugi.codegen.emit.sections import (
    binding_directives,
    group_of,
    section_about,
    section_directive,
    section_for,
)
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.frame.hardening import is_entered_indirectly, landing_pad_text
from imugi.codegen.machine import Machine
from imugi.codegen.messages import number_attribute
from imugi.ir.function import Function
from imugi.ir.metadata import MDValue
from imugi.ir.value import Value
from imugi.machine.syntax import Syntax
from imugi.mir.code import BARRIER, DIRECTIVE, LABEL, MachineBlock, MachineInstruction, MachineLoop
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Assembly
from imugi.support.bits import log2

_MOST_LINES: Final = 1000  # These are joined while they are still in the processor's cache.


def needs_unwind_table(function: Function) -> bool:
    """At run time; a debugger may want one besides."""
    may_unwind = not function.has_attribute("nounwind") or function.personality is not None
    return may_unwind or function.has_attribute("uwtable")


def assembly_text(
    function: MachineFunction,
    block: MachineBlock,
    instruction: MachineInstruction,
    assembly: Assembly,
    syntax: Syntax,
) -> str:
    pieces = [assembly.pieces[0]]
    for (kind, index), after in zip(assembly.operands, assembly.pieces[1:]):
        if kind.startswith("label"):
            pieces.append(function.label_of(block.succs[index]))
        else:
            register = index
            if not kind.startswith("fixed"):
                register = (instruction.defs if kind.startswith("def") else instruction.uses)[index]
            pieces.append(str(register & 31) if kind.endswith("N") else syntax.register(register))
        pieces.append(after)
    return "".join(pieces)


def emit_function(
    function: MachineFunction,
    machine: Machine,
    symbols: Symbols,
    syntax: Syntax,
    has_own_section: bool,
    has_unwind_table: bool,
) -> list[str]:
    source = function.source
    name = function.name
    begin = f".Lfunc_begin{function.index}"
    end = f".Lfunc_end{function.index}"
    personality = personality_of(function)
    data = DataWriter(symbols, machine, False)
    lines = [
        section_for(symbols, source, ".text", has_own_section),
        *binding_directives(symbols, source),
    ]
    has_pad = _starts_with_landing_pad(source, machine, symbols)
    kcfi_type = _words_of(source, "kcfi_type")
    alignment = max(source.alignment, 4 if has_pad or kcfi_type else machine.target.code_alignment)
    lines.append(f"\t.p2align\t{log2(alignment)}")
    lines.append(f"\t.type\t{name},@function")
    if function.vector_duty:  # A lazy binder, which would spoil its registers, must keep away.
        lines.append(f"\t.variant_cc\t{name}")
    before, after = [_count(source, f"patchable-function-{each}") for each in ("prefix", "entry")]
    if has_pad:  # It is the pad that must be aligned, not what comes before it.
        size = 0 if source.prefix is None else machine.layout.least.size_of(source.prefix.type)
        gap = -(size + before * machine.target.code_alignment) % 4
        lines += [f"\t.zero\t{gap}"] if gap else []
    if source.prefix is not None:
        lines += data.constant(source.prefix)
    patch = f".Lpatch{function.index}"
    for value in kcfi_type:
        lines += data.constant(value)
    if before:
        lines += [f"{patch}:", *["\tnop"] * before]
    for value in _words_of(source, "func_sanitize"):
        lines += data.constant(value)
    if symbols.has_local_label(source):
        lines.append(f"{symbols.nearest(source).name}:")
    lines += syntax.function_start(function)
    if function.jump_tables and function.distance_size == 2:
        lines.append(f"{function.table_origin(function.jump_tables[0][0])}:")
    if personality is not None:
        lines.append(f"{begin}:")
    if has_unwind_table:
        lines.append("\t.cfi_startproc")
    if personality is not None:
        lines += table_directives(function, symbols, personality)
    if has_pad:
        lines.append(f"\t{landing_pad_text(machine.target)}")
    if after and not before:
        lines.append(f"{patch}:")
    lines += ["\tnop"] * after
    if source.prologue is not None:
        lines += data.constant(source.prologue)
    writes_raw = machine.table.has_custom_names and symbols.requests.filetype == "asm"
    _emit_blocks(function, syntax, symbols.requests.loop_alignment, writes_raw, lines)
    lines += syntax.function_end(function)
    lines += [f"{end}:", f"\t.size\t{name}, {end}-{name}"]
    if has_unwind_table:
        lines.append("\t.cfi_endproc")
    _emit_tables(function, machine, symbols, has_own_section, lines)
    if before + after:
        listed = source.attributes.function.string("patchable-function-entry-section")
        lines.append(section_about(symbols, source, listed or "__patchable_function_entries", "aw"))
        lines.append(f"\t.p2align\t{log2(machine.word_size)}")
        lines.append(f"\t{DIRECTIVES[machine.word_size]}\t{patch}")
    if personality is not None:
        lines += exception_table(function, symbols, begin, end)
    return lines


def _count(function: Function, attribute: str) -> int:
    return number_attribute(function.attributes.function, attribute, 0, 99_999)


def _words_of(function: Function, kind: str) -> list[Value]:
    """Metadata that stands before the entry, for callers to check its type by."""
    node = function.get_metadata(kind) if function.metadata else None
    return [] if node is None else [n.value for n in node.operands if isinstance(n, MDValue)]


def _starts_with_landing_pad(function: Function, machine: Machine, symbols: Symbols) -> bool:
    target = machine.target
    if not target.has_landing_pads or function.has_attribute("naked"):
        return False
    # Only with Zicfilp does a direct tail call go through a register that is not checked.
    is_unreached = function in symbols.only_called and "zicfilp" in target.extensions
    return not is_unreached and not function.has_attribute("nocf_check")


def _loop_tops(function: MachineFunction) -> set[MachineBlock]:
    """The first block of each loop in the layout, which need not be its header."""
    tops: dict[MachineLoop, MachineBlock] = {}
    for block in function.blocks:
        if block.loop is not None:
            tops.setdefault(block.loop, block)
    return set(tops.values())


def _emit_blocks(
    function: MachineFunction,
    syntax: Syntax,
    loop_alignment: int,
    writes_raw: bool,
    lines: list[str],
) -> None:
    is_in_frame = False
    joined = len(lines)
    is_aligning = loop_alignment > 2 and not function.source.has_attribute("optsize")
    aligned = _loop_tops(function) if is_aligning else set()
    for block in function.blocks:
        if is_aligning and block in aligned:
            lines.append(f"\t.balign\t{loop_alignment}")
        if function.target.has_landing_pads and is_entered_indirectly(block):
            lines.append("\t.p2align\t2")
        if block.address_label:
            lines.append(f"{block.address_label}:")
        if block.preds:
            lines.append(f"{function.label_of(block)}:")
        if block.starts_in_frame != is_in_frame:
            lines += function.unwind_states.get(block.starts_in_frame, [])
        is_in_frame = block.ends_in_frame
        for instruction in block.instructions:
            if len(lines) > joined + _MOST_LINES:
                lines[joined:] = ["\n".join(lines[joined:])]
                joined += 1
            assembly = instruction.assembly
            if instruction.declaration is DIRECTIVE:
                lines.append(f"\t{instruction.directive}")
            elif instruction.declaration is LABEL and instruction.symbol is not None:
                lines.append(f"{instruction.symbol.name}:")
            elif instruction.declaration is BARRIER:
                continue
            elif assembly is None:
                lines.append(syntax.instruction(instruction))
            else:
                text = assembly_text(function, block, instruction, assembly, syntax)
                if assembly.is_users and writes_raw:
                    from imugi.codegen.emit.custom_assembly import in_raw_form

                    text = in_raw_form(text, function, syntax)
                if assembly.is_users:
                    lines += ["\t#APP", f"\t{text}", "\t#NO_APP"]
                elif text:
                    lines += [
                        each if each.endswith(":") else f"\t{each}" for each in text.split("\n")
                    ]
        if block.address_label and not block.instructions:  # Each label needs its own address.
            lines.append("\tnop")
    lines += [f"{label}:" for label in function.lost_labels]


def _emit_tables(
    function: MachineFunction,
    machine: Machine,
    symbols: Symbols,
    has_own_section: bool,
    lines: list[str],
) -> None:
    for data, symbol in function.constants.items():
        if not function.source.section:  # Code that is placed apart may run without `.rodata`.
            lines.append(f'\t.section\t.rodata.cst{len(data)},"aM",@progbits,{len(data)}')
        step = min(len(data), 8)
        lines += [f"\t.p2align\t{log2(step)}", f"{symbol.name}:"]
        for start in range(0, len(data), step):
            number = int.from_bytes(data[start : start + step], "little")
            lines.append(f"\t{DIRECTIVES[step]}\t{number:#x}")
    size = function.distance_size or machine.word_size
    if function.jump_tables:
        usual = (
            ".data.rel.ro" if symbols.options.is_pic and not function.distance_size else ".rodata"
        )
        group = group_of(function.source)
        name = f"{usual}.{symbols.raw_name(function.source)}" if group or has_own_section else usual
        lines += [section_directive(name, usual, group), f"\t.p2align\t{log2(size)}"]
    for symbol, targets in function.jump_tables:
        lines.append(f"{symbol.name}:")
        origin = f"-{function.table_origin(symbol)}" if function.distance_size else ""
        lines += [f"\t{DIRECTIVES[size]}\t{function.label_of(each)}{origin}" for each in targets]
