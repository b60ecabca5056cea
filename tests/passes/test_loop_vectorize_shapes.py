"""Loops that scalar code spells in a way that hides how regular they are."""

import pytest
from backend_tools import library
from test_loop_vectorize import HEAD, loop
from test_loop_vectorize_edges import FORCED, assert_alike
from vector_tools import pack, vector_machines

FEATURES = '"target-features"="+m,+f,+d,+v"'
BYTE = "%a = load i8, [i8 q 0]"
SPACE = f"{BYTE}; %space = icmp ult i8 %a, 90; %was = icmp ne i32 %in, 0"
WORDS = (
    "%no = select i1 %space, i1 true, i1 %was; %one = select i1 %no, i64 0, i64 1"
    "; %words.next = add i64 %words, %one"
)
RISE = f"{SPACE}; %up = select i1 %was, i32 %in, i32 1; %in.next = select i1 %space, i32 0, i32 %up"
# Each has what the vector code must hold, or nothing if there is none, and the arguments of `loop`.
LOOPS = {
    "a flag that forgets": ("splice", f"{RISE}; {WORDS}", "i32 in 1; i64 words 0", "%words.next"),
    "one that starts as 2": ("", f"{RISE}; store i32 %in, [i32 p 0]", "i32 in 2"),
    "one that flips": (
        "",
        f"{SPACE}; %up = select i1 %was, i32 0, i32 1; %in.next = select i1 %space, i32 0, i32 %up"
        f"; {WORDS}",
        "i32 in 0; i64 words 0",
        "%words.next",
    ),
    "a value that is assigned only if it differs": (
        "splice",
        f"{BYTE}; %x = and i8 %a, 3; %no = icmp eq i8 %x, %last; %one = zext i1 %no to i64"
        "; %same.next = add i64 %same, %one; %last.next = select i1 %no, i8 %last, i8 %x",
        "i8 last 1; i64 same 0",
        "%same.next",
    ),
    "a narrow maximum, compared as int": (
        "reduce.umax",
        f"{BYTE}; %w = zext i8 %a to i32; %x = xor i32 %w, 5; %o = zext i8 %m to i32"
        "; %c = icmp sgt i32 %o, %x; %t = trunc i32 %x to i8; %m.next = select i1 %c, i8 %m, i8 %t",
        "i8 m 9",
        "zext i8 %m.next to i64",
    ),
    "a narrow minimum, taken as int": (
        "reduce.smin",
        f"{BYTE}; %w = sext i8 %a to i32; %o = sext i16 %m to i32"
        "; %x = call i32 @llvm.smin(i32 %o, i32 %w); %m.next = trunc i32 %x to i16",
        "i16 m 9",
        "sext i16 %m.next to i64",
    ),
    "a maximum of what does not fit": (
        "",
        f"{BYTE}; %w = zext i8 %a to i32; %y = add i32 %w, 1; %o = zext i8 %m to i32"
        "; %x = call i32 @llvm.smax(i32 %o, i32 %y); %m.next = trunc i32 %x to i8",
        "i8 m 9",
        "zext i8 %m.next to i64",
    ),
    "a narrow flag that differs, as int": (
        "splice",
        f"{BYTE}; %last.next = and i8 %a, 1; %x = zext i8 %last.next to i32"
        "; %o = zext i8 %last to i32; %c = icmp ne i32 %o, %x; %y = zext i1 %c to i32"
        "; store i32 %y, [i32 p 0]",
        "i8 last 1",
    ),
    "a remainder beside its quotient": (
        "sub <vscale",
        f"{BYTE}; %w = sext i8 %a to i32; %d = or i32 %w, 2; %x = load i32, [i32 p 0]"
        "; %r = srem i32 %x, %d; %k = sdiv i32 %x, %d; %y = xor i32 %r, %k"
        "; store i32 %y, [i32 p 0]",
    ),
    "a fill with what it may overwrite": (
        "vp.store",
        "%x = load i32, ptr %q; store i32 %x, [i32 p 0]",
    ),
    "the same, of a changed value": (
        "vp.store",
        "%x = load i32, ptr %q; %y = add i32 %x, 1; store i32 %y, [i32 p 0]",
    ),
    "a misaligned copy": (
        "interleave4",
        "%x = load i32, [i32 q 0], align 1; store i32 %x, [i32 p 0], align 1",
    ),
    "a copy of a struct": (
        "interleave2",
        "%e = shl i64 %i, 1; %to = getelementptr i16, ptr %p, i64 %e"
        "; %from = getelementptr i32, ptr %q, i64 %i"
        "; call void @llvm.memcpy(ptr align 2 %to, ptr align 2 %from, i64 4, i1 false)",
    ),
    "a second count": (
        "vp.store",
        "store i8 1, [i8 p 0]; %c = icmp uge i64 %i, %gap; br i1 %c, label %left, label %on; on:"
        "; store i8 2, [i8 p 900]",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_it_does_what_it_did(optimise, name):
    wanted, *parts = LOOPS[name]
    before = loop(*parts, hints=FORCED)
    after = optimise(before, "loop-vectorize")
    assert wanted in after and ("vscale" in after) == bool(wanted) and "cttz" not in after
    assert_alike(before, after, [(800, 1), (800, 77), (0, 9), (4, 30), (28, 29), (28, 30)])


def test_a_fill_needs_no_test_of_overlap(optimise):
    before = loop(LOOPS["a fill with what it may overwrite"][1], hints=FORCED)
    assert "store i32" not in optimise(before, "loop-vectorize")


@pytest.mark.parametrize("kind", ["sadd", "ssub"])
@pytest.mark.parametrize("asked", ["slt i8 %a, 0", "sgt i8 %a, 0", "sgt i8 %a, -1", "sgt i8 %b, 0"])
@pytest.mark.parametrize("ends", ["127, i8 -128", "-128, i8 127"])
def test_an_overflow_saturates_only_to_the_right_end(optimise, kind, asked, ends):
    body = (
        f"{BYTE}; %b = load i8, [i8 p 0]"
        f"; %both = call {{i8, i1}} @llvm.{kind}.with.overflow(i8 %a, i8 %b)"
        "; %r = extractvalue {i8, i1} %both, 0; %over = extractvalue {i8, i1} %both, 1"
        f"; %c = icmp {asked}; %end = select i1 %c, i8 {ends}"
        "; %x = select i1 %over, i8 %end, i8 %r; store i8 %x, [i8 p 0]"
    )
    before = loop(body, hints=FORCED)
    after = optimise(before, "loop-vectorize")
    rises = ("sgt" in asked) != (kind == "ssub" and "%b" in asked)
    is_right = rises == ends.startswith("127") and (kind, asked) != ("ssub", "sgt i8 %a, 0")
    assert (f"{kind}.sat" in after) == is_right
    values = [-128, -127, -1, 0, 1, 127]
    pairs = pack("i8", values * 6 + [each for each in values for _ in values])
    old, new = bytearray(pairs), bytearray(pairs)
    vector_machines(before, lengths=[128])[0].call("f", old, 36, 36)
    vector_machines(after, lengths=[128])[0].call("f", new, 36, 36)
    assert new == old


@pytest.mark.parametrize(
    ("one", "two", "extension", "width", "wanted"),
    [
        ("shl", "lshr", "zext", 8, "fshl"),
        ("lshr", "shl", "zext", 8, "fshr"),
        ("shl", "lshr", "sext", 8, ""),
        ("shl", "lshr", "zext", 9, ""),
    ],
)
def test_a_byte_is_rotated_as_a_byte(optimise, one, two, extension, width, wanted):
    body = (
        f"{BYTE}; %x = {extension} i8 %a to i32; %k = trunc i64 %gap to i32"
        f"; %rest = sub i32 {width}, %k; %l = {one} i32 %x, %k; %r = {two} i32 %x, %rest"
        "; %y = or i32 %l, %r; %t = trunc i32 %y to i8; store i8 %t, [i8 p 0]"
    )
    before = loop(body, hints=FORCED)
    after = optimise(before, "licm,loop-vectorize")
    assert "vp.store" in after and (wanted in after if wanted else "fsh" not in after)
    assert_alike(before, after, [(k, 40) for k in (0, 1, 5, 8)])


@pytest.mark.parametrize(
    ("start", "step", "test", "is_exact"),
    [
        (0.0, 1.0, "olt float %x.next, 64.0", True),
        (9.0, -3.0, "uge float %x.next, -6.0", True),
        (70.0, 2.0, "ole float %x.next, 64.0", True),
        (-0.0, 1.0, "olt float %x.next, 1.0", False),
        (0.0, 0.5, "olt float %x.next, 8.0", False),
        (0.0, 1.0, "ogt float %x.next, 8.0", False),
        (16777210.0, 3.0, "olt float %x.next, 16777230.0", False),
    ],
)
@pytest.mark.parametrize("is_negated", [False, True])
def test_a_float_counter_of_small_whole_numbers(optimise, start, step, test, is_exact, is_negated):
    opposites = {"olt": "uge", "uge": "olt", "ole": "ugt", "ogt": "ule"}
    before = f"""{HEAD}
define i32 @f() {FEATURES} {{
entry:
  br label %loop
loop:
  %x = phi float [{start}, %entry], [%x.next, %loop]
  %h = phi i32 [0, %entry], [%h.next, %loop]
  %bits = bitcast float %x to i32
  %mixed = mul i32 %h, 31
  %h.next = add i32 %mixed, %bits
  %x.next = fadd float %x, {step}
  %c = fcmp {opposites[test[:3]] + test[3:] if is_negated else test}
  br i1 %c, {"label %done, label %loop" if is_negated else "label %loop, label %done"}
done:
  ret i32 %h.next
}}"""
    after = optimise(before, "indvars")
    assert ("phi float" not in after) == is_exact
    old, new = [vector_machines(each, lengths=[128])[0] for each in (before, after)]
    assert new.call("f") == old.call("f")


def test_a_small_block_is_taken_by_rows(optimise):
    before = f"""{HEAD}
define void @f(ptr noalias %p, ptr %q, i64 %pitch) {FEATURES} {{
entry:
  br label %row
row:
  %i = phi i64 [0, %entry], [%i.next, %end]
  %offset = mul nsw i64 %i, %pitch
  br label %column
column:
  %j = phi i64 [0, %row], [%j.next, %column]
  %k = add nsw i64 %offset, %j
  %from = getelementptr inbounds i16, ptr %q, i64 %k
  %x = load i16, ptr %from
  %y = mul i16 %x, 3
  %to = getelementptr inbounds [8 x i16], ptr %p, i64 %i, i64 %j
  store i16 %y, ptr %to
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp ne i64 %j.next, 8
  br i1 %more, label %column, label %end
end:
  %i.next = add nuw nsw i64 %i, 1
  %again = icmp ne i64 %i.next, 4
  br i1 %again, label %row, label %done
done:
  ret void
}}"""
    after = optimise(before, "loop-unroll-full,loop-vectorize,instcombine,slp-vectorizer")
    assert "strided" not in after and after.count("store <8 x i16>") == 4
    for machine in vector_machines(after):
        rows = bytearray(64)
        machine.call("f", rows, pack("i16", list(range(44))), 11)
        assert rows == pack("i16", [3 * (11 * i + j) for i in range(4) for j in range(8)])


def test_two_bounds_become_one_count(optimise):
    before = f"""{HEAD}
define i32 @f(ptr %p, i64 %one, i64 %two) {FEATURES} {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%i.next, %body]
  %s = phi i32 [7, %entry], [%s.next, %body]
  %within = icmp slt i64 %i, %one
  br i1 %within, label %body, label %done
body:
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i32, ptr %at
  %s.next = add i32 %s, %x
  %i.next = add nuw nsw i64 %i, 1
  %last = icmp eq i64 %i.next, %two
  br i1 %last, label %done, label %loop, !llvm.loop !0
done:
  %sum = phi i32 [%s, %loop], [%s.next, %body]
  ret i32 %sum
}}
!0 = distinct !{{!0, !1}}
!1 = !{{{FORCED}}}"""
    after = optimise(before, "loop-vectorize")
    assert "vp.load" in after and "load i32" not in after
    assert_alike(before, after, [(-3, 5), (0, 0), (1, 9), (9, 1), (40, 39), (40, 40), (39, 0)], 160)


@pytest.mark.parametrize("promise", ["noalias", ""])
def test_a_row_stays_in_a_register_unless_it_may_change(optimise, promise):
    before = f"""{HEAD}
define void @f(ptr {promise} %p, ptr %q) {FEATURES} {{
entry:
  br label %row
row:
  %i = phi i64 [0, %entry], [%i.next, %end]
  br label %column
column:
  %j = phi i64 [0, %row], [%j.next, %column]
  %from = getelementptr inbounds i32, ptr %q, i64 %j
  %x = load i32, ptr %from
  %to = getelementptr inbounds [4 x i32], ptr %p, i64 %i, i64 %j
  store i32 %x, ptr %to
  %j.next = add nuw nsw i64 %j, 1
  %more = icmp ne i64 %j.next, 4
  br i1 %more, label %column, label %end, !llvm.loop !0
end:
  %i.next = add nuw nsw i64 %i, 1
  %again = icmp ne i64 %i.next, 3
  br i1 %again, label %row, label %done
done:
  ret void
}}
!0 = distinct !{{!0, !1}}
!1 = !{{{FORCED}}}"""
    after = optimise(before, "loop-vectorize")
    assert (after.index("@llvm.vp.load") < after.index("row:")) == bool(promise)
    for machine in vector_machines(after):
        rows = bytearray(48)
        machine.call("f", rows, pack("i32", [1, 2, 3, 4]))
        assert rows == pack("i32", [1, 2, 3, 4] * 3)


@pytest.mark.parametrize(
    "fill",
    [
        "%x = load i64, [i64 q 0]; store i64 %x, ptr %v",
        "%from = getelementptr i16, ptr %q, i64 %i"
        "; call void @llvm.memcpy(ptr align 2 %v, ptr align 2 %from, i64 8, i1 false)",
    ],
)
def test_a_small_sort_becomes_a_network(optimise, fill):
    body = (
        f"{fill}; br label %a; a:"
        "; %j = phi i64 [0, %loop], [%j.1, %a.end]; %j.1 = add nuw nsw i64 %j, 1; br label %b; b:"
        "; %k = phi i64 [%j.1, %a], [%k.1, %b]"
        "; %l = load i16, [i16 v %j]; %h = load i16, [i16 v %k]"
        "; %low = call i16 @llvm.smin(i16 %l, i16 %h); %high = call i16 @llvm.smax(i16 %l, i16 %h)"
        "; store i16 %low, [i16 v %j]; store i16 %high, [i16 v %k]; %k.1 = add nuw nsw i64 %k, 1"
        "; %c = icmp ne i64 %k.1, 4; br i1 %c, label %b, label %a.end; a.end:"
        "; %d = icmp ne i64 %j.1, 3; br i1 %d, label %a, label %end; end:"
        "; %y = load i16, ptr %second; store i16 %y, [i16 p 0]"
    )
    places = "entry: %v = alloca [4 x i16], align 8\n%second = getelementptr i16, ptr %v, i64 1"
    before = loop(body, hints=FORCED).replace("entry:", places)
    after = optimise(before, "loop-unroll-full,sroa,loop-vectorize")
    assert "vp.store" in after and "alloca" not in after
    assert_alike(before, after, [(800, 1), (800, 77)])


BIT_LOOPS = [
    ("%less = add i32 %x, -1; %x.next = and i32 %less, %x", "ne i32 %x.next, 0"),
    ("%x.next = lshr i32 %x, 1", "ne i32 %x.next, 0"),
    ("%x.next = lshr i32 %x, 1", "ne i32 %x, 0"),
    ("%x.next = lshr i32 %x, 1", "ugt i32 %x, 3"),
    ("%x.next = lshr i32 %x, 1", "uge i32 %x.next, 16"),
    ("%x.next = shl i32 %x, 1", "ne i32 %x.next, 0"),
    ("%x.next = shl i32 %x, 1", "ne i32 %x, 0"),
]


def bit_loop(step, test, result):
    return f"""{HEAD}
define i32 @f(i32 %start) mustprogress "target-features"="+m,+zbb" {{
entry:
  br label %loop
loop:
  %x = phi i32 [%start, %entry], [%x.next, %loop]
  %n = phi i32 [0, %entry], [%n.next, %loop]
  %n.next = add i32 %n, 1; {step}; %more = icmp {test}
  br i1 %more, label %loop, label %done
done:
  ret i32 {result}
}}""".replace("; ", "\n")


def test_a_loop_whose_bits_are_needed_later_is_not_counted(optimise):
    assert "ctlz" not in optimise(bit_loop(*BIT_LOOPS[4], "%x.next"), "loop-idiom")


@pytest.mark.parametrize(("step", "test"), BIT_LOOPS)
def test_a_loop_over_bits_goes(optimise, step, test):
    before = bit_loop(step, test, "%n.next")
    after = optimise(before, "loop-idiom,indvars,loop-deletion")
    assert "phi" not in after
    old, new = library(before), library(after)
    for number in (0, 1, 2, 3, 4, 15, 16, 31, 32, 0x505, 1 << 31, 0xFFFFFFFF):
        assert new.call("f", number) == old.call("f", number), number
