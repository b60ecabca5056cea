source_filename = "globals.c"
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"
module asm "nop"

%pair = type { i32, ptr }
%hidden = type opaque

$once = comdat largest

@text = private unnamed_addr constant [3 x i8] c"a\FF\00", section ".words", align 1
@numbers = global [3 x i16] [i16 -1, i16 2, i16 3], code_model "small"
@wide = global { i128, i64, i1 } { i128 -18446744073709551617, i64 -9223372036854775808, i1 true }
@floats = global <{ half, x86_fp80, fp128 }> <{ half 0xH3C00, x86_fp80 0xK4000C000000000000001, fp128 0xL00000000000000014000000000000000 }>
@lanes = global <2 x float> splat (float 1.5), no_sanitize_address
@once = linkonce_odr hidden thread_local(localexec) global %pair { i32 1, ptr @text }, comdat, !note !0
@far = external addrspace(3) global %hidden, partition "other" #0
@inner = global ptr getelementptr inbounds nuw inrange(-2, 4) ([3 x i16], ptr @numbers, i64 0, i64 1)
@gap = global i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @gap to i64)) to i32)
@label = global ptr blockaddress(@jump, %there)
@alias = weak alias i32, ptr @gap
@picked = ifunc void (), ptr @pick

define ptr @pick() prefix i32 7 {
  ret ptr blockaddress(@jump, %there)
}

define internal fastcc void @jump(ptr %to) align 16 gc "shadow-stack" {
  indirectbr ptr %to, [label %there]
there:
  ret void
}

declare range(i128 -5, 18446744073709551617) i128 @ranges(ptr byval(%pair) align 8, ptr initializes((0, 4), (8, 12)) captures(address, ret: address, provenance), float nofpclass(nan ninf)) #1
declare noalias ptr @allocate(i64, i64 allocalign) #2

attributes #0 = { "key"="value" }
attributes #1 = { memory(read, argmem: readwrite) uwtable(sync) vscale_range(2,4) "flag" }
attributes #2 = { allockind("alloc,zeroed") allocsize(0,1) alignstack=16 uwtable }

!notes = !{!0, !1}
!0 = !{!"text", i32 1, null, ptr @text}
!1 = distinct !{!1, !0}
