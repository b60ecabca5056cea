"""A constrained operation that is expanded rounds and raises as the machine's instruction does."""

import itertools
import random
import struct

import pytest
from backend_tools import compiled
from vector_tools import vector_machines

from imugi.support.errors import InputError

WIDTHS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "i1": 8, "i32": 32, "i64": 64}
FRACTIONS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
INEXACT, UNDERFLOW = 1, 2
NEAREST, TO_ZERO, UP = 0, 1, 3
STRICT = 'metadata !"fpexcept.strict"'
ROUNDED = f'metadata !"round.dynamic", {STRICT}'
# The name, the result, the operands, and what follows them.
OPERATIONS = [
    *[("fptrunc", to, [old], ROUNDED) for to in ("bfloat", "half") for old in ("float", "double")],
    *[("fpext", to, [old], STRICT) for to in ("float", "double") for old in ("bfloat", "half")],
    *[
        (name, to, [old], ROUNDED)
        for name, old in [("sitofp", "i32"), ("uitofp", "i64")]
        for to in ("bfloat", "half")
    ],
    *[
        (name, type, [type] * count, ROUNDED)
        for name, count in [("fadd", 2), ("fmul", 2), ("fdiv", 2), ("sqrt", 1), ("fma", 3)]
        for type in ("bfloat", "half")
    ],
    *[
        (name, type, [type] * 2, STRICT)
        for name in ("maximum", "minimum", "minnum")
        for type in ("bfloat", "half", "float", "double")
    ],
    *[
        (name, "i1", [type] * 2, f'metadata !"{predicate}", {STRICT}')
        for name, predicate in [("fcmp", "olt"), ("fcmps", "ueq")]
        for type in ("bfloat", "half")
    ],
    *[("fptosi", "i32", [type], STRICT) for type in ("bfloat", "half")],
]


def module(shape):
    """`@fN` reads its operands from three buffers, and writes its result to the first."""
    lines = []
    for number, (name, result, operands, rest) in enumerate(OPERATIONS):
        types, made = [shape.format(each) for each in operands], shape.format(result)
        lines.append(f"define void @f{number}(ptr %p0, ptr %p1, ptr %p2) strictfp {{")
        lines += [f"%a{at} = load {type}, ptr %p{at}" for at, type in enumerate(types)]
        listed = ", ".join(f"{type} %a{at}" for at, type in enumerate(types))
        lines.append(
            f"%r = call {made} @llvm.experimental.constrained.{name}({listed}, {rest}) strictfp"
        )
        if result == "i1":
            lines.append(f"%w = zext {made} %r to {shape.format('i8')}")
        stored = f"{shape.format('i8')} %w" if result == "i1" else f"{made} %r"
        lines += [f"store {stored}, ptr %p0", "ret void", "}"]
    return "\n".join(lines)


def samples(type, result):
    """Bits at the edges of the result's range, and around its ties."""
    width = WIDTHS[type]
    if type not in FRACTIONS:
        edges = [0, 257, 259, 2049, 65519, 65520, (1 << 30) + (1 << 22) + 1]
        return [sign * each % 2**width for each in edges for sign in (1, -1)]
    fraction = FRACTIONS[type]
    bias = 2 ** (width - fraction - 2) - 1
    narrow = result if WIDTHS[result] < width and result in FRACTIONS else type
    limit, tie = 2 ** (WIDTHS[narrow] - FRACTIONS[narrow] - 2) - 1, fraction - FRACTIONS[narrow] - 1
    tie, ones = 1 << max(tie, 0), 2**fraction - 1
    powers = {-bias, -limit - FRACTIONS[narrow], -limit, 1 - limit, 0, limit, limit + 1, bias + 1}
    tails = [0, 1, tie, tie + 1, 3 * tie, ones, ones + 1 - tie, ones - tie, ones - tie // 2]
    return [
        sign << width - 1 | max(power + bias, 0) << fraction | tail
        for sign, power, tail in itertools.product((0, 1), sorted(powers), sorted(set(tails)))
    ]


def outcome(machine, number, mode, inputs):
    """The bits of the result, and the exceptions."""
    buffers = [bytearray(struct.pack("<Q", each)) for each in [*inputs, 0, 0][:3]]
    machine.processor.fcsr = mode << 5
    machine.call(f"f{number}", *buffers)
    result = OPERATIONS[number][1]
    bits = int.from_bytes(buffers[0][: WIDTHS[result] // 8], "little")
    if result in FRACTIONS:
        sign = 1 << WIDTHS[result] - 1
        if bits % sign > sign - (1 << FRACTIONS[result]):
            bits = "quiet" if bits >> FRACTIONS[result] - 1 & 1 else "signalling"
    return bits, machine.processor.fcsr


@pytest.fixture(scope="module")
def reference():
    return vector_machines(module("<1 x {}>"), features="m f d v zvfh zvfbfmin", lengths=[128])[0]


@pytest.fixture(scope="module", params=[("<1 x {}>", "v zvfhmin"), ("{}", "zfhmin v")], ids=str)
def machine(request):
    shape, features = request.param
    return vector_machines(module(shape), features=f"m f d {features}", lengths=[128])[0]


def test_expansions_agree_with_instructions(reference, machine):
    choose, wrong = random.Random(1), {}
    for number, (name, result, operands, _) in enumerate(OPERATIONS):
        values = samples(operands[0], result)
        cases = [[each] for each in values]
        if len(operands) > 1:
            cases = [choose.choices(values, k=len(operands)) for _ in range(60)]
        for inputs in cases:
            for mode in range(5) if name == "fptrunc" else [choose.randrange(5)]:
                found = [outcome(each, number, mode, inputs) for each in (machine, reference)]
                if found[0] != found[1]:
                    wrong.setdefault((name, result, operands[0]), (mode, *map(hex, inputs), found))
    assert wrong == {}


def test_rounding_up_to_a_bfloat_is_inexact(reference):
    assert outcome(reference, 0, UP, [0x3F800001]) == (0x3F81, UP << 5 | INEXACT)


@pytest.mark.parametrize(
    ("name", "inputs", "mode", "bits", "flags"),
    [
        ("fptrunc", [0x380FFFFFFFFFFFFF], NEAREST, 0x80, INEXACT),  # Just below 2^-126.
        ("fptrunc", [0x380FFFFFFFFFFFFF], TO_ZERO, 0x7F, INEXACT | UNDERFLOW),
        ("fptrunc", [0x380FE00000000001], UP, 0x80, INEXACT),
        ("fptrunc", [0x380FE00000000000], UP, 0x80, INEXACT | UNDERFLOW),
        ("fptrunc", [0x380FEFFFFFFFFFFF], NEAREST, 0x80, INEXACT | UNDERFLOW),
        ("fma", [0x0D80, 0x8D80, 0x80], NEAREST, 0x80, INEXACT),  # 2^-126 - 2^-200.
        ("fma", [0x0D80, 0x8D80, 0x80], TO_ZERO, 0x7F, INEXACT | UNDERFLOW),
    ],
)
def test_a_result_is_tiny_only_after_rounding(reference, machine, name, inputs, mode, bits, flags):
    number = max(at for at, each in enumerate(OPERATIONS) if each[:2] == (name, "bfloat"))
    for each in (reference, machine):
        assert outcome(each, number, mode, inputs) == (bits, mode << 5 | flags)


@pytest.mark.parametrize(
    "call",
    [f"float @llvm.NAME.sitofp(i256 %i, {ROUNDED})", f"i256 @llvm.NAME.fptosi(float %x, {STRICT})"],
)
def test_a_conversion_on_bits_is_refused_where_it_would_show(call):
    text = f"""define void @f(i256 %i, float %x) strictfp {{
      call {call.replace("NAME", "experimental.constrained")} strictfp
      ret void
    }}"""
    with pytest.raises(InputError, match="i256"):
        compiled(text)
    for lenient in (".ignore", ".maytrap"):
        assert compiled(text.replace("dynamic", "tonearest").replace(".strict", lenient))
