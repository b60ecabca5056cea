"""The last work on a function's IR before it is lowered."""

from __future__ import annotations

from imugi.analysis.machine_costs import MachineCosts
from imugi.codegen.choices import Try
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.names import QUESTIONS
from imugi.ir.opcodes import Op
from imugi.mir.operands import Symbol


def prepare(
    function: Function,
    optimises: bool,
    costs: MachineCosts,
    countdowns: list[Instruction] | None,
    choices: int,
) -> None:
    # Labels are numbered among the blocks that have an address, so none of those may go.
    if function.has_labels:
        return
    if not function.module.intrinsics.isdisjoint(QUESTIONS):
        from imugi.passes.scalar.lower_constant_intrinsics import lower_constant_intrinsics

        lower_constant_intrinsics(function)
    if optimises and not choices & Try.INDICES:
        from imugi.passes.loops.loop_reduce import reduce_loops

        reduce_loops(function, costs, countdowns, bool(choices & Try.COUNTDOWNS))


def shared_anchors(function: Function, symbols: Symbols) -> dict[Global, tuple[Symbol, int]]:
    """The variables that the function should reach from an anchor: those that share one."""
    members: dict[Symbol, dict[Global, None]] = {}
    for instruction in function.instructions if symbols.anchored else []:
        for operand in instruction.operands:
            value = operand.operands[0] if operand.opcode == Op.EXPRESSION else operand
            if isinstance(value, Global) and value in symbols.anchored:
                members.setdefault(symbols.anchored[value][0], {})[value] = None
    return {
        each: symbols.anchored[each]
        for group in members.values()
        if len(group) > 1
        for each in group
    }
