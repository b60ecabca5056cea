/* Each function leads a variable through one of the things that an optimiser does. */
struct pair { int low; long long high; };
int table[12] = {5, -3, 8, 1, 9, -7, 4, 2, 6, 0, 11, -1};
volatile int sink;

__attribute__((noinline)) int note(int value)
{
    sink = value;
    return value ^ 3;
}

static int scale(int value, int factor)
{
    int product = value * factor;
    int unused = product + 7;
    sink = product;
    return product >> 1;
}

__attribute__((noinline)) int counted(int count)
{
    int total = 0;
    for (int i = 0; i < count; i++) {
        int before = total;
        int *item = &table[i];
        total += *item;
        sink = before;
    }
    return total;
}

__attribute__((noinline)) int unrolled(int seed)
{
    int total = seed;
    for (int i = 0; i < 3; i++) {
        int part = scale(total, i + 2);
        total = part - i;
    }
    return note(total) + seed;
}

__attribute__((noinline)) int chosen(int first, int second)
{
    int only_shown = 1;
    int larger = first;
    if (second > first) {
        larger = second;
        only_shown = 2;
    }
    sink = larger;
    int late = first * second;
    if (larger > 4)
        return note(late);
    return larger;
}

__attribute__((noinline)) long long parts(int seed, double ratio)
{
    struct pair both = {seed, seed * 5000000000LL};
    signed char narrow = seed * 77;
    unsigned short wide = narrow;
    float half = ratio / 2;
    both.low += note(wide);
    both.high -= note(narrow);
    sink = half;
    return both.high + both.low + (int)ratio;
}

__attribute__((noinline)) int spilled(int seed)
{
    int a = note(seed), b = note(a + 1), c = note(b + 2), d = note(c + 3), e = note(d + 4);
    int f = note(e + 5), g = note(f + 6), h = note(g + 7), i = note(h + 8), j = note(i + 9);
    int k = note(j + 1), l = note(k + 2), m = note(l + 3), n = note(m + 4), o = note(n + 5);
    sink = note(o);
    return a * b + c * d + e * f + g * h + i * j + k * l + m * n + o;
}

__attribute__((noinline)) int divisor(int first, int second)
{
    if (second == 0)
        return first;
    return divisor(second, first % second);
}

__attribute__((noinline)) void fill(int *cells, int count)
{
    while (count--)
        cells[count] = note(count);
}

__attribute__((noinline)) int in_memory(int count)
{
    int cells[2] = {1, 2};
    sink = count;
    cells[0] = 7;
    fill(cells, count);
    return cells[0] + cells[1];
}

int main(void)
{
    int result = counted(note(6));
    result += unrolled(result);
    result += chosen(note(0), note(5)) + chosen(note(1), note(2));
    result += parts(note(2), sink * 1.5) & 255;
    result += spilled(result & 15);
    result += divisor(note(87), note(33));
    result += in_memory(note(1));
    sink = result;
    return 0;
}
