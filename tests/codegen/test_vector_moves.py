"""Vector loads, stores, constants and shuffles: what they compute, and which instructions do it."""

import pytest
from backend_tools import assembly
from random_vector_moves import INPUT, KINDS, OUTPUT_SIZE, Case
from vector_tools import pack, unpack, vector_machines

from imugi.support.errors import InputError

NARROW = ["i8", "i16", "i32", "half", "float"]
ALL = "splat (i1 true)"


@pytest.mark.parametrize(
    ("width", "features", "level", "elements", "first"),
    [
        (64, "m f d v", 2, [*NARROW, "i64", "double"], 0),
        (32, "m f d v zvfh", 2, [*NARROW, "i64", "double", "bfloat"], 100),
        (32, "m zve32x zvl64b", 2, NARROW, 200),
        (64, "m zve64x zvl256b", 0, ["i8", "i64", "double"], 300),
    ],
)
def test_random_moves_store_the_right_bytes(width, features, level, elements, first):
    seeds = range(first, first + 2 * len(KINDS))
    text = "".join(Case(seed, 2, elements).text for seed in seeds)
    for machine in vector_machines(text, width, features, level):
        for seed in seeds:
            case, output = Case(seed, machine.vscale, elements), bytearray(OUTPUT_SIZE)
            machine.call(case.name, INPUT, output)
            assert case.faults(output) == [], f"{machine}\n{case.text}"


def mnemonics(text):
    return [line.split()[0] for line in assembly(text, features="m f d v zba")]


def vector_work(text):
    return [each for each in mnemonics(text) if each[0] == "v" and not each.startswith("vset")]


@pytest.mark.parametrize(
    ("lanes", "wanted"),
    [
        ("0 1 2 3", ""),
        ("2 2 2 2", "vrgather.vi"),
        ("1 2 3 4", "vslidedown.vi vslideup.vi"),
        ("0 1 4 5", "vslideup.vi"),
        ("0 5 2 7", "vmv.v.i vmerge.vvm"),
        ("0 4 1 5", "vwaddu.vv vwmaccu.vx"),
        ("0 2 poison poison", "vnsrl.wi"),
        ("3 2 1 0", "vid.v vrsub.vi vrgather.vv"),
    ],
)
def test_a_shuffle_takes_the_cheap_form(lanes, wanted):
    picks = ", ".join(f"i32 {each}" for each in lanes.split())
    found = vector_work(f"""define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b) {{
      %c = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <{picks}>
      ret <4 x i32> %c
    }}""")
    assert [each for each in found if each != "vmv1r.v"] == wanted.split()


def strip_mined(body, counter=""):
    """A loop over `%n` lanes, at `%i`, of which each trip takes `%vl`."""
    return f"""define void @f(ptr %to, ptr %from, i64 %n) {{
    entry:
      %lanes = call <vscale x 2 x i64> @llvm.stepvector()
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %left = phi i64 [%n, %entry], [%fewer, %loop]
      {counter}
      %vl = call i32 @llvm.experimental.get.vector.length(i64 %left, i32 2, i1 true)
      %step = zext i32 %vl to i64
      {body}
      %q = getelementptr i32, ptr %to, i64 %i
      call void @llvm.vp.store(<vscale x 2 x i32> %x, ptr %q, <vscale x 2 x i1> {ALL}, i32 %vl)
      %next = add i64 %i, %step
      %fewer = sub i64 %left, %step
      %done = icmp eq i64 %fewer, 0
      br i1 %done, label %exit, label %loop
    exit:
      ret void
    }}"""


def check_loop(text, source, expected):
    for machine in vector_machines(text):
        result = pack("i32", [0] * len(expected))
        machine.call("f", result, pack("i32", source), len(expected))
        assert unpack("i32", result) == expected


@pytest.mark.parametrize("compared", ["%fewer, 0", "%left, %step"])
def test_pointers_step_by_the_length_and_the_index_dies(compared):
    text = strip_mined(f"""
      %p = getelementptr i32, ptr %from, i64 %i
      %x = call <vscale x 2 x i32> @llvm.vp.load(ptr %p, <vscale x 2 x i1> {ALL}, i32 %vl)""")
    text = text.replace("%fewer, 0", compared)
    assert sorted(mnemonics(text)) == "bnez ret sh2add sh2add sub vle32.v vse32.v vsetvli".split()
    check_loop(text, range(37), list(range(37)))


def test_a_reversed_loop_starts_each_access_a_length_lower():
    text = strip_mined(f"""
      %top = sub i64 %n, %i
      %low = sub i64 %top, %step
      %p = getelementptr i32, ptr %from, i64 %low
      %y = call <vscale x 2 x i32> @llvm.vp.load(ptr %p, <vscale x 2 x i1> {ALL}, i32 %vl)
      %x = call <vscale x 2 x i32> @llvm.experimental.vp.reverse(
        <vscale x 2 x i32> %y, <vscale x 2 x i1> {ALL}, i32 %vl)""")
    check_loop(text, range(37), list(range(36, -1, -1)))


def test_reversals_round_an_operation_cancel():
    reverse = "call <8 x i16> @llvm.vector.reverse(<8 x i16> {})"
    text = f"""define <8 x i16> @f(<8 x i16> %a, <8 x i16> %b) {{
      %x = {reverse.format("%a")}
      %y = {reverse.format("%b")}
      %sum = add <8 x i16> %x, %y
      %back = {reverse.format("%sum")}
      ret <8 x i16> %back
    }}"""
    assert vector_work(text) == ["vadd.vv"]


def test_a_gather_by_a_vector_of_counters_is_strided():
    text = strip_mined(
        f"""
      %p = getelementptr {{i32, i32, i32}}, ptr %from, <vscale x 2 x i64> %each, i32 2
      %x = call <vscale x 2 x i32> @llvm.vp.gather(
        <vscale x 2 x ptr> %p, <vscale x 2 x i1> {ALL}, i32 %vl)
      %one = insertelement <vscale x 2 x i64> poison, i64 %step, i32 0
      %steps = shufflevector <vscale x 2 x i64> %one, <vscale x 2 x i64> poison,
        <vscale x 2 x i32> zeroinitializer
      %later = add <vscale x 2 x i64> %each, %steps""",
        "%each = phi <vscale x 2 x i64> [%lanes, %entry], [%later, %loop]",
    )
    assert vector_work(text) == ["vlse32.v", "vse32.v"]
    check_loop(text, range(111), list(range(2, 111, 3)))


def test_a_scatter_whose_lanes_may_overlap_stays_in_order():
    text = """define void @f(<2 x i32> %x, ptr %base, i64 %stride) {
      %one = insertelement <2 x i64> poison, i64 %stride, i32 0
      %both = shufflevector <2 x i64> %one, <2 x i64> poison, <2 x i32> zeroinitializer
      %offsets = mul <2 x i64> %both, <i64 0, i64 1>
      %p = getelementptr i32, ptr %base, <2 x i64> %offsets
      call void @llvm.masked.scatter(<2 x i32> %x, <2 x ptr> align 4 %p, <2 x i1> splat (i1 true))
      ret void
    }"""
    assert vector_work(text)[-1] == "vsoxei64.v"
    assert vector_work(text.replace("i64 %stride, i32", "i64 3, i32")) == ["vsse32.v"]


def test_a_deinterleaved_load_is_a_segment_load():
    pair = "{<vscale x 2 x i32>, <vscale x 2 x i32>}"
    text = strip_mined(f"""
      %p = getelementptr [2 x i32], ptr %from, i64 %i
      %both = shl nuw i32 %vl, 1
      %y = call <vscale x 4 x i32> @llvm.vp.load(ptr %p, <vscale x 4 x i1> {ALL}, i32 %both)
      %fields = call {pair} @llvm.vector.deinterleave2(<vscale x 4 x i32> %y)
      %x = extractvalue {pair} %fields, 1""")
    assert vector_work(text)[0] == "vlseg2e32.v"
    check_loop(text, range(74), list(range(1, 74, 2)))


@pytest.mark.parametrize("alignment", [1, 2])
def test_a_first_fault_load_stops_at_the_end_of_memory(alignment):
    result = "{<8 x i16>, i32}"
    text = f"""define i32 @f(ptr %to, ptr %from) {{
      %got = call {result} @llvm.vp.load.ff(ptr align {alignment} %from, <8 x i1> {ALL}, i32 8)
      %x = extractvalue {result} %got, 0
      %count = extractvalue {result} %got, 1
      call void @llvm.vp.store(<8 x i16> %x, ptr %to, <8 x i1> {ALL}, i32 %count)
      ret i32 %count
    }}"""
    for machine in vector_machines(text):
        copy = pack("i16", [0] * 8)
        count = machine.call("f", copy, pack("i16", [700, 800, 900]))
        assert 1 <= count <= 3
        assert unpack("i16", copy) == [700, 800, 900][:count] + [0] * (8 - count)


def test_a_short_mask_is_stored_with_zeros_above_it():
    text = """define void @f(ptr %p) {
      %old = load <3 x i1>, ptr %p
      %new = xor <3 x i1> %old, splat (i1 true)
      store <3 x i1> %new, ptr %p
      ret void
    }"""
    for machine in vector_machines(text):
        byte = bytearray([2])
        machine.call("f", byte)
        assert byte == bytearray([5])


def test_match_finds_any_of_a_set():
    text = f"""define i8 @f(ptr %p) {{
      %x = load <8 x i8>, ptr %p, align 1
      %found = call <8 x i1> @llvm.experimental.vector.match(
        <8 x i8> %x, <2 x i8> <i8 97, i8 110>, <8 x i1> {ALL})
      %bits = bitcast <8 x i1> %found to i8
      ret i8 %bits
    }}"""
    for machine in vector_machines(text):
        assert machine.call("f", b"bananas!") & 255 == 0b00111110


def test_a_short_constant_is_stored_as_words():
    text = "define void @f(ptr %p) {\n store <2 x i64> zeroinitializer, ptr %p\n ret void\n}"
    assert mnemonics(text) == ["sd", "sd", "ret"]
    assert "vse64.v" in mnemonics(text.replace("store", "store volatile"))


def test_a_fixed_vector_of_several_groups_comes_out_of_a_scalable_one():
    text = """define void @f(ptr %to, ptr %from) {
      %whole = load <vscale x 8 x i64>, ptr %from, align 8
      %part = call <32 x i64> @llvm.vector.extract(<vscale x 8 x i64> %whole, i64 0)
      store <32 x i64> %part, ptr %to, align 8
      ret void
    }"""
    (machine,) = vector_machines(text, lengths=[256])
    result = pack("i64", [0] * 32)
    machine.call("f", result, pack("i64", range(32)))
    assert unpack("i64", result) == list(range(32))


@pytest.mark.parametrize("index", [4, 32, 4_000_000_000])
def test_a_fixed_vector_far_into_a_scalable_one_needs_no_great_frame(index):
    text = f"""define void @f(ptr %to, ptr %from) {{
      %whole = load <vscale x 32 x i32>, ptr %from, align 4
      %part = call <4 x i32> @llvm.vector.extract(<vscale x 32 x i32> %whole, i64 {index})
      store <4 x i32> %part, ptr %to, align 4
      ret void
    }}"""
    for machine in vector_machines(text, 32):
        lanes, result = range(32 * machine.vscale), pack("i32", [0] * 4)
        machine.call("f", result, pack("i32", lanes))
        assert index not in lanes or unpack("i32", result) == list(lanes[index : index + 4])


def test_a_tuple_is_stored_a_register_to_a_field_and_may_be_zero():
    type = 'target("riscv.vector.tuple", <vscale x 2 x i8>, 3)'
    text = f"define void @f(ptr %p) {{\n store {type} zeroinitializer, ptr %p\n ret void\n}}"
    for machine in vector_machines(text):
        memory = bytearray([9] * 24 * machine.vscale)
        machine.call("f", memory)
        assert list(memory) == ([0] * 2 * machine.vscale + [9] * 6 * machine.vscale) * 3


def test_a_gather_that_states_no_alignment_has_none_when_it_is_strided():
    text = f"""define void @f(ptr %to, ptr %from) {{
      %p = getelementptr i8, ptr %from, <4 x i64> <i64 0, i64 3, i64 6, i64 9>
      %x = call <4 x i16> @llvm.masked.gather(<4 x ptr> %p, <4 x i1> {ALL}, <4 x i16> poison)
      store <4 x i16> %x, ptr %to
      ret void
    }}"""
    assert vector_work(text)[0] == "vlsseg2e8.v"
    for machine in vector_machines(text):
        result = bytearray(8)
        machine.call("f", result, bytes(range(11)))
        assert list(result) == [0, 1, 3, 4, 6, 7, 9, 10]


def test_a_zero_among_doubles_is_slid_in_on_rv32():
    text = """define void @f(ptr %p) {
      %x = load double, ptr %p
      %y = fneg double %x
      %z = fadd double %x, %x
      %a = insertelement <4 x double> zeroinitializer, double %x, i32 0
      %b = insertelement <4 x double> %a, double %y, i32 2
      %c = insertelement <4 x double> %b, double %z, i32 3
      store <4 x double> %c, ptr %p
      ret void
    }"""
    for machine in vector_machines(text, 32):
        lanes = pack("double", [1.5] * 4)
        machine.call("f", lanes)
        assert unpack("double", lanes) == [1.5, 0, -1.5, 3]


def test_a_vector_of_one_pointer_is_cast_to_the_pointer():
    text = """define ptr @f(ptr %p) {
      %one = load <1 x ptr>, ptr %p
      %x = bitcast <1 x ptr> %one to ptr
      ret ptr %x
    }"""
    for machine in vector_machines(text):
        assert machine.call("f", pack("i64", [1234])) == 1234


def test_an_atomic_update_of_a_vector_goes_by_lanes():
    text = """define void @f(ptr %p, ptr %q) {
      %x = load <2 x float>, ptr %q
      %old = atomicrmw fadd ptr %p, <2 x float> %x seq_cst, align 8
      store <2 x float> %old, ptr %q
      ret void
    }"""
    for machine in vector_machines(text, features="m a f d v"):
        total, other = pack("float", [1, 2]), pack("float", [10, 20])
        machine.call("f", total, other)
        assert unpack("float", total + other) == [11, 22, 1, 2]


def test_a_constant_with_a_poison_lane_is_not_its_own_reverse():
    text = """define i24 @f(i24 %x) {
      %a = insertelement <2 x i24> zeroinitializer, i24 %x, i32 0
      %b = call <2 x i24> @llvm.vector.reverse(<2 x i24> %a)
      %sum = add <2 x i24> %b, <i24 poison, i24 5>
      %back = call <2 x i24> @llvm.vector.reverse(<2 x i24> %sum)
      %y = extractelement <2 x i24> %back, i32 0
      ret i24 %y
    }"""
    for machine in vector_machines(text):
        assert machine.call("f", 7) & 255 == 12


def test_inline_assembly_takes_a_short_vector_in_an_integer_register():
    text = """define void @f(ptr %p) {
      %a = load <2 x i16>, ptr %p
      %b = call <2 x i16> asm "addi $0, $1, 1", "=r,r"(<2 x i16> %a)
      %c = add <2 x i16> %b, %a
      store <2 x i16> %c, ptr %p
      ret void
    }"""
    for machine in vector_machines(text):
        lanes = pack("i16", [10, 20])
        machine.call("f", lanes)
        assert unpack("i16", lanes) == [21, 40]


@pytest.mark.parametrize("level", [0, 2])
def test_accesses_with_a_length_of_lanes_that_no_register_holds(level):
    type, on = "<4 x i64>", "<4 x i1> <i1 1, i1 0, i1 1, i1 1>, i32 %n"
    text = f"""define i32 @f(ptr %p, ptr %q, ptr %r, ptr %s, i32 %n) {{
      %a = call {type} @llvm.vp.load(ptr %p, {on})
      call void @llvm.experimental.vp.strided.store({type} %a, ptr %q, i32 16, {on})
      %from = getelementptr i64, ptr %p, <4 x i32> <i32 2, i32 99, i32 0, i32 99>
      %b = call {type} @llvm.vp.gather(<4 x ptr> %from, {on})
      call void @llvm.vp.store({type} %b, ptr %r, {on})
      %c = call {{{type}, i32}} @llvm.vp.load.ff(ptr %p, {on})
      %lanes = extractvalue {{{type}, i32}} %c, 0
      %read = extractvalue {{{type}, i32}} %c, 1
      %to = getelementptr i64, ptr %s, <4 x i32> <i32 1, i32 0, i32 0, i32 0>
      call void @llvm.vp.scatter({type} %lanes, <4 x ptr> %to, <4 x i1> {ALL}, i32 %read)
      ret i32 %read
    }}"""
    [machine] = vector_machines(text, 32, "m zve32x", level, lengths=[64])
    q, r, s = bytearray(40), bytearray(24), bytearray(16)
    assert machine.call("f", pack("i64", [5, 6, 7]), q, r, s, 3) == 1
    assert [unpack("i64", each) for each in (q, r, s)] == [[5, 0, 0, 0, 7], [7, 0, 5], [0, 5]]


@pytest.mark.parametrize("type", ["<4 x i32>", "<16 x i32>", "<vscale x 2 x i32>"])
def test_frozen_lanes_are_the_same_after_a_call(type):
    text = f"""declare void @elsewhere()
    define void @f(ptr %p, ptr %q, i32 %x) {{
      %one = insertelement {type} poison, i32 %x, i32 0
      %all = freeze {type} %one
      store volatile {type} %all, ptr %p
      call void @elsewhere()
      store volatile {type} %all, ptr %q
      ret void
    }}"""
    lines = mnemonics(text)
    assert lines.count("vmv.s.x") == 1
    for machine in vector_machines(text, imports={"elsewhere": lambda *_: 0}):
        before, after = bytearray(64), bytearray(64)
        machine.call("f", before, after, 7)
        assert before == after and before[0] == 7


def test_a_lane_that_is_off_gives_the_library_no_zero_to_divide_by():
    type = "<3 x i64>"
    text = f"""define void @f(ptr %p, ptr %q, i32 %n) {{
      %a = load {type}, ptr %p, align 8
      %b = load {type}, ptr %q, align 8
      %c = call {type} @llvm.vp.udiv({type} %a, {type} %b, <3 x i1> <i1 0, i1 1, i1 1>, i32 %n)
      store {type} %c, ptr %p, align 8
      ret void
    }}"""
    divisors = []

    def divide(processor, *words):
        divisors.append(words[2])
        return 0

    [machine] = vector_machines(text, 32, "m zve32x", 2, {"__udivdi3": divide}, [64])
    machine.call("f", pack("i64", [8, 8, 8]), pack("i64", [0, 4, 0]), 2)
    assert 4 in divisors and 0 not in divisors


@pytest.mark.parametrize("features", ["m", "m v"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [("load", "ptr %p"), ("add.v2i32", "<2 x i32> %x, <2 x i32> %x"), ("freeze", "<2 x i32> %x")],
)
def test_an_unknown_intrinsic_is_not_the_instruction_of_that_name(features, name, arguments):
    types = arguments.replace(" %p", "").replace(" %x", "")
    text = f"""declare <2 x i32> @llvm.{name}({types})
    define <2 x i32> @f(ptr %p, <2 x i32> %x) {{
      %r = call <2 x i32> @llvm.{name}({arguments})
      ret <2 x i32> %r
    }}"""
    with pytest.raises(InputError, match=f"@llvm.{name} is not supported"):
        vector_machines(text, 64, features)
