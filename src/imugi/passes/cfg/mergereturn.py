"""Gives a function one exit, as textbooks assume of backward dataflow."""

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import VOID
from imugi.passes.registry import function_pass


@function_pass("mergereturn", "Leaves at most one ret and one unreachable.")
def merge_returns(function: Function) -> None:
    dead_ends = _endings(function, Op.UNREACHABLE)
    if len(dead_ends) > 1:
        block = function.add_block("UnifiedUnreachableBlock")
        Builder(block).unreachable()
        _redirect(dead_ends, block)
    returns = _endings(function, Op.RET)
    if len(returns) > 1:
        block = function.add_block("UnifiedReturnBlock")
        result: Instruction | None = None
        if function.return_type is not VOID:
            result = Builder(block).phi(function.return_type)
            result.name = "UnifiedRetVal"
            for each in returns:
                result.add_incoming(each.operands[0], each.block)
        Builder(block).ret(result)
        _redirect(returns, block)


def _endings(function: Function, opcode: int) -> list[Instruction]:
    """A `musttail` call must keep its own `ret`."""
    return [
        block.terminator
        for block in function.blocks
        if block.terminator.opcode == opcode
        and not any([each.flags & Flag.MUSTTAIL for each in block.instructions[-3:]])
    ]


def _redirect(endings: list[Instruction], target: Block) -> None:
    for each in endings:
        Builder(each).jump(target)
        each.erase()
