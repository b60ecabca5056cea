import pytest

from imugi.cli.main import run_command
from imugi.prove.functions.refinement import Limits, check_refinement, try_inputs

PRELUDE = """
@g = global i8 0
@table = constant [2 x i8] c"\\05\\07"
@hollow = constant {[4000000000 x [0 x i8]], i8} {[4000000000 x [0 x i8]] poison, i8 3}
declare void @event(i8)
declare void @keep(ptr)
declare i8 @pure(i8) memory(none) nounwind willreturn
declare i8 @peek(ptr) memory(read) nounwind willreturn
declare ptr @aligned(i8 allocalign)
declare i64 @strlen(ptr)
!0 = !{!1, !1, i64 0, i64 1}
!1 = !{!"byte", !2, i64 0}
!2 = !{!"root"}
"""
SIGNATURE = "define i8 @f(i8 noundef %x, i8 noundef %y, i8 %u, ptr noundef %p, ptr noundef %q)"
LOOP = (
    "br label %l; l:; %i = phi i8 [0, %0], [%n, %l]; %n = add i8 %i, {}; %c = icmp ult i8 %n, %x;"
    "br i1 %c, label %l, label %e; e:; ret i8 {}"
)
BRANCH = "%c = trunc i8 {} to i1; br i1 %c, label %a, label %b; a:; ret i8 1; b:; ret i8 0"
LOAD = "%r = load i8, ptr %p; "
CALL = "call void @event(i8 %x); "
CONSTANT = "!tbaa !0"
DIVIDE = "%d = udiv i8 1, %y; "

# The second of each pair refines the first, and the first does not refine the second.
ONE_WAY = {
    "flag": ("%r = add nuw i8 %x, %y; ret i8 %r", "%r = add i8 %y, %x; ret i8 %r"),
    "undef": ("ret i8 undef", "ret i8 3"),
    "poison": ("ret i8 poison", "ret i8 undef"),
    "freeze": ("ret i8 %u", "%r = freeze i8 %u; ret i8 %r"),
    "frozen undef": ("ret i8 undef", "%r = freeze i8 undef; ret i8 %r"),
    "branch on poison": (BRANCH.format("%u"), "%f = freeze i8 %u; " + BRANCH.format("%f")),
    "dead load": (LOAD + "ret i8 0", "ret i8 0"),
    "alignment": ("%r = load i8, ptr %p, align 4; ret i8 %r", LOAD + "ret i8 %r"),
    "range": ("%r = load i8, ptr %p, !range !{i8 0, i8 2}; ret i8 %r", LOAD + "ret i8 %r"),
    "uninitialised": ("%a = alloca i8; %r = load i8, ptr %a; ret i8 %r", "ret i8 9"),
    "trap before a call": (DIVIDE + CALL + "ret i8 %d", CALL + DIVIDE + "ret i8 %d"),
    "noundef": ("call void @event(i8 noundef %u); ret i8 0", "call void @event(i8 %u); ret i8 0"),
    "assume": ("%c = icmp eq i8 %x, 1; call void @llvm.assume(i1 %c); ret i8 %x", "ret i8 1"),
    "inbounds": (
        "%a = getelementptr inbounds i8, ptr %p, i8 %x; call void @keep(ptr %a); ret i8 0",
        "%a = getelementptr i8, ptr %p, i8 %x; call void @keep(ptr %a); ret i8 0",
    ),
    "lifetime": (
        "%a = alloca i8; store i8 1, ptr %a; call void @llvm.lifetime.end.p0(ptr %a);"
        "%r = load i8, ptr %a; ret i8 %r",
        "ret i8 1",
    ),
}
EQUAL = {
    "forwarding": ("store i8 %x, ptr %p; " + LOAD + "ret i8 %r", "store i8 %x, ptr %p; ret i8 %x"),
    "constant": ("%r = load i8, ptr getelementptr (i8, ptr @table, i8 1); ret i8 %r", "ret i8 7"),
    "members of no size": ("%r = load i8, ptr @hollow; ret i8 %r", "ret i8 3"),
    "byte order": (
        "%a = alloca i16; store i16 258, ptr %a; %r = load i8, ptr %a; ret i8 %r",
        "ret i8 2",
    ),
    "memset": (
        "call void @llvm.memset.p0.i8(ptr %p, i8 1, i8 2, i1 false); ret i8 0",
        "store i16 257, ptr %p, align 1; ret i8 0",
    ),
    "pure calls": (
        "%a = call i8 @pure(i8 %x); %b = call i8 @pure(i8 %x); %r = and i8 %a, %b; ret i8 %r",
        "%r = call i8 @pure(i8 %x); ret i8 %r",
    ),
    "escaped alloca": (
        "%z = alloca i32; %a = alloca i8; store i8 %x, ptr %a; call void @keep(ptr %a); ret i8 0",
        "%a = alloca i8; store i8 %x, ptr %a; call void @keep(ptr %a); ret i8 0",
    ),
    "vector": (
        "%v = insertelement <2 x i8> poison, i8 %x, i8 1;"
        "%w = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>;"
        "%r = extractelement <2 x i8> %w, i8 0; ret i8 %r",
        "ret i8 %x",
    ),
    "overflow": (
        "%s = call {i8, i1} @llvm.uadd.with.overflow.i8(i8 %x, i8 %y);"
        "%r = extractvalue {i8, i1} %s, 0; ret i8 %r",
        "%r = add i8 %x, %y; ret i8 %r",
    ),
}
DIFFERENT = {
    "store": ("store i8 %x, ptr @g; ret i8 0", "ret i8 0"),
    "call": (CALL + "ret i8 0", "ret i8 0"),
    "argument": (CALL + "ret i8 0", "call void @event(i8 %y); ret i8 0"),
    "store past a call": (
        "store i8 1, ptr @g; " + CALL + "store i8 2, ptr @g; ret i8 0",
        CALL + "store i8 2, ptr @g; ret i8 0",
    ),
    "order of stores": (
        "store i8 1, ptr %p; store i8 2, ptr %q; ret i8 0",
        "store i8 2, ptr %q; store i8 1, ptr %p; ret i8 0",
    ),
    "passed alloca": (
        "%a = alloca i8; store i8 1, ptr %a; call void @keep(ptr %a); ret i8 0",
        "%a = alloca i8; store i8 2, ptr %a; call void @keep(ptr %a); ret i8 0",
    ),
    "loop": (LOOP.format(1, "%n"), LOOP.format(1, "%i")),
}
# Neither a proof nor an alarm would be justified, or none is within reach.
UNKNOWN = {
    "library": ("%n = call i64 @strlen(ptr %p); ret i8 0", "ret i8 0"),
    "promised alignment": (
        "%a = call ptr @aligned(i8 8); call void @keep(ptr %a); ret i8 0",
        "%a = call align 8 ptr @aligned(i8 8); call void @keep(ptr %a); ret i8 0",
    ),
    "volatile": ("%r = load volatile i8, ptr %p; ret i8 0", "ret i8 0"),
    "new pure call": ("ret i8 0", "%r = call i8 @pure(i8 %x); ret i8 0"),
    "reader past a store": (
        "store i8 1, ptr %p; %r = call i8 @peek(ptr %p); ret i8 %r",
        "%r = call i8 @peek(ptr %p); store i8 1, ptr %p; ret i8 %r",
    ),
    "constant by tbaa": (
        f"%a = load i8, ptr %p, {CONSTANT}; store i8 1, ptr %q; %r = load i8, ptr %p, {CONSTANT};"
        "ret i8 %r",
        LOAD + "store i8 1, ptr %q; ret i8 %r",
    ),
    "endless loop": ("ret i8 0", "br label %l; l:; br label %l"),
}


def module(body):
    return f"{PRELUDE}{SIGNATURE} {{\n{body.replace(';', chr(10))}\n}}\n"


@pytest.fixture
def judge(parse):
    def run(*bodies):
        before, after = [parse(module(body)).get_function("f") for body in bodies]
        return check_refinement(before, after, Limits(60_000), True)

    return run


@pytest.mark.parametrize("name", ONE_WAY)
def test_refinement_goes_one_way(judge, name):
    assert judge(*ONE_WAY[name])[:2] == ("proved", "")
    assert judge(*reversed(ONE_WAY[name])).kind == "wrong"


@pytest.mark.parametrize("name", EQUAL)
def test_equal_functions_are_proved(judge, name):
    assert judge(*EQUAL[name])[:2] == ("proved", "")


@pytest.mark.parametrize("name", DIFFERENT)
def test_difference_is_found(judge, name):
    verdict = judge(*DIFFERENT[name])
    assert verdict.kind == "wrong" and "before: " in verdict.detail


@pytest.mark.parametrize("name", UNKNOWN)
def test_doubt_is_not_a_verdict(judge, name):
    assert judge(*UNKNOWN[name]).kind == "unknown"


def test_a_callee_may_write_what_a_readonly_argument_points_to(parse):
    text = module(CALL + LOAD + "ret i8 %r")
    versions = [text, text.replace("ptr noundef %p", "ptr noundef readonly %p")]
    before, after = [parse(each).get_function("f") for each in versions]
    verdict = check_refinement(before, after, Limits(60_000), True)
    assert verdict.kind == "unknown" and verdict.agreements


def test_a_callee_may_be_given_either_of_two_objects(parse):
    body = (
        "%a = alloca i8; store i8 0, ptr %a; %s = select i1 undef, ptr @g, ptr %a;"
        "call void @keep(ptr %s); %r = load i8, ptr %a; ret i8 %r"
    )
    function = parse(module(body)).get_function("f")
    assert try_inputs(function, function, Limits()).kind == "unknown"


def test_endless_runs_do_not_use_up_the_search(parse):
    body = "%s = icmp ugt i8 %x, 3; br i1 %s, label %l, label %e; l:; br label %l; e:; ret i8 0"
    function = parse(module(body)).get_function("f")
    assert try_inputs(function, function, Limits()).agreements >= 5


def test_proof_states_its_bound(judge):
    after = LOOP.format(1, "%r").replace("e:;", "e:; %r = add i8 %i, 1;")
    assert judge(LOOP.format(1, "%n"), after)[:2] == ("proved", "up to 4 trips round each loop")


@pytest.mark.parametrize(
    ("after", "status", "printed"),
    [
        ("ret i8 0", 0, "proved: @f\n"),
        ("ret i8 1", 3, "after:  returns i8 1"),
        ("fence seq_cst; ret i8 0", 4, "unknown: @f\n  cannot model fence"),
        ("ret i9 0", 1, ""),
    ],
)
def test_exit_status(tmp_path, capsys, after, status, printed):
    paths = [tmp_path / "before.ll", tmp_path / "after.ll"]
    for path, body in zip(paths, ["ret i8 0", after]):
        path.write_text(module(body))
    assert run_command(["prove", *map(str, paths)]) == status
    assert printed in capsys.readouterr().out
