"""Each loop pass on a loop that it should change, and on those that it must not."""

import pytest
from loop_runner import BASE, LAYOUT, assert_refines

from imugi.analysis.loops.forest import LoopInfo
from imugi.ir.opcodes import Op

INPUTS = [(n, x, BASE, BASE + 4096) for n in (0, 1, 2, 5, 8, 11) for x in (0, 3, 0x1234)]


def loop(body, result="0", bound="%n", q="ptr noalias %q", attributes="", hint=""):
    """`for (i = 0; i < bound; i++) body`, not yet rotated. The body ends in the block `step`."""
    total = "%total" if "%total =" in body else "%sum"
    return f"""{LAYOUT}
declare void @use(i32)
define i32 @f(i32 %n, i32 %x, ptr %p, {q}) {attributes} {{
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %step]
  %sum = phi i32 [%x, %entry], [{total}, %step]
  %go = icmp slt i32 %i, {bound}
  br i1 %go, label %body, label %out
body:
  %index = sext i32 %i to i64
  %at = getelementptr inbounds i32, ptr %p, i64 %index
  {body}
  {"" if "step:" in body else "br label %step step:"}
  %next = add nsw i32 %i, 1
  br label %head {", !llvm.loop !0" if hint else ""}
out:
  ret i32 {result}
}}
!0 = distinct !{{!0, !{{{hint}}}}}"""


@pytest.fixture
def run(parse, optimise):
    """The function after the passes, which must not have changed what it does."""

    def checked(text, passes):
        after = parse(optimise(text, passes))
        assert assert_refines(parse(text), after, INPUTS) > 0
        return after.get_function("f")

    return checked


def in_loops(function, opcode):
    inside = [each for loop in LoopInfo.of(function) for each in loop.instructions]
    return len([each for each in inside if each.opcode == opcode])


def intrinsics(function):
    return [each.intrinsic for each in function.instructions if each.intrinsic]


SUM = "%v = load i32, ptr %at\n%total = add i32 %sum, %v"
TIDY = "loop-rotate,simplifycfg,dce,"


def test_simplify_gives_one_entry_one_latch_and_own_exits(run):
    text = """define i32 @f(i32 %n, i32 %x) {
entry:
  %skip = icmp eq i32 %x, 0
  br i1 %skip, label %out, label %head
head:
  %i = phi i32 [0, %entry], [%next, %head], [%next, %tail]
  %next = add i32 %i, 1
  %early = icmp ult i32 %i, 3
  br i1 %early, label %head, label %tail
tail:
  %again = icmp ult i32 %i, %n
  br i1 %again, label %head, label %out
out:
  %r = phi i32 [0, %entry], [%i, %tail]
  ret i32 %r
}"""
    (found,) = LoopInfo.of(run(text, "loop-simplify"))
    assert found.preheader and found.latch and len(found.exits[0].preds) == 1


def test_lcssa(run):
    returned = run(loop(SUM, "%sum"), "lcssa").blocks[-1].terminator.operands[0]
    assert returned.opcode == Op.PHI and returned.block.name == "out"


def test_rotation_leaves_the_only_test_in_the_latch(run):
    (found,) = LoopInfo.of(run(loop(SUM, "%sum"), "loop-rotate"))
    assert found.exiting_blocks == [found.latch]


@pytest.mark.parametrize("q, loads", [("ptr noalias %q", 0), ("ptr %q", 1)])
def test_a_load_is_hoisted_unless_it_may_be_overwritten(run, q, loads):
    text = loop("%v = load i32, ptr %q\nstore i32 %v, ptr %at", q=q)
    assert in_loops(run(text, "loop-rotate,licm"), Op.LOAD) == loads


@pytest.mark.parametrize("before, left", [("", 0), ("call void @use(i32 %i)", 1)])
def test_a_division_is_hoisted_only_if_sure_to_run(run, before, left):
    text = loop(f"{before}\n%v = udiv i32 9, %n\nstore i32 %v, ptr %at")
    assert in_loops(run(text, "loop-rotate,licm"), Op.UDIV) == left


BUMP = "%v = load i32, ptr %q\n%w = add i32 %v, %i\n"
SOMETIMES = "%c = icmp ugt i32 %i, 2\nbr i1 %c, label %then, label %step\nthen: {}\nbr label %step"


@pytest.mark.parametrize(
    "store, left",
    [("store i32 %w, ptr %q", 0), (SOMETIMES.format("store i32 %w, ptr %q") + "\nstep:", 1)],
)
def test_promotion_adds_no_store_to_any_path(run, store, left):
    function = run(loop(BUMP + store), "loop-rotate,licm")
    assert (in_loops(function, Op.LOAD), in_loops(function, Op.STORE)) == (0, left)


def test_what_only_the_exit_needs_is_sunk(run):
    text = loop(SUM, "%square").replace("  %go =", "  %square = mul i32 %sum, %sum\n  %go =")
    assert in_loops(run(text, "licm"), Op.MUL) == 0


def test_widening_removes_the_extension(run):
    assert in_loops(run(loop(SUM, "%sum"), "loop-rotate,indvars"), Op.SEXT) == 0


def test_a_loop_that_only_counts_is_replaced_by_its_result(run):
    text = loop("%total = add i32 %sum, %x", "%sum")
    assert not LoopInfo.of(run(text, TIDY + "indvars,loop-deletion")).top_level


@pytest.mark.parametrize("attributes, left", [("", 1), ("mustprogress", 0)])
def test_a_loop_that_may_not_end_stays(parse, optimise, attributes, left):
    text = loop("", attributes=attributes).replace("slt i32 %i, %n", "slt i32 %x, %n")
    assert len(LoopInfo.of(parse(optimise(text, "loop-deletion")).get_function("f"))) == left


def copy_from(base, distance):
    return f"""%near = getelementptr i32, ptr {base}, i64 {distance}
    %from = getelementptr i32, ptr %near, i64 %index
    %v = load i32, ptr %from
    store i32 %v, ptr %at"""


@pytest.mark.parametrize(
    "body, expected",
    [
        ("store i32 -1, ptr %at", ["memset"]),
        ("store i32 1, ptr %at", []),
        ("store i16 0, ptr %at", []),
        ("store i32 0, ptr %at\n%v = load i32, ptr %p\n%total = add i32 %sum, %v", []),
        (copy_from("%q", 0), ["memcpy"]),
        (copy_from("%p", 1), ["memmove"]),
        (copy_from("%p", -1), []),
    ],
)
def test_idioms(run, body, expected):
    assert intrinsics(run(loop(body, "%sum"), "loop-rotate,loop-idiom")) == expected


def test_memset_does_not_call_itself(optimise):
    text = loop("store i32 0, ptr %at").replace("@f(", "@memset(")
    assert "llvm.memset" not in optimise(text, "loop-rotate,loop-idiom")


@pytest.mark.parametrize(
    "options, loops, loads",
    [
        ({"bound": "6"}, 0, 0),
        ({"bound": "6", "attributes": "optsize"}, 1, 1),
        ({"bound": "6", "hint": '!"llvm.loop.unroll.disable"'}, 1, 1),
        ({"bound": "100"}, 1, 4),
        ({"bound": "100", "hint": '!"llvm.loop.unroll.full"'}, 0, 0),
        ({}, 2, 5),
        ({"hint": '!"llvm.loop.unroll.count", i32 2'}, 2, 3),
    ],
)
def test_unrolling(run, options, loops, loads):
    function = run(loop(SUM, "%sum", **options), "loop-rotate,loop-unroll<O3>,loop-unroll")
    assert (len(LoopInfo.of(function)), in_loops(function, Op.LOAD)) == (loops, loads)


@pytest.mark.parametrize(
    "target, passes, loops",
    [("%out", "simple-loop-unswitch", 1), ("%step", "simple-loop-unswitch<nontrivial>", 2)],
)
def test_unswitching(run, target, passes, loops):
    body = f"""%c = icmp eq i32 %x, 3
    br i1 %c, label {target}, label %then
    then: store i32 %i, ptr %at
    br label %step
    step:"""
    function = run(loop(body, "%i"), "licm," + passes)
    assert len(LoopInfo.of(function)) == loops == in_loops(function, Op.ICMP)
    branches = [b.terminator for each in LoopInfo.of(function) for b in each.blocks]
    assert len([each for each in branches if each.operands]) == loops


def test_reduction_leaves_one_pointer_for_neighbouring_accesses(run):
    function = run(loop(copy_from("%p", 1)), TIDY + "licm,loop-reduce")
    (found,) = LoopInfo.of(function)
    assert [phi.type.is_pointer for phi in found.header.phis] == [True]


def test_reduction_recovers_the_index_after_a_search(run):
    body = (
        "%v = load i32, ptr %at\n%c = icmp eq i32 %v, 151521030\nbr i1 %c, label %out, label %step"
    )
    (found,) = LoopInfo.of(run(loop(body + "\nstep:", "%i"), TIDY + "loop-reduce"))
    assert [phi.type.is_pointer for phi in found.header.phis] == [True]


def test_reassociation_lets_invariants_be_hoisted(run):
    body = "%a = add i32 %sum, %x\n%b = sub i32 %a, %n\n%total = add i32 %b, 7"
    function = run(loop(body, "%sum"), "reassociate,licm")
    assert (in_loops(function, Op.ADD), in_loops(function, Op.SUB)) == (2, 0)


def test_reassociation_cancels(run):
    text = """define i32 @f(i32 %n, i32 %x) {
      %a = xor i32 %n, 5
      %b = xor i32 %a, %x
      %c = xor i32 %b, %n
      %d = xor i32 %c, 5
      ret i32 %d
    }"""
    function = run(text, "reassociate")
    assert function.entry.first.operands == [function.arguments[1]]


@pytest.mark.parametrize(
    "test, shift, mix, tables",
    [
        ("icmp slt i32 %sum, 0", "shl", "xor", 1),
        ("trunc i32 %sum to i1", "lshr", "xor", 1),
        ("trunc i32 %sum to i1", "lshr", "add", 0),
    ],
)
@pytest.mark.parametrize(
    "choice",
    [
        "%total = select i1 %top, i32 %mixed, i32 %shifted",
        """br i1 %top, label %then, label %step
        then: br label %step
        step: %total = phi i32 [%mixed, %then], [%shifted, %body]""",
    ],
)
def test_crcs(run, test, shift, mix, tables, choice):
    body = f"""%top = {test}
    %shifted = {shift} i32 %sum, 1
    %mixed = {mix} i32 %shifted, 79764919
    {choice}"""
    function = run(loop(body, "%sum", "8"), "dce,crc-to-table,licm,loop-deletion")
    assert len(function.module.variables) == tables == 1 - len(LoopInfo.of(function))


@pytest.mark.parametrize(
    "other, loads",
    [
        ("", 0),
        ("store i32 7, ptr %q", 0),
        (SOMETIMES.format("store i32 7, ptr %at") + "\nstep:", 0),
        ("store i8 7, ptr %at", 1),
        ("store i32 7, ptr %p", 1),
    ],
)
def test_the_last_store_is_carried_unless_overwritten(run, other, loads):
    body = f"{copy_from('%p', -1)}\n%total = add i32 %sum, %v\n{other}"
    assert in_loops(run(loop(body, "%sum"), "loop-rotate,loop-load-elim"), Op.LOAD) == loads


@pytest.mark.parametrize("type", ["i1", "i2", "i3"])
@pytest.mark.parametrize("factor", [1, 2, 3])
def test_the_final_value_of_a_few_low_bits(run, type, factor):
    text = f"""{LAYOUT}
    define i32 @f(i32 %n, i32 %x, ptr %p, ptr %q) {{
    entry:
      br label %head
    head:
      %i = phi i32 [0, %entry], [%next, %head]
      %scaled = mul i32 %i, {factor}
      %moved = add i32 %scaled, %x
      %low = trunc i32 %moved to {type}
      %next = add i32 %i, 1
      %go = icmp ne i32 %i, %n
      br i1 %go, label %head, label %out
    out:
      %result = zext {type} %low to i32
      ret i32 %result
    }}"""
    assert len(LoopInfo.of(run(text, "indvars,loop-deletion"))) == 0


def test_only_the_inner_loops_of_a_very_deep_nest_are_worked_on(parse, optimise):
    depth = 50
    heads = "".join(f"h{n}: br label %h{n + 1}\n" for n in range(1, depth))
    latches = "".join(f"l{n}: br i1 %c, label %h{n}, label %l{n - 1}\n" for n in range(1, depth))
    text = f"""define i32 @f(i32 %x, i1 %c) {{
    entry: br label %h1
    {heads}h{depth}: %v = mul i32 %x, %x
    call void @use(i32 %v)
    br label %l{depth - 1}
    {latches}l0: ret i32 0
    }}
    declare void @use(i32)"""
    function = parse(optimise(text, "licm")).get_function("f")
    (product,) = [each for each in function.instructions if each.opcode == Op.MUL]
    assert LoopInfo.of(function).depth_of(product.block) == depth - 1 - 32
