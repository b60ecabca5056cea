"""A quick tidying of a function that was inlined into, so that its callers see its true size."""

from __future__ import annotations

from typing import Final

from imugi.ir.function import Function
from imugi.passes.cfg.simplifycfg import simplify_cfg
from imugi.passes.memory.sroa import sroa
from imugi.passes.scalar.early_cse import early_cse

_LARGEST: Final = 600  # Tidying will not make a larger function small enough to inline.


def clean_up(function: Function) -> None:
    if len(function.instructions) <= _LARGEST:
        sroa(function)
        early_cse(function)
        simplify_cfg(function)
