"""`and`, `or` and `xor`. Trees of them over a few values are `truth_tables`'."""

from imugi.rewrite.rule import built_in as rule

rule("x & ~x", "0")
rule("x | ~x", "-1")
rule("x ^ ~x", "-1")
rule("x & (x | y)", "x")
rule("x | (x & y)", "x")
rule("x & (x & y)", "x & y")
rule("x | (x | y)", "x | y")
rule("x ^ (x ^ y)", "y")

# Constants move outward, where they meet.
rule("or.disjoint(or.disjoint(x, C1), C2)", "or.disjoint(x, C1 | C2)")
for op in "&|^":
    rule(f"(x {op} C1) {op} C2", f"x {op} (C1 {op} C2)")
    rule(f"(x {op} C1) {op} (y {op} C2)", f"(x {op} y) {op} (C1 {op} C2)")
    rule(f"((x {op} C1) {op} y) {op} C2", f"(x {op} y) {op} (C1 {op} C2)")
rule("(x | C) ^ C", "x & ~C")
rule("(x | C1) ^ C2", "x ^ (C1 ^ C2)", when="disjoint(x, C1)")
rule("(x + C) ^ SMIN", "x + (C ^ SMIN)")
rule("(C - x) ^ SMIN", "(C ^ SMIN) - x")
rule("(x + C1) & C2", "~x & C2", when="is_power_of_two(C2) and C1 & (C2 + C2 - 1) == C2")
rule("((x | y) & C1) | (x & C2)", "x | (y & C1)", when="C1 == ~C2")
rule("((x ^ y) & C1) | (x & C2)", "x ^ (y & C1)", when="C1 == ~C2")
rule("((x + y) & C1) | (x & C2)", "x + y", when="C1 == ~C2 and is_mask(C2) and disjoint(y, C2)")
rule("((x | y) & C1) | (x & C2)", "(x | y) & (C1 | C2)", when="disjoint(y, C2)")
rule("((x ^ C1) >> C2) ^ C3", "(x >> C2) ^ ((C1 >> C2) ^ C3)")
rule("((x ^ C1) << C2) ^ C3", "(x << C2) ^ ((C1 << C2) ^ C3)")

# A value and its complement in disguise.
for op, result in (("&", "0"), ("|", "-1"), ("^", "-1")):
    rule(f"(x + C1) {op} (C2 - x)", result, when="C1 == ~C2")
    rule(f"(x - y) {op} (~x + y)", result)
    rule(f"(x + y) {op} (~x - y)", result)

# The lowest bit, and powers of two.
rule("x & -x", "x", when="is_power_of_two_or_zero(x)")
rule("x & (x + -1)", "0", when="is_power_of_two_or_zero(x)")
rule("-(x & 1) & y", "select(trunc(x), y, 0)")
rule("(x ^ (x + -1)) & x", "x & -x")

# De Morgan, and factors.
rule("~x & ~y", "~(x | y)")
rule("~x | ~y", "~(x & y)")
rule("~x ^ ~y", "x ^ y")
rule("(z & ~x) & ~y", "z & ~(x | y)")
rule("(z | ~x) | ~y", "z | ~(x & y)")
rule("~x ^ y", "~(x ^ y)", when="not is_constant(y) and one_use(~x)")
for op in "&|^":
    for shift in ("shl", "lshr", "ashr"):
        rule(f"{shift}(x, s) {op} {shift}(y, s)", f"{shift}(x {op} y, s)")
        rule(f"({shift}(x, s) {op} z) {op} {shift}(y, s)", f"{shift}(x {op} y, s) {op} z")
        rule(
            f"{shift}(C1, s) {op} {shift}(C2, s + C3)",
            f"{shift}(C1 {op} {shift}(C2, C3), s)",
            when="C3 < W",
        )
    for swap in ("bswap", "bitreverse"):
        rule(f"{swap}(x) {op} {swap}(y)", f"{swap}(x {op} y)")
        rule(f"{swap}({swap}(x) {op} y)", f"x {op} {swap}(y)")
    for funnel in ("fshl", "fshr"):
        rule(f"{funnel}(x, x, s) {op} {funnel}(y, y, s)", f"{funnel}(x {op} y, x {op} y, s)")
rule("(C1 << s) + (C2 << (s + C3))", "(C1 + (C2 << C3)) << s", when="C3 < W")
rule("((x << s) + z) + (y << s)", "((x + y) << s) + z")

# Masks made of a condition.
rule("x & sext(i1(c))", "select(c, x, 0)")
rule("x & ~sext(i1(c))", "select(c, 0, x)")
rule("x | sext(i1(c))", "select(c, -1, x)")
rule("(x & m) | (y & ~m)", "select(trunc(m), x, y)", when="sign_bits(m) == W and width(m) > 1")
for op in "|^+":
    rule(f"select(c, x, 0) {op} select(c, 0, y)", "select(c, x, y)")
    rule(f"select(c, x, 0) {op} select(~c, y, 0)", "select(c, x, y)")
rule("(i1(c) & x) | (~c & y)", "select(c, x, y)")
rule("(i1(c) | x) & (~c | y)", "select(c, y, x)")
rule("(i1(c) & x) | ~(c | y)", "select(c, x, ~y)")
rule("(x >> W - 1) & zext(i1(c))", "zext(slt(x, 0) & c)")
rule("~ashr(~x, s)", "ashr(x, s)")
rule("~ashr(C, s)", "~C >> s", when="signed(C) < 0")
rule("~(C >> s)", "ashr(~C, s)", when="signed(C) >= 0")
rule("(x << s) & (-1 << s)", "x << s")
rule("(x >> s) & (-1 >> s)", "x >> s")
rule("(-1 << x) | (-1 >> (C - x))", "-1", when="C <= W")
rule("(1 << x) | ((1 << x) + -1)", "-1 >> (W - 1 - x)")
rule("(1 << x) | ~(-1 << x)", "-1 >> (W - 1 - x)")

# One operand of a chain shares a factor with another.
for outer, inner in (("|", "&"), ("&", "|"), ("^", "&")):
    rule(f"((x {inner} a) {outer} z) {outer} (x {inner} b)", f"(x {inner} (a {outer} b)) {outer} z")
rule("(x & C) ^ x", "x & ~C")
rule("(x | C) ^ x", "~x & C")
rule("(~x | z) | (x ^ y)", "~(x & y) | z")
for op in "&|^":
    rule(f"((x << C) {op} M) {op} (y << C)", f"((x {op} y) << C) {op} M")
    rule(f"((x << C) & M) {op} (y << C)", f"((x & (M >> C)) {op} y) << C")
    rule(f"((x >> C) & M) {op} (y >> C)", f"((x & (M << C)) {op} y) >> C")
    rule(f"~ashr(x, s) {op} ashr(y, s)", f"ashr(~x {op} y, s)")

# The sign, spread over a word.
for sign in ("sext(ashr(y, W - 1))", "trunc(ashr(y, W - 1))"):
    rule(f"x & {sign}", "select(slt(y, 0), x, 0)")
    rule(f"{sign} ^ C", "select(slt(y, 0), ~C, C)")
rule("x & ~ashr(y, W - 1)", "select(slt(y, 0), 0, x)")
rule("(x >> W - 1) ^ zext(i1(c))", "zext(slt(x, 0) ^ c)")
rule("(x >> W - 1) | zext(i1(c))", "zext(slt(x, 0) | c)")
rule("(x * x) & 2", "0", when="width(x) > 1")
