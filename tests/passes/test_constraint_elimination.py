"""Each kind of check that can be shown to pass goes, and its near miss stays."""

import re

import pytest
from checked_loops import run

from imugi.analysis.constraints.checks import Checks

LAYOUT = 'target datalayout = "e-m:e-p:64:64-i64:64-n32:64-S128"\ndeclare void @fail() noreturn\n'
FAIL = "bad:\n  call void @fail()\n  unreachable\n"
CHECKED_ADD = "call {i32, i1} @llvm.sadd.with.overflow.i32"


def guarded(guards, body):
    """`body` defines %ok, and runs if each guard holds."""
    lines = ["entry:"]
    for index, guard in enumerate(guards):
        lines += [f"%g{index} = icmp {guard}", f"br i1 %g{index}, label %b{index}, label %out"]
        lines.append(f"b{index}:")
    lines += [*body.split(";"), "br i1 %ok, label %out, label %bad", FAIL, "out:", "ret void"]
    parameters = "i32 noundef %x, i32 noundef %i, i32 noundef %n, i32 noundef %size"
    return f"{LAYOUT}define void @f({parameters}) {{\n" + "\n".join(lines) + "\n}"


def looped(body, trips="%n", attributes=""):
    """`body` defines %ok and %v.next from the counter %i, from %byte, and from %v, at first 0."""
    return f"""{LAYOUT}
define i32 @f(ptr %p, i32 noundef %n, i32 noundef %size) {attributes} {{
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%i.next, %latch]
  %v = phi i32 [0, %entry], [%v.next, %latch]
  %more = icmp slt i32 %i, {trips}
  br i1 %more, label %body, label %out
body:
  %loaded = load volatile i8, ptr %p
  %byte = zext i8 %loaded to i32
  {body.replace(";", chr(10))}
  br i1 %ok, label %latch, label %bad
latch:
  %i.next = add nsw i32 %i, 1
  br label %head
{FAIL}
out:
  ret i32 %v
}}"""


def has_check(optimise, text, passes="constraint-elimination<only-checks>"):
    return "call void @fail" in optimise(text, passes)


NO_OVERFLOW = "%bit = extractvalue {i32, i1} %pair, 1;%ok = xor i1 %bit, true"
STRAIGHT = [
    (
        ["slt i32 %i, %n", "sle i32 %n, %size"],
        "%ok = icmp slt i32 %i, %size",
        ("slt i32 %i, %n", "sle i32 %i, %n"),
    ),
    (["ult i32 %i, %n", "ule i32 %n, %size"], "%ok = icmp ult i32 %i, %size", ("ule", "sle")),
    (
        ["slt i32 %i, %n", "slt i32 %n, %size"],
        f"%pair = {CHECKED_ADD}(i32 %i, i32 2);{NO_OVERFLOW}",
        ("i32 2", "i32 3"),
    ),
    (
        ["ult i32 %i, %n"],
        "%d = sub i32 %n, %i;%h = lshr i32 %d, 1;%m = add i32 %i, %h;%ok = icmp ult i32 %m, %n",
        ("icmp ult i32 %i", "icmp ule i32 %i"),
    ),
    (["ule i32 %n, %size"], "%r = urem i32 %x, %n;%ok = icmp ult i32 %r, %size", ("urem", "srem")),
    (
        ["slt i32 %n, %size"],
        "%r = call i32 @llvm.smin.i32(i32 %x, i32 %n);%ok = icmp slt i32 %r, %size",
        ("smin", "umin"),
    ),
    (["sge i32 %i, 0", "slt i32 %i, %n"], "%ok = icmp ult i32 %i, %n", ("%i, 0", "%i, -1")),
    (["ule i32 %i, %n", "ne i32 %i, %n"], "%ok = icmp ult i32 %i, %n", ("ne i32 %i", "ne i32 %x")),
    (["slt i32 %i, %n"], "%j = add nsw i32 %n, 1;%ok = icmp slt i32 %i, %j", (" nsw", "")),
]
SUM = f"%pair = {CHECKED_ADD}(i32 %v, i32 %byte);%v.next = extractvalue {{i32, i1}} %pair, 0;"
LOOPS = [
    (looped(SUM + NO_OVERFLOW, 8421504), ("8421504", "8421505")),
    (
        looped(
            "%w = add i32 %v, 1;%end = icmp eq i32 %w, 10;%v.next = select i1 %end, i32 0, i32 %w;"
            "%ok = icmp ult i32 %v, 10"
        ),
        ("%w, 10", "%w, 11"),
    ),
    (
        looped(
            "%odd = and i32 %byte, 1;%v.next = add i32 %v, %odd;%ok = icmp slt i32 %v, %n",
        ),
        ("%byte, 1", "%byte, 2"),
    ),
    (
        looped("%b = and i32 %byte, 7;%v.next = xor i32 %v, %b;%ok = icmp ult i32 %v, 8"),
        ("%byte, 7", "%byte, 8"),
    ),
]


@pytest.mark.parametrize(
    ("text", "miss"), [(guarded(guards, body), miss) for guards, body, miss in STRAIGHT] + LOOPS
)
def test_a_sure_check_goes_and_its_near_miss_stays(optimise, text, miss):
    assert not has_check(optimise, text)
    assert miss[0] in text
    assert has_check(optimise, text.replace(*miss))


def test_a_halved_number_bounds_the_trips_only_if_it_is_tested(optimise):
    text = looped("%v.next = lshr exact i32 %v, 1;%ok = icmp ult i32 %i, 33")
    text = text.replace("[0, %entry], [%v.next", "[%odd, %entry], [%v.next")
    text = text.replace("entry:", "entry:\n%odd = or i32 %size, 8").replace(
        "ret i32 %v", "ret i32 0"
    )
    assert has_check(optimise, text)
    assert not has_check(optimise, text.replace("slt i32 %i, %n", "ne i32 %v, 0"))


def test_other_comparisons_are_decided_unless_it_looks_only_at_checks(optimise):
    text = guarded(*STRAIGHT[0][:2]).replace("  unreachable", "ret void").replace(" noreturn", "")
    assert not has_check(optimise, text, "constraint-elimination")
    assert has_check(optimise, text)


SOURCES = f"""{LAYOUT}
@table = internal constant [3 x {{i8, i8}}] [{{i8, i8}} {{i8 9, i8 99}}, {{i8, i8}} zeroinitializer,
                                           {{i8, i8}} {{i8 2, i8 99}}]
@state = internal global {{i8, i8}} {{i8 8, i8 99}}
define internal i8 @low(i8 %x) {{
  %r = urem i8 %x, 10
  ret i8 %r
}}
define void @set(i8 %x, i64 %i) {{
  %r = and i8 %x, 7
  store i8 %r, ptr @state
  store i8 %x, ptr getelementptr (i8, ptr @state, i64 1)
  call void @f(i8 %r, i64 %i)
  call void @f(i8 6, i64 %i)
  ret void
}}
define internal void @f(i8 %given, i64 %i) {{
  %entry = getelementptr {{i8, i8}}, ptr @table, i64 %i, i32 0
  %listed = load i8, ptr %entry
  %stored = load i8, ptr @state
  %any = trunc i64 %i to i8
  %returned = call i8 @low(i8 %any)
  %ok = icmp ult i8 SOURCE, 10
  br i1 %ok, label %out, label %bad
{FAIL}
out:
  ret void
}}"""


@pytest.mark.parametrize(
    ("source", "miss"),
    [
        ("%listed", ("i8 9,", "i8 10,")),
        ("%listed", ("i32 0", "i32 1")),
        ("%listed", ("internal constant", "weak constant")),
        ("%given", ("i8 6,", "i8 10,")),
        ("%given", ("define internal void", "define void")),
        ("%returned", ("urem i8 %x, 10", "urem i8 %x, 11")),
        ("%returned", ("define internal i8", "define linkonce_odr i8")),
        ("%stored", ("i8 8,", "i8 10,")),
        ("%stored", ("@state, i64 1", "@state, i64 0")),
        (
            "%stored",
            ("@state, i64 1", "@state, i64 1)\nstore ptr @state, ptr inttoptr (i64 8 to ptr"),
        ),
        ("%stored", ("store i8 %r, ptr @state", "store i16 300, ptr @state")),
        ("%stored", ("internal global", "global")),
        ("%stored", ("internal global", "internal externally_initialized global")),
        ("%stored", ("@state = ", "@other = alias i8, ptr @state\n@state = ")),
        ("%stored", ("store i8 %r, ptr @state", "atomicrmw add ptr @state, i8 %r monotonic")),
        ("%stored", ("load i8, ptr @state", "load volatile i8, ptr @state")),
        ("%listed", ("internal constant", "internal externally_initialized constant")),
        ("%given", ("@state = ", "@hook = global ptr @f\n@state = ")),
        ("%given", ("@f(i8 6, i64 %i)", "@f(i8 6)")),
        ("%given", ("i8 6,", "i8 undef,")),
    ],
)
def test_ranges_come_from_tables_calls_and_variables(optimise, source, miss):
    text = SOURCES.replace("SOURCE", source)
    passes = "infer-ranges,constraint-elimination<only-checks>"
    assert not has_check(optimise, text, passes)
    assert miss[0] in text
    assert has_check(optimise, text.replace(*miss), passes)


INDEXED = "%v.next = add i32 %v, 0;%ok = icmp ult i32 %i, %size"


@pytest.mark.parametrize("body", [INDEXED, SUM + NO_OVERFLOW])
def test_a_check_that_may_fail_stays_only_in_a_copy_of_its_loop(optimise, body):
    text = optimise(looped(body), "hoist-checks,hoist-checks")
    assert text.count("load volatile") == 2
    assert text.count("label %bad") == 1


def test_no_loop_is_copied_where_size_counts(optimise):
    text = optimise(looped(INDEXED, attributes="optsize"), "hoist-checks")
    assert text.count("load volatile") == 1


def test_nothing_is_supposed_that_a_correct_program_may_well_break(optimise):
    text = optimise(looped(INDEXED.replace("%i,", "%byte,")), "hoist-checks")
    assert text.count("load volatile") == 1


def test_a_bound_that_may_be_poison_is_frozen_before_the_loop(optimise):
    assert "freeze" not in optimise(looped(INDEXED), "hoist-checks")
    assert "freeze" in optimise(looped(INDEXED).replace("noundef %size", "%size"), "hoist-checks")


def trapping(text):
    """With a failure of the kind that gets the full effort."""
    return text.replace("@fail", "@__ubsan_fail")


def test_a_value_that_may_be_undef_is_frozen_once_for_all_comparisons(optimise):
    body = "%v.next = add i32 %v, 0;%at = sub nsw i32 %size, %i;%ok = icmp ult i32 %at, 1000"
    text = optimise(trapping(looped(body)).replace("noundef %size", "%size"), "hoist-checks")
    before = text.partition("br i1")[0].partition("entry:")[2]
    assert before.count("icmp") >= 2
    assert before.count("%size") == 1 and "freeze i32 %size" in before


@pytest.mark.parametrize("flag", ["nsw", ""])
def test_a_poison_step_does_not_hide_a_failure_on_the_first_trip(parse, optimise, flag):
    text = trapping(looped(f"%v.next = add {flag} i32 %v, %step;%ok = icmp slt i32 %v, %size", 9))
    text = text.replace("ptr %p", "i32 range(i32 1, 9) %step", 1)
    text = text.replace("load volatile i8, ptr %p", "add i8 0, 0")
    text = text.replace("[0, %entry], [%v.next", "[%n, %entry], [%v.next")
    text = text.replace("fail()", "fail(i32)", 1).replace("fail()", "fail(i32 %i)")
    hoisted = optimise(text, "hoist-checks")
    assert "slow_copy" in hoisted
    # Freezing a poison may give any number, even one outside the range that the step promises.
    hoisted = re.sub(r"freeze (i\d+) %[\w.]+", r"add \1 0, -1", hoisted)
    for each in (text, hoisted):
        assert run(parse(each).get_function("f"), [None, 5, 5], 100) == [("__ubsan_fail", 0)]


def test_a_result_that_the_test_before_a_loop_reads_gets_no_flag(parse, optimise):
    text = f"""{LAYOUT}
define i32 @f(i32 noundef %a, i32 noundef %b, i32 noundef %n) {{
entry:
  %pair = call {{i32, i1}} @llvm.umul.with.overflow.i32(i32 %a, i32 %b)
  %size = extractvalue {{i32, i1}} %pair, 0
  %over = extractvalue {{i32, i1}} %pair, 1
  %both = or i32 %a, %b
  %small = icmp ult i32 %both, 1000
  br label %head
head:
  %i = phi i32 [0, %entry], [%i.next, %latch]
  br i1 %small, label %body, label %out
body:
  br i1 %over, label %bad, label %fits
fits:
  %ok = icmp ult i32 %i, %size
  br i1 %ok, label %latch, label %bad
latch:
  %i.next = add nuw i32 %i, 1
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %head, label %out
{FAIL}
out:
  ret i32 %i
}}"""
    hoisted = optimise(trapping(text), "hoist-checks")
    assert "slow_copy" in hoisted and "%over" not in hoisted
    assert run(parse(hoisted).get_function("f"), [1 << 20, 1 << 20, 3], 100) == [("ret", 0)]


def test_no_more_time_goes_on_the_checks_of_a_slow_copy(parse, optimise):
    checks = Checks.of(parse(optimise(looped(INDEXED), "hoist-checks")).get_function("f"))
    assert len(checks.found) == 1 and not checks.promising()


def test_loads_from_other_fields_of_one_table_get_other_ranges(optimise):
    other = "%field = getelementptr i8, ptr %entry, i64 1\n%other = load i8, ptr %field\n"
    text = SOURCES.replace("%ok =", other + "%both = or i8 %other, %listed\n%ok =")
    assert has_check(optimise, text.replace("SOURCE, 10", "%both, 16"))
    assert not has_check(optimise, text.replace("SOURCE, 10", "%both, 16").replace("i8 99", "i8 7"))


def test_a_checked_sum_of_one_bit_may_be_the_test_of_another_check(optimise):
    text = f"""{LAYOUT}
define i1 @f(i1 %a, i1 %b) {{
  %pair = call {{i1, i1}} @llvm.uadd.with.overflow.i1(i1 %a, i1 false)
  %sum = extractvalue {{i1, i1}} %pair, 0
  %over = extractvalue {{i1, i1}} %pair, 1
  br i1 %over, label %bad, label %next
next:
  %always = icmp uge i1 true, %b
  %ok = and i1 %sum, %always
  br i1 %ok, label %out, label %bad
{FAIL}
out:
  ret i1 %b
}}"""
    text = optimise(text, "constraint-elimination<only-checks>")
    assert "br i1 %sum" in text and "%over" not in text and "%always" not in text
