"""Passes, allocators and schedulers from plug-ins, and how their mistakes are reported."""

import ast
import random
import re
import runpy
import sys
from pathlib import Path

import pytest
from backend_tools import assembly, compiled, library

from imugi.backend import LiveRegisters, is_virtual, machine_pass, machine_scheduler, must_follow
from imugi.cli.main import run_command
from imugi.support.context import Context

sys.path.append(str(Path(__file__).parent.parent / "codegen"))
import test_register_allocation as programs
import test_register_classes as classes

LINEAR_SCAN = str(Path(__file__).parents[2] / "examples" / "linear_scan.py")
SAMPLE = Path(__file__).with_name("sample.ll")
PROGRAM = """target triple = "riscv64"
declare void @g()
define i64 @f(i64 %a, i64 %b, ptr %p, ptr %q) nounwind {
  store i64 %a, ptr %p
  store i64 %b, ptr %q
  %x = shl i64 %a, 3
  %y = add i64 %x, 5
  call void @g()
  %z = xor i64 %y, %b
  ret i64 %z
}
"""
HEAD = """from imugi.backend import *
from imugi.riscv import RiscV
def first(function, name):
    return next(each for each in function.instructions if each.mnemonic == name)
"""


@pytest.fixture(autouse=True)
def own_context():
    with Context():
        yield


@pytest.fixture
def llc(tmp_path, capsys):
    def run(plugin, *flags):
        (tmp_path / "mine.py").write_text(HEAD + plugin)
        (tmp_path / "f.ll").write_text(PROGRAM)
        files = [f"-load={tmp_path}/mine.py", f"{tmp_path}/f.ll", "-o", f"{tmp_path}/f.s"]
        with Context():
            status = run_command(["llc", *files, *flags])
        return status, capsys.readouterr().err if status else (tmp_path / "f.s").read_text()

    return run


REVERSE = "for b in f.blocks: b.instructions[:-1] = b.instructions[:-1][::-1]"
SWAP_STORES = "[e for e in f.instructions if e.mnemonic == 'sd'][1].move_before(first(f, 'sd'))"


@pytest.mark.parametrize(
    "after, body, words",
    [
        ("isel", "first(f, 'slli').erase()", "is read where it may not have been set"),
        ("isel", REVERSE, "is read where it may not have been set"),
        ("isel", "f.blocks[0].instructions[0].opcode", "AttributeError"),
        ("isel", "f.make('nonesuch')", "does not declare it"),
        ("isel", "first(f, 'addi').uses = ['a0']", "no register of the target"),
        ("isel", "first(f, 'addi').insert_before(first(f, 'slli').copy())", "is set twice"),
        ("isel", "f.instructions[-1].erase()", "does not end in"),
        ("isel", SWAP_STORES, "it must stay after 'sd"),
        ("regalloc", "first(f, 'addi').immediate = 5000", "5000 does not fit operand 'imm'"),
        ("regalloc", REVERSE, "left wrong code"),
        ("regalloc", "first(f, 'COPY').erase()", "which may not hold it"),
        ("regalloc", "first(f, 'xor').uses[0] = f.register_named('t3')", "may hold nothing"),
        ("regalloc", "first(f, 'xor').uses[0] = f.new_register()", "virtual register after"),
        ("prologepilog", "first(f, 'xor').insert_before(f.make('addi', 27, 0, 1))", "not saved"),
        ("block-placement", "first(f, 'xor').insert_before(f.make_copy(5, 6))", "at this stage"),
    ],
)
def test_a_mistake_is_blamed_on_the_pass(llc, after, body, words):
    status, errors = llc(f"@machine_pass('my-pass', after='{after}')\ndef run(f):\n    {body}")
    assert status == 1 and words in errors and "pass 'my-pass'" in errors, errors
    assert "bug in Imugi" not in errors


@pytest.mark.parametrize("which", ["before", "after"])
def test_a_targets_own_pass_is_blamed_too(llc, which):
    plugin = f"""
def too_large(f):
    first(f, 'addi').immediate = 5000
@target("mine64")
class Mine(RiscV):
    def __init__(self, options):
        super().__init__(options)
        self.passes_{which}_allocation.append(too_large)
"""
    status, errors = llc(plugin, "-march=mine64")
    assert status == 1 and "pass 'too_large' left wrong code" in errors


@pytest.mark.parametrize(
    "body, line",
    [
        ("first(f, 'addi').immediate = 6", r"addi\ts\d, \w+, 6"),
        ("x = first(f, 'xor'); x.replace_with(f.make('or', *x.defs, *x.uses))", r"\tor\t"),
        ("first(f, 'xor').uses.reverse()", r"\txor\t"),
        (
            "x = first(f, 'addi'); x.replace_with(f.make_copy(*x.defs, *x.uses))",
            r"slli.*\n(.*\n)*\tmv",
        ),
        ("first(f, 'xor').insert_before(f.make_constant(27, 99))", r"sd\ts11(.*\n)*\tli\ts11, 99"),
    ],
)
def test_a_deliberate_change_after_allocation_is_let_through(llc, body, line):
    status, text = llc(f"@machine_pass('my-pass', after='regalloc')\ndef run(f):\n    {body}")
    assert status == 0 and re.search(line, text), text


@pytest.mark.parametrize(
    "decorator, body, words",
    [
        ("register_allocator", "pass", "has no register, and was not spilled"),
        ("register_allocator", "for r in x: r.register = r.candidates[0]", "are live together in"),
        ("register_allocator", "x[0].register = 2", "not among the candidates"),
        ("register_allocator", "while True: x = x[-1].spill()", "cannot be spilled"),
        ("machine_scheduler", "return x[1:]", "each instruction of the region once"),
        ("machine_scheduler", "return x[::-1]", "left wrong code"),
    ],
)
def test_a_wrong_allocator_or_scheduler_is_named(llc, decorator, body, words):
    plugin = f"@{decorator}('mine')\ndef run(f, x):\n    {body}"
    status, errors = llc(plugin)
    assert status == 1 and words in errors and f"{decorator[-9:]} 'mine'" in errors, errors
    assert llc(plugin, "-regalloc=default", "-misched=default")[0] == 0


def test_passes_run_where_they_ask_to_and_can_be_stopped_after(llc):
    plugin = """
for name, after in [("c", "regalloc"), ("a", "isel"), ("d", "isel"), ("b", "a")]:
    @machine_pass(name, after=after)
    def run(f, name=name):
        each = first(f, "addi")
        each.immediate = each.immediate * 4 + "abcd".index(name)
"""
    assert f", {((5 * 16 + 1) * 4 + 3) * 4 + 2}\n" in llc(plugin)[1]
    assert f", {5 * 16 + 1}\n" in llc(plugin, "-stop-after=b")[1]
    status, errors = llc("machine_pass('x', after='regaloc')(print)")
    assert status == 1 and "did you mean 'regalloc'" in errors


def test_liveness_loops_and_frequencies_are_to_hand():
    seen = {}

    @machine_pass("look", after="isel")
    def look(function):
        live = LiveRegisters(function)
        body = next(each for each in function.blocks if each.phis)
        step = next(each for each in body.instructions if each.mnemonic == "addi")
        bound = function.blocks[0].instructions[0].defs[0]
        seen["loop"] = body.loop.header is body and body.frequency > 2
        seen["in"] = {each for each in live.live_in(body) if is_virtual(each)} == {bound}
        seen["after"] = {each for each in live.live_after(step) if is_virtual(each)}
        seen["after"] = seen["after"] == {bound, *step.defs}

    compiled(
        """define void @f(i64 %n) {
        entry:
          br label %body
        body:
          %i = phi i64 [ 0, %entry ], [ %next, %body ]
          %next = add i64 %i, 3
          %more = icmp ult i64 %next, %n
          br i1 %more, label %body, label %done
        done:
          ret void
        }"""
    )
    assert seen == {"loop": True, "in": True, "after": True}


def run_random_program(optimise, seed):
    chance = random.Random(seed)
    program = programs.random_program(chance, 30, 6)
    text = optimise(programs.as_ir(program, 30), "mem2reg")
    code = library(text, *[(64, "m"), (32, "m e")][seed & 1], 2, {"outside": programs.outside})
    assert code.call("f", 77) == programs.model(program, 30, 77)


@pytest.mark.parametrize("seed", range(4))
def test_linear_scan_compiles_random_programs(optimise, seed):
    runpy.run_path(LINEAR_SCAN)
    run_random_program(optimise, seed)


@pytest.mark.parametrize("seed", range(2))
def test_linear_scan_places_pairs(seed):
    runpy.run_path(LINEAR_SCAN)
    classes.test_pairs_and_compact_registers_under_pressure(seed)


def test_linear_scan_takes_every_construct_and_is_short():
    usual = assembly(SAMPLE.read_text(), features="m a f d")
    runpy.run_path(LINEAR_SCAN)
    assert assembly(SAMPLE.read_text(), features="m a f d") != usual
    assert len(Path(LINEAR_SCAN).read_text().splitlines()) < 120


@pytest.mark.parametrize("seed", range(2))
def test_any_order_that_the_dependences_allow_is_right(optimise, seed):
    chance = random.Random(seed)

    def shuffle(function, region):
        order = []
        while region:
            ready = [
                each
                for at, each in enumerate(region[:8])
                if not any(must_follow(function, each, earlier) for earlier in region[:at])
            ]
            order.append(chance.choice(ready))
            region.remove(order[-1])
        return order

    machine_scheduler("shuffle")(shuffle)
    machine_scheduler("shuffle", after_allocation=True)(shuffle)
    run_random_program(optimise, seed)


def test_linear_scan_uses_only_names_that_the_reference_has():
    tree = ast.parse(Path(LINEAR_SCAN).read_text())
    names = {each.attr for each in ast.walk(tree) if isinstance(each, ast.Attribute)} - {"append"}
    for each in tree.body:
        if isinstance(each, ast.ImportFrom) and each.module.startswith("imugi"):
            assert each.module == "imugi.backend"
            names.update(name.name for name in each.names)
    page = (Path(__file__).parents[2] / "docs" / "machine-ir.md").read_text()
    assert {"LiveRange", "spill"} < names
    assert [name for name in names if not re.search(rf"`@?{name}\b", page)] == []
