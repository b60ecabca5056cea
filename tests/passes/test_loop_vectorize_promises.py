"""What pragmas, alignments and debug records say of a loop is not stretched to its vector form."""

import re

from vector_tools import pack, unpack, vector_machines

FORCED = '!{!"llvm.loop.vectorize.enable", i1 true}'


def function(body, *hints, width=64):
    """The loop counts `%i` up to `%n`. `!1` is a group of accesses, and `!0` has the hints."""
    return f"""
target datalayout = "e-m:e-p:{width}:{width}-i64:64-n32-S128"
target triple = "riscv{width}"
define i32 @f(ptr %p, i32 %gap, i32 %n) "target-features"="+m,+f,+d,+v" {{
entry:
  %q = getelementptr i8, ptr %p, i32 %gap
{body}
}}
!0 = distinct !{{{", ".join(["!0", FORCED, *hints])}}}
!1 = distinct !{{}}
"""


INDEPENDENT = '!{!"llvm.loop.parallel_accesses", !1}'
START = """
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
"""
STEP = """
  %next = add nuw nsw i32 %i, 1
  %here = getelementptr inbounds i32, ptr %p, i32 %i
"""
END = """
  br label %latch
latch:
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i32 0
"""


def test_a_value_kept_from_the_trip_before_may_have_been_stored_on_it(optimise):
    body = f"""
  %first = load i32, ptr %q {START}
  %x = phi i32 [%first, %entry], [%later, %latch] {STEP}
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %p, i32 %next
  store i32 %y, ptr %to, !llvm.access.group !1
  %from = getelementptr inbounds i32, ptr %q, i32 %next
  %later = load i32, ptr %from, !llvm.access.group !1 {END}"""
    after = optimise(function(body, INDEPENDENT), "loop-vectorize")
    assert "vp.store" in after
    for machine in vector_machines(after):
        data = pack("i32", [0] * 21)
        machine.call("f", data, 0, 20)
        assert unpack("i32", data) == list(range(21))


def test_rotation_moves_a_load_out_of_the_trip_that_was_promised(optimise):
    body = f"""{START}
  %sum = phi i32 [0, %entry], [%total, %latch] {STEP}
  %from = getelementptr inbounds i32, ptr %q, i32 %i
  %x = load i32, ptr %from, !llvm.access.group !1
  %total = add i32 %sum, %x
  %more = icmp ne i32 %i, %n
  br i1 %more, label %latch, label %done
latch:
  store i32 0, ptr %here, !llvm.access.group !1
  br label %loop, !llvm.loop !0
done:
  ret i32 %total"""
    after = optimise(function(body, INDEPENDENT), "loop-rotate,loop-vectorize")
    assert "vp.store" in after
    for machine in vector_machines(after):
        assert machine.call("f", pack("i32", [1] * 21), 0, 20) == 21


def test_a_width_beyond_all_vectors_does_not_wrap_to_zero(optimise):
    body = f"{START} {STEP} store i32 %i, ptr %here {END}"
    hints = [
        f'!{{!"llvm.loop.{name}", i32 65536}}' for name in ("vectorize.width", "interleave.count")
    ]
    after = optimise(function(body, *hints, width=32), "loop-vectorize")
    assert re.search(r"umin.i32\(i32 %\w+, i32 65536\)", after)


def test_an_alignment_of_some_trips_is_not_claimed_for_all(optimise):
    body = f"""{START} {STEP}
  %is_chosen = icmp eq i32 %i, %gap
  br i1 %is_chosen, label %then, label %latch
then:
  store i32 1, ptr %here, align 64 {END}"""
    assert re.search(r"vp.store.*ptr align 4 ", optimise(function(body), "loop-vectorize"))


def test_a_counter_does_not_show_its_first_value_throughout(optimise):
    record = "#dbg_value(i32 {}, !4, !DIExpression(), !5)"
    body = f"{record.format(0)} {START} {record.format('%i')} {STEP} store i32 %i, ptr %here {END}"
    text = (
        function(body).replace('+v" {', '+v" !dbg !3 {')
        + """
!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!7}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !6, emissionKind: FullDebug)
!3 = distinct !DISubprogram(name: "f", file: !6, spFlags: DISPFlagDefinition, unit: !2)
!4 = !DILocalVariable(name: "i", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
!6 = !DIFile(filename: "f.c", directory: "")
!7 = !{i32 2, !"Debug Info Version", i32 3}
"""
    )
    after = optimise(text, "loop-vectorize")
    assert "poison, !" in after[after.index("vector.body:") : after.index("vp.store")]
