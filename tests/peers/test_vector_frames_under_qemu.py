"""Programs whose frames hold scalable vectors, built by `imugi cc` and run at two lengths."""

import pytest
from test_hardening_under_qemu import CLASH

QEMU = "PATH=/opt/qemu-10/usr/bin:$PATH qemu-riscv64 -cpu rv64,v=true,vlen={}"
THROW = r"""
#include <riscv_vector.h>
#include <stdio.h>
#define APART __attribute__((noinline))

static int data[32], cleaned;
struct Cleaner { ~Cleaner() { cleaned++; } };

APART void fail_if(int code) { if (code) throw code; }
APART void touch(void *place) { asm volatile("" : : "r"(place) : "memory"); }

APART vint32m1_t spilling(vint32m1_t x, int code) {
  vint32m8_t wide = __riscv_vle32_v_i32m8(data, 32);
  Cleaner cleaner;
  fail_if(code);
  __riscv_vse32(data, __riscv_vadd(wide, 1, 32), 32);
  return __riscv_vadd(x, 1, 4);
}

APART __attribute__((riscv_vector_cc)) vint32m1_t keeping(vint32m1_t x, int code) {
  char far[5000];
  vint32m2_t local;
  touch(far), touch(&local);
  return __riscv_vadd(x, spilling(x, code), 4);
}

APART vint32m1_t varying(vint32m1_t x, int code) {
  touch(__builtin_alloca(code + 1));
  return __riscv_vadd(x, keeping(x, code), 4);
}

APART int catching(int code, int a, int b) {
  vint32m1_t x = __riscv_vmv_v_x_i32m1(a * b, 4);
  touch(data);
  try {
    x = __riscv_vadd(x, varying(x, code), 4);
  } catch (int caught) {
    x = __riscv_vadd(x, caught, 4);
  }
  return __riscv_vmv_x(x) + a + b;
}

int main(int count, char **) {
  int thrown = catching(7, count + 1, 3), plain = catching(0, count + 1, 3);
  printf("%d %d %d %d\n", thrown, plain, cleaned, data[31]);
}
"""

# One compiler makes the callees, and the other `main`.
HALVES = r"""
#include <riscv_vector.h>
#include <setjmp.h>
#define KEEPING __attribute__((riscv_vector_cc))
#define FIXED __attribute__((riscv_vls_cc))
typedef int Four __attribute__((vector_size(16)));
typedef short Many __attribute__((vector_size(64)));
typedef _Float16 Halves __attribute__((vector_size(8)));
typedef struct { Four a, b; } Pair;
extern jmp_buf back;
int printf(const char *, ...);
__attribute__((noinline)) void spoil(int jumps);
FIXED Pair mixed(Four x, Halves h, Pair p, Many m, int n);
KEEPING vint32m8_t kept(vint32m8_t x, vbool4_t mask, int jumps);
KEEPING int caught(vint32m2_t x);

#ifdef CALLEES
void spoil(int jumps) {
  asm volatile("vsetvli t0, x0, e8, m8, ta, ma; vmv.v.i v0, 0; vmv.v.i v8, 0; vmv.v.i v24, 0"
               ::: "t0");
  if (jumps) longjmp(back, 1);
}
FIXED Pair mixed(Four x, Halves h, Pair p, Many m, int n) {
  spoil(0);
  return (Pair){p.b + x, p.a + m[31] + (int)((long)h >> 60) + n};
}
KEEPING vint32m8_t kept(vint32m8_t x, vbool4_t mask, int jumps) {
  if (jumps < 0) return x;
  spoil(jumps);
  return __riscv_vadd_mu(mask, x, x, 100, 32);
}
KEEPING int caught(vint32m2_t x) {
  if (setjmp(back)) return __riscv_vmv_x(x);
  spoil(1);
  return 0;
}
#else
jmp_buf back;
int main(int count, char **_) {
  Four four = {1, 2, 3, 4};
  Pair p = mixed(four, (Halves){0, 0, 0, 5}, (Pair){four + 6, four * 5}, (Many){} + 300, count);
  vint32m8_t x = __riscv_vmv_v_x_i32m8(count, 32);
  vint32m2_t y = __riscv_vmv_v_x_i32m2(count + 6, 8);
  vbool4_t mask = __riscv_vmsgt(x, 0, 32);
  vint32m8_t sum = __riscv_vadd(x, kept(kept(x, mask, -1), mask, 0), 32);
  int first = caught(y), second = caught(y);
  sum = __riscv_vslidedown(__riscv_vadd(sum, x, 32), 31, 32);
  printf("%d %d %d %d\n", p.a[3], p.b[3], __riscv_vmv_x(sum), first + second);
}
#endif
"""


@pytest.mark.parametrize(("ours", "theirs"), [("-DCALLEES", ""), ("", "-DCALLEES")])
def test_the_conventions_of_c_link_with_clang(shell, ours, theirs):
    """With `-msave-restore`, clang's own vector frames overwrite its return address."""
    flags = "-march=rv64gcv -O2"
    command = f"clang-22 --target=riscv64-linux-gnu {flags} {theirs} -c a.c -o b.o"
    shell(f"{command} && imugi cc {flags} {ours} -msave-restore -static a.c b.o", {"a.c": HALVES})
    for length in (128, 512):
        assert shell(f"{QEMU.format(length)} a.out") == "24 315 103 14\n"


@pytest.mark.parametrize("flags", ["-O2", "-Os -g -fstack-protector-all -fstack-clash-protection"])
def test_exceptions_pass_through_and_are_caught(shell, flags):
    shell(f"imugi c++ -march=rv64gcv {flags} -static a.cpp", {"a.cpp": THROW})
    for length in (128, 1024):
        assert shell(f"{QEMU.format(length)} a.out") == "18 30 2 1\n"


def test_a_scalable_frame_cannot_step_over_the_guard_page(shell):
    names = [f"v{n}" for n in range(16)]
    touches = "".join(f"touch((char *)&{each});" for each in reversed(names))
    body = f"__rvv_int8m8_t {', '.join(names)}; {touches}"
    source = CLASH.replace("char a[SIZE]; touch(a);", body)
    command = "imugi cc -O2 -static -march=rv64gcv -DSIZE=1 -fstack-clash-protection a.c"
    shell(command, {"a.c": source})
    shell(f"{QEMU.format(1024)} a.out", status=42)


def test_debug_info_tells_the_place_and_the_length_of_a_scalable_variable(shell):
    source = "void f(__rvv_int32m2_t *p) { __rvv_int32m2_t x = *p; }"
    text = shell("imugi cc -march=rv64gcv -g -c a.c && llvm-dwarfdump-22 a.o", {"a.c": source})
    assert "DW_OP_fbreg -16, DW_OP_consts -2, DW_OP_bregx VLENB+0, DW_OP_mul, DW_OP_plus" in text
    assert "DW_AT_upper_bound\t(DW_OP_bregx VLENB+0, DW_OP_constu 0x4, DW_OP_div" in text


def test_flags_reach_the_passes_and_the_back_end(shell):
    files = {"b.ll": "define i32 @f() {\n%v = call i32 @llvm.vscale()\nret i32 %v\n}"}
    command = "imugi cc -march=rv64gcv -O2 -S -o -"
    marked = shell(
        f"{command} -emit-llvm -fno-vectorize -fvectorize -fno-slp-vectorize b.ll", files
    )
    assert '"no-vectorize-slp"' in marked and '"no-vectorize-loops"' not in marked
    assert "li\ta0, 4" in shell(f"{command} -mrvv-vector-bits=256 b.ll")
    bounds = "-mllvm -riscv-v-vector-bits-min=512 -mllvm -riscv-v-vector-bits-max=512"
    assert "li\ta0, 8" in shell(f"{command} {bounds} b.ll")
