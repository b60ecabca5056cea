/* Filters, mixing and levels. */
#include "kernel.h"

KERNEL void fir(float *out, const float *in, const float *taps, int n, int order) {
  for (int i = 0; i < n; i++) {
    float total = 0;
    for (int t = 0; t < order; t++) total += in[i + t] * taps[t];
    out[i] = total;
  }
}
KERNEL void saturate(short *out, const short *a, const short *b, int n) {
  for (int i = 0; i < n; i++) {
    int total = a[i] + b[i];
    out[i] = total > 32767 ? 32767 : total < -32768 ? -32768 : total;
  }
}
KERNEL void gain(short *samples, short factor, size_t n) { while (n--) *samples = *samples * factor >> 15, samples++; }
KERNEL void mono(short *out, const short *stereo, int n) { for (int i = 0; i < n; i++) out[i] = (stereo[2 * i] + stereo[2 * i + 1]) / 2; }
KERNEL float peak(const float *in, int n) {
  float most = 0;
  for (int i = 0; i < n; i++)
    if (__builtin_fabsf(in[i]) > most) most = __builtin_fabsf(in[i]);
  return most;
}
KERNEL int64_t energy(const short *in, int n) {
  int64_t total = 0;
  for (int i = 0; i < n; i++) total += in[i] * in[i];
  return total;
}
KERNEL int crossings(const short *in, int n) {
  int found = 0;
  for (int i = 1; i < n; i++) found += (in[i] < 0) != (in[i - 1] < 0);
  return found;
}
KERNEL void to_samples(short *out, const float *in, int n) {
  for (int i = 0; i < n; i++) {
    float x = in[i] * 300;
    out[i] = x > 32767 ? 32767 : x < -32768 ? -32768 : x;
  }
}
KERNEL void backwards(float *restrict out, const float *in, int n) { for (int i = 0; i < n; i++) out[i] = in[n - 1 - i]; }
KERNEL void decimate(float *out, const float *in, int n) { for (int i = 0; i < n; i++) out[i] = in[2 * i]; }

int main(int count, char **arguments) {
  static float in[N + 24], out[N], taps[24];
  static short a[N], b[N], c[N];
  FILL(in, (int)(next_random() % 256) - 128); FILL(taps, i % 5); FILL(a, next_random()); FILL(b, next_random());
  RUN(fir, 2, fir(out, in, taps, N, 24));
  RUN(saturate, 100, saturate(c, a, b, N));
  RUN(gain, 100, gain(a, 32700, N));
  RUN(mono, 100, mono(b, c, N / 2));
  RUN(peak, 20, sum += peak(in, N - round));
  RUN(energy, 100, sum += energy(a, N - round));
  RUN(crossings, 100, sum += crossings(a, N - round));
  RUN(to_samples, 100, to_samples(c, in, N));
  SUM(out);
  RUN(backwards, 100, backwards(out, in, N));
  RUN(decimate, 100, decimate(out, in, N / 2));
  SUM(out), SUM(a), SUM(b), SUM(c);
  printf("%u\n", (unsigned)sum);
}
