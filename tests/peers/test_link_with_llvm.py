"""`imugi link` gives what `llvm-link` gives, but for order and for what nothing uses."""

import re

import pytest

FIRST = """
%pair = type { i32, ptr }
%later = type opaque
$any = comdat any
$large = comdat largest
module asm "first:"
@any = weak_odr global i32 1, comdat
@large = global i8 1, comdat
@zeros = common global i8 0, align 16
@weak = weak global i32 1
@once = linkonce global i32 1
@maybe = extern_weak global i32
@seen = external hidden global %later
@fixed = external constant i32
@loose = unnamed_addr constant %pair { i32 1, ptr @local }
@local = internal global i32 1
@list = appending global [1 x ptr] [ptr @weak]
@uses = global [4 x ptr] [ptr @once, ptr @maybe, ptr @fixed, ptr @seen]
declare i32 @f(ptr)
define i32 @g() {
  %x = call i32 @f(ptr getelementptr (%pair, ptr @loose, i32 0, i32 1))
  ret i32 %x
}
!llvm.module.flags = !{!0, !1, !2, !3, !4, !5, !6}
!named = !{!7}
!0 = !{i32 7, !"most", i32 1}
!1 = !{i32 8, !"least", i32 2}
!2 = !{i32 8, !"only here", i32 2}
!3 = !{i32 5, !"all", !7}
!4 = !{i32 6, !"each", !7}
!5 = !{i32 1, !"overridden", i32 1}
!6 = !{i32 2, !"warned", i32 1}
!7 = !{!"a"}
"""
SECOND = """
%twin = type { i32, ptr }
%later = type { i64 }
$any = comdat any
$large = comdat largest
module asm "second:"
@any = weak_odr global i32 2, comdat
@large = global i64 2, comdat
@zeros = common global i64 0, align 8
@weak = global i32 2
@once = weak global i32 2
@maybe = extern_weak global i32
@seen = global %later { i64 2 }
@fixed = external global i32
@loose = external constant %twin
@local = global i32 2
@list = appending global [3 x ptr] [ptr @maybe, ptr @fixed, ptr @loose]
@f = alias i32 (ptr), ptr @h
define i32 @h(ptr %p) {
  %x = load %twin, ptr %p
  ret i32 2
}
!llvm.module.flags = !{!0, !1, !3, !4, !5, !6}
!named = !{!7}
!0 = !{i32 7, !"most", i32 2}
!1 = !{i32 8, !"least", i32 1}
!3 = !{i32 5, !"all", !7}
!4 = !{i32 6, !"each", !7}
!5 = !{i32 4, !"overridden", i32 2}
!6 = !{i32 2, !"warned", i32 2}
!7 = !{!"a", !"b"}
"""
CXX = """
template <class T> struct Box { static int count; virtual T get() { return count++; } };
int seed();
template <class T> int Box<T>::count = seed();
static int own = seed();
int NAME() { auto box = new Box<int>; try { return box->get() + own; } catch (int) { return 0; } }
"""


def joined_by_both(shell, files):
    """Each as LLVM prints it."""
    tidy = "opt-22 -S -passes=globaldce"
    return [
        shell(f"{tool} {files} -o joined.bc 2>warnings && {tidy} joined.bc")
        for tool in ("imugi link", "llvm-link-22")
    ]


def facts(text):
    """Its lines, without the numbers that depend on order."""
    lines = [each for each in text.splitlines() if not each.startswith((";", "source_filename"))]
    return {re.sub(r"distinct |(?<=[!#])\d+|(?<=\w)\.\d+", "", each) for each in lines}


def test_linkage_comdats_types_and_flags(shell):
    shell("true", {"a.ll": FIRST, "b.ll": SECOND})
    ours, theirs = joined_by_both(shell, "a.ll b.ll")
    assert facts(ours) == facts(theirs), ours + theirs


@pytest.mark.parametrize("debug", ["", "-g"])
def test_cxx(shell, debug):
    clang = f"clang++-22 --target=riscv64-linux-gnu -O1 -Xclang -disable-llvm-passes {debug}"
    for name in "ab":
        shell(f"{clang} -c -emit-llvm -DNAME={name} {name}.cpp", {f"{name}.cpp": CXX})
    ours, theirs = joined_by_both(shell, "a.bc b.bc")
    code = [facts(text.partition("\n!llvm.")[0]) for text in (ours, theirs)]
    assert code[0] == code[1]
    assert ours.count("DICompileUnit(") == theirs.count("DICompileUnit(") == 2 * bool(debug)
    assert ours.count('!"omnipotent char"') == 1
