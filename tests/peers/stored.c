// Stores to locals that the passes drop, merge or move, and values that they change.
#define APART __attribute__((noinline))
volatile int sink;
struct Big { long a, b, c, d; };
APART void look(void *p) { sink = *(volatile int *)p; }
APART int unused(int given, int used) {
    sink = used;
    sink = used + 1;
    return used;
}
APART int product(int n) {
    if (n < 2) return 1;
    int all = n * product(n - 1);
    return all;
}
APART void by_value(struct Big copy) {
    copy.a = 7;
    sink = 1;
    sink = copy.b;
    copy.c = 9;
    sink = 2;
}
APART struct Big made(long n) {
    struct Big result = {0};
    result.b = n;
    sink = 3;
    result.b = n + 1;
    sink = 4;
    return result;
}
APART void sunk(int n) {
    int cell[2] = {1, 2};
    look(cell);
    if (n & 1) {
        look(cell + 1);
        cell[0] = n * 3;
    } else {
        sink = 5;
        cell[0] = n + 40;
    }
    sink = 6;
    look(cell);
}
APART int chosen(int n, int m) {
    int twice = n * 2;
    int masked = (n + m) | 0x700;
    _Bool is_less = n < m;
    sink = n == 3 ? twice : 0;
    sink = masked & 255;
    if (!is_less) sink = 8;
    sink = 9;
    return m;
}
APART void copied(long n) {
    struct Big first = {n, 2, 3, 4};
    look(&first);
    struct Big second = made(n);
    sink = 10;
    first = second;
    sink = 11;
    look(&first);
    int never[3] = {1, 2, 3};
    sink = 12;
    never[n & 1] = 8;
    sink = 13;
}
APART void guarded(int n) {
    int cell = 1;
    look(&cell);
    cell = 2;
    sink = 14;
    if (n > 3) cell = 3;
    sink = 15;
    look(&cell);
    int total = 0;
    for (int i = 0; i < n; i++) {
        total += i;
        sink = 16;
    }
    sink = total;
    long wide = n;
    for (unsigned char k = 250; k != 2; k++) {
        wide += k;
        sink = 17;
    }
    sink = 18;
}
int main(int count, char **words) {
    for (int n = count + 1; n < count + 4; n++) {
        unused(n + 100, n);
        sink = product(n);
        by_value(made(n));
        sunk(n);
        chosen(n, 3);
        copied(n);
        guarded(n);
    }
    return 0;
}
