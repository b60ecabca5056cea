"""A function's control-flow graph and loop nest."""

from __future__ import annotations

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.picture import edge_label
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.explain.layout import lay_out, shortened
from imugi.explain.naming import spelled
from imugi.explain.story import Story
from imugi.ir.function import Function

_BOX_HEIGHT = 24


def add_control_flow(story: Story, function: Function) -> int:
    """The index of the graph of the reachable blocks. Stages that have the same one share it."""
    blocks = DominatorTree.of(function).reverse_postorder
    order = {block: index for index, block in enumerate(blocks)}
    names = [spelled(block) for block in blocks]
    edges = [
        (order[block], order[target], edge_label(block, index))
        for block in blocks
        for index, target in enumerate(block.succs)
    ]
    key = (tuple(names), tuple(edges))
    if key in story.graphs.indices:
        return story.graphs.indices[key]
    loops = LoopInfo.of(function)
    labels = [shortened(name[1:]) for name in names]
    downwards = [(min(start, end), max(start, end)) for start, end, _ in edges]
    graph = {
        "names": names,
        "labels": labels,
        "depths": [loops.depth_of(block) for block in blocks],
        "edges": edges,
        "loops": [
            (loop.depth, [order[block] for block in loop.blocks]) for loop in _preorder(loops)
        ],
        "layout": lay_out([len(label) for label in labels], _BOX_HEIGHT, downwards),
    }
    return story.graphs.add(key, graph)


def _preorder(loops: LoopInfo) -> list[Loop]:
    found: list[Loop] = []
    pending = loops.top_level[::-1]
    while pending:
        found.append(pending.pop())
        pending += found[-1].children[::-1]
    return found
