/* Runs both builds of each kernel at many lengths and overlaps. Prints those that differ. */
typedef unsigned long long u64;
typedef u64 Kernel(void *, void *, void *, int, int, int);
extern struct { Kernel *plain, *tested; int p, q, r; } kernels[];
enum { WORDS = 5400 };
static u64 noise[WORDS], first[WORDS], second[WORDS], state = 88172645463325252;

static long call(long number, long first, long second, long third) {
  register long a7 asm("a7") = number, a0 asm("a0") = first, a1 asm("a1") = second, a2 asm("a2") = third;
  asm volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2) : "memory");
  return a0;
}

void *memset(void *to, int byte, unsigned long size) {
  for (char *p = to; size--;) *p++ = byte;
  return to;
}

void *memmove(void *to, const void *from, unsigned long size) {
  char *p = to;
  const char *q = from;
  if (p < q) while (size--) *p++ = *q++;
  else while (size--) p[size] = q[size];
  return to;
}

void *memcpy(void *to, const void *from, unsigned long size) { return memmove(to, from, size); }

static unsigned next(unsigned below) {
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return (unsigned)(state >> 20) % below;
}

static int agree(int k, int trial) {
  static const int lengths[] = {0, 1, 2, 3, 5, 8, 9, 16, 17, 31, 33, 40, 64, 65, 100, 129, 199};
  int n = lengths[next(sizeof lengths / sizeof *lengths)], m = next(6), s = next(7) - 3;
  int p = 8 * 2000, q = p + 8 * 1300, r = p - 8 * 1300;
  if (trial % 3 == 1) q = p + (next(21) - 10) * kernels[k].q;
  if (trial % 4 == 2) r = p + (next(trial < 12 ? 7 : 81) - 3) * kernels[k].r;
  /* Small values meet the conditions that noise does not. */
  u64 mask = trial % 5 == 4 ? 0x0103010301030103 : -1;
  for (int i = 0; i < WORDS; i++) first[i] = second[i] = noise[(i + 7 * trial) & 4095] & mask;
  char *a = (char *)first, *b = (char *)second;
  if (kernels[k].plain(a + p, a + q, a + r, n, m, s) != kernels[k].tested(b + p, b + q, b + r, n, m, s))
    return 0;
  for (int i = 0; i < WORDS; i++)
    if (first[i] != second[i]) return 0;
  return 1;
}

void _start(void) {
  for (int i = 0; i < WORDS; i++) next(2), noise[i] = state;
  for (int k = 0; kernels[k].plain; k++)
    for (int trial = 0; trial < 24; trial++)
      if (!agree(k, trial)) {
        char text[] = {'0' + k / 100, '0' + k / 10 % 10, '0' + k % 10, '\n'};
        call(64, 1, (long)text, sizeof text);
        break;
      }
  call(93, 0, 0, 0);
}
