"""Comparisons of order. `ult(a, b)` serves for `ugt`, `uge` and `ule` too, and `slt` likewise.

Comparisons of one value with a constant are `ranges`'.
"""

from imugi.rewrite.rule import built_in as rule

rule("ult(i1(x), y)", "~x & y")
rule("slt(i1(x), y)", "x & ~y")
rule("ult(x, 1)", "eq(x, 0)")
rule("ult(x, -1)", "ne(x, -1)")
rule("slt(x, SMAX)", "ne(x, SMAX)")
rule("slt(x, SMIN + 1)", "eq(x, SMIN)")
rule("ult(x, SMIN)", "sgt(x, -1)")

# Extensions.
for test, unsigned in (("eq", "eq"), ("ult", "ult"), ("slt", "ult")):
    rule(f"{test}(zext(x), zext(y))", f"{unsigned}(x, y)")
    rule(f"{test}(sext(x), sext(y))", f"{test}(x, y)")
    for cast, narrow in (("zext", unsigned), ("sext", test)):
        rule(
            f"{test}({cast}(x), {cast}(y))",
            f"{narrow}({cast}(x, y), y)",
            when="width(x) < width(y)",
        )
        rule(
            f"{test}({cast}(x), {cast}(y))",
            f"{narrow}(x, {cast}(y, x))",
            when="width(y) < width(x)",
        )
rule("ult(trunc.nsw(x), trunc.nsw(y))", "ult(x, y)")
rule("slt(trunc.nsw(x), trunc.nsw(y))", "slt(x, y)")
rule("ult(trunc.nuw(x), trunc.nuw(y))", "ult(x, y)")
for cast, flag, tests in (
    ("zext", "nuw", ("eq", "ult", "ugt")),
    ("sext", "nsw", ("eq", "ult", "ugt", "slt", "sgt")),
):
    for test in tests:
        rule(f"{test}(trunc.{flag}(x), {cast}(y))", f"{test}(x, {cast}(y, x))")
        rule(
            f"{test}(trunc.{flag}(x), trunc.{flag}(y))",
            f"{test}(x, {cast}(y, x))",
            when="width(y) < width(x)",
        )

# Operations that keep the order, for both signs.
for lt, gt, flag, shr, div in (
    ("ult", "ugt", "nuw", "lshr", "udiv"),
    ("slt", "sgt", "nsw", "ashr", "sdiv"),
):
    add, sub, mul, shl = [f"{op}.{flag}" for op in ("add", "sub", "mul", "shl")]
    rule(f"{lt}({add}(x, z), {add}(y, z))", f"{lt}(x, y)")
    rule(f"{lt}({sub}(x, z), {sub}(y, z))", f"{lt}(x, y)")
    rule(f"{lt}({sub}(z, x), {sub}(z, y))", f"{lt}(y, x)")
    rule(f"{lt}({shl}(x, s), {shl}(y, s))", f"{lt}(x, y)")
    rule(f"{lt}({shr}.exact(x, s), {shr}.exact(y, s))", f"{lt}(x, y)")
    rule(f"{lt}({mul}(x, z), {mul}(y, z))", f"{lt}(x, y)", when=f"known({gt}(z, 0))")
    rule(f"{lt}({div}.exact(x, z), {div}.exact(y, z))", f"{lt}(x, y)", when=f"known({gt}(z, 0))")
    for test, mirrored in ((lt, gt), (gt, lt)):
        rule(f"{test}({add}(x, y), x)", f"{test}(y, 0)")
        rule(f"{test}({sub}(x, y), x)", f"{mirrored}(y, 0)")
        rule(f"{test}({sub}(x, y), 0)", f"{test}(x, y)", when=f"one_use({sub}(x, y))")
    rule(
        f"{lt}(y, {add}(x, 1))",
        f"{lt[0]}le(y, x)",
        when=f"one_use({add}(x, 1)) and not is_constant(y)",
    )
    rule(f"{lt}(~x, ~y)", f"{lt}(y, x)")
rule("slt(add.nsw(x, -1), y)", "sle(x, y)", when="one_use(add.nsw(x, -1)) and not is_constant(y)")
rule("ult(x + -1, y)", "ule(x, y)", when="not is_constant(y) and one_use(x + -1) and nonzero(x)")
rule("slt(mul.nsw(x, z), mul.nsw(y, z))", "sgt(x, y)", when="negative(z)")
rule("ult(shl.nsw(x, s), shl.nsw(y, s))", "ult(x, y)")
rule("ult(ashr.exact(x, s), ashr.exact(y, s))", "ult(x, y)")
for test in ("slt", "sgt"):
    nearer = "sle(smin(C1, 0), C2) and sle(C2, smax(C1, 0))"
    rule(
        f"{test}(add.nsw(x, C1), add.nsw(y, C2))",
        f"{test}(add.nsw(x, C1 - C2), y)",
        when=f"{nearer} and one_use(add.nsw(x, C1))",
    )
    rule(f"{test}(shl.nsw(x, s), 0)", f"{test}(x, 0)")
    rule(f"{test}(mul.nsw(x, y), 0)", f"{test}(x, 0)", when="known(sgt(y, 0))")
    rule(f"{test}(sub.nsw(0, x), x)", f"{test}(0, x)")
for test in ("ult", "ugt"):
    rule(
        f"{test}(add.nuw(x, C1), add.nuw(y, C2))",
        f"{test}(add.nuw(x, C1 - C2), y)",
        when="C2 <= C1 and one_use(add.nuw(x, C1))",
    )
rule("ult(x ^ SMIN, y ^ SMIN)", "slt(x, y)")
rule("slt(x ^ SMIN, y ^ SMIN)", "ult(x, y)")
rule("ult(x ^ SMAX, y ^ SMAX)", "sgt(x, y)")
rule("slt(x ^ SMAX, y ^ SMAX)", "ugt(x, y)")
rule("ult(1 << x, 1 << y)", "ult(x, y)")

# A value beside what is made of it.
for smaller in ("x & y", "x >> y", "udiv(x, y)", "urem(x, y)", "sub.nuw(x, y)", "usub_sat(x, y)"):
    rule(f"ugt({smaller}, x)", "false")
    for larger in ("x | z", "add.nuw(x, z)", "uadd_sat(x, z)"):
        rule(f"ugt({smaller}, {larger})", "false")
for larger in ("x | y", "shl.nuw(x, y)", "uadd_sat(x, y)"):
    rule(f"ult({larger}, x)", "false")
rule("ult(urem(x, y), y)", "true")
rule("eq(urem(x, y), y)", "false")
rule("slt(urem(x, y), y)", "true", when="nonneg(y)")
rule("slt(srem(x, y), y)", "true", when="nonneg(y)")
rule("ugt(udiv(x * C1, C2), x)", "false", when="C1 <= C2")
rule("ugt((x * C1) >> C2, x)", "false", when="C1 <= 1 << C2")
rule("ugt(udiv(x << C1, C2), x)", "false", when="1 << C1 <= C2")
rule("ult(x & y, x)", "ne(x & y, x)")
rule("ugt(x | y, x)", "ne(x | y, x)")
rule("ult(x >> C, x)", "ne(x, 0)", when="C != 0")
rule("ult(udiv(x, C), x)", "ne(x, 0)", when="C > 1")
rule("slt(x >> C, x)", "sgt(x, 0)", when="C != 0")
rule("sgt(x >> C, x)", "slt(x, 0)", when="C != 0")
rule("slt(udiv(x, C), x)", "sgt(x, 0)", when="C > 1")
rule("sgt(udiv(x, C), x)", "slt(x, 0)", when="C > 1")
rule("sgt(x & y, x)", "false", when="negative(y)")
rule("slt(x | y, x)", "false", when="nonneg(y)")
rule("sgt(x & y, x)", "slt(x, 0)", when="nonneg(y)")
rule("sgt(x & y, x)", "sgt(y, -1)", when="negative(x)")
rule("slt(x | y, x)", "sgt(x, -1)", when="negative(y)")
rule("slt(x | y, x)", "slt(y, 0)", when="nonneg(x)")
rule("slt(x & m, x)", "sgt(x, m)", when="is_mask(m) and nonneg(m)")
rule("ult(x ^ y, x)", "slt(x, 0)", when="negative(y)")
rule("ugt(x ^ y, x)", "sgt(x, -1)", when="negative(y)")
rule("slt(x ^ y, x)", "sgt(x, -1)", when="negative(y)")
rule("sgt(x ^ y, x)", "slt(x, 0)", when="negative(y)")
rule("slt(abs(x), x)", "false")
rule("sgt(abs.nsw(x), x)", "slt(x, 0)")
rule("eq(abs.nsw(x), x)", "sgt(x, -1)")
rule("eq(abs(x), x)", "ule(x, SMIN)")
rule("ugt(abs(x), x)", "false")
rule("ult(abs(x), x)", "ugt(x, SMIN)")

# Overflow, as C spells it.
rule("ult(x + C, x)", "ugt(x, ~C)")
rule("ugt(x + C, x)", "ult(x, -C)", when="C != 0")
rule("slt(x + C, x)", "sgt(x, SMAX - C)", when="C != 0")
rule("sgt(x + C, x)", "slt(x, SMIN - C)", when="C != 0")
rule("ugt(x - y, x)", "ult(x, y)")
rule("ult(x - y, x)", "uge(x, y)", when="nonzero(y)")
rule("ult(udiv(-1, x), y)", "umulo(x, y)")
rule("ne(udiv(x * y, x), y)", "umulo(x, y)")
rule("ne(sdiv(x * y, x), y)", "smulo(x, y)")
rule(
    "ugt(zext(x) * zext(y), C)",
    "umulo(x, y)",
    when="C == low_bits(width(x)) and 2 * width(x) <= width(C)",
)
rule("ugt(zext(x) + zext(y), C)", "ugt(x, ~y)", when="C == low_bits(width(x))")

# Signs.
rule("slt(ashr(x, s), 0)", "slt(x, 0)")
rule("slt(x & y, 0)", "slt(x, 0)", when="negative(y)")
rule("slt(x | y, 0)", "slt(x, 0)", when="nonneg(y)")
rule("slt(x ^ y, 0)", "slt(x, 0)", when="nonneg(y)")
rule("slt(x ^ y, 0)", "sgt(x, -1)", when="negative(y)")
rule("slt(x | (x + -1), 0)", "sle(x, 0)")
rule("slt(~x & (x + -1), 0)", "eq(x, 0)")
rule("slt(x | -x, 0)", "ne(x, 0)")
rule("slt(x & -x, 0)", "eq(x, SMIN)")
rule("slt(trunc(x >> C), 0)", "slt(x, 0)", when="C + width(trunc(x >> C)) == W")
rule("slt(trunc(ashr(x, C)), 0)", "slt(x, 0)", when="C + width(trunc(ashr(x, C))) >= W")
rule("slt(srem(x, C), 0)", "ugt(x & (SMIN | C - 1), SMIN)", when="is_power_of_two(C)")
rule("sgt(srem(x, C), 0)", "sgt(x & (SMIN | C - 1), 0)", when="is_power_of_two(C)")
rule(
    "ult(x ^ ashr(x, S), C)",
    "ult(x + C, C << 1)",
    when="S + 1 == W and is_power_of_two(C) and C != SMIN",
)
rule("ult(x ^ C1, C2)", "ult(x, C2)", when="is_power_of_two(C2) and C1 < C2")
rule("ult(x ^ C1, C2)", "uge(x, -C2)", when="is_power_of_two(C2) and C1 >= -C2")
rule("ult(x ^ C1, C2)", "uge(x, -C2)", when="is_power_of_two(-C2) and C1 >= C2")
rule("ult(x ^ C1, C2)", "ult(x, C2)", when="is_power_of_two(-C2) and C1 < -C2")
rule("ult(x & C1, C2)", "eq(x & (C1 & -C2), 0)", when="is_power_of_two(C2) and one_use(x & C1)")
rule("ult(x & C1, C2)", "eq(x & C1, 0)", when="C2 != 0 and C2 <= C1 & -C1")

# A value beside its double, its negation, or another view of it.
rule("ugt(x << 1, x)", "sgt(x, 0)")
rule("ult(x << 1, x)", "slt(x, 0)")
rule("ugt(sub.nsw(0, x), x)", "sgt(x, 0)")
rule("ult(sub.nsw(0, x), x)", "slt(x, 0)")
rule("ugt(zext(x), sext(x))", "false")
rule("slt(zext(x), sext(x))", "false")
rule("ult(zext(x), sext(x))", "slt(x, 0)")
rule("sgt(zext(x), sext(x))", "slt(x, 0)")
rule("eq(zext(x), sext(x))", "sgt(x, -1)")
rule("ult(~x, x)", "slt(x, 0)")
rule("ugt(~x, x)", "sgt(x, -1)")
rule("slt(~x, x)", "sgt(x, -1)")
rule("sgt(~x, x)", "slt(x, 0)")
rule("ult((x + M) & M, x)", "ne(x, 0)", when="is_mask(M)")
for test in ("eq", "slt", "sgt"):
    rule(f"{test}(add.nsw(x, y), sub.nsw(x, y))", f"{test}(y, 0)")
for test, mirrored in (("ult", "ugt"), ("ugt", "ult"), ("slt", "sgt"), ("sgt", "slt")):
    rule(f"{test}(~x ^ y, ~x)", f"{mirrored}(x ^ y, x)")
    rule(f"{test}(~x, C)", f"{mirrored}(x, ~C)")
rule("ult(x | C1, x | C2)", "false", when="C2 & ~C1 == 0")
rule("ugt(x & C1, x & C2)", "false", when="C1 & ~C2 == 0")
rule("ult(x >> C1, x >> C2)", "false", when="C1 <= C2")
rule("ult(mul.nuw(x, y), x)", "false", when="nonzero(y)")
rule("slt(x | C1, C2)", "slt(x, 0)", when="0 <= signed(C2) and signed(C2) <= signed(C1)")
rule("slt(mul.nsw(x, x), 0)", "false")
rule("ult(x << C1, C2)", "eq(x & (-C2 >> C1), 0)", when="is_power_of_two(C2) and one_use(x << C1)")
rule("ugt(1 << s, x)", "eq(x >> s, 0)", when="not is_constant(x) and one_use(1 << s)")
rule("ult(~(-1 << s), x)", "ne(x >> s, 0)", when="not is_constant(x) and one_use(~(-1 << s))")
rule("ult(x + y, x) & ult(x + y, y)", "ult(x + y, x)")
rule("uge(x + y, x) & uge(x + y, y)", "uge(x + y, x)")
rule("ult(x + y, x) & uge(x + y, y)", "false")

# Multiples, and the two orders together.
rule("ugt(udiv(x, y) * y, x)", "false")
rule("sgt(mul.nsw(x, C), x)", "sgt(x, 0)", when="signed(C) > 1")
rule("slt(mul.nsw(x, C), x)", "slt(x, 0)", when="signed(C) > 1")
rule("ugt(mul.nuw(x, C), x)", "ne(x, 0)", when="C > 1")
rule("ugt(shl.nuw(x, C), x)", "ne(x, 0)", when="C != 0")
rule("slt(x, y) ^ ult(x, y)", "slt(x ^ y, 0)")
rule("slt(x, y) & ult(x, y)", "slt(x, y)", when="nonneg(x)")
rule("slt(x & SMIN, y & SMIN)", "slt(x & ~y, 0)")
rule("ult(x >> W - 1, y >> W - 1)", "slt(y & ~x, 0)")
