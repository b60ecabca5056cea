"""What users may rely on. A name or a flag may be added here, but never removed or changed."""

import inspect
import os
import re
import sysconfig
import tomllib
from pathlib import Path

import pytest

import imugi
import imugi.backend
import imugi.riscv
from imugi.cli import llc
from imugi.cli.help import COMMANDS
from imugi.cli.main import run_command
from imugi.cli.opt import FLAGS

DOCS = Path(__file__).parent.parent / "docs"
NAMES = """
    parse read link verify run_passes to_bitcode compile_module InputError Context load_plugin
    Module Function Block Instruction Value Argument GlobalVariable Constant ConstantInt
    Op Pred Flag LocalNames CFG Type VOID I1 I8 I16 I32 I64 PTR FLOAT DOUBLE
    int_type array_type vector_type struct_type function_type
    const_int const_null const_poison const_bytes const_aggregate
    Builder split_block split_edge EditError
    module_pass function_pass loop_pass add_to_pipeline Option Statistic channel remark rule match
    Analysis DominatorTree PostDominatorTree DominanceFrontier LoopInfo Loop BlockFrequency
    ScalarEvolution CallGraph Aliasing known_bits KnownBits reasons_for has_side_effects
    disjointness_rule Affine Dependences Dependence
    known_bits_at_use decide_comparison Reason DomConditions solve_dataflow Dataflow
""".split()
MEMBERS = {
    "Module": "functions definitions variables triple get_function(name) "
    "declare_function(name, type) add(symbol) unique_name(name)",
    "Function": "name arguments return_type blocks entry instructions is_declaration "
    "has_attribute(name) module add_block(name) erase_blocks(blocks)",
    "Block": "name instructions phis first_non_phi terminator successors predecessors function",
    "Value": "type name opcode operands users use_count is_constant replace_all_uses_with(other)",
    "Instruction": "opcode_name flags predicate block function is_terminator arguments "
    "called_function intrinsic incoming(block) set_operand(index, value) "
    "set_flags(flags) set_predicate(predicate) set_successor(index, target) "
    "add_incoming(value, block) move_before(other) erase "
    "replace_and_erase(other)",
    "Argument": "index",
    "ConstantInt": "signed unsigned",
    "GlobalVariable": "value_type initializer linkage",
    "Type": "is_int is_float is_pointer is_vector width element count fields",
    "LocalNames": "of(thing)",
    "Builder": "binary(opcode, left, right, flags) compare(predicate, left, right) "
    "cast(opcode, value, type) select(condition, if_true, if_false) "
    "freeze(value) phi(type) alloca(type) load(type, pointer) store(value, "
    "pointer) gep(type, pointer, indices) call(callee, arguments) "
    "jump(target) branch(condition, if_true, if_false) switch(value, default, "
    "cases) ret(value) unreachable",
    "DominatorTree": "dominates(upper, lower) edge_dominates(source, target, block) "
    "value_dominates(value, place) immediate_dominator(block) children(block) "
    "is_reachable(block) reverse_postorder",
    "PostDominatorTree": "post_dominates(later, earlier) immediate_post_dominator(block) "
    "children(block) exits",
    "DominanceFrontier": "of_block(block) iterated(blocks)",
    "LoopInfo": "top_level innermost_first loop_of(block)",
    "Loop": "header blocks latches exits preheader depth parent children contains(block)",
    "ScalarEvolution": "trip_count(loop) max_trip_count(loop)",
    "BlockFrequency": "of_block(block)",
    "Aliasing": "may_alias(first, second) must_alias(first, second) "
    "may_modify(instruction, access)",
    "CallGraph": "callees(function) callers(function) call_sites(function) "
    "is_recursive(function) components",
    "KnownBits": "zeros ones smin smax umin umax is_constant",
    "Dataflow": "before after",
}
OPT_FLAGS = """
    passes p O0 O1 O2 O3 Os Oz Og o S f disable-output analyze mtriple mattr strip-optnone j jobs
    load-pass-plugin load disable-installed-plugins print-passes print-pipeline-passes
    verify-each print-before print-after print-before-all print-after-all print-changed
    opt-bisect-limit pass-remarks pass-remarks-missed
    filter-print-funcs stats time-passes debug debug-only
    check-each disable-undef-input enable-new-pm opaque-pointers disable-verify aa-pipeline
""".split()
LLC_FLAGS = """
    O o filetype mtriple march mcpu mattr target-abi relocation-model code-model frame-pointer
    function-sections data-sections j jobs load-pass-plugin load disable-installed-plugins
    stop-after print-after print-after-all verify-machineinstrs debug debug-only dag-dot-dir
""".split()
OTHER_FLAGS = {
    "cc": "-o -E -S -c -emit-llvm -g -MD -static -shared -nostdlib -T -Wl -O0 -Oz -march -mabi "
    "-I -D -l -L -load -mllvm -v -print-cmake-toolchain",
    "run": "--cycles --trace --gdb --vlen --harsh --board --profile --blame --emulator -march "
    "-load",
    "prove": "-widths -timeout -only -list -unroll -disable-undef-input -jN",
    "link": "-o -S -f -internalize",
    "reduce": "-o -match",
    "hardware": "-o -interface -no-synthesis",
    "discover": "-o --area --max-instructions --depth --sources --no-state --trials "
    "--no-synthesis --stdin --ignore-output --board -march -mtune",
    "explain": "-o --function --passes -march -load",
}
SCRIPTS = ["imugi", "imugi-opt", "imugi-llc", "imugi-cc", "imugi-c++"]
BACKEND_NAMES = """
    CUSTOM_0 CUSTOM_1 CUSTOM_2 CUSTOM_3 R4 Access B Convention Emitter I InstructionSet J
    MachineBlock MachineFunction MachineInstruction R Registers S Symbol Syntax Target
    TargetOptions U instruction pattern target Cache FunctionalUnit Timing blocking core
    Format state hardware_loop VectorUnit
""".split()
SAMPLE = """
@g = global i32 0
define void @f(ptr noalias %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %mine = load i32, ptr %p
  %other = load i32, ptr @g
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, 5
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


def test_the_names_remain():
    assert set(NAMES) <= set(imugi.__all__)
    with pytest.raises(AttributeError):
        imugi.read_module  # noqa: B018


def test_the_flags_remain_and_each_is_documented():
    assert set(OPT_FLAGS) <= {name for flag in FLAGS for name in flag.names}
    page = (DOCS / "opt.md").read_text()
    assert [flag.name for flag in FLAGS if f"`-{flag.name}" not in page] == []


def test_the_back_ends_names_and_flags_remain():
    assert set(LLC_FLAGS) <= {name for flag in llc.FLAGS for name in flag.names}
    assert set(BACKEND_NAMES) <= set(imugi.backend.__all__)
    assert "RiscV" in imugi.riscv.__all__


def test_the_commands_remain():
    assert {"opt", "llc", "c++", *OTHER_FLAGS} <= set(COMMANDS)
    project = tomllib.loads((DOCS.parent / "pyproject.toml").read_text())["project"]
    assert set(SCRIPTS) <= set(os.listdir(sysconfig.get_path("scripts")))
    assert {"run", "prove", "explain"} <= set(project["optional-dependencies"])


@pytest.mark.parametrize("command", OTHER_FLAGS)
def test_the_other_commands_flags_remain(command, capsys):
    assert run_command([command, "--help"]) == 0
    assert set(OTHER_FLAGS[command].split()) <= set(re.findall(r"-[\w-]+", capsys.readouterr().out))


@pytest.mark.parametrize("kind", MEMBERS)
def test_the_members_remain_with_their_parameters(kind):
    for name, listed in re.findall(r"(\w+)(?:\((.*?)\))?", MEMBERS[kind]):
        member = getattr(getattr(imugi, kind), name)
        if listed:
            wanted = ["self", *listed.split(", ")]
            assert list(inspect.signature(member).parameters)[: len(wanted)] == wanted, name


def test_aliasing_and_trip_counts():
    function = imugi.parse(SAMPLE).functions[0]
    phi, store, mine, other = function.instructions[1:5]
    aliasing = imugi.Aliasing.of(function)
    assert aliasing.must_alias(store, mine) and aliasing.may_modify(store, mine)
    assert not aliasing.may_alias(store, other)
    with pytest.raises(ValueError, match="a load or a store"):
        aliasing.may_alias(phi, store)
    (loop,) = imugi.LoopInfo.of(function)
    assert imugi.ScalarEvolution.of(function).trip_count(loop) == 5


def test_bitcode_reads_back_and_compiling_leaves_the_module():
    module = imugi.parse(SAMPLE)
    text = str(module)
    assert b"\nf:" in imugi.compile_module(module, "-mtriple=riscv32")
    assert str(module) == text
    assert str(imugi.parse(imugi.to_bitcode(module)).functions[0]) == str(module.functions[0])
