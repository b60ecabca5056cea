"""Lane-wise vector operations: which instructions they become, and what they compute.

`peers/test_lanewise_with_llvm.py` checks the arithmetic on random programs.
"""

import math
import re

import pytest
from backend_tools import assembly, library
from vector_tools import pack, unpack, vector_machines

from imugi.support.errors import InputError

SHORT = {"B": "i8", "H": "i16", "W": "i32", "L": "i64", "Q": "i128", "F": "float", "D": "double"}
SHORT |= {"M": "i1", "P": "ptr", "G": "half"}
ARGUMENTS = "B %a, B %b, H %h, W %w, W %v, L %k, L %l, F %x, F %y, M %m, i16 %s, i32 %n"


def spelled(text, lanes="vscale x 4"):
    """A capital letter is a vector, and `#7` a splat of the last type named."""
    text = re.sub(
        r"\b([A-Z])\b([^A-Z#]*)#(-?[\d.]+)",
        lambda m: f"{m[1]}{m[2]}splat ({SHORT[m[1]]} {m[3]})",
        text,
    )
    return re.sub(r"\b[A-Z]\b", lambda m: f"<{lanes} x {SHORT[m[0]]}>", text).replace("; ", "\n")


def chosen(result, body, features="m f d v"):
    lines = [f"%{number} = {each}" for number, each in enumerate(body.split("; "), 1)]
    text = f"define {result} @f({ARGUMENTS}) {{; {'; '.join(lines)}; ret {result} %{len(lines)}; }}"
    names = [line.split()[0] for line in assembly(spelled(text), features=features)]
    return " ".join(e for e in names if re.match(r"v(?!set|mv\dr|mv.v|[ls]\dr)", e))


BYTES = "zext B %a to W; zext B %b to W"
CHOICES = [
    ("W", f"{BYTES}; mul W %1, %2; add W %3, %w", "vwmulu.vv vwaddu.wv"),
    ("B", f"{BYTES}; add W %1, %2; call W @llvm.umin(W %3, W #255); trunc W %4 to B", "vsaddu.vv"),
    ("B", f"{BYTES}; add W %1, %2; add W %3, #1; lshr W %4, #1; trunc W %5 to B", "vaaddu.vv"),
    ("B", f"{BYTES}; mul W %1, %2; lshr W %3, #8; trunc W %4 to B", "vmulhu.vv"),
    ("M", f"{BYTES}; icmp slt W %1, %2", "vmsltu.vv"),
    ("W", "sext H %h to W; mul W %1, #-300; add W %w, %2", "vwmacc.vx"),
    ("W", "zext H %h to W; mul W %1, #-300; add W %w, %2", "vwmaccsu.vx"),
    ("W", "sext H %h to W; mul W %1, #40000; add W %w, %2", "vwmaccus.vx"),
    ("W", "sext B %a to W; add W %w, %1", "vsext.vf2 vwadd.wv"),
    ("W", "sub W #3, %w", "vrsub.vi"),
    ("W", "udiv W %w, #10", "vmulhu.vx vsrl.vi"),
    ("H", "udiv W %w, #10; trunc W %1 to H", "vmulhu.vx vnsrl.wi"),
    ("W", "call W @llvm.ctlz(W %w, i1 false)", "vfwcvt.f.xu.v vnsrl.wx vrsub.vx vminu.vx"),
    ("W", "zext M %m to W; add W %w, %1", "vadd.vi"),
    ("W", "select M %m, W #5, W %w", "vmerge.vim"),
    ("W", "add W %w, %v; call W @llvm.vp.merge(M %m, W %1, W %w, i32 %n)", "vadd.vv"),
    ("H", "ashr W %w, #9; call W @llvm.smax(W %1, W #-32768); "
     "call W @llvm.smin(W %2, W #32767); trunc W %3 to H", "vnclip.wi"),
    ("L", "sext L %k to Q; sext L %l to Q; mul Q %1, %2; lshr Q %3, #64; trunc Q %4 to L",
     "vmulh.vv"),
    ("M", "icmp ult W %w, #16; xor M %m, #1; and M %1, %2", "vmsleu.vi vmandn.mm"),
    ("D", "fpext F %x to D; fpext F %y to D; fmul D %1, %2", "vfwmul.vv"),
    ("F", "fmul contract F %x, #2.0; fsub contract F %y, %1", "vfnm(sac|sub).vf"),
    ("W", "call F @llvm.floor(F %x); fptosi F %1 to W", "vfcvt.x.f.v"),
    ("F", "sext H %h to W; sitofp W %1 to F", "vfwcvt.f.x.v"),
    ("i32", "zext M %m to W; call i32 @llvm.vector.reduce.add(W %1)", "vcpop.m"),
    ("i32", "sext H %h to W; call i32 @llvm.vector.reduce.add(W %1)",
     "vmv.s.x vwredsum.vs vmv.x.s"),
]  # fmt: skip


@pytest.mark.parametrize(("result", "body", "wanted"), CHOICES, ids=[e[2] for e in CHOICES])
def test_idioms_become_their_instructions(result, body, wanted):
    assert re.fullmatch(wanted, chosen(result, body))


@pytest.mark.parametrize(
    ("result", "body", "features", "named"),
    [
        ("F", "call F @llvm.sin(F %x)", "m f d v", "@llvm.sin"),
        ("F", "frem F %x, %y", "m f d v", "'frem'"),
        ("G", "fptrunc F %x to G", "m f d v", "'fptrunc'"),
        ("F", "fadd F %x, %y", "m f d zve64x", "'fadd'"),
        ("<4 x i32>", "call <4 x i32> @llvm.vector.partial.reduce.add(<4 x i32> undef, W %w)",
         "m f d v", "partial.reduce"),
        ("L", "sext L %k to Q; mul Q %1, %1; udiv Q %2, %1; trunc Q %3 to L", "m f d v", "'trunc'"),
    ],
)  # fmt: skip
def test_what_the_machine_cannot_do_is_refused_by_name(result, body, features, named):
    with pytest.raises(InputError, match=named):
        chosen(result, body, features)


COUNTS = """
define i32 @first(ptr %p, i32 %n) {; %b = load B, ptr %p; %m = icmp ne B %b, #7
  %r = call i32 @llvm.vp.cttz.elts(B %b, i1 false, M %m, i32 %n); ret i32 %r; }
define i32 @leading(ptr %p) {; %b = load B, ptr %p
  %r = call i32 @llvm.experimental.cttz.elts(B %b, i1 false); ret i32 %r; }
define void @active(ptr %p, i32 %a, i32 %b) {
  %m = call M @llvm.get.active.lane.mask(i32 %a, i32 %b)
  %r = zext M %m to B; store B %r, ptr %p, align 1; ret void; }
define void @addresses(ptr %p, ptr %base) {; %i = call H @llvm.stepvector(); %j = sub H #2, %i
  %a = getelementptr {i32, [3 x i16]}, ptr %base, H %j, i32 1, i32 2
  %r = ptrtoint P %a to W; store W %r, ptr %p, align 4; ret void; }
"""


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("lanes", ["vscale x 2", "vscale x 3", "vscale x 128", "5", "150"])
def test_lanes_are_counted(width, lanes):
    for machine in vector_machines(spelled(COUNTS, lanes), width):
        count = int(lanes.split()[-1]) * (machine.vscale if "x" in lanes else 1)
        data = pack("i8", [0, 7] + [0] * (count - 3) + [1])
        assert machine.call("first", data, count) == count - 1
        assert machine.call("first", data, count - 2) == count - 2
        assert machine.call("leading", data) == 1
        assert machine.call("leading", bytes(count)) == count
        for start, end in [(5, 5 + count - 1), (9, 2), (0, 2**31 - 1), (2**31 - 3, 2**31 - 1)]:
            machine.call("active", data, start, end)
            assert list(data) == [int(start + lane < end) for lane in range(count)]
        words = bytearray(4 * count)
        machine.call("addresses", words, 100000)
        assert unpack("i32", words) == [100000 + 12 * (2 - lane) + 8 for lane in range(count)]


@pytest.mark.parametrize(("factor", "scalable"), [(4, True), (3, True), (128, True), (8, False)])
def test_the_length_of_a_trip(factor, scalable):
    text = f"""define i32 @f(i32 %low, i32 %high) {{
      %a = zext i32 %low to i64; %b = zext i32 %high to i64; %c = shl i64 %b, 32; %n = or i64 %a, %c
      %r = call i32 @llvm.experimental.get.vector.length(i64 %n, i32 {factor}, i1 {int(scalable)})
      ret i32 %r; }}"""
    for machine in vector_machines(spelled(text), 32):
        most = factor * (machine.vscale if scalable else 1)
        asked = [(0, 0), (2, 0), (most, 0), (2 * most, 0), (1, 1)]
        assert [machine.call("f", *each) for each in asked] == [0, 2, most, most, most]


def test_rarer_operations():
    text = """
    define i32 @partial(ptr %p) {; %l = load <vscale x 16 x i32>, ptr %p, align 4
      %s = call W @llvm.vector.partial.reduce.add(W #1, <vscale x 16 x i32> %l)
      %r = call i32 @llvm.vector.reduce.add(W %s); ret i32 %r; }
    define void @carryless(ptr %p) {; %w = load W, ptr %p, align 4
      %r = call W @llvm.clmul(W %w, W #5); store W %r, ptr %p, align 4; ret void; }
    define void @power(ptr %p) {; %x = load F, ptr %p, align 4
      %r = call F @llvm.powi(F %x, i32 -5); store F %r, ptr %p, align 4; ret void; }
    define void @least(ptr %p) {; %x = load F, ptr %p, align 4
      %r = call float @llvm.vector.reduce.fmin(F %x); store float %r, ptr %p; ret void; }"""
    for machine in vector_machines(spelled(text)):
        count = 4 * machine.vscale
        assert machine.call("partial", pack("i32", range(4 * count))) == count + sum(
            range(4 * count)
        )
        machine.call("carryless", words := pack("i32", range(count)))
        assert unpack("i32", words) == [each ^ each << 2 for each in range(count)]
        machine.call("power", reals := pack("float", [2, -0.5] * (count // 2)))
        assert unpack("float", reals) == [1 / 32, -32] * (count // 2)
        machine.call("least", reals := pack("float", [math.nan] + [3] * (count - 2) + [-2]))
        assert unpack("float", reals)[0] == -2


INVALID, INEXACT = 16, 1
QUIET, SIGNALLING, ONE_AND_A_HALF, TWO = 0x7FC00000, 0x7F800001, 0x3FC00000, 0x40000000
STRICT = 'metadata !"fpexcept.strict"'
ROUNDED = f'metadata !"round.dynamic", {STRICT}'


@pytest.mark.parametrize(
    ("result", "call", "raised"),
    [
        ("M", f'fcmp(F %x, F #1.0, metadata !"olt", {STRICT})', [0, INVALID, 0, 0]),
        ("M", f'fcmp(F #1.0, F %x, metadata !"ueq", {STRICT})', [0, INVALID, 0, 0]),
        ("M", f'fcmps(F %x, F %x, metadata !"oeq", {STRICT})', [INVALID, INVALID, 0, 0]),
        ("F", f"floor(F %x, {STRICT})", [0, INVALID, 0, 0]),
        ("F", f"nearbyint(F %x, {ROUNDED})", [0, INVALID, 0, 0]),
        ("F", f"rint(F %x, {ROUNDED})", [0, INVALID, INEXACT, 0]),
        ("F", f"fdiv(F #1.0, F %x, {ROUNDED})", [0, INVALID, INEXACT, 0]),
        ("W", f"fptosi(F %x, {STRICT})", [INVALID, INVALID, INEXACT, 0]),
    ],
)
def test_constrained_operations_raise_their_exceptions_though_unused(result, call, raised):
    text = f"""define void @f(ptr %p) strictfp {{; %x = load F, ptr %p, align 4
      %r = call {result} @llvm.experimental.constrained.{call} strictfp; ret void; }}"""
    machine = vector_machines(spelled(text, "vscale x 3"), lengths=[128])[0]
    found = []
    for bits in (QUIET, SIGNALLING, ONE_AND_A_HALF, TWO):
        machine.processor.fcsr = 0
        machine.call("f", pack("i32", [TWO] * 5 + [bits]))
        found.append(machine.processor.fcsr)
    assert found == raised


def test_a_machine_without_vectors_takes_explicit_lengths():
    text = """define i32 @f(i32 %n) {; %i = call W @llvm.stepvector()
      %m = call M @llvm.vp.icmp(W %i, W #1, metadata !"ne", M #1, i32 %n)
      %a = add W %i, #1
      %p = call W @llvm.vp.mul(W %a, W %a, M %m, i32 %n)
      %s = call W @llvm.vp.merge(M %m, W %p, W #100, i32 %n)
      %r = call i32 @llvm.vp.reduce.add(i32 1000, W %s, M #1, i32 3); ret i32 %r; }"""
    code = library(spelled(text, "4"))
    assert [code.call("f", each) for each in (0, 1, 4)] == [1300, 1201, 1110]


@pytest.mark.parametrize("features", ["m", "m zve32x zvl128b"])
def test_lanes_are_counted_without_registers_for_them(features):
    start = "%i = call L @llvm.stepvector(); %k = shl L %i, #40"
    text = f"""define i32 @active(i32 %a, i32 %b) {{
      %m = call M @llvm.get.active.lane.mask(i32 %a, i32 %b); %w = zext M %m to L
      %r = call i64 @llvm.vector.reduce.add(L %w); %s = trunc i64 %r to i32; ret i32 %s; }}
    define i32 @first(i32 %n) {{; {start}; %m = icmp ne L %i, #1
      %r = call i32 @llvm.vp.cttz.elts(L %k, i1 false, M %m, i32 %n); ret i32 %r; }}
    define i32 @leading() {{; {start}
      %r = call i32 @llvm.experimental.cttz.elts(L %k, i1 false); ret i32 %r; }}
    define i32 @length(i32 %n) {{
      %r = call i32 @llvm.experimental.get.vector.length(i32 %n, i32 4, i1 false); ret i32 %r; }}
    define i32 @partial() {{; %i = call L @llvm.stepvector()
      %p = call <2 x i64> @llvm.vector.partial.reduce.add(<2 x i64> <i64 10, i64 20>, L %i)
      %r = call i64 @llvm.vector.reduce.add(<2 x i64> %p); %s = trunc i64 %r to i32; ret i32 %s; }}
    """
    code = library(spelled(text, "4"), 32, features)
    spans = [(5, 8), (9, 2), (0, -1), (-3, -1)]
    assert [code.call("active", *each) for each in spans] == [3, 0, 4, 2]
    assert [code.call("first", each) for each in (0, 1, 2, 4)] == [0, 1, 2, 2]
    assert [code.call("length", each) for each in (0, 3, 9, -1)] == [0, 3, 4, 4]
    assert (code.call("leading"), code.call("partial")) == (1, 36)


def test_a_constant_expression_leaves_its_user_its_length():
    places = "ptrtoint (P getelementptr (i8, ptr @g, L <i64 0, i64 1, i64 2, i64 3>) to L)"
    text = f"""@g = global [8 x i8] zeroinitializer
    define i64 @sum(i32 %n) {{
      %r = call i64 @llvm.vp.reduce.add(i64 0, L {places}, M #1, i32 %n); ret i64 %r; }}
    define i64 @merged(i32 %n) {{
      %l = call L @llvm.vp.merge(M #1, L {places}, L #0, i32 %n)
      %r = call i64 @llvm.vector.reduce.add(L %l); ret i64 %r; }}"""
    machine = vector_machines(spelled(text, "4"), lengths=[128])[0]
    base = machine.call("sum", 1)
    for name in ("sum", "merged"):
        assert [machine.call(name, each) for each in (0, 3)] == [0, 3 * base + 3]


@pytest.mark.parametrize(
    ("type", "lanes"),
    [  # The product is a tie, which the addend breaks. Then an exact sum, and one of zero.
        ("bfloat", [(0x3FC0, 0x3F81, 0x8080, 0x3FC1), (0x3FC0, 0x3F83, 0x0080, 0x3FC5),
                    (0x3FC0, 0x3F83, 0, 0x3FC4), (0x3F80, 0x3F80, 0xBF80, 0)]),
        ("half", [(0x5A00, 0x3C01, 0x8001, 0x5A01), (0x5A00, 0x3C03, 0x0001, 0x5A05),
                  (0x5A00, 0x3C03, 0, 0x5A04), (0x3C00, 0x3C00, 0xBC00, 0)]),
    ],
)  # fmt: skip
def test_a_fused_sum_of_narrow_floats_is_rounded_once(type, lanes):
    text = """define void @f(ptr %p, ptr %q, ptr %r) {
      %a = load G, ptr %p, align 2; %b = load G, ptr %q, align 2; %c = load G, ptr %r, align 2
      %d = call G @llvm.fma(G %a, G %b, G %c); store G %d, ptr %r, align 2; ret void; }"""
    text = spelled(text, "4").replace("half", type)
    machine = vector_machines(text, 32, "m f zve32f zvl128b zvfhmin", lengths=[128])[0]
    a, b, c, wanted = [pack("i16", each) for each in zip(*lanes)]
    machine.call("f", a, b, c)
    assert unpack("i16", c) == unpack("i16", wanted)


@pytest.mark.parametrize(("source", "scale"), [("W", 30), ("L", 62)])
def test_an_integer_is_rounded_once_to_bfloat(source, scale):
    text = f"""define void @f(ptr %p, ptr %q) {{; %a = load {source}, ptr %p, align 4
      %x = sitofp {source} %a to G; store G %x, ptr %q, align 2; ret void; }}"""
    machine = vector_machines(spelled(text).replace("half", "bfloat"), lengths=[128])[0]
    tie, power = 257 << scale - 8, 127 + scale << 7
    machine.call("f", pack(SHORT[source], [tie, tie + 1, -tie - 1, 0] * 2), made := bytearray(16))
    assert unpack("i16", made) == [power, power + 1, 0x8000 + power + 1, 0] * 2


def test_a_sum_in_order_stays_in_a_vector_register():
    text = spelled("""define void @f(ptr %p, i32 %count) {; entry:; br label %loop
    loop:; %i = phi i32 [0, %entry], [%next, %loop]; %sum = phi float [1.0, %entry], [%more, %loop]
      %left = sub i32 %count, %i
      %n = call i32 @llvm.experimental.get.vector.length(i32 %left, i32 4, i1 true)
      %at = getelementptr float, ptr %p, i32 %i
      %x = call F @llvm.vp.load(ptr align 4 %at, M #1, i32 %n)
      %more = call float @llvm.vp.reduce.fadd(float %sum, F %x, M #1, i32 %n)
      %next = add i32 %i, %n; %done = icmp eq i32 %next, %count
      br i1 %done, label %exit, label %loop
    exit:; store float %more, ptr %p; ret void; }""")
    names = [line.split()[0] for line in assembly(text, features="m f d v")]
    loop = names[names.index("vle32.v") : names.index("bne")]
    assert [each for each in loop if each[0] == "v"] == ["vle32.v", "vfredosum.vs"]
    for machine in vector_machines(text):
        machine.call("f", reals := pack("float", [2**24] + [1] * 40 + [-(2**24), 3]), 43)
        assert unpack("float", reals)[0] == 3


def test_a_splat_of_a_constant_address_serves_both_branches():
    text = """@g = global [8 x i32] zeroinitializer
    define i32 @f(i1 %c) {
      %one = insertelement W poison,
        i32 ptrtoint (ptr getelementptr (i8, ptr @g, i32 4) to i32), i32 0
      %all = shufflevector W %one, W poison, W zeroinitializer; %i = call W @llvm.stepvector()
      br i1 %c, label %yes, label %no
    yes:; %a = add W %i, %all; %p = extractelement W %a, i32 1; ret i32 %p
    no:; %b = sub W %i, %all; %q = extractelement W %b, i32 2; ret i32 %q; }"""
    for machine in vector_machines(spelled(text), 32):
        assert (machine.call("f", 0) + machine.call("f", 1)) % 2**32 == 3


@pytest.mark.parametrize("width", [16, 32])
def test_zeros_are_counted_through_floats(width):
    type = f"<{2 * width + 2} x i{width}>"
    text = f"""define void @f(ptr %p, ptr %q) {{
      %x = load {type}, ptr %p, align 4
      %leading = call {type} @llvm.ctlz({type} %x, i1 false)
      %trailing = call {type} @llvm.cttz({type} %x, i1 false)
      store {type} %leading, ptr %p, align 4
      store {type} %trailing, ptr %q, align 4
      ret void
    }}"""
    numbers = [each for bit in range(width) for each in (1 << bit, (2 << bit) - 1)] + [0, 12]
    for machine in vector_machines(text):
        leading, trailing = pack(f"i{width}", numbers), pack(f"i{width}", numbers)
        machine.call("f", leading, trailing)
        assert unpack(f"i{width}", leading) == [width - each.bit_length() for each in numbers]
        lowest = [(each & -each).bit_length() - 1 if each else width for each in numbers]
        assert unpack(f"i{width}", trailing) == lowest
