@handler = internal global ptr @on_timer
@starter = global ptr @on_start

define internal void @on_timer() {
  ret void
}

define internal void @on_start() {
  ret void
}

define void @install(ptr %new) {
  store ptr %new, ptr @handler
  ret void
}

define void @fire() {
  %current = load ptr, ptr @handler
  call void %current()
  ret void
}
