"""Loops whose first or last trips differ from the rest, and loops whose step is not known."""

import random

import pytest
from test_loop_vectorize import HEAD, loop
from vector_tools import vector_machines

NARROW = "%k = trunc i64 %i to i32; %m = trunc i64 %n to i32; %g = trunc i64 %gap to i32"
FORCED = '!"llvm.loop.vectorize.enable", i1 true'
# Each makes `%j` from the counter `%k` and the count `%m`.
INDICES = {
    "the next, in a ring": "%a = add i32 %k, 1; %j = urem i32 %a, %m",
    "three on, in a ring": "%a = add i32 %k, 3; %j = srem i32 %a, %m",
    "two back, in a ring": "%a = add i32 %k, %m; %b = add i32 %a, -2; %j = urem i32 %b, %m",
    "down a ring": "%a = sub i32 %m, %k; %j = srem i32 %a, %m",
    "clamped at both ends": "%a = add i32 %k, -2; %b = call i32 @llvm.smax.i32(i32 %a, i32 0)"
    "; %e = add i32 %m, -5; %j = call i32 @llvm.smin.i32(i32 %b, i32 %e)",
    "the last for the first": "%c = icmp eq i32 %k, 0; %a = add i32 %k, -1; %e = add i32 %m, -1"
    "; %j = select i1 %c, i32 %e, i32 %a",
    "one test for both ends": "%a = add i32 %k, -1; %e = add i32 %m, -2; %c = icmp ult i32 %a, %e"
    "; %j = select i1 %c, i32 %k, i32 1",
    "the same, going down": "%b = sub i32 %m, %k; %a = add i32 %b, -2; %e = add i32 %m, -3"
    "; %c = icmp ugt i32 %e, %a; %j = select i1 %c, i32 %k, i32 1",
}


def assert_alike(before, after, runs, size=1600):
    scalar = vector_machines(before, lengths=[128])[0]
    data = random.Random(size).randbytes(size)
    for machine in vector_machines(after):
        for arguments in runs:
            old, new = bytearray(data), bytearray(data)
            assert machine.call("f", new, *arguments) == scalar.call("f", old, *arguments)
            assert new == old, (machine, arguments)


@pytest.mark.parametrize("name", INDICES)
def test_the_interior_needs_no_gather(optimise, name):
    rest = "%w = sext i32 %j to i64; %x = load i32, [i32 q %w]; store i32 %x, [i32 p 0]"
    before = loop(f"{NARROW}; {INDICES[name]}; {rest}", hints=FORCED)
    after = optimise(before, "licm,loop-vectorize")
    assert "vp.load" in after and "gather" not in after and "rem <" not in after
    assert_alike(before, after, [(800, n) for n in (1, 2, 3, 4, 5, 6, 70)] + [(16, 40)])


BUT_LAST = "%e = add i64 %n, -1; %c = icmp ne i64 %i, %e; br i1 %c, label %on, label %latch; on:"


def test_a_store_to_one_place_is_not_left_to_a_trip_that_skips_it(optimise):
    body = f"%x = load i32, [i32 q 0]; store i32 %x, [i32 q 0]; {BUT_LAST}; store i32 %x, ptr %p"
    before = loop(body, hints=FORCED)
    after = optimise(before, "licm,loop-vectorize")
    assert "vp.store" in after
    assert_alike(before, after, [(800, n) for n in (1, 2, 3, 70)])


def test_a_segment_reads_no_further_than_the_last_trip_that_loads(optimise):
    body = f"{BUT_LAST}; %k = shl nsw i64 %i, 1; %x = load i8, [i8 q %k]; store i8 %x, [i8 p 0]"
    before = loop(body, hints=FORCED)
    after = optimise(before, "licm,loop-vectorize")
    assert "deinterleave2" in after
    assert_alike(before, after, [(100, 41)], 100 + 2 * 39 + 1)


@pytest.mark.parametrize("predicate", ["eq", "slt", "sge", "ule", "ugt"])
@pytest.mark.parametrize("bound", ["add i32 %g, 1", "add i32 %e, -2", "add i32 %e, 1"])
def test_a_counter_that_wraps_has_no_interior(optimise, predicate, bound):
    body = (
        f"{NARROW}; %a = add i32 %k, %g; %e = add i32 %g, %m; %b = {bound}"
        f"; %c = icmp {predicate} i32 %a, %b; %x = select i1 %c, i8 3, i8 4; store i8 %x, [i8 p 0]"
    )
    before = loop(body, hints=FORCED)
    after = optimise(before, "licm,loop-vectorize")
    assert "vp.store" in after and f"icmp {predicate} <" not in after
    starts = [end - back for end in (1 << 31, 1 << 32) for back in (1, 2, 3, 9, 19, 20, 21, 22)]
    assert_alike(before, after, [(start, 20) for start in [5, *starts]], 32)


@pytest.mark.parametrize("predicate", ["slt", "sle", "ult", "ule"])
def test_an_unknown_step_is_divided_by(optimise, predicate):
    before = f"""{HEAD}
define i32 @f(ptr %p, i32 %start, i32 %end, i32 %half) "target-features"="+m,+f,+d,+v" {{
entry:
  %step = shl i32 %half, 1
  br label %loop
loop:
  %j = phi i32 [%start, %entry], [%j.next, %loop]
  %at = phi ptr [%p, %entry], [%at.next, %loop]
  store i32 %j, ptr %at
  %at.next = getelementptr inbounds i32, ptr %at, i64 1
  %j.next = add i32 %j, %step
  %more = icmp {predicate} i32 %j.next, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 %j.next
}}"""
    after = optimise(before, "loop-vectorize")
    assert "udiv" in after and "vp.load.ff" not in after and "cttz" not in after
    top = (1 << (31 if predicate[0] == "s" else 32)) - 1
    runs = [(5, end, 3) for end in (0, 11, 12, 304, 305, 306)] + [(9, 3, 0)]
    runs += [(top - 500, top - 6, 3), (top - 2, top + 300, 3), (0, top - (1 << 25), 1 << 24)]
    assert_alike(before, after, runs)
