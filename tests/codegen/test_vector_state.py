"""The fewest `vsetvli`s, rounding modes, shortened lengths and folded merges."""

import pytest
from backend_tools import assembly, compiled
from vector_tools import pack, unpack, vector_machines

V, H, M = "<vscale x 4 x i32>", "<vscale x 4 x i16>", "<vscale x 4 x i1>"
F = "<vscale x 4 x float>"
ALL = f"{M} splat (i1 true)"


def lines_of(text):
    return assembly(text + "\ndeclare void @g()", features="m f d v")


def settings(lines):
    return [each for each in lines if each.startswith("vset")]


def vector_names(lines):
    return [each.split()[0] for each in lines if each.startswith("v")]


def add(name, operand, length="%n"):
    return f"%{name} = call {V} @llvm.riscv.vadd({V} poison, {V} %{operand}, i32 1, i64 {length})"


def loop(body, parameters=""):
    """`body` makes %y of %x, `%trips` times."""
    return f"""define {V} @f({V} %start, i64 %n, i64 %trips{parameters}) {{
    entry:
      br label %loop
    loop:
      %x = phi {V} [%start, %entry], [%y, %latch]
      %i = phi i64 [0, %entry], [%next, %latch]
      {body}
      br label %latch
    latch:
      %next = add i64 %i, 1
      %more = icmp ne i64 %next, %trips
      br i1 %more, label %loop, label %done
    done:
      ret {V} %y
    }}"""


def in_loop(text):
    lines = compiled(text + "\ndeclare void @g()", features="m f d v").decode().splitlines()
    lines = [" ".join(each.split()) for each in lines]
    end = next(at for at, each in enumerate(lines) if each.startswith("bne"))
    start = lines.index(lines[end].split()[-1] + ":")
    return lines[min(start, end) : max(start, end)]


STRIP_MINED = f"""define i32 @f(ptr %p, ptr %q, i64 %count) {{
entry:
  br label %loop
loop:
  %left = phi i64 [%count, %entry], [%rest, %loop]
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi {V} [zeroinitializer, %entry], [%kept, %loop]
  %vl = call i32 @llvm.experimental.get.vector.length(i64 %left, i32 4, i1 true)
  %from = getelementptr i32, ptr %p, i64 %i
  %x = call {V} @llvm.vp.load(ptr %from, {ALL}, i32 %vl)
  %square = mul {V} %x, %x
  %y = xor {V} %square, %x
  %to = getelementptr i32, ptr %q, i64 %i
  call void @llvm.vp.store({V} %y, ptr %to, {ALL}, i32 %vl)
  %more = add {V} %sum, %y
  %kept = call {V} @llvm.vp.merge({ALL}, {V} %more, {V} %sum, i32 %vl)
  %step = zext i32 %vl to i64
  %next = add i64 %i, %step
  %rest = sub i64 %left, %step
  %again = icmp ne i64 %rest, 0
  br i1 %again, label %loop, label %done
done:
  %total = call i32 @llvm.vector.reduce.add({V} %kept)
  ret i32 %total
}}"""


def test_a_strip_mined_loop_has_one_setting_and_no_move():
    lines = in_loop(STRIP_MINED)
    assert vector_names(lines) == "vsetvli vle32.v vmul.vv vxor.vv vse32.v vadd.vv".split()
    assert settings(lines)[0].endswith("e32, m2, tu, ma")
    assert not any(each.startswith("mv ") for each in lines)
    for machine in vector_machines(STRIP_MINED):
        out, expected = pack("i32", [0] * 45), [x * x ^ x for x in range(45)]
        assert machine.call("f", pack("i32", range(45)), out, 45) == sum(expected)
        assert unpack("i32", out) == expected


def test_loads_and_stores_need_only_the_ratio_and_a_change_of_width_keeps_the_length():
    lines = lines_of(f"""define void @f(ptr %p, i64 %n) {{
      %a = call {H} @llvm.riscv.vle({H} poison, ptr %p, i64 %n)
      %b = call {V} @llvm.riscv.vle({V} poison, ptr %p, i64 %n)
      %c = call {V} @llvm.riscv.vwadd.w({V} poison, {V} %b, {H} %a, i64 %n)
      {add("d", "c")}
      call void @llvm.riscv.vse({V} %d, ptr %p, i64 %n)
      ret void
    }}""")
    expected = ["vsetvli zero, a1, e16, m1, ta, ma", "vsetvli zero, zero, e32, m2, ta, ma"]
    assert settings(lines) == expected


@pytest.mark.parametrize(
    "length, expected",
    [("3", "vsetivli zero, 3,"), ("20", "vsetivli zero, 20,"), ("-1", "vsetvli a5, zero,")],
)
def test_a_constant_length_takes_no_register(length, expected):
    lines = lines_of(f"define {V} @f({V} %x) {{ {add('y', 'x', length)}\nret {V} %y }}")
    assert lines[0].startswith(expected) and len(lines) == 3


def test_a_setting_that_a_loop_never_changes_is_made_before_it():
    text = loop(add("y", "x"))
    assert len(settings(lines_of(text))) == 1
    assert vector_names(in_loop(text)) == ["vadd.vi"]


@pytest.mark.parametrize("spoiler", ["call void @g()", 'call void asm sideeffect "nop", ""()'])
def test_calls_and_assembly_spoil_the_state(spoiler):
    store = f"call void @llvm.riscv.vse({V} %x, ptr %p, i64 4)"
    lines = lines_of(f"define void @f({V} %x, ptr %p) {{ {store}\n{spoiler}\n{store}\nret void }}")
    assert len(settings(lines)) == 2


def test_a_first_fault_load_leaves_the_length_that_follows_it():
    lines = lines_of(f"""define {V} @f(ptr %p, i64 %m) {{
      %both = call {{{V}, i64}} @llvm.riscv.vleff({V} poison, ptr %p, i64 %m)
      %x = extractvalue {{{V}, i64}} %both, 0
      %n = extractvalue {{{V}, i64}} %both, 1
      {add("y", "x")}
      ret {V} %y
    }}""")
    assert settings(lines)[0] == "vsetvli zero, a1, e32, m2, ta, ma"
    assert all(each.startswith("vsetvli zero, zero") for each in settings(lines)[1:])


def test_a_setting_does_not_overwrite_the_address_of_a_load_before_it():
    """The copy of %a needs a valid `vtype`, and %vl takes the register of %p."""
    text = f"""define i64 @f(ptr %p, ptr %q, i64 %n) {{
      %a = load {V}, ptr %q
      %r = call {{i64, {V}}} @slide({V} %a, ptr %p, i64 %n)
      %s = extractvalue {{i64, {V}}} %r, 1
      store {V} %s, ptr %q
      %vl = extractvalue {{i64, {V}}} %r, 0
      ret i64 %vl
    }}
    define {{i64, {V}}} @slide({V} %a, ptr %p, i64 %n) {{
      %b = load {V}, ptr %p
      %vl = call i64 @llvm.riscv.vsetvli(i64 %n, i64 2, i64 1)
      %s = call {V} @llvm.riscv.vslideup({V} %b, {V} %a, i64 1, i64 %vl, i64 0)
      %r = insertvalue {{i64, {V}}} poison, i64 %vl, 0
      %both = insertvalue {{i64, {V}}} %r, {V} %s, 1
      ret {{i64, {V}}} %both
    }}"""
    for machine in vector_machines(text):
        count = 4 * machine.vscale
        old, new = list(range(count)), pack("i32", range(100, 100 + count))
        assert machine.call("f", pack("i32", old), new, 3) == 3
        assert unpack("i32", new) == [0, 100, 101, *old[3:]]


def test_vxrm_is_written_once_before_a_loop():
    text = loop(f"%y = call {V} @llvm.riscv.vaadd({V} poison, {V} %x, i32 1, i64 2, i64 %n)")
    assert lines_of(text).count("csrwi vxrm, 2") == 1
    assert "csrwi vxrm, 2" not in in_loop(text)


def test_frm_is_put_back_before_anything_rounds_by_it():
    def divide(name, mode):
        operands = f"{F} poison, {F} %x, float 3.0, i64 {mode}, i64 1"
        return f"%{name} = call {F} @llvm.riscv.vfdiv({operands})"

    def store(name, at):
        return f"%{name}.p = getelementptr float, ptr %p, i64 {at}\n" + (
            f"call void @llvm.riscv.vse({F} %{name}, ptr %{name}.p, i64 1)"
        )

    steps = [divide("down", 2), divide("up", 3), divide("usual", 7), divide("zero", 1)]
    steps += [store(name, at) for at, name in enumerate(["down", "up", "usual", "zero"])]
    head = f"define i32 @f(ptr %p) {{\n%x = call {F} @llvm.riscv.vle({F} poison, ptr %p, i64 1)"
    tail = "%mode = call i32 @llvm.get.rounding()\nret i32 %mode }"
    for machine in vector_machines("\n".join([head, *steps, tail])):
        data = pack("float", [1.0] * 4)
        assert machine.call("f", data) == 1  # To nearest.
        assert unpack("i32", data) == [0x3EAAAAAA, 0x3EAAAAAB, 0x3EAAAAAB, 0x3EAAAAAA]


def test_a_merge_becomes_a_mask():
    lines = lines_of(f"""define {V} @f({V} %a, {V} %b, {M} %m) {{
      %c = mul {V} %a, %b
      %d = call {V} @llvm.riscv.vmerge({V} poison, {V} %a, {V} %c, {M} %m, i64 -1)
      ret {V} %d
    }}""")
    assert lines[1:] == ["vmul.vv v8, v8, v10, v0.t", "ret"] and lines[0].endswith("ta, mu")


def test_a_load_is_not_merged_past_a_store():
    lines = lines_of(f"""define {V} @f({V} %a, ptr %p, {M} %m) {{
      %c = call {V} @llvm.riscv.vle({V} poison, ptr %p, i64 4)
      store i32 0, ptr %p
      %d = call {V} @llvm.riscv.vmerge({V} poison, {V} %a, {V} %c, {M} %m, i64 4)
      ret {V} %d
    }}""")
    assert vector_names(lines) == ["vsetivli", "vle32.v", "vmerge.vvm"]


@pytest.mark.parametrize("order, expected", [("abc", "vmacc"), ("bac", "vmadd"), ("bca", "vmadd")])
def test_a_multiply_add_overwrites_the_operand_that_dies(order, expected):
    operands = ", ".join(f"{V} %{each}" for each in order)
    lines = lines_of(f"""define {V} @f({V} %a, {V} %b, {V} %c, ptr %p) {{
      %d = call {V} @llvm.riscv.vmacc({operands}, i64 -1, i64 3)
      store volatile {V} %b, ptr %p
      store volatile {V} %c, ptr %p
      ret {V} %d
    }}""")
    assert lines[1].startswith(f"{expected}.vv v8") and len(lines) == 5


@pytest.mark.parametrize("reader", ["vslidedown", "vrgather.vx"])
def test_what_is_read_beyond_the_length_is_not_shortened(reader):
    policy = ", i64 3" if reader == "vslidedown" else ""
    text = f"""define i32 @f() {{
      %x = call {V} @llvm.riscv.vid({V} poison, i64 -1)
      %y = call {V} @llvm.riscv.{reader}({V} poison, {V} %x, i64 5, i64 1{policy})
      %z = call i32 @llvm.riscv.vmv.x.s({V} %y)
      ret i32 %z
    }}"""
    assert [each.call("f") for each in vector_machines(text)] == [5, 5]
