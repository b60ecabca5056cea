; RUN: imugi opt -load %S/../call_counter.py -passes='call-counter,default<O2>' -S %s | filecheck %s

; CHECK: @llvm.global_dtors = appending global {{.*}} ptr @report

; The function is no longer pure, so both calls stay though nothing uses their results.
; CHECK-LABEL: @square(
; CHECK:         store i64 {{.*}}, ptr @calls.square
define i32 @square(i32 %x) noinline nounwind willreturn memory(none) {
  %y = mul i32 %x, %x
  ret i32 %y
}

; CHECK-LABEL: @main(
; CHECK:         call i32 @square(i32 1)
; CHECK-NEXT:    call i32 @square(i32 2)
define i32 @main() {
  call i32 @square(i32 1)
  call i32 @square(i32 2)
  ret i32 0
}
