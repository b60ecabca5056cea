"""Attributes, sections and a module's own library functions limit what the passes may assume."""

import re

import pytest

O2 = "default<O2>"


@pytest.fixture
def after(optimise):
    return lambda text, passes=O2: optimise(text.replace(";", "\n"), passes)


def body_of(text, name):
    return re.search(rf"define [^\n]*@{name}\(.*?\n}}", text, re.S)[0]


# The module's own library functions.


@pytest.mark.parametrize(
    ("name", "is_kept"), [("memset", True), ("__udivdi3", True), ("floorf", True), ("other", False)]
)
def test_a_static_function_that_the_back_end_may_call_keeps_its_convention(after, name, is_kept):
    result = after(
        f"define internal ptr @{name}(ptr %d, i32 %c, i64 %n) noinline {{;"
        "store volatile i32 %c, ptr %d; ret ptr %d; };"
        f"define void @f(ptr %p) {{; call ptr @{name}(ptr %p, i32 7, i64 4); ret void; }}"
    )
    assert (f"define internal ptr @{name}(" in result and "i32 %c, ptr %d" in result) == is_kept


FILL = (
    "define void @fill(ptr %p, i64 %n) {; e:; br label %l; l:; %i = phi i64 [0, %e], [%j, %l];"
    "%q = getelementptr inbounds i8, ptr %p, i64 %i; store i8 0, ptr %q; %j = add nuw i64 %i, 1;"
    "%c = icmp ne i64 %j, %n; br i1 %c, label %l, label %x; x:; ret void; };"
)
MOVE = (
    "define void @f(ptr noalias %d, ptr noalias %s, i64 %n) {;"
    "call void @llvm.memmove.p0.p0.i64(ptr %d, ptr %s, i64 %n, i1 false); ret void; };"
)
PRINT = (
    '@s = constant [2 x i8] c"x\\00"; declare i32 @printf(ptr, ...);'
    "define void @f() {; call i32 (ptr, ...) @printf(ptr @s); ret void; };"
)
LENGTH = (
    '@s = constant [2 x i8] c"x\\00";'
    "define i64 @f() {; %n = call i64 @strlen(ptr @s); ret i64 %n; };"
)


@pytest.mark.parametrize(
    ("text", "passes", "function", "change"),
    [
        (FILL, "loop-idiom", "ptr @memset(ptr, i32, i64)", "llvm.memset"),
        (MOVE, "memcpyopt", "ptr @memcpy(ptr, ptr, i64)", "llvm.memcpy"),
        (PRINT, "instcombine", "i32 @putchar(i32)", "call i32 @putchar"),
        (LENGTH, "instcombine", "i64 @strlen(ptr)", "ret i64 1"),
    ],
)
def test_a_function_of_the_module_is_not_taken_for_the_library(
    after, text, passes, function, change
):
    assert change in after(f"{text}declare {function}", passes)
    assert change not in after(f"{text}define {function} {{; unreachable; }}", passes)


# What is unknown.


def pair(callee="", parameter="", argument="", call=""):
    return (
        f"@v = global i32 0; define internal i32 @g(i32 {parameter} %x) {callee} {{;"
        "store volatile i32 1, ptr @v; ret i32 0; };"
        f"define void @f(i32 %y) {{; call i32 @g(i32 {argument} %y) {call}; ret void; }}"
    )


@pytest.mark.parametrize(
    "where",
    [
        {"callee": '"mine"'},
        {"callee": '"instrument-function-entry"="mine"'},
        {"parameter": '"mine"'},
        {"argument": '"mine"'},
        {"call": '"mine"'},
        {"call": '["mine"(i32 1)]'},
    ],
    ids=str,
)
def test_a_call_with_something_unknown_stays_as_it_is(after, where):
    assert "@g" not in after(pair())
    result = after(pair(**where))
    assert '"mine"' in result
    assert re.search(r"call i32 @g\(i32 [^)]*%y\)", result)


def test_an_unknown_bundle_keeps_a_fill(after):
    text = (
        "define void @f() {; %a = alloca i32;"
        "call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 4, i1 false) {}; ret void; }"
    )
    assert "call" not in body_of(after(text.replace("{}", "")), "f")
    assert '"mine"' in after(text.replace("{}", '["mine"()]'))


@pytest.mark.parametrize(
    ("tail", "is_kept"),
    [
        ("", False),
        (', section "s"', True),
        (' "bss-section"=".noinit"', True),
        (", !associated !{ptr @a}", True),
    ],
)
def test_a_placed_variable_keeps_its_loads_and_stores(after, tail, is_kept):
    result = after(
        f"@a = internal global i32 1; @r = internal global i32 0{tail};"
        f"@w = internal global i32 0{tail};"
        "define i32 @f() {; store i32 1, ptr @w; %v = load i32, ptr @r; ret i32 %v; }"
    )
    assert ("load" in result, "store" in result) == (is_kept, is_kept)
    assert ("@a =" in result) == ("associated" in tail)


def test_nothing_is_added_to_a_naked_function_or_inferred_from_it(after):
    result = after(
        "define internal i32 @n(i32 %x) naked noinline {;"
        'call void asm "ret", ""(); unreachable; };'
        "define i32 @f() {; %r = call i32 @n(i32 5); ret i32 %r; }"
    )
    assert "call i32 @n(i32 5)" in result and "ret i32 %r" in result
    assert body_of(result, "n").split("\n")[1:] == [
        '  call void asm "ret", ""()',
        "  unreachable",
        "}",
    ]


def test_an_absolute_symbol_may_be_null(after):
    text = "@s = external global i8{}; define i1 @f() {; %c = icmp eq ptr @s, null; ret i1 %c; }"
    assert "ret i1 false" in after(text.replace("{}", ""), "sccp")
    assert "icmp" in after(text.replace("{}", ", !absolute_symbol !{i64 -1, i64 -1}"), "sccp")


# Hidden tables.

SWITCH = (
    "(i32 %x) {} {; e:; switch i32 %x, label %j [i32 0, label %a i32 1, label %b i32 2, label %c];"
    "a:; br label %j; b:; br label %j; c:; br label %j;"
    "j:; %r = phi i32 [0, %e], [900, %a], [17, %b], [333, %c]; ret i32 %r; };"
)
CRC = (
    "(i32 %x) {} {; e:; br label %l; l:; %i = phi i32 [0, %e], [%j, %l];"
    "%c = phi i32 [%x, %e], [%n, %l]; %b = trunc i32 %c to i1; %s = lshr i32 %c, 1;"
    "%p = xor i32 %s, -306674912; %n = select i1 %b, i32 %p, i32 %s; %j = add i32 %i, 1;"
    "%m = icmp ne i32 %j, 8; br i1 %m, label %l, label %o; o:; ret i32 %n; };"
)
PLACES = ['section ".ramfunc"', '"no-jump-tables"="true"', '"implicit-section-name"=".itcm"']


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("code", [SWITCH, CRC], ids=["switch", "crc"])
def test_placed_code_gains_no_table(after, code, place):
    assert ".table" in after("define i32 @f" + code.replace("{}", ""))
    assert ".table" not in after("define i32 @f" + code.replace("{}", place))
    caller = f"define i32 @g(i32 %x) {place} {{; %r = call i32 @f(i32 %x); ret i32 %r; }}"
    text = "define internal i32 @f" + code.replace("{}", "") + caller
    assert ".table" not in body_of(after(text, "switch-to-table,crc-to-table,inline"), "g")


@pytest.mark.parametrize("attribute", ['section ".ramfunc"', "sspstrong"])
def test_inlining_keeps_code_in_its_section_and_protected(after, attribute):
    text = pair(callee=attribute)
    assert "@g" in after(text, "inline")
    assert "@g" not in after(text.replace("@f(i32 %y)", f"@f(i32 %y) {attribute}"), "inline")


def test_a_table_of_the_source_is_not_taken_for_a_hidden_one(after):
    text = (
        "@crc.table = internal constant [2 x i8] [i8 1, i8 7];"
        "define i8 @crc(i64 %i) {; %p = getelementptr i8, ptr @crc.table, i64 %i;"
        "%v = load i8, ptr %p; ret i8 %v; };"
        'define i8 @f(i64 %i) section ".ram" {; %r = call i8 @crc(i64 %i); ret i8 %r; }'
    )
    assert "call" not in body_of(after(text, "inline"), "f")


@pytest.mark.parametrize(("inner", "outer", "merged"), [(4, 8, 4), (16, 8, 8)])
def test_an_inlined_array_keeps_its_guard(after, inner, outer, merged):
    attributes = 'ssp "stack-protector-buffer-size"="{}"'.format
    text = (
        f"define internal void @g() {attributes(inner)} {{; ret void; }};"
        f"define void @f() {attributes(outer)} {{; call void @g(); ret void; }}"
    )
    assert re.findall(r'buffer-size"="(\d+)', after(text, "inline,globaldce")) == [str(merged)]


# Floats.


@pytest.mark.parametrize("callee", ["rint", "llvm.rint.f64"])
@pytest.mark.parametrize(("strict", "stays"), [("strictfp", True), ("", False)])
def test_a_strict_call_keeps_its_place(after, callee, strict, stays):
    result = after(
        "@g = global double 0.0; declare double @rint(double); declare void @fesetround(i32);"
        f"define void @f(double %x, i1 %c) {strict} {{; e:; br label %l; l:;"
        f"%v = call double @{callee}(double %x) {strict}; store volatile double %v, ptr @g;"
        f"%unused = call double @{callee}(double %x) {strict};"
        f"call void @fesetround(i32 1) {strict}; br i1 %c, label %l, label %o; o:; ret void; }}",
        "inferattrs,early-cse,instcombine,licm,gvn,adce",
    )
    assert body_of(result, "f").split("\nl:")[1].count("rint") == (2 if stays else 0)


TINY = "0x36A0000000000000"
MINUS_TINY = "0xB6A0000000000000"
LEAST_NORMAL = "0x3810000000000000"


@pytest.mark.parametrize(
    ("mode", "operation", "expected"),
    [
        ("ieee,ieee", f"fcmp oeq float {TINY}, 0.0", "i1 false"),
        ("ieee,preserve-sign", f"fcmp oeq float {TINY}, 0.0", "i1 true"),
        ("preserve-sign,ieee", f"fcmp oeq float {TINY}, 0.0", "i1 false"),
        ("dynamic,dynamic", f"fcmp oeq float {TINY}, 0.0", "i1 %r"),
        ("preserve-sign", f"fpext float {MINUS_TINY} to double", "double -0.000000e+00"),
        ("positive-zero", f"fpext float {MINUS_TINY} to double", "double 0.000000e+00"),
        ("preserve-sign,ieee", f"fmul float {LEAST_NORMAL}, 0.5", "float 0.000000e+00"),
        ("dynamic,ieee", f"fmul float {LEAST_NORMAL}, 0.5", "float %r"),
        ("preserve-sign", f"call float @llvm.ceil.f32(float {TINY})", "float 0.000000e+00"),
        ("preserve-sign", f"fneg float {TINY}", f"float {MINUS_TINY}"),
        ("preserve-sign", "fmul float %x, 1.0", "float %r"),
        ("ieee", "fmul float %x, 1.0", "float %x"),
    ],
)
@pytest.mark.parametrize("key", ["denormal-fp-math", "denormal-fp-math-f32"])
def test_denormal_modes(after, key, mode, operation, expected):
    type = expected.split()[0]
    text = f'define {type} @f(float %x) "{key}"="{mode}" {{; %r = {operation}; ret {type} %r; }}'
    assert f"ret {expected}\n" in after(text, "sccp,instcombine")


def test_a_comparison_is_not_narrowed_to_a_bound_that_would_be_flushed(after):
    text = (
        f"define i1 @f(float %x) {{}} {{; %w = fpext float %x to double;"
        f"%c = fcmp oeq double %w, {TINY}; ret i1 %c; }}"
    )
    assert "fpext" not in after(text.replace("{}", ""))
    assert "fpext" in after(text.replace("{}", '"denormal-fp-math"="preserve-sign"'))


def test_each_recursive_call_of_an_instrumented_function_stays(after):
    text = "define void @f() {} {; call void @f(); ret void; }"
    assert "call void" not in after(text.replace("{}", ""), "tailcallelim")
    hook = '"instrument-function-entry"="enter"'
    assert "call void" in after(text.replace("{}", hook), "tailcallelim")
