"""`imugi cc` and `imugi run` with the system's clang, lld, QEMU, make, CMake and ccache."""

import re
from pathlib import Path
from shlex import quote

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
PROFILE = re.compile(r"(?P<output>.*\n)(?P<count>[\d,]+) instr(?P<mnemonics>.*)By function.*", re.S)
TWICE = "int twice(int x) { return 2 * x; }\n"
MAIN = "int twice(int);\nint main(void) { return twice(21); }\n"
USES_THE_SYSTEM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
_Thread_local int number = 7;
int main(int count, char **arguments) {
  char *text = realloc(memset(malloc(1 << 20), 0, 1 << 20), 1 << 22);
  FILE *file = fopen("note", "w");
  fprintf(file, "-%d", number++);
  fclose(file);
  file = fopen("note", "r");
  fseek(file, 1, SEEK_SET);
  fgets(text, 9, file);
  fgets(text + 1, 9, stdin);
  printf("%s %s %d %.1f", text, arguments[1], time(0) > 1000000000, count * 0.75);
  fputs("warning\n", stderr);
  return remove("note") + 5;
}
"""
COROUTINE = """
#include <coroutine>
struct Numbers {
  struct promise_type;
  std::coroutine_handle<promise_type> handle;
  struct promise_type {
    int latest;
    Numbers get_return_object() { return {decltype(handle)::from_promise(*this)}; }
    std::suspend_always yield_value(int value) { return latest = value, std::suspend_always{}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};
Numbers squares(int count) { for (int n = 1; n <= count; n++) co_yield n * n; }
int main() {
  int sum = 0;
  for (auto next = squares(3).handle; !next.done(); next()) sum += next.promise().latest;
  return sum;
}
"""
SEEKS = r"""
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
  char text[9] = "", folder[999];
  int before = access("note", F_OK), file = open("note", O_RDWR | O_CREAT, 0600);
  if (pwrite(file, "abcd", 4, 2) != 4 || ftruncate(file, 5) || fsync(file)) return 1;
  long count = pread(file, text, 8, 3);
  printf("%d %d %ld %s %s", before, access("note", R_OK), count, text, getcwd(folder, 999));
}
"""


@pytest.mark.parametrize("emulator", ["qemu", "unicorn"])
@pytest.mark.parametrize("march", ["rv64gc", "rv32imac", "rv32emac"])
def test_a_program_has_files_memory_and_a_status(shell, march, emulator):
    command = f"printf in | imugi run -march={march} --emulator={emulator} a.c -- word"
    assert shell(command, {"a.c": USES_THE_SYSTEM}, 5) == "7in word 1 1.5warning\n"


@pytest.mark.parametrize("emulator", ["qemu", "builtin"])
def test_a_program_reads_and_writes_within_a_file(shell, tmp_path, emulator):
    output = shell(f"imugi run --emulator={emulator} a.c", {"a.c": SEEKS})
    assert output == f"-1 0 2 bc {tmp_path}"
    assert (tmp_path / "note").read_bytes() == b"\0\0abc"


@pytest.mark.parametrize("emulator", ["qemu", "builtin"])
def test_a_signal_is_reported(shell, emulator):
    source = {"a.c": "int main(void) { __builtin_abort(); }"}
    assert "a.c: aborted" in shell(f"ulimit -c 0; imugi run --emulator={emulator} a.c", source, 134)


def test_ir_says_what_it_is_for(shell):
    shell(f"imugi cc -march=rv32imac -O1 -c -emit-llvm {quote(str(EXAMPLES))}/hello.c")
    assert shell("imugi run hello.bc") == "Hello from RV32, world!\n"


def test_inputs_of_mixed_kinds_and_a_shared_library(shell):
    shell(
        "imugi cc -O2 -fPIC -S twice.c && imugi cc -shared twice.s -o libt.so", {"twice.c": TWICE}
    )
    shell("imugi cc @flags -o main", {"main.c": MAIN, "flags": "main.c -L. -lt -Wl,-rpath,."})
    shell("imugi run main", status=42)


def test_exceptions(shell):
    source = "int main() { try { throw 9; } catch (int thrown) { return thrown; } }"
    shell("imugi c++ -O2 a.cpp && imugi run a.out", {"a.cpp": source}, 9)


def test_coroutines_are_lowered_and_still_optimised(shell):
    shell("imugi c++ -std=c++20 -O2 -g a.cpp && imugi run a.out", {"a.cpp": COROUTINE}, 14)
    assert "optnone" not in shell("imugi c++ -std=c++20 -O2 -S -emit-llvm a.cpp -o -")


def test_matrices_are_lowered(shell):
    source = """
typedef int Matrix __attribute__((matrix_type(2, 2)));
int cells[] = {1, 2, 3, 4};
int main(void) {
  Matrix m = __builtin_matrix_column_major_load(cells, 2, 2, 2);
  return (m * m)[1][1];
}
"""
    shell("imugi run -fenable-matrix a.c", {"a.c": source}, 22)


def test_a_failure_leaves_the_old_output(shell, tmp_path):
    assert "a.c:1:9: error" in shell("imugi cc -c a.c", {"a.c": "int x = ;", "a.o": "old"}, 1)
    assert "a.s:1:1: error" in shell("imugi cc -c a.s", {"a.s": "nonsense"}, 1)
    assert (tmp_path / "a.o").read_text() == "old"


def test_build_systems_can_ask_questions(shell):
    assert "LLD" in shell("imugi cc -Wl,--version")
    assert "search starts here" in shell("imugi cc -v -E -x c /dev/null")
    assert "clang version" in shell("imugi cc --version")


def test_firmware_links_with_a_script(shell):
    files = {
        "start.S": ".globl _start\n_start: li a0, HALF\n call twice\n li a7, 93\n ecall\n",
        "twice.c": TWICE,
        "link.ld": "SECTIONS { . = 0x200000; .text : { *(.text*) } }",
    }
    flags = "-march=rv32imac -Os -ffreestanding -nostdlib -T link.ld -DHALF=4"
    shell(f"imugi cc {flags} start.S twice.c -o image && imugi run image", files, 8)


def test_make_knows_headers_and_plug_ins(shell):
    rules = "CC=imugi-cc\nCFLAGS=-MD -load=p.py\nmain: main.o twice.o\n-include *.d\n"
    files = {
        "Makefile": rules,
        "twice.c": TWICE,
        "t.h": MAIN,
        "main.c": '#include "t.h"',
        "p.py": "",
    }
    shell("make -j2 && imugi run main", files, 42)
    assert "twice.c" not in shell("make -n -W t.h") and "main.c" in shell("make -n -W t.h")
    assert "twice.c" in shell('make -n -W "$PWD/p.py"')


def test_ccache_misses_when_a_plug_in_changes(shell):
    command = "CCACHE_DIR=$PWD/cache ccache imugi-cc -load=p.py -c twice.c; CCACHE_DIR=cache ccache"
    files = {"twice.c": TWICE, "p.py": "import beside", "beside.py": ""}
    shell(f"{command} -z", files)
    assert "\ncache_miss\t0" in shell(f"{command} --print-stats")
    assert "\ncache_miss\t1" in shell(f"{command} --print-stats", {"beside.py": "changed = True"})


def test_cmake_with_ninja(shell):
    project = """cmake_minimum_required(VERSION 3.21)
project(answer C CXX ASM)
add_library(twice SHARED twice.c)
add_library(half half.S)
add_executable(main main.cpp)
target_link_libraries(main twice half)
enable_testing()
add_test(NAME answer COMMAND main)
"""
    files = {
        "CMakeLists.txt": project,
        "twice.c": TWICE,
        "half.S": ".globl half\n.type half, @function\nhalf: li a0, 21\n ret\n",
        "main.cpp": 'extern "C" int twice(int), half();\nint main() { return twice(half())-42; }',
        "p.py": "",
    }
    toolchain = '--toolchain "$(imugi cc -print-cmake-toolchain)"'
    shell(f"CFLAGS=-load=$PWD/p.py cmake -G Ninja {toolchain} -B build", files)
    assert "100% tests passed" in shell("ninja -C build && ctest --test-dir build")
    planned = shell("ninja -C build -n", {"p.py": "changed = True"})
    assert "twice.c.o" in planned and "main.cpp.o" not in planned


@pytest.mark.parametrize("march", ["rv64gc", "rv32imac"])
def test_a_custom_instruction_saves_instructions(shell, march):
    command = f"imugi run -march={march} --profile {quote(str(EXAMPLES))}/absdiff.c"
    plain = PROFILE.fullmatch(shell(command))
    custom = PROFILE.fullmatch(shell(f"{command} -load={quote(str(EXAMPLES))}/absdiff.py"))
    assert custom["output"] == plain["output"] != ""
    assert int(custom["count"].replace(",", "")) < int(plain["count"].replace(",", ""))
    assert "  absdiff\n" in custom["mnemonics"]


def test_standard_output_may_be_closed(shell):
    shell("imugi cc a.c >&- && imugi run a.out", {"a.c": "int main(void) { return 3; }"}, 3)


def test_a_warning_of_clangs_is_not_taken_for_its_answer(shell):
    noisy = '#!/bin/sh\necho "warning: no such locale" >&2\nexec "$REAL" "$@"\n'
    command = "chmod +x clang-22; REAL=$(command -v clang-22) PATH=$PWD:$PATH imugi cc -dumpmachine"
    assert "riscv64-unknown-linux-gnu" in shell(command, {"clang-22": noisy})
