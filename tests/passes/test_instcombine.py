import pytest

from imugi.passes.scalar.instcombine import combine_instructions

PRELUDE = r"""
target datalayout = "e-p:64:64-i64:64-n32:64"
@hello = constant [6 x i8] c"hello\00"
@line = constant [4 x i8] c"%s\0A\00"
@words = constant [3 x i32] [i32 1, i32 2, i32 3], align 4
declare void @use(...)
declare i64 @strlen(ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @printf(ptr, ...)
declare double @sqrt(double)
declare double @fabs(double)
declare double @pow(double, double)
declare i32 @toascii(i32)
declare i32 @isascii(i32)
"""


@pytest.fixture
def combined(optimise):
    """The body after instcombine. `%r` is kept alive, and `;` separates lines."""

    def run(body, type="i32", passes="instcombine"):
        lines = body.replace(";", "\n")
        arguments = "i32 %x, i32 %y, i64 %i, i1 %c, i1 %d, ptr %p, ptr %q, float %f, double %g"
        text = optimise(
            f"{PRELUDE}define {type} @f({arguments}) {{\n{lines}\nret {type} %r\n}}", passes
        )
        return text[text.index("define") :].split("\n}")[0].partition("\n")[2]

    return run


@pytest.mark.parametrize(
    ("type", "body", "expected"),
    [
        ("i32", "%r = mul nsw i32 %x, 4", "shl nsw i32 %x, 2"),
        (
            "i32",
            "%a = add i32 %x, %y; %b = shl i32 %a, 1; %s = sub i32 %b, %y; %r = sub i32 %s, %y",
            "shl i32 %x, 1",
        ),
        ("i32", "%a = or i32 %x, %y; %b = and i32 %x, %y; %r = xor i32 %a, %b", "xor i32 %y, %x"),
        (
            "i1",
            "%a = icmp sgt i32 %x, 47;"
            " %b = icmp slt i32 %x, 58;"
            " %r = select i1 %a, i1 %b, i1 false",
            ", 10",
        ),
        (
            "i1",
            "%a = icmp ne i32 %x, 0; %b = icmp ne i32 %y, 0; %r = or i1 %a, %b",
            "or i32 %x, %y",
        ),
        ("i1", "%a = udiv i32 %x, 10; %r = icmp ugt i32 %a, 4", "icmp ugt i32 %x, 49"),
        ("i32", "%a = icmp sgt i32 %x, %y; %r = select i1 %a, i32 %y, i32 %x", "@llvm.smin"),
        ("i32", "%a = shl i32 %x, 3; %b = lshr i32 %x, 29; %r = or i32 %a, %b", "@llvm.fshl"),
        (
            "i32",
            "%a = zext i32 %x to i64; %b = mul i64 %a, 5; %r = trunc i64 %b to i32",
            "mul i32 %x, 5",
        ),
        (
            "ptr",
            "%r = getelementptr inbounds {i8, i32}, ptr %p, i32 1, i32 1",
            "inbounds i8, ptr %p, i64 12",
        ),
        ("ptr", "%r = getelementptr i8, ptr %p, i32 1", "i8, ptr %p, i64 1"),
        (
            "i1",
            "%a = getelementptr inbounds i32, ptr %p, i64 %i; %r = icmp ugt ptr %a, %p",
            "sgt i64 %i, 0",
        ),
        (
            "i32",
            "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 0); %r = add i32 0, 0",
            "load i32, ptr %q, align 1",
        ),
        (
            "i32",
            "%a = alloca [3 x i32];"
            " call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @words, i64 12, i1 0);"
            "%e = getelementptr i32, ptr %a, i64 %i;"
            " %r = load i32, ptr %e",
            "ptr @words, i64 %i",
        ),
        ("i64", "%r = call i64 @strlen(ptr @hello)", "ret i64 5"),
        ("i32", "%r = call i32 @memcmp(ptr @hello, ptr @line, i64 2)", "ret i32 1"),
        (
            "i32",
            "call i32 (ptr, ...) @printf(ptr @line, ptr %p); %r = add i32 0, 0",
            "@puts(ptr %p)",
        ),
        ("double", "%r = call double @fabs(double %g)", "@llvm.fabs"),
        ("double", "%r = fdiv double %g, 4.0", "fmul double %g, 2.5"),
        (
            "float",
            "%a = fpext float %f to double;"
            " %b = fmul double %a, 0.5;"
            " %r = fptrunc double %b to float",
            "fmul float",
        ),
    ],
)
def test_folds(combined, type, body, expected):
    assert expected in combined(body, type)


@pytest.mark.parametrize(
    ("type", "body", "kept"),
    [
        ("i1", "%r = select i1 %c, i1 %d, i1 false", "select"),
        (
            "i1",
            "%a = icmp eq i32 %x, 0; %b = icmp eq i32 %y, 0; %r = select i1 %a, i1 %b, i1 false",
            "select",
        ),
        ("i32", "%s = select i1 %c, i32 %x, i32 1; %r = udiv i32 %y, %s", "udiv i32 %y, %s"),
        ("i64", "%r = call i64 @strlen(ptr @hello) nobuiltin", "@strlen"),
        ("i32", "%r = call i32 (ptr, ...) @printf(ptr @line, ptr %p)", "@printf"),
        ("double", "%r = call double @sqrt(double %g)", "@sqrt("),
        *[
            ("double", f"{number}; %r = call double @sqrt(double %n)", f"@{called}(")
            for called, number in [
                ("llvm.sqrt.f64", "%s = fmul double %g, %g; %n = fadd double %s, 1.0"),
                ("llvm.sqrt.f64", "%n = call double @llvm.maxnum(double %g, double 0.0)"),
                ("llvm.sqrt.f64", "%s = mul nsw i32 %x, %x; %n = sitofp i32 %s to double"),
                ("sqrt", "%s = mul i32 %x, %x; %n = sitofp i32 %s to double"),
                ("sqrt", "%s = fmul double %g, %g; %n = fadd double %s, -1.0"),
                ("sqrt", "%s = call double @llvm.sqrt(double %g); %n = fdiv double 1.0, %s"),
                (
                    "sqrt",
                    "%e = fpext float %f to double; %s = fmul double %e, %e"
                    "; %n = call double @llvm.maxnum(double %s, double %g)",
                ),
            ]
        ],
        *[
            (
                "float",
                f"%e = fpext float %f to double; %w = call double @llvm.{name}(double %e)"
                "; %r = fptrunc double %w to float",
                f"@llvm.{name}.f32",
            )
            for name in ("sqrt", "floor", "round", "fabs")
        ],
        *[
            (
                "double",
                "%e = fpext float %f to double"
                f"; %r = call double @llvm.minnum(double %e, double {c})",
                kept,
            )
            for c, kept in (("0.5", "minnum.f32"), ("0.1", "minnum.f64"))
        ],
        ("i32", "%r = call i32 @toascii(i32 %x)", "and i32 %x, 127"),
        ("i32", "%r = call i32 @isascii(i32 %x)", "icmp ult i32 %x, 128"),
        ("double", "%r = call double @pow(double %g, double 2.0)", "fmul double %g, %g"),
        ("double", "%r = call afn double @pow(double %g, double 3.0)", "@pow("),
        ("double", "%r = call double @llvm.pow(double %g, double 2.0)", "fmul double %g, %g"),
        ("double", "%r = call double @llvm.pow(double %g, double -1.0)", "1.000000e+00, %g"),
        ("double", "%r = call double @llvm.pow(double %g, double 3.0)", "@llvm.pow"),
        ("double", "%r = call fast double @llvm.pow(double %g, double 2.5)", "@llvm.pow"),
        ("double", "%r = call afn nsz double @llvm.pow(double %g, double 0.5)", "@llvm.pow"),
        ("double", "%r = call fast double @llvm.pow(double %g, double 0.5)", "@llvm.sqrt"),
        ("double", "%r = call double @llvm.powi(double %g, i32 -2147483648)", "@llvm.powi"),
        ("double", "%r = fadd double %g, 0.0", "fadd"),
        ("double", "%r = fdiv double %g, 3.0", "fdiv"),
        (
            "float",
            "%a = fpext float %f to double;"
            " %b = fmul double %a, 0.1;"
            " %r = fptrunc double %b to float",
            "fmul double",
        ),
        (
            "i32",
            "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 1); %r = add i32 0, 0",
            "memset",
        ),
    ],
)
def test_what_must_stay(combined, type, body, kept):
    assert kept in combined(body, type)


def test_an_arm_that_comes_into_view_loses_its_flags(combined):
    body = """%e = icmp eq i32 %x, 2147483647; %a = add nsw i32 %x, 1
    %r = select i1 %e, i32 -2147483648, i32 %a"""
    assert combined(body) == "  %a = add i32 %x, 1\n  ret i32 %a"


GUARDED = """%t = icmp ult i32 %x, 100; br i1 %t, label %low, label %high
high:; %h = and i32 %x, 128; ret i32 %h
low:; %r = and i32 %x, 128"""


def test_a_condition_holds_on_its_own_edge_only(combined):
    text = combined(GUARDED)
    assert "ret i32 0" in text
    assert "%h = and i32 %x, 128" in text


def test_remarks_name_the_rule_and_the_branch(imugi):
    start = "define i32 @f(i32 %x) {;%m = mul i32 %x, 8; store i32 %m, ptr null"
    text = f"{start};{GUARDED};ret i32 %r;}}"
    done = imugi(
        "opt",
        "-passes=instcombine",
        "-pass-remarks=instcombine",
        "-disable-output",
        input=text.replace(";", "\n"),
    )
    assert "mul(x, C) -> shl(x, log2(C)) when is_power_of_two(C)" in done.stderr
    assert "by known bits; %t is true" in done.stderr


def test_the_cfg_stays_and_dead_blocks_are_emptied(parse):
    module = parse("""
    define i32 @f(i32 %x) {
    entry:
      br i1 true, label %end, label %dead
    dead:
      %a = udiv i32 1, %x
      br label %end
    island:
      %ring = add i32 %ring, 1
      br label %end
    end:
      %r = phi i32 [ %x, %entry ], [ %a, %dead ], [ %ring, %island ]
      ret i32 %r
    }""")
    function = module.functions[0]
    edits = function.cfg_edits
    combine_instructions(function)
    assert function.cfg_edits == edits
    assert [inst.opcode_name for inst in function.instructions] == ["br", "br", "br", "ret"]
    assert function.instructions[-1].operands == function.arguments


def test_phis(combined):
    body = """br i1 %c, label %a, label %b
    a:; %z = zext i1 %d to i32; br label %j
    b:; br label %j
    j:; %m = phi i32 [ %z, %a ], [ 0, %b ]; %r = icmp ne i32 %m, 0"""
    assert "phi i1 [ %d, %a ], [ false, %b ]" in combined(body, "i1")


def test_work_sinks_to_its_one_user_but_a_load_stays_above_a_store(combined):
    body = """%m = mul i32 %x, %y; %l = load i32, ptr %p; store i32 0, ptr %q
    br i1 %c, label %a, label %b
    b:; ret i32 0
    a:; %r = xor i32 %m, %l"""
    text = combined(body)
    assert text.index("load") < text.index("store") < text.index("ret i32 0") < text.index("mul")


def test_only_changed_sees_what_another_pass_did(combined):
    body = "%a = alloca i32; store i32 8, ptr %a; %l = load i32, ptr %a; %r = udiv i32 %x, %l"
    assert "lshr" in combined(body, passes="instcombine,mem2reg,instcombine<only-changed>")


def test_a_value_from_the_last_trip_is_not_this_trips(combined):
    body = """br label %head
    head:; %last = phi i32 [ undef, %0 ], [ %v, %join ]
    %v = load volatile i32, ptr %p, !noundef !{}
    br i1 %c, label %old, label %join
    old:; br label %join
    join:; %r = phi i32 [ %v, %head ], [ %last, %old ]; br i1 %d, label %head, label %end
    end:"""
    assert "%last, %old" in combined(body)


def test_a_select_of_addresses_with_unlike_indices(combined):
    body = """%a = getelementptr <4 x i32>, ptr %p, i64 %i
    %b = getelementptr <4 x i32>, ptr %p, i64 %i, i32 %x; %r = select i1 %c, ptr %a, ptr %b"""
    assert "select i1 %c, ptr %a, ptr %b" in combined(body, "ptr")


def test_a_slot_escapes_through_a_long_chain_of_offsets(combined):
    chain = [f"%a{n + 1} = getelementptr i8, ptr %a{n}, i64 %i" for n in range(30)]
    body = f"%a0 = alloca i64; {';'.join(chain)}; store ptr %a30, ptr %p; %r = add i32 0, 0"
    assert "store ptr" in combined(body)


@pytest.mark.parametrize(
    ("routine", "call"),
    [
        ("floorf", "floor(double %e)"),
        ("sqrtf", "sqrt(double %e)"),
        ("fmaxf", "maxnum(double %e, double 1.0)"),
    ],
)
def test_a_float_routine_is_not_made_to_call_itself(optimise, routine, call):
    text = f"""
define float @{routine}(float %x) {{
  %e = fpext float %x to double
  %w = call double @llvm.{call}
  %r = fptrunc double %w to float
  ret float %r
}}"""
    assert "call double" in optimise(text, "instcombine")
