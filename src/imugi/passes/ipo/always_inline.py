"""Inlines what the source demands, and nothing else."""

from imugi.ir.module import Module
from imugi.passes.ipo.inline.inliner import Inliner
from imugi.passes.registry import module_pass


@module_pass("always-inline", "Inlines the calls marked alwaysinline.")
def always_inline(module: Module) -> None:
    Inliner(module, None).run()
