; for (j = 0; j < 8; j++) for (i = 1; i < 6; i++) a[i][j] = a[i - 1][j] + 1;
define void @columns(ptr %a) {
entry:
  br label %outer
outer:
  %j = phi i64 [ 0, %entry ], [ %j.next, %next ]
  br label %inner
inner:
  %i = phi i64 [ 1, %outer ], [ %i.next, %inner ]
  %up = add nsw i64 %i, -1
  %above = getelementptr inbounds [8 x i32], ptr %a, i64 %up, i64 %j
  %here = getelementptr inbounds [8 x i32], ptr %a, i64 %i, i64 %j
  %old = load i32, ptr %above
  %new = add i32 %old, 1
  store i32 %new, ptr %here
  %i.next = add nsw i64 %i, 1
  %more.rows = icmp slt i64 %i.next, 6
  br i1 %more.rows, label %inner, label %next
next:
  %j.next = add nsw i64 %j, 1
  %more.columns = icmp slt i64 %j.next, 8
  br i1 %more.columns, label %outer, label %done
done:
  ret void
}
