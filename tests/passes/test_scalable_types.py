"""The middle end on scalable vectors and on the intrinsics of vector code."""

import re

import pytest

from imugi import I32, EditError, const_aggregate, const_int
from imugi import parse as parse_for_users
from imugi.analysis.bits.known_bits import known_bits

HEAD = 'target triple = "riscv64"\n'
WORDS = {
    "VEC": "<vscale x 2 x i32>",
    "WIDE": "<vscale x 4 x i32>",
    "MASK": "<vscale x 2 x i1>",
    "PAIR": "{ <vscale x 2 x i32>, <vscale x 2 x i32> }",
    "TUPLE": 'target("riscv.vector.tuple", <vscale x 8 x i8>, 2)',
}


def spelled(text):
    return HEAD + re.sub("|".join(WORDS), lambda found: WORDS[found[0]], text)


@pytest.fixture
def run(optimise):
    """The body of @f after the passes."""
    return lambda text, passes: re.search(
        r"@f\(.*?\n(.*?)\n}", optimise(spelled(text), passes), re.S
    )[1]


@pytest.mark.parametrize("type", ["VEC", "PAIR", "TUPLE", "[2 x VEC]"])
def test_no_caller_gets_a_size(parse, type):
    text = spelled(f"declare void @f({type})")
    module = parse(text)
    own = module.functions[0].value_type.fields[0]
    with pytest.raises(AssertionError, match="no fixed size"):
        module.layout.size_of(own)
    assert module.layout.least.size_of(own) == (8 if type == "VEC" else 16)
    assert module.layout.alignment_of(own) >= 8
    public = parse_for_users(text)
    taken, layout = public.functions[0].arguments[0].type, public.layout
    assert taken.is_scalable and not I32.is_scalable
    with pytest.raises(ValueError, match="not known until the program runs"):
        layout.size_of(taken)
    assert layout.least.size_of(taken) == layout.least.store_size(taken)
    assert layout.least.size_of(taken) == module.layout.least.size_of(own)


def test_users_get_offsets_and_constants_that_hold_for_every_vscale():
    module = parse_for_users(spelled("declare void @f(VEC, PAIR)"))
    vector, pair = [each.type for each in module.functions[0].arguments]
    assert module.layout.offset_of(vector, 1) == 4
    assert module.layout.least.offset_of(pair, 1) == 8
    with pytest.raises(ValueError, match="ask `layout.least`"):
        module.layout.offset_of(pair, 1)
    one, two = const_int(I32, 1), const_int(I32, 2)
    assert "splat (i32 1)" in str(const_aggregate(vector, [one, one]))
    with pytest.raises(EditError, match="the same value in every lane"):
        const_aggregate(vector, [one, two])


@pytest.mark.parametrize("type", ["VEC", "PAIR", "TUPLE"])
def test_slots_are_promoted(run, type):
    text = f"""define {type} @f({type} %x) {{
      %slot = alloca {type}
      store {type} %x, ptr %slot
      %y = load {type}, ptr %slot
      ret {type} %y
    }}"""
    assert run(text, "sroa").split()[::-1][0] == "%x"


@pytest.mark.parametrize("type", ["VEC", "PAIR", "TUPLE"])
def test_a_store_reaches_past_its_least_size(run, type):
    text = f"""define i32 @f(ptr %p, {type} %x) {{
      %far = getelementptr inbounds i8, ptr %p, i64 64
      %near = getelementptr inbounds i8, ptr %p, i64 -4
      store i32 1, ptr %far
      store i32 2, ptr %near
      store {type} %x, ptr %p
      %a = load i32, ptr %far
      %b = load i32, ptr %near
      %sum = add i32 %a, %b
      ret i32 %sum
    }}"""
    assert "add i32 %a, 2" in run(text, "default<O2>")


def test_a_global_may_be_written_whole_by_a_struct_of_vectors(run):
    text = """@g = internal global [64 x i32] zeroinitializer
    define i32 @f() {
      %x = load i32, ptr getelementptr (i8, ptr @g, i64 16)
      ret i32 %x
    }
    define void @set(PAIR %x) {
      store PAIR %x, ptr @g
      ret void
    }"""
    assert "!range" not in run(text, "infer-ranges")
    assert "load" in run(text, "default<O2>")


def test_steps_over_scalable_types_stay_symbolic(run):
    text = """define void @f(ptr %p, i64 %n) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %loop ]
      %at = getelementptr VEC, ptr %p, i64 %i
      %one = getelementptr [2 x VEC], ptr %at, i64 0, i64 1
      store VEC zeroinitializer, ptr %one
      %next = add i64 %i, 1
      %more = icmp ne i64 %next, %n
      br i1 %more, label %loop, label %done
    done:
      ret void
    }"""
    body = run(text, "default<O2>,loop-reduce")
    assert "memset" not in body
    assert "getelementptr i8" not in body


def test_a_scalable_copy_is_not_inlined_as_a_fixed_one(run):
    text = """define internal i32 @g(ptr byval(VEC) %p) alwaysinline {
      store volatile i32 0, ptr %p
      ret i32 0
    }
    define i32 @f(ptr %p) {
      %x = call i32 @g(ptr byval(VEC) %p)
      ret i32 %x
    }"""
    assert "call i32 @g" in run(text, "inline")


@pytest.mark.parametrize(
    ("caller", "callee", "is_inlined"),
    [("2,1024", "2,1024", True), ("4,4", "2,0", True), ("2,1024", "4,1024", False),
     ("2,1024", "2,2", False)],
)  # fmt: skip
def test_inlining_keeps_what_the_callee_knows_of_vscale(run, caller, callee, is_inlined):
    text = f"""define i32 @g(i32 %x) vscale_range({callee}) {{ ret i32 %x }}
    define i32 @f(i32 %x) vscale_range({caller}) {{
      %y = call i32 @g(i32 %x)
      ret i32 %y
    }}"""
    assert ("call" not in run(text, "inline")) == is_inlined


def test_scalable_accesses_are_forwarded_erased_and_kept_in_registers(run):
    text = """define void @f(ptr %p, VEC %x, i64 %n) {
    entry:
      store VEC %x, ptr %p
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %loop ]
      %old = load VEC, ptr %p
      %new = mul VEC %old, %x
      store VEC %new, ptr %p
      %next = add i64 %i, 1
      %more = icmp ne i64 %next, %n
      br i1 %more, label %loop, label %done
    done:
      ret void
    }"""
    assert "load" not in run(text, "gvn")
    assert "store" not in run(text, "licm").partition("loop:")[2].partition("done:")[0]
    assert run(text, "gvn,dse").count("store") == 1


def test_a_shorter_store_does_not_cover_a_longer(run):
    text = """define void @f(ptr %p, VEC %x, WIDE %y) {
      store WIDE %y, ptr %p
      store VEC %x, ptr %p
      store <64 x i32> zeroinitializer, ptr %p
      ret void
    }"""
    assert run(text, "dse").count("store") == 3


@pytest.mark.parametrize(
    ("store", "offset", "is_forwarded"),
    [
        ("vp.store.nxv2i32.p0(VEC %x, ptr %p, MASK %m, i32 %n)", -4, True),
        ("vp.store.nxv2i32.p0(VEC %x, ptr %p, MASK %m, i32 %n)", 400, False),
        ("experimental.vp.strided.store(VEC %x, ptr %p, i32 %n, MASK %m, i32 %n)", -4, False),
    ],
)
def test_what_a_vector_store_may_touch(run, store, offset, is_forwarded):
    text = f"""define i32 @f(ptr %p, VEC %x, MASK %m, i32 %n) {{
      %q = getelementptr i8, ptr %p, i64 {offset}
      store i32 7, ptr %q
      call void @llvm.{store}
      %y = load i32, ptr %q
      ret i32 %y
    }}"""
    assert ("ret i32 7" in run(text, "gvn")) == is_forwarded


@pytest.mark.parametrize(
    ("call", "stated", "bounds"),
    [
        ("i64 @llvm.vscale.i64()", "2,16", (2, 16)),
        ("i64 @llvm.vscale.i64()", "1,0", (1, 1024)),
        ("i8 @llvm.vscale.i8()", "2,1024", (0, 255)),
        ("i64 @llvm.riscv.vsetvlimax.i64(i64 2, i64 1)", "2,16", (8, 64)),
        ("i64 @llvm.riscv.vsetvlimax.i64(i64 0, i64 6)", "2,16", (4, 32)),
        ("i64 @llvm.riscv.vsetvli.i64(i64 %n, i64 2, i64 0)", "2,16", (0, 32)),
        ("i64 @llvm.riscv.vsetvli.i64(i64 4, i64 2, i64 0)", "2,16", (4, 4)),
        ("i64 @llvm.riscv.vsetvli.i64(i64 5, i64 2, i64 0)", "2,16", (2, 5)),
        ("i32 @llvm.experimental.get.vector.length.i64(i64 %n, i32 4, i1 true)", "2,16", (0, 64)),
        ("i32 @llvm.experimental.get.vector.length.i64(i64 8, i32 4, i1 true)", "2,16", (8, 8)),
        ("i32 @llvm.experimental.get.vector.length.i64(i64 8, i32 4, i1 false)", "2,16", (2, 4)),
    ],
)
def test_known_lengths(parse, call, stated, bounds):
    text = f"define void @f(i64 %n) vscale_range({stated}) {{\n%x = call {call}\nret void\n}}"
    known = known_bits(parse(HEAD + text).functions[0].entry.first)
    assert (known.umin, known.umax) == bounds


@pytest.mark.parametrize(
    ("type", "last", "result"),
    [
        ("VEC", "call VEC @llvm.vector.extract(WIDE %both, i64 0)", "%a"),
        ("VEC", "call VEC @llvm.vector.extract(WIDE %both, i64 2)", "%b"),
        # These lanes are in %a or in %b, as `vscale` has it.
        ("<2 x i32>", "call <2 x i32> @llvm.vector.extract(WIDE %both, i64 2)", "%r"),
        ("WIDE", "call WIDE @llvm.vector.insert(WIDE poison, VEC %half, i64 0)", "%w"),
        ("WIDE", "call WIDE @llvm.vector.insert(WIDE %both, VEC %half, i64 0)", "%r"),
        ("VEC", "call VEC @llvm.riscv.tuple.extract(TUPLE %pair, i32 0)", "%a"),
        ("VEC", "shufflevector VEC %seven, VEC poison, VEC zeroinitializer", "splat (i32 7)"),
        ("i32", "extractelement VEC %spread, i64 %n", "%x"),
    ],
)
def test_parts_and_splats(run, type, last, result):
    text = f"""define {type} @f(VEC %a, VEC %b, WIDE %w, i32 %x, i64 %n) {{
      %low = call WIDE @llvm.vector.insert(WIDE poison, VEC %a, i64 0)
      %both = call WIDE @llvm.vector.insert(WIDE %low, VEC %b, i64 2)
      %half = call VEC @llvm.vector.extract(WIDE %w, i64 0)
      %one = call TUPLE @llvm.riscv.tuple.insert(TUPLE poison, VEC %a, i32 0)
      %pair = call TUPLE @llvm.riscv.tuple.insert(TUPLE %one, VEC %b, i32 1)
      %seven = insertelement VEC poison, i32 7, i64 0
      %first = insertelement VEC poison, i32 %x, i64 0
      %spread = shufflevector VEC %first, VEC poison, VEC zeroinitializer
      %r = {last}
      ret {type} %r
    }}"""
    assert run(text, "early-cse").endswith(" " + result)


def test_checking_passes_gives_up_on_a_scalable_access(imugi):
    text = """define void @f(ptr %p) {
      %dead = add i32 1, 2
      store VEC zeroinitializer, ptr %p, !tbaa !0
      ret void
    }
    !0 = !{!1, !1, i64 0}
    !1 = !{!"int", !2, i64 0}
    !2 = !{!"root"}"""
    done = imugi("opt", "-passes=dce", "-check-each", "-disable-output", input=spelled(text))
    assert done.returncode == 0, done.stderr
    assert "1 unchecked" in done.stderr


@pytest.mark.parametrize(
    ("features", "sew", "lmul", "least"),
    [
        *[("+zve32x", 3, 1, 0), ("+zve32x", 0, 5, 0), ("+zve32x", 2, 7, 0), ("+zve32x", 1, 7, 4)],
        *[("+zve64x", 3, 0, 2), ("+v", 0, 5, 2), ("+v", 3, 7, 0), ("", 3, 0, 0), ("", 2, 0, 4)],
    ],
)
def test_a_type_that_the_machine_may_lack_may_have_no_lanes(parse, features, sew, lmul, least):
    text = f"""define void @f() vscale_range(2,16) "target-features"="{features}" {{
      %most = call i64 @llvm.riscv.vsetvlimax.i64(i64 {sew}, i64 {lmul})
      %one = call i64 @llvm.riscv.vsetvli.i64(i64 1, i64 {sew}, i64 {lmul})
      ret void
    }}"""
    most, one, _ = parse(HEAD + text).functions[0].instructions
    assert (known_bits(most).umin, known_bits(one).umin) == (least, min(least, 1))


@pytest.mark.parametrize(
    "call",
    [
        "VEC @llvm.riscv.vfcvt.x.f.v(VEC poison, <vscale x 2 x float> %x, i64 7, i64 4)",
        "MASK @llvm.riscv.vmflt.mask(MASK %m, <vscale x 2 x float> %x, float 0.0, MASK %m, i64 4)",
        "<vscale x 2 x float> @llvm.vp.sitofp(VEC %y, MASK %m, i32 4)",
    ],
)
@pytest.mark.parametrize("strictness", ["strictfp", ""])
def test_strict_vector_code_keeps_its_place_among_changes_of_mode(run, call, strictness):
    text = f"""declare i1 @change_mode() nounwind willreturn
    define void @f(<vscale x 2 x float> %x, VEC %y, MASK %m) {strictness} {{
    entry:
      br label %loop
    loop:
      %unused = call {call} {strictness}
      %more = call i1 @change_mode() {strictness}
      br i1 %more, label %loop, label %done
    done:
      ret void
    }}"""
    for passes in ("licm", "dce"):
        assert ("%unused" in run(text, passes).partition("loop:")[2]) == bool(strictness)


def test_tuples_are_chosen_by_branches_and_not_by_selects(run):
    text = """define TUPLE @f(i1 %c, TUPLE %x, TUPLE %y, ptr noalias %p, ptr noalias %q) {
    entry:
      br i1 %c, label %side, label %join
    side:
      br label %join
    join:
      %z = phi TUPLE [ %x, %entry ], [ %y, %side ]
      store TUPLE %z, ptr %p
      store TUPLE %x, ptr %q
      %from = select i1 %c, ptr %p, ptr %q
      %r = load TUPLE, ptr %from
      ret TUPLE %r
    }"""
    assert "select i1 %c, target" not in run(text, "simplifycfg,gvn")
    assert run(text.replace("TUPLE", "VEC"), "simplifycfg,gvn").count("select i1 %c, <") == 2
