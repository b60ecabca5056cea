#include <stdio.h>

int main(int argc, char **argv) {
  int row, column, steps = 0;
  for (row = 0; row < 10; row++)
    for (column = 0; column < 10; column++) {
      if ((row + column) % 7 == 0) break;
      else steps++;
    }
  printf("%d\n", steps);
  return 0;
}
