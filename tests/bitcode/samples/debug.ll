@count = global i32 0, !dbg !10

define i32 @twice(i32 %n) !dbg !4 {
  %slot = alloca i32, align 4, !DIAssignID !17
    #dbg_assign(i1 poison, !6, !DIExpression(), !17, ptr %slot, !DIExpression(DW_OP_deref), !8)
    #dbg_value(!DIArgList(i32 %n, i32 2), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_mul, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !8)
  %sum = add i32 %n, %n, !dbg !18
    #dbg_value(i32 %sum, !6, !DIExpression(), !8)
    #dbg_label(!9, !8)
  ret i32 %sum, !dbg !18
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, retainedTypes: !{!12, !14}, globals: !{!10}, splitDebugInlining: false)
!1 = !DIFile(filename: "twice.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = distinct !DISubprogram(name: "twice", scope: !1, file: !1, line: 1, type: !5, thisAdjustment: -8, flags: DIFlagPublic | DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, keyInstructions: true)
!5 = !DISubroutineType(types: !{null, !3})
!6 = !DILocalVariable(name: "n", arg: 1, scope: !4, file: !1, line: 1, type: !3)
!7 = distinct !DILexicalBlock(scope: !4, file: !1, line: 2, column: 3)
!8 = !DILocation(line: 2, column: 5, scope: !7, atomGroup: 1, atomRank: 2)
!9 = !DILabel(scope: !4, name: "end", file: !1, line: 3, isArtificial: true)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "count", scope: !0, type: !19, isLocal: false, isDefinition: true)
!12 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !3, size: 32, elements: !{!13, !20})
!13 = !DIEnumerator(name: "least", value: -170141183460469231731687303715884105728)
!14 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, elements: !{!15})
!15 = !DISubrange(count: 4, lowerBound: -1)
!17 = distinct !DIAssignID()
!18 = !DILocation(line: 3, scope: !4)
!19 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64, dwarfAddressSpace: 0)
!20 = !DIEnumerator(name: "most", value: 18446744073709551615, isUnsigned: true)
