import random

import pytest

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.loops.forest import LoopInfo


def graph(parse, edges, extra=""):
    """A function whose block `bN` has the successors `edges[N]`."""
    lines = []
    for number, targets in enumerate(edges):
        labels = ", ".join(f"label %b{target}" for target in targets)
        end = ["ret void", f"br {labels}", f"br i1 %c, {labels}"][len(targets)]
        lines.append(f"b{number}: {end}")
    return parse("define void @f(i1 %c) {\n" + "\n".join(lines) + "\n}" + extra).functions[0]


def names(blocks):
    return [block.name for block in blocks]


def test_nest(parse):
    info = LoopInfo.of(graph(parse, [[1], [2], [3, 4], [4], [2, 5], [1, 6], []]))
    (outer,) = info
    inner, last = info.innermost_first
    assert last is outer and inner.parent is outer and inner.depth == 2
    assert names(inner.blocks) == ["b2", "b3", "b4"]
    assert names([inner.preheader, inner.latch, *inner.exits]) == ["b1", "b4", "b5"]
    assert outer.contains(inner.header) and not inner.contains(outer.header)


def test_a_cycle_with_two_entries_is_no_loop(parse):
    assert not LoopInfo.of(graph(parse, [[1, 2], [2], [1, 3], []])).outermost_first


@pytest.mark.parametrize("seed", range(30))
def test_loops_match_their_definition(parse, seed):
    chance = random.Random(seed)
    edges = [[chance.randrange(1, 12) for _ in range(chance.choice([1, 2, 2]))] for _ in range(12)]
    function = graph(parse, edges)
    tree = DominatorTree.of(function)
    expected = {}
    for header in tree.reverse_postorder:
        work = [b for b in header.preds if tree.is_reachable(b) and tree.dominates(header, b)]
        for block in work:
            body = expected.setdefault(header, {header})
            if block not in body and tree.is_reachable(block):
                body.add(block)
                work.extend(block.preds)
    found = LoopInfo.of(function).outermost_first
    assert {loop.header: set(loop.blocks) for loop in found} == expected


def test_loops_multiply_frequencies_and_conserve_flow(parse):
    function = graph(parse, [[1], [2], [3, 4], [4], [2, 5], [1, 6], []])
    found = [BlockFrequency.of(function).of_block(block) for block in function.blocks]
    assert found == pytest.approx([1, 32, 1024, 512, 1024, 32, 1])


@pytest.mark.parametrize(
    "test, tail, side, chance",
    [
        ("icmp ult i32 %x, 9", "", "ret void", 0.5),
        ("icmp eq ptr %p, null", "", "ret void", 0.375),
        ("icmp sgt i32 %x, 0", "", "ret void", 0.625),
        ("icmp ult i32 %x, 9", ', !prof !{!"branch_weights", i32 1, i32 3}', "ret void", 0.25),
        ("icmp ult i32 %x, 9", "", "call void @cold()\nret void", 1 / 17),
        ("icmp ult i32 %x, 9", "", "unreachable", 0),
    ],
)
def test_heuristics(parse, test, tail, side, chance):
    function = parse(f"""declare void @cold() cold
    define void @f(i32 %x, ptr %p) {{
      %c = {test}
      br i1 %c, label %yes, label %no {tail}
    yes: {side}
    no: ret void
    }}""").get_function("f")
    found = BlockFrequency.of(function).of_block(function.blocks[1])
    assert found == pytest.approx(chance, abs=1e-5)
