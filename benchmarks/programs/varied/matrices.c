/* Integer kernels over arrays: a product, a filter, a transform and a table of distances. */
#include "../support.h"
enum { SIZE = 32, SAMPLES = 1024 };

__attribute__((noinline)) void product(int *out, const int *left, const int *right, int size) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++) {
      int sum = 0;
      for (int k = 0; k < size; k++) sum += left[i * size + k] * right[k * size + j];
      out[i * size + j] = sum;
    }
}

__attribute__((noinline)) void filter(short *out, const short *in, const short *taps, int count) {
  for (int i = 0; i + count <= SAMPLES; i++) {
    int sum = 0;
    for (int k = 0; k < count; k++) sum += in[i + k] * taps[k];
    sum >>= 12;
    out[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
  }
}

static void transform(int *block) {
  for (int span = 1; span < 64; span *= 2)
    for (int i = 0; i < 64; i += 2 * span)
      for (int j = i; j < i + span; j++) {
        int low = block[j], high = block[j + span];
        block[j] = (low + high) >> 1, block[j + span] = (low - high) >> 1;
      }
}

static void shortest(int (*distance)[SIZE]) {
  for (int k = 0; k < SIZE; k++)
    for (int i = 0; i < SIZE; i++)
      for (int j = 0; j < SIZE; j++)
        if (distance[i][k] + distance[k][j] < distance[i][j])
          distance[i][j] = distance[i][k] + distance[k][j];
}

int main(void) {
  static int left[SIZE][SIZE], right[SIZE * SIZE], out[SIZE * SIZE];
  static short in[SAMPLES], taps[24], filtered[SAMPLES];
  for (int i = 0; i < SIZE * SIZE; i++)
    left[i / SIZE][i % SIZE] = next_random() % 100, right[i] = next_random() % 100;
  for (int i = 0; i < SAMPLES; i++) in[i] = next_random();
  for (int i = 0; i < 24; i++) taps[i] = next_random() % 999;
  product(out, (int *)left, right, SIZE);
  filter(filtered, in, taps, 24);
  for (int i = 0; i < SIZE * SIZE; i += 64) transform(out + i);
  shortest(left);
  printf("%u\n", (unsigned)checksum(checksum(checksum(0, out, 999), filtered, 999), left, 999));
}
