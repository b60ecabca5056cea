declare i32 @personality(...)
declare i32 @many(i32, ...)
declare i64 @llvm.read_register.i64(metadata)

define i32 @arithmetic(i32 %a, float %x, <2 x i32> %v, { i32, [2 x i8] } %s) {
entry:
  br label %early
late:
  %sum = add nuw nsw i32 %later, %a
  %bits = or disjoint i32 %sum, 1
  %part = sdiv exact i32 %bits, 3
  %long = zext nneg i32 %part to i64
  %less = icmp samesign ult i64 %long, 9
  %minus = fneg nnan float %x
  %product = fmul fast float %minus, 2.0
  %same = fcmp nsz oeq float %product, %x
  %chosen = select arcp i1 %less, float %x, float %product
  %lane = extractelement <2 x i32> %v, i32 1
  %put = insertelement <2 x i32> %v, i32 %lane, i64 0
  %mixed = shufflevector <2 x i32> %put, <2 x i32> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %byte = extractvalue { i32, [2 x i8] } %s, 1, 0
  %whole = insertvalue { i32, [2 x i8] } %s, i8 %byte, 1, 1
  %firm = freeze i32 %lane
  switch i32 %firm, label %early [
    i32 1, label %done
    i32 -7, label %done
  ]
early:
  %later = phi i32 [ 0, %entry ], [ %firm, %late ]
  br i1 undef, label %late, label %done, !prof !0
done:
  ret i32 %later
}

define void @memory(ptr %p, i64 %n) {
  %slots = alloca i32, i64 %n, align 4294967296
  %slot = getelementptr inbounds nuw i32, ptr %slots, i64 %n
  %old = load volatile i32, ptr %slot, align 2
  store atomic i32 %old, ptr %p syncscope("agent") release, align 4
  %new = load atomic i32, ptr %p acquire, align 4
  %both = cmpxchg weak volatile ptr %p, i32 %old, i32 %new syncscope("singlethread") acq_rel monotonic, align 8
  %was = atomicrmw umax ptr %p, i32 3 seq_cst, align 4
  fence acquire
  %next = va_arg ptr %p, i16
  %sp = tail call i64 @llvm.read_register.i64(metadata !1)
  callbr void asm sideeffect "j $1", "r,!i"(i32 %was) to label %on [label %off]
on:
  ret void
off:
  unreachable
}

define void @itanium() personality ptr @personality {
  %r = invoke coldcc i32 (i32, ...) @many(i32 signext 1, double 2.0) nounwind [ "deopt"(i32 3, ptr null) ] to label %good unwind label %bad
good:
  ret void
bad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @personality {
  invoke void @itanium() to label %good unwind label %choose
choose:
  %choice = catchswitch within none [label %handler] unwind label %tidy
handler:
  %pad = catchpad within %choice [ptr null, i32 64]
  catchret from %pad to label %good
tidy:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
good:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 9}
!1 = !{!"sp"}
