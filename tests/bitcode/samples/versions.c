// The source of the .bc files: clang -O1 -g for x86-64. llvm7.bc is without the `asm goto`.
struct big { long words[4]; } kept;
enum sign { MINUS = -1, PLUS } sign;
extern int maybe __attribute__((weak));
int take(struct big);
struct big make(void);
int measure(const char *) __attribute__((pure));

int use(int *counter) {
  struct big local = make();
  __asm__("" : "+m"(local));
  __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST);
  __asm__ goto("" : : : : skip);
  kept = local;
skip:
  return take(local) + measure("text") + (&maybe != 0);
}
