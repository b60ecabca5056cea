"""Rewrites instructions into fewer or simpler ones, and leaves the CFG as it is."""

from imugi.ir.function import Function
from imugi.passes.instcombine.combiner import Combiner
from imugi.passes.instcombine.history import History
from imugi.passes.registry import function_pass


def combine_instructions(function: Function, only_changed: bool = False) -> None:
    """With `only_changed`, it skips what is as the last run left it."""
    history = function.analyses.get(History) if only_changed else None
    Combiner(function, True, history if isinstance(history, History) else None).run()
    History(function)


@function_pass("instcombine", "Rewrites instructions into fewer or simpler ones", parameters=True)
def run(function: Function, words: list[str]) -> None:
    combine_instructions(function, "only-changed" in words)
