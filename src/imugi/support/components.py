"""Strongly connected components of any graph whose nodes are numbered, by Tarjan's algorithm.

A depth-first walk keeps the nodes that are not yet in a component on a stack. A node from which
nothing earlier on that stack can be reached closes a component: itself and all above it.
"""


def strongly_connected_components(successors: list[list[int]]) -> list[list[int]]:
    """Each component comes after those that it reaches, and lists its deepest nodes first."""
    count = len(successors)
    number = [-1] * count  # The place on `open_nodes`; `count` once in a component.
    lowest = [0] * count
    position = [0] * count
    open_nodes: list[int] = []
    components: list[list[int]] = []
    for root in range(count):
        path = [root] if number[root] < 0 else []
        while path:
            node = path[-1]
            if number[node] < 0:
                number[node] = lowest[node] = len(open_nodes)
                open_nodes.append(node)
            if position[node] < len(successors[node]):
                target = successors[node][position[node]]
                position[node] += 1
                if number[target] < 0:
                    path.append(target)
                else:
                    lowest[node] = min(lowest[node], number[target])
                continue
            path.pop()
            if lowest[node] < number[node]:
                lowest[path[-1]] = min(lowest[path[-1]], lowest[node])
                continue
            members = [open_nodes.pop() for _ in range(len(open_nodes) - number[node])]
            for member in members:
                number[member] = count
            components.append(members)
    return components
