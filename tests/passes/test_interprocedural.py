import pytest


def lines(text):
    return text.replace(" | ", "\n")


def check(optimise, passes, text, present, absent=""):
    result = optimise(lines(text), passes)
    for wanted in filter(None, present.split(" & ")):
        assert wanted in result
    for unwanted in filter(None, absent.split(" & ")):
        assert unwanted not in result


@pytest.mark.parametrize(
    ("body", "present", "absent"),
    [
        ("", "memory(none) & willreturn & nounwind & norecurse & readnone", ""),
        ("%v = load i8, ptr %p", "memory(argmem: read) & captures(none) & readonly", ""),
        ("store i8 0, ptr %p", "memory(argmem: write) & writeonly", "readonly"),
        ("%a = alloca i8 | store i8 0, ptr %a", "memory(none)", ""),
        ("store ptr %p, ptr @g", "memory(write", "captures"),
        ("%v = load volatile i8, ptr @g", "memory(readwrite, argmem: none)", "nosync"),
        ("%v = load atomic i8, ptr %p acquire, align 1", "", "memory( & nosync"),
        ("call void @other()", "", "memory( & nounwind & norecurse & willreturn"),
        ("call void @f(ptr %p)", "memory(none) & captures(none)", "norecurse & willreturn"),
        ("%z = icmp eq ptr %p, @g", "captures(address) & readnone", ""),
        ("%v = load i8, ptr %p | call void @f(ptr @g)", "memory(read", ""),
        ("br label %l | l: | br i1 %c, label %l, label %e | e:", "nounwind", "willreturn"),
    ],
)
def test_function_attrs(optimise, body, present, absent):
    parameters = "ptr %p, i1 %c" if "%c" in body else "ptr %p"
    text = f"@g = global ptr null | declare void @other() | define void @f({parameters}) {{"
    check(optimise, "function-attrs", f"{text} | {body} | ret void | }}", present, absent)


def test_a_definition_that_may_be_replaced_gets_no_attributes(optimise):
    check(optimise, "function-attrs", "define linkonce_odr void @f() { ret void }", "@f", "memory")


def test_library_functions_are_known_by_name_and_type(optimise):
    check(optimise, "inferattrs", "declare i64 @strlen(ptr)", "memory(argmem: read)")
    check(optimise, "inferattrs", "declare ptr @malloc(i64)", 'allockind("alloc,uninitialized")')
    check(optimise, "inferattrs", "declare i64 @strlen(i32)", "@strlen", "memory")
    text = 'declare i64 @strlen(ptr) | define void @f() "no-builtins" { ret void }'
    check(optimise, "inferattrs", text, "@strlen", "memory")


def test_sccp_finds_a_constant_round_a_loop(optimise):
    text = """define i32 @f(i1 %c) { | br label %loop
    loop: | %x = phi i32 [ 1, %0 ], [ %y, %latch ] | %one = icmp eq i32 %x, 1
      br i1 %one, label %latch, label %change
    change: | br label %latch
    latch: | %y = phi i32 [ %x, %loop ], [ 2, %change ] | br i1 %c, label %loop, label %end
    end: | ret i32 %y | }"""
    check(optimise, "sccp", text, "ret i32 1", "change")
    check(optimise, "sccp", text.replace("icmp eq", "icmp ne"), "ret i32 %y")


CALLED_TWICE = """
define {linkage} i32 @f(i32 %x) {{ | %y = add i32 %x, 1 | ret i32 %y | }}
define i32 @g() {{ | %a = call i32 @f(i32 4) | %b = call i32 @f(i32 {second}) | ret i32 %a | }}"""


@pytest.mark.parametrize(
    ("linkage", "second", "result"), [("internal", 4, "5"), ("internal", 3, "%a"), ("", 4, "%a")]
)
def test_ipsccp(optimise, linkage, second, result):
    text = CALLED_TWICE.format(linkage=linkage, second=second)
    check(optimise, "ipsccp", text, f"ret i32 {result}")


def test_ipsccp_widens_the_effects_of_a_pointer_made_global(optimise):
    text = """@g = global i8 0
    define internal void @f(ptr %p) memory(argmem: write) { | store i8 1, ptr %p | ret void | }
    define void @main() { | call void @f(ptr @g) | ret void | }"""
    check(optimise, "ipsccp", text, "store i8 1, ptr @g & memory(write")


SECOND = "getelementptr (i8, ptr @g, i64 4)"


@pytest.mark.parametrize(
    ("other", "is_folded"),
    [
        ("", True),
        ("store i32 1, ptr @g", True),
        (f"store i32 9, ptr {SECOND}", True),
        ("store i32 9, ptr @g", False),
        ("%q = getelementptr i8, ptr @g, i64 %i | store i8 9, ptr %q", False),
        ("store ptr @g, ptr %p", False),
        ("store volatile i32 1, ptr @g", False),
    ],
)
def test_globalopt(optimise, other, is_folded):
    text = f"""@g = internal global [2 x i32] [i32 1, i32 2]
    define void @other(ptr %p, i64 %i) {{ | {other} | ret void | }}
    define i32 @f() {{ | %v = load i32, ptr @g | ret i32 %v | }}"""
    check(optimise, "globalopt", text, *(("ret i32 1", "@g") if is_folded else ("ret i32 %v",)))


def test_globalopt_keeps_a_store_that_may_go_elsewhere(optimise):
    text = """@g = internal global i32 0
    define void @f(ptr %p, i1 %c) { | %q = select i1 %c, ptr %p, ptr @g
      store i32 1, ptr %q | ret void | }"""
    check(optimise, "globalopt", text, "store i32 1", "constant")


def test_globaldce(optimise):
    text = """$c = comdat any
    @table = global ptr @held | @partner = linkonce_odr global i8 0, comdat($c)
    define linkonce_odr void @held() comdat($c) { ret void }
    define internal void @ring() { | call void @ring() | call void @unused() | ret void | }
    declare void @unused()"""
    check(optimise, "globaldce", text, "@held & @partner", "@ring & @unused")


def test_available_externally_becomes_a_declaration(optimise):
    text = "define available_externally void @f() { ret void }"
    check(optimise, "elim-avail-extern", text, "declare void @f()")


def test_deadargelim(optimise):
    text = """declare void @use(i8)
    define internal i32 @f(i32 %passed, i8 signext %used) { | call void @use(i8 %used)
      %r = call i32 @f(i32 %passed, i8 signext 0) | ret i32 %r | }
    define void @open(i32 noundef %unused) { ret void }
    define void @g() { | call i32 @f(i32 1, i8 signext 2) | call void @open(i32 noundef 3)
      ret void | }"""
    check(optimise, "deadargelim", text, "void @f(i8 signext 2) & @open(i32 poison)", "noundef")


@pytest.mark.parametrize(
    ("before", "is_promoted"),
    [
        ("", True),
        ("store i32 0, ptr %q", False),
        ("br i1 %c, label %yes, label %no | no: | ret i32 0 | yes:", False),
    ],
)
def test_argpromotion(optimise, before, is_promoted):
    text = f"""define internal i32 @f(ptr %p, ptr %q, i1 %c) {{ | {before}
      %a = getelementptr i8, ptr %p, i64 4 | %v = load i32, ptr %a | ret i32 %v | }}
    define i32 @g(ptr %p, ptr %q, i1 %c) {{ | %r = call i32 @f(ptr %p, ptr %q, i1 %c)
      ret i32 %r | }}"""
    check(optimise, "argpromotion", text, "call i32 @f(" + ("i32" if is_promoted else "ptr"))


FACTORIAL = """define i32 @f(i32 %n) { | %c = icmp eq i32 %n, 0 | br i1 %c, label %end, label %more
more: | %m = sub i32 %n, 1 | %r = call i32 @f(i32 %m) | %p = mul nsw i32 %r, %n | br label %end
end: | %v = phi i32 [ 1, %0 ], [ %p, %more ] | ret i32 %v | }"""


def test_recursion_becomes_a_loop(optimise):
    check(optimise, "tailcallelim", FACTORIAL, "tailrecurse & phi i32 [ 1, ", "call & nsw")
    check(optimise, "tailcallelim", FACTORIAL.replace("mul", "sub"), "tail call")


def test_only_calls_that_cannot_see_the_frame_are_tail_calls(optimise):
    text = """declare void @use(i32) | declare void @take(ptr)
    define void @f() { | %a = alloca i8 | call void @use(i32 1) | call void @take(ptr %a)
      call void @use(i32 2) | ret void | }"""
    check(optimise, "tailcallelim", text, "tail call void @use(i32 1) &   call void @use(i32 2)")
    check(optimise, "tailcallelim", text, "  call void @take")


def test_lower_expect(optimise):
    text = """declare i64 @llvm.expect.i64(i64, i64)
    define i8 @f(i64 %x) { | %e = call i64 @llvm.expect.i64(i64 %x, i64 0) | %c = icmp ne i64 %e, 0
      br i1 %c, label %a, label %b | a: | ret i8 0 | b: | ret i8 1 | }"""
    check(optimise, "lower-expect", text, "i32 1, i32 2000} & icmp ne i64 %x")


def test_lower_constant_intrinsics(optimise):
    text = """declare i1 @llvm.is.constant.i8(i8)
    declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
    define i64 @f(i8 %x) { | %a = alloca [10 x i8] | %p = getelementptr i8, ptr %a, i64 3
      %c = call i1 @llvm.is.constant.i8(i8 %x) | br i1 %c, label %yes, label %no
    yes: | ret i64 0
    no: | %s = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
      ret i64 %s | }"""
    check(optimise, "lower-constant-intrinsics", text, "ret i64 7", "yes")


@pytest.mark.parametrize(
    ("type", "cases", "default", "present"),
    [
        ("i64", {3: 10, 4: 20, 5: 30}, "0", "sub i32 %x, 3 & mul i64 & add i64"),
        ("i8", {0: 1, 1: 7, 2: 2}, "0", "lshr i64 132865"),
        ("i64", {0: 1, 1: 7, 3: 2}, "9", "[i64 1, i64 7, i64 9, i64 2] & icmp ult i32 %x, 4"),
        ("i64", {0: 1, 1: 7, 3: 2}, "%y", "lshr i64 11, & load i64"),
        ("i64", {0: 1, 100: 7, 300: 2}, "0", "switch i32"),
    ],
)
def test_switch_to_table(optimise, type, cases, default, present):
    labels = " ".join(f"i32 {key}, label %c{key}" for key in cases)
    blocks = " | ".join(f"c{key}: | br label %end" for key in cases)
    inputs = ", ".join(f"[ {value}, %c{key} ]" for key, value in cases.items())
    text = f"""define {type} @f(i32 %x, {type} %y) {{ | switch i32 %x, label %end [ {labels} ]
    {blocks} | end: | %r = phi {type} [ {default}, %0 ], {inputs} | ret {type} %r | }}"""
    check(optimise, "switch-to-table", text, present)


def test_globalopt_keeps_a_store_that_defines_undefined_bytes(optimise):
    text = """@g = internal global {i8, [3 x i8]} {i8 1, [3 x i8] undef}
    define void @set() { | store i32 1, ptr @g | ret void | }
    define i8 @get() { | %v = load i8, ptr getelementptr (i8, ptr @g, i64 1) | ret i8 %v | }"""
    check(optimise, "globalopt", text, "store i32 1 & ret i8 %v")
