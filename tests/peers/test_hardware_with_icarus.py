"""The generated Verilog equals the meanings, by its own test benches."""

import random
import subprocess

import pytest
from random_declarations import random_declarations

from imugi.hardware.folder import write_hardware
from imugi.hardware.interfaces import CFU, PCPI
from imugi.isa.encoding import CUSTOM_0, R
from imugi.isa.instructions import Declaration


def run_bench(folder, name):
    command = f"iverilog -g2005 -Wall -o bench {name}_bench.v {name}.v && vvp bench"
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(25))
def test_eight_random_declarations_equal_their_meanings(seed, tmp_path):
    interfaces = [CFU, PCPI] if seed % 5 == 0 else [CFU]
    declarations = random_declarations(random.Random(seed), 8)
    write_hardware(declarations, str(tmp_path), interfaces, measures=False)
    for each in interfaces:
        assert run_bench(tmp_path, each.name) == (0, "PASS: 512 vectors\n")
    if PCPI in interfaces:
        for name in ("cfu.v", "pcpi.v"):
            subprocess.run(["verilator", "--lint-only", name], cwd=tmp_path, check=True)


def declare(does, latency=0, name="op"):
    declaration = Declaration(f"{name} rd, rs1, rs2", R(CUSTOM_0, 0, 0), does)
    declaration.latency = latency
    return [declaration]


@pytest.mark.parametrize("name", ["cfu", "pcpi"])
@pytest.mark.parametrize(
    "other, complaint", [(("rs1 | rs2", 5), "the result is"), (("rs1 ^ rs2", 6), "it took")]
)
def test_the_bench_fails_on_another_unit(name, other, complaint, tmp_path):
    write_hardware(declare(*other), str(tmp_path / "other"), measures=False)
    write_hardware(declare("rs1 ^ rs2", 5), str(tmp_path), measures=False)
    (tmp_path / "other" / f"{name}.v").replace(tmp_path / f"{name}.v")
    status, output = run_bench(tmp_path, name)
    assert status == 1 and complaint in output


def test_a_unit_may_be_empty(tmp_path):
    write_hardware([], str(tmp_path), measures=False)
    assert run_bench(tmp_path, "cfu") == run_bench(tmp_path, "pcpi") == (0, "PASS: 0 vectors\n")


def test_names_stay_text(tmp_path):
    names = ["module", "a.b", "a_b", "*/`x\\", "verilator", 'é"$finish;', "7"]
    declarations = [
        Declaration(
            f"{name} rd, rs1", R(CUSTOM_0, at, 0), "reg = reg + rs1\nreg ^ é", state=["reg", "é"]
        )
        for at, name in enumerate(names)
    ]
    write_hardware(declarations, str(tmp_path), measures=False)
    assert run_bench(tmp_path, "cfu") == (0, "PASS: 448 vectors\n")
    subprocess.run(["verilator", "--lint-only", "pcpi.v"], cwd=tmp_path, check=True)
    subprocess.run(
        ["clang-22", "-Werror", "-fsyntax-only", "instructions.h"], cwd=tmp_path, check=True
    )
