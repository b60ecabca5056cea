; RUN: imugi opt -load %S/../bounds_checker.py -passes=bounds-checker -S %s | filecheck %s

target triple = "riscv64-unknown-linux-gnu"
@table = global [4 x i32] zeroinitializer

; CHECK-LABEL: @get(
; CHECK-NEXT:    getelementptr i32
; CHECK:         [[OFFSET:%[0-9]+]] = sub i64
; CHECK-NEXT:    icmp uge i64 [[OFFSET]], 13
; CHECK:         call void @exit(i32 signext 1)
; CHECK:         %value = load i32, ptr %address
; CHECK-NEXT:    %first = load i32, ptr @table
define i32 @get(i64 %index) {
  %address = getelementptr inbounds i32, ptr @table, i64 %index
  %value = load i32, ptr %address
  %first = load i32, ptr @table
  %sum = add i32 %value, %first
  ret i32 %sum
}
