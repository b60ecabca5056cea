; RUN: imugi opt -load %S/../cheap_remainder.py -passes=cheap-remainder -S %s | filecheck %s

; CHECK-LABEL: positive:
; CHECK-NEXT:    and i32 %x, 7
; CHECK-LABEL: other:
; CHECK-NEXT:    srem i32 %x, 8
define i32 @f(i32 %x) {
entry:
  %test = icmp sgt i32 %x, 0
  br i1 %test, label %positive, label %other
positive:
  %a = srem i32 %x, 8
  ret i32 %a
other:
  %b = srem i32 %x, 8
  ret i32 %b
}
