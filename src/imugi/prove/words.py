"""The proof obligations of the algebra that the back end does on words, as it is shipped.

Each of these runs on `UnknownGraph`, for each operation and along each way through the code:

| Code                | Claim                                                                  |
|---------------------|------------------------------------------------------------------------|
| `legalise/words.py` | The simpler node has the value of the first, wherever that is defined  |
| `node.py`           | The top bits are as it says, even where a shift is poison              |
| `demand.py`         | No other bits of an operand matter; a replacement has the bits read    |

What it hands to `selects.py` and `constants.py` is not followed, and no node is an address, a load
or a store.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Final

import z3

from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.prove import symbolic
from imugi.prove.obligation import Claim, Obligation
from imugi.prove.unknown_graph import WORD_OPERATIONS, UnknownGraph, UnknownNode, exists_at

_PACKAGE: Final = "imugi.codegen.isel"
_NOT_FOLLOWED: Final = ["simplify_select", "multiply_by_constant", "divide_by_constant"]

# Runs the code on a graph. It gives what must hold afterwards, or None if nothing was claimed.
_Check = Callable[[Any, UnknownGraph], Any]


def shipped_word_sources() -> dict[str, str]:
    names = [f"{_PACKAGE}.{leaf}" for leaf in ("node", "legalise.words", "demand")]
    return {name: symbolic.source_of(name) for name in names}


def _simplified(words: Any, graph: UnknownGraph) -> Any:
    root = graph.root
    simpler = words._simplify(graph, root)
    if simpler is None:
        return None
    given = graph.inputs if _may_pass_width(root) else [root, *graph.inputs]
    graph.premises += [graph.is_defined(each) for each in given if each.is_open]
    defined = [graph.is_defined(each) for each in graph.built if not _may_pass_width(each)]
    return z3.And(simpler.word == root.word, *defined)


def _may_pass_width(node: UnknownNode) -> bool:
    """Logical shifts by constants are merged even so, and must then give zero."""
    return node.op in (Dag.SHL, Dag.LSHR) and node.operands[1].candidates == [Dag.CONSTANT]


def _inferred(node: Any, graph: UnknownGraph) -> Any:
    root = graph.root
    node.infer_top_bits(root, graph.width)
    if DagIs.SHIFT[root.op]:  # The machine takes the amount modulo the width.
        amount = graph.unknown()
        graph.premises.append(amount.word == root.operands[1].word & graph.width - 1)
        root.operands = [root.operands[0], amount]
    graph.premises.append(graph.is_defined(root))
    return z3.And(graph.promises) if graph.promises else None


def _agree(first: Any, second: Any, bits: Any) -> Any:
    """In so many of their low bits."""
    count, width = symbolic.number(bits), first.size()
    in_part = z3.Or((count <= 0).formula, (first ^ second) << width - count.bits(width) == 0)
    return z3.If((count >= width).formula, first == second, in_part)


def _read(demand: Any, graph: UnknownGraph) -> Any:
    root = graph.root
    others = []
    for index, each in enumerate(root.operands):
        bits = demand._read_bits(root, index)
        is_whole = each.candidates == [Dag.CONSTANT] or bits >= graph.width
        other = each.word if is_whole else graph.unknown().word
        if isinstance(bits, int) and not is_whole:  # The same claim, but easier for the solver.
            other = z3.Concat(
                z3.Extract(graph.width - 1, bits, other), z3.Extract(bits - 1, 0, each.word)
            )
        graph.premises.append(_agree(each.word, other, bits))
        others.append(other)
    if all(other is each.word for other, each in zip(others, root.operands)):
        return None
    return _agree(root.word, graph.result(root.op, others)[0], root.demanded)


def _dropped(demand: Any, graph: UnknownGraph) -> Any:
    root = graph.root
    operands, demanded = root.operands, root.demanded
    demand._simplify(graph, root)
    changed, root.operands = root.operands, operands
    if root.replacement is not None:
        return _agree(root.word, root.replacement.word, demanded)
    if changed is operands:
        return None
    return _agree(root.word, graph.result(root.op, [each.word for each in changed])[0], demanded)


def _claims(check: _Check, module: Any, op: int, width: int) -> list[Claim]:
    def run() -> tuple[UnknownGraph, Any]:
        graph = UnknownGraph(op, width)
        return graph, check(module, graph)

    claims = []
    for (graph, formula), way, hazards in symbolic.each_way(run) if exists_at(op, width) else []:
        if formula is not None or hazards:
            holds = z3.And(formula is None or formula, z3.Not(z3.Or(hazards)))
            premise = z3.And(*way, *graph.premises, *graph.equations())
            claims.append(Claim(holds, graph.described(), premise))
    return claims


def word_obligations(sources: dict[str, str] | None = None) -> list[Obligation]:
    """Those of the code as shipped, or of an edited copy of `shipped_word_sources`."""
    sources = sources or shipped_word_sources()
    modules = symbolic.load(sources, merges=False)
    node, words, demand = sources
    vars(modules[words]).update(dict.fromkeys(_NOT_FOLLOWED, lambda *arguments: None))
    checks: list[tuple[str, _Check, str]] = [
        ("simplifying", _simplified, words),
        ("top bits of", _inferred, node),
        ("bits read by", _read, demand),
        ("dropping", _dropped, demand),
    ]
    found = []
    for title, check, name in checks:
        for op in WORD_OPERATIONS:
            build = partial(_claims, check, modules[name], op)
            if _does_something(check, modules[name], op):
                title_of = f"{title} {OPERATION_NAMES[op]}"
                found.append(Obligation(title_of, None, build, source=sources[name]))
    return found


def _does_something(check: _Check, module: Any, op: int) -> bool:
    ways = symbolic.each_way(lambda: check(module, UnknownGraph(op, 64)))
    return any(formula is not None for formula, _, _ in ways)
