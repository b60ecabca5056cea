; RUN: imugi opt -load %S/../ssa_construction.py -passes=ssa-construction -S %s | filecheck %s

; CHECK-LABEL: @larger(
; CHECK-NOT:     alloca
; CHECK:         %best = phi i32 [ %a, %entry ], [ %b, %second ]
; CHECK-NEXT:    ret i32 %best
define i32 @larger(i32 %a, i32 %b) {
entry:
  %best = alloca i32
  store i32 %a, ptr %best
  %less = icmp slt i32 %a, %b
  br i1 %less, label %second, label %done
second:
  store i32 %b, ptr %best
  br label %done
done:
  %result = load i32, ptr %best
  ret i32 %result
}
