/* Planets under gravity, and a linear system: double-precision arithmetic. */
#include "../support.h"
typedef struct { double at[3], speed[3], mass; } Body;
enum { BODIES = 6, SIZE = 24 };

static double root(double value) {
  double guess = value;
  for (int i = 0; i < 3; i++) guess = 0.5 * (guess + value / guess);
  return guess;
}

static void advance(Body *bodies, int count, double step) {
  for (int i = 0; i < count; i++)
    for (int j = i + 1; j < count; j++) {
      double apart[3], squared = 0.01;
      for (int k = 0; k < 3; k++) apart[k] = bodies[i].at[k] - bodies[j].at[k];
      for (int k = 0; k < 3; k++) squared += apart[k] * apart[k];
      double pull = step / (squared * root(squared));
      for (int k = 0; k < 3; k++) {
        bodies[i].speed[k] -= apart[k] * bodies[j].mass * pull;
        bodies[j].speed[k] += apart[k] * bodies[i].mass * pull;
      }
    }
  for (int i = 0; i < count; i++)
    for (int k = 0; k < 3; k++) bodies[i].at[k] += step * bodies[i].speed[k];
}

__attribute__((noinline)) void solve(double (*rows)[SIZE + 1], int size) {
  for (int pivot = 0; pivot < size; pivot++)
    for (int row = 0; row < size; row++) {
      if (row == pivot) continue;
      double factor = rows[row][pivot] / rows[pivot][pivot];
      for (int column = pivot; column <= size; column++)
        rows[row][column] -= factor * rows[pivot][column];
    }
}

int main(void) {
  static Body bodies[BODIES];
  static double rows[SIZE][SIZE + 1];
  for (int i = 0; i < BODIES; i++)
    bodies[i] = (Body){{i, next_random() % 7, next_random() % 5}, {0}, 1 + i};
  for (int i = 0; i < 60; i++) advance(bodies, BODIES, 0.01);
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j <= SIZE; j++) rows[i][j] = next_random() % 16 + 400 * (i == j);
  solve(rows, SIZE);
  printf("%d %d\n", (int)(bodies[0].at[0] * 1e6), (int)(rows[2][SIZE] * 1e6));
}
