/* The sum of absolute differences, which video encoders use to compare two blocks of pixels. */
#include <stdio.h>

enum { SIZE = 4096 };

__attribute__((noinline)) int distance(const int *first, const int *second, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += first[i] > second[i] ? first[i] - second[i] : second[i] - first[i];
  return sum;
}

int main(void) {
  static int first[SIZE], second[SIZE];
  for (int i = 0; i < SIZE; i++) {
    first[i] = i * 7 & 255;
    second[i] = i * 13 & 255;
  }
  printf("%d\n", distance(first, second, SIZE));
  return 0;
}
