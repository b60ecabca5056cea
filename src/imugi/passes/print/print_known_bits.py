"""Prints what is known of each operand where it is used, and the branches that prove it."""

import sys

from imugi.analysis.constraints.queries import known_bits_at_use, reasons_at_use
from imugi.formats.text.instructions import write_instruction
from imugi.formats.text.names import LocalNames
from imugi.formats.text.spelling import Speller
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.passes.registry import function_pass


@function_pass("print<known-bits>", "Print the bits and range of each operand, and why")
def print_known_bits(function: Function) -> None:
    names = LocalNames(function)
    speller = Speller(function.parent)
    speller.names = names
    lines = [f"Known bits for function '{function.name}':"]
    for block in function.blocks:
        below: list[str] = []
        for instruction in block.instructions:
            facts = _operand_lines(instruction, names)
            if facts:
                text: list[str] = []
                write_instruction(text, speller, instruction)
                below += ["  " + "".join(text).strip(), *facts]
        if below:
            lines += [f"{names.of(block)}:", *below]
    print("\n".join(lines), file=sys.stderr)


def _operand_lines(user: Instruction, names: LocalNames) -> list[str]:
    lines: list[str] = []
    for index, operand in enumerate(user.operands):
        if not Is.LOCAL[operand.opcode]:
            continue
        known = known_bits_at_use(user, index)
        if known.is_unknown:
            continue
        edge = f" from {names.of(user.blocks[index])}" if user.opcode == Op.PHI else ""
        lines.append(f"    {names.of(operand)}{edge}: {known!r}")
        lines += [f"      because {why.describe(names)}" for why in reasons_at_use(user, index)]
    return lines
