"""The dominators of a function's blocks, by id. The verifier leaves its own for the analyses."""

from __future__ import annotations

from typing import final

from imugi.ir.function import Function
from imugi.support.dominance import Dominance, Edges


@final
class _Found:
    def __init__(self, function: Function, tree: Dominance) -> None:
        self.cfg_edits = function.cfg_edits
        self.tree = tree


def dominance_of(function: Function) -> Dominance:
    blocks = function.blocks
    found = function.analyses.get(_Found)
    if isinstance(found, _Found) and found.cfg_edits == function.cfg_edits:
        if len(found.tree.vertices) == function.block_limit:
            return found.tree
    edges = Edges(function.block_limit)
    for block in blocks:
        for successor in block.succs:
            edges.add(block.id, successor.id)
    return settle_dominance(function, edges)


def settle_dominance(function: Function, edges: Edges) -> Dominance:
    """`edges` are all of the function's, each block's in order."""
    tree = Dominance(edges, function.entry.id)
    function.analyses[_Found] = _Found(function, tree)
    return tree
