/* Dense and sparse linear algebra. Float sums keep their order. */
#include "kernel.h"
enum { SIDE = 41 };

KERNEL void product(float *c, const float *a, const float *b, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float total = 0;
      for (int k = 0; k < n; k++) total += a[i * n + k] * b[k * n + j];
      c[i * n + j] = total;
    }
}
KERNEL void times_vector(float *y, const float *a, const float *x, size_t rows, size_t columns) {
  for (size_t i = 0; i < rows; i++) {
    y[i] = 0;
    for (size_t j = 0; j < columns; j++) y[i] += a[i * columns + j] * x[j];
  }
}
KERNEL void transpose(float *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) out[j * n + i] = in[i * n + j];
}
KERNEL void eliminate(double a[SIDE][SIDE], int n) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      double factor = a[i][k] / a[k][k];
      for (int j = k; j < n; j++) a[i][j] -= factor * a[k][j];
    }
}
KERNEL void rotate(double *x, double *y, double c, double s, int n) {
  for (int i = 0; i < n; i++) { double t = c * x[i] + s * y[i]; y[i] = c * y[i] - s * x[i]; x[i] = t; }
}
KERNEL void scale(float *x, int step, float factor, int n) { for (int i = 0; i < n; i++) x[i * step] *= factor; }
KERNEL double inner(const double *x, const double *y, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += x[i] * y[i];
  return total;
}
KERNEL void sparse(float *restrict y, const float *values, const int *column, const int *row, const float *x, int n) {
  for (int i = 0; i < n; i++) {
    float total = 0;
    for (int k = row[i]; k < row[i + 1]; k++) total += values[k] * x[column[k]];
    y[i] = total;
  }
}
KERNEL void shortest_paths(int d[SIDE][SIDE], int n) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
}

int main(int count, char **arguments) {
  static float a[SIDE * SIDE], b[SIDE * SIDE], c[SIDE * SIDE];
  static double square[SIDE][SIDE], x[N], y[N];
  static int column[N], row[101], distances[SIDE][SIDE];
  FILL(a, i % 5); FILL(b, i % 3); FILL(x, i % 9); FILL(y, i % 4); FILL(column, next_random() % N); FILL(row, i * i / 10);
  for (int i = 0; i < SIDE * SIDE; i++) square[i / SIDE][i % SIDE] = i % (SIDE + 1) ? i % 3 : 500, distances[i / SIDE][i % SIDE] = next_random() % 99;
  RUN(product, 1, product(c, a, b, SIDE));
  SUM(c);
  RUN(times_vector, 20, times_vector(c, a, b, SIDE, SIDE));
  RUN(transpose, 30, transpose(b, a, SIDE));
  RUN(eliminate, 3, eliminate(square, SIDE));
  RUN(rotate, 30, rotate(x, y, 0.6, 0.8, N));
  RUN(scale, 100, scale(a, 1 + round % 8 / 7, -1, 800));
  RUN(inner, 20, sum += (int)inner(x, y, N - round));
  RUN(sparse, 20, sparse(c, a, column, row, b, 100));
  RUN(shortest_paths, 1, shortest_paths(distances, SIDE));
  SUM(a), SUM(b), SUM(c), SUM(square), SUM(x), SUM(distances);
  printf("%u\n", (unsigned)sum);
}
