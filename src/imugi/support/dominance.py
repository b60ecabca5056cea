"""Dominators of any graph whose nodes are numbered, by the semi-NCA algorithm.

A node dominates another if every path from the entry to the other passes it. Iterating over sets
finds that in quadratic time. This takes two passes over a depth-first tree instead.

Number the nodes as the walk meets them. The semidominator of `w` is the lowest node that has a path
to `w` on which all the nodes between are higher than `w`: the earliest point from which one can
leave the tree's path and come back at `w`. Lengauer and Tarjan find these from the last node to the
first, with path compression. Then, from the first to the last, each immediate dominator is the
nearest common ancestor, in the dominator tree so far, of the node's parent and its semidominator.

    tree edges: 0 -> 1 -> 2 -> 3        other edges: 0 -> 2 and 1 -> 3

    node    parent    semidominator    immediate dominator
    1       0         0                0
    2       1         0                0
    3       2         1                0

Node 1 does not dominate 3, since 0 -> 2 -> 3 avoids it. The second pass sees that: in the dominator
tree 1 and 2 are siblings, and their common ancestor is 0.
"""

from typing import final

from mypy_extensions import mypyc_attr


@final
@mypyc_attr(acyclic=True)
class Vertex:
    """A node's place in the tree. Fields, unlike lists, hold compiled integers unboxed."""

    def __init__(self, node: int) -> None:
        # It dominates those whose `enter` lies in [its enter, its leave). -1 if unreachable.
        self.enter = -1
        self.leave = -1
        self.node = node
        self.parent = -1
        self.depth = 0
        # While the tree is built; up to `size`, these are depth-first numbers:
        self.number = -1
        self.dominator = 0
        self.semidominator = 0
        self.ancestor = 0
        self.lowest = 0  # The least semidominator on the way to `ancestor`.
        self.later_sources: list[int] | None = None
        self.size = 1
        self.first_edge = 0  # Those not yet followed, in the list of all.
        self.edges_left = 0

    def holds(self, position: int) -> bool:
        """Does it dominate the vertex whose `enter` this is?"""
        return self.enter <= position < self.leave


@final
class Edges:
    """A graph over nodes 0 to n - 1, in one list. Add each node's edges together, in order."""

    def __init__(self, count: int) -> None:
        self.vertices = [Vertex(node) for node in range(count)]
        self.targets: list[Vertex] = []

    def add(self, source: int, target: int) -> None:
        vertex = self.vertices[source]
        if vertex.edges_left == 0:
            vertex.first_edge = len(self.targets)
        vertex.edges_left += 1
        self.targets.append(self.vertices[target])


@final
class Dominance:
    """The dominator tree; -1 means none. It uses the edges up."""

    def __init__(self, edges: Edges, root: int) -> None:
        self.vertices = edges.vertices
        self.reverse_postorder: list[Vertex] = []
        found = self._search(edges.targets, root)
        _find_semidominators(found)
        for index in range(1, len(found)):
            vertex = found[index]
            while vertex.dominator > vertex.semidominator:
                vertex.dominator = found[vertex.dominator].dominator
            vertex.parent = found[vertex.dominator].node
        for index in range(len(found) - 1, 0, -1):
            found[found[index].dominator].size += found[index].size
        self._number_tree()

    def dominates(self, upper: int, lower: int) -> bool:
        """Both must be reachable."""
        return self.vertices[upper].holds(self.vertices[lower].enter)

    def common_ancestor(self, first: int, second: int) -> int:
        while not self.dominates(first, second):
            first = self.vertices[first].parent
        return first

    def _search(self, targets: list[Vertex], root: int) -> list[Vertex]:
        """The reachable vertices, by depth-first number."""
        vertex = self.vertices[root]
        vertex.number = 0
        found = [vertex]
        stack = [vertex]
        while stack:
            vertex = stack[-1]
            if vertex.edges_left == 0:
                self.reverse_postorder.append(stack.pop())
                continue
            vertex.edges_left -= 1  # Last first, so that the order follows the text.
            target = targets[vertex.first_edge + vertex.edges_left]
            if target.number < 0:
                target.number = len(found)
                target.dominator = target.semidominator = target.ancestor = vertex.number
                found.append(target)
                stack.append(target)
            elif vertex.number < target.number:
                target.semidominator = min(target.semidominator, vertex.number)
            elif vertex is not target:
                if target.later_sources is None:
                    target.later_sources = []
                target.later_sources.append(vertex.number)
        self.reverse_postorder.reverse()
        return found

    def _number_tree(self) -> None:
        for vertex in self.reverse_postorder:  # `leave` grows as children take their places.
            vertex.enter = 0
            if vertex.parent >= 0:
                parent = self.vertices[vertex.parent]
                vertex.depth = parent.depth + 1
                vertex.enter = parent.leave
                parent.leave += vertex.size
            vertex.leave = vertex.enter + 1


def _find_semidominators(found: list[Vertex]) -> None:
    path: list[Vertex] = []
    for number in range(len(found) - 1, 0, -1):
        vertex = found[number]
        if vertex.later_sources is not None:
            for source in vertex.later_sources:
                top = found[source]
                while top.ancestor > number:
                    path.append(top)
                    top = found[top.ancestor]
                while path:
                    below = path.pop()
                    below.lowest = min(below.lowest, top.lowest)
                    below.ancestor = top.ancestor
                    top = below
                vertex.semidominator = min(vertex.semidominator, top.lowest)
        vertex.lowest = vertex.semidominator
