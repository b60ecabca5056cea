/* What `<riscv_vector.h>` has besides one intrinsic for each instruction: casts, parts and tuples.
   And loops, in which the state of the vector unit changes. The output is the same at any VLEN. */
#include <fenv.h>
#include <riscv_vector.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))
enum { N = 203 };
static int32_t in[4 * N], out[4 * N];

static void show(const char *name) {
  uint32_t sum = 0;
  for (int i = 0; i < 4 * N; i++) sum = sum * 31 + out[i], out[i] = 0;
  printf("%s %u\n", name, (unsigned)sum);
}

KERNEL vint32m2x2_t exchanged(vint32m2x2_t pair, int is_wanted, size_t vl) {
  if (!is_wanted) return pair;
  vint32m2_t first = __riscv_vneg(__riscv_vget_i32m2(pair, 0), vl);
  return __riscv_vcreate_v_i32m2x2(__riscv_vget_i32m2(pair, 1), first);
}

KERNEL void tuples(int times) {
  for (size_t at = 0, vl; at < N; at += vl) {
    vl = __riscv_vsetvl_e32m2(N - at);
    vint32m2x2_t pair = __riscv_vlseg2e32_v_i32m2x2(in + 2 * at, vl), kept = pair;
    for (int i = 0; i < times; i++) pair = exchanged(pair, i != 1, vl);
    vint32m2x4_t four = __riscv_vundefined_i32m2x4();
    four = __riscv_vset(four, 3, __riscv_vget_i32m2(pair, 0));
    four = __riscv_vset(four, 0, __riscv_vget_i32m2(pair, 1));
    four = __riscv_vset(four, 1, __riscv_vget_i32m2(kept, 0));
    four = __riscv_vset(four, 2, __riscv_vget_i32m2(kept, 0));
    __riscv_vsseg4e32(out + 4 * at, four, vl);
  }
}

KERNEL void parts(void) {
  vint32m1_t a = __riscv_vle32_v_i32m1(in, 4), b = __riscv_vle32_v_i32m1(in + 4, 4);
  vint32m4_t whole = __riscv_vset(__riscv_vlmul_ext_i32m4(a), 1, b);
  whole = __riscv_vset(whole, 1, __riscv_vcreate_v_i32m1_i32m2(b, a));
  whole = __riscv_vmul(whole, 3, __riscv_vsetvlmax_e32m4());
  __riscv_vse32(out, __riscv_vget_i32m1(whole, 3), 4);
  __riscv_vse32(out + 4, __riscv_vlmul_trunc_i32mf2(whole), 2);
  __riscv_vse32(out + 8, __riscv_vlmul_trunc_i32m1(__riscv_vget_i32m2(whole, 1)), 4);
  out[12] = __riscv_vlenb() == __riscv_vsetvlmax_e8m1();
}

KERNEL void casts(void) {
  vint8m1_t bytes = __riscv_vreinterpret_i8m1(__riscv_vle32_v_i32m1(in, 4));
  vbool8_t bits = __riscv_vreinterpret_b8(bytes);
  vint32m4_t counts = __riscv_vreinterpret_i32m4(__riscv_viota_m_u32m4(bits, 16));
  __riscv_vse32(out, counts, 16);
  vint32m1_t negative = __riscv_vreinterpret_i32m1(__riscv_vmslt(bytes, 0, 16));
  out[16] = __riscv_vmv_x(negative) & 0xffff;
}

KERNEL void roundings(void) {
  for (size_t at = 0, vl; at < N; at += vl) {
    vl = __riscv_vsetvl_e32m8(N - at);
    vint32m8_t x = __riscv_vle32_v_i32m8(in + at, vl);
    vfloat32m8_t up = __riscv_vfcvt_f(x, __RISCV_FRM_RUP, vl), usual = __riscv_vfcvt_f(x, vl);
    vint32m8_t down = __riscv_vssra(x, 3, __RISCV_VXRM_RDN, vl);
    __riscv_vse32(out + at, __riscv_vreinterpret_i32m8(up), vl);
    __riscv_vse32(out + N + at, __riscv_vreinterpret_i32m8(usual), vl);
    __riscv_vse32(out + 2 * N + at, __riscv_vaadd(down, x, __RISCV_VXRM_ROD, vl), vl);
  }
}

KERNEL void greatest(void) {
  size_t most = __riscv_vsetvlmax_e64m4();
  vint64m4_t best = __riscv_vmv_v_x_i64m4(INT64_MIN, most);
  for (size_t at = 0, vl; at < N; at += vl) {
    vl = __riscv_vsetvl_e32m2(N - at);
    vint32m2_t x = __riscv_vle32_v_i32m2(in + at, vl);
    vint64m4_t wide = __riscv_vadd(__riscv_vwmul(x, x, vl), 0x123456789, vl);
    best = __riscv_vmax_tumu(__riscv_vmsge(x, in[0], vl), best, best, wide, vl);
  }
  int64_t found = __riscv_vmv_x(__riscv_vredmax(best, __riscv_vmv_s_x_i64m1(-1, 1), most));
  out[0] = found, out[1] = found >> 32;
}

int main(void) {
  uint32_t seed = 1;
  for (int i = 0; i < 4 * N; i++) in[i] = (int32_t)(seed = seed * 1664525 + 1013904223) >> 2;
  tuples(4), show("tuples");
  parts(), show("parts");
  casts(), show("casts");
  fesetround(FE_DOWNWARD), roundings(), show("roundings");
  greatest(), show("greatest");
  return fegetround() != FE_DOWNWARD;
}
