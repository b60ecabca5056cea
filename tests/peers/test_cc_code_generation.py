"""Flags of `imugi cc` that change how code links and runs, tried by linking and running it."""

import pytest

COUNTERS = """
__thread int count = 40;
__thread struct { char tag; _Alignas(64) long cells[4]; } zeros;
extern __thread int other;
int step(int n) { return zeros.cells[2] += n, other += n, count += zeros.cells[2]; }
"""
THREADS = r"""
#include <pthread.h>
#include <stdio.h>
__thread int other = 5;
extern __thread int count;
int step(int);
static void *work(void *unused) { return (void *)(long)(step(100) + other); }
int main(void) {
  pthread_t thread;
  void *result;
  step(1);
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, &result);
  printf("%ld %d", (long)result, step(1));
  printf(" %d %d", count, other);
}
"""
TWINS = """
__attribute__((noinline)) int called(int x) { return x * 77 + 1; }
__attribute__((noinline)) int also_called(int x) { return x * 77 + 1; }
int compared(int x) { return x * 55 + 2; }
int also_compared(int x) { return x * 55 + 2; }
int (*volatile pointer)(int) = compared;
int main(int count, char **words) {
  return (pointer == also_compared) + called(count) - also_called(count);
}
"""


@pytest.mark.parametrize("flags", ["-O0 -g", "-O2 -fPIC"])
def test_emulated_tls_links_with_clangs(shell, flags):
    shell(f"imugi cc {flags} -femulated-tls -c a.c", {"a.c": COUNTERS, "main.c": THREADS})
    assert " TLS " not in shell("llvm-readelf-22 -s a.o")
    shell("clang-22 --target=riscv64-linux-gnu -femulated-tls -c main.c")
    assert shell("imugi run main.o a.o") == "245 43 43 7"


def test_the_linker_folds_only_functions_whose_address_is_not_looked_at(shell):
    shell("imugi cc -O2 -ffunction-sections -Wl,--icf=safe a.c && imugi run a.out", {"a.c": TWINS})
    lines = [line.split() for line in shell("llvm-nm-22 --defined-only a.out").splitlines()]
    address = {name: value for value, _, name in lines}
    assert address["called"] == address["also_called"]
    assert address["compared"] != address["also_compared"]


def test_kept_variables_stay_and_frames_are_described(shell):
    flags = "-fkeep-static-consts -fforce-dwarf-frame -march=rv32imac"
    source = "static const int unused = 3;\nvoid g(void);\nint f(void) { return g(), 1; }"
    shell(f"imugi cc -O2 {flags} -c a.c", {"a.c": source})
    assert " unused" in shell("llvm-nm-22 a.o")
    assert "DW_CFA_offset" in shell("llvm-dwarfdump-22 --debug-frame a.o").split(".eh_frame")[0]


def test_the_attributes_that_forbid_a_call_report_at_its_line(shell):
    source = """__attribute__((error("bad size"))) void bad(void);
__attribute__((warning("old"))) void old(void);
void f(void) { if (sizeof(int) == SIZE) bad();
  old(); }
"""
    assert "a.c:3:41: error: " in shell("imugi cc -O2 -DSIZE=4 -c a.c", {"a.c": source}, 1)
    assert shell("imugi cc -O2 -DSIZE=8 -c a.c").startswith("a.c:4:3: warning: ")
    assert "debug" not in shell("llvm-readelf-22 -S a.o")
    assert "a.c:4:3: error: " in shell("imugi cc -O2 -DSIZE=8 -Werror -c a.c", status=1)
    assert shell("imugi cc -O2 -DSIZE=8 -Werror -Wno-attribute-warning -c a.c") == ""


def test_frame_sizes_are_reported(shell, tmp_path):
    source = "void g(char *);\nvoid f(void) { char text[256]; g(text); }\n"
    command = "imugi cc -O2 -fstack-usage -Wframe-larger-than=64 -c a.c -o out.o"
    assert shell(command, {"a.c": source}).startswith("a.c:2:")
    assert (tmp_path / "out.su").read_text() == "a.c:2:f\t272\tstatic\n"


def test_a_mistake_in_inline_assembly_is_reported_at_its_line(shell):
    source = {"a.c": 'int x;\nvoid f(void) {\n  x = 1;\n  __asm__("bogus a0");\n}\n'}
    assert shell("imugi cc -O2 -c a.c", source, 1).startswith("a.c:4:3: error: in assembly")


def test_incbin_searches_the_include_folders(shell):
    source = {"a.c": '__asm__(".data\\n.incbin \\"blob\\"\\n.text");'}
    shell("mkdir inc; echo found >inc/blob; imugi cc -c -Iinc a.c", source)
    assert "found" in shell("llvm-objdump-22 -s -j .data a.o")


FOLDABLE = """
#define SAME(name) __attribute__((noinline)) int name(int x) { return x * 77 + 5; }
SAME(called) SAME(also_called) SAME(passed) SAME(stored) SAME(aliased)
int alias(int) __attribute__((alias("aliased")));
void *volatile held = stored;
__attribute__((noinline)) int differ(void *volatile a, void *volatile b) { return a != b; }
int main(int n, char **v) {
    int all = differ(passed, held) && differ(alias, held) && differ(alias, passed);
    return !all || called(n) != also_called(n);
}
"""


def test_safe_folding_keeps_the_addresses_that_are_compared(shell):
    shell("imugi cc -O1 -ffunction-sections -c a.c", {"a.c": FOLDABLE})
    folded = shell("imugi cc -fuse-ld=lld -Wl,--icf=safe,--print-icf-sections a.o")
    assert ".text.also_called" in folded
    shell("imugi run a.out")
