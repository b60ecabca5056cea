"""Gives each loop a preheader, one back edge and exits of its own."""

from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.transform.loop_form import simple_loops


@function_pass("loop-simplify", "Gives loops a preheader, one back edge and exits of their own")
def simplify_loops(function: Function) -> None:
    simple_loops(function)
