"""Prints the dominator tree, in LLVM's format."""

import sys
from collections.abc import Callable

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.formats.text.names import LocalNames
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.passes.registry import function_pass


@function_pass("print<domtree>", "Print the dominator tree")
def print_domtree(function: Function) -> None:
    tree = DominatorTree.of(function)
    print_tree("Dominator", function, function.entry, [function.entry], tree.children)


def print_tree(
    kind: str,
    function: Function,
    top: Block | None,
    roots: list[Block],
    children: Callable[..., list[Block]],
) -> None:
    """Each node has its level, its name, the steps at which a walk enters and leaves, its depth."""
    names = LocalNames(function)
    lines = [f"{kind}Tree for function: {function.name}", "=" * 29 + "-" * 32]
    lines.append(f"Inorder {kind} Tree: ")
    # A node with its depth and, on the way back up, its line.
    stack: list[tuple[Block | None, int, int]] = [(top, 0, -1)]
    step = 0
    while stack:
        block, depth, line = stack.pop()
        if line < 0:
            stack.append((block, depth, len(lines)))
            name = " <<exit node>>" if block is None else names.of(block)
            lines.append(f"{'  ' * (depth + 1)}[{depth + 1}] {name} {{{step},")
            for child in reversed(children(block)):
                stack.append((child, depth + 1, -1))
        else:
            lines[line] += f"{step}}} [{depth}]"
        step += 1
    lines.append("Roots: " + "".join([f"{names.of(root)} " for root in roots]))
    print("\n".join(lines), file=sys.stderr)
