"""Prints the dependences between the loads and stores of each loop nest."""

import sys

from imugi.analysis.loops.dependence import MAX_DEPTH, Dependences
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.formats.text.names import LocalNames
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.passes.registry import function_pass


@function_pass("print<da>", "Print the dependences between loads and stores in loops")
def print_dependences(function: Function) -> None:
    names = LocalNames(function)
    lines = [f"Dependences for function '{function.name}':"]
    for loop in LoopInfo.of(function):
        lines.append(f"Loop {names.of(loop.header)}:")
        if max([each.depth for each in loop.nest]) > MAX_DEPTH:
            lines.append(f"  not analysed: it is more than {MAX_DEPTH} loops deep")
        else:
            lines += _nest(loop, names)
    print("\n".join(lines), file=sys.stderr)


def _nest(loop: Loop, names: LocalNames) -> list[str]:
    dependences = Dependences(loop)
    accesses = [each for each in loop.instructions if Is.LOAD_OR_STORE[each.opcode]]
    lines: list[str] = []
    for index, first in enumerate(accesses):
        for second in accesses[index:]:
            if Op.STORE in (first.opcode, second.opcode):
                found = dependences.between(first, second)
                if found is not None:
                    pair = f"{_access(first, names)} to {_access(second, names)}"
                    lines.append(f"  {pair}: {found.spell()}")
    return lines or ["  none"]


def _access(access: Instruction, names: LocalNames) -> str:
    pointer = access.operands[-1]
    name = (f"@{pointer.name}" if pointer.name else "a constant") if pointer.is_constant else ""
    return f"{access.opcode_name} {name or names.of(pointer)}"
