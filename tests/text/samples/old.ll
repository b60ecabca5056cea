; As LLVM 7 to 14 wrote it.
target triple = "riscv64-unknown-linux-gnu"

%node = type { %node*, i32 (i8*, ...)* }
%word = type i64

$shared = comdat noduplicates

@head = global %node { %node* @head, i32 (i8*, ...)* null }, comdat($shared)
@bytes = global i8* bitcast (%node* @head to i8*)
@llvm.global_ctors = appending global [1 x { i32, void ()* }] [{ i32, void ()* } { i32 1, void ()* @start }]

declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture)
declare void @llvm.memcpy.p0i8.p0i8.i64(i8* nocapture, i8* nocapture readonly, i64, i32, i1)
declare i32 @llvm.ctlz.i32(i32)
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @start() readonly argmemonly

define %word @copy(%node* readnone, %node* byval nocapture, i32) !dbg !2 {
  %4 = alloca i64
  %5 = bitcast i64* %4 to i8*
  call void @llvm.lifetime.start.p0i8(i64 8, i8* %5)
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %5, i8* bitcast (%node* @head to i8*), i64 8, i32 4, i1 false)
  %6 = call i32 @llvm.ctlz.i32(i32 %2)
  call void @llvm.dbg.value(metadata i32 %6, metadata !3, metadata !DIExpression()), !dbg !4
  call void asm "", "=*m"(i64* %4)
  br label %7

; <label>:7:
  ret %word mul (i64 ptrtoint (%node* @head to i64), i64 zext (i1 icmp eq (%node* @head, %node* null) to i64))
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, gnuPubnames: true)
!1 = !DIFile(filename: "old.c", directory: "")
!2 = distinct !DISubprogram(name: "copy", isDefinition: true, flags: DIFlagTrivial, unit: !0)
!3 = !DILocalVariable(name: "zeros", scope: !2)
!4 = !DILocation(line: 1, scope: !2)
!5 = !{i32 2, !"Debug Info Version", i32 3}
