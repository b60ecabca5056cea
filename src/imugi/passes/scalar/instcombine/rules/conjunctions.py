"""Two comparisons of different values, joined. A rule for `&` serves for the negated `|` too."""

from imugi.rewrite.rule import built_in as rule

rule("eq(x, 0) & eq(y, 0)", "eq(x | y, 0)")
rule("eq(x, -1) & eq(y, -1)", "eq(x & y, -1)")
rule("slt(x, 0) & slt(y, 0)", "slt(x & y, 0)")
rule("sgt(x, -1) & sgt(y, -1)", "sgt(x | y, -1)")
rule("slt(x, 0) & sgt(y, -1)", "slt(x & ~y, 0)")
rule("slt(x, 0) ^ slt(y, 0)", "slt(x ^ y, 0)")
rule("sgt(x, -1) ^ sgt(y, -1)", "slt(x ^ y, 0)")
rule("slt(x, 0) ^ sgt(y, -1)", "sgt(x ^ y, -1)")
rule("ult(x, C) & ult(y, C)", "ult(x | y, C)", when="is_power_of_two(C)")

# Masks that are not constant.
rule("eq(x & a, 0) & eq(x & b, 0)", "eq(x & (a | b), 0)")
rule("eq(x & a, a) & eq(x & b, b)", "eq(x & (a | b), a | b)")
rule("eq(x & a, x) & eq(x & b, x)", "eq(x & (a & b), x)")
rule(
    "ne(x & a, 0) & ne(x & b, 0)",
    "eq(x & (a | b), a | b)",
    when="is_power_of_two(a) and is_power_of_two(b)",
)
rule("ne(x & y, 0) & ne(x, 0)", "ne(x & y, 0)")
rule("eq(x | y, 0) & eq(x, 0)", "eq(x | y, 0)")
rule(
    "ne(x, 0) & ne(x, y)", "ne(x & y, x)", when="not is_constant(y) and is_power_of_two_or_zero(y)"
)

# Ranges with a variable end.
for test in ("lt", "le"):
    rule(f"sgt(x, -1) & s{test}(x, n)", f"u{test}(x, n)", when="nonneg(n)")
    rule(f"sgt(x, -1) & s{test}(sext(x), n)", f"u{test}(sext(x), n)", when="nonneg(n)")
rule("ne(x, 0) & ule(x, y)", "ult(x + -1, y)", when="not is_constant(y)")
rule("ne(x, C) & ule(x + D, y)", "ult(x + ~C, y)", when="D == -C and not is_constant(y)")
rule("ne(x, 0) & ult(y, x)", "ult(y, x)")
rule("ne(x + y, 0) & ult(x + y, x)", "ult(-y, x)", when="nonzero(y)")
rule("ne(x + y, 0) & ult(x + y, x)", "ult(-x, y)", when="nonzero(x)")

# Powers of two.
rule("ne(x, 0) & ult(ctpop(x), 2)", "eq(ctpop(x), 1)")
rule("ne(x, 0) & ne(ctpop(x), 1)", "ugt(ctpop(x), 1)")

# Neighbouring parts of two values.
rule("eq(x >> C, y >> C) & eq(trunc(x), trunc(y))", "eq(x, y)", when="C <= width(trunc(x))")
rule(
    "ult(x ^ y, C) & eq(trunc(x), trunc(y))",
    "eq(x, y)",
    when="C != 0 and log2(C - 1) < width(trunc(x))",
)
rule("eq(x, y) & eq(x ^ z, y ^ z)", "eq(x, y)")
rule(
    "eq(trunc(x), trunc(y)) & eq(trunc(x >> C), trunc(y >> C))",
    "eq((x ^ y) & (low_bits(width(trunc(x))) | low_bits(width(trunc(x >> C))) << C), 0)",
)
rule(
    "eq(trunc(x >> C), trunc(y >> C)) & eq(trunc(x >> D), trunc(y >> D))",
    "eq((x ^ y) & (low_bits(width(trunc(x >> C))) << C | low_bits(width(trunc(x >> D))) << D), 0)",
)
rule(
    "ult(x ^ y, C) & eq(trunc(x >> D), trunc(y >> D))",
    "eq((x ^ y) & (-C | low_bits(width(trunc(x >> D))) << D), 0)",
    when="is_power_of_two(C)",
)
