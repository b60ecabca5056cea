"""Which pairs of addresses alias analysis tells apart."""

import pytest

from imugi.analysis.memory.queries import AliasAnalysis, AliasResult, Location, disjointness_rule

TEXT = """
@g = global i32 0
@h = global i32 0
declare void @keep(ptr)
define void @f(ptr %p, ptr %q, ptr noalias %r, i64 %i, i64 %j, i32 %k, i1 %c) {
  %own = alloca [8 x i32]
  %lent = alloca i32
  call void @keep(ptr %lent)
  %loaded = load ptr, ptr %p
  %either = select i1 %c, ptr @g, ptr %lent
  %two = getelementptr i8, ptr %p, i64 2
  %at = getelementptr i32, ptr %p, i64 %i
  %same = getelementptr [1 x i32], ptr %p, i64 %i
  %i1 = add i64 %i, 1
  %next = getelementptr i32, ptr %p, i64 %i1
  %left = getelementptr {i32, i32}, ptr %p, i64 %i, i32 0
  %right = getelementptr {i32, i32}, ptr %p, i64 %j, i32 1
  %first = getelementptr [3 x i32], ptr %p, i64 %i, i64 0
  %second = getelementptr [3 x i32], ptr %p, i64 %j, i64 1
  %low = and i64 %i, 255
  %table = getelementptr i32, ptr %p, i64 %low
  %past = getelementptr i32, ptr %p, i64 256
  %last = getelementptr i32, ptr %p, i64 255
  ret void
}
"""
PAIRS = {
    AliasResult.NO: "g h; p r; own p; own loaded; lent q; either h; at next; "
    "left right; table past",
    AliasResult.MAY: "p q; p g; lent loaded; either g; p at; first second; table last",
    AliasResult.PARTIAL: "p two",
    AliasResult.MUST: "at same",
}


@pytest.mark.parametrize(
    ("pair", "answer"), [(pair, key) for key, row in PAIRS.items() for pair in row.split("; ")]
)
def test_pair(parse, pair, answer):
    module = parse(TEXT)
    function = module.get_function("f")
    values = {v.name: v for v in [*module.variables, *function.arguments, *function.instructions]}
    first, second = [Location(values[name], 4, module.layout) for name in pair.split()]
    aliases = AliasAnalysis(function)
    assert aliases.alias(first, second) == aliases.alias(second, first) == answer


GLOBALS = """
@own = internal global i32 0
@lent = internal global i32 0
declare void @unknown(ptr)
define void @other(ptr %p) { store i32 0, ptr %p  ret void }
define void @sets() { store i32 2, ptr @own  ret void }
define void @calls_sets() { call void @sets()  ret void }
define void @lends() { call void @unknown(ptr @lent)  ret void }
define i32 @f(ptr %p) {
  store i32 1, ptr VARIABLE
  BETWEEN
  %v = load i32, ptr VARIABLE
  ret i32 %v
}
"""


@pytest.mark.parametrize(
    ("variable", "between", "is_kept"),
    [
        ("@own", "store i32 0, ptr %p", True),
        ("@own", "call void @other(ptr %p)", True),
        ("@own", "call void @calls_sets()", False),
        ("@own", "call void @lends()", False),
        ("@lent", "store i32 0, ptr %p", False),
    ],
)
def test_a_private_global_changes_only_by_name(optimise, variable, between, is_kept):
    text = GLOBALS.replace("VARIABLE", variable).replace("BETWEEN", between)
    assert ("ret i32 1" in optimise(text, "globals-aa,early-cse")) == is_kept


def test_a_plug_in_can_tell_pointers_apart(optimise):
    @disjointness_rule
    def far_from_near(first, second):
        return {first.name, second.name} == {"far.away", "near.by"}

    text = """define i32 @f(ptr %far.away, ptr %near.by) {
      store i32 1, ptr %far.away  store i32 2, ptr %near.by
      %v = load i32, ptr %far.away  ret i32 %v }"""
    assert "ret i32 1" in optimise(text, "gvn")
    assert "ret i32 %v" in optimise(text.replace("near.by", "other"), "gvn")
