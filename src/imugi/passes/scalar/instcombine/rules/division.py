"""Quotients and remainders."""

from imugi.rewrite.rule import built_in as rule

for op in ("udiv", "sdiv"):
    rule(f"{op}(i1(x), y)", "x")
    rule(f"{op}(x, zext(i1(c)))", "x")
    rule(f"{op}(x, y & 1)", "x")
for op in ("urem", "srem"):
    rule(f"{op}(i1(x), y)", "0")
    rule(f"{op}(x, zext(i1(c)))", "0")
    rule(f"{op}(x, y & 1)", "0")
    rule(f"{op}({op}(x, y), y)", f"{op}(x, y)")
for op in ("udiv", "sdiv", "urem", "srem"):
    rule(f"{op}(x, select(c, y, 0))", f"{op}(x, y)")
    rule(f"{op}(x, select(c, 0, y))", f"{op}(x, y)")
rule("srem(x, sext(i1(c)))", "0")
rule("sdiv(x, sext(i1(c)))", "-x")
rule("urem(x, sext(i1(c)))", "select(eq(x, -1), 0, x)")
rule("udiv(x, sext(i1(c)))", "zext(eq(x, -1))")

# Exact multiples. Each line serves for both signs.
for div, rem, flag, overflows in (
    ("udiv", "urem", "nuw", "umulo"),
    ("sdiv", "srem", "nsw", "smulo"),
):
    mul, shl = f"mul.{flag}", f"shl.{flag}"
    rule(f"{div}({mul}(x, y), y)", "x")
    rule(f"{rem}({mul}(x, y), y)", "0")
    rule(f"{rem}({shl}(x, y), x)", "0")
    rule(f"{div}({shl}(x, y), x)", "1 << y")
    rule(f"{div}({div}(x, y) * y, y)", f"{div}(x, y)")
    rule(f"{rem}({div}(x, y) * y, y)", "0")
    rule(f"{div}({rem}(x, y), y)", "0")
    rule(f"{div}(x - {rem}(x, y), y)", f"{div}(x, y)")
    rule(f"{div}({div}(x, C1), C2)", f"{div}(x, C1 * C2)", when=f"not {overflows}(C1, C2)")
    for scaled, factor, sound in (
        (f"{mul}(x, C1)", "C1", "C1 != 0"),
        (f"{shl}(x, C1)", "(1 << C1)", "C1 + 1 < W"),
    ):
        multiple = f"{sound} and {rem}({factor}, C2) == 0 and C2 != -1"
        rule(f"{div}({scaled}, C2)", f"{mul}(x, {div}({factor}, C2))", when=multiple)
        rule(f"{rem}({scaled}, C2)", "0", when=multiple)
        divides = f"{sound} and {rem}(C2, {factor}) == 0 and {factor} != -1 and C2 != -{factor}"
        rule(f"{div}({scaled}, C2)", f"{div}(x, {div}(C2, {factor}))", when=divides)
    rule(f"{div}.exact(x, y) * y", "x")
    rule(f"x - {div}(x, y) * y", f"{rem}(x, y)")
    rule(f"x + {div}(x, C1) * C2", f"{rem}(x, C1)", when="C2 == -C1")
    rule(f"x - ({div}(x, C1) << C2)", f"{rem}(x, C1)", when="C1 == 1 << C2")
    rule(f"{div}(x, y) * y + {rem}(x, y)", "x")
    rule(f"{div}.exact(x, C1) * C2", f"x * {div}(C2, C1)", when=f"{rem}(C2, C1) == 0")
    rule(f"{rem}({rem}(x, C1), C2)", f"{rem}(x, C2)", when=f"{rem}(C1, C2) == 0 and C2 != -1")
    joined = f"not {overflows}(C1, C2)"
    rule(f"{rem}(x, C1) + {rem}({div}(x, C1), C2) * C1", f"{rem}(x, C1 * C2)", when=joined)
    rule(
        f"{rem}(x, C1) + ({rem}({div}(x, C1), C2) << S)",
        f"{rem}(x, C1 * C2)",
        when=f"{joined} and C1 == 1 << S",
    )
    rule(f"{div}(x, C1) * C2 + {rem}(x, C1) * C3", "x * C3", when="C2 == C1 * C3")
    for first, second, one, two in (
        (f"{mul}(x, C1)", f"{mul}(x, C2)", "C1", "C2"),
        (f"{shl}(x, C1)", f"{mul}(x, C2)", "(1 << C1)", "C2"),
        (f"{mul}(x, C1)", f"{shl}(x, C2)", "C1", "(1 << C2)"),
        (f"{shl}(x, C1)", f"{shl}(x, C2)", "(1 << C1)", "(1 << C2)"),
        (f"{shl}(C1, x)", f"{shl}(C2, x)", "C1", "C2"),
    ):
        rest = f"{rem}({one}, {two})"
        scaled = f"{rest} << x" if "C1, x" in first else f"x * {rest}"
        rule(f"{rem}({first}, {second})", scaled, when=f"{one} != SMIN and {two} != SMIN")
rule("udiv(mul.nuw(x, y), mul.nuw(x, z))", "udiv(y, z)")
rule("sdiv(mul.nsw(x, y), mul.nsw(x, C))", "sdiv(y, C)", when="C != -1")
rule("udiv(shl.nuw(x, z), shl.nuw(y, z))", "udiv(x, y)")
rule("sdiv(shl.nsw(x, z), shl.nsw.nuw(y, z))", "sdiv(x, y)")
rule("udiv(shl.nuw(x, y), shl.nuw(x, z))", "(1 << y) >> z")
rule("udiv(mul.nuw(x, y), shl.nuw(x, z))", "y >> z")
rule("sdiv(mul.nsw(x, y), shl.nsw(x, z))", "sdiv(y, 1 << z)")
rule("udiv(udiv(mul.nuw(x, y), z), x)", "udiv(y, z)")
rule("udiv(mul.nuw(x, y) >> z, x)", "y >> z")
rule("udiv(udiv(x, C1), C2)", "0", when="umulo(C1, C2)")
rule("udiv(x >> C1, C2)", "udiv(x, C2 << C1)", when="C1 <= ctlz(C2)")
rule("udiv(x, C1) >> C2", "udiv(x, C1 << C2)", when="C2 <= ctlz(C1)")
rule(
    "(x & M) + (urem(x >> S, C) << S)", "urem(x, C << S)", when="M == low_bits(S) and S <= ctlz(C)"
)

# Powers of two.
rule("udiv.exact(x, C)", "lshr.exact(x, log2(C))", when="is_power_of_two(C)")
rule("udiv(x, C)", "x >> log2(C)", when="is_power_of_two(C)")
rule("udiv(x, 1 << y)", "x >> y")
rule("udiv(x, C << y)", "x >> (y + log2(C))", when="is_power_of_two(C)")
rule("udiv(x, zext(1 << y))", "x >> zext(y)")
rule("udiv(x, zext(C << y))", "x >> zext(y + log2(C))", when="is_power_of_two(C)")
rule("udiv(x, C >> y)", "x >> (log2(C) - y)", when="is_power_of_two(C)")
rule(
    "udiv(x, select(c, C1, C2))",
    "x >> select(c, log2(C1), log2(C2))",
    when="is_power_of_two(C1) and is_power_of_two(C2)",
)
for op in ("umin", "umax"):
    rule(f"udiv(x, {op}(1 << y, 1 << z))", f"x >> {op}(y, z)")
rule("udiv(x, select(c, 1 << y, 1 << z))", "x >> select(c, y, z)")
rule("urem(x, y)", "x & (y + -1)", when="is_power_of_two_or_zero(y)")
rule("udiv(x, y)", "x >> cttz.nonzero(y)", when="is_power_of_two_or_zero(y)")
rule("sdiv.exact(x, C)", "ashr.exact(x, log2(C))", when="is_power_of_two(C) and C != SMIN")
rule("sdiv(x, -1)", "sub.nsw(0, x)")
rule("sdiv(x, SMIN)", "zext(eq(x, SMIN))")
rule("sdiv.exact(x, C)", "-ashr.exact(x, log2(-C))", when="is_power_of_two(-C)")
rule("sdiv.exact(x, shl.nsw(1, y))", "ashr.exact(x, y)")
rule(
    "sdiv(x, C)",
    "ashr.exact(x, log2(C))",
    when="is_power_of_two(C) and C != SMIN and ~zeros(x) & (C - 1) == 0",
)

# Bounds.
rule("udiv(x, y)", "0", when="known(ult(x, y))")
rule("urem(x, y)", "x", when="known(ult(x, y))")
rule("srem(x, C)", "x", when="known(slt(x, abs(C))) and known(sgt(x, -abs(C)))")
rule("udiv(x, y)", "zext(uge(x, y))", when="negative(y)")
rule("udiv(1, x)", "zext(eq(x, 1))")
rule("urem(1, x)", "zext(ne(x, 1))")
rule("sdiv.exact(x, y)", "udiv.exact(x, y)", when="nonneg(y) and nonneg(x)")
rule("sdiv(x, y)", "udiv(x, y)", when="nonneg(y) and nonneg(x)")
rule("srem(x, y)", "urem(x, y)", when="nonneg(y) and nonneg(x)")
rule("sdiv(x, 1 << y)", "x >> y", when="nonneg(x)")
rule("srem(x, 1 << y)", "x & ~(-1 << y)", when="nonneg(x)")
rule("srem(x, C)", "srem(x, -C)", when="signed(C) < 0 and C != SMIN")
rule("sdiv(sub.nsw(0, x), C)", "sdiv(x, -C)", when="C != SMIN and C != 1")
rule("sdiv(sub.nsw(0, x), x)", "-1")
rule("sdiv(x, sub.nsw(0, x))", "-1")
rule("sdiv(sub.nsw(x, y), sub.nsw(y, x))", "-1")
rule("sdiv(-x, x)", "select(eq(x, SMIN), 1, -1)")
rule("sdiv(x, -x)", "select(eq(x, SMIN), 1, -1)")
rule("sdiv(abs.nsw(x), x)", "select(slt(x, 0), -1, 1)")
rule("sdiv(x, abs.nsw(x))", "select(slt(x, 0), -1, 1)")
rule("srem(-x, x)", "0")
rule("srem(x, -x)", "0")
rule("srem(x - y, y - x)", "0")
rule(
    "select(slt(srem(x, C), 0), srem(x, C) + C, srem(x, C))",
    "x & (C - 1)",
    when="is_power_of_two(C)",
)

# In a narrower type.
for op in ("udiv", "urem"):
    rule(f"{op}(zext(x), zext(y))", f"zext({op}(x, y))", when="width(x) == width(y)")
    rule(
        f"{op}(zext(x), C)",
        f"zext({op}(x, trunc(C)))",
        when="C >> width(x) == 0 and one_use(zext(x))",
    )
    rule(
        f"{op}(C, zext(x))",
        f"zext({op}(trunc(C), x))",
        when="C >> width(x) == 0 and one_use(zext(x))",
    )
for op in ("sdiv", "srem"):
    rule(
        f"{op}(sext(x), C)",
        f"sext({op}(x, trunc(C)))",
        when="sext(trunc(C, x)) == C and C != -1 and one_use(sext(x))",
    )

# Remainders, spelled otherwise.
rule("x + (sdiv(x, C1) << C2)", "srem(x, -C1)", when="C1 == -(1 << C2) and C1 != -1")
rule("srem(x, C) + (srem(x, C) & C)", "x & (C - 1)", when="is_power_of_two(C) and C != SMIN")
rule("srem(srem(x, C) + C, C)", "x & (C - 1)", when="is_power_of_two(C) and C != SMIN")
rule(
    "urem(x, C1) + (udiv(x, C1) & M) * C1",
    "urem(x, C1 * (M + 1))",
    when="is_mask(M) and M != -1 and not umulo(C1, M + 1)",
)
rule("urem(x, C1) + udiv(x, C1) * C2", "udiv(x, C1) * (C2 - C1) + x")
rule("urem(x, C1) + (udiv(x, C1) << C2)", "udiv(x, C1) * ((1 << C2) - C1) + x")
rule("udiv.exact(x * C, C)", "x", when="C & 1 == 1")
rule(
    "sdiv(add.nsw(mul.nsw(x, C1), C2), C1)",
    "add.nsw(x, sdiv(C2, C1))",
    when="srem(C2, C1) == 0 and C1 != -1",
)
rule("udiv(add.nuw(mul.nuw(x, C1), C2), C1)", "add.nuw(x, udiv(C2, C1))")
rule("eq(udiv.exact(x, y), 1)", "eq(x, y)")
rule("eq(sdiv.exact(x, y), 1)", "eq(x, y)")
rule("udiv(x, y)", "1", when="not is_constant(y) and known(eq(x, y))")
