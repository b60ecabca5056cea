"""Programs that check themselves, compiled by Imugi, assembled by others, and run under QEMU."""

import random
import subprocess
from pathlib import Path

import pytest

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.driver.manager import run_pipeline
from imugi.isa.operations import MACROS, expand
from imugi.isa.standard import instruction_set
from imugi.rewrite.semantics import evaluate

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())
CLANG = ["clang-22", "--target=riscv64-linux-gnu", "-w"]


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def link_and_run(code):
    program = code.with_name("program")
    output_of(*CLANG, "-static", "--ld-path=ld.lld-22", code, "-lstdc++", "-lm", "-o", program)
    return output_of("qemu-riscv64", program)


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.name)
def test_program_passes_its_own_checks(parse, tmp_path, source):
    """They take turns at the levels and at the assemblers."""
    turn = PROGRAMS.index(source)
    front = ["-O0"] if turn % 3 == 0 else ["-O2", "-Xclang", "-disable-llvm-passes"]
    module = parse(output_of(*CLANG, *front, "-S", "-emit-llvm", source, "-o", "-"))
    run_pipeline(module, "default<O2>")
    options = CodegenOptions()
    options.verify = True
    (tmp_path / "code.s").write_bytes(compile_module(module, options))
    assembler = [*CLANG, "-c"] if turn % 2 else ["riscv64-linux-gnu-as", "-mabi=lp64d"]
    output_of(*assembler, tmp_path / "code.s", "-o", tmp_path / "code.o")
    printed = link_and_run(tmp_path / "code.o")
    assert printed and "WRONG" not in printed


def test_bit_manipulation_does_what_is_declared(tmp_path):
    chance = random.Random(1)
    base = instruction_set(64, []).declarations
    statements, expected = [], []
    for name, declaration in instruction_set(64, ["zba", "zbb", "zbs"]).declarations.items():
        for _ in range(0 if name in base else 8):
            edges = [0, 1, 2**64 - 1, 1 << 63, 1 << 31, 0xFF0001, chance.getrandbits(64)]
            names = {"rs1": chance.choice(edges), "rs2": chance.choice(edges), "XLEN": 64}
            if name == "ctzw" and names["rs1"] == 1 << 63:
                names["rs1"] = 0  # QEMU 7.2 wrongly counts on into the upper half.
            names["imm"] = chance.randint(
                0, declaration.immediate.highest if declaration.immediate else 0
            )
            spelled = {"rd": "%0", "rs1": "%1", "rs2": "%2", "imm": str(names["imm"])}
            text = f"{name} {', '.join(spelled[each.name] for each in declaration.operands)}"
            inputs = f'"r"({names["rs1"]}ul), "r"({names["rs2"]}ul)'
            statements.append(
                f'__asm__("{text}" : "=r"(r) : {inputs}); printf("{name} %lu\\n", r);'
            )
            expected.append(
                f"{name} {evaluate(expand(declaration.statements[0][1], MACROS), names, 64)}"
            )
    source = tmp_path / "meanings.c"
    source.write_text(
        f"#include <stdio.h>\nint main() {{ unsigned long r; {' '.join(statements)} }}"
    )
    output_of(*CLANG, "-march=rv64gc_zba_zbb_zbs", "-c", source, "-o", tmp_path / "code.o")
    assert len(expected) > 300
    assert link_and_run(tmp_path / "code.o").splitlines() == expected
