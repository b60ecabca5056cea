; ModuleID = '<stdin>'
source_filename = "versions.c"
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64--linux-gnu"

%struct.big = type { [4 x i64] }

@kept = common local_unnamed_addr global %struct.big zeroinitializer, align 8, !dbg !0
@.str = private unnamed_addr constant [5 x i8] c"text\00", align 1
@maybe = extern_weak global i32, align 4
@sign = common local_unnamed_addr global i32 0, align 4, !dbg !10

; Function Attrs: nounwind uwtable
define i32 @use(i32* nocapture) local_unnamed_addr #0 !dbg !23 {
  %2 = alloca %struct.big, align 8
  call void @llvm.dbg.value(metadata i32* %0, metadata !29, metadata !DIExpression()), !dbg !31
  %3 = bitcast %struct.big* %2 to i8*, !dbg !32
  call void @llvm.lifetime.start.p0i8(i64 32, i8* nonnull %3) #5, !dbg !32
  call void @llvm.dbg.value(metadata %struct.big* %2, metadata !30, metadata !DIExpression()), !dbg !33
  call void @make(%struct.big* nonnull sret %2) #5, !dbg !34
  call void @llvm.dbg.value(metadata %struct.big* %2, metadata !30, metadata !DIExpression()), !dbg !33
  call void @llvm.dbg.value(metadata %struct.big* %2, metadata !30, metadata !DIExpression()), !dbg !33
  call void asm "", "=*m,*m,~{dirflag},~{fpsr},~{flags}"(%struct.big* nonnull %2, %struct.big* nonnull %2) #5, !dbg !35, !srcloc !36
  %4 = atomicrmw add i32* %0, i32 1 seq_cst, !dbg !37
  call void asm sideeffect "", "~{dirflag},~{fpsr},~{flags}"() #5, !dbg !38, !srcloc !39
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 8 bitcast (%struct.big* @kept to i8*), i8* nonnull align 8 %3, i64 32, i1 false), !dbg !40
  call void @llvm.dbg.value(metadata %struct.big* %2, metadata !30, metadata !DIExpression()), !dbg !33
  %5 = call i32 @take(%struct.big* byval nonnull align 8 %2) #5, !dbg !41
  %6 = call i32 @measure(i8* getelementptr inbounds ([5 x i8], [5 x i8]* @.str, i64 0, i64 0)) #6, !dbg !42
  %7 = add i32 %5, zext (i1 icmp ne (i32* @maybe, i32* null) to i32), !dbg !43
  %8 = add i32 %7, %6, !dbg !44
  call void @llvm.lifetime.end.p0i8(i64 32, i8* nonnull %3) #5, !dbg !45
  ret i32 %8, !dbg !46
}

; Function Attrs: argmemonly nounwind
declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture) #1

declare void @make(%struct.big* sret) local_unnamed_addr #2

declare i32 @take(%struct.big* byval align 8) local_unnamed_addr #2

; Function Attrs: nounwind readonly
declare i32 @measure(i8*) local_unnamed_addr #3

; Function Attrs: argmemonly nounwind
declare void @llvm.lifetime.end.p0i8(i64, i8* nocapture) #1

; Function Attrs: nounwind readnone speculatable
declare void @llvm.dbg.value(metadata, metadata, metadata) #4

; Function Attrs: argmemonly nounwind
declare void @llvm.memcpy.p0i8.p0i8.i64(i8* nocapture writeonly, i8* nocapture readonly, i64, i1) #1

attributes #0 = { nounwind uwtable "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "no-frame-pointer-elim"="false" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+fxsr,+mmx,+sse,+sse2,+x87" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { argmemonly nounwind }
attributes #2 = { "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "no-frame-pointer-elim"="false" "no-infs-fp-math"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+fxsr,+mmx,+sse,+sse2,+x87" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #3 = { nounwind readonly "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "no-frame-pointer-elim"="false" "no-infs-fp-math"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+fxsr,+mmx,+sse,+sse2,+x87" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #4 = { nounwind readnone speculatable }
attributes #5 = { nounwind }
attributes #6 = { nounwind readonly }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!19, !20, !21}
!llvm.ident = !{!22}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "kept", scope: !2, file: !3, line: 2, type: !12, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, producer: "clang version 6.0.1 (tags/RELEASE_601/final)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, enums: !4, globals: !9)
!3 = !DIFile(filename: "versions.c", directory: ".")
!4 = !{!5}
!5 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "sign", file: !3, line: 3, size: 32, elements: !6)
!6 = !{!7, !8}
!7 = !DIEnumerator(name: "MINUS", value: -1)
!8 = !DIEnumerator(name: "PLUS", value: 0)
!9 = !{!0, !10}
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "sign", scope: !2, file: !3, line: 3, type: !5, isLocal: false, isDefinition: true)
!12 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "big", file: !3, line: 2, size: 256, elements: !13)
!13 = !{!14}
!14 = !DIDerivedType(tag: DW_TAG_member, name: "words", scope: !12, file: !3, line: 2, baseType: !15, size: 256)
!15 = !DICompositeType(tag: DW_TAG_array_type, baseType: !16, size: 256, elements: !17)
!16 = !DIBasicType(name: "long int", size: 64, encoding: DW_ATE_signed)
!17 = !{!18}
!18 = !DISubrange(count: 4)
!19 = !{i32 2, !"Dwarf Version", i32 4}
!20 = !{i32 2, !"Debug Info Version", i32 3}
!21 = !{i32 1, !"wchar_size", i32 4}
!22 = !{!"clang version 6.0.1 (tags/RELEASE_601/final)"}
!23 = distinct !DISubprogram(name: "use", scope: !3, file: !3, line: 9, type: !24, isLocal: false, isDefinition: true, scopeLine: 9, flags: DIFlagPrototyped, isOptimized: true, unit: !2, retainedNodes: !28)
!24 = !DISubroutineType(types: !25)
!25 = !{!26, !27}
!26 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!27 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !26, size: 64)
!28 = !{!29, !30}
!29 = !DILocalVariable(name: "counter", arg: 1, scope: !23, file: !3, line: 9, type: !27)
!30 = !DILocalVariable(name: "local", scope: !23, file: !3, line: 10, type: !12)
!31 = !DILocation(line: 9, column: 14, scope: !23)
!32 = !DILocation(line: 10, column: 3, scope: !23)
!33 = !DILocation(line: 10, column: 14, scope: !23)
!34 = !DILocation(line: 10, column: 22, scope: !23)
!35 = !DILocation(line: 11, column: 3, scope: !23)
!36 = !{i32 369}
!37 = !DILocation(line: 12, column: 3, scope: !23)
!38 = !DILocation(line: 13, column: 3, scope: !23)
!39 = !{i32 -2147471542}
!40 = !DILocation(line: 14, column: 10, scope: !23)
!41 = !DILocation(line: 16, column: 10, scope: !23)
!42 = !DILocation(line: 16, column: 24, scope: !23)
!43 = !DILocation(line: 16, column: 22, scope: !23)
!44 = !DILocation(line: 16, column: 40, scope: !23)
!45 = !DILocation(line: 17, column: 1, scope: !23)
!46 = !DILocation(line: 16, column: 3, scope: !23)
