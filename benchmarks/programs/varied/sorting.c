/* Sorts records through comparison functions, as a generic library does. */
#include "../support.h"
typedef int Compare(const void *, const void *);
typedef struct { uint32_t key; uint16_t group, rank; } Record;
enum { COUNT = 1500 };

static void swap(char *a, char *b, size_t size) {
  while (size--) { char held = *a; *a++ = *b; *b++ = held; }
}

static void quicksort(char *base, size_t count, size_t size, Compare *compare) {
  while (count > 8) {
    swap(base, base + count / 2 * size, size);
    size_t last = 0;
    for (size_t i = 1; i < count; i++)
      if (compare(base + i * size, base) < 0) swap(base + ++last * size, base + i * size, size);
    swap(base, base + last * size, size);
    quicksort(base, last, size, compare);
    base += (last + 1) * size;
    count -= last + 1;
  }
  for (size_t i = 1; i < count; i++)
    for (char *at = base + i * size; at > base && compare(at - size, at) > 0; at -= size)
      swap(at - size, at, size);
}

static void sift(uint32_t *heap, size_t root, size_t count, Compare *compare) {
  for (size_t child; (child = 2 * root + 1) < count; root = child) {
    if (child + 1 < count && compare(heap + child, heap + child + 1) < 0) child++;
    if (compare(heap + root, heap + child) >= 0) return;
    swap((char *)(heap + root), (char *)(heap + child), sizeof *heap);
  }
}

static void heapsort(uint32_t *heap, size_t count, Compare *compare) {
  for (size_t i = count / 2; i--;) sift(heap, i, count, compare);
  while (--count) {
    swap((char *)heap, (char *)(heap + count), sizeof *heap);
    sift(heap, 0, count, compare);
  }
}

static void mergesort(uint32_t *items, uint32_t *spare, size_t count, Compare *compare) {
  if (count < 2) return;
  size_t half = count / 2, left = 0, right = half, out = 0;
  mergesort(items, spare, half, compare);
  mergesort(items + half, spare, count - half, compare);
  while (left < half && right < count)
    spare[out++] = compare(items + left, items + right) <= 0 ? items[left++] : items[right++];
  while (left < half) spare[out++] = items[left++];
  for (size_t i = 0; i < out; i++) items[i] = spare[i];
}

static int by_key(const void *a, const void *b) {
  uint32_t x = ((const Record *)a)->key, y = ((const Record *)b)->key;
  return (x > y) - (x < y);
}

static int by_group(const void *a, const void *b) {
  const Record *x = a, *y = b;
  return x->group != y->group ? x->group - y->group : x->rank - y->rank;
}

static int ascending(const void *a, const void *b) {
  uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
  return x < y ? -1 : x > y;
}

int main(void) {
  static Record records[COUNT];
  static uint32_t numbers[COUNT], spare[COUNT];
  for (int i = 0; i < COUNT; i++) records[i] = (Record){next_random(), next_random() % 50, i};
  quicksort((char *)records, COUNT, sizeof *records, by_key);
  uint32_t sum = checksum(0, records, 400);
  quicksort((char *)records, COUNT, sizeof *records, by_group);
  sum = checksum(sum, records, 400);
  for (int i = 0; i < COUNT; i++) numbers[i] = next_random();
  heapsort(numbers, COUNT, ascending);
  sum = checksum(sum, numbers, 400);
  for (int i = 0; i < COUNT; i++) numbers[i] = next_random();
  mergesort(numbers, spare, COUNT, ascending);
  printf("%u\n", (unsigned)checksum(sum, numbers, 400));
}
