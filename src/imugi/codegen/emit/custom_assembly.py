"""Writes the custom instructions of inline assembly as `.insn`, which any assembler takes.

A statement stays as it is if only an assembler could work out its operands, as with `%lo(x)`.
"""

from __future__ import annotations

import re

from imugi.assembler.operands import REGISTERS, SyntaxShape
from imugi.assembler.words import split_operands
from imugi.codegen.fusion.operands import from_fields
from imugi.isa.instructions import Declaration
from imugi.isa.operands import OperandKind
from imugi.machine.syntax import Syntax
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Symbol


def in_raw_form(text: str, function: MachineFunction, syntax: Syntax) -> str:
    if '"' in text or "/*" in text or ".macro" in text:
        return text
    return "\n".join([_line(each, function, syntax) for each in text.split("\n")])


def _line(line: str, function: MachineFunction, syntax: Syntax) -> str:
    statements = line.partition("#")[0].partition("//")[0].split(";")
    written = [_statement(each, function, syntax) for each in statements]
    return line if written == statements else "\n\t".join([each.strip() for each in written])


def _statement(text: str, function: MachineFunction, syntax: Syntax) -> str:
    parts = re.fullmatch(r"((?:\s*[\w.$]+:)*)\s*([\w.]+)(.*)", text)
    for declaration in function.target.isa.overloads(parts[2].lower()) if parts else []:
        if parts is not None and declaration.is_custom:
            shape = SyntaxShape(
                declaration.syntax, [e.register_class for e in declaration.operands]
            )
            texts = shape.match(split_operands(parts[3].strip()))
            if texts is not None:
                made = _read(declaration, texts, function)
                return text if made is None else parts[1] + syntax.instruction(made)
    return text


def _read(
    declaration: Declaration, texts: list[str], function: MachineFunction
) -> MachineInstruction | None:
    values: list[int] = []
    symbol: Symbol | None = None
    has_relocation = declaration.encoding is not None and declaration.encoding.form in ("b", "j")
    for operand, text in zip(declaration.operands, texts):
        if operand.is_register:
            values.append(REGISTERS[text] & 31)
        elif operand.kind == OperandKind.LABEL and has_relocation:
            symbol = Symbol(text)
            values.append(0)
        elif operand.kind == OperandKind.IMMEDIATE and re.fullmatch(
            r"-?(0|[1-9]\d*|0x[\da-fA-F]+)", text
        ):
            values.append(int(text, 0))
        else:
            return None
    names = function.target.registers.names
    if not declaration.takes(values) or not all([names[REGISTERS.get(e, 0)] for e in texts]):
        return None
    made = from_fields(function, declaration.name, values)
    made.immediates = [
        v for e, v in zip(declaration.operands, values) if e in declaration.immediates
    ]
    made.symbol = symbol
    return made
