"""Rewrites instructions into fewer or simpler ones, and leaves the CFG as it is."""

from imugi.ir.function import Function
from imugi.passes.instcombine.combiner import Combiner
from imugi.passes.registry import function_pass


@function_pass("instcombine", "Rewrites instructions into fewer or simpler ones")
def combine_instructions(function: Function) -> None:
    Combiner(function, True).run()
