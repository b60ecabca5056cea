"""Turns the short sequences that a target writes as templates into machine instructions.

A template such as `amoadd.w $0, $2, ($1)` is only notation. Once it is an instruction of the table,
its effects and its timing are known, and passes can see it for what it is.
"""

from __future__ import annotations

from imugi.ir.opcodes import ORDERING_NAMES
from imugi.isa.operands import OperandKind
from imugi.mir.code import MachineInstruction, label
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Symbol


def read_sequence(
    function: MachineFunction, text: str, registers: list[int]
) -> list[MachineInstruction] | None:
    """`$n` is one of the registers. None unless the target declares each line's instruction."""
    found: list[MachineInstruction] = []
    for line in text.split("\n"):
        made = label(line[:-1]) if line.endswith(":") else _instruction(function, line, registers)
        if made is None:
            return None
        found.append(made)
    return found


def _instruction(
    function: MachineFunction, line: str, registers: list[int]
) -> MachineInstruction | None:
    from imugi.isa.spelling import parse_operand

    words = line.replace(",", " ").replace("(", " ").replace(")", " ").split()
    declaration = function.target.isa.find(words[0]) if words and ";" not in line else None
    if declaration is None or len(words) - 1 != len(declaration.operands):
        return None
    known = {f"${index}": each for index, each in enumerate(registers)}
    values: list[int | str | Symbol] = []
    for operand, word in zip(declaration.operands, words[1:]):
        if operand.kind == OperandKind.LABEL:
            values.append(word)
            continue
        if operand.is_register:
            value = known.get(word, 0 if word in ("zero", "x0") else -1)
        else:
            value = int(word) if word.isdecimal() else parse_operand(operand.kind, word)
        if value < 0:
            return None
        values.append(value)
    made = function.make_from(words[0], values)
    made.is_volatile = not declaration.is_pure
    return made


def compare_exchange_sequence(
    function: MachineFunction, pseudo: MachineInstruction, unique: str
) -> list[MachineInstruction] | None:
    """What a COMPARE_EXCHANGE stands for. `unique` keeps its labels apart from others."""
    width, ordering = pseudo.immediates
    text = function.target.compare_exchange(width, ORDERING_NAMES[ordering], len(pseudo.uses) > 3)
    return read_sequence(function, text.replace("${:uid}", unique), pseudo.defs + pseudo.uses)
