"""Tests of equality. Each rule serves for `ne` too."""

from imugi.rewrite.rule import built_in as rule

rule("eq(i1(x), y)", "~(x ^ y)")

# Operations that lose nothing.
rule("eq(x ^ C1, C2)", "eq(x, C1 ^ C2)")
rule("eq(x ^ y, 0)", "eq(x, y)")
rule("eq(x - y, 0)", "eq(x, y)")
rule("eq(x + y, x)", "eq(y, 0)")
rule("eq(x ^ y, x)", "eq(y, 0)")
rule("eq(x - y, x)", "eq(y, 0)")
rule("eq(x + y, x + z)", "eq(y, z)")
rule("eq(x ^ y, x ^ z)", "eq(y, z)")
rule("eq(x - y, x - z)", "eq(y, z)")
rule("eq(y - x, z - x)", "eq(y, z)")
rule("eq(x + C1, y + C2)", "eq(x + (C1 - C2), y)", when="one_use(x + C1) and one_use(y + C2)")
rule("eq(x ^ C1, y ^ C2)", "eq(x ^ (C1 ^ C2), y)", when="one_use(x ^ C1) and one_use(y ^ C2)")
rule("eq(x * C1, C2)", "eq(x, 0)", when="C1 & 1 == 1 and C2 == 0")
rule("eq(x * C, y * C)", "eq(x, y)", when="C & 1 == 1")
rule("eq(x * z, y * z)", "eq(x, y)", when="ones(z) & 1 == 1")
rule("eq(x * y, 0)", "eq(x, 0)", when="ones(y) & 1 == 1")
rule("eq(x, -x)", "eq(x & SMAX, 0)")
rule("eq(x, ~x)", "false")
rule("eq(x, C - x)", "false", when="C & 1 == 1")
for flag in ("nuw", "nsw"):
    rule(f"eq(mul.{flag}(x, z), mul.{flag}(y, z))", "eq(x, y)", when="nonzero(z)")
    rule(f"eq(mul.{flag}(x, y), 0)", "eq(x, 0)", when="nonzero(y)")
    rule(f"eq(mul.{flag}(x, x), 0)", "eq(x, 0)")
    rule(f"eq(mul.{flag}(x, C), x)", "eq(x, 0)", when="C != 1")
    rule(f"eq(shl.{flag}(x, s), shl.{flag}(y, s))", "eq(x, y)")
    rule(f"eq(shl.{flag}(x, s), 0)", "eq(x, 0)")
    rule(f"eq(trunc.{flag}(x), trunc.{flag}(y))", "eq(x, y)")
for op in ("lshr", "ashr", "udiv", "sdiv"):
    rule(f"eq({op}.exact(x, s), {op}.exact(y, s))", "eq(x, y)")
    rule(f"eq({op}.exact(x, s), 0)", "eq(x, 0)")
for shift in ("lshr", "ashr"):
    rule(f"eq({shift}.exact(x, C1), C2)", "eq(x, C2 << C1)", when=f"{shift}(C2 << C1, C1) == C2")
    rule(f"eq({shift}(x, C), {shift}(y, C))", "ult(x ^ y, 1 << C)")
rule("eq(udiv.exact(x, C1), C2)", "eq(x, C1 * C2)", when="not umulo(C1, C2)")
rule("eq(sdiv.exact(x, C1), C2)", "eq(x, C1 * C2)", when="not smulo(C1, C2)")
for swap in ("bswap", "bitreverse"):
    rule(f"eq({swap}(x), C)", f"eq(x, {swap}(C))")
    rule(f"eq({swap}(x), {swap}(y))", "eq(x, y)")
rule("eq(fshl(x, x, C1), C2)", "eq(x, fshr(C2, C2, C1))")
for rotate in ("fshl", "fshr"):
    rule(f"eq({rotate}(x, x, s), C)", "eq(x, C)", when="C == 0 or C == -1")
    rule(f"eq({rotate}(x, x, s), {rotate}(y, y, s))", "eq(x, y)")
rule(
    "eq(fshl(x, x, C1), fshl(y, y, C2))",
    "eq(fshl(x, x, urem(C1 + W - C2, W)), y)",
    when="C1 < W and C2 < W and width(x) > 2",
)
rule("eq(abs(x), C)", "eq(x, C)", when="C == 0 or C == SMIN")

# Masks.
rule("eq(x & C, C)", "ne(x & C, 0)", when="is_power_of_two(C)")
rule("eq(x & SMIN, 0)", "sgt(x, -1)")
rule("eq(x & y, y)", "ne(x & y, 0)", when="not is_constant(y) and is_power_of_two(y)")
rule("eq(x & z, y & z)", "eq((x ^ y) & z, 0)", when="one_use(x & z) and one_use(y & z)")
rule("eq(x | C, y | C)", "eq((x ^ y) & ~C, 0)", when="one_use(x | C) and one_use(y | C)")
rule(
    "eq(x | C1, C2)",
    "eq(x & ~C1, C1 ^ C2)",
    when="one_use(x | C1) and C1 & ~C2 == 0 and not is_mask(C1)",
)
rule("eq(x | C, x)", "eq(x & C, C)")
rule("eq(~x & y, y)", "eq(x & y, 0)")
rule("eq(~x & C1, C2)", "eq(x & C1, C1 ^ C2)")
rule("eq(~x | y, y)", "eq(x | y, -1)")
rule("eq(x & ~y, 0)", "eq(x & y, x)")
rule("eq(x | ~y, -1)", "eq(x & y, y)")
rule("eq(~x & y, ~x)", "eq(x | y, -1)")
rule("eq(~x | y, ~x)", "eq(x & y, 0)")
rule("eq(x & y, x | y)", "eq(x, y)")
rule("eq((x ^ C1) & M, C2)", "eq(x & M, C2 ^ (C1 & M))")
rule("eq((x | C1) & M, C2)", "eq(x & (M & ~C1), C2 ^ (C1 & M))")
rule("eq((x + C1) & M, C2)", "eq(x & M, (C2 - C1) & M)", when="is_mask(M) and C2 <= M")
rule("eq(x << C1, C2)", "eq(x & (-1 >> C1), C2 >> C1)", when="C1 <= cttz(C2) and one_use(x << C1)")
rule("eq(x << C, y << C)", "eq((x ^ y) & (-1 >> C), 0)")
rule("eq((x >> C1) & M, C2)", "eq(x & (M << C1), C2 << C1)", when="C1 <= ctlz(C2)")
rule("eq(ashr(x, C1) & M, C2)", "eq(x & (M << C1), C2 << C1)", when="C1 <= ctlz(C2 | M)")
rule("eq((x << C1) & M, C2)", "eq(x & (M >> C1), C2 >> C1)", when="C1 <= cttz(C2)")
rule("eq(trunc(x) & M, C)", "eq(x & zext(M), zext(C))")
rule("eq(zext(x) & M, C)", "eq(x & trunc(M), trunc(C))", when="C >> width(x) == 0")
rule(
    "eq(trunc(x >> S), C)",
    "eq(x & (low_bits(width(C)) << S), zext(C) << S)",
    when="S + width(C) <= width(x)",
)
rule("eq((1 << x) & C, 0)", "ne(x, log2(C))", when="is_power_of_two(C)")
rule("eq((1 << x) & C, 0)", "ugt(x, log2(C))", when="is_mask(C) and C != 0")
rule(
    "eq((C1 << x) & C2, 0)",
    "ne(x, log2(C2) - log2(C1))",
    when="is_power_of_two(C1) and is_power_of_two(C2)",
)
rule(
    "eq((C1 >> x) & C2, 0)",
    "ne(x, log2(C1) - log2(C2))",
    when="is_power_of_two(C1) and is_power_of_two(C2)",
)
rule("eq((x << s) & SMIN, 0)", "sgt(x << s, -1)")
rule("eq((x << C1) & (y >> C2), 0)", "eq((x << (C1 + C2)) & y, 0)", when="C1 + C2 < W")
rule(
    "eq((x << (C1 - s)) & (y >> (s + C2)), 0)",
    "eq((x << (C1 + C2)) & y, 0)",
    when="ult(C1 + C2, W)",
)
rule(
    "eq((x << (s + C2)) & (y >> (C1 - s)), 0)",
    "eq((x << (C1 + C2)) & y, 0)",
    when="ult(C1 + C2, W)",
)
rule("eq(x & m, x)", "ule(x, m)", when="is_mask(m)")
rule("eq(x | m, m)", "ule(x, m)", when="is_mask(m)")
rule("eq(~x | m, -1)", "ule(x, m)", when="is_mask(m)")
rule("eq(x & ~m, 0)", "ule(x, m)", when="is_mask(m)")
rule("eq(x & C, x)", "eq(x & ~C, 0)")
rule("eq(x & (-1 << n), 0)", "eq(x >> n, 0)")
rule("eq(x & (-1 << n), -1 << n)", "uge(x, -1 << n)")
rule("eq(x | (-1 << n), x)", "uge(x, -1 << n)")
rule("eq(ashr(x << C, C), x)", "ult(x + (1 << (W - 1 - C)), 1 << (W - C))", when="C != 0")
rule("eq(sext(trunc(x)), x)", "ult(x + (1 << width(trunc(x)) - 1), 1 << width(trunc(x)))")
rule(
    "eq(trunc(x >> C), ashr(trunc(x), D))",
    "ult(x + (1 << C - 1), 1 << C)",
    when="C == width(D) and 2 * C == width(x) and D + 1 == W",
)

# Powers of two.
rule("eq(x & (x + -1), 0)", "ule(ctpop(x), 1)")
rule("eq(x & -x, x)", "ule(ctpop(x), 1)")
rule("ult(x + -1, x ^ (x + -1))", "eq(ctpop(x), 1)")
rule("eq(urem(x, y), 0)", "eq(x & (y + -1), 0)", when="is_power_of_two_or_zero(y)")
rule("eq(srem(x, y), 0)", "eq(x & (y + -1), 0)", when="is_power_of_two_or_zero(y)")
rule(
    "eq(srem(x, C1), C2)",
    "eq(x & (SMIN | C1 - 1), C2)",
    when="is_power_of_two(C1) and C2 < C1 and C2 != 0",
)
rule("eq(udiv(x, y), 0)", "ult(x, y)")
rule("eq(urem(x, y), x)", "ult(x, y)")
rule("eq(x >> y, x)", "eq(y, 0)", when="nonzero(x)")
rule("eq(x >> C, x)", "eq(x, 0)", when="C != 0")
rule("eq(x << C, x)", "eq(x, 0)", when="C != 0")
rule("eq(udiv(x, C), x)", "eq(x, 0)", when="C > 1")
rule("eq(1 << x, 1 << y)", "eq(x, y)")

# Several at once.
rule("eq((x ^ y) | (z ^ w), 0)", "eq(x, y) & eq(z, w)")
rule("eq((x - y) | (z - w), 0)", "eq(x, y) & eq(z, w)")
rule("eq((x ^ y) | (z - w), 0)", "eq(x, y) & eq(z, w)")
rule("eq(x | y, 0)", "false", when="nonzero(y)")
rule("eq(add.nuw(x, y), 0)", "eq(x | y, 0)", when="not is_constant(y) and not disjoint(x, y)")
rule("eq(zext(eq(x, 0)), x)", "false")
rule("eq(zext(ne(x, 0)), x)", "ult(x, 2)", when="width(x) > 1")
rule("eq(sext(ne(x, 0)), x)", "ult(x + 1, 2)", when="width(x) > 1")
rule("eq(sext(eq(x, 0)), x)", "false")

# Through casts and signs.
rule(
    "eq(sext(x) & M, C)",
    "eq(x & (trunc(M) | SMIN), trunc(C))",
    when="M >> width(x) != 0 and C >> width(x) - 1 == 0",
)
rule("eq(x >> W - 1, zext(i1(c)))", "~(slt(x, 0) ^ c)")
rule("eq(ashr(x, W - 1), sext(i1(c)))", "~(slt(x, 0) ^ c)")
rule("eq(x >> W - 1, y >> W - 1)", "sgt(x ^ y, -1)")
rule(
    "eq(trunc(C1 << x), 0)",
    "uge(x, width(trunc(C1 << x)) - log2(C1))",
    when="is_power_of_two(C1) and log2(C1) < width(trunc(C1 << x))",
)
rule(
    "eq(trunc(C1 << x), C2)",
    "eq(x, zext(log2(C2)) - log2(C1))",
    when="is_power_of_two(C1) and is_power_of_two(C2) and log2(C1) <= log2(C2)",
)
rule("eq(trunc(x), trunc(y))", "eq(x, y)", when="(highest(x) | highest(y)) >> width(trunc(x)) == 0")
rule(
    "eq(trunc(x), C)",
    "eq(x, zext(C) | ones(x) & ~low_bits(width(C)))",
    when="(zeros(x) | ones(x) | low_bits(width(C))) == -1",
)
rule("eq((x * C) & M, 0)", "eq(x & (M >> cttz(C)), 0)", when="is_mask(M) and C != 0")
rule("eq(x + C, -y)", "eq(x + y, -C)")
rule("eq((x + y) & m, x & m)", "eq(y & m, 0)", when="is_mask(m)")
rule("eq(x | select(c, 0, y), 0)", "eq(x, 0) & c", when="nonzero(y)")
rule("eq(x | sext(i1(c)), 0)", "eq(x, 0) & ~c")
rule("eq(select(c, x + a, x), x)", "eq(select(c, a, 0), 0)")
rule("eq(umax(x, y), 0)", "eq(x | y, 0)")

# Products, and sides that share their parts.
rule("eq(x * C1, C2)", "eq(x, udiv(C2, C1))", when="C1 & 1 == 1 and urem(C2, C1) == 0")
rule("eq(x * C, x)", "eq(x, 0)", when="C & 1 == 0")
rule("eq(x | y, x ^ y)", "eq(x & y, 0)")
rule("eq(x + y, x | y)", "eq(x & y, 0)")
rule("eq((x ^ y) & m, x & m)", "eq(y & m, 0)")
rule("eq((x | y) & C, 0)", "eq(x & C, 0)", when="disjoint(y, C)")
rule("eq(((x >> s) | x) & 1, 0)", "eq(x & ((1 << s) | 1), 0)")
rule("eq(~x, y + C)", "eq(x + y, ~C)")
rule("eq(C - x, x + D)", "false", when="(C ^ D) & 1 == 1")
rule("eq((zext(x) << C) | zext(y), 0)", "eq(x | y, 0)", when="C + width(x) <= W")
rule("eq(sdiv(x, y) * y, x)", "eq(srem(x, y), 0)")
rule("eq(udiv(x, y) * y, x)", "eq(urem(x, y), 0)")
rule("eq(x - y, y - x)", "eq((x - y) & SMAX, 0)")
