"""They are instructions of the table, so that passes know their effects, and not text."""

import pytest
from backend_tools import assembly, compiled, library

from imugi.mir.dependences import is_barrier

TEXT = """
define i32 @f(ptr %p, i32 %x) nounwind {
  %a = atomicrmw add ptr %p, i32 %x acquire
  fence acq_rel
  fence syncscope("singlethread") seq_cst
  %pair = cmpxchg ptr %p, i8 7, i8 9 seq_cst seq_cst
  store atomic i32 %a, ptr %p release, align 4
  %mode = call i32 @llvm.get.rounding()
  call void @llvm.set.rounding(i32 %x)
  %cycles = call i64 @llvm.readcyclecounter()
  %high = lshr i64 %cycles, 32
  %t = trunc i64 %high to i32
  %r = add i32 %t, %mode
  ret i32 %r
}
"""


@pytest.mark.parametrize("width", [32, 64])
def test_none_is_assembly_and_nothing_may_pass_them(width):
    barriers = {}

    def look(compilation, event):
        function = compilation.function
        barriers[event] = {e.mnemonic for e in function.instructions if is_barrier(function, e)}

    compiled(TEXT, width, "a f", observers=[look])
    real = {"amoadd.w.aq", "fence.tso", "fence", "BARRIER", "csrrs", "csrrw"}
    assert real | {"COMPARE_EXCHANGE"} <= barriers["isel"]
    assert real | {"lr.w.aqrl", "sc.w.rl"} <= barriers["block-placement"]
    assert not any("ASSEMBLY" in each for each in barriers.values())


def test_they_are_spelt_as_usual():
    lines = assembly(TEXT, 32, "a f")
    assert {"fence rw, w", "fence.tso"} <= set(lines)
    words = [each.split()[0] for each in lines]
    assert {"frrm", "fsrm"} <= set(words)
    at = words.index("rdcycleh")
    assert words[at : at + 4] == ["rdcycleh", "rdcycle", "rdcycleh", "bne"]


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_an_exchange_changes_only_its_own_bytes(bits):
    at = 0 if bits == 64 else bits // 8
    code = library(
        f"""define i64 @f(i64 %start, i{bits} %expected) {{
          %word = alloca i64
          store i64 %start, ptr %word
          %p = getelementptr i8, ptr %word, i64 {at}
          %pair = cmpxchg ptr %p, i{bits} %expected, i{bits} 5 acq_rel monotonic
          %r = load i64, ptr %word
          ret i64 %r
        }}""",
        features="a",
    )
    start = 0x1122334455667788
    old = start >> 8 * at & (1 << bits) - 1
    assert code.call("f", start, old) == start ^ (old ^ 5) << 8 * at
    assert code.call("f", start, old ^ 1) == start
