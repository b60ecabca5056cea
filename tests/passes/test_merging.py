"""`mergefunc` and `constmerge`."""

import pytest


def twins(second="add i32 %x, 5", linkage="internal", user="call i32 @b(i32 %p)"):
    def body(name, first):
        return f"""define {linkage} i32 @{name}(i32 %x) {{
            %y = {first}\n%z = mul i32 %y, %x\n%w = call i32 @{name}(i32 %z)\nret i32 %w\n}}"""

    return f"""{body("a", "add i32 %x, 5")}\n{body("b", second)}
        declare i32 @take(ptr)
        define i32 @user(i32 %x) {{\n%p = call i32 @a(i32 %x)\n%q = {user}\nret i32 %q\n}}"""


def test_a_local_duplicate_goes(optimise):
    assert "@b" not in optimise(twins(), "mergefunc")


@pytest.mark.parametrize("text", [twins(linkage=""), twins(user="call i32 @take(ptr @b)")])
def test_one_whose_address_matters_becomes_a_tail_call(optimise, text):
    after = optimise(text, "mergefunc,verify")
    assert after.count(" mul ") == 1 and "i32 @b(i32" in after and "tail call i32 @a(" in after


@pytest.mark.parametrize(
    "text", [twins("add i32 %x, 6"), twins("add nsw i32 %x, 5"), twins(linkage="weak")]
)
def test_functions_that_may_differ_stay(optimise, text):
    assert optimise(text, "mergefunc").count(" mul ") == 2


@pytest.mark.parametrize(
    "mark", ['"instrument-function-entry-inlined"="mcount"', '"patchable-function-entry"="2"']
)
def test_functions_that_are_watched_stay(optimise, mark):
    text = twins().replace("(i32 %x) {", f"(i32 %x) {mark} {{")
    assert optimise(text, "mergefunc").count(" mul ") == 2


@pytest.mark.parametrize("linkage, left", [("", 2), ("hidden", 1)])
def test_none_is_sent_to_a_function_that_a_program_may_override(optimise, linkage, left):
    text = (
        twins(linkage=linkage) + '\n!llvm.module.flags = !{!0}\n!0 = !{i32 8, !"PIC Level", i32 2}'
    )
    assert optimise(text, "mergefunc").count(" mul ") == left


@pytest.mark.parametrize(
    "use, kind, left",
    [
        ("load i32, ptr %p", "constant", 1),
        ("ptrtoint ptr %p to i32", "constant", 2),
        ("ptrtoint ptr %p to i32", "unnamed_addr constant", 1),
        ("load i32, ptr %p", "global", 2),
    ],
)
def test_constants_are_merged_if_no_one_can_tell(optimise, use, kind, left):
    text = f"""@a = internal {kind} [2 x i32] [i32 1, i32 2]
        @b = internal {kind} [2 x i32] [i32 1, i32 2], align 16
        define i32 @f(i64 %i) {{
          %q = getelementptr i32, ptr @a, i64 %i\n%x = load i32, ptr %q
          %p = getelementptr i32, ptr @b, i64 %i\n%y = {use}
          %s = add i32 %x, %y\nret i32 %s\n}}"""
    after = optimise(text, "constmerge")
    assert after.count("[i32 1, i32 2]") == left and "align 16" in after


def test_the_magnitude_of_a_float_needs_no_double(optimise):
    text = """declare double @llvm.fabs.f64(double)
        define float @f(float %x) {\n%w = fpext float %x to double
        %m = call double @llvm.fabs.f64(double %w)
        %r = fptrunc double %m to float\nret float %r\n}"""
    after = optimise(text, "instcombine")
    assert "call float @llvm.fabs.f32(float %x)" in after and "fpext" not in after
