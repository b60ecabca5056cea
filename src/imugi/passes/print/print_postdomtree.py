"""Prints the post-dominator tree, in LLVM's format."""

from imugi.analysis.cfg.post_dominators import PostDominatorTree
from imugi.ir.function import Function
from imugi.passes.print.print_domtree import print_tree
from imugi.passes.registry import function_pass


@function_pass("print<postdomtree>", "Print the post-dominator tree")
def print_postdomtree(function: Function) -> None:
    tree = PostDominatorTree.of(function)
    print_tree("PostDominator", function, None, tree.exits, tree.children)
