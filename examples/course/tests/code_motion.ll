; RUN: imugi opt -load %S/../code_motion.py -passes=code-motion -S %s | filecheck %s

@scale = global i32 0
@total = global i32 0

; The division may trap and @total changes, so those stay.
; CHECK-LABEL: entry:
; CHECK-NEXT:    %scale = load
; CHECK-NEXT:    %product = mul
; CHECK-LABEL: loop:
; CHECK-NEXT:    %quotient = sdiv
; CHECK-NEXT:    %old = load
define void @sum(i32 %x, i32 %y, i1 %again) {
entry:
  br label %loop
loop:
  %scale = load i32, ptr @scale
  %product = mul i32 %scale, %x
  %quotient = sdiv i32 %product, %y
  %old = load i32, ptr @total
  %new = add i32 %old, %quotient
  store i32 %new, ptr @total
  br i1 %again, label %loop, label %done
done:
  ret void
}
