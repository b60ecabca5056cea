; RUN: imugi opt -load %S/../count_calls.py -passes=count-calls -S %s | filecheck %s

; CHECK: @calls.leaf = internal global i32 0

; CHECK-LABEL: define void @leaf
; CHECK-NEXT:    [[OLD:%[0-9]+]] = load i32, ptr @calls.leaf
; CHECK-NEXT:    [[NEW:%[0-9]+]] = add i32 [[OLD]], 1
; CHECK-NEXT:    store i32 [[NEW]], ptr @calls.leaf
define void @leaf() {
  ret void
}

; CHECK-LABEL: define i32 @main
; CHECK:         [[COUNT:%[0-9]+]] = load i32, ptr @calls.leaf
; CHECK-NEXT:    call i32 (ptr, ...) @printf(ptr @template, ptr @name, i32 [[COUNT]])
define i32 @main() {
  call void @leaf()
  call void @leaf()
  ret i32 0
}
