"""Writes a profile into the IR, as the `!prof` metadata that `analysis.cfg.frequency` reads."""

from imugi.ir.constants import const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, MDValue, Metadata
from imugi.ir.types import I32, I64


def set_branch_weights(branch: Instruction, weights: list[int]) -> None:
    """Weights have 32 bits, so larger counts are scaled down together. None becomes zero."""
    scale = (max(weights) >> 32) + 1
    operands: list[Metadata | None] = [MDString("branch_weights")]
    for weight in weights:
        operands.append(MDValue(const_int(I32, max(weight // scale, min(weight, 1)))))
    branch.set_metadata("prof", MDNode(operands))


def set_entry_count(function: Function, count: int | None) -> None:
    function.metadata = [each for each in function.metadata if each[0] != "prof"]
    if count is not None:
        node = MDNode([MDString("function_entry_count"), MDValue(const_int(I64, count))])
        function.metadata.append(("prof", node))
