; RUN: imugi opt -load-pass-plugin=%S/../bbin_loops.py -passes=bbinLoops -stats -disable-output %s 2>&1 \
; RUN:   | filecheck --strict-whitespace --match-full-lines %s

;      CHECK:nest
; CHECK-NEXT:Loop 1: #BBs = 5
; CHECK-NEXT:  Loop 1.1: #BBs = 3
; CHECK-NEXT:    Loop 1.1.1: #BBs = 1
; CHECK-NEXT:Loop 2: #BBs = 1
;      CHECK:1 bbinLoops - Functions visited
define void @nest(i1 %c) noinline optnone {
entry:
  br label %outer
outer:
  br label %middle
middle:
  br label %inner
inner:
  br i1 %c, label %inner, label %middle.latch
middle.latch:
  br i1 %c, label %middle, label %outer.latch
outer.latch:
  br i1 %c, label %outer, label %second
second:
  br i1 %c, label %second, label %done
done:
  ret void
}
