"""Prints the dominating-condition cache: each value, and the branches registered for it."""

import sys

from imugi.analysis.bits.conditions import DomConditions, is_guard
from imugi.formats.text.names import LocalNames
from imugi.ir.function import Function
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass


@function_pass("print<dom-conditions>", "Print the branches that say something about each value")
def print_dom_conditions(function: Function) -> None:
    names = LocalNames(function)
    conditions = DomConditions.of(function)
    instructions = function.instructions
    entries: dict[Value, list[str]] = {}
    for guard in instructions:
        if is_guard(guard):
            kind = "assume" if guard.opcode == Op.CALL else guard.opcode_name
            for value in conditions.subjects_of(guard):
                entry = f"    {kind} {names.of(guard.operands[0])} in {names.of(guard.block)}"
                entries.setdefault(value, []).append(entry)
    lines = [f"Dominating conditions for function '{function.name}':"]
    values: list[Value] = [*function.arguments, *instructions]
    for value in values:
        if value in entries:
            lines += [f"  {names.of(value)}:", *entries[value]]
    print("\n".join(lines), file=sys.stderr)
