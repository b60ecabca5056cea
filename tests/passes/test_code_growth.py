"""Unrolling and inlining must earn their bytes, and what we own is aligned for its accesses."""

LAYOUT = 'target datalayout = "e-m:e-p:64:64-i64:64-n32:64-S128"\n'


def counted_loop(name, trips, body):
    return f"""{LAYOUT}
    define i32 @{name}(ptr %p) {{
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
      %at = getelementptr inbounds i32, ptr %p, i32 %i
      {body}
      %next = add nuw nsw i32 %i, 1
      %again = icmp ne i32 %next, {trips}
      br i1 %again, label %loop, label %done
    done:
      ret i32 %more
    }}"""


SQUARES = "%more = mul i32 %i, %i\n store i32 %more, ptr %at"
SUM = "%x = load i32, ptr %at\n %more = add i32 %sum, %x"


def test_a_long_loop_of_constant_stores_stays_a_loop(optimise):
    assert optimise(counted_loop("f", 64, SQUARES), "default<O2>").count("store") <= 4
    assert "br " not in optimise(counted_loop("f", 4, SQUARES), "default<O2>")


def test_a_long_sum_is_unrolled_in_part_unless_it_runs_once(optimise):
    assert optimise(counted_loop("f", 64, SUM), "default<O2>").count("load") == 4
    assert optimise(counted_loop("main", 64, SUM), "default<O2>").count("load") == 1


def test_a_call_through_a_struct_is_inlined_once_it_is_direct(optimise):
    text = """
    define internal i32 @twice(i32 %x) {
      %y = shl i32 %x, 1
      ret i32 %y
    }
    define internal i32 @apply(ptr %holder, i32 %x) {
      %callee = load ptr, ptr %holder
      %y = call i32 %callee(i32 %x)
      ret i32 %y
    }
    define i32 @f(i32 %x) {
      %holder = alloca ptr
      store ptr @twice, ptr %holder
      %y = call i32 @apply(ptr %holder, i32 %x)
      ret i32 %y
    }"""
    assert "call" not in optimise(text, "inline")


def walk(variable, step):
    return f"""{LAYOUT}
    @buffer = {variable} [64 x i8] zeroinitializer, align 1
    declare i1 @use(ptr, i64)
    define void @f() {{
    entry:
      br label %loop
    loop:
      %p = phi ptr [ @buffer, %entry ], [ %next, %loop ]
      %x = load i64, ptr %p, align 1
      %again = call i1 @use(ptr @buffer, i64 %x)
      %next = getelementptr i8, ptr %p, i64 {step}
      br i1 %again, label %loop, label %done
    done:
      ret void
    }}"""


def test_words_of_our_own_buffer_are_aligned_as_far_as_the_stride_allows(optimise):
    def load(*shape):
        return optimise(walk(*shape), "globalopt,instcombine").partition("load")[2].split("\n")[0]

    assert load("internal global", 8).endswith("align 8")
    assert load("internal global", 6).endswith("align 2")
    assert load("weak global", 8).endswith("align 1")


def dot_products(factor, core):
    return f"""{LAYOUT}
    define void @f(ptr %p, ptr %out, i64 %n, i32 %k) "tune-cpu"="{core}" {{
    entry:
      br label %outer
    outer:
      %row = phi i64 [ 0, %entry ], [ %next_row, %latch ]
      br label %loop
    loop:
      %i = phi i64 [ 0, %outer ], [ %next, %loop ]
      %sum = phi i32 [ 1, %outer ], [ %more, %loop ]
      %at = getelementptr inbounds i32, ptr %p, i64 %i
      %x = load i32, ptr %at
      %product = mul i32 %x, {factor}
      %more = add i32 %sum, %product
      %next = add nuw nsw i64 %i, 1
      %again = icmp ne i64 %next, %n
      br i1 %again, label %loop, label %latch
    latch:
      store i32 %more, ptr %out
      %next_row = add i64 %row, 1
      %rows = icmp ne i64 %next_row, %n
      br i1 %rows, label %outer, label %done
    done:
      ret void
    }}"""


def test_an_unknown_count_is_unrolled_only_where_the_copies_fill_stalls(optimise):
    def loads(*shape):
        return optimise(dot_products(*shape), "default<O2>").count("load")

    assert loads("%k", "rocket") == 5
    assert loads("%sum", "rocket") == 1  # Each product waits for the last.
    assert loads("%k", "picorv32") == 1  # Nothing runs beside its multiplier.
