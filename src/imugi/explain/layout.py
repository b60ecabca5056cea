"""Places the boxes of an acyclic graph in layers, with grandalf. The page draws them."""

from __future__ import annotations

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from grandalf.graphs import Edge, Graph, Vertex
from grandalf.layouts import SugiyamaLayout

from imugi.explain.story import Json

MOST_BOXES = 100
_MOST_EDGES = 200
_CHARACTER = 7  # Pixels, as are the rest.
_PADDING = 14
_GAP = 16
_LAYER_GAP = 26
_ROW_WIDTH = 420  # Unconnected parts stand side by side up to this width.
_LONGEST_LABEL = 24


class _DrawnEdge(Edge):  # type: ignore[misc]
    """Grandalf keeps edges in a set, whose order must not depend on their addresses."""

    def __hash__(self) -> int:
        return hash(self.data)


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def lay_out(letters: list[int], height: int, edges: list[tuple[int, int]]) -> Json | None:
    """Boxes for labels of these lengths, and edges from upper to lower. None if it is too large.

    `boxes` has each one's centre and width; `bends` has the points that long edges pass through.
    """
    distinct = tuple(dict.fromkeys([edge for edge in edges if edge[0] != edge[1]]))
    if len(letters) > MOST_BOXES or len(distinct) > _MOST_EDGES:
        return None
    return _lay_out(tuple([each * _CHARACTER + _PADDING for each in letters]), height, distinct)


@lru_cache(maxsize=4096)
def _lay_out(widths: tuple[int, ...], height: int, pairs: tuple[tuple[int, int], ...]) -> Json:
    vertices = [Vertex(index) for index in range(len(widths))]
    for vertex, width in zip(vertices, widths):
        vertex.view = SimpleNamespace(w=width, h=height, xy=(0, 0))
    edges = [_DrawnEdge(vertices[pair[0]], vertices[pair[1]], data=pair) for pair in pairs]
    bends: dict[str, list[Any]] = {}
    left = top = bottom = right = 0
    for part in Graph(vertices, edges).C:
        views = _place(part, bends)
        start = min([each.xy[0] - each.w / 2 for each in views])
        width = round(max([each.xy[0] + each.w / 2 for each in views]) - start)
        if left and left + width > _ROW_WIDTH:
            left, top = 0, bottom + _LAYER_GAP
        for view in views:
            view.xy = (round(view.xy[0] - start + left), round(view.xy[1] + top))
            bottom = max(bottom, view.xy[1] + height // 2)
        right = max(right, left + width)
        left += width + _GAP
    return {
        "size": (right, bottom),
        "height": height,
        "boxes": [(*each.view.xy, each.view.w) for each in vertices],
        "bends": {key: [view.xy for view in views] for key, views in bends.items()},
    }


def _place(part: Any, bends: dict[str, list[Any]]) -> list[Any]:
    """Lays out a connected graph. Returns the views of its boxes, and of its edges' bends."""
    layout = SugiyamaLayout(part)
    layout.xspace, layout.yspace, layout.dw = _GAP, _LAYER_GAP, 2
    layout.init_all(inverted_edges=[], optimize=True)
    layout.draw()
    for edge, by_rank in layout.ctrls.items():
        inner = [by_rank[rank].view for rank in sorted(by_rank)[1:-1]]
        bends[f"{edge.v[0].data} {edge.v[1].data}"] = inner
    return [each.view for layer in layout.layers for each in layer]
