"""Shifts, rotations and funnel shifts."""

from imugi.rewrite.rule import built_in as rule

for shift in ("shl", "lshr", "ashr"):
    rule(f"{shift}(i1(x), y)", "x")
    rule(f"{shift}(x, y)", "poison", when="not is_constant(y) and lowest(y) >= W")
    rule(f"{shift}(x, y)", "x", when="not is_constant(y) and (W - 1) >> cttz(~zeros(y)) == 0")
    rule(f"{shift}(x, sext(i1(c)))", "x")
    rule(f"{shift}(x, sext(y))", f"{shift}(x, zext(y))", when="not nonneg(y)")
    rule(f"{shift}(x, y | W - 1)", f"{shift}(x, W - 1)")
    rule(f"{shift}(x, srem(y, C))", f"{shift}(x, y & (C - 1))", when="is_power_of_two(C)")
    rule(f"{shift}(C1, add.nuw(x, C2))", f"{shift}({shift}(C1, C2), x)")
    rule(f"{shift}({shift}(C1, x), C2)", f"{shift}({shift}(C1, C2), x)")
    rule(
        f"{shift}({shift}(x, C1 - y), y + C2)",
        f"{shift}(x, C1 + C2)",
        when="ult(C1 + C2, W)",
    )
    rule(
        f"{shift}({shift}(x, y + C2), C1 - y)",
        f"{shift}(x, C1 + C2)",
        when="ult(C1 + C2, W)",
    )
    rule(f"{shift}({shift}(x, C - y), y)", f"{shift}(x, C)", when="C < W")
    rule(f"{shift}({shift}(x, y), C - y)", f"{shift}(x, C)", when="C < W")
    for op in "&|^":
        rule(
            f"{shift}({shift}(x, C1) {op} C2, C3)",
            f"{shift}(x, C1 + C3) {op} {shift}(C2, C3)",
            when="C1 + C3 < W",
        )
rule("ashr(x, y)", "x", when="sign_bits(x) == W")
rule("ashr.exact(x, y)", "lshr.exact(x, y)", when="nonneg(x)")
rule("ashr(x, y)", "x >> y", when="nonneg(x)")
rule("lshr(x, x)", "0")
rule("ashr(x, x)", "0")
rule("shl.nuw(x, y)", "x", when="not is_constant(y) and negative(x)")
rule("lshr.exact(x, y)", "x", when="not is_constant(y) and ones(x) & 1 == 1")
rule("ashr.exact(x, y)", "x", when="not is_constant(y) and ones(x) & 1 == 1")
rule("shl.nuw.nsw(x, W - 1)", "0", when="width(x) > 1")
rule("1 << cttz(x)", "x & -x")
rule("1 << (W - 1 - x)", "SMIN >> x")
rule(
    "shl.nuw(C1, x + C2)",
    "shl.nuw(C1 >> -C2, x)",
    when="signed(C2) < 0 and -C2 <= cttz(C1) and C1 != 0 and -C2 < W",
)

# Two shifts the same way.
for flags in (".nuw.nsw", ".nuw", ".nsw", ""):
    rule(f"shl{flags}(shl{flags}(x, C1), C2)", f"shl{flags}(x, C1 + C2)", when="C1 + C2 < W")
rule("(x >> C1) >> C2", "x >> (C1 + C2)", when="C1 + C2 < W")
rule("ashr(ashr(x, C1), C2)", "ashr(x, select(C1 + C2 < W, C1 + C2, W - 1))")
rule("ashr(x, y) >> W - 1", "x >> W - 1")
rule("ashr(ashr(x, y), W - 1)", "ashr(x, W - 1)")
rule("(x * C1) << C2", "x * (C1 << C2)")

# There and back.
rule("shl.nuw(x, y) >> y", "x")
rule("ashr(shl.nsw(x, y), y)", "x")
rule("(x << y) >> y", "x & (-1 >> y)")
rule("shl.nuw(x, C1) >> C2", "select(C1 > C2, shl.nuw(x, C1 - C2), x >> (C2 - C1))")
rule("ashr(shl.nsw(x, C1), C2)", "select(C1 > C2, shl.nsw(x, C1 - C2), ashr(x, C2 - C1))")
rule(
    "(x << C1) >> C2",
    "select(C1 > C2, x << (C1 - C2), x >> (C2 - C1)) & (-1 >> C2)",
    when="one_use(x << C1)",
)
for back in ("lshr", "ashr"):
    rule(f"{back}.exact(x, y) << y", "x")
    rule(f"{back}(x, y) << y", "x & (-1 << y)")
    moved = f"select(C1 > C2, {back}(x, C1 - C2), x << (C2 - C1))"
    rule(f"{back}.exact(x, C1) << C2", moved)
    rule(f"{back}(x, C1) << C2", f"{moved} & (-1 << C2)", when=f"one_use({back}(x, C1))")
    rule(f"({back}(x, C1) & M) << C2", f"{moved} & (M << C2)")
    rule(f"{back}.exact(x, C1) * C2", "x * (C2 >> C1)", when="C1 <= cttz(C2)")
    for op in "+&|^":
        rule(f"({back}(x, C) {op} y) << C", f"(x {op} (y << C)) & (-1 << C)", when="is_constant(y)")
rule("((x << C1) & M) >> C2", "select(C1 > C2, x << (C1 - C2), x >> (C2 - C1)) & (M >> C2)")
for op in "&|^":
    rule(f"(shl.nuw(x, s) {op} y) >> s", f"x {op} (y >> s)")
rule("add.nuw(shl.nuw(x, s), y) >> s", "add.nuw(x, y >> s)")
rule("lshr.exact(sub.nuw(shl.nuw(x, s), y), s)", "sub.nuw(x, lshr.exact(y, s))")
rule("((x << C) + y) >> C", "(x + (y >> C)) & (-1 >> C)", when="is_constant(y)")
rule("mul.nuw(x, C1) >> C2", "mul.nuw(x, C1 >> C2)", when="C2 <= cttz(C1)")
rule("mul.nuw(x, C1) >> C2", "x", when="2 * C2 == W and C1 == (1 << C2) + 1")
rule("ashr(x << W - 1, W - 1)", "-(x & 1)")
rule("ashr(zext(x) << C, C)", "sext(x)", when="C + width(x) == W")
rule("(x & C1) >> C2", "(x >> C2) & (C1 >> C2)", when="one_use(x & C1)")
rule("((x & C1) << C2) & C3", "(x << C2) & (C1 << C2 & C3)")
rule("((x + C1) << C2) + C3", "(x << C2) + ((C1 << C2) + C3)")
rule("zext(i1(c)) << x >> x", "zext(c)")

# Masks that a shift makes needless.
for low in ("~(-1 << n)", "(1 << n) + -1"):
    rule(f"(x & ({low})) << (C - n)", "x << (C - n)", when="C >= W")
    rule(f"(x & ({low})) << (C - n)", "(x << (C - n)) & low_bits(C)", when="C < W")
for high in ("x & (-1 >> n)", "x & ((-1 << n) >> n)", "(x << n) >> n", "ashr(x << n, n)"):
    rule(f"({high}) << n", "x << n")
    rule(f"({high}) << (n + C)", "x << (n + C)", when="signed(C) >= 0")

# Signs.
rule("(x | -x) >> W - 1", "zext(ne(x, 0))")
rule("ashr(x | -x, W - 1)", "sext(ne(x, 0))")
rule("sub.nsw(x, y) >> W - 1", "zext(slt(x, y))", when="one_use(sub.nsw(x, y))")
rule("ashr(sub.nsw(x, y), W - 1)", "sext(slt(x, y))", when="one_use(sub.nsw(x, y))")
rule("(~x & (x + -1)) >> W - 1", "zext(eq(x, 0))")
rule("ashr(~x & (x + -1), W - 1)", "sext(eq(x, 0))")
rule("srem(x, 2) >> W - 1", "(x >> W - 1) & x", when="width(x) > 2")
rule("(x >> W - 1) ^ (y >> W - 1)", "(x ^ y) >> W - 1")

# Rotations and funnel shifts.
for op in "|+^":
    rule(f"(x << C1) {op} (x >> C2)", "fshl(x, x, C1)", when="C1 + C2 == W")
    rule(f"(x << s) {op} (x >> (W - s))", "fshl(x, x, s)")
    rule(f"(x << (W - s)) {op} (x >> s)", "fshr(x, x, s)")
rule("(x << C1) | (y >> C2)", "fshl(x, y, C1)", when="C1 + C2 == W")
rule("(x << s) | (y >> (W - s))", "fshl(x, y, s)")
rule("(x << (W - s)) | (y >> s)", "fshr(x, y, s)")
_WHOLE = "is_power_of_two(M + 1) and M + 1 == width(x)"
for amount, other, use in (
    ("s & M", "-s & M", "s"),
    ("s", "-s & M", "s"),
    ("s & M", "(W - s) & M", "s"),
    ("zext(s & M)", "zext(-s & M)", "zext(s)"),
    ("zext(s & M)", "-zext(s & M) & N", "zext(s & M)"),
):
    whole = _WHOLE + (" and signed(N) == signed(M)" if "N" in other else "")
    rule(f"(x << ({amount})) | (x >> ({other}))", f"fshl(x, x, {use})", when=whole)
    rule(f"(x >> ({amount})) | (x << ({other}))", f"fshr(x, x, {use})", when=whole)
rule("select(eq(s, 0), x, fshl(x, x, s))", "fshl(x, x, s)")
rule("select(eq(s, 0), x, fshr(x, x, s))", "fshr(x, x, s)")
rule("select(eq(s, 0), x, fshl(x, y, s))", "fshl(x, freeze(y), s)")
rule("select(eq(s, 0), y, fshr(x, y, s))", "fshr(freeze(x), y, s)")
rule("fshl(x, y, C)", "x", when="urem(C, W) == 0")
rule("fshr(x, y, C)", "y", when="urem(C, W) == 0")
rule("fshl(x, y, C)", "fshl(x, y, urem(C, W))", when="C >= W")
rule("fshr(x, y, C)", "fshl(x, y, W - urem(C, W))", when="urem(C, W) != 0")
rule("fshl(x, 0, C)", "x << C", when="C < W")
rule("fshl(0, x, C)", "x >> (W - C)", when="C < W and C != 0")
rule("fshl(i16(x), x, 8)", "bswap(x)")
rule(
    "fshl(fshl(x, x, C1), fshl(x, x, C1), C2)",
    "fshl(x, x, urem(C1 + C2, W))",
    when="C1 < W and C2 < W and width(x) > 2",
)
rule("fshl(x, y, s) | (x << s)", "fshl(x, y, s)")
rule("fshr(x, y, s) | (y >> s)", "fshr(x, y, s)")
for funnel in ("fshl", "fshr"):
    rule(f"{funnel}(0, 0, s)", "0")
    rule(f"{funnel}(-1, -1, s)", "-1")
    rule(
        f"{funnel}(x, y, s & C)",
        f"{funnel}(x, y, s)",
        when="is_power_of_two(C + 1) and urem(C + 1, W) == 0",
    )
    rule(
        f"{funnel}(x, y, s)",
        "x" if funnel == "fshl" else "y",
        when="is_power_of_two(width(s)) and ~zeros(s) & (W - 1) == 0",
    )

# Narrow rotations, which C computes in `int`.
_NARROW = "M + 1 == width(x) and is_power_of_two(M + 1)"
for funnel, toward, away in (("fshl", "<<", ">>"), ("fshr", ">>", "<<")):
    near = f"zext(x) {toward} (s & M)"
    rule(f"trunc(({near}) | (zext(x) {away} (-s & M)))", f"{funnel}(x, x, trunc(s))", when=_NARROW)
    rule(
        f"trunc((zext(x) {toward} zext(s & M)) | (zext(x) {away} zext(-s & M)))",
        f"{funnel}(x, x, zext(s))",
        when=_NARROW,
    )
_FITS = "C == width(x) and highest(s) < C"
rule(
    "trunc((zext(x) << s) | (zext(y) >> (C - s)))",
    "fshl(x, y, trunc(s))",
    when=_FITS + " and width(y) == C",
)
rule(
    "trunc((zext(x) << (C - s)) | (zext(y) >> s))",
    "fshr(x, y, trunc(s))",
    when=_FITS + " and width(y) == C",
)
rule("(x << zext(C - s)) | (x >> zext(s))", "fshr(x, x, zext(s))", when="C == width(x)")
rule("(x << zext(s)) | (x >> zext(C - s))", "fshl(x, x, zext(s))", when="C == width(x)")

# A constant that is shifted by a variable, then back.
rule("(C1 << x) >> C2", "(C1 >> C2) << x & -1 >> C2", when="C2 <= cttz(C1)")
rule("(C1 >> x) << C2", "(C1 << C2) >> x & -1 << C2", when="C2 <= ctlz(C1)")
