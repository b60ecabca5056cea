// The first loop can run many trips at once. The second cannot, and a remark says why.
#include <stddef.h>
#include <stdint.h>

void brighten(uint8_t *pixels, size_t count, uint8_t by) {
  for (size_t i = 0; i < count; i++) {
    int sum = pixels[i] + by;
    pixels[i] = sum > 255 ? 255 : sum;
  }
}

void running_sum(int *totals, size_t count) {
  for (size_t i = 1; i < count; i++)
    totals[i] += totals[i - 1];
}
