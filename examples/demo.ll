; The sum of the squares below n, as a C front end writes it: each variable lives in memory.
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"

define internal i32 @square(i32 %x) nounwind {
entry:
  %x.addr = alloca i32
  store i32 %x, ptr %x.addr
  %left = load i32, ptr %x.addr
  %right = load i32, ptr %x.addr
  %product = mul nsw i32 %left, %right
  ret i32 %product
}

define signext i32 @sum_of_squares(i32 signext %n) nounwind {
entry:
  %sum = alloca i32
  %i = alloca i32
  store i32 0, ptr %sum
  store i32 0, ptr %i
  br label %test

test:
  %index = load i32, ptr %i
  %more = icmp slt i32 %index, %n
  br i1 %more, label %body, label %done

body:
  %term = call i32 @square(i32 %index)
  %old = load i32, ptr %sum
  %new = add nsw i32 %old, %term
  store i32 %new, ptr %sum
  %next = add nsw i32 %index, 1
  store i32 %next, ptr %i
  br label %test

done:
  %result = load i32, ptr %sum
  ret i32 %result
}
