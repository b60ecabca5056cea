"""`alwaysinline` overrides whatever only deters the inliner."""

import pytest

PRELUDE = """
declare i32 @next(i32)
declare void @take(ptr)
declare void @once() noduplicate
declare i32 @setjmp(ptr) returns_twice
"""
CALL = "%r = call i32 @f(i32 %x); ret i32 %r"
TAIL = "%r = musttail call i32 @next(i32 %x); ret i32 %r"
FORK = (
    "%a = alloca i32; store volatile i32 0, ptr %a; %c = icmp eq i32 %x, 0;"
    f"br i1 %c, label %t, label %e; e:; ret i32 1; t:; {TAIL}"
)
GOTO = '%v = callbr i32 asm "", "=r,!i"() to label %n [label %y]; n:; ret i32 %v; y:; ret i32 1'


def pair(body="ret i32 %x", head="define i32", attributes="", call=CALL, caller=""):
    text = (
        f"{head} @f(i32 %x) FORCED {attributes} {{; {body}; }};"
        f"define i32 @g(i32 %x) {caller} {{; {call}; }}"
    )
    return PRELUDE + text.replace(";", "\n")


def caller_after(optimise, text, passes="always-inline"):
    return optimise(text.replace("FORCED", "alwaysinline"), passes).split("@g(")[1]


DETERRED = {
    "asm goto": pair(GOTO),
    "return address": pair(
        "%p = call ptr @llvm.returnaddress(i32 0); call void @take(ptr %p); ret i32 0"
    ),
    "frame address": pair(
        "%p = call ptr @llvm.frameaddress.p0(i32 0); call void @take(ptr %p); ret i32 0"
    ),
    "musttail": pair(TAIL),
    "musttail on one path": pair(FORK),
    "noduplicate": pair("call void @once(); ret i32 0"),
    "setjmp": pair("%j = call i32 @setjmp(ptr null); ret i32 %j", attributes="returns_twice"),
    "weak": pair(head="define weak i32"),
    "features": pair(attributes='"target-features"="+zbb"'),
    "unknown attribute": pair(attributes='"mine"'),
    "no builtins": pair(attributes='"no-builtins"'),
    "section": pair(attributes='section "s"'),
    "collector": pair(attributes='gc "shadow-stack"'),
    "strict caller": pair(caller="strictfp"),
}


@pytest.mark.parametrize("name", DETERRED)
def test_only_alwaysinline_inlines_these(optimise, name):
    text = DETERRED[name]
    assert "@f(" in caller_after(optimise, text.replace("FORCED", ""), "inline")
    assert "@f(" not in caller_after(optimise, text, "inline")
    assert "@f(" not in caller_after(optimise, text)


@pytest.mark.parametrize(
    "text",
    [
        pair("%j = call i32 @setjmp(ptr null); ret i32 %j"),
        pair(attributes="strictfp"),
        pair("br label %b; b:; call void @take(ptr blockaddress(@f, %b)); ret i32 0"),
    ],
    ids=["setjmp", "strict callee", "label"],
)
def test_obstacles_hold(optimise, text):
    assert "@f(" in caller_after(optimise, text)


@pytest.mark.parametrize("body", [TAIL, FORK], ids=["straight", "forked"])
def test_musttail_stays_only_at_a_musttail_call(optimise, body):
    assert "musttail" not in caller_after(optimise, pair(body))
    at_tail = pair(body, call=CALL.replace("call", "musttail call"))
    assert "musttail call i32 @next" in caller_after(optimise, at_tail)


def test_a_call_that_cannot_run_does_not_keep_its_callee(optimise):
    text = pair(head="define internal i32", call=f"ret i32 0; dead:; {CALL}")
    assert "@f" not in optimise(text.replace("FORCED", "alwaysinline"), "always-inline")


def test_float_code_becomes_constrained_in_a_strict_caller(optimise):
    body = (
        "%a = sitofp i32 %x to double; %b = fdiv double %a, 3.0; %c = fptrunc double %b to float;"
        "%d = call float @llvm.floor.f32(float %c); %e = fcmp olt float %d, %c;"
        "%l = call float @llvm.ldexp.f32.i32(float %d, i32 %x);"
        "%p = call float @llvm.powi.f32.i32(float %l, i32 %x); %t = trunc i32 %x to i8;"
        "%i = fptosi float %p to i32; %r = call i32 @next(i32 %i); ret i32 %r"
    )
    result = caller_after(optimise, pair(body, caller="strictfp")).split("\n}")[0]
    assert result.count("@llvm.experimental.constrained.") == 8
    assert result.count(") #") == 10  # The caller and each call are strictfp.


@pytest.mark.parametrize("forced", ["", "alwaysinline"])
@pytest.mark.parametrize(
    ("body", "callee", "caller", "is_inlined"),
    [
        ("call void @sink(<4 x i32> zeroinitializer)", "", '"target-features"="+v"', False),
        ("call { i8, [2 x <4 x i32>] } @source()", "", '"target-features"="+v"', False),
        ("call <64 x i32> @source()", "vscale_range(2,16)", "vscale_range(4,4)", False),
        ("call <4 x i32> @source()", '"target-features"="+v,-b"', '"target-features"="+v"', True),
        ("call <vscale x 2 x i32> @source()", "vscale_range(2,16)", "vscale_range(4,4)", True),
        ("call <4 x i32> @llvm.stepvector()", "", '"target-features"="+v"', True),
    ],
)
def test_inlining_keeps_how_a_call_passes_vectors(
    optimise, forced, body, callee, caller, is_inlined
):
    text = pair(f"{body}; ret i32 0", attributes=callee, caller=caller)
    text += "\ndeclare void @sink(<4 x i32>)\ndeclare void @source()\n"
    after = caller_after(optimise, text.replace("FORCED", forced), "inline")
    assert ("@f(" not in after) == is_inlined


def test_a_forced_call_that_could_not_pass_its_own_vector_is_inlined(optimise):
    text = """declare void @sink(<4 x i32>)
    define void @f(<4 x i32> %v) alwaysinline {; call void @sink(<4 x i32> %v); ret void; }
    define void @g(<4 x i32> %v) "target-features"="+v" {
      call void @f(<4 x i32> %v); ret void; }"""
    assert "@f(" not in caller_after(optimise, text.replace(";", "\n"))
