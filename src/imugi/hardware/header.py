"""A C header with a macro for each instruction, which stock GCC and clang can compile.

Every 32-bit word can be written as `.insn r`, whatever its format: the parts that hold no register
are constants, which C works out from the immediates, and those in a register's place are `x%N`.
"""

from __future__ import annotations

from imugi.hardware.interfaces import lies_at
from imugi.hardware.names import Identifiers, one_line
from imugi.isa.encoding import RD, RS1, RS2, RS3, Field
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand, OperandKind
from imugi.isa.signatures import INTEGER
from imugi.support.bits import mask

_PLACES = (RD, RS1, RS2, RS3)
_TYPES = {INTEGER: "__UINTPTR_TYPE__", "h": "_Float16", "bf": "__bf16", "s": "float", "d": "double"}


def macro_names(declarations: list[Declaration]) -> dict[Declaration, str]:
    """Of those that have a macro."""
    names = Identifiers()
    return {e: names.new(f"INSN_{e.name.upper()}") for e in declarations if not why_no_macro(e)}


def why_no_macro(declaration: Declaration) -> str:
    meaning = declaration.meaning
    if declaration.encoding is None or declaration.size != 4:
        return "it is not an instruction of 32 bits"
    if declaration.is_jump or any(e.kind == OperandKind.LABEL for e in declaration.operands):
        return "it jumps or takes a label"
    for each in declaration.operands:
        if each.is_register and not any(lies_at(each, place) for place in _PLACES):
            return f"the field of '{each.name}' is not where .insn puts a register"
        if each.register_class == "gpr_pair":
            return "C cannot ask for a pair of registers"
    for name in declaration.implicit_reads + declaration.implicit_writes:
        if meaning is not None and name not in meaning.state and name[1:].isdigit():
            return f"it uses {name}, which no operand names"
    return ""


def header(declarations: list[Declaration]) -> str:
    lines = [
        "// Macros for custom instructions, for GCC and clang. Written by `imugi hardware`.",
        "// The arguments are the operands that are read, and immediates must be constants.",
        "// The value is the result. Any other register that is written must be a variable.",
        "#pragma once",
    ]
    names = macro_names(declarations)
    for each in declarations:
        lines += [
            "",
            f"// Instruction {one_line(each.syntax)}: {one_line(each.does) or 'no meaning'}",
        ]
        if each in names:
            lines.append(" \\\n  ".join(_macro(each, names[each])))
        else:
            lines.append(f"// It has no macro: {one_line(why_no_macro(each))}.")
    return "\n".join([*lines, ""])


def parameters(declaration: Declaration) -> dict[Operand, str]:
    names = Identifiers()
    given = [
        each for each in declaration.operands if each in declaration.inputs or not each.is_result
    ]
    return {
        each: names.new(each.name if each.is_register or each.name == "imm" else f"imm_{each.name}")
        for each in given
    }


def _macro(declaration: Declaration, name: str) -> list[str]:
    assert declaration.encoding is not None
    given = parameters(declaration)
    types = declaration.meaning.types if declaration.meaning else {}
    before: list[str] = []
    outputs: list[str] = []
    inputs: list[str] = []
    value = ""
    registers = declaration.defs + [each for each in declaration.uses if not each.is_written]
    for each in registers:
        type = _TYPES.get(types.get(each.name, ""), "double" if each.is_float else _TYPES[INTEGER])
        letter, argument = "f" if each.is_float else "r", f"({given.get(each)})"
        if each.is_result:
            value = "imugi_result"
            before.append(f"{type} {value};")
            outputs.append(f'"={letter}"({value})')
        elif each.is_written:
            outputs.append(f'"+{letter}"{argument}')
        else:
            inputs.append(f'"{letter}"(({type}){argument})')
    tied = [
        f'"{at}"((__typeof__({value}))({given[each]}))'
        for at, each in enumerate(declaration.defs)
        if each.is_result and each in given
    ]
    fixed, varying, terms = declaration.encoding.bits, 0, []
    for each in declaration.immediates:
        assert each.field is not None
        before.append(f"(void)sizeof(char[{_fits(each.field, f'({given[each]})')} ? 1 : -1]);")
        terms += _placed(each.field, f"({given[each]})")
        varying |= each.field.mask

    def part(low: int, length: int) -> str:
        known = fixed >> low & mask(length)
        if not varying >> low & mask(length):
            return str(known)
        inputs.append(f'"i"({known} | (({" | ".join(terms)}) >> {low} & {mask(length)}))')
        return f"%{len(outputs) + len(inputs) - 1}"

    def register(place: Field) -> str:
        found = [f"%{at}" for at, each in enumerate(registers) if lies_at(each, place)]
        return found[0] if found else f"x{part(place.pieces[0][2], 5)}"

    has_third = any(lies_at(each, RS3) for each in registers)
    fields = [part(0, 7), part(12, 3), part(25, 2 if has_third else 7)]
    fields += [register(place) for place in _PLACES[: 4 if has_third else 3]]
    text = f'".insn {"r4" if has_third else "r"} {", ".join(fields)}"'
    uses_memory = declaration.reads_memory or declaration.writes_memory or not declaration.meaning
    return [
        f"#define {name}({', '.join(given.values())}) __extension__({{",
        *before,
        f"__asm__{'' if declaration.is_pure else ' __volatile__'}({text}",
        f"  : {', '.join(outputs)}",
        f"  : {', '.join(inputs + tied)}" + (' : "memory");' if uses_memory else ");"),
        f"{value or '(void)0'}; }})",
    ]


def _fits(field: Field, argument: str) -> str:
    if field.values is not None:
        return f"({' || '.join(f'{argument} == {e}' for e in field.values if field.fits(e))})"
    tests = [f"(long long){argument} >= {field.lowest}", f"{argument} <= {field.highest}"]
    tests += [f"{argument} % {field.step} == 0"] if field.step > 1 else []
    return " && ".join(tests + [f"{argument} != {each}" for each in field.reserved or []])


def _placed(field: Field, argument: str) -> list[str]:
    if field.values is not None:
        choices = [f"{argument} == {each} ? {field.encode(each):#x}u : " for each in field.values]
        return [f"({''.join(choices)}0u)"]
    return [
        f"((unsigned){argument} >> {low} & {mask(length):#x}u) << {position}"
        for low, length, position in field.pieces
    ]
