"""Addition, subtraction and multiplication. Sums of multiples are `linear`'s."""

from imugi.rewrite.rule import built_in as rule

# On one bit.
rule("i1(x) + y", "x ^ y")
rule("i1(x) - y", "x ^ y")
rule("i1(x) * y", "x & y")

# Constants.
rule("sub.nsw(x, C)", "add.nsw(x, -C)", when="C != SMIN")
rule("x - C", "x + -C")
rule("-1 - x", "~x")
rule("x + SMIN", "x ^ SMIN")
rule("add.nuw(x, -1)", "-1")
rule("sub.nuw(0, x)", "0")
for flags, fits in (
    (".nsw.nuw", "never(saddo(C1, C2))"),
    (".nsw", "never(saddo(C1, C2))"),
    (".nuw", ""),
    ("", ""),
):
    rule(f"add{flags}(add{flags}(x, C1), C2)", f"add{flags}(x, C1 + C2)", when=fits)
rule("(x ^ SMIN) + C", "x + (C ^ SMIN)")
rule("(C1 - x) + C2", "(C1 + C2) - x")
rule("C1 - (x + C2)", "(C1 - C2) - x")
rule("C1 - (C2 - x)", "x + (C1 - C2)")
rule("~x + C", "(C - 1) - x")
rule("C - ~x", "x + (C + 1)")
rule("(x | C1) + C2", "x & ~C1", when="C2 == -C1")
rule("(x | C1) + C2", "x + (C1 + C2)", when="disjoint(x, C1)")
rule("(x ^ C1) + C2", "(C1 + C2) - x", when="is_mask(C1) and highest(x) <= C1")
rule("C1 - (x ^ C2)", "x + (C1 - C2)", when="is_mask(C2) and highest(x) <= C2")
rule("(x & C1) + C2", "x | C2", when="C2 == ~C1")
rule("(x & C1) - x", "-(x & ~C1)")
rule("(zext(x) ^ C1) + C2", "sext(x)", when="C1 == 1 << width(x) - 1 and C2 == -C1")
rule("zext(x ^ SMIN) + C", "sext(x)", when="C == -(1 << width(x) - 1)")
rule(
    "zext(add.nuw(x, C1)) + C2",
    "zext(add.nuw(x, C1 + trunc(C2)))",
    when="signed(C2) < 0 and signed(C2) + C1 >= 0",
)
rule("sext(add.nsw(x, C1)) + C2", "sext(x) + (sext(C1) + C2)")
rule("zext(add.nuw(x, C1)) + C2", "zext(x) + (zext(C1) + C2)")
rule("zext(x + -1) + 1", "zext(x)", when="nonzero(x)")
rule("ashr(x << W - 1, W - 1) + 1", "~x & 1")

# Sums of bitwise operations.
rule("add.nsw(x, x)", "shl.nsw(x, 1)", when="width(x) > 1")
rule("x + x", "x << 1", when="width(x) > 1")
rule("(x & y) + (x | y)", "x + y")
rule("(x & y) + (x ^ y)", "x | y")
rule("(x | y) - (x & y)", "x ^ y")
rule("(x | y) - (x ^ y)", "x & y")
rule("(x & y) - (x | y)", "-(x ^ y)")
rule("(x ^ y) - (x | y)", "-(x & y)")
rule("(x + y) - (x | y)", "x & y")
rule("(x + y) - (x & y)", "x | y")
rule("(x + y) - (x ^ y)", "(x & y) << 1", when="width(x) > 1")
rule("(x ^ y) + ((x & y) << 1)", "x + y")
rule("(x | y) - y", "x & ~y")
rule("x - (x & y)", "x & ~y")
rule("(x & ~y) + y", "x | y")
rule("(x & ~y) - (x & y)", "(x ^ y) - y")
rule("(x | -x) + x", "(x + -1) & x")
rule("(x & -x) + -1", "(x + -1) & ~x")
rule("-(x & -x)", "x | -x")
rule("(x & m) + (y & ~m)", "(x & m) | (y & ~m)")
rule("(x & C1) + (x & C2)", "x & (C1 | C2)", when="C1 & C2 == 0")
rule("(x & C1) - (x & C2)", "x & (C1 ^ C2)", when="C2 & ~C1 == 0")
rule("y + (((x | C1) ^ C2) + 1)", "y - (x & C2)", when="C2 == ~C1")
rule("y + (((x & C) ^ C) + 1)", "y - (x | ~C)")
rule("(y + 1) + ((x | C1) ^ C2)", "y - (x & C2)", when="C2 == ~C1")
rule("(y + 1) + ((x & C) ^ C)", "y - (x | ~C)")
rule("y + ((x & C1) ^ C2)", "y - (x | ~C1)", when="C2 == C1 + 1 and C1 & 1 == 0")
rule("(1 << x) + -1", "~(-1 << x)")

# A sign, as 0 or -1, negates or leaves alone.
rule("(x ^ ashr(x, W - 1)) - ashr(x, W - 1)", "abs(x)")
rule("(x + ashr(x, W - 1)) ^ ashr(x, W - 1)", "abs(x)")
rule("(x ^ ashr(x, W - 1)) + (x >> W - 1)", "abs(x)")
rule("ashr(x, W - 1) - (x ^ ashr(x, W - 1))", "-abs(x)")
rule("(x ^ sext(i1(c))) - sext(c)", "select(c, -x, x)")
rule("sext(i1(c)) - (x ^ sext(c))", "select(c, x, -x)")
rule("(x + sext(i1(c))) ^ sext(c)", "select(c, -x, x)")
rule("(ashr(x, W - 1) | 1) * x", "abs(x)")
rule("zext(ugt(x, y)) - zext(ult(x, y))", "ucmp(x, y)", when="width(zext(ugt(x, y))) > 1")
rule("zext(sgt(x, y)) - zext(slt(x, y))", "scmp(x, y)")
rule("zext(ugt(x, y)) + sext(ult(x, y))", "ucmp(x, y)")
rule("zext(sgt(x, y)) + sext(slt(x, y))", "scmp(x, y)")
rule("ashr(x, W - 1) + zext(sgt(x, 0))", "scmp(x, 0)")
rule("ashr(x, W - 1) | zext(sgt(x, 0))", "scmp(x, 0)")
rule("ashr(x, W - 1) | zext(ne(x, 0))", "scmp(x, 0)")
rule("ashr(x, W - 1) | (-x >> W - 1)", "scmp(x, 0)", when="width(x) > 1")
rule("x + zext(eq(x, 0))", "umax(x, 1)")
rule("x + sext(ne(x, 0))", "usub_sat(x, 1)")
rule("x - zext(ne(x, 0))", "usub_sat(x, 1)")

# Products.
rule("mul.nsw(x, -1)", "sub.nsw(0, x)")
rule("x * -1", "-x")
for flags in (".nsw.nuw", ".nsw", ".nuw", ""):
    positive = " and C != SMIN" if "nsw" in flags else ""
    rule(f"mul{flags}(x, C)", f"shl{flags}(x, log2(C))", when="is_power_of_two(C)" + positive)
rule("mul.nsw(mul.nsw(x, C1), C2)", "mul.nsw(x, C1 * C2)", when="not smulo(C1, C2)")
rule("(x * C1) * C2", "x * (C1 * C2)")
rule("(x << C1) * C2", "x * (C2 << C1)")
rule("(x * C1) * (y * C2)", "(x * y) * (C1 * C2)")
rule("x * (1 << y)", "x << y")
rule("x * (-1 << y)", "-x << y")
rule("x * ((1 << y) + 1)", "(x << y) + x")
rule("x * ~(-1 << y)", "(x << y) - x")
rule("zext(i1(a)) * zext(i1(b))", "zext(a & b)")
rule("sext(i1(a)) * sext(i1(b))", "zext(a & b)")
rule("zext(i1(a)) * sext(i1(b))", "sext(a & b)")
rule("x * zext(i1(c))", "select(c, x, 0)")
rule("x * sext(i1(c))", "select(c, -x, 0)")
rule("x * (y >> W - 1)", "select(slt(y, 0), x, 0)")
rule("x * select(c, 1, -1)", "select(c, x, -x)")
rule("x * select(c, -1, 1)", "select(c, -x, x)")
rule("abs(x) * abs(x)", "x * x")
rule("-x * -y", "x * y")
rule("-x * C", "x * -C")
rule("(x & 1) * (x & 1)", "x & 1")
for op in "+-":
    rule(f"x * y {op} x * z", f"x * (y {op} z)")
    rule(f"(x << s) {op} (y << s)", f"(x {op} y) << s")
    rule(f"(x << C) {op} x * y", f"x * ((1 << C) {op} y)")
rule("x * x + (y * ((x << 1) + y))", "(x + y) * (x + y)")
rule("(x * x + y * y) + ((x * y) << 1)", "(x + y) * (x + y)")
rule("(x * x + y * y) + ((x << 1) * y)", "(x + y) * (x + y)")
rule("(x * x + ((x * y) << 1)) + y * y", "(x + y) * (x + y)")
rule("(x * x + ((x << 1) * y)) + y * y", "(x + y) * (x + y)")
rule(
    "(((x & M) * (y >> C) + (x >> C) * (y & M)) << C) + (x & M) * (y & M)",
    "x * y",
    when="2 * C == W and M == low_bits(C)",
)
rule(
    "((x * (y >> C) + (x >> C) * y) << C) + (x & M) * (y & M)",
    "x * y",
    when="2 * C == W and M == low_bits(C)",
)

# Bits that cannot carry.
rule(
    "x + y",
    "or.disjoint(x, y)",
    when="not is_constant(y) and not is_constant(x) and disjoint(x, y)",
)
rule("x ^ y", "or.disjoint(x, y)", when="disjoint(x, y)")
rule("(x & 1) * (y & 1)", "x & y & 1")
rule("(-x * y) * -z", "x * y * z")
rule(
    "((x & M) ^ C1) + C2",
    "ashr(x << ctlz(M), ctlz(M))",
    when="is_mask(M) and M != 0 and C2 == -C1 and (C1 == (M >> 1) + 1 or C2 == (M >> 1) + 1)",
)
rule("zext(sub.nuw(y, x)) + zext(x)", "zext(y)")
rule("zext(~x) + zext(x)", "low_bits(width(x))")
rule("sext(~x) + sext(x)", "-1")
rule(
    "(x >> C) + zext(ne(x & M, 0))", "(x + M) >> C", when="M == low_bits(C) and never(uaddo(x, M))"
)
rule("(ashr(x, W - 1) & C) + ashr(x, W - 1)", "select(slt(x, 0), C - 1, 0)")
rule("x - select(c, x + y, z)", "select(c, -y, x - z)")
rule("x - select(c, z, x + y)", "select(c, x - z, -y)")

# Differences with what is made of the same values.
rule("(x | y) - (x & ~y)", "y")
rule("(x ^ y) - (x & ~y)", "y & ~x")
rule("(x | y) - (x + y)", "-(x & y)")
rule("(x & y) - (x + y)", "-(x | y)")
rule("(x & y) - x", "-(x & ~y)")
rule("(x & ~y) + (x & y)", "x")
rule("(x & y) + ~(x | y)", "~(x ^ y)")
rule("~(x & y) + (x | y)", "(x ^ y) + -1")
rule("((x | y) << 1) - (x ^ y)", "x + y")
rule("((x | y) << 1) - (x + y)", "x ^ y")
rule("(x + y) - ((x & y) << 1)", "x ^ y")
rule("(x & ~y) - (y & ~x)", "x - y")
rule("(x + C) * y - x * y", "y * C")
rule("x * y - (x << C)", "x * (y - (1 << C))")
rule("sext(add.nsw(x, y)) - sext(x)", "sext(y)")
rule("zext(add.nuw(x, y)) - zext(x)", "zext(y)")
rule("sext(add.nsw(x, y)) - sext(add.nsw(x, z))", "sext(y) - sext(z)")
rule("C - zext(i1(c))", "select(c, C - 1, C)")
rule("-(x & 1) ^ -1", "(x & 1) + -1")
