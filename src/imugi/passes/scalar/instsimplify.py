"""The folds of instcombine that need no new instruction."""

from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.passes.scalar.instcombine.combiner import Combiner
from imugi.rewrite.facts import Facts


@function_pass("instsimplify", "Replaces instructions with constants and values that exist")
def simplify_instructions(function: Function) -> None:
    Combiner(Facts(function), False).run()
