/* Blending, filters and tables on bytes. */
#include "kernel.h"
enum { WIDTH = 75, HEIGHT = 20 };
typedef struct { uint8_t r, g, b, a; } Pixel;

KERNEL void blend(uint8_t *out, const uint8_t *in, const uint8_t *alpha, int n) {
  for (int i = 0; i < n; i++) out[i] = (in[i] * alpha[i] + out[i] * (255 - alpha[i])) / 255;
}
KERNEL void premultiply(Pixel *p, int n) {
  for (int i = 0; i < n; i++) p[i].r = p[i].r * p[i].a >> 8, p[i].g = p[i].g * p[i].a >> 8, p[i].b = p[i].b * p[i].a >> 8;
}
KERNEL void threshold(uint8_t *out, const uint8_t *in, uint8_t level, size_t n) { for (size_t i = 0; i < n; i++) out[i] = in[i] > level ? 255 : 0; }
KERNEL void sobel(uint8_t *out, const uint8_t *in, int width, int height) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < width - 1; x++) {
      const uint8_t *p = in + y * width + x;
      int across = p[1 - width] + 2 * p[1] + p[width + 1] - p[-1 - width] - 2 * p[-1] - p[width - 1];
      int down = p[width - 1] + 2 * p[width] + p[width + 1] - p[-1 - width] - 2 * p[-width] - p[1 - width];
      int edge = abs(across) + abs(down);
      out[y * width + x] = edge > 255 ? 255 : edge;
    }
}
KERNEL void shrink(uint8_t *out, const uint8_t *in, unsigned width, unsigned height) {
  for (unsigned y = 0; y < height / 2; y++)
    for (unsigned x = 0; x < width / 2; x++) {
      unsigned at = 2 * y * width + 2 * x;
      out[y * (width / 2) + x] = (in[at] + in[at + 1] + in[at + width] + in[at + width + 1] + 2) >> 2;
    }
}
KERNEL void curve(uint8_t *out, const uint8_t *in, const uint8_t *table, int n) { for (int i = 0; i < n; i++) out[i] = table[in[i]]; }
KERNEL void pack565(uint16_t *out, const Pixel *p, int n) { for (int i = 0; i < n; i++) out[i] = p[i].r >> 3 << 11 | p[i].g >> 2 << 5 | p[i].b >> 3; }
KERNEL unsigned block_difference(const uint8_t *a, const uint8_t *b, int stride) {
  unsigned total = 0;
  for (int y = 0; y < 16; y++, a += stride, b += stride)
    for (int x = 0; x < 16; x++) total += abs(a[x] - b[x]);
  return total;
}
static inline uint8_t clip(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }
KERNEL void to_rgb(uint8_t *out, const uint8_t *y, const uint8_t *u, const uint8_t *v, int n) {
  for (int i = 0; i < n; i++) {
    int c = 298 * (y[i] - 16) + 128, d = u[i] - 128, e = v[i] - 128;
    out[3 * i] = clip((c + 409 * e) >> 8);
    out[3 * i + 1] = clip((c - 100 * d - 208 * e) >> 8);
    out[3 * i + 2] = clip((c + 516 * d) >> 8);
  }
}

int main(int count, char **arguments) {
  static uint8_t a[WIDTH * HEIGHT], b[WIDTH * HEIGHT], c[WIDTH * HEIGHT], table[256];
  static Pixel pixels[500];
  static uint16_t packed[500];
  FILL(a, next_random()); FILL(b, next_random()); FILL(table, 255 - i);
  memcpy(pixels, a, sizeof a);
  RUN(blend, 100, blend(c, a, b, N));
  RUN(pack565, 100, pack565(packed, pixels, 500));
  RUN(premultiply, 30, premultiply(pixels, 500));
  SUM(c);
  RUN(threshold, 300, threshold(c, a, round, N));
  RUN(sobel, 30, sobel(c, a, WIDTH, HEIGHT));
  RUN(shrink, 50, shrink(c, b, WIDTH, HEIGHT));
  SUM(c);
  RUN(curve, 20, curve(c, a, table, N));
  RUN(block_difference, 300, sum += block_difference(a + round % 50, b, WIDTH));
  RUN(to_rgb, 50, to_rgb(c, a, b, a + 500, 400));
  SUM(c), SUM(pixels), SUM(packed);
  printf("%u\n", (unsigned)sum);
}
