"""Dead code elimination."""

from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.transform.dead_code import erase_if_dead


@function_pass("dce", "Erases instructions that have no uses and no effects.")
def dce(function: Function) -> None:
    for instruction in function.instructions:
        erase_if_dead(instruction)
