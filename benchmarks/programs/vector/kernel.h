/* Kernels that cannot see their callers, on lengths that are no multiple of a vector.

   With an argument, a program runs only the kernel of that name. */
#include "../support.h"
#pragma STDC FP_CONTRACT OFF
#define KERNEL __attribute__((noinline, weak))
#define FILL(array, value) for (size_t i = 0; i < sizeof array / sizeof *array; i++) array[i] = (value)
#define SUM(array) (sum = checksum(sum, array, sizeof array))
#define RUN(kernel, rounds, ...)                        \
  if (count < 2 || !strcmp(arguments[1], #kernel))      \
    for (int round = 0; round < rounds; round++) __VA_ARGS__
enum { N = 1003 };
static uint32_t sum;
