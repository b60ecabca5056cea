; RUN: imugi opt -load %S/../constant_propagation.py -passes=constant-propagation -S %s | filecheck %s

; Only an optimist finds that %x stays 1.
; CHECK-LABEL: @stays(
; CHECK-NOT:     never:
; CHECK:         ret i32 3
define i32 @stays(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %latch ]
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %latch, label %never
never:
  br label %latch
latch:
  %next = phi i32 [ %x, %loop ], [ 2, %never ]
  br i1 %again, label %loop, label %done
done:
  %result = mul i32 %next, 3
  ret i32 %result
}
