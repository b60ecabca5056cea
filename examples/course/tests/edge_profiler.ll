; RUN: imugi opt -load %S/../edge_profiler.py -passes=edge-profiler -S %s | filecheck %s

; Each of the three edges has a counter, though two lead to one block.
; CHECK:     c"pick %entry -> %other\00"
; CHECK:     c"pick %entry -> %small\00"
; CHECK:     c"pick %entry -> %small\00"
; CHECK-DAG: store i64 {{.*}}, ptr @edge.0
; CHECK-DAG: store i64 {{.*}}, ptr @edge.1
; CHECK-DAG: store i64 {{.*}}, ptr @edge.2
define i32 @pick(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 1, label %small
                                i32 2, label %small ]
small:
  %y = phi i32 [ %x, %entry ], [ %x, %entry ]
  ret i32 %y
other:
  ret i32 0
}
