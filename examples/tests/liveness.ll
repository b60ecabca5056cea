; RUN: imugi opt -load %S/../liveness.py -passes=liveness -disable-output %s 2>&1 \
; RUN:   | filecheck --match-full-lines %s

; CHECK:      live into %entry: %n %start
; CHECK-NEXT: live into %loop: %n
; CHECK-NEXT: live into %body: %i %n
; CHECK-NEXT: live into %done: %i
define i32 @count(i32 %start, i32 %n, i32 %unused) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %start, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = add i32 %i, 1
  br label %loop
done:
  ret i32 %i
}
