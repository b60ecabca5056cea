/* Layers of small neural networks, mostly on bytes. */
#include "kernel.h"

KERNEL int offset_dot(const uint8_t *a, const int8_t *b, int zero, int n) {
  int total = 0;
  for (int i = 0; i < n; i++) total += (a[i] - zero) * b[i];
  return total;
}
KERNEL void requantise(int8_t *out, const int *in, int factor, int shift, int n) {
  for (int i = 0; i < n; i++) {
    int x = (int)((int64_t)in[i] * factor >> 32) >> shift;
    out[i] = x < -128 ? -128 : x > 127 ? 127 : x;
  }
}
KERNEL void dequantise(float *out, const uint8_t *in, float scale, int n) { for (int i = 0; i < n; i++) out[i] = (in[i] - 128) * scale; }
KERNEL void relu(int8_t *values, int n) { for (int i = 0; i < n; i++) if (values[i] < 0) values[i] = 0; }
KERNEL int best(const float *scores, int n) {
  int where = 0;
  float most = scores[0];
  for (int i = 1; i < n; i++)
    if (scores[i] > most) most = scores[i], where = i;
  return where;
}
KERNEL void convolve(int *out, const int8_t *in, const int8_t *weights, int width, int height) {
  for (int y = 0; y < height - 2; y++)
    for (int x = 0; x < width - 2; x++) {
      int total = 0;
      for (int v = 0; v < 3; v++)
        for (int u = 0; u < 3; u++) total += in[(y + v) * width + x + u] * weights[3 * v + u];
      out[y * width + x] = total;
    }
}
KERNEL void pool(int8_t *out, const int8_t *top, const int8_t *bottom, int n) {
  for (int i = 0; i < n; i++) {
    int a = top[2 * i] > top[2 * i + 1] ? top[2 * i] : top[2 * i + 1];
    int b = bottom[2 * i] > bottom[2 * i + 1] ? bottom[2 * i] : bottom[2 * i + 1];
    out[i] = a > b ? a : b;
  }
}
KERNEL void normalise(float *values, const float *mean, const float *spread, int rows, int channels) {
  for (int row = 0; row < rows; row++)
    for (int c = 0; c < channels; c++) values[row * channels + c] = (values[row * channels + c] - mean[c]) * spread[c];
}
KERNEL void nibbles(int8_t *restrict out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++) out[2 * i] = (in[i] & 15) - 8, out[2 * i + 1] = (in[i] >> 4) - 8;
}
KERNEL void sigmoid(float *values, int n) {
  for (int i = 0; i < n; i++) {
    float x = values[i] > 4 ? 4 : values[i] < -4 ? -4 : values[i];
    values[i] = 0.5f + x * (0.25f + x * x * (-0.0166f + x * x * 0.00056f));
  }
}

int main(int count, char **arguments) {
  static int8_t a[N], b[N];
  static uint8_t u[N];
  static int wide[N];
  static float values[N], mean[24], spread[24];
  FILL(a, next_random()); FILL(u, next_random()); FILL(wide, next_random() >> 12); FILL(values, next_random() % 999);
  FILL(mean, i); FILL(spread, 0.5f);
  RUN(offset_dot, 100, sum += offset_dot(u, a, round, N));
  RUN(requantise, 100, requantise(b, wide, 1 << 26, 7, N));
  RUN(best, 20, sum += best(values, N - round));
  RUN(dequantise, 100, dequantise(values, u, 0.1f, N));
  RUN(relu, 300, relu(b, N));
  RUN(convolve, 30, convolve(wide, a, b, 30, 30));
  SUM(b);
  RUN(pool, 200, pool(b, a, a + 500, 250));
  RUN(normalise, 50, normalise(values, mean, spread, 40, 24));
  RUN(nibbles, 200, nibbles(a, u, N / 2));
  RUN(sigmoid, 50, sigmoid(values, N));
  SUM(a), SUM(b), SUM(wide), SUM(values);
  printf("%u\n", (unsigned)sum);
}
