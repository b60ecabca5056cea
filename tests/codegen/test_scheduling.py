"""The scheduler hides latencies, and changes no result."""

import random

import backend_tools
import pytest

from imugi.support.errors import InputError

LAYOUT = 'target datalayout = "e-m:e-p:64:64-i64:64-n32:64-S128"\n'


def assembly(text, **fields):
    return backend_tools.assembly(LAYOUT + text, **fields)


def library(text, **fields):
    return backend_tools.library(LAYOUT + text, **fields)


def mnemonics(text, **fields):
    return [line.partition(" ")[0] for line in assembly(text, **fields)]


TWO_PRODUCTS = """
define i64 @f(ptr %p, i64 %x) {
  %a = load i64, ptr %p
  %ax = mul i64 %a, %x
  %q = getelementptr i64, ptr %p, i64 1
  %b = load i64, ptr %q
  %bx = mul i64 %b, %x
  %r = xor i64 %ax, %bx
  ret i64 %r
}"""


def test_loads_go_ahead_of_their_uses_only_where_the_core_would_wait():
    assert mnemonics(TWO_PRODUCTS, tune="rocket")[:4] == ["ld", "ld", "mul", "mul"]
    assert mnemonics(TWO_PRODUCTS, tune="picorv32")[:4] == ["ld", "mul", "ld", "mul"]
    assert mnemonics(TWO_PRODUCTS, level=0)[:4] == ["ld", "mul", "ld", "mul"]


def test_the_function_may_name_its_core_and_an_unknown_flag_is_refused():
    named = TWO_PRODUCTS.replace("%x) {", '%x) "tune-cpu"="picorv32" {')
    assert mnemonics(named)[:4] == ["ld", "mul", "ld", "mul"]
    with pytest.raises(InputError, match="unknown core 'rockett'"):
        assembly(TWO_PRODUCTS, tune="rockett")


def copy_then_load(first, middle, second, attributes=""):
    return f"""
    define i64 @f(ptr {attributes} %p, ptr %q, ptr %r, i64 %x) {{
      %a = {first}
      %b = mul i64 %a, %x
      store i64 %b, ptr %p
      {middle}
      %c = {second}
      %d = mul i64 %c, %x
      ret i64 %d
    }}"""


PLAIN_Q, PLAIN_R = "load i64, ptr %q", "load i64, ptr %r"


def accesses(text, **fields):
    return [each for each in mnemonics(text, **fields) if each in ("ld", "sd")]


def test_a_load_passes_a_store_only_if_they_cannot_meet():
    assert accesses(copy_then_load(PLAIN_Q, "", PLAIN_R)) == ["ld", "sd", "ld"]
    assert accesses(copy_then_load(PLAIN_Q, "", PLAIN_R, "noalias")) == ["ld", "ld", "sd"]


@pytest.mark.parametrize("features", ["m a", "m a ztso"])
@pytest.mark.parametrize(
    "middle",
    [
        'fence syncscope("singlethread") seq_cst',
        "fence acquire",
        'call void asm sideeffect "", "~{memory}"()',
    ],
)
def test_nothing_passes_a_barrier_even_if_it_is_no_instruction(features, middle):
    text = copy_then_load(PLAIN_Q, middle, PLAIN_R, "noalias")
    assert accesses(text, features=features) == ["ld", "sd", "ld"]


@pytest.mark.parametrize("features", ["m a", "m a ztso"])
@pytest.mark.parametrize("scope", ["", 'syncscope("singlethread")'])
def test_no_load_goes_ahead_of_one_that_acquires(features, scope):
    text = f"""
    define i64 @f(ptr %flag, ptr %data, i64 %x) {{
      %seen = load atomic i32, ptr %flag {scope} acquire, align 4
      %a = load i64, ptr %data
      %b = mul i64 %a, %x
      %c = mul i64 %b, %x
      %wide = sext i32 %seen to i64
      %r = add i64 %c, %wide
      ret i64 %r
    }}"""
    order = mnemonics(text, features=features)
    assert order.index("lw") < order.index("ld")


def test_volatile_accesses_keep_their_order():
    text = """
    define i64 @f(ptr %p, ptr %q, i64 %x) {
      %first = load volatile i32, ptr %p
      %a = load volatile i64, ptr %q
      %b = mul i64 %a, %x
      %c = mul i64 %b, %x
      ret i64 %c
    }"""
    assert [each for each in mnemonics(text) if each in ("lw", "ld")] == ["lw", "ld"]


COPY_LOOP = """
define void @f(ptr %to, ptr %from, ptr %end) {
entry:
  br label %loop
loop:
  %q = phi ptr [ %to, %entry ], [ %next.q, %loop ]
  %p = phi ptr [ %from, %entry ], [ %next.p, %loop ]
  %x = load i8, ptr %p
  store i8 %x, ptr %q
  %next.q = getelementptr i8, ptr %q, i64 1
  %next.p = getelementptr i8, ptr %p, i64 1
  %more = icmp ne ptr %next.p, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}"""


def test_pointers_step_while_a_load_is_on_its_way_and_no_trip_ends_in_a_copy():
    lines = assembly(COPY_LOOP, tune="rocket")
    assert [line.split()[0] for line in lines] == ["lbu", "addi", "addi", "sb", "bne", "ret"]
    assert "-1(" in lines[3]


def test_a_stall_before_a_branch_is_filled_from_the_likely_side():
    text = """
    define i64 @f(ptr %p, i64 %x, i64 %y) {
      %a = load i8, ptr %p
      %is_set = icmp ne i8 %a, 0
      br i1 %is_set, label %set, label %clear
    set:
      %b = xor i64 %x, %y
      store i64 %b, ptr %p
      ret i64 0
    clear:
      ret i64 1
    }"""
    assert mnemonics(text, tune="rocket")[:2] == ["lbu", "xor"]


def random_block(seed):
    """Loads, stores and arithmetic on two arrays that may be one, and the result."""
    chance = random.Random(seed)
    lines, steps, values = [], [], ["%x"]
    for number in range(120):
        name, kind = f"%v{number}", chance.choice(["load", "load", "store", "mul", "add", "xor"])
        a, b = chance.choice(values[-30:]), chance.choice(values)
        base, index = chance.choice("pq"), chance.randrange(6)
        if kind in ("load", "store"):
            lines.append(f"%at{number} = getelementptr i64, ptr %{base}, i64 {index}")
        if kind == "load":
            lines.append(f"{name} = load i64, ptr %at{number}")
        elif kind == "store":
            lines.append(f"store i64 {a}, ptr %at{number}")
        else:
            lines.append(f"{name} = {kind} i64 {a}, {b}")
        steps.append((name, kind, a, b, index + 2 * (base == "q")))
        values += [name] * (kind != "store")
    body = "\n".join(lines)
    text = f"""
    @cells = global [8 x i64] [{", ".join(f"i64 {3 + 7 * n}" for n in range(8))}]
    define i64 @work(ptr %p, ptr %q, i64 %x) noinline {{ {body} \n ret i64 {values[-1]} }}
    define i64 @f(i64 %x) {{
      %r = call i64 @work(ptr @cells, ptr getelementptr (i64, ptr @cells, i64 2), i64 %x)
      ret i64 %r
    }}"""
    cells, known = [3 + 7 * n for n in range(8)], {"%x": 12345}
    for name, kind, a, b, index in steps:
        x, y = known[a], known[b]
        if kind == "store":
            cells[index] = x
        else:
            known[name] = {"load": cells[index], "mul": x * y, "add": x + y, "xor": x ^ y}[kind]
            known[name] %= 1 << 64
    return text, known[values[-1]]


@pytest.mark.parametrize("core", ["rocket", "sifive-7-series", "vexriscv"])
def test_long_blocks_compute_the_same_in_any_order(core):
    for seed in range(4):
        text, expected = random_block(seed)
        assert library(text, tune=core).call("f", 12345) % (1 << 64) == expected


SELECT = """
define i64 @f(i1 zeroext %c, i64 %x) {
  %r = select i1 %c, i64 %x, i64 0
  ret i64 %r
}"""


def test_a_select_of_zero_is_a_mask():
    assert mnemonics(SELECT, tune="rocket") == ["neg", "and", "ret"]
    code = library(SELECT, tune="rocket")
    assert [code.call("f", c, 77) for c in (0, 1)] == [0, 77]
