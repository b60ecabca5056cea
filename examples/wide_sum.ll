; A 32-bit machine has no register for an i64, so the add is split in two.
; The array and the call give the function a frame.
declare void @fill(ptr)

define i64 @wide_sum(i64 %start) nounwind {
entry:
  %words = alloca [4 x i32], align 4
  call void @fill(ptr %words)
  %first = load i32, ptr %words, align 4
  %wide = sext i32 %first to i64
  %sum = add i64 %start, %wide
  ret i64 %sum
}
