"""Random vector code computes what it should, however it is compiled, and faults are caught."""

import random
import re
import runpy
from pathlib import Path

import pytest
from backend_tools import assembly
from explain_pages import read_page
from vector_programs import Program
from vector_tools import vector_machines

from imugi.backend import machine_pass, machine_scheduler, must_follow
from imugi.cli.main import run_command
from imugi.codegen.pipeline import stage_names
from imugi.isa.registers import group_at
from imugi.support.context import Context
from imugi.support.errors import InputError

LINEAR_SCAN = str(Path(__file__).parents[2] / "examples" / "linear_scan.py")
DECLARED = "declare void @elsewhere()\n"
M2, M8 = "<vscale x 4 x i32>", "<vscale x 16 x i32>"
PAIR = 'target("riscv.vector.tuple", <vscale x 16 x i8>, 2)'


@pytest.fixture(autouse=True)
def own_context():
    with Context():
        yield


def check(seed, xlen=64, level=2, attributes="", size=10):
    program = Program(seed, xlen, size)
    text = program.text.replace(") {", f") {attributes} {{", 1) + DECLARED
    imports, lengths = {"elsewhere": lambda *_: 0}, [128 << seed % 3]
    [machine] = vector_machines(text, xlen, "m f d c v", level, imports, lengths)
    for n in (0, 5, 21):
        memory = bytearray(random.Random(n).randbytes(program.memory_size))
        expected = bytearray(memory)
        program.run(machine.vscale, expected, n)
        machine.call("f", memory, n)
        assert memory == expected, n


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    check(seed, 32 if seed % 4 == 3 else 64)


@pytest.mark.parametrize("seed", range(20, 23))
def test_unoptimised_and_small_code(seed):
    check(seed, level=0)
    check(seed, attributes="minsize optsize", size=6)


@pytest.mark.parametrize("seed", range(30, 33))
def test_any_order_that_the_dependences_allow_and_a_users_allocator(seed):
    def shuffle(function, region):
        order, pick = [], random.Random(seed)
        for each in region:
            waits = [at for at, other in enumerate(order) if must_follow(function, each, other)]
            order.insert(pick.randint(max(waits, default=-1) + 1, len(order)), each)
        return order

    machine_scheduler("shuffle")(shuffle)
    machine_scheduler("shuffle", after_allocation=True)(shuffle)
    runpy.run_path(LINEAR_SCAN)
    check(seed, size=6)


def lines_of(text):
    return assembly(text + DECLARED, features="m v")


def test_fields_are_worked_on_where_a_segment_load_leaves_them():
    def field(name, whole, index):
        return f"%{name} = call {M2} @llvm.riscv.tuple.extract({PAIR} %{whole}, i32 {index})"

    lines = lines_of(f"""define void @f(ptr %p, ptr %q, i64 %n) {{
      %x = call {PAIR} @llvm.riscv.vlseg2({PAIR} poison, ptr %p, i64 %n, i64 5)
      {field("a", "x", 0)}
      {field("b", "x", 1)}
      %y = call {PAIR} @llvm.riscv.vlseg2({PAIR} poison, ptr %q, i64 %n, i64 5)
      {field("c", "y", 0)}
      {field("d", "y", 1)}
      %e = add {M2} %a, %d
      %f = add {M2} %b, %c
      %half = call {PAIR} @llvm.riscv.tuple.insert({PAIR} poison, {M2} %e, i32 0)
      %z = call {PAIR} @llvm.riscv.tuple.insert({PAIR} %half, {M2} %f, i32 1)
      call void @llvm.riscv.vsseg2({PAIR} %z, ptr %p, i64 %n, i64 5)
      ret void
    }}""")
    names = "vsetvli vlseg2e32.v vlseg2e32.v vadd.vv vadd.vv vsseg2e32.v ret"
    assert [each.split()[0] for each in lines] == names.split()


def test_a_copy_on_entry_gets_a_valid_type():
    lines = lines_of(f"define {M8} @f({M8} %a, {M8} %b) {{ ret {M8} %b }}")
    assert lines == ["vsetivli zero, 1, e8, m1, ta, ma", "vmv8r.v v8, v16", "ret"]


def test_no_register_is_read_at_two_widths():
    wide, narrow = "<vscale x 1 x i64>", "<vscale x 1 x i32>"
    lines = lines_of(f"""define {wide} @f({wide} %a) {{
      %b = bitcast {wide} %a to <vscale x 2 x i32>
      %c = call {narrow} @llvm.vector.extract(<vscale x 2 x i32> %b, i64 0)
      %d = call {wide} @llvm.riscv.vwadd.w({wide} poison, {wide} %a, {narrow} %c, i64 1)
      ret {wide} %d
    }}""")
    [(_, _, one, other)] = [re.split(",? ", each) for each in lines if each.startswith("vwadd")]
    assert one != other


def test_a_splat_is_made_again_after_a_call():
    store = f"store volatile {M8} splat (i32 3), ptr %p"
    lines = lines_of(
        f"define void @f(ptr %p) {{ {store}\ncall void @elsewhere()\n{store}\nret void }}"
    )
    assert sum(each.startswith("vmv.v.i") for each in lines) == 2
    assert not any("vlenb" in each for each in lines)


@pytest.mark.parametrize("convention, is_spilled", [("riscv_vector_cc", False), ("", True)])
def test_a_vector_stays_in_a_register_that_the_callee_keeps(convention, is_spilled):
    lines = lines_of(f"""declare {convention} void @g()
    define void @f(ptr %p) {{
      %x = load volatile {M2}, ptr %p
      call {convention} void @g()
      store volatile {M2} %x, ptr %p
      ret void
    }}""")
    assert any("vlenb" in each for each in lines) == is_spilled


@pytest.mark.parametrize(
    ("step", "arguments"),
    [
        (f"select <vscale x 16 x i1> %m, {M8} %x, {M8} %y", f"<vscale x 16 x i1> %n, {M8} %x"),
        (f"sub {M8} %x, %y", f"{M8} %z, {M8} %x"),
        (f"sub {M8} %y, %z", f"{M8} %z, {M8} %x"),
    ],
)
def test_a_loops_next_value_is_not_made_among_the_arguments_of_a_call(step, arguments):
    lines = lines_of(f"""declare i1 @g(...)
    define {M8} @f(<vscale x 16 x i1> %m, <vscale x 16 x i1> %n, {M8} %y, {M8} %z) {{
    entry:
      br label %loop
    loop:
      %x = phi {M8} [ %z, %entry ], [ %next, %loop ]
      %next = {step}
      %again = call i1 @g({arguments})
      br i1 %again, label %loop, label %end
    end:
      ret {M8} %next
    }}""")
    words = [each.split()[0] for each in lines]
    assert words.index("vmerge.vvm" if "select" in step else "vsub.vv") < words.index("call")


def test_loads_wait_until_there_is_room_for_them():
    loads = [f"%x{n} = load {M8}, ptr %p{n}" for n in range(6)]
    sums = [f"%s{n} = xor {M8} %{'s' if n > 1 else 'x'}{n - 1}, %x{n}" for n in range(1, 6)]
    head = f"define {M8} @f({', '.join(f'ptr %p{n}' for n in range(6))}) {{"
    lines = lines_of("\n".join([head, *loads, *sums, f"ret {M8} %s5 }}"]))
    assert len(lines) == 13


def first(function, mnemonic):
    return next(each for each in function.instructions if each.mnemonic == mnemonic)


def overlap_the_source(function):
    widening = first(function, "vwadd.vv")
    widening.defs[0] = group_at(widening.uses[0] & ~1, 2)


def pass_the_setting(function):
    first(function, "vwadd.vv").move_before(first(function, "vsetvli"))


@pytest.mark.parametrize(
    "after, edit, words",
    [
        ("regalloc", overlap_the_source, "overlaps a source"),
        ("regalloc", pass_the_setting, "must stay after"),
        ("vsetvli", pass_the_setting, "must stay after"),
        ("isel", lambda f: first(f, "vwadd.vv").uses.pop(), "wrong number of registers"),
        ("isel", lambda f: first(f, "vwadd.vv").uses.reverse(), "operand 'vs2' cannot be"),
    ],
)
def test_a_pass_that_breaks_a_rule_of_vectors_is_blamed(after, edit, words):
    machine_pass("mine", after=after)(edit)
    half = "<vscale x 4 x i16>"
    with pytest.raises(InputError, match=f"pass 'mine'.*{words}"):
        lines_of(f"""define {M2} @f({half} %a, i64 %n) {{
          %x = call {M2} @llvm.riscv.vwadd({M2} poison, {half} %a, {half} %a, i64 %n)
          ret {M2} %x
        }}""")


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = Program(5, size=8).text.replace(") {", ') "target-features"="+m,+v" {', 1)
    Path("in.ll").write_text(f'target triple = "riscv64"\n{text}{DECLARED}')


def llc(*words):
    with Context():
        assert run_command(["llc", "-j1", *words]) == 0
    return Path(words[-1]).read_text()


def test_each_stage_can_be_stopped_at_and_gone_on_from(source):
    whole = llc("in.ll", "-o", "whole.s")
    for stage in stage_names():
        assert "vector {e" in llc("in.ll", f"-stop-after={stage}", "-o", "in.mir")
        assert llc("in.mir", "-o", "again.s") == whole, stage


@pytest.mark.parametrize(
    "old, new, words",
    [
        (r"vector \{e\d+", "vector {e7", "expected one of e8"),
        (r"  # vector \{[^}]*\}", "", "needs its state"),
        (r" vl max", "", "it needs a length"),
        (r" vl max\}", " vl max set}", "must be set from"),
        (r"# has_vectors", "", "has_vectors"),
    ],
)
def test_a_mistake_in_the_text_is_located(source, capsys, old, new, words):
    text = llc("in.ll", "-stop-after=isel", "-o", "in.mir")
    Path("in.mir").write_text(re.sub(old, new, text, count=1))
    assert run_command(["llc", "in.mir"]) == 1
    assert re.match(rf"in.mir:\d+:\d+: error: .*{words}", capsys.readouterr().err)


def test_explain_shows_where_the_settings_go(source):
    assert run_command(["explain", "in.ll", "--passes=dce"]) == 0
    story = read_page(Path("in.html"))["f"]
    assert not any("vsetvli" in each for each in story.texts(story.stage("isel")))
    assert any("vsetvli" in each for each in story.texts(story.stage("vsetvli")))
    assert "v0" in [name for _, name in story.stage("live ranges")["registers"]]
