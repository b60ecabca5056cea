"""Random counters that wrap, overflow and step over their bounds, against a run of each loop."""

import random

import pytest
from loop_runner import BASE, LAYOUT, Run, Undefined, assert_refines

from imugi.analysis.loops.forest import LoopInfo
from imugi.analysis.loops.scev import ScalarEvolution

PREDICATES = "ne ne ult ule ugt uge slt sle sgt sge".split()
EDGES = [0, 1, 2, 7, 12, 120, 127, -128, -125, -6, -1]


def counted_loop(chance, start="%start", bound="%bound"):
    predicate = chance.choice(PREDICATES)
    step = chance.choice([1, 1, 1, 2, 3, 4]) * (-1 if "g" in predicate else 1)
    flags = chance.choice(["", "nsw", "nsw", "nuw"])
    guard = chance.choice([f"icmp {predicate} i8 {start}, {bound}", "icmp eq i8 0, 0"])
    return f"""{LAYOUT}
define i64 @f(i8 %start, i8 %bound, ptr %p) {{
entry:
  %go = {guard}
  br i1 %go, label %loop, label %out
loop:
  %i = phi i8 [{start}, %entry], [%next, %loop]
  %sum = phi i16 [0, %entry], [%more, %loop]
  %near = add {chance.choice(["", "nsw", "nuw"])} i8 %i, {chance.choice([0, 1, 5])}
  %wide = {chance.choice(["sext", "zext"])} i8 %near to i64
  %at = getelementptr i16, ptr %p, i64 %wide
  %old = load i16, ptr %at
  %low = icmp {chance.choice(PREDICATES)} i8 %i, {chance.choice([bound, "0", "100"])}
  %bit = zext i1 %low to i16
  %more = add i16 %sum, {chance.choice(["%old", "%old", "%bit"])}
  store i16 %more, ptr %at
  %next = add {flags} i8 %i, {step}
  %again = icmp {predicate} i8 {chance.choice(["%i", "%next", "%next"])}, {bound}
  br i1 %again, label %loop, label %out
out:
  %last = phi i64 [-1, %entry], [{chance.choice(["%wide", "0"])}, %loop]
  ret i64 %last
}}"""


def test_constant_trip_counts_are_right(parse):
    chance = random.Random(1)
    known = 0
    for _ in range(150):
        function = parse(counted_loop(chance, *chance.choices(EDGES, k=2))).functions[0]
        (loop,) = LoopInfo.of(function)
        count = ScalarEvolution.of(function).trip_count(loop)
        try:
            runs = count and Run(function, 0, 0, BASE).counts.get("loop")
        except Undefined:
            continue
        assert runs in (None, count)
        known += runs is not None
    assert known > 40


@pytest.mark.parametrize(
    "passes", ["indvars", "loop-reduce", "loop-unroll<O3>", "indvars,loop-unroll<O3>,loop-reduce"]
)
def test_passes_keep_behaviour(parse, optimise, passes):
    chance = random.Random(passes)
    compared = changed = 0
    for _ in range(40):
        text = counted_loop(chance, chance.choice(["%start", "%start", "0", "120"]))
        after = optimise(text, passes)
        starts = chance.choices(EDGES, k=4)
        inputs = [(start, start + chance.randint(-9, 9), BASE) for start in starts]
        if after != optimise(text, "loop-simplify"):
            changed += 1
            compared += assert_refines(parse(text), parse(after), inputs)
    assert changed > 5 and compared > 15


def test_printer(imugi):
    text = """define void @f(ptr %p, i64 %n) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %out
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr i32, ptr %p, i64 %i
  %next = add nsw i64 %i, 1
  %again = icmp slt i64 %next, %n
  br i1 %again, label %loop, label %out
out:
  ret void
}"""
    printed = imugi("opt", "-disable-output", "-passes=print<scalar-evolution>", input=text).stderr
    assert "Loop %loop: trip count %n\n" in printed
    assert "%at = {%p, +, 4}" in printed
