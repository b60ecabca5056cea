/* SHA-256's compression, a stream cipher, and the product of long numbers. */
#include "../support.h"
static uint32_t constants[64];
static uint32_t rotate(uint32_t x, int by) { return x >> by | x << (32 - by); }

static void compress(uint32_t *state, const uint8_t *block) {
  uint32_t w[64], v[8];
  for (int i = 0; i < 16; i++, block += 4)
    w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
  for (int i = 16; i < 64; i++)
    w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) + w[i - 7] +
           (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
  for (int i = 0; i < 8; i++) v[i] = state[i];
  for (int i = 0; i < 64; i++) {
    uint32_t first = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) +
                     ((v[4] & v[5]) ^ (~v[4] & v[6])) + constants[i] + w[i];
    uint32_t second = (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) +
                      ((v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]));
    for (int j = 7; j; j--) v[j] = v[j - 1];
    v[4] += first, v[0] = first + second;
  }
  for (int i = 0; i < 8; i++) state[i] += v[i];
}

static void encipher(uint8_t *data, int size, const uint8_t *key) {
  uint8_t box[256], i = 0, j = 0, held;
  for (int n = 0; n < 256; n++) box[n] = n;
  for (int n = 0; n < 256; n++) j += box[n] + key[n % 16], held = box[n], box[n] = box[j], box[j] = held;
  for (j = 0; size--; *data++ ^= box[(uint8_t)(box[i] + box[j])])
    j += box[++i], held = box[i], box[i] = box[j], box[j] = held;
}

__attribute__((noinline)) void times(uint32_t *out, const uint32_t *a, const uint32_t *b, int size) {
  for (int i = 0; i < 2 * size; i++) out[i] = 0;
  for (int i = 0; i < size; i++) {
    uint64_t carry = 0;
    for (int j = 0; j < size; j++) {
      carry += (uint64_t)a[i] * b[j] + out[i + j];
      out[i + j] = carry, carry >>= 32;
    }
    out[i + size] = carry;
  }
}

int main(void) {
  static uint8_t data[4096];
  static uint32_t state[8], product[128];
  for (int i = 0; i < 64; i++) constants[i] = next_random();
  for (int round = 0; round < 2; round++) encipher(data, sizeof data, (uint8_t *)constants);
  for (int at = 0; at < 4096; at += 64) compress(state, data + at);
  for (int round = 0; round < 5; round++) times(product, constants, constants, 60 + round);
  printf("%u\n", (unsigned)checksum(state[0], product, sizeof product));
}
