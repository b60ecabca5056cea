/* Bytes and branches: a tokeniser, a pattern matcher, a search and run lengths. */
#include "../support.h"
enum { LENGTH = 12000 };
typedef struct { const char *at; int line; uint32_t value; } Scanner;

static int is_digit(int c) { return c >= '0' && c <= '9'; }
static int is_letter(int c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

static int next_token(Scanner *scanner) {
  while (*scanner->at == ' ' || *scanner->at == '\n') scanner->line += *scanner->at++ == '\n';
  scanner->value = 0;
  if (is_digit(*scanner->at)) {
    while (is_digit(*scanner->at)) scanner->value = scanner->value * 10 + *scanner->at++ - '0';
    return '0';
  }
  if (is_letter(*scanner->at)) {
    while (is_letter(*scanner->at) || is_digit(*scanner->at))
      scanner->value = scanner->value * 33 ^ *scanner->at++;
    return 'a';
  }
  return *scanner->at ? *scanner->at++ : 0;
}

static int matches(const char *pattern, const char *text) {
  if (!*pattern) return 1;
  if (pattern[1] == '*') {
    do
      if (matches(pattern + 2, text)) return 1;
    while (*text && (*text++ == *pattern || *pattern == '.'));
    return 0;
  }
  return *text && (*pattern == '.' || *pattern == *text) && matches(pattern + 1, text + 1);
}

static int occurrences(const char *text, int length, const char *word, int size) {
  unsigned char skip[256];
  for (int i = 0; i < 256; i++) skip[i] = size;
  for (int i = 0; i < size - 1; i++) skip[(unsigned char)word[i]] = size - 1 - i;
  int found = 0;
  for (int at = 0; at + size <= length; at += skip[(unsigned char)text[at + size - 1]]) {
    int i = size;
    while (i && text[at + i - 1] == word[i - 1]) i--;
    found += !i;
  }
  return found;
}

static int run_lengths(char *out, const char *in, int length) {
  int size = 0;
  for (int i = 0, run; i < length; i += run) {
    for (run = 1; i + run < length && in[i + run] == in[i] && run < 255;) run++;
    out[size++] = run, out[size++] = in[i];
  }
  return size;
}

int main(void) {
  static char text[LENGTH + 1], packed[2 * LENGTH];
  for (int i = 0; i < LENGTH; i++) text[i] = "aaabbcdeex 0123 \n+(;"[next_random() % 20];
  Scanner scanner = {text};
  uint32_t sum = 0;
  for (int kind; (kind = next_token(&scanner));) sum = sum * 7 + kind + scanner.value;
  for (int i = 0; i < LENGTH; i++) sum += matches("a*b.c*e", text + i);
  sum += occurrences(text, LENGTH, "abbc", 4) + occurrences(text, LENGTH, "e 012", 5);
  printf("%u %d %d\n", (unsigned)sum, scanner.line, run_lengths(packed, text, LENGTH));
}
