"""Replaces calls by the bodies of their callees, where that pays."""

from imugi.ir.module import Module
from imugi.passes.ipo.inline.inliner import Inliner
from imugi.passes.ipo.inline.policy import THRESHOLD, Policy
from imugi.passes.registry import module_pass
from imugi.support.errors import InputError


@module_pass("inline", "Inlines calls, callees first.", parameters=True)
def inline(module: Module, words: list[str]) -> None:
    """`inline<threshold=N>` lets a caller grow by N, in LLVM's unit: fifths of an instruction."""
    threshold = THRESHOLD
    for word in words:
        name, _, number = word.partition("=")
        if name == "threshold":
            if not number.isascii() or not number.isdigit():
                raise InputError(f"the threshold of 'inline' must be a number, not '{number}'")
            threshold = int(number) // 5
    Inliner(module, None if "only-mandatory" in words else Policy(threshold)).run()
