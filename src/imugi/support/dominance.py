"""Dominators of any graph whose nodes are numbered, by the semi-NCA algorithm.

Semidominators come from a depth-first tree with path compression, as in Lengauer and Tarjan;
each immediate dominator is then the nearest common ancestor of the parent and the semidominator.
"""


class Dominance:
    """The dominator tree over nodes 0 to n - 1. Lists are indexed by node; -1 means none."""

    def __init__(self, successors: list[list[int]], root: int) -> None:
        count = len(successors)
        self.parent = [-1] * count
        self.depth = [0] * count
        self.reverse_postorder: list[int] = []
        # A node dominates those whose `enter` lies in [its enter, its leave).
        self.enter = [-1] * count
        self.leave = [-1] * count
        self._build(successors, root)

    def dominates(self, upper: int, lower: int) -> bool:
        """Both must be reachable."""
        return self.enter[upper] <= self.enter[lower] < self.leave[upper]

    def common_ancestor(self, first: int, second: int) -> int:
        while not self.dominates(first, second):
            first = self.parent[first]
        return first

    def _build(self, successors: list[list[int]], root: int) -> None:
        number = [-1] * len(successors)
        number[root] = 0
        nodes = [root]
        idom = [0]
        # Predecessors in depth-first numbers, as linked lists in flat arrays.
        first_edge = [-1]
        next_edge: list[int] = []
        edge_source: list[int] = []
        stack = [root]
        positions = [len(successors[root])]
        while stack:
            node = stack[-1]
            position = positions[-1] - 1  # Last first, so that the order follows the text.
            if position < 0:
                self.reverse_postorder.append(stack.pop())
                positions.pop()
                continue
            positions[-1] = position
            target = successors[node][position]
            if number[target] < 0:
                number[target] = len(nodes)
                nodes.append(target)
                idom.append(number[node])
                first_edge.append(-1)
                stack.append(target)
                positions.append(len(successors[target]))
            next_edge.append(first_edge[number[target]])
            first_edge[number[target]] = len(edge_source)
            edge_source.append(number[node])
        self.reverse_postorder.reverse()

        count = len(nodes)
        semi = list(range(count))
        lowest = semi.copy()
        ancestor = idom.copy()
        path: list[int] = []
        for current in range(count - 1, 0, -1):
            edge = first_edge[current]
            while edge >= 0:
                source = edge_source[edge]
                edge = next_edge[edge]
                if source > current:
                    top = source
                    while ancestor[top] > current:
                        path.append(top)
                        top = ancestor[top]
                    while path:
                        below = path.pop()
                        lowest[below] = min(lowest[below], lowest[top])
                        ancestor[below] = ancestor[top]
                        top = below
                semi[current] = min(semi[current], lowest[source])
            lowest[current] = semi[current]
        for current in range(1, count):
            candidate = idom[current]
            while candidate > semi[current]:
                candidate = idom[candidate]
            idom[current] = candidate
            self.parent[nodes[current]] = nodes[candidate]
        self._number_tree(root)

    def _number_tree(self, root: int) -> None:
        order = self.reverse_postorder
        size = [1] * len(self.parent)
        for index in range(len(order) - 1, 0, -1):
            size[self.parent[order[index]]] += size[order[index]]
        for node in order:  # `leave` grows from `enter` as children take their places.
            if node != root:
                parent = self.parent[node]
                self.depth[node] = self.depth[parent] + 1
                self.enter[node] = self.leave[parent]
                self.leave[parent] += size[node]
            else:
                self.enter[node] = 0
            self.leave[node] = self.enter[node] + 1
