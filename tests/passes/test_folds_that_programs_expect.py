"""Folds that the language does not demand, but that real programs count on."""

import pytest


@pytest.mark.parametrize("passes", ["instcombine", "early-cse", "sccp", "default<O2>"])
def test_constants_that_overflow_wrap(optimise, passes):
    text = "define i8 @f() {\n%r = add nsw i8 64, 64\nret i8 %r\n}"
    assert "ret i8 -128" in optimise(text, passes)


@pytest.mark.parametrize(
    ("test", "result"),
    [
        ("ogt double %x, 0x7FF0000000000000", "false"),
        ("ule double %x, 0x7FF0000000000000", "true"),
        ("olt double %x, 0xFFF0000000000000", "false"),
        ("olt double %x, 0x7FF0000000000000", "%r"),
        ("ugt double %x, 0x7FF0000000000000", "%r"),
    ],
)
def test_nothing_lies_beyond_an_infinity(optimise, test, result):
    text = f"define i1 @f(double %x) {{\n%r = fcmp {test}\nret i1 %r\n}}"
    assert f"ret i1 {result}" in optimise(text, "instcombine")
