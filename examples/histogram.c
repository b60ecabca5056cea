void report(const int *counts);

void histogram(const int *data, int n) {
  int counts[8] = {0};
  for (int i = 0; i < n; i++) {
    int x = data[i];
    if (x >= 0 && x < 100)
      counts[x / 16]++;
  }
  report(counts);
}
