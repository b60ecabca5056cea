/* Stopped at the marked line, a debugger must show these values. */
typedef struct point { int x; double y; unsigned flag : 3, mode : 5; struct point *next; } Point;
enum colour { RED, GREEN = -2 };
union either { short number; char letters[2]; };
long table[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const char *volatile greeting = "hello";
volatile int sink;

static inline __attribute__((always_inline)) void note(int value) {
  sink = value; /* STOP */
}

__attribute__((noinline)) int inner(Point *point, enum colour colour, int (*again)(int)) {
  static int calls = 41;
  union either either = {0x4241};
  char far[5000] = "far";
  calls++;
  for (int index = 7; index < 8; index++)
    note(index + far[sink] + either.number + *greeting);
  return point->x + colour + !again;
}

__attribute__((noinline)) int outer(int depth) {
  Point point = {depth, 1.5, 5, 17, 0};
  return inner(&point, GREEN, outer) + sink;
}

int main(void) { return outer(3) & 0; }
