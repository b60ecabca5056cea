// The source of hints23.bc: clang 23 with -O1 -g -ffast-math, and `prefalign(32)` added by hand.
__asm__("nop");

float sum(int a, unsigned b) {
  struct local { int field; } box = {a};
  return (float)box.field + (float)b;
}
