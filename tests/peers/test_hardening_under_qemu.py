"""Protections, tried on programs that need them."""

import pytest

CC = "imugi cc -O2 -static"
# A thread's stack, with a guard page under it and then memory that a large frame would reach.
CLASH = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
static char *guard, alternate[1 << 16];
static volatile long size = SIZE;
static void caught(int n, siginfo_t *info, void *context) {
  char *at = info->si_addr;
  _exit(at >= guard && at < guard + 4096 ? 42 : 1);
}
__attribute__((noinline)) static void touch(volatile char *p) { *p = 1; }
static void fixed(void) { char a[SIZE]; touch(a); }
static void varying(void) { char a[size]; touch(a); }
int main(int count, char **arguments) {
  char *memory = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(guard = memory + (1 << 19), 4096, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = caught, .sa_flags = SA_ONSTACK | SA_SIGINFO}, 0);
  fixed(), varying();
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = guard + 4096, .ss_size = 2048};
  there.uc_link = &here;
  makecontext(&there, count > 1 ? varying : fixed, 0);
  swapcontext(&here, &there);
}
"""  # noqa: E501


@pytest.mark.parametrize("size", [7000, 100000])
def test_a_large_frame_cannot_step_over_the_guard_page(shell, size):
    shell(f"{CC} -DSIZE={size} -fstack-clash-protection a.c", {"a.c": CLASH})
    shell("qemu-riscv64 a.out", status=42)
    shell("qemu-riscv64 a.out varying", status=42)


def test_without_probes_it_can(shell):
    assert shell(f"{CC} -DSIZE=100000 a.c && qemu-riscv64 a.out", {"a.c": CLASH}) == ""


THROW = r"""
extern "C" int puts(const char *);
__attribute__((noinline)) void use(char *p) { if (p) throw 1; }
__attribute__((noinline)) void large() { char a[100000]; use(a); }
int main() { try { large(); } catch (int) { puts("caught"); } }
"""


def test_an_exception_unwinds_a_probed_frame(shell):
    command = "imugi c++ -O2 -static -fstack-clash-protection a.cpp && qemu-riscv64 a.out"
    assert shell(command, {"a.cpp": THROW}) == "caught\n"


SECTIONS = r"""
#pragma comment(lib, "m")
double sin(double);
int printf(const char *, ...);
__attribute__((used, retain, section("hooks"))) static int empty[0], hook = 7;
extern int __start_hooks[] __attribute__((weak)), __stop_hooks[] __attribute__((weak));
__attribute__((section(".data.code"), noinline)) double half(double x) { return sin(x) * 0.1; }
int main(int count, char **arguments) {
  printf("%d %.3f\n", (int)(__stop_hooks - __start_hooks), half(count));
}
"""


def test_the_linker_acts_on_the_sections(shell):
    command = f"{CC} -Wl,--gc-sections,-z,start-stop-gc a.c && qemu-riscv64 a.out"
    assert shell(command, {"a.c": SECTIONS}) == "1 0.084\n"


MISMATCH = r"""
int twice(int x) { return 2 * x; }
void *volatile pointer = twice;
int main(int count, char **arguments) {
  return count > 1 ? ((long (*)(long))pointer)(3) : ((int (*)(int))pointer)(3);
}
"""


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-fsanitize=function -fsanitize-trap=function", 132),
        ("-fsanitize=kcfi", 133),
        ("-fsanitize=kcfi -O0 -fpatchable-function-entry=3,2", 133),
    ],
)
def test_a_call_through_the_wrong_type_traps(shell, flags, status):
    shell(f"{CC} {flags} a.c", {"a.c": MISMATCH})
    shell("qemu-riscv64 a.out", status=6)
    assert f"status {status}" in shell("qemu-riscv64 a.out wrong; echo status $?")


NESTED = """
target triple = "riscv64-unknown-linux-gnu"
define internal i32 @inner(ptr nest %outer, i32 %x) noinline {
  %y = load i32, ptr %outer
  %sum = add i32 %x, %y
  ret i32 %sum
}
define i32 @main() {
  %outer = alloca i32
  %code = alloca [36 x i8], align 8
  store i32 40, ptr %outer
  call void @llvm.init.trampoline(ptr %code, ptr @inner, ptr %outer)
  %callee = call ptr @llvm.adjust.trampoline(ptr %code)
  %sum = call i32 %callee(i32 2)
  ret i32 %sum
}
"""


@pytest.mark.parametrize("features", ["+d", "+d,+zicfilp"])
def test_a_trampoline_passes_its_chain(shell, features):
    shell(f"imugi llc -filetype=obj -mattr={features} a.ll", {"a.ll": NESTED})
    shell(f"{CC} -Wl,-z,execstack a.o && qemu-riscv64 a.out", status=42)
