/* Statements that depend on each other, in the manner of TSVC. */
#include "kernel.h"
float a[N], b[N], c[N], d[N], e[N], aa[45][45], bb[45][45];
int where[N];

KERNEL void reorder(void) { for (int i = 0; i < N - 1; i++) a[i] *= c[i], b[i] += a[i + 1] * d[i]; }
KERNEL void swap_statements(void) { for (int i = 1; i < N - 1; i++) a[i] = b[i - 1] + c[i], b[i] = a[i + 1] * d[i]; }
KERNEL void odd(void) { for (int i = 1; i < N; i += 2) a[i] = a[i - 1] + b[i]; }
KERNEL void far(void) { for (int i = 20; i < N; i++) b[i] = b[i - 20] * 0.5f + a[i]; }
KERNEL void arms(void) {
  for (int i = 0; i < N; i++)
    if (d[i] < 0) a[i] += b[i] * c[i];
    else if (d[i] == 0) a[i] += b[i] * b[i];
    else a[i] -= c[i] * c[i];
}
KERNEL void previous(void) {
  float last = 0;
  for (int i = 0; i < N; i++) { float x = b[i] * c[i]; a[i] = x + last; last = x; }
}
KERNEL void columns(void) {
  for (int i = 0; i < 45; i++)
    for (int j = 1; j < 45; j++) aa[j][i] = aa[j - 1][i] * 0.5f + bb[j][i];
}
KERNEL void index_weight(void) { for (int i = 0; i < N; i++) a[i] = b[i] * (i + 1); }
KERNEL void scatter(void) { for (int i = 0; i < N; i++) e[where[i]] = b[i] + c[i] * d[i]; }
KERNEL int pack(void) {
  int j = 0;
  for (int i = 0; i < N; i++)
    if (d[i] > 0) e[j++] = b[i];
  return j;
}

int main(int count, char **arguments) {
  FILL(a, i % 5); FILL(b, i % 7); FILL(c, 1 - (float)(i % 3)); FILL(d, ((int)(next_random() % 3) - 1) * 0.25f);
  FILL(where, i * 7 % N);
  for (int i = 0; i < 45 * 45; i++) bb[i / 45][i % 45] = i % 4;
  RUN(reorder, 100, reorder());
  RUN(swap_statements, 100, swap_statements());
  RUN(odd, 100, odd());
  RUN(far, 100, far());
  RUN(arms, 100, arms());
  RUN(previous, 100, previous());
  RUN(columns, 20, columns());
  RUN(index_weight, 100, index_weight());
  RUN(scatter, 50, scatter());
  RUN(pack, 20, sum += pack());
  SUM(a), SUM(b), SUM(e), SUM(aa);
  printf("%u\n", (unsigned)sum);
}
