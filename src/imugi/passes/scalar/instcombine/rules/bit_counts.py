"""Counting bits, and reversing them."""

from imugi.rewrite.rule import built_in as rule

for swap in ("bswap", "bitreverse"):
    rule(f"{swap}({swap}(x))", "x")
    rule(f"ctpop({swap}(x))", "ctpop(x)")
rule("bitreverse(i1(x))", "x")
rule("bitreverse(bitreverse(x) << s)", "x >> s")
rule("bitreverse(bitreverse(x) >> s)", "x << s")
rule("bswap(bswap(x) << s)", "x >> s", when="zeros(s) & 7 == 7")
rule("bswap(bswap(x) >> s)", "x << s", when="zeros(s) & 7 == 7")
rule("bswap(x)", "x << (W - 8)", when="highest(x) < 256")
rule("bswap(x)", "x >> (W - 8)", when="cttz(~zeros(x)) + 8 >= W")

rule("ctpop(i1(x))", "x")
rule("ctpop(fshl(x, x, s))", "ctpop(x)")
rule("ctpop(fshr(x, x, s))", "ctpop(x)")
rule("ctpop(x)", "1", when="is_power_of_two(x)")
rule("ctpop(x)", "x >> log2(~zeros(x))", when="is_power_of_two(~zeros(x))")
rule("ctpop(~x & (x + -1))", "cttz(x)")
rule("ctpop(x | -x)", "W - cttz(x)")
rule("W - ctpop(~x)", "ctpop(x)")
rule("ctpop(x) + ctpop(y)", "ctpop(x | y)", when="disjoint(x, y)")
rule("eq(ctpop(x), 0)", "eq(x, 0)")
rule("eq(ctpop(x), W)", "eq(x, -1)")
rule("ult(ctpop(x), W)", "ne(x, -1)")
rule("ctpop(x) >> C", "zext(eq(x, -1))", when="width(x) == 1 << C")

for count, other in (("ctlz", "cttz"), ("cttz", "ctlz")):
    rule(f"{count}.nonzero(i1(x))", "0")
    rule(f"{count}(i1(x))", "~x")
    rule(f"{count}.nonzero(bitreverse(x))", f"{other}.nonzero(x)")
    rule(f"{count}(bitreverse(x))", f"{other}(x)")
    rule(f"eq({count}(x), W)", "eq(x, 0)")
    rule(f"ult({count}(x), W)", "ne(x, 0)")
    rule(f"{count}(x) >> C", "zext(eq(x, 0))", when="width(x) == 1 << C")
    for test, zero in (("eq(x, 0)", "x"), ("eq(x, -1)", "~x")):
        rule(f"select({test}, W, {count}({zero}))", f"{count}({zero})")
        for cast in ("zext", "trunc"):
            rule(
                f"select({test}, C, {cast}({count}({zero})))",
                f"{cast}({count}({zero}))",
                when="C == width(x)",
            )
rule("cttz(-x)", "cttz(x)")
rule("cttz(x & -x)", "cttz(x)")
rule("cttz(abs(x))", "cttz(x)")
rule("cttz(sext(x))", "cttz(zext(x))", when="not nonneg(x)")
rule("cttz(1 << x)", "x")
rule("cttz.nonzero(C << x)", "x + cttz(C)")
rule("cttz.nonzero(lshr.exact(C, x))", "cttz(C) - x")
rule("ctlz.nonzero(C >> x)", "x + ctlz(C)")
rule("ctlz.nonzero(shl.nuw(C, x))", "ctlz(C) - x")
rule("ctlz(~x & (x + -1))", "W - cttz(x)")
rule(
    "ctlz(x & -x) ^ (W - 1)",
    "cttz.nonzero(x)",
    when="is_power_of_two(width(x)) and nonzero(x)",
)
rule(
    "select(eq(x, 0), W, ctlz(x & -x) ^ (W - 1))",
    "cttz(x)",
    when="is_power_of_two(width(x))",
)
rule("eq(cttz(x), C)", "eq(x & ((2 << C) - 1), 1 << C)", when="C < W and width(x) > 1")
rule("ult(cttz(x), C)", "ne(x & low_bits(C), 0)", when="C < W")
rule("umin(cttz(x), C)", "cttz.nonzero(x | 1 << C)", when="C < W")
rule("umin(ctlz(x), C)", "ctlz.nonzero(x | SMIN >> C)", when="C < W")
rule("trunc(ctlz(zext(x)))", "ctlz(x) + (width(zext(x)) - W)")

# Powers of two, complements and single bytes.
rule("cttz.nonzero(C >> x)", "cttz(C) - x", when="is_power_of_two(C)")
rule("cttz(umin(1 << x, C))", "umin(x, log2(C))", when="is_power_of_two(C)")
rule("cttz(umax(1 << x, C))", "umax(x, log2(C))", when="is_power_of_two(C)")
rule("cttz(select(c, 1 << x, C))", "select(c, x, log2(C))", when="is_power_of_two(C)")
rule("cttz(zext(1 << x))", "zext(x)")
rule("cttz((-1 >> x) + 1)", "W - x")
rule("select(eq(x, y), W, cttz(x ^ y))", "cttz(x ^ y)")
rule("ctpop(zext(x))", "zext(ctpop(x))")
rule("ctpop(~x) + ctpop(x)", "W")
rule("C - ctpop(~x)", "ctpop(x) + (C - W)")
rule("eq(ctpop(~x), C)", "eq(ctpop(x), W - C)")
rule("ult(ctpop(x), 2)", "true", when="is_power_of_two_or_zero(x)")
rule("eq(ctpop(x), 1)", "ne(x, 0)", when="is_power_of_two_or_zero(x)")
rule("trunc(bswap(x))", "trunc(x >> (W - 8))", when="width(trunc(bswap(x))) == 8")
rule("bswap(x) >> C", "x & 255", when="C + 8 == W")
rule("bswap(x) & 255", "x >> (W - 8)")
rule("bitreverse(zext(i1(c)))", "select(c, SMIN, 0)")
