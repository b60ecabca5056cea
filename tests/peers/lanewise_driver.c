/* Runs each program of lanewise_programs.py both ways, and prints the numbers of those that differ. */
typedef unsigned long long u64;
typedef void function(void *out, int length, int lane);
extern const struct { function *vector, *scalar; int count, scalable, type; } programs[];

enum { ROW = 1024, POOL = 3 * ROW };
u64 i8s[POOL], i16s[POOL], i32s[POOL], i64s[POOL], halfs[POOL], bfloats[POOL], floats[POOL], doubles[POOL];
static void *const pools[] = {i8s, i16s, i32s, i64s, halfs, bfloats, floats, doubles};
static const int sizes[] = {1, 2, 4, 8, 2, 2, 4, 8}, fractions[] = {0, 0, 0, 0, 10, 7, 23, 52};
static u64 ours[ROW], theirs[ROW], state = 1;

static u64 noise(void) { return state ^= state << 13, state ^= state >> 7, state ^= state << 17; }

static u64 get(void *from, int type, int lane) {
  u64 value = 0;
  for (int i = sizes[type]; i--;) value = value << 8 | ((unsigned char *)from)[lane * sizes[type] + i];
  return value;
}

static void put(void *to, int type, int lane, u64 value) {
  for (int i = 0; i < sizes[type]; i++) ((char *)to)[lane * sizes[type] + i] = value >> 8 * i;
}

static u64 sample(int type) {
  u64 sign = 1ull << (8 * sizes[type] - 1), unit = 1ull << fractions[type], any = noise();
  int way = noise() >> 20 & 15;
  if (!fractions[type]) return way < 3 ? (any & 7) - 3 : way < 6 ? sign + (any & 3) - 2 : any;
  u64 infinity = sign - unit, one = infinity >> 1 & -unit, fraction = any & (unit - 1);
  u64 special[] = {0, infinity, infinity + unit / 2, fraction, any & (sign / 2 - 1), infinity - 1};
  u64 plain = one + unit * ((any >> 56 & 15) - 2) + (way & 1 ? fraction : fraction & -(unit / 8));
  return (noise() & sign) | (way < 6 && noise() & 256 ? special[way] : plain);
}

static int is_nan(u64 value, int type) {
  u64 sign = 1ull << (8 * sizes[type] - 1);
  return fractions[type] && (value & ~sign) > sign - (1ull << fractions[type]);
}

static void system_call(long number, long a, const void *b, long c) {
  register long a0 asm("a0") = a, a1 asm("a1") = (long)b, a2 asm("a2") = c, a7 asm("a7") = number;
  asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

static int agrees(int index, int length, int lanes) {
  int type = programs[index].type, start = noise() & (ROW - 1);
  for (int i = 0; i <= lanes; i++) {
    put(ours, type, i, get(pools[type], type, start + i));
    put(theirs, type, i, get(pools[type], type, start + i));
  }
  programs[index].vector(ours, length, 0);
  for (int i = 0; i < lanes; i++) programs[index].scalar(theirs, length, i);
  for (int i = 0; i <= lanes; i++) {
    u64 a = get(ours, type, i), b = get(theirs, type, i);
    if (a != b && !(is_nan(a, type) && is_nan(b, type))) return 0;
  }
  return 1;
}

void _start(void) {
  unsigned long bytes;
  asm("csrr %0, 0xc22" : "=r"(bytes));
  for (int type = 0; type < 8; type++)
    for (int i = 0; i < POOL; i++) put(pools[type], type, i, sample(type));
  for (int index = 0; programs[index].vector; index++) {
    int lanes = programs[index].count * (programs[index].scalable ? bytes / 8 : 1);
    int some = (unsigned)noise() % lanes;
    if (agrees(index, lanes, lanes) && agrees(index, some, lanes) && agrees(index, 0, lanes)) continue;
    char text[] = {48 + index / 1000, 48 + index / 100 % 10, 48 + index / 10 % 10, 48 + index % 10, 10};
    system_call(64, 1, text, sizeof text);
  }
  system_call(93, 0, 0, 0);
}

/* What libgcc lacks. A bfloat travels in a float register, below ones. */
float __truncsfbf2(float value) {
  union { float real; unsigned bits; } both = {value};
  unsigned nearest = value != value ? 0x7fc0 : (both.bits + 0x7fff + (both.bits >> 16 & 1)) >> 16;
  both.bits = 0xffff0000 | nearest;
  return both.real;
}
_Float16 __floatdihf(long long value) { volatile float wide = value; return wide; }
_Float16 __floatundihf(u64 value) { volatile float wide = value; return wide; }
long long __fixhfdi(_Float16 value) { volatile float wide = value; return wide; }
u64 __fixunshfdi(_Float16 value) { volatile float wide = value; return wide; }
