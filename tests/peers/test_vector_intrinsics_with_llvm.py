"""The intrinsics behind `<riscv_vector.h>` give what LLVM's code does, under a harsh QEMU.

Each intrinsic is tried once, with a random form, type and policy. Several share a function, so that
registers run short and the state changes. `IMUGI_EVERY_FORM=SEED` tries each form with each policy.
"""

import os
import random
import subprocess
from pathlib import Path
from shlex import quote

import pytest
from assembly import object_of
from backend_tools import compiled
from simulated_programs import BASE, executable
from test_vectors_with_qemu import run_in_qemu
from vector_cases import LENGTHS, PAGE, IntrinsicCase, intrinsics, pools

from imugi.ir.intrinsics.riscv_vectors import riscv_vector_rows
from imugi.isa.standard.v import VECTOR_EXTENSIONS
from imugi.simulate.elf import open_elf
from imugi.simulate.linker import Image

SEED = os.environ.get("IMUGI_EVERY_FORM", "")
FEATURES = ["m", *VECTOR_EXTENSIONS]
DATA = BASE + (1 << 21)


def chosen_forms(chance, xlen):
    """Each as a name, a row and a policy."""
    for at, (name, rows) in enumerate(intrinsics(xlen).items()):
        is_segment = rows[0].fields > 1
        if SEED:
            rows = [chance.choice(rows)] if is_segment else rows
            policies = range(4) if name.endswith(".mask") else (0, 3)
            yield from [(name, row, policy) for row in rows for policy in policies]
        elif not is_segment or chance.random() < 0.2:
            yield name, chance.choice(rows), (at // 2 + xlen // 32) % 4


def function_text(chance, number, cases):
    """Their lines are shuffled together."""
    waiting = [iter(case.lines) for case in cases]
    turns = [each for each, case in zip(waiting, cases) for _ in case.lines]
    chance.shuffle(turns)
    body = "".join(f"  {next(each)}\n" for each in turns)
    return f"define void @f{number}(ptr %data, ptr %zero) {{\n{body}  ret void\n}}\n"


class IntrinsicTrial:
    """The output has the cases' places, and then eight bytes of flags for each function."""

    def __init__(self, xlen):
        chance = self.chance = random.Random(f"{SEED} {xlen}")
        self.xlen, self.data = xlen, pools(chance)
        forms = list(chosen_forms(chance, xlen))
        chance.shuffle(forms)
        self.functions, self.end = [], len(self.data)
        for form in forms:
            if not self.functions or chance.random() < 0.3:
                self.functions.append([])
            self.functions[-1].append(IntrinsicCase(chance, xlen, self.data, self.end, *form))
            self.end += self.functions[-1][-1].size
        self.texts = [function_text(chance, *each) for each in enumerate(self.functions)]
        self.size = self.end + 8 * len(self.functions) - len(self.data)

    def program(self, code):
        lines = []
        for number in range(len(self.functions)):
            flags = DATA + self.end + 8 * number
            lines += [f"li t0, {number % 5 << 5}; fscsr t0; csrwi vcsr, {number % 4 << 1}"]
            lines += [f"li a0, {DATA}; li a1, {flags}; call f{number}; li a1, {flags}"]
            lines += ["frcsr t0; sw t0, 0(a1); csrr t0, vxsat; sw t0, 4(a1)"]
        lines += [f"li a0, 1; li a1, {DATA + len(self.data)}; li a2, {self.size}; li a7, 64; ecall"]
        start = object_of("\n".join([*lines, "li a0, 0; li a7, 93; ecall"]), f"rv{self.xlen}gv")
        image = Image([open_elf(start, ""), open_elf(code, "")], BASE, lambda name: None)
        assert len(image.data) < DATA - BASE
        memory = bytes(image.data).ljust(DATA - BASE, b"\0") + self.data + bytes(self.size + PAGE)
        return executable(self.xlen, memory)

    def differences(self, ours, theirs, length):
        def differing(start, size):
            start -= len(self.data)
            a, b = [int.from_bytes(each[start : start + size], "little") for each in (ours, theirs)]
            return a ^ b

        assert len(ours) == len(theirs) == self.size and any(theirs)
        for number, cases in enumerate(self.functions):
            for case in cases:
                wrong = differing(case.place, case.size)
                if wrong and wrong & ~case.free_bits(length):
                    yield number, f"{case.name} at {case.place} in f{number}, VLEN {length}"
            if differing(self.end + 8 * number, 8):
                yield number, f"the flags of f{number}, VLEN {length}"


@pytest.mark.parametrize("xlen", [32, 64])
def test_each_intrinsic_gives_what_llvms_code_does(xlen, tmp_path):
    trial = IntrinsicTrial(xlen)
    text = "".join(trial.texts)
    (tmp_path / "cases.ll").write_text(text)
    flags = [f"-mtriple=riscv{xlen}", "-mattr=+" + ",+".join(FEATURES), "-filetype=obj", "-o", "-"]
    theirs = subprocess.check_output(["llc-22", *flags, tmp_path / "cases.ll"])
    ours = compiled(text, xlen, " ".join(FEATURES), filetype="obj")
    paths = [tmp_path / "ours", tmp_path / "theirs"]
    for path, code in zip(paths, (ours, theirs)):
        path.write_bytes(trial.program(code))
        path.chmod(0o700)
    wrong = []
    for length in LENGTHS:
        outputs = [run_in_qemu(path, xlen, length, True) for path in paths]
        wrong += trial.differences(*outputs, length)
    assert not wrong, "\n".join([cause for _, cause in wrong[:30]] + [trial.texts[wrong[0][0]]])


def test_the_trial_leaves_out_only_what_has_no_instruction_here():
    left = {name.split(".", 1)[1] for name in riscv_vector_rows()} - set(intrinsics(64))
    unratified = {e for e in left if any(part in e for part in ("vqdot", ".alt", ".sat", ".q"))}
    assert left - unratified == {"vsetvli", "vsetvlimax", "tuple.insert", "tuple.extract"}


def test_declarations_get_llvms_names_and_attributes(shell):
    """The calls name no types, so both tools must work them out."""
    chance = random.Random(0)
    data, text = pools(chance), ""
    for number, (name, rows) in enumerate(intrinsics(64).items()):
        text += function_text(
            chance, number, [IntrinsicCase(chance, 64, data, 0, name, rows[0], 3)]
        )
    ours = shell("imugi opt -S all.ll", {"all.ll": text})
    assert ours.partition("\ndefine")[2] == shell("opt-22 -S all.ll").partition("\ndefine")[2]


@pytest.mark.parametrize(
    "flags", ["-O0 -march=rv64gcv", "-O2 -march=rv64gcv", "-O2 -march=rv32gcv"]
)
def test_a_program_with_casts_parts_and_tuples(shell, flags):
    source = Path(__file__).with_name("vector_kernels.c")
    shell(f"clang-22 --target=riscv64-linux-gnu -march=rv64gcv -O1 -c {quote(str(source))} -o a.o")
    expected = shell("imugi run -march=rv64gcv a.o")
    assert expected.count("\n") == 5
    shell(f"imugi cc {flags} -static {quote(str(source))} -lm -o a")
    assert [shell(f"imugi run --harsh --vlen={each} a") for each in (128, 512)] == [expected] * 2
