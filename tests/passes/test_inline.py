import re

import pytest

from imugi.analysis.call_graph import CallGraph

DECLARATIONS = """
declare void @use(i32)
declare void @take(ptr)
declare i32 @personality(...)
declare void @llvm.va_start(ptr)
"""
IN_A_LOOP = "br label %l\nl:\ncall void @f()\nbr i1 undef, label %l, label %e\ne:"
VARIADIC = ("define void @f(...)", "call void (...) @f(i32 1)")


def work(count):
    return "\n".join(f"call void @use(i32 {n})" for n in range(count))


@pytest.fixture
def caller_after(optimise):
    def run(text, passes="inline"):
        return re.search(r"define [^\n]*@g\(.*?\n}", optimise(DECLARATIONS + text, passes), re.S)[0]

    return run


def pair(body="", callee="define void @f()", call="call void @f()", caller=""):
    return f"{callee} {{\n{body}\nret void\n}}\ndefine void @g() {caller} {{\n{call}\nret void\n}}"


@pytest.mark.parametrize(
    ("text", "is_inlined"),
    [
        (pair(work(3)), True),
        (pair(work(20)), False),
        (pair(work(20), "define internal void @f()"), True),
        (pair(work(20), "define void @f() alwaysinline"), True),
        (pair(work(12)), False),
        (pair(work(12), call=IN_A_LOOP), True),
        (pair(work(9)), True),
        (pair(work(9), call="call void @f()\n" * 6), False),
        (pair(work(150), "define internal void @f()", "call void @f() cold"), False),
        (pair(work(12), "define void @f() inlinehint"), True),
        (pair(work(5), "define void @f() cold"), False),
        (pair(work(5), caller="optsize"), False),
        (pair(work(2), caller="optsize"), True),
        (pair(work(2), caller="minsize"), False),
        (pair(caller="noinline optnone"), False),
        (pair(callee="define void @f() noinline"), False),
        (pair(call="call void @f() noinline"), False),
        (pair(callee="define weak void @f()"), False),
        (pair(callee="define linkonce_odr void @f()"), True),
        (pair(callee='define void @f() "target-features"="+zbb"'), False),
        (pair(caller='"target-features"="+zbb"'), True),
        (pair(callee="define void @f() null_pointer_is_valid"), False),
        (pair(callee="define void @f() sanitize_address"), False),
        (pair("call void @use(i32 0) returns_twice"), False),
        (pair("br label %b\nb:\ncall void @take(ptr blockaddress(@f, %b))"), False),
        (pair("call void @llvm.va_start(ptr null)", *VARIADIC), False),
        (pair("", *VARIADIC), True),
        (pair("call void @f()"), False),
    ],
)
def test_decision(caller_after, text, is_inlined):
    assert ("@f(" not in caller_after(text)) == is_inlined


@pytest.mark.parametrize(("features", "is_inlined"), [("+f", True), ("+m", False)])
def test_soft_float_counts_as_calls(caller_after, features, is_inlined):
    attributes = f'optsize "target-features"="{features}"'
    body = "\n".join(f"%x{n + 1} = fmul float %x{n}, %x{n}" for n in range(6))
    text = pair(
        body,
        f"define void @f(float %x0) {attributes}",
        "%v = load float, ptr null\ncall void @f(float %v)",
        attributes,
    )
    assert ("@f(" not in caller_after(text)) == is_inlined


@pytest.mark.parametrize(("argument", "is_inlined"), [("false", True), ("%x", False)])
def test_a_branch_not_taken_is_free(caller_after, argument, is_inlined):
    result = caller_after(f"""
define i32 @f(i1 %c) {{
  br i1 %c, label %big, label %end
big:
  {work(20)}
  br label %end
end:
  %r = phi i32 [ 1, %big ], [ 2, %0 ]
  ret i32 %r
}}
define i32 @g(i1 %x) {{
  %r = call i32 @f(i1 {argument})
  ret i32 %r
}}""")
    assert ("@f(" not in result) == is_inlined
    assert "@use" not in result


def test_byval_is_copied_and_calls_lose_their_tail_mark(caller_after):
    result = caller_after("""
define void @f(ptr byval([4 x i32]) align 16 %p) {
  tail call void @use(i32 0)
  call void @take(ptr %p)
  ret void
}
define void @g(ptr %q) {
  tail call void @f(ptr byval([4 x i32]) align 16 %q)
  ret void
}""")
    assert "alloca [4 x i32], align 16" in result and "ptr %q, i64 16" in result
    assert "@take(ptr %q)" not in result and "tail" not in result


def test_allocas_stay_static_and_dynamic_ones_are_released(caller_after):
    result = caller_after("""
define void @f(i32 %n, i1 %c) alwaysinline {
  %fixed = alloca i64
  call void @take(ptr %fixed)
  br i1 %c, label %more, label %end
more:
  %varying = alloca i8, i32 %n
  call void @take(ptr %varying)
  br label %end
end:
  ret void
}
define void @g(i32 %n, i1 %c) {
  call void @f(i32 %n, i1 %c)
  %late = alloca i16
  call void @take(ptr %late)
  ret void
}""")
    entry = result.partition(" br ")[0]
    assert "alloca i64" in entry and "alloca i16" in entry
    assert result.index("stacksave") < result.index("alloca i8") < result.index("stackrestore")
    assert "lifetime.start" in result and "lifetime.end" in result


def test_exceptions_reach_the_handler_of_the_invoke(caller_after):
    result = caller_after("""
define void @f() personality ptr @personality {
  call void @use(i32 1)
  invoke void @use(i32 2) to label %end unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
end:
  ret void
}
define i32 @g() personality ptr @personality {
  invoke void @f() to label %end unwind label %pad
pad:
  %v = phi i32 [ 7, %0 ]
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 %v
end:
  ret i32 0
}""")
    assert "invoke void @use(i32 1)" in result and "resume" not in result
    assert result.count("catch ptr null") == 2


def test_alias_scopes_do_not_hold_between_two_calls(caller_after):
    result = caller_after("""
define void @f(ptr %p) {
  store i8 0, ptr %p, !alias.scope !0, !noalias !0
  ret void
}
define void @g(ptr %p) {
  call void @f(ptr %p)
  ret void
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}""")
    assert "store i8 0, ptr %p" in result and "alias" not in result


def test_what_a_variable_holds_at_each_return_is_kept(caller_after):
    result = caller_after("""
define internal void @f(i1 %c) !dbg !3 {
  br i1 %c, label %a, label %b
a:
  call void @use(i32 1), !dbg !6
    #dbg_value(i32 11, !5, !DIExpression(), !6)
  ret void
b:
  call void @use(i32 2), !dbg !6
    #dbg_value(i32 22, !5, !DIExpression(), !6)
  ret void
}
define void @g(i1 %c) !dbg !4 {
  call void @f(i1 %c), !dbg !DILocation(line: 20, scope: !4)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !DIFile(filename: "a.c", directory: ""))
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", unit: !0)
!4 = distinct !DISubprogram(name: "g", unit: !0)
!5 = !DILocalVariable(name: "x", scope: !3)
!6 = !DILocation(line: 1, scope: !3)""")
    assert "#dbg_value(i32 11," in result and "#dbg_value(i32 22," in result


def test_locations_say_where_they_were_inlined(optimise):
    result = optimise(
        """
declare void @use(i32)
define internal void @f(i32 %x) !dbg !3 {
    #dbg_value(i32 %x, !5, !DIExpression(), !6)
  call void @use(i32 %x), !dbg !6
  ret void
}
define void @g() !dbg !4 {
  call void @f(i32 5), !dbg !DILocation(line: 20, scope: !4)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "g", spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocalVariable(name: "x", arg: 1, scope: !3)
!6 = !DILocation(line: 10, scope: !3)""",
        "inline",
    )
    frame = re.search(r"DILocation\(line: 10, scope: !\d+, inlinedAt: (!\d+)\)", result)[1]
    assert f"{frame} = distinct !DILocation(line: 20" in result
    assert "#dbg_value(i32 5" in result and "@f" not in result


def test_a_call_made_direct_is_inlined_too(caller_after):
    text = pair("call void %p()", "define void @f(ptr %p)", "call void @f(ptr @h)")
    assert "@use(i32 0)" in caller_after(f"{text}\ndefine void @h() {{\n{work(1)}\nret void\n}}")


def test_always_inline_takes_nothing_else(caller_after):
    assert "@f(" in caller_after(pair(), "always-inline")
    forced = pair(callee="define void @f() alwaysinline", caller="noinline optnone")
    assert "@f(" not in caller_after(forced, "always-inline")


def test_code_that_doubles_at_each_level_stays_bounded(optimise):
    text = f"{DECLARATIONS}define void @f0() {{\n{work(1)}\nret void\n}}\n"
    for n in range(1, 40):
        text += (
            f"define void @f{n}() {{\ncall void @f{n - 1}()\ncall void @f{n - 1}()\nret void\n}}\n"
        )
    assert optimise(text, "inline").count("call ") < 1000


def test_the_call_graph_lists_callees_first(parse):
    calls = {"main": "even", "even": "odd", "odd": "even leaf", "leaf": ""}
    module = parse(
        "".join(
            f"define void @{name}() {{\n"
            + "".join(f"call void @{callee}()\n" for callee in callees.split())
            + "ret void\n}\n"
            for name, callees in calls.items()
        )
    )
    graph = CallGraph(module)
    names = [sorted(function.name for function in group) for group in graph.components]
    assert names == [["leaf"], ["even", "odd"], ["main"]]
    assert [each.name for each in module.functions if graph.is_recursive(each)] == ["even", "odd"]
    assert [each.name for each in graph.callers(module.get_function("even"))] == ["main", "odd"]
