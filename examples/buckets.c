/* Remainders that a pass can make cheaper, where it knows the sign. */
#include <stdint.h>
#include <string.h>

enum { BUCKETS = 8 };

/* The guard proves that the key is not negative. */
int bucket_of(int key) {
  if (key < 0)
    return 0;
  return key % BUCKETS;
}

/* Nothing proves it here, so the remainder stays. */
int offset_of(int key) { return key % BUCKETS; }

int fullest(const uint8_t *keys, int count) {
  int sizes[BUCKETS];
  memset(sizes, 0, sizeof sizes);
  for (int i = 0; i < count; i++) {
    int key = keys[i];
    sizes[key % BUCKETS]++;
  }
  int best = 0;
  for (int i = 1; i < BUCKETS; i++) {
    if (sizes[i] > sizes[best])
      best = i;
  }
  return best;
}
