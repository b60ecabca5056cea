; RUN: imugi opt -load %S/../flattening.py -passes=lower-switch,reg2mem,flattening -S %s | filecheck %s

; CHECK-LABEL: dispatch:
; CHECK:         switch i32
; CHECK-NOT:     br i1
; CHECK-NOT:     phi
define i32 @magnitude(i32 %x) {
entry:
  %is_negative = icmp slt i32 %x, 0
  br i1 %is_negative, label %negate, label %done
negate:
  %negated = sub i32 0, %x
  br label %done
done:
  %result = phi i32 [ %x, %entry ], [ %negated, %negate ]
  ret i32 %result
}
