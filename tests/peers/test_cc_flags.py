"""Each flag of `imugi cc` acts or is refused, and a build harms none of the user's files."""

import os
import signal
import subprocess
import time

import pytest

from imugi.codegen.options import CodegenOptions
from imugi.toolchain.cc1 import Cc1Line
from imugi.toolchain.target import ClangTarget

EMPTY_MAIN = {"a.c": "int main(void) { return 0; }\n"}


def planned(flags, clang="clang-22", target="riscv64-linux-gnu"):
    command = [clang, f"--target={target}", "-###", "-c", "-xc++", os.devnull, *flags.split()]
    return Cc1Line(subprocess.run(command, capture_output=True, text=True, check=True).stderr)


@pytest.mark.parametrize("clang", ["clang-14", "clang-19", "clang-22"])
@pytest.mark.parametrize("target", ["riscv64-linux-gnu", "riscv32-unknown-elf"])
def test_everyday_flags_are_accepted(clang, target):
    flags = """-Os -g3 -gdwarf-4 -Wall -Werror -pedantic -std=c++17 -fPIC -pthread -ffreestanding
        -fno-builtin-printf -fno-common -fwrapv -fno-strict-aliasing -ffast-math -funroll-loops
        -fvisibility=hidden -fno-exceptions -fno-rtti -fstack-protector-strong -mcmodel=medany
        -mno-relax -ffile-prefix-map=a=b -MMD -MP -Wa,--noexecstack -fshort-enums -pipe
        -fdiagnostics-color -fno-asynchronous-unwind-tables -falign-functions=8 -falign-loops=1"""
    line = planned(flags, clang, target)
    assert line.commands == 1 and line.unsupported() == []


@pytest.mark.parametrize(
    ("flags", "refused"),
    [
        ("-fsanitize=bounds", "-fsanitize=local-bounds"),
        ("-fsanitize-coverage=trace-pc", "-fsanitize-coverage-trace-pc"),
        ("-fprofile-instr-generate", "-fprofile-instrument=clang"),
        ("-Wa,--crel,--allow-experimental-crel", "--crel"),
        ("-Xclang -mllvm -Xclang -riscv-no-aliases", "-mllvm -riscv-no-aliases"),
        ("-Xclang -fa-flag-of-the-future", "-fa-flag-of-the-future"),
        ("-fsjlj-exceptions", "-exception-model=sjlj"),
    ],
)
def test_what_only_llvm_would_carry_out_is_found(flags, refused):
    assert refused in planned(flags).unsupported()


def test_the_back_end_gets_what_is_left_of_the_flags():
    options = CodegenOptions()
    flags = """-fdata-sections -fno-data-sections -Xclang -ffunction-sections -Wa,-Iblobs -I inc
        -fno-use-init-array -fstack-usage -Werror -Wno-error=attribute-warning"""
    planned(flags).configure(options, "a.su")
    assert options.function_sections and not (options.data_sections or options.uses_init_array)
    assert (options.include_folders, options.stack_usage_file) == (["blobs", "inc"], "a.su")
    assert options.warning_levels["frame-larger-than"] == "error"
    assert "attribute-warning" not in options.warning_levels


def test_a_refusal_names_the_flag_as_it_was_written(shell, tmp_path):
    assert "--coverage is not supported" in shell("imugi cc -O1 --coverage -c a.c", EMPTY_MAIN, 1)
    assert "-gsplit-dwarf is not" in shell("imugi cc -g -gsplit-dwarf -c b.ll", {"b.ll": ""}, 1)
    assert "does not make just one object" in shell("imugi cc -fdriver-only -c a.c", status=1)
    assert sorted(os.listdir(tmp_path)) == ["a.c", "b.ll"]


@pytest.mark.parametrize(
    ("triple", "march", "abi", "cpu"),
    [
        ("riscv32-unknown-elf", "", "", "syntacore-scr1-base"),
        ("riscv32-unknown-elf", "", "", "sifive-e76"),
        ("riscv32-unknown-elf", "", "ilp32e", ""),
        ("riscv32-unknown-elf", "rv32imafc", "", "rocket-rv32"),
        ("riscv64-unknown-elf", "", "", ""),
        ("riscv64-unknown-elf", "", "lp64", ""),
        ("riscv64-linux-gnu", "rv64imv", "", ""),
    ],
)
def test_the_machine_is_the_one_that_clang_would_choose(triple, march, abi, cpu):
    given = {"-march=": march, "-mabi=": abi, "-mcpu=": cpu}
    line = planned(" ".join(flag + value for flag, value in given.items() if value), target=triple)
    features = {each[1:] for each in line.values("-target-feature") if each[0] == "+"}
    target = ClangTarget(triple, march, abi, cpu)
    assert (target.abi, {*target.extensions, "relax"}) == (line.last("-target-abi"), features)


def test_a_processor_gives_the_width_and_a_core_of_ours_reaches_the_ir(shell):
    assert "riscv32" in shell("imugi cc -mcpu=sifive-e31 -dumpmachine")
    command = "imugi cc -mtune=vexriscv -S -emit-llvm a.c -o -"
    assert '"tune-cpu"="vexriscv"' in shell(command, EMPTY_MAIN)


def test_flags_reach_the_linker(shell):
    hook = '#include <stdio.h>\n__attribute__((constructor)) void hook(void) { puts("hooked"); }'
    shell("imugi cc -c a.c hook.c && ar rc libhook.a hook.o", {**EMPTY_MAIN, "hook.c": hook})
    shell("imugi cc a.o -uhook libhook.a -znow -Xlinker -h -Xlinker name")
    assert shell("imugi run a.out") == "hooked\n"
    assert "BIND_NOW" in shell("llvm-readelf-22 -d a.out")
    assert "'--bogus'" in shell("imugi cc a.o --bogus", status=1)
    assert "unknown option '--bogus'" in shell("imugi run --bogus a.out", status=1)


def test_firmware_for_an_abi_with_no_library_gets_all_of_the_linkers_flags(shell):
    flags = "--target=riscv64-linux-gnu -mabi=lp64 -nostdlib -fPIE -Wl,--no-dynamic-linker,-pie"
    shell(f"imugi cc {flags} -e main a.c", EMPTY_MAIN)
    assert "DYN" in shell("llvm-readelf-22 -h a.out")


def test_gnu_ld_links_assembly_with_debug_info(shell):
    source = {"a.S": '.globl _start\n_start: call f\n.section .other,"ax"\nf: call _start\n'}
    shell("imugi cc -g -nostdlib -static -fuse-ld=bfd a.S", source)
    assert "a.S" in shell("llvm-dwarfdump-22 --debug-line a.out")


def test_a_makefile_sees_that_the_flags_are_clangs(shell):
    assert "clang" in shell("imugi cc --version").partition("\n")[0]


def test_a_failed_link_leaves_the_old_program_and_its_date(shell, tmp_path):
    old = tmp_path / "a.out"
    old.write_text("old")
    os.utime(old, (1, 1))
    assert "undefined" in shell("imugi cc a.c", {"a.c": "int f(); int main() { f(); }"}, 1)
    assert (old.read_text(), old.stat().st_mtime) == ("old", 1)


def test_an_error_of_the_back_end_has_the_line_of_the_source(shell):
    source = 'int x;\n\n\nvoid f(void) { __asm__("" : : "i"(x)); }\n'
    for command in ("imugi cc -c a.c", "imugi cc -g -O2 -c a.c", "imugi cc -xc -c - <a.c"):
        assert shell(command, {"a.c": source}, 1).startswith(("a.c:4:", "<stdin>:4:"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_emulator(tmp_path, scripts_on_path, number):
    source = '#include <unistd.h>\nint main(void) { write(1, "up", 2); sleep(600); }'
    (tmp_path / "a.c").write_text(source)
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        ["imugi", "run", "--emulator=qemu", "a.c"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.read(2) == b"up"
        process.send_signal(number)
        process.communicate(timeout=300)  # The pipe stays open for as long as the emulator lives.
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number and not os.listdir(tmp_path / "tmp")


def test_a_signal_during_the_link_leaves_things_as_they_were(tmp_path, scripts_on_path):
    linker = tmp_path / "linker"
    linker.write_text("#!/bin/sh\nrm a.out; touch started; exec cat >/dev/null 2>&1\n")
    linker.chmod(0o755)
    (tmp_path / "a.out").write_text("old")
    (tmp_path / "tmp").mkdir()
    environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    command = ["imugi", "cc", f"--ld-path={linker}", "-lm"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        process.terminate()
        process.wait(timeout=300)  # The linker goes on until the block closes its input.
    assert process.returncode == -signal.SIGTERM
    assert (tmp_path / "a.out").read_text() == "old" and not os.listdir(tmp_path / "tmp")


def test_a_precompiled_header_is_made_and_used(shell):
    files = {"a.h": "#define RESULT 7\n", "a.c": "int main(void) { return RESULT; }\n"}
    shell("imugi cc -O1 a.h", files)
    shell("imugi run -O1 -include-pch a.h.pch a.c", status=7)
    assert "a header cannot be linked" in shell("imugi cc a.h a.c", status=1)


def test_loops_are_aligned_and_branches_still_reach(shell):
    loops = "".join(f"for (int i = 0; i < n; i++) sum += {k};" for k in range(6))
    source = (
        f"volatile int n = 3; int main(void) {{ int sum = 0; if (n) {{ {loops} }} return sum; }}"
    )
    flags = "-O1 -falign-loops=1024 a.c"
    assert shell(f"imugi cc -S -o - {flags}", {"a.c": source}).count(".balign\t1024") == 6
    shell(f"imugi run {flags}", status=45)


def test_cf_protection_needs_no_choice_of_labels(shell):
    assert "auipc x0, 0" in shell("imugi cc -fcf-protection=branch -S -o - a.c", EMPTY_MAIN)


def test_a_profile_goes_to_the_file_that_the_flag_names(shell, tmp_path):
    shell("imugi run -fprofile-instr-generate=counts a.c", EMPTY_MAIN)
    assert (tmp_path / "counts").read_text().startswith("imugi-profile")
    assert "entry_count" in shell("imugi cc -fprofile-instr-use=counts -S -emit-llvm -o - a.c")
    assert "-fcoverage-mapping is not" in shell("imugi cc -fcoverage-mapping a.c", status=1)


def test_a_global_register_variable_is_accepted(shell):
    source = 'register long top asm("sp"); long f(void) { return top; }'
    assert "a0, sp" in shell("imugi cc -O1 -S -o - a.c", {"a.c": source})


def test_finding_the_line_of_an_error_does_not_run_a_plug_in_again(shell, tmp_path):
    plugin = """import imugi
@imugi.function_pass("note", "Notes each run.")
def note(function):
    with open("log", "a") as log:
        log.write("ran\\n")
imugi.add_to_pipeline("note", at="last")
"""
    files = {"a.c": '\nvoid f(void) { asm("bogus"); }\n', "p.py": plugin}
    assert "a.c:2:" in shell("imugi cc -O1 -load=p.py -c a.c", files, 1)
    assert (tmp_path / "log").read_text() == "ran\n"
