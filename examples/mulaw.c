/* Mixes two sounds, and packs the result into the 8-bit mu-law samples of a telephone line. */
#include <stdint.h>
#include <stdio.h>

enum { SAMPLES = 500 };

static int saturate(int x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }

static uint8_t mulaw(int sample) {
  int sign = sample < 0 ? 0x80 : 0, size = sign ? -sample : sample, exponent = 7;
  size = (size > 32635 ? 32635 : size) + 132;
  for (int bit = 0x4000; exponent > 0 && !(size & bit); bit >>= 1) exponent--;
  return ~(sign | exponent << 4 | (size >> (exponent + 3) & 15));
}

__attribute__((noinline)) void pack(uint8_t *out, const int16_t *left, const int16_t *right) {
  for (int i = 0; i < SAMPLES; i++) out[i] = mulaw(saturate(left[i] + right[i] / 2));
}

int main(void) {
  static int16_t left[SAMPLES], right[SAMPLES];
  static uint8_t line[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) left[i] = (int16_t)(i * 2731) >> (i & 7), right[i] = i * 977;
  unsigned sum = 0;
  for (int round = 0; round < 20; round++) {
    left[round] = sum;
    pack(line, left, right);
    sum = sum * 31 + line[round] + line[SAMPLES - 1 - round];
  }
  printf("checksum %u\n", sum);
}
