"""A change in how values are passed is never proved right."""

import pytest

from imugi.prove.functions.refinement import Limits, check_refinement


@pytest.fixture
def verdict(parse):
    def run(template, before, after):
        modules = [
            parse(template.replace("$", each).replace(";", "\n")) for each in (before, after)
        ]
        return check_refinement(*[each.get_function("f") for each in modules], Limits(60_000), True)

    return run


RESULT = "define $ i32 @f(i32 %x) {; ret i32 %x; }"
PARAMETER = "define i32 @f(i32 $ %x) {; ret i32 %x; }"
POINTER = "define i32 @f(ptr $ %p) {; ret i32 0; }"
FUNCTION = "define void @f() $ {; ret void; }"


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        (RESULT, "signext", ""),
        (RESULT, "signext", "zeroext"),
        (RESULT, "", "fastcc"),
        (RESULT, "preserve_mostcc", ""),
        (PARAMETER, "", "signext"),
        (PARAMETER, "inreg", ""),
        (POINTER, "sret(i32)", "sret(i64)"),
        (POINTER, "byval(i32) align 8", "byval(i32) align 4"),
        (POINTER, "nest", ""),
        (FUNCTION, '"interrupt"="machine"', ""),
    ],
)
def test_a_definition_keeps_its_convention(verdict, template, before, after):
    if "sret" in before:
        template = template.replace("i32 @f", "void @f").replace("ret i32 0", "ret void")
    found = verdict(template, before, after)
    assert found.kind == "wrong" and "callers" in found.detail


def test_a_function_may_cease_to_expect_an_extended_argument(verdict):
    assert verdict(PARAMETER, "signext", "").kind == "proved"


@pytest.mark.parametrize(
    ("template", "before"),
    [
        (
            "declare void @g(i32); define void @f(i32 %x) {; call void @g(i32 $ %x); ret void; }",
            "signext",
        ),
        (
            "declare void @g(i32 $); define void @f(i32 %x) {; call void @g(i32 %x); ret void; }",
            "zeroext",
        ),
        (
            "define void @f(ptr %g, i32 %x) {; call void $ %g(i32 0, i32 %x); ret void; }",
            "(i32, ...)",
        ),
    ],
)
def test_a_call_keeps_its_convention(verdict, template, before):
    assert verdict(template, before, before).kind == "proved"
    assert verdict(template, before, "").kind != "proved"
