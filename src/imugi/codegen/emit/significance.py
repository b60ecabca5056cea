"""The address-significance table: the symbols whose address the program may look at.

With it, `ld.lld --icf=safe` folds equal functions and constants that are not in the table. A call,
a load or a store makes no address significant, and nor does a step towards one of them.
"""

from __future__ import annotations

from imugi.analysis.global_uses import add_globals_in, globals_held_by, linking_instructions
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.isel.lower.hooks import ENTRY, hooks_of
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value


def observed_in(function: Function) -> list[Global]:
    """The globals whose address it may compare, convert or pass on."""
    found: list[Global] = [function] if hooks_of(function, ENTRY) else []
    for instruction in linking_instructions(function):
        for index, operand in enumerate(instruction.operands):
            if Is.SYMBOLIC_CONSTANT[operand.opcode]:
                if not (_is_plain_address(operand) and _only_reaches(instruction, index, 3)):
                    add_globals_in(operand, found)
    return found


def significance_table(symbols: Symbols, observed: list[int]) -> list[str]:
    """`observed` has the numbers of the globals that `observed_in` found."""
    found = {symbols.globals[index] for index in observed}
    for symbol in symbols.globals:
        found.update(globals_held_by(symbol))
    lines = ["\t.addrsig"]
    for symbol in symbols.globals:
        is_exempt = symbol.unnamed_addr or symbol.thread_local or symbol.name.startswith("llvm.")
        if symbol in found and not is_exempt:
            lines.append(f"\t.addrsig_sym\t{symbols.of(symbol).name}")
    return lines


def _is_plain_address(value: Value) -> bool:
    """A global, perhaps with a number added."""
    others = [each for each in value.operands[1:] if each.opcode != Op.INT]
    base = value.operands[0] if value.operands and value.type.is_pointer else value
    return isinstance(base, Global) and not others


def _only_reaches(user: Instruction, index: int, depth: int) -> bool:
    """Does this operand serve only to get at the code or data behind it?"""
    if user.is_call:
        return index == len(user.operands) - 1
    if user.opcode == Op.GETELEMENTPTR and index == 0 and depth:
        for each in user.users:
            for position, operand in enumerate(each.operands):
                if operand is user and not _only_reaches(each, position, depth - 1):
                    return False
        return True
    return user.opcode == Op.LOAD or (user.opcode == Op.STORE and index == 1)
