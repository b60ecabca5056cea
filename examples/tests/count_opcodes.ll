; RUN: imugi opt -load %S/../count_opcodes.py -passes=count-opcodes,dce,count-opcodes -top=2 \
; RUN:   -disable-output %s 2>&1 | filecheck --match-full-lines %s

; The second count is not the cached one, since dce has edited the function.
; CHECK:      f: 3 mul, 2 add
; CHECK-NEXT: f: 2 add, 1 ret
define i32 @f(i32 %x) {
  %dead1 = mul i32 %x, %x
  %dead2 = mul i32 %dead1, %x
  %dead3 = mul i32 %dead2, %x
  %a = add i32 %x, 1
  %b = add i32 %a, %x
  ret i32 %b
}
