/* imugi run examples/hello.c */
#include <stdio.h>

int main(int count, char **arguments) {
  printf("Hello from RV%d, %s!\n", __riscv_xlen, count > 1 ? arguments[1] : "world");
  return 0;
}
