# RUN: %python %S/../kaleidoscope.py %s | filecheck %s

extern show(x)
extern cos(x)
def fib(n) if n < 2 then n else fib(n - 1) + fib(n - 2)

# CHECK: = 6765.0
fib(20);

# CHECK-NEXT: 1.0
# CHECK-NEXT: 2.0
# CHECK-NEXT: 3.0
# CHECK-NEXT: = 0.0
for i = 2, i < 5 in show(fib(i));

# CHECK-NEXT: = 2.5
cos(0) + 3 / (1 + 1);
