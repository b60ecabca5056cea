"""How instructions and functions are written out. This is standard syntax; dialects override it."""

from __future__ import annotations

from mypy_extensions import mypyc_attr

from imugi.isa import encoding as e
from imugi.isa.operands import Operand, OperandKind, Role
from imugi.isa.registers import FIRST_VIRTUAL, Registers, first_unit
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction


@mypyc_attr(allow_interpreted_subclasses=True)
class Syntax:
    """How a target spells its assembly."""

    def __init__(self, registers: Registers) -> None:
        self.registers = registers
        self.has_call_frame_information = True

    def file_start(self) -> list[str]:
        return []

    def switched(self, text: str) -> str:
        """A function's assembly, in a file whose other functions have other features."""
        return text

    def function_start(self, function: MachineFunction) -> list[str]:
        """The lines from the function's label to its first instruction."""
        return [f"{function.name}:"]

    def function_end(self, function: MachineFunction) -> list[str]:
        return []

    def register(self, number: int) -> str:
        if number >= FIRST_VIRTUAL:
            return f"%{number - FIRST_VIRTUAL}"
        return self.registers.names[number]

    def instruction(self, instruction: MachineInstruction) -> str:
        declaration = instruction.declaration
        if declaration.is_custom:
            return f"\t.insn\t{self._raw(instruction)}\t# {self.operation(instruction, ' ')}"
        return "\t" + self.operation(instruction, "\t")

    def operation(self, instruction: MachineInstruction, gap: str) -> str:
        """The mnemonic and the operands, as declared."""
        declaration = instruction.declaration
        operands = declaration.operands
        if instruction.vector is not None:
            from imugi.mir.vectors import vector_text

            names = [self.register(each) for each in instruction.defs + instruction.uses]
            return vector_text(instruction, names, gap)
        if not operands:
            return declaration.mnemonic
        separators = declaration.separators
        parts = [declaration.mnemonic, gap, separators[0]]
        for index, operand in enumerate(operands):
            parts.append(self.operand(instruction, operand))
            parts.append(separators[index + 1])
        if declaration.rounding == "rtz":
            parts.append(", rtz")
        return "".join(parts)

    def operand(self, instruction: MachineInstruction, operand: Operand) -> str:
        if operand.is_register:
            return self.register(_value_of(instruction, operand))
        if instruction.symbol is not None and _takes_symbol(instruction, operand):
            has_no_offset = operand.role == Role.LABEL and bool(instruction.declaration.immediates)
            return instruction.symbol.plus(0 if has_no_offset else instruction.immediate)
        value = _value_of(instruction, operand)
        if operand.kind == OperandKind.IMMEDIATE:
            return str(value)
        from imugi.isa.spelling import spell_operand

        return spell_operand(operand.kind, value, self.registers.width)

    def _raw(self, instruction: MachineInstruction) -> str:
        """The operands of `.insn`, which any assembler takes."""
        declaration = instruction.declaration
        assert declaration.encoding is not None
        form = declaration.encoding.form
        word = declaration.encode(encoded_values(instruction))
        if not form:
            return f"2, {word:#06x}"
        rd, rs1, rs2, rs3 = [f"x{each.decode(word)}" for each in (e.RD, e.RS1, e.RS2, e.RS3)]
        funct3 = word >> 12 & 7
        label = "" if instruction.symbol is None else instruction.symbol.name
        rest = {
            "r": f"{funct3}, {word >> 25}, {rd}, {rs1}, {rs2}",
            "r4": f"{funct3}, {word >> 25 & 3}, {rd}, {rs1}, {rs2}, {rs3}",
            "i": f"{funct3}, {rd}, {rs1}, {e.I_IMMEDIATE.decode(word)}",
            "s": f"{funct3}, {rs2}, {e.S_IMMEDIATE.decode(word)}({rs1})",
            "b": f"{funct3}, {rs1}, {rs2}, {label}",
            "u": f"{rd}, {word >> 12}",
            "j": f"{rd}, {label}",
        }[form]
        return f"{form} {word & 0x7F:#04x}, {rest}"


def encoded_values(instruction: MachineInstruction) -> list[int]:
    """The number for each operand's field. A label is 0, unless it is a distance such as `.+8`."""
    symbol = instruction.symbol
    is_near = symbol is not None and symbol.name.startswith(".+")
    values: list[int] = []
    for each in instruction.declaration.operands:
        value = _value_of(instruction, each)
        if each.role == Role.LABEL and symbol is not None and is_near:
            value = int(symbol.name[2:])
        values.append(first_unit(value) & 31 if each.is_register else value)
    return values


def _value_of(instruction: MachineInstruction, operand: Operand) -> int:
    if operand.role == Role.DEFINED:
        return instruction.defs[operand.index]
    if operand.role == Role.USED:
        return instruction.uses[operand.index]
    return instruction.immediate_at(operand.index) if operand.role == Role.IMMEDIATE else 0


def _takes_symbol(instruction: MachineInstruction, operand: Operand) -> bool:
    """The label does, or if there is none, the first immediate."""
    if operand.role == Role.LABEL:
        return True
    return operand.index == 0 and instruction.declaration.operand("label") is None
