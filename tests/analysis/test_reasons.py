"""A branch is credited with a fact only if the fact needs it, and once."""

import pytest

from imugi.analysis.bits.known_bits import reasons_at_use

TEMPLATE = """
define i32 @f(i32 %a, i32 %b) {{
entry:
  %outer = icmp {outer}
  br i1 %outer, label %middle, label %out
middle:
  %inner = icmp {inner}
  br i1 %inner, label %body, label %out
body:
  %t = {first}
  %r = {second}
  ret i32 %r
out:
  ret i32 7
}}"""


@pytest.mark.parametrize(
    ("outer", "inner", "first", "second", "credited"),
    [
        ("ult i32 %a, %b", "ne i32 %a, 9", "sub i32 %b, %a", "lshr i32 %t, 1", []),
        ("ne i32 %a, 0", "ne i32 %a, 12345", "add i32 %a, 0", "and i32 %t, 240", []),
        ("ult i32 %a, 100", "ult i32 %a, 10", "add i32 %a, %a", "add i32 %t, %a", ["inner"]),
        ("ult i32 %a, 10", "ult i32 %a, 10", "add i32 %a, 1", "add i32 %t, 1", ["outer"]),
        ("ult i32 %a, 99", "ult i32 %b, 9", "add i32 %a, %b", "or i32 %t, 1", ["outer", "inner"]),
        ("ult i32 %a, 99", "ult i32 %b, 9", "and i32 %a, 1", "add i32 %t, %b", ["inner"]),
    ],
)
def test_only_needed_branches_are_credited(parse, outer, inner, first, second, credited):
    text = TEMPLATE.format(outer=outer, inner=inner, first=first, second=second)
    result = parse(text).get_function("f").blocks[2].terminator
    assert [reason.condition.name for reason in reasons_at_use(result, 0)] == credited
