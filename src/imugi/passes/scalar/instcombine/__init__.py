"""Rewrites instructions into fewer or simpler ones, and leaves the CFG as it is."""

from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.passes.scalar.instcombine.combiner import Combiner
from imugi.passes.scalar.instcombine.history import History
from imugi.rewrite.facts import Facts


def combine_instructions(
    function: Function, only_changed: bool = False, uses_conditions: bool = True
) -> None:
    """With `only_changed`, it skips what is as the last run with conditions left it."""
    found = function.analyses.get(History) if only_changed else None
    history = found if isinstance(found, History) else None
    if history is not None and history.edits == function.edits:
        return
    Combiner(Facts(function, uses_conditions), True, history).run()
    if uses_conditions:
        History(function)


@function_pass("instcombine", "Rewrites instructions into fewer or simpler ones", parameters=True)
def run(function: Function, words: list[str]) -> None:
    combine_instructions(function, "only-changed" in words, "no-conditions" not in words)
