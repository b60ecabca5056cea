"""`llvm.objectsize`, and the checked calls that use it."""

import re

import pytest

PRELUDE = """
@ten = global [10 x i8] zeroinitializer
@other = alias i8, getelementptr (i8, ptr @ten, i64 3)
@declared = external global [6 x i8]
@text = constant [4 x i8] c"abc\\00"
declare ptr @malloc(i64) allocsize(0)
declare ptr @calloc(i64, i64) allocsize(0, 1)
declare ptr @strdup(ptr)
declare ptr @strndup(ptr, i64)
declare ptr @strcat(ptr, ptr)
declare i32 @posix_memalign(ptr, i64, i64)
declare ptr @same(ptr returned)
"""
UNKNOWN = (0, -1)
JOIN = "br i1 %c, label %t, label %j; t:; {}; br label %j; j:; "
LOOP = (
    "%m = call ptr @malloc(i64 %n); br label %l; l:; %i = phi i64 [0, %e], [%j, %l];"
    "%q = phi ptr [%m, %e], [%p, %l]; %p = getelementptr i16, ptr %q, i64 1; %j = add i64 %i, 1;"
    "%d = icmp ne i64 %j, 2; br i1 %d, label %l, label %x; x:"
)
ALIGNED = (
    "%r = call i32 @posix_memalign(ptr %u, i64 16, i64 48); %z = icmp {} i32 %r, 0;"
    "br i1 %z, label %t, label %x; x:; unreachable; t:; %p = load ptr, ptr %u"
)
# The code that makes %p; the least and the greatest size; the size if %c is true and %n is 5.
CASES = {
    "field": ("%p = getelementptr {i32, [2 x i16]}, ptr @ten, i32 0, i32 1, i32 1", (4, 4), 4),
    "beyond": ("%p = getelementptr i8, ptr @ten, i64 11", (0, 0), 0),
    "before": ("%k = sub i64 0, %n; %p = getelementptr i8, ptr @ten, i64 %k", UNKNOWN, 0),
    "alias": ("%p = getelementptr i8, ptr @other, i64 1", (6, 6), 6),
    "declaration": ("%p = getelementptr i8, ptr @declared, i64 1", (5, -1), -1),
    "select": ("%p = select i1 %c, ptr %a, ptr @ten", (10, 16), 16),
    "null": ("%p = select i1 %c, ptr %a, ptr null", UNKNOWN, -1),
    "phi": (JOIN.format("%b = alloca i32") + "%p = phi ptr [%a, %e], [%b, %t]", (4, 16), 4),
    "chosen offset": (
        "%k = select i1 %c, i32 1, i32 3; %p = getelementptr i32, ptr %a, i32 %k",
        (4, 12),
        12,
    ),
    "chosen size": ("%k = select i1 %c, i64 7, i64 9; %p = call ptr @malloc(i64 %k)", (7, 9), 7),
    "index": ("%p = getelementptr i16, ptr %a, i64 %n", UNKNOWN, 6),
    "array": ("%p = alloca i32, i64 %n", UNKNOWN, 20),
    "calloc": ("%p = call ptr @calloc(i64 %n, i64 3)", UNKNOWN, 15),
    "strdup": ("%p = call ptr @strdup(ptr @text)", (4, 4), 4),
    "strndup": ("%p = call ptr @strndup(ptr @text, i64 2)", (3, 3), 3),
    "strcat": ("%p = call ptr @strcat(ptr %a, ptr %u)", (16, 16), 16),
    "posix_memalign": (ALIGNED.format("eq"), (48, 48), 48),
    "posix_memalign failed": (ALIGNED.format("ne"), UNKNOWN, -1),
    "returned": ("%p = call ptr @same(ptr %a)", (16, 16), 16),
    "loop": (LOOP, UNKNOWN, 1),
    "load": (
        "store ptr %a, ptr %u; " + JOIN.format("store ptr @ten, ptr %u") + "%p = load ptr, ptr %u",
        (10, 16),
        10,
    ),
    "argument": ("%p = select i1 %c, ptr %a, ptr %u", UNKNOWN, -1),
}


@pytest.mark.parametrize("name", CASES)
def test_sizes(optimise, name):
    code, bounds, exact = CASES[name]
    found = []
    for least, dynamic in (("true", "false"), ("false", "false"), ("false", "true")):
        text = (
            f"define internal i64 @f(i1 %c, i64 %n, ptr %u) {{; e:; %a = alloca [16 x i8]; {code};"
            f"%s = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 {least}, i1 true, i1 {dynamic});"
            "ret i64 %s; }; define i64 @g(ptr %u) {;"
            "%s = call i64 @f(i1 true, i64 5, ptr %u); ret i64 %s; }"
        )
        passes = "lower-constant-intrinsics,ipsccp,loop-unroll-full,ipsccp"
        result = optimise(PRELUDE + text.replace(";", "\n"), passes)
        found.append(int(re.findall(r"ret i64 (-?\d+)", result)[-1]))
    assert found == [*bounds, exact]


@pytest.mark.parametrize(
    ("type", "call", "plain"),
    [
        ("ptr", "memcpy(ptr %d, ptr %s, i64 %n, i64 -1)", "llvm.memcpy"),
        ("ptr", "memmove(ptr %d, ptr %s, i64 %n, i64 %n)", "llvm.memmove"),
        ("ptr", "memset(ptr %d, i32 0, i64 20, i64 20)", "llvm.memset"),
        ("ptr", "memset(ptr %d, i32 0, i64 21, i64 20)", None),
        ("ptr", "memcpy(ptr %d, ptr %s, i64 %n, i64 20)", None),
        ("ptr", "strcpy(ptr %d, ptr @text, i64 4)", "store i32"),
        ("ptr", "strcpy(ptr %d, ptr @text, i64 3)", None),
        ("ptr", "strcat(ptr %d, ptr @text, i64 100)", None),
        ("ptr", "strncat(ptr %d, ptr %s, i64 2, i64 100)", None),
        ("ptr", "strcat(ptr %d, ptr %s, i64 -1)", "@strcat(ptr %d, ptr %s)"),
        (
            "i32 (ptr, i64, i32, i64, ptr, ...)",
            "snprintf(ptr %d, i64 4, i32 0, i64 8, ptr %s, i32 signext 1)",
            "@snprintf(ptr %d, i64 4, ptr %s, i32 signext 1)",
        ),
        ("i32 (ptr, i32, i64, ptr, ...)", "sprintf(ptr %d, i32 1, i64 -1, ptr %s)", None),
    ],
)
def test_a_check_goes_only_if_it_cannot_fail(optimise, type, call, plain):
    name, arguments = call[:-1].split("(")
    result, _, parameters = type.partition(" ")
    parameters = parameters or f"({', '.join(each.split()[0] for each in arguments.split(','))})"
    text = (
        f"declare {result} @__{name}_chk{parameters}\ndefine void @f(ptr %d, ptr %s, i64 %n) {{\n"
        f"call {type} @__{name}_chk({arguments})\nret void\n}}"
    )
    body = optimise(PRELUDE + text, "instcombine").split("@f(")[1]
    assert ("_chk" in body) == (plain is None)
    assert (plain or "_chk") in body


def test_an_early_run_leaves_what_may_yet_be_known(optimise):
    text = PRELUDE + (
        "define i64 @f(i64 %n) {; %zero = sub i64 %n, %n; %size = add i64 %zero, 5;"
        "%p = call ptr @malloc(i64 %size); %c = call i1 @llvm.is.constant.i64(i64 %size);"
        "%s = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false);"
        "%r = select i1 %c, i64 %s, i64 0; ret i64 %r; }"
    ).replace(";", "\n")
    passes = "lower-constant-intrinsics<known-only>,instcombine,lower-constant-intrinsics"
    assert "ret i64 5" in optimise(text, passes)
