"""Analyses of the control-flow graph and the call graph, and their names and pictures."""

from __future__ import annotations

from collections.abc import Iterable

from imugi.analysis import call_graph
from imugi.analysis.cfg import dominators, frequency, frontiers, picture, post_dominators
from imugi.api import core
from imugi.api.analysis import BlockAnalysis
from imugi.api.blocks import Block
from imugi.api.functions import Function
from imugi.api.handles import Snapshot, unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.modules import Module
from imugi.api.values import Value
from imugi.formats.text import names
from imugi.formats.text.spelling import Speller


class DominatorTree(BlockAnalysis):
    """A block dominates another if every path from the entry to that one passes it.

    As in LLVM, everything dominates an unreachable block.
    """

    cfg_only = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._tree = dominators.DominatorTree.of(function._ir)

    @property
    def reverse_postorder(self) -> list[Block]:
        """The reachable blocks, each before its successors but for back edges."""
        return Snapshot(map(wrap, self._tree.reverse_postorder))

    def dominates(self, upper: Block, lower: Block) -> bool:
        """Whether `upper` dominates `lower`. A block dominates itself."""
        return self._tree.dominates(self._block(upper), self._block(lower))

    def edge_dominates(self, source: Block, target: Block, block: Block) -> bool:
        """Whether every path to `block` takes this edge."""
        blocks = self._block(source), self._block(target), self._block(block)
        return self._tree.edge_dominates(*blocks)

    def value_dominates(self, value: Value, place: Instruction) -> bool:
        """Whether `value` can be used just before `place`."""
        self._block(place.block, True)
        return self._tree.value_dominates(unwrap(value, core.Value), place._ir)

    def immediate_dominator(self, block: Block) -> Block | None:
        """Its parent in the tree. The entry and unreachable blocks have none."""
        found = self._tree.immediate_dominator(self._block(block))
        return found and wrap(found)

    def children(self, block: Block) -> list[Block]:
        """The blocks that it immediately dominates."""
        return Snapshot(map(wrap, self._tree.children(self._block(block))))

    def is_reachable(self, block: Block) -> bool:
        """Whether any path leads to it from the entry."""
        return self._tree.is_reachable(self._block(block, True))


class PostDominatorTree(BlockAnalysis):
    """Dominators of the reversed graph. `None` stands for an imagined exit after all the others."""

    cfg_only = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._tree = post_dominators.PostDominatorTree.of(function._ir)

    @property
    def exits(self) -> list[Block]:
        """The blocks at which paths end, and one of each endless loop."""
        return Snapshot(map(wrap, self._tree.exits))

    def post_dominates(self, later: Block, earlier: Block) -> bool:
        """Whether every path from `earlier` to an exit passes `later`."""
        return self._tree.post_dominates(self._block(later), self._block(earlier))

    def immediate_post_dominator(self, block: Block) -> Block | None:
        """Its parent in the tree."""
        found = self._tree.immediate_post_dominator(self._block(block))
        return found and wrap(found)

    def children(self, block: Block | None) -> list[Block]:
        """The blocks that it immediately post-dominates."""
        own = None if block is None else self._block(block)
        return Snapshot(map(wrap, self._tree.children(own)))


class DominanceFrontier(BlockAnalysis):
    """Where each block's dominance ends."""

    cfg_only = True

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._frontiers = frontiers.DominanceFrontier.of(function._ir)

    def of_block(self, block: Block) -> list[Block]:
        """The blocks that it does not strictly dominate, though it dominates a predecessor."""
        return Snapshot(map(wrap, self._frontiers.of_block(self._block(block))))

    def iterated(self, blocks: Iterable[Block]) -> list[Block]:
        """Where a variable that is assigned in these blocks needs a phi, in the text's order."""
        return Snapshot(map(wrap, self._frontiers.iterated([self._block(b) for b in blocks])))


class BlockFrequency(BlockAnalysis):
    """How often blocks run: by branch weights where there are any, and else by heuristics."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._frequencies = frequency.BlockFrequency.of(function._ir)

    def of_block(self, block: Block) -> float:
        """Its runs for each call of the function, so that the entry has 1.0."""
        return self._frequencies.of_block(self._block(block))

    def probability(self, source: Block, target: Block) -> float:
        """That `source` goes on to `target`."""
        return self._frequencies.probability(self._block(source), self._block(target))

    def count(self, block: Block) -> int | None:
        """Its runs in the whole profile, if the function has an `entry_count`."""
        calls = self.function.entry_count
        return None if calls is None else round(calls * self.of_block(block))


class CallGraph:
    """The direct calls of a module when this was made. It does not follow later edits."""

    __slots__ = ("_ir",)

    def __init__(self, module: Module) -> None:
        self._ir = call_graph.CallGraph(unwrap(module, core.Module))

    @property
    def components(self) -> list[list[Function]]:
        """The definitions, grouped by mutual recursion, with callees before their callers."""
        return [Snapshot(map(wrap, each)) for each in self._ir.components]

    def callees(self, function: Function) -> list[Function]:
        """What it calls, each once, declarations too."""
        return Snapshot(map(wrap, self._ir.callees(unwrap(function, core.Function))))

    def callers(self, function: Function) -> list[Function]:
        """What calls it, each once."""
        return Snapshot(dict.fromkeys([call.function for call in self.call_sites(function)]))

    def call_sites(self, function: Function) -> list[Instruction]:
        """The instructions that call it."""
        return Snapshot(map(wrap, self._ir.call_sites(unwrap(function, core.Function))))

    def is_recursive(self, function: Function) -> bool:
        """Whether a chain of direct calls leads back to it."""
        return self._ir.is_recursive(unwrap(function, core.Function))

    def __repr__(self) -> str:
        return f"<CallGraph of {sum(map(len, self._ir.components))} definitions>"


class LocalNames:
    """What the values and blocks of a function are called in print, as it is now."""

    __slots__ = ("_speller", "_function")

    def __init__(self, function: Function) -> None:
        self._function = unwrap(function, core.Function)
        self._speller = Speller(self._function.parent)
        self._speller.names = names.LocalNames(self._function)

    def of(self, thing: Value | Block) -> str:
        """Such as `%3`, `%loop`, `@main` or `7`."""
        if isinstance(thing, Block):
            return self._speller.block(thing._ir)
        return self._speller.value(unwrap(thing, core.Value))

    def __repr__(self) -> str:
        return f"<LocalNames of @{self._function.name}>"


class CFG:
    """A picture of a function's control-flow graph as it is now. Jupyter shows it."""

    __slots__ = ("_ir",)

    def __init__(self, function: Function, instructions: bool = True) -> None:
        self._ir = picture.CFG(unwrap(function, core.Function), instructions)

    def to_dot(self) -> str:
        """The graph for Graphviz."""
        return self._ir.to_dot()

    def to_svg(self) -> str:
        """The graph as a picture."""
        return self._ir.to_svg()

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return self.to_dot()
