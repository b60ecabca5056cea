"""A handler, `atexit` or the second return of `setjmp` sees memory as it was at the call."""

import pytest

PRELUDE = """
@g = global i32 0
@shared = global ptr null
declare void @llvm.trap()
declare void @halt() nounwind memory(none)
declare void @pure() nounwind willreturn memory(none)
declare void @step() nounwind
declare i32 @setjmp(ptr) returns_twice nounwind
declare noalias ptr @malloc(i64) allockind("alloc,uninitialized") nounwind
declare void @free(ptr allocptr captures(none)) allockind("free") nounwind willreturn
declare void @fill(ptr sret([4 x i64]) captures(none)) nounwind
!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 2}}
"""
LOCAL = "%a = alloca i32; "
SHARED = LOCAL + "store volatile ptr %a, ptr @shared; "
HEAP = "%m = call ptr @malloc(i64 4); "
SETJMP = "%j = call i32 @setjmp(ptr null); "


@pytest.fixture
def after(optimise):
    def run(body, passes):
        text = f"define i32 @f(ptr noalias %p, i1 %c) {{; {body}; }}".replace(";", "\n")
        return optimise(PRELUDE + text, passes)

    return run


@pytest.mark.parametrize(
    ("before", "place", "rest", "stays"),
    [
        ("", "@g", "call void @llvm.trap(); unreachable", True),
        ("", "%p", "call void @step(); unreachable", True),
        ("", "@g", "store volatile i32 1, ptr %p; unreachable", True),
        ("", "@g", "call void @halt(); store i32 2, ptr @g; ret i32 0", True),
        ("", "@g", "call void @pure(); store i32 2, ptr @g; ret i32 0", False),
        ("", "%p", "call void @step(); store i32 2, ptr %p; ret i32 0", True),
        (SHARED, "%a", "call void @llvm.trap(); unreachable", True),
        (SHARED, "%a", "call void @halt(); ret i32 0", True),
        (SHARED, "%a", "br label %l; l:; br label %l", True),
        (LOCAL + "load i32, ptr %a; ", "%a", "call void @llvm.trap(); unreachable", False),
        (
            HEAP + SETJMP + "load i32, ptr %m; ",
            "%m",
            "call void @step(); call void @free(ptr %m); ret i32 0",
            True,
        ),
    ],
)
def test_dead_stores(after, before, place, rest, stays):
    assert ("store i32 7" in after(f"{before}store i32 7, ptr {place}; {rest}", "dse")) == stays


@pytest.mark.parametrize(
    ("place", "callee", "sinks"),
    [("@g", "pure", True), ("@g", "halt", False), ("%p", "step", False), ("%a", "step", True)],
)
def test_stores_leave_a_loop_only_if_its_calls_come_back(after, place, callee, sinks):
    body = (
        f"{LOCAL}br label %l; l:; %v = load i32, ptr {place}; %w = add i32 %v, 1;"
        f"store i32 %w, ptr {place}; call void @{callee}(); br i1 %c, label %l, label %e;"
        "e:; ret i32 0"
    )
    assert ("store" in after(body, "licm").split("e:")[-1]) == sinks


@pytest.mark.parametrize(("setjmp", "is_loaded"), [("", False), (SETJMP, True)])
def test_an_address_may_get_out_before_the_second_return(after, setjmp, is_loaded):
    body = (
        f"{HEAP}{setjmp}%q = load ptr, ptr @shared; store i32 1, ptr %m; store i32 2, ptr %q;"
        "%r = load i32, ptr %m; store ptr %m, ptr @shared; call void @step(); ret i32 %r"
    )
    assert ("ret i32 %r" in after(body, "gvn")) == is_loaded


@pytest.mark.parametrize(("setjmp", "is_copied"), [("", False), (SETJMP, True)])
def test_a_variable_is_unchanged_if_the_call_for_its_new_value_jumps_back(after, setjmp, is_copied):
    body = (
        f"%a = alloca [4 x i64]; %t = alloca [4 x i64]; {setjmp}"
        "call void @fill(ptr sret([4 x i64]) %t);"
        "call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %t, i64 32, i1 false);"
        "%r = load i32, ptr %a; ret i32 %r"
    )
    assert ("call void @llvm.memcpy" in after(body, "memcpyopt")) == is_copied


@pytest.mark.parametrize("passes", ["instcombine", "simplifycfg"])
def test_a_volatile_access_stays_before_unreachable(after, passes):
    assert "load volatile" in after("load volatile i32, ptr %p; unreachable", passes)


def test_unrolling_does_not_branch_on_a_bound_that_the_loop_may_never_test(after):
    body = (
        "e:; %n = load i32, ptr %p; br label %l; l:; %i = phi i32 [0, %e], [%j, %l];"
        "call void @step(); %j = add i32 %i, 1; %d = icmp ne i32 %j, %n;"
        "br i1 %d, label %l, label %x, !llvm.loop !0; x:; ret i32 0"
    )
    assert "freeze" in after(body, "loop-unroll")
    assert "freeze" not in after(body.replace("@step", "@pure"), "loop-unroll")
