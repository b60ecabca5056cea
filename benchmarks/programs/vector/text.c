/* Searches that stop early, and conversions of characters. */
#include "kernel.h"

KERNEL size_t length(const uint16_t *text) { size_t n = 0; while (text[n]) n++; return n; }
KERNEL const char *find(const char *text, char wanted, size_t n) {
  for (size_t i = 0; i < n; i++)
    if (text[i] == wanted) return text + i;
  return text;
}
KERNEL int compare(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return *a - *b;
}
KERNEL void copy(char *out, const char *in) { while ((*out++ = *in++)) {} }
KERNEL int is_sorted(const int *values, int n) {
  for (int i = 1; i < n; i++)
    if (values[i - 1] > values[i]) return 0;
  return 1;
}
KERNEL size_t characters(const char *text, size_t n) {
  size_t found = 0;
  for (size_t i = 0; i < n; i++)
    if ((text[i] & 0xc0) != 0x80) found++;
  return found;
}
KERNEL int words(const char *text, int n) {
  int found = 0, was_blank = 1;
  for (int i = 0; i < n; i++) {
    int is_blank = text[i] == ' ' || text[i] == '\n' || text[i] == '\t';
    found += was_blank && !is_blank;
    was_blank = is_blank;
  }
  return found;
}
KERNEL void rot13(char *text, int n) {
  for (int i = 0; i < n; i++) {
    char c = text[i];
    if (c >= 'a' && c <= 'm') c += 13;
    else if (c >= 'n' && c <= 'z') c -= 13;
    text[i] = c;
  }
}
KERNEL void hex(char *out, const uint8_t *in, int n) {
  for (int i = 0; i < n; i++) {
    int high = in[i] >> 4, low = in[i] & 15;
    out[2 * i] = high + (high < 10 ? '0' : 'a' - 10);
    out[2 * i + 1] = low + (low < 10 ? '0' : 'a' - 10);
  }
}
KERNEL uint32_t word_sum(const uint16_t *in, int n) {
  uint32_t total = 0;
  while (n-- > 0) total += *in++;
  return total;
}
KERNEL int is_ascii(const uint8_t *text, int n) {
  int bits = 0;
  for (int i = 0; i < n; i++) bits |= text[i];
  return bits < 128;
}

int main(int count, char **arguments) {
  static char a[N], b[2 * N];
  static uint16_t wide[N];
  static int values[N];
  FILL(a, i == N - 1 ? 0 : next_random() % 6 ? 'a' + next_random() % 26 : ' '); FILL(wide, a[i]); FILL(values, i);
  memcpy(b, a, N);
  RUN(length, 10, sum += length(wide + round));
  RUN(find, 10, sum += find(a + round, 0, N - round) - a);
  RUN(compare, 10, sum += compare(a + round, b + round));
  RUN(copy, 10, copy(b, a + round));
  RUN(is_sorted, 10, sum += is_sorted(values, N - round));
  RUN(characters, 100, sum += characters(a, N - round));
  RUN(words, 100, sum += words(a, N - round));
  RUN(rot13, 101, rot13(a, N));
  SUM(b);
  RUN(hex, 100, hex(b, (uint8_t *)a, N));
  RUN(word_sum, 200, sum += word_sum(wide, N - round));
  RUN(is_ascii, 200, sum += is_ascii((uint8_t *)a, N - round));
  SUM(a), SUM(b);
  printf("%u\n", (unsigned)sum);
}
