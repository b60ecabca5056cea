/* A state machine and a packet parser that need no library. `run` returns a checksum. */
typedef unsigned char byte;
typedef struct { int state, count; unsigned flags; byte bytes[200]; short late[4]; } Machine;
static unsigned logged;
static byte mode, level;
static unsigned short ticks;

__attribute__((noinline)) static void note(int a, int b) { logged = logged * 31 + a * 7 + b; }
__attribute__((noinline)) static int guard(Machine *m, int k) { return (m->count + k + logged) % 3; }

#define STATE(n, a, b, c)                                                    \
  case n:                                                                    \
    if (event == 0) note(n, a), m->count++, m->state = a;                    \
    else if (event == 1 && guard(m, b)) m->flags ^= 1u << n, m->state = b;   \
    else if (event == 2) m->bytes[m->count & 127] = n, ticks += c, m->state = c; \
    else return mode = a, level = b, m->late[n & 3] += c, -n;                \
    break;

__attribute__((noinline)) static int step(Machine *m, int event) {
  switch (m->state) {
    STATE(0, 1, 2, 3) STATE(1, 4, 5, 0) STATE(2, 6, 7, 1) STATE(3, 8, 2, 9) STATE(4, 9, 1, 3)
    STATE(5, 2, 0, 7) STATE(6, 4, 5, 2) STATE(7, 3, 9, 4) STATE(8, 5, 1, 6) STATE(9, 7, 8, 0)
  }
  return 0;
}

__attribute__((noinline)) static unsigned crc(const byte *p, int n) {
  unsigned c = 0xffff;
  while (n--) {
    c ^= *p++;
    for (int i = 0; i < 8; i++) c = c & 1 ? c >> 1 ^ 0xa001 : c >> 1;
  }
  return c;
}

__attribute__((noinline)) static unsigned parse(const byte *p, int n, int depth) {
  unsigned long long sum = 0;
  for (int at = 0; at + 2 < n; at += 2 + (p[at] & 3))
    sum = sum * 1000003 + (p[at] & 4 && depth ? parse(p + at + 1, 9, depth - 1) : crc(p + at, 2));
  return sum ^ sum >> 32;
}

int run(unsigned x) {
  Machine m = {0};
  unsigned sum = logged = mode = level = ticks = 0;
  for (int i = 0; i < 600; i++) x = x * 1103515245 + 12345, sum += step(&m, (x >> 16) % 4);
  return sum + logged + mode + level + ticks + m.flags + m.late[1] + parse(m.bytes, 128, 2);
}
