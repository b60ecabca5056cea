; RUN: imugi opt -load %S/../loop_unroller.py -unroll-factor=3 -passes=loop-unroller -S %s | filecheck %s

; CHECK-COUNT-3: mul i32
; CHECK-NOT:     mul i32
; CHECK-LABEL: done:
; CHECK-NEXT:    [[LAST:%[0-9]+]] = phi i32 [{{.*}}], [{{.*}}], [{{.*}}]
; CHECK-NEXT:    ret i32 [[LAST]]
define i32 @power_above(i32 %limit) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = mul i32 %x, 3
  %more = icmp ule i32 %next, %limit
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}
