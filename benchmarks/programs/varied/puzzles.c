/* Searches: queens, a sieve, a knapsack, a maze and a game of life. */
#include "../support.h"
enum { SIDE = 48 };

static int queens(int *columns, int row, int size) {
  if (row == size) return 1;
  int found = 0;
  for (int column = 0; column < size; column++) {
    int other = 0;
    while (other < row && columns[other] != column && abs(columns[other] - column) != row - other)
      other++;
    if (other == row) columns[row] = column, found += queens(columns, row + 1, size);
  }
  return found;
}

static int primes(void) {
  static char is_composite[20000];
  int found = 0;
  for (int n = 2; n < 20000; n++)
    if (!is_composite[n]) {
      found++;
      for (int multiple = 2 * n; multiple < 20000; multiple += n) is_composite[multiple] = 1;
    }
  return found;
}

static int knapsack(void) {
  static int best[1001];
  for (int item = 0; item < 30; item++) {
    int weight = 1 + next_random() % 90, worth = next_random() % 100;
    for (int room = 1000; room >= weight; room--)
      if (best[room - weight] + worth > best[room]) best[room] = best[room - weight] + worth;
  }
  return best[1000];
}

static int reachable(char (*walls)[SIDE]) {
  static const int across[] = {1, 0, -1, 0}, down[] = {0, 1, 0, -1};
  static short queue[SIDE * SIDE], steps[SIDE][SIDE];
  int head = 0, tail = 1;
  queue[0] = SIDE * SIDE / 2 + SIDE / 2;
  for (steps[SIDE / 2][SIDE / 2] = 1; head < tail; head++)
    for (int way = 0; way < 4; way++) {
      int y = queue[head] / SIDE, x = queue[head] % SIDE, v = y + down[way], u = x + across[way];
      if (u < 0 || u >= SIDE || v < 0 || v >= SIDE || walls[v][u] || steps[v][u]) continue;
      steps[v][u] = steps[y][x] + 1, queue[tail++] = v * SIDE + u;
    }
  return tail;
}

static void generation(char (*next)[SIDE], char (*now)[SIDE]) {
  for (int y = 1; y < SIDE - 1; y++)
    for (int x = 1; x < SIDE - 1; x++) {
      int near = -now[y][x];
      for (int v = -1; v <= 1; v++)
        for (int u = -1; u <= 1; u++) near += now[y + v][x + u];
      next[y][x] = near == 3 || (near == 2 && now[y][x]);
    }
}

int main(void) {
  static char boards[2][SIDE][SIDE];
  int columns[8];
  for (int i = 0; i < SIDE * SIDE; i++) boards[0][i / SIDE][i % SIDE] = next_random() % 3 == 0;
  for (int i = 0; i < 4; i++) generation(boards[~i & 1], boards[i & 1]);
  printf("%d %d ", queens(columns, 0, 7), primes());
  printf("%d %d\n", knapsack(), reachable(boards[0]));
}
