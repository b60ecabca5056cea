/* Two hundred lines of ordinary C, on which explain_time.py times `imugi explain`. */
#include <stddef.h>
#include <stdint.h>

#define SLOTS 256
#define SIDE 16

struct entry {
  const char *key;
  int count;
};

struct table {
  struct entry slots[SLOTS];
  int used;
};

struct node {
  struct node *left, *right;
  int key;
};

static uint32_t hash(const char *text) {
  uint32_t value = 2166136261u;
  while (*text)
    value = (value ^ (unsigned char)*text++) * 16777619u;
  return value;
}

static int same(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}

int count_word(struct table *table, const char *word) {
  for (uint32_t at = hash(word);; at++) {
    struct entry *entry = &table->slots[at % SLOTS];
    if (!entry->key) {
      if (table->used == SLOTS - 1)
        return -1;
      table->used++;
      entry->key = word;
    }
    if (same(entry->key, word))
      return ++entry->count;
  }
}

static void swap(int *a, int *b) {
  int kept = *a;
  *a = *b;
  *b = kept;
}

static void sift(int *items, size_t root, size_t end) {
  for (size_t child; (child = 2 * root + 1) < end; root = child) {
    if (child + 1 < end && items[child] < items[child + 1])
      child++;
    if (items[root] >= items[child])
      return;
    swap(&items[root], &items[child]);
  }
}

void heap_sort(int *items, size_t count) {
  for (size_t root = count / 2; root-- > 0;)
    sift(items, root, count);
  while (count > 1) {
    swap(&items[0], &items[--count]);
    sift(items, 0, count);
  }
}

long search(const int *items, size_t count, int wanted) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (items[middle] == wanted)
      return (long)middle;
    if (items[middle] < wanted)
      low = middle + 1;
    else
      high = middle;
  }
  return -1;
}

void multiply(double out[SIDE][SIDE], double a[SIDE][SIDE], double b[SIDE][SIDE]) {
  for (int row = 0; row < SIDE; row++)
    for (int column = 0; column < SIDE; column++) {
      double sum = 0;
      for (int k = 0; k < SIDE; k++)
        sum += a[row][k] * b[k][column];
      out[row][column] = sum;
    }
}

struct node *insert(struct node *tree, struct node *leaf) {
  if (!tree)
    return leaf;
  if (leaf->key < tree->key)
    tree->left = insert(tree->left, leaf);
  else
    tree->right = insert(tree->right, leaf);
  return tree;
}

int height(const struct node *tree) {
  if (!tree)
    return 0;
  int left = height(tree->left), right = height(tree->right);
  return 1 + (left > right ? left : right);
}

size_t encode_utf8(uint32_t code, unsigned char *out) {
  if (code < 0x80) {
    out[0] = code;
    return 1;
  }
  size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (size_t at = length - 1; at > 0; at--) {
    out[at] = 0x80 | (code & 0x3f);
    code >>= 6;
  }
  out[0] = (0xf00 >> length) | code;
  return length;
}

char *format(long number, char *end) {
  unsigned long rest = number < 0 ? -(unsigned long)number : (unsigned long)number;
  *--end = 0;
  do
    *--end = '0' + rest % 10;
  while (rest /= 10);
  if (number < 0)
    *--end = '-';
  return end;
}

int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int row[64];
  if (b_length < 0 || b_length >= 64)
    return -1;
  for (int j = 0; j <= b_length; j++)
    row[j] = j;
  for (int i = 1; i <= a_length; i++) {
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= b_length; j++) {
      int best = diagonal + (a[i - 1] != b[j - 1]);
      diagonal = row[j];
      if (row[j] + 1 < best)
        best = row[j] + 1;
      if (row[j - 1] + 1 < best)
        best = row[j - 1] + 1;
      row[j] = best;
    }
  }
  return row[b_length];
}

/* Digits, and operators after their operands. */
int evaluate(const char *program, long *result) {
  long stack[32];
  int depth = 0;
  for (; *program; program++) {
    if (*program >= '0' && *program <= '9') {
      if (depth == 32)
        return 0;
      stack[depth++] = *program - '0';
      continue;
    }
    if (depth < 2)
      return 0;
    long right = stack[--depth], *left = &stack[depth - 1];
    switch (*program) {
    case '+':
      *left += right;
      break;
    case '-':
      *left -= right;
      break;
    case '*':
      *left *= right;
      break;
    case '/':
      if (!right)
        return 0;
      *left /= right;
      break;
    default:
      return 0;
    }
  }
  if (depth != 1)
    return 0;
  *result = stack[0];
  return 1;
}
