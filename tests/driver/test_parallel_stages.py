"""A body comes back from another process as it left, and the number of jobs changes nothing."""

import pytest

from imugi.driver.stage import FunctionStage
from imugi.driver.transfer.decode import decode_body
from imugi.driver.transfer.encode import CannotSend, encode_body
from imugi.driver.transfer.format import shared_objects
from imugi.formats.text.printer import print_module
from imugi.formats.text.reader import read_text
from imugi.ir.builder import Builder
from imugi.ir.types import I32

VARIED = """
%pair = type { i32, ptr }
@g = global [4 x i32] zeroinitializer
declare i32 @personality(...)
declare void @callee(ptr, ...)

define i93 @f(i93 %a, ptr %p) personality ptr @personality !dbg !2 {
entry:
  %slot = alloca { i71, [3 x <2 x half>] }, align 64
  store <vscale x 3 x i19> splat (i19 7), ptr %p
  store { [2 x i8], double, i13, ptr addrspace(9) }
    { [2 x i8] c"hi", double 1.25e77, i13 undef, ptr addrspace(9) null }, ptr %p
  %old = cmpxchg weak ptr getelementptr inbounds (i8, ptr @g, i64 4), i32 1, i32 2
    syncscope("x") acq_rel monotonic, align 4
  %won = extractvalue { i32, i1 } %old, 1, !note !{!"inline", i37 5}
  call void asm sideeffect "nop", ""()
  invoke void (ptr, ...) @callee(ptr byval(%pair) align 2048 %p, i59 3) "k"="v" [ "b"(i32 1) ]
    to label %loop unwind label %pad
loop:
  %i = phi i93 [ %a, %entry ], [ %next, %loop ]
    #dbg_value(!DIArgList(i93 %i, i93 %next), !4, !DIExpression(DW_OP_LLVM_arg, 1), !5)
  %next = add nuw i93 %i, -12345678901234567890123, !dbg !5
  br i1 %won, label %loop, label %done, !llvm.loop !6
pad:
  %caught = landingpad %pair cleanup
  resume %pair %caught
done:
  ret i93 %next
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!7}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DISubroutineType(types: !{})
!4 = !DILocalVariable(name: "i", scope: !2)
!5 = !DILocation(line: 3, scope: !2)
!6 = distinct !{!6}
!7 = !{i32 2, !"Debug Info Version", i32 3}
"""
SUMMER = """
define i32 @sum{n}(ptr %p, i32 %n) {{
entry:
  %total = alloca i32
  store i32 {n}, ptr %total
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i32, ptr %p, i32 %i
  %item = load i32, ptr %place
  %old = load i32, ptr %total
  %less = icmp slt i32 %item, %old
  %new = select i1 %less, i32 %item, i32 %old
  store i32 %new, ptr %total
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %new
}}
"""
JUMPER = """
define void @jumper() {
  indirectbr ptr blockaddress(@jumper, %there), [label %there]
there:
  ret void
}
"""
MANY = JUMPER + "".join(SUMMER.format(n=n) for n in range(130)) + VARIED


def test_all_that_is_new_travels_by_recipe():
    module = read_text(VARIED.encode(), "", lazy=True)
    shared = shared_objects()
    function = module.get_function("f")
    function.normalise()
    expected = print_module(module)
    decode_body(function, encode_body(function, [], shared), shared)
    assert print_module(module) == expected
    users = [(each.id, each.users) for each in function.instructions]
    function.normalise()
    assert [(each.id, each.users) for each in function.instructions] == users


def test_a_block_whose_address_is_taken_stays_home(parse):
    with pytest.raises(CannotSend):
        encode_body(parse(JUMPER).functions[0], [], shared_objects())


def test_declarations_and_attributes_do_not_depend_on_order():
    def edit(function):
        seen = sum(each.has_attribute("cold") for each in function.module.functions)
        assert seen == 0
        attributes = function.attributes
        function.attributes = attributes.with_function(attributes.function.adding("cold"))
        Builder(function.entry.first).intrinsic(f"made.by.{function.name}", [], I32, [])
        function.normalise()

    texts = []
    for jobs in (1, 3):
        module = read_text(MANY.encode(), "", lazy=True)
        FunctionStage(module, edit).run(jobs)
        assert all(each.has_attribute("cold") for each in module.definitions)
        texts.append(print_module(module))
    assert texts[0] == texts[1]


def test_output_is_the_same_for_any_jobs_and_hash_seed(imugi, monkeypatch):
    results = []
    for jobs in (1, 3):
        monkeypatch.setenv("PYTHONHASHSEED", str(jobs))
        done = imugi("opt", "-O2", "-S", "-stats", f"-j{jobs}", input=MANY)
        results.append((done.returncode, done.stdout, done.stderr))
    assert results[0] == results[1]
    assert results[0][0] == 0 and "%total = alloca" not in results[0][1]
