; Something of everything that machine IR must store: a loop with a jump table, floats and pooled
; constants, an invoke, inline assembly with a label, shared slots, type tags and debug info.
source_filename = "sample.cpp"
target triple = "riscv64-unknown-linux-gnu"

@table = global [8 x i32] zeroinitializer
@"odd name" = external global i64
@0 = private constant i32 7
@counter = thread_local global i32 0
@type = external constant ptr

declare i32 @personality(...)
declare double @may_throw(ptr, double)
declare void @use(ptr, ...)

define i32 @dispatch(ptr %p, i32 %n) !dbg !10 {
entry:
  br label %"the loop"
"the loop":
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 0, %entry ], [ %total, %join ]
  %at = getelementptr inbounds i32, ptr %p, i32 %i
  %x = load i32, ptr %at, !tbaa !22, !dbg !12
  switch i32 %x, label %join [ i32 0, label %a  i32 1, label %b  i32 2, label %c
                               i32 3, label %d  i32 4, label %e  i32 5, label %a
                               i32 6, label %b  i32 7, label %c  i32 8, label %d ], !dbg !13
a:
  %va = load i32, ptr getelementptr (i32, ptr @table, i32 3), !dbg !13
  br label %join
b:
  %vb = load i32, ptr @counter
  br label %join
c:
  store volatile i64 81985529216486895, ptr @"odd name"
  %vc = atomicrmw add ptr %p, i32 1 seq_cst
  br label %join
d:
  %pair = cmpxchg ptr %p, i32 %sum, i32 %i acquire acquire
  %vd = extractvalue { i32, i1 } %pair, 0
  fence release
  br label %join
e:
  %ve = load i32, ptr @0
  br label %join
join:
  %v = phi i32 [ %va, %a ], [ %vb, %b ], [ %vc, %c ], [ %vd, %d ], [ %ve, %e ], [ 1, %"the loop" ]
  %total = mul i32 %sum, %v, !dbg !12
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %"the loop", label %done, !dbg !13
done:
  ret i32 %total, !dbg !12
}

define double @catches(double %x, float %y) personality ptr @personality !dbg !14 {
  %buffer = alloca [5000 x i8]
    #dbg_declare(ptr %buffer, !16, !DIExpression(), !15)
  %wide = fpext float %y to double
  %scaled = fmul double %x, 1.234567e+10, !dbg !15
  %r = invoke double @may_throw(ptr %buffer, double %scaled) to label %fine unwind label %caught,
       !dbg !15
fine:
  %s = fadd double %r, %wide
  ret double %s
caught:
  %pad = landingpad { ptr, i32 } catch ptr @type catch ptr null
  %selector = extractvalue { ptr, i32 } %pad, 1
  %mine = call i32 @llvm.eh.typeid.for.p0(ptr @type)
  %is = icmp eq i32 %selector, %mine
  %t = select i1 %is, double %x, double %wide
  ret double %t
}

define i64 @1(i64 %x, i128 %y, ...) sspreq {
  %a = alloca [4 x i64]
  %b = alloca [4 x i64]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void (ptr, ...) @use(ptr %a, i128 %y, i128 %y, i128 %y, i128 %y, i64 %x)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.va_start.p0(ptr %b)
  %z = call i128 asm "# \22pair\22; $0 $1\0A\09nop", "=&R,R,~{s3}"(i128 %y)
  %low = trunc i128 %z to i64
  %r = callbr i64 asm "beqz $1, ${2:l}\0Amv $0, $1", "=r,r,!i"(i64 %low) to label %on [label %off]
on:
  ret i64 %r
off:
  indirectbr ptr blockaddress(@1, %end), [label %end]
end:
  ret i64 %x
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "sample.cpp", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"Dwarf Version", i32 5}
!4 = !DISubroutineType(types: !{})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = distinct !DISubprogram(name: "dispatch", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!11 = distinct !DILexicalBlock(scope: !10, file: !1, line: 2)
!12 = !DILocation(line: 2, column: 3, scope: !10)
!13 = !DILocation(line: 3, column: 5, scope: !11)
!14 = distinct !DISubprogram(name: "catches", file: !1, line: 9, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!15 = !DILocation(line: 10, column: 1, scope: !14)
!16 = !DILocalVariable(name: "buffer", scope: !14, file: !1, line: 10, type: !5)
!20 = !{!"root"}
!21 = !{!"int", !20, i64 0}
!22 = !{!21, !21, i64 0}
