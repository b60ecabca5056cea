; RUN: %python %S/../points_to.py %s %S/Inputs/handlers.ll | filecheck %s

; CHECK:      main may call: on_start{{$}}
; CHECK-NEXT: fire may call: on_key, on_timer{{$}}
declare void @install(ptr)
declare void @fire()
@starter = external global ptr

define internal void @on_key() {
  ret void
}

define i32 @main() {
  call void @install(ptr @on_key)
  call void @fire()
  %start = load ptr, ptr @starter
  call void %start()
  ret i32 0
}
