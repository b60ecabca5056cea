// Operations obey the rounding mode, and raise exactly the exceptions that C asks for.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#pragma STDC FENV_ACCESS ON

static void check(const char *what, int holds) { printf("%s %s\n", what, holds ? "ok" : "WRONG"); }

__attribute__((noinline)) static double gap(double a, double b) {
  fesetround(FE_UPWARD);
  double high = a / b;
  fesetround(FE_DOWNWARD);
  double low = a / b;
  fesetround(FE_TONEAREST);
  return high - low;
}

#define RAISED(expression) \
  (feclearexcept(FE_ALL_EXCEPT), (void)(expression), fetestexcept(FE_ALL_EXCEPT))

int main(void) {
  volatile double one = 1, zero = 0, nan = NAN;
  volatile long odd = (1L << 53) + 1;
  check("two roundings", gap(1, 3) == 0x1p-54);
  check("unused division", RAISED(one / zero) == FE_DIVBYZERO);
  check("signalling comparison", RAISED(nan < one) == FE_INVALID);
  check("quiet comparison", RAISED(isless(nan, one)) == 0 && RAISED(nan == one) == 0);
  check("quiet results", isless(zero, one) && !isgreaterequal(nan, one) && isunordered(one, nan));
  check("conversion", RAISED((double)odd) == FE_INEXACT && (int)(one * 2.5) == 2);
  return 0;
}
