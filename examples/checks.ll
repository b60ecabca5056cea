; void fill(int *a, size_t size, size_t n) {
;   for (size_t i = 0; i < n; i++) { if (i >= size) abort(); a[i] = 1; }
; }
; `fill_guarded` is the same under `if (n <= size)`.

declare void @abort() noreturn

define void @fill(ptr %a, i64 noundef %size, i64 noundef %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %store ]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done

check:
  %inside = icmp ult i64 %i, %size
  br i1 %inside, label %store, label %fail

store:
  %at = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %at
  %next = add i64 %i, 1
  br label %loop

fail:
  call void @abort()
  unreachable

done:
  ret void
}

define void @fill_guarded(ptr %a, i64 noundef %size, i64 noundef %n) {
entry:
  %fits = icmp ule i64 %n, %size
  br i1 %fits, label %loop, label %done

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %store ]
  %more = icmp ult i64 %i, %n
  br i1 %more, label %check, label %done

check:
  %inside = icmp ult i64 %i, %size
  br i1 %inside, label %store, label %fail

store:
  %at = getelementptr i32, ptr %a, i64 %i
  store i32 1, ptr %at
  %next = add i64 %i, 1
  br label %loop

fail:
  call void @abort()
  unreachable

done:
  ret void
}
