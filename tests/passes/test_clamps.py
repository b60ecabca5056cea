"""A clamp that is written with branches becomes a minimum and a maximum."""

import pytest

from imugi.driver.manager import run_pipeline

CLAMP = """define {type} @f(i32 %x) {{
  %under = icmp slt i32 %x, {low}
  br i1 %under, label %done, label %next
next:
  %over = icmp sgt i32 %x, {high}
  br i1 %over, label %done, label %inside
inside:
  %y = {cast} i32 %x to {type}
  br label %done
done:
  %r = phi {type} [{low}, %0], [{high}, %next], [%y, %inside]
  ret {type} %r
}}"""


@pytest.mark.parametrize(
    ("type", "low", "high"), [("i32", -128, 127), ("i8", 0, 255), ("i16", -32768, 32767)]
)
def test_a_clamp_has_no_branch(parse, type, low, high):
    cast = "bitcast" if type == "i32" else "trunc"
    module = parse(CLAMP.format(type=type, low=low, high=high, cast=cast))
    run_pipeline(module, "default<O2>")
    function = module.get_function("f")
    extremes = [each.intrinsic[1:] for each in function.instructions if each.is_call]
    assert len(function.blocks) == 1 and sorted(extremes) == ["max", "min"]
