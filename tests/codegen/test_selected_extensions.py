"""The extensions that selection uses: each is chosen, and computes what the base would."""

import itertools
import math
import random
import struct

import pytest
from backend_tools import assembly, compiled, library, signed

from imugi.support.errors import InputError


def mnemonics(text, width, features, **fields):
    return [line.split()[0] for line in assembly(text, width, features, **fields)]


def function(name, result, parameters, *lines):
    named = ", ".join(f"{type} %{letter}" for type, letter in zip(parameters, "abcd"))
    body = "\n".join(lines)
    return f"define {result} @{name}({named}) nounwind {{\n{body}\nret {result} %r\n}}\n"


def call(code, width, name, sizes, values, result):
    """Integers of those sizes go in, and an unsigned one of `result` bits comes out."""
    words = [v >> at for size, v in zip(sizes, values) for at in range(0, size, width)]
    code.call(name, *[signed(each, width) for each in words])
    return (code.processor.register(10) | code.processor.register(11) << width) % (1 << result)


# Zicond.

TESTS = {
    "eq %a, 0": lambda a, b: a == 0,
    "ne %a, %b": lambda a, b: a != b,
    "eq %a, 5": lambda a, b: a == 5,
    "sge %a, %b": lambda a, b: a >= b,
    "slt %a, 1": lambda a, b: a < 1,
}
ARMS = {
    **{each: (lambda a, b, n=int(each): n) for each in ("0", "-1", "5", "-2048", "30000")},
    "%a": lambda a, b: a,
    "%b": lambda a, b: b,
    "%sum": lambda a, b: a + b,
    "%less": lambda a, b: b - a,
    "%both": lambda a, b: a & b,
    "%twice": lambda a, b: a << 1,
}


@pytest.mark.parametrize(("width", "size"), [(64, 64), (64, 32), (32, 16), (32, 64)])
def test_selects_by_zeroing(width, size):
    chance = random.Random(width + size)
    pairs = list(itertools.permutations(ARMS, 2))
    cases = [(chance.choice(list(TESTS)), *pair) for pair in pairs]
    t = f"i{size}"
    text = "".join(
        function(
            f"f{index}",
            "i64",
            [f"{t} signext"] * 2,
            f"%sum = add {t} %b, %a\n%less = sub {t} %b, %a\n%both = and {t} %a, %b",
            f"%twice = shl {t} %a, 1\n%t = icmp {test.replace(' ', f' {t} ', 1)}",
            f"%s = select i1 %t, {t} {x}, {t} {y}",
            f"%r = {'bitcast' if size == 64 else 'sext'} {t} %s to i64",
        )
        for index, (test, x, y) in enumerate(cases)
    )
    code = library(text, width, "zicond")
    highest = (1 << size - 1) - 1
    for index, (test, x, y) in enumerate(cases):
        for a, b in [(0, 0), (5, -3), (-highest, highest), (highest, highest), (0, 9)]:
            expected = signed(ARMS[x if TESTS[test](a, b) else y](a, b), size)
            assert call(code, width, f"f{index}", [size] * 2, [a, b], 64) == expected % 2**64


def choice(test, x, y, type="i64"):
    lines = [f"%t = icmp {test}", f"%sum = add {type} %b, %c"]
    return function("f", type, [type] * 3, *lines, f"%r = select i1 %t, {type} {x}, {type} {y}")


def test_the_forms_of_a_select():
    def chosen(*parts):
        return sorted(mnemonics(choice(*parts), 64, "zicond")[:-1])

    assert chosen("ne i64 %a, 0", "%b", "%c") == ["czero.eqz", "czero.nez", "or"]
    assert chosen("eq i64 %a, 0", "%b", "0") == ["czero.nez"]
    assert chosen("sge i64 %a, %b", "%sum", "%b") == ["add", "czero.nez", "slt"]
    assert chosen("ne i64 %a, 0", "%b", "7") == ["addi", "addi", "czero.eqz"]


def test_the_core_decides_between_a_branch_and_zeroing():
    text = choice("slt i64 %a, %b", "%b", "%c")
    for core, is_zeroed in [("spacemit-x60", True), ("cv32e40p", False)]:
        tuned = text.replace("nounwind", f'nounwind "tune-cpu"="{core}"')
        assert ("czero.eqz" in mnemonics(tuned, 64, "zicond")) == is_zeroed


# Floats. Each goes in and out as its bits, so that every ABI is called alike.

CODES = {"half": "e", "float": "f", "double": "d"}
SIZES = {"half": 16, "float": 32, "double": 64}
MACHINES = [
    (64, "m d zfh zfa"),
    (32, "m d zfh zfa"),
    (64, "m d zfhmin zfa"),
    (64, "m zdinx zhinx zicond"),
    (32, "m zdinx zhinx"),
    (32, "m zdinx zhinxmin"),
]
ARITHMETIC = {
    "fadd T %x, %y": lambda x, y: x + y,
    "fmul T %x, -2.5": lambda x, y: x * -2.5,
    "fdiv T %y, 1.125": lambda x, y: y / 1.125,
    "fsub T 0.0, %y": lambda x, y: 0 - y,
    "fneg T %x": lambda x, y: -x,
    "call T @llvm.fma(T %x, T %y, T 1.0)": lambda x, y: x * y + 1,
    "call T @llvm.copysign(T %x, T %y)": math.copysign,
    "call T @llvm.minimum(T %x, T %y)": min,
    "call T @llvm.maximum(T %x, T %y)": max,
    "select i1 %less, T %y, T 3.0": lambda x, y: y if x < y else 3,
    "sitofp i32 %whole to T": lambda x, y: int(x),
    "call T @second(T %x, T %y)": lambda x, y: y,
    "load T, ptr %place": lambda x, y: x,
}
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
    **dict.fromkeys(["roundeven", "rint", "nearbyint"], round),
}


def bits(type, value):
    return int.from_bytes(struct.pack(f"<{CODES[type]}", value), "little")


def on_bits(name, type, line, result=None):
    result = result or type
    size = SIZES[type]
    return function(
        name,
        f"i{SIZES[result]}",
        [f"i{size}"] * 2,
        f"%place = alloca {type}\n%x = bitcast i{size} %a to {type}",
        f"%y = bitcast i{size} %b to {type}\nstore {type} %x, ptr %place",
        f"%less = fcmp olt {type} %x, %y\n%whole = fptosi {type} %x to i32",
        f"%v = {line.replace('T', type)}\n%r = bitcast {result} %v to i{SIZES[result]}",
    )


@pytest.mark.parametrize("type", CODES)
@pytest.mark.parametrize(("width", "features"), MACHINES)
def test_floats_need_no_library(width, features, type):
    cases = [(line, type, meaning) for line, meaning in ARITHMETIC.items()]
    for name, meaning in ROUNDINGS.items() if "zfa" in features else []:
        cases.append((f"call T @llvm.{name}(T %x)", type, lambda x, y, f=meaning: f(x)))
    for other in set(CODES) - {type}:
        cast = "fpext" if SIZES[other] > SIZES[type] else "fptrunc"
        cases.append((f"{cast} T %y to {other}", other, lambda x, y: y))
    text = "".join(on_bits(f"f{n}", type, line, to) for n, (line, to, _) in enumerate(cases))
    text += function("second", type, [type] * 2, f"%r = freeze {type} %b")
    code = library(text, width, features)
    for index, (line, to, meaning) in enumerate(cases):
        for x, y in [(2.5, -1.75), (-3.5, 100.0), (7.25, 0.375)]:
            given = [bits(type, x), bits(type, y)]
            found = call(code, width, f"f{index}", [SIZES[type]] * 2, given, SIZES[to])
            assert found == bits(to, meaning(x, y)), line


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize(("width", "features"), MACHINES[1::3])
@pytest.mark.parametrize("type", ["half", "double"])
def test_floats_survive_calls_loops_and_spills(width, features, type, level):
    count = 30
    lines = ["entry:\nbr label %loop\nloop:\n%i = phi i32 [0, %entry], [%next, %loop]"]
    lines += [f"%p{n} = phi T [{n}.0, %entry], [%q{(n + 1) % count}, %loop]" for n in range(count)]
    lines += ["%one = call T @tenth(" + "T 0.0, " * 9 + "T 1.0)"]
    lines += [f"%q{n} = fadd T %p{n}, %one" for n in range(count)]
    lines += ["%next = add i32 %i, 1\n%more = icmp ult i32 %next, %a"]
    lines += ["br i1 %more, label %loop, label %end\nend:\n%r = fptosi T %q3 to i32"]
    text = function("f", "i32", ["i32"], *lines)
    text += "define T @tenth(" + "T, " * 9 + "T %x) {\nret T %x\n}"
    assert library(text.replace("T", type), width, features, level).call("f", 6) == 3 + 5 + 6


def test_a_half_is_passed_in_a_float_register_as_it_is():
    text = function("f", "half", ["half"] * 2, "%r = fadd half %a, %b")
    assert assembly(text, 64, "d zfh") == ["fadd.h fa0, fa0, fa1", "ret"]
    assert mnemonics(text, 64, "d zfhmin") == ["fcvt.s.h"] * 2 + ["fadd.s", "fcvt.h.s", "ret"]
    assert assembly(text, 32, "zhinx") == ["fadd.h a0, a0, a1", "ret"]


def test_a_double_in_a_pair_stays_in_place():
    text = function("f", "double", ["double"] * 2, "%r = fmul double %a, %b")
    assert assembly(text, 32, "zdinx") == ["fmul.d a0, a0, a2", "ret"]
    by_hand = '%r = call double asm "fmul.d $0, $1, $2", "=r,r,f"(double %a, double %b)'
    code = library(function("f", "double", ["double"] * 2, by_hand), 32, "zdinx")
    assert code.call_double("f", 1.5, 3.0) == 4.5


def test_the_bits_of_a_float_in_an_integer_register_are_extended():
    lines = ["%x = bitcast i32 %a to float\n%y = call float @llvm.fabs(float %x)"]
    lines += ['%z = call float asm "", "=r,0"(float %x)\n%w = bitcast float %z to i32']
    text = function("f", "i64", ["i32"], *lines, "%r = sext i32 %w to i64")
    assert library(text, 64, "zfinx").call("f", 0x1234_8000_0001) == signed(0x8000_0001, 32)


def test_zfa_makes_constants_and_moves_pairs():
    text = function("f", "double", ["double"], "%r = fmul double %a, 0.3125")
    assert assembly(text, 64, "d zfa")[0].endswith("0.3125")
    found = mnemonics(on_bits("f", "double", "fneg T %x"), 32, "d zfa")
    assert {"fmvp.d.x", "fmvh.x.d"} <= set(found) and "lw" not in found


@pytest.mark.parametrize("features", ["f zfa", "zfinx"])
def test_the_mode_and_the_flags(features):
    constrained = "@llvm.experimental.constrained"
    strict = 'metadata !"fpexcept.strict"'
    text = function(
        "third",
        "i32",
        ["i32"],
        "call void @llvm.set.rounding(i32 %a)",
        f'%x = call float {constrained}.fdiv(float 1.0, float 3.0, metadata !"round.dynamic",'
        f" {strict})\n%r = bitcast float %x to i32",
    ) + function(
        "is_less",
        "i1",
        ["i32"],
        "call void @llvm.reset.fpenv()\n%x = bitcast i32 %a to float",
        f'%r = call i1 {constrained}.fcmp(float %x, float 3.0, metadata !"olt", {strict})',
    )
    text = text.replace("nounwind", "strictfp")
    text += function("mode", "i32", [], "%r = call i32 @llvm.get.rounding()")
    text += function("state", "i32", [], "%r = call i32 @llvm.get.fpenv.i32()")
    code = library(text, 32, features)
    assert (code.call("third", 2), code.call("mode")) == (0x3EAAAAAB, 2)
    assert (code.call("third", 3), code.call("state")) == (0x3EAAAAAA, 2 << 5 | 1)
    assert (code.call("is_less", 0x7FC00000), code.call("state")) == (0, 0)
    assert code.call("is_less", 0) == 1
    assert ("fltq.s" in mnemonics(text, 32, features)) == ("zfa" in features)


# Bits and ciphers.


@pytest.mark.parametrize(
    ("width", "size", "name"), [(32, 32, "pack"), (64, 64, "pack"), (64, 32, "packw")]
)
def test_halves_are_packed(width, size, name):
    t = f"i{size}"
    half = size // 2
    lines = [f"%x = and {t} %a, {2**half - 1}\n%y = shl {t} %b, {half}\n%r = or {t} %x, %y"]
    text = function("f", f"signext {t}", [t, t], *lines).replace("ret signext", "ret")
    assert mnemonics(text, width, "zbkb") == [name, "ret"]
    assert library(text, width, "zbkb").call("f", -2, 3) == (4 << half) - 2


@pytest.mark.parametrize("size", [8, 13, 32, 64])
@pytest.mark.parametrize("width", [32, 64])
def test_bits_are_reversed_by_bytes(width, size):
    t = f"i{size}"
    text = function("f", t, [t], f"%r = call {t} @llvm.bitreverse({t} %a)")
    assert "brev8" in mnemonics(text, width, "zbkb")
    value = 0x9E3779B97F4A7C15
    found = call(library(text, width, "zbkb"), width, "f", [size], [value], size)
    assert found == int(f"{value % 2**size:0{size}b}"[::-1], 2)


def carryless(a, b):
    total = 0
    for bit in range(b.bit_length()):
        total ^= a << bit if b >> bit & 1 else 0
    return total


@pytest.mark.parametrize("features", ["", "zbkc"])
@pytest.mark.parametrize(("width", "size"), [(32, 8), (32, 64), (64, 32), (64, 100)])
def test_carryless_multiplication(width, size, features):
    t = f"i{size}"
    text = function("f", t, [t, t], f"%r = call {t} @llvm.clmul({t} %a, {t} %b)")
    assert ("clmul" in mnemonics(text, width, features)) == bool(features)
    a, b = 3**70, 7**44
    found = call(library(text, width, features), width, "f", [size] * 2, [a, b], size)
    assert found == carryless(a, b) % 2**size


def intrinsic(name, type, *arguments):
    given = ", ".join(f"{type if each[0] == '%' else 'i32'} {each}" for each in arguments)
    return function("f", type, [type] * 2, f"%r = call {type} @llvm.riscv.{name}({given})")


def rotated(x, by):
    return (x >> by | x << 32 - by) % 2**32


A, B = 0x9E3779B9, 0xF1035207


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize(
    ("features", "name", "arguments", "expected"),
    [
        ("zbb", "orc.b.i32", ["%a"], 0xFFFFFFFF),
        ("zbc", "clmul.i32", ["%a", "%b"], carryless(A, B) % 2**32),
        ("zbkc", "clmulh.i32", ["%a", "%b"], carryless(A, B) >> 32),
        ("zbc", "clmulr.i32", ["%a", "%b"], carryless(A, B) >> 31),
        ("zbkb", "brev8.i32", ["%a"], 0x79EC9E9D),
        ("zbkx", "xperm4.i32", ["%a", "%b"], 0x0B973999),
        ("zknh", "sha256sig0", ["%a"], rotated(A, 7) ^ rotated(A, 18) ^ A >> 3),
        ("zksh", "sm3p0", ["%a"], A ^ rotated(A, 23) ^ rotated(A, 15)),
        ("zimop", "mopr.i32", ["%a", "31"], 0),
    ],
)
def test_intrinsics_on_32_bits(width, features, name, arguments, expected):
    code = library(intrinsic(name, "i32", *arguments), width, features)
    assert call(code, width, "f", [32, 32], [A | 0x55 << 40, B | 0x33 << 32], 32) == expected


def test_intrinsics_take_immediates():
    assert assembly(intrinsic("aes32esi", "i32", "%a", "%b", "3"), 32, "zkne")[0].endswith("a1, 3")
    assert assembly(intrinsic("aes64ks1i", "i64", "%a", "10"), 64, "zknd")[0].endswith("a0, 10")


@pytest.mark.parametrize(
    ("text", "features", "cause"),
    [
        (intrinsic("clmul.i64", "i64", "%a", "%b"), "m", "clmul needs the Zbc extension"),
        (intrinsic("clmulr.i64", "i64", "%a", "%b"), "zbkc", "clmulr needs the Zbc extension"),
        (intrinsic("sm3p0", "i32", "%a"), "zkn", "sm3p0 needs the Zksh extension"),
        (intrinsic("zip.i32", "i32", "%a"), "zbkb", "zip needs RV32"),
        (intrinsic("aes64ks1i", "i64", "%a", "11"), "zkne", "needs a constant that fits"),
        (intrinsic("brev8.i16", "i16", "%a"), "zbkb", "on i16 does not suit"),
        (intrinsic("add", "i64", "%a", "%b"), "m", "@llvm.riscv.add is not supported"),
    ],
)
def test_an_intrinsic_is_refused_by_name(text, features, cause):
    with pytest.raises(InputError, match=cause):
        compiled(text, 64, features)


# Hints, atomics and short forms.


def test_hints_are_given_only_where_they_mean_something():
    text = """define void @f(ptr %p) nounwind {
      %q = getelementptr i8, ptr %p, i64 64
      call void @llvm.prefetch(ptr %q, i32 1, i32 3, i32 1)
      %x = load i32, ptr %p, !nontemporal !0
      store i32 %x, ptr %q, !nontemporal !0, !riscv-nontemporal-domain !1
      ret void
    }
    !0 = !{i32 1}
    !1 = !{i32 2}
    """
    found = assembly(text, 64, "zicbop zihintntl")
    assert found[0] == "prefetch.w 64(a0)"
    assert [each.split()[0] for each in found[1:]] == ["ntl.all", "lw", "ntl.p1", "sw", "ret"]
    assert mnemonics(text, 64, "m") == ["lw", "sw", "ret"]
    library(text, 64, "c zicbop zihintntl").call("f", bytes(80))


def test_narrow_updates_and_exchanges_need_no_loop():
    text = function(
        "f",
        "i32",
        ["ptr", "i32"],
        "%x = atomicrmw sub ptr %a, i8 3 seq_cst",
        "%y = cmpxchg ptr %a, i32 %b, i32 77 seq_cst seq_cst\n%r = load i32, ptr %a",
    )
    found = mnemonics(text, 64, "a zabha zacas")
    assert {"amoadd.b.aqrl", "amocas.w.aqrl"} <= set(found) and "bne" not in found
    code = library(text, 64, "a zabha zacas")
    assert [code.call("f", bytes([1, 1, 0, 0]), each) for each in (0x1FE, 0)] == [77, 0x1FE]


def test_objects_use_the_short_forms_of_zcb():
    text = function("f", "i64", ["i64", "i64"], "%r = mul i64 %a, %b")
    short = bytes.fromhex("4d9d 8280")  # c.mul a0, a1; c.ret
    assert short in compiled(text, 64, "m c zcb", filetype="obj")
    assert short not in compiled(text, 64, "m c", filetype="obj")


@pytest.mark.parametrize("features", ["m d", "m zfinx"])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("set.fpenv(i32 %b)", 0x4A),
        ("set.fpmode(i32 %b)", 0x55),
        ("reset.fpenv()", 0),
        ("reset.fpmode()", 0x15),
    ],
)
def test_the_mode_changes_without_the_flags(features, change, expected):
    lines = ["call void @llvm.set.fpenv(i32 %a)", f"call void @llvm.{change}"]
    text = function("f", "i32", ["i32"] * 2, *lines, "%r = call i32 @llvm.get.fpenv.i32()")
    assert library(text, 32, features).call("f", 0x35, 0x4A) == expected
