/* As LLVM 23 writes it, and as people write it { */
module asm(target_features: "+m")
    "nop"
    "ret"

@floats = global [5 x float] [float 1.5e-07, float +inf, float -qnan, float +snan(0x1), float f0x3F800000]
@others = global { half, fp128, double } { half 0.1, fp128 -2.5, double 0x1.8p+1 }
@0 = private constant i8 u0xFF
@"a \22b\22" = global ptr @0

define float @mix(ptr dead_on_return(8) %"the place", i32 %n) denormal_fpenv(preservesign|ieee) #0 prefalign(16) {
  %3 = call i32 @llvm.smax(i32 %n, i32 0)
  %half = trunc i32 %3 to i16
  %7 = call i16 @llvm.smax(i16 %half, i16 1)
  %x = sitofp fast i16 %7 to float
  %y = musttail call float @mix(ptr %"the place", i32 %n)
  ret float %y
  uselistorder i32 %n, { 1, 0 }
}

attributes #0 = { nooutline memory(read, target_mem: none) }

!llvm.dbg.cu = !{!0}
!\31st = !{!4}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, globals: !{!5})
!1 = !DIFile(filename: "new.c", directory: "")
!2 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !{!3})
!3 = !DIGlobalVariableExpression(var: !DIGlobalVariable(name: "inner", scope: !2), expr: !DIExpression())
!4 = !{!GenericDINode(tag: 3, header: "h", operands: {null, !1})}
!5 = !DIGlobalVariableExpression(var: !DIGlobalVariable(name: "outer", scope: !2), expr: !DIExpression())
^0 = module: (path: "new.o", hash: (0, 0, 0, 0, 0))
