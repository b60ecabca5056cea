"""Post-dominators and frontiers against their definitions, dataflow, the cache and the pictures."""

import random
from xml.etree import ElementTree

import pytest

from imugi import (
    CFG,
    Analysis,
    DominanceFrontier,
    DominatorTree,
    LoopInfo,
    PostDominatorTree,
    parse,
    solve_dataflow,
    split_block,
)

LOOP = """
define void @"<f>"(i1 %c) {
entry:
  %dead = xor i1 %c, true
  br label %"</text>&"
"</text>&":
  br i1 %c, label %"</text>&", label %done
done:
  ret void
}
define void @other() {
  ret void
}
"""


@pytest.fixture(params=range(40))
def graph(request):
    chance = random.Random(request.param)
    lines = ["define void @f(i1 %c) {"]
    for block in range(8):
        first, second = (f"label %b{chance.randrange(1, 8)}" for _ in range(2))
        end = chance.choice(["ret void", f"br {first}", *[f"br i1 %c, {first}, {second}"] * 3])
        lines.append(f"b{block}:\n {end}")
    return parse("\n".join([*lines, "}"])).functions[0]


def reached(start, avoiding):
    seen, work = set(), [start]
    while work:
        block = work.pop()
        if block is not avoiding and block not in seen:
            seen.add(block)
            work.extend(block.successors)
    return seen


def test_post_dominators(graph):
    tree = PostDominatorTree.of(graph)
    assert {block for block in graph.blocks if not block.successors} <= set(tree.exits)
    for earlier in graph.blocks:
        for later in graph.blocks:
            cut_off = reached(earlier, later).isdisjoint(tree.exits)
            assert tree.post_dominates(later, earlier) == cut_off


def test_frontiers(graph):
    tree = DominatorTree.of(graph)
    for block in tree.reverse_postorder:
        ruled = {each for each in tree.reverse_postorder if tree.dominates(block, each)}
        expected = {to for each in ruled for to in each.successors} - (ruled - {block})
        assert set(DominanceFrontier.of(graph).of_block(block)) == expected


def test_dataflow_finds_dominators(graph):
    flow = solve_dataflow(
        graph,
        transfer=lambda block, state: state | {block},
        merge=frozenset.intersection,
        initial=frozenset(graph.blocks),
        boundary=frozenset(),
    )
    tree = DominatorTree.of(graph)
    for block in tree.reverse_postorder:
        assert flow.after[block] == {each for each in graph.blocks if tree.dominates(each, block)}


def test_dataflow_that_never_settles_is_refused():
    with pytest.raises(ValueError, match="does not settle"):
        solve_dataflow(parse(LOOP).functions[0], transfer=lambda _, n: n + 1, merge=max, initial=0)


def test_iterated_frontier():
    function = parse(LOOP).functions[0]
    entry, loop, _ = function.blocks
    assert DominanceFrontier.of(function).iterated([entry, loop]) == [loop]


class Size(Analysis):
    def __init__(self, function):
        super().__init__(function)
        self.size = len(function.instructions)


class LoopSize(Analysis):
    cfg_only = True

    def __init__(self, function):
        super().__init__(function)
        self.size = sum(len(loop.blocks) for loop in LoopInfo.of(function))


class FirstFunctionsSize(Analysis):
    cfg_only = True

    def __init__(self, function):
        super().__init__(function)
        self.size = Size.of(function.module.functions[0]).size


def test_an_analysis_built_on_loops_lasts_until_the_graph_changes():
    function = parse(LOOP).functions[0]
    first = LoopSize.of(function)
    function.entry.instructions[0].erase()
    assert LoopSize.of(function) is first
    split_block(function.blocks[1].terminator)
    assert (first.size, LoopSize.of(function).size) == (1, 2)


def test_an_analysis_is_outdated_with_those_it_asked_for():
    functions = parse(LOOP).functions
    assert [FirstFunctionsSize.of(each).size for each in functions] == [4, 4]
    functions[0].entry.instructions[0].erase()
    assert [FirstFunctionsSize.of(each).size for each in functions] == [3, 3]


def test_names_stay_text_in_the_picture():
    picture = ElementTree.fromstring(CFG(parse(LOOP).functions[0])._repr_svg_())
    assert [each.text for each in picture.findall("{*}text")][3:5] == [
        '"</text>&":',
        '  br i1 %c, label %"</text>&", label %done',
    ]
    assert (len(picture.findall("{*}rect")), len(picture.findall("{*}path"))) == (3, 3)
