"""Shortens chains of copies, and turns runs of stores into one memset."""

from imugi.analysis.cfg.block_order import reverse_postorder
from imugi.analysis.memory.effects import is_memory_intrinsic, is_volatile
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.function import Function
from imugi.ir.opcodes import Op
from imugi.passes.memory.memcpyopt.copies import copy_aggregate, simplify_copy
from imugi.passes.memory.memcpyopt.fills import merge_fills
from imugi.passes.registry import function_pass
from imugi.transform.memory_calls import may_call_library


@function_pass("memcpyopt", "Removes needless copies, and merges stores into memsets.")
def memcpyopt(function: Function) -> None:
    has_no_calls = function.module.intrinsics.isdisjoint(("memset", "memcpy", "memmove"))
    if has_no_calls and not function.may_hold(Op.STORE):
        return
    aliases = AliasAnalysis(function)
    makes_calls = may_call_library(function)
    for block in reverse_postorder(function):
        for instruction in block.instructions:
            if instruction.parent is None:
                continue
            if instruction.opcode == Op.STORE:
                if (
                    makes_calls
                    and instruction.is_simple
                    and not copy_aggregate(instruction, aliases)
                ):
                    merge_fills(instruction, aliases.layout)
            elif is_memory_intrinsic(instruction) and not is_volatile(instruction):
                if instruction.intrinsic == "memset":
                    if makes_calls:
                        merge_fills(instruction, aliases.layout)
                elif instruction.intrinsic in ("memcpy", "memmove"):
                    simplify_copy(instruction, aliases)
