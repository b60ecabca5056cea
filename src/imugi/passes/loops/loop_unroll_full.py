"""Unrolls loops fully, and in part only where a pragma asks."""

from imugi.ir.function import Function
from imugi.passes.loops.loop_unroll import unroll_loops
from imugi.passes.registry import function_pass


@function_pass("loop-unroll-full", "Unrolls loops that have few trips", parameters=True)
def unroll_fully(function: Function, words: list[str]) -> None:
    unroll_loops(function, [*words, "no-partial", "no-runtime"])
