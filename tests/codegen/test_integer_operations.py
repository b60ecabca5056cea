"""Each integer operation, at legal and illegal widths, against Python's own arithmetic."""

import random

import pytest
from backend_tools import library, quotient, signed


def clamp(value, low, high):
    return max(low, min(value, high))


def bits(value, width):
    return format(value, f"0{width}b")


# Each takes unsigned a and b, the same as signed s and t, and the width. None means no result.
OPERATORS = {
    "add": lambda a, b, s, t, w: a + b,
    "sub": lambda a, b, s, t, w: a - b,
    "mul": lambda a, b, s, t, w: a * b,
    "and": lambda a, b, s, t, w: a & b,
    "xor": lambda a, b, s, t, w: a ^ b,
    "udiv": lambda a, b, s, t, w: a // b if b else None,
    "urem": lambda a, b, s, t, w: a % b if b else None,
    "sdiv": lambda a, b, s, t, w: quotient(s, t) if t not in (0, -1) else None,
    "srem": lambda a, b, s, t, w: s - quotient(s, t) * t if t not in (0, -1) else None,
    "shl": lambda a, b, s, t, w: a << b if b < w else None,
    "lshr": lambda a, b, s, t, w: a >> b if b < w else None,
    "ashr": lambda a, b, s, t, w: s >> b if b < w else None,
}
TESTS = {
    "eq": lambda a, b, s, t, w: a == b,
    "ugt": lambda a, b, s, t, w: a > b,
    "ule": lambda a, b, s, t, w: a <= b,
    "slt": lambda a, b, s, t, w: s < t,
    "sgt": lambda a, b, s, t, w: s > t,
}
INTRINSICS = {
    "smin(A, B)": lambda a, b, s, t, w: min(s, t),
    "umax(A, B)": lambda a, b, s, t, w: max(a, b),
    "abs(A, i1 0)": lambda a, b, s, t, w: abs(s),
    "ctpop(A)": lambda a, b, s, t, w: a.bit_count(),
    "ctlz(A, i1 0)": lambda a, b, s, t, w: w - a.bit_length(),
    "cttz(A, i1 0)": lambda a, b, s, t, w: w - len(bits(a, w).rstrip("0")),
    "bitreverse(A)": lambda a, b, s, t, w: int(bits(a, w)[::-1], 2),
    "fshl(A, A, B)": lambda a, b, s, t, w: (a << w | a) << b % w >> w,
    "fshr(B, A, B)": lambda a, b, s, t, w: (b << w | a) >> b % w,
    "uadd.sat(A, B)": lambda a, b, s, t, w: min(a + b, 2**w - 1),
    "usub.sat(A, B)": lambda a, b, s, t, w: max(a - b, 0),
    "sadd.sat(A, B)": lambda a, b, s, t, w: clamp(s + t, -(2 ** (w - 1)), 2 ** (w - 1) - 1),
    "ssub.sat(A, B)": lambda a, b, s, t, w: clamp(s - t, -(2 ** (w - 1)), 2 ** (w - 1) - 1),
}
OVERFLOWS = {
    "smul": lambda a, b, s, t, w: s * t != signed(s * t, w),
    "umul": lambda a, b, s, t, w: a * b >= 2**w,
    "sadd": lambda a, b, s, t, w: s + t != signed(s + t, w),
}
ROOM = 32


def bodies(type, b):
    """Lines that leave a result in %r, whether it is an i1, and what it should be."""
    for name, model in OPERATORS.items():
        yield f"%r = {name} {type} %a, {b}", False, model
    for name, model in TESTS.items():
        yield f"%r = icmp {name} {type} %a, {b}", True, model
    for call, model in INTRINSICS.items():
        text = call.replace("A", f"{type} %a").replace("B", f"{type} {b}")
        yield f"%r = call {type} @llvm.{text}", False, model
    for name, model in OVERFLOWS.items():
        call = f"%o = call {{{type}, i1}} @llvm.{name}.with.overflow({type} %a, {type} {b})"
        yield f"{call}\n%r = extractvalue {{{type}, i1}} %o, 1", True, model


def sample(chance, width):
    near = chance.choice([0, 0, 1 << width - 1, 1 << chance.randrange(width)])
    choices = [near + chance.randrange(-2, 3), chance.getrandbits(width), chance.randrange(width)]
    return chance.choice(choices) % 2**width


@pytest.mark.parametrize(
    ("xlen", "features", "level", "widths"),
    [
        (64, "m", 2, [5, 16, 32, 64, 100]),
        (64, "m zba zbb zbs", 2, [8, 32, 64]),
        (32, "m", 2, [24, 32, 64]),
        (32, "", 0, [1, 33, 72]),
    ],
)
def test_operations_match_python(xlen, features, level, widths):
    chance = random.Random(xlen + level)
    functions, cases = [], []
    for width in widths:
        type = f"i{width}"
        for constant in (None, chance.choice([7, 10, 3, 2**width - 7]) % 2**width):
            for body, is_test, model in bodies(type, "%b" if constant is None else constant):
                # The operands are cut from wider loads, so that their upper bits are dirty.
                functions.append(
                    f"""define void @f{len(cases)}(ptr %p) {{
                    %x = load i192, ptr %p, align 8
                    %q = getelementptr i8, ptr %p, i32 {ROOM}
                    %y = load i192, ptr %q, align 8
                    %a = trunc i192 %x to {type}
                    %b = trunc i192 %y to {type}
                    {body}
                    %wide = sext {"i1" if is_test else type} %r to i128
                    store i128 %wide, ptr @result, align 8
                    ret void
                    }}"""
                )
                cases.append((width, constant, is_test, model, body))
    code = library("@result = global i128 0\n" + "\n".join(functions), xlen, features, level)
    checked = 0
    for index, (width, constant, is_test, model, body) in enumerate(cases):
        for _ in range(8):
            a, b = sample(chance, width), sample(chance, width) if constant is None else constant
            expected = model(a, b, signed(a, width), signed(b, width), width)
            if expected is not None:
                dirty = [each | chance.getrandbits(64) << width for each in (a, b)]
                code.call(f"f{index}", b"".join(each.to_bytes(ROOM, "little") for each in dirty))
                found = code.processor.read(code.symbols["result"], 16)
                wanted = signed(int(expected), 1 if is_test else width)
                assert int.from_bytes(found, "little", signed=True) == wanted, (body, a, b)
                checked += 1
    assert checked > 5 * len(cases)


@pytest.mark.parametrize("xlen", [32, 64])
def test_division_by_many_constants(xlen):
    chance = random.Random(xlen)
    divisors = [3, 5, 6, 7, 14, 100, 641, 1 << 20, -8, -9, 2**31 - 1, -(2**31)]
    cases = [(n, w, d) for n in ("udiv", "sdiv", "srem") for w in {32, xlen} for d in divisors]
    text = "\n".join(
        f"define signext i{w} @f{index}(i{w} %a) {{\n%r = {name} i{w} %a, {d}\nret i{w} %r\n}}"
        for index, (name, w, d) in enumerate(cases)
    )
    code = library(text, xlen)
    for index, (name, width, d) in enumerate(cases):
        edges = [2**width - 1, 2 ** (width - 1), 2 ** (width - 1) - 1, (3 * d - 1) % 2**width]
        for a in edges + [sample(chance, width) for _ in range(4)]:
            expected = OPERATORS[name](a, d % 2**width, signed(a, width), d, width)
            assert code.call(f"f{index}", a) == signed(expected, width), (name, width, a, d)


def test_constants_of_every_shape():
    chance = random.Random(1)
    values = [0x7FFFF800, 0x80000000, -(2**63), 2**63 - 1, 0xFFFFFFFF, 0xFFF00000FFF]
    values += [signed(chance.getrandbits(n) << chance.randrange(40), 64) for n in range(1, 64)]
    text = "\n".join(f"define i64 @f{i}() {{ ret i64 {v} }}" for i, v in enumerate(values))
    for march, features in (("", "zbs"), ("", ""), ("myriscvx64", "")):
        code = library(text, 64, features, march=march)
        assert [code.call(f"f{index}") for index in range(len(values))] == values


@pytest.mark.parametrize("xlen", [32, 64])
def test_conversions_between_doubles_and_very_wide_integers(xlen):
    code = library(
        """
        @wide = global i256 0, align 8
        define double @to(ptr %p) {
          %a = load i256, ptr %p, align 8
          %r = sitofp i256 %a to double
          ret double %r
        }
        define void @from(double %d) {
          %r = fptosi double %d to i256
          store i256 %r, ptr @wide, align 8
          ret void
        }""",
        xlen,
    )
    for value in [0, 1, -3, 2**53 + 1, 2**53 + 3, -(2**200) - 2**147 - 1, 2**255 - 1, -(2**255)]:
        assert code.call_double("to", value.to_bytes(32, "little", signed=True)) == float(value)
    for number in [0.0, 0.75, -5.5, 1e60, -3e75]:
        code.call("from", number)
        found = code.processor.read(code.symbols["wide"], 32)
        assert int.from_bytes(found, "little", signed=True) == int(number)
