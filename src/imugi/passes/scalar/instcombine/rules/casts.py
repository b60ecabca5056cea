"""Extensions and truncations. Whole trees in another width are `widths`'."""

from imugi.rewrite.rule import built_in as rule

rule("zext(zext(x))", "zext(x)")
rule("sext(zext(x))", "zext(x)")
rule("sext(sext(x))", "sext(x)")
rule("zext.nneg(sext(x))", "zext.nneg(x)")
rule("trunc(trunc(x))", "trunc(x)")
rule("trunc(zext(x))", "zext(x)")
rule("trunc(sext(x))", "sext(x)")
rule("zext(trunc.nuw(x))", "zext(x)")
rule("sext(trunc.nsw(x))", "sext(x)")
rule("zext.nneg(trunc.nsw(x))", "sext(x)")
rule("zext(trunc(x))", "zext(x)", when="highest(x) >> width(trunc(x)) == 0")
rule("sext(trunc(x))", "sext(x)", when="sign_bits(x) + width(trunc(x)) > width(x)")
rule("zext(trunc(x))", "x & low_bits(width(trunc(x)))")
rule("zext(trunc(x) & C)", "x & zext(C)")
rule("sext(x)", "zext.nneg(x)", when="nonneg(x)")
rule("sext(trunc(x >> C))", "sext(ashr(x, C))", when="C + width(trunc(x >> C)) == W")
rule("trunc(sext(x) >> C)", "ashr(x, trunc(umin(C, width(x) - 1)))", when="C + width(x) <= W")
rule("trunc(ashr(sext(x), C))", "ashr(x, trunc(umin(C, width(x) - 1)))")
rule("sext(x) >> C", "zext(x >> W - 1)", when="C + 1 == W and width(x) > 1")
rule(
    "trunc(x >> C1) >> C2",
    "trunc(x >> (C1 + zext(C2)))",
    when="C1 + width(C2) >= width(x) and C1 + C2 < width(x)",
)
rule(
    "ashr(trunc(ashr(x, C1)), C2)",
    "trunc(ashr(x, umin(C1 + zext(C2), W - 1)))",
    when="C1 + width(C2) >= width(x) and width(x) > 2",
)
rule("ashr(trunc(x >> C1), C2)", "trunc(ashr(x, C1 + zext(C2)))", when="C1 + width(C2) == width(x)")
rule("trunc(x << C1) << C2", "trunc(x << (C1 + zext(C2)))", when="C1 + C2 < width(x)")
rule("zext(x >> C1) >> C2", "zext(x >> (C1 + trunc(C2)))", when="C1 + C2 < width(x)")
rule("zext(shl.nuw(x, C1)) << C2", "zext(x) << (zext(C1) + C2)", when="C1 + C2 < width(C2)")
rule("sext(ashr(trunc(x) << C, C))", "ashr(x << (W - width(C) + zext(C)), W - width(C) + zext(C))")

# One bit.
rule("i1(trunc(x >> C))", "slt(x, 0)", when="C + 1 == W")
rule("i1(trunc(ashr(x, C)))", "slt(x, 0)", when="C + 1 == W")
rule("i1(trunc(C << x))", "eq(x, 0)", when="C & 1 == 1")
rule("i1(trunc(C >> x))", "eq(x, log2(C))", when="is_power_of_two(C)")
rule("i1(trunc(C >> x))", "ule(x, log2(C))", when="is_mask(C) and C != 0")
rule("i1(trunc(C >> x))", "uge(x, cttz(C))", when="is_mask(~C) and C != 0")
rule("i1(trunc.nuw(x ^ y))", "ne(x, y)")
rule("i1(trunc.nsw(x ^ y))", "ne(x, y)")
rule("i1(trunc.nuw(x))", "true", when="nonzero(x)")
rule("zext(slt(x, 0))", "zext(x >> W - 1)")
rule("sext(slt(x, 0))", "sext(ashr(x, W - 1))")
rule("zext(sgt(x, -1)) ^ 1", "zext(x >> W - 1)")
rule("zext(ne(x & C, 0))", "zext((x >> log2(C)) & 1)", when="is_power_of_two(C)")
rule("zext(eq(x & 1, 0))", "zext(~x & 1)")
rule("zext(ne(x, 0))", "zext(x >> log2(~zeros(x)))", when="is_power_of_two(~zeros(x))")
rule("zext(eq(x, 0))", "zext(x ^ 1)", when="highest(x) == 1")
rule("sext(ne(x, 0))", "sext(x)", when="sign_bits(x) == W")
rule("sext(ne(x & C, 0))", "ashr(x << ctlz(C), W - 1)", when="is_power_of_two(C)")
rule("sext(eq(x, 0))", "x + -1", when="highest(x) == 1")
rule("zext(ne(x & (1 << s), 0))", "(x >> s) & 1")
rule("zext(i1(c)) ^ 1", "zext(~c)")

# Bitwise operations, and sums that cannot overflow, in the narrow type.
for op in "&|^":
    rule(f"zext(x) {op} zext(y)", f"zext(x {op} y)")
    rule(f"sext(x) {op} sext(y)", f"sext(x {op} y)")
    rule(f"zext(x {op} C1) {op} C2", f"zext(x) {op} (zext(C1) {op} C2)")
rule("zext(x) & sext(y)", "zext(x & y)")
for op in ("add", "sub", "mul"):
    rule(f"{op}(zext(x), zext(y))", f"zext({op}.nuw(x, y))", when=f"never(u{op}o(x, y))")
    rule(f"{op}(sext(x), sext(y))", f"sext({op}.nsw(x, y))", when=f"never(s{op}o(x, y))")
for op in ("umin", "umax"):
    rule(f"{op}(zext(x), zext(y))", f"zext({op}(x, y))")
for op in ("smin", "smax", "umin", "umax"):
    rule(f"{op}(sext(x), sext(y))", f"sext({op}(x, y))")
rule("smin(zext(x), zext(y))", "zext(umin(x, y))")
rule("smax(zext(x), zext(y))", "zext(umax(x, y))")
rule("trunc(abs(sext(x)))", "abs(x)")

# Shifts and masks under a cast.
rule("zext.nneg(i1(c))", "0")
rule("trunc(zext(x) >> C)", "zext(x >> trunc(C))", when="C < width(x)")
rule(
    "trunc(sext(x) >> C)",
    "sext(ashr(x, trunc(umin(C, width(x) - 1))))",
    when="C + width(trunc(sext(x) >> C)) <= W",
)
rule("zext(trunc(x) | trunc(y))", "(x | y) & low_bits(width(trunc(x)))")
rule("zext(trunc(x) & trunc(y))", "x & y & low_bits(width(trunc(x)))")
rule("zext(trunc(x) ^ trunc(y))", "(x ^ y) & low_bits(width(trunc(x)))")
rule("zext(ne(x & C, 0)) << D", "x & C", when="C == 1 << D and D < W")
