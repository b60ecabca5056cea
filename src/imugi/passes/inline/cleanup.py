"""A quick tidying of a function that was inlined into, so that its callers see its true size."""

from __future__ import annotations

from typing import Final

from imugi.ir.function import Function
from imugi.passes.early_cse import early_cse
from imugi.passes.sroa import sroa
from imugi.transform.cfg import fold_terminator, merge_into_predecessor, remove_unreachable_blocks

_LARGEST: Final = 600  # Tidying will not make a larger function small enough to inline.


def clean_up(function: Function, is_used: bool) -> None:
    if not is_used or len(function.instructions) > _LARGEST:
        return
    _straighten(function)
    sroa(function)
    early_cse(function)
    _straighten(function)


def _straighten(function: Function) -> None:
    for block in function.blocks:
        fold_terminator(block)
    remove_unreachable_blocks(function)
    for block in function.blocks:
        merge_into_predecessor(block)
