"""Selects. Those that are a minimum, a maximum or a saturation are with their kind."""

from imugi.rewrite.rule import built_in as rule

# On one bit.
rule("select(c, false, true)", "~c")
rule("select(c, c, i1(y))", "select(c, true, y)")
rule("select(c, i1(x), c)", "select(c, x, false)")
rule("select(c, ~c, i1(y))", "select(~c, y, false)")
rule("select(c, i1(x), ~c)", "select(~c, true, x)")
rule("select(c, false, y)", "select(~c, y, false)")
rule("select(c, x, true)", "select(~c, true, x)")
rule("select(~c, i1(x), y)", "select(c, y, x)", when="not is_constant(x) and not is_constant(y)")
rule("select(c, ~x, i1(x))", "c ^ x")
rule("select(c, i1(x), ~x)", "~(c ^ x)")
rule("select(~a, ~b, false)", "~select(a, true, b)")
rule("select(~a, true, ~b)", "~select(a, b, false)")

# Constants.
rule("select(c, 1, 0)", "zext(c)")
rule("select(c, -1, 0)", "sext(c)")
rule("select(c, 0, 1)", "zext(~c)")
rule("select(c, 0, -1)", "sext(~c)")
rule("select(slt(x, 0), C, 0)", "ashr(x, W - 1) & C")
rule("select(slt(x, 0), -1, C)", "ashr(x, W - 1) | C")

rule("select(c, x + 1, x)", "x + zext(c)")
rule("select(c, x + -1, x)", "x + sext(c)")
rule("select(c, x, x + 1)", "x + zext(~c)")
rule("select(c, x, x + -1)", "x + sext(~c)")
rule("select(c, x | 1, x)", "x | zext(c)")

# One tested bit moves to where it is wanted.
_BIT = "is_power_of_two(M) and is_power_of_two(C)"
_RAISED = "zext(x & M, C) << (log2(C) - zext(log2(M)))"
_LOWERED = "zext((x & M) >> (log2(M) - zext(log2(C))), C)"
_MOVED = f"select(M < C, {_RAISED}, {_LOWERED})"
rule("select(eq(x & M, 0), 0, C)", _MOVED, when=_BIT)
rule("select(eq(x & M, 0), C, 0)", f"{_MOVED} ^ C", when=_BIT)
rule("select(eq(x & M, 0), C1, C2)", "(x & M) ^ C1", when="is_power_of_two(M) and C1 ^ C2 == M")
rule("select(eq(x & M, 0), C1, C2)", "(x & M) + C1", when="is_power_of_two(M) and C2 - C1 == M")
for op in "|^+":
    rule(f"select(eq(x & M, 0), y, y {op} C)", f"y {op} {_MOVED}", when=_BIT)
    rule(f"select(eq(x & M, 0), y {op} C, y)", f"y {op} ({_MOVED} ^ C)", when=_BIT)
    rule(f"select(slt(x, 0), y {op} SMIN, y)", f"y {op} (x & SMIN)")
rule("select(eq(x & M, 0), x, x & N)", "x & N", when="N == ~M")
rule("select(eq(x & M, 0), x & N, x)", "x", when="N == ~M")
rule("select(eq(x & M, 0), x | M, x)", "x | M", when="is_power_of_two(M)")
rule("select(eq(x & M, 0), x, x | M)", "x", when="is_power_of_two(M)")
rule("select(eq(x & M, 0), x ^ M, x)", "x | M", when="is_power_of_two(M)")
rule("select(eq(x & M, 0), x, x ^ M)", "x & ~M", when="is_power_of_two(M)")
rule("select(eq(x & M, 0), x | M, x & N)", "x ^ M", when="is_power_of_two(M) and N == ~M")
rule("select(slt(x, 0), x & SMAX, x)", "x & SMAX")
rule("select(slt(x, 0), x, x & SMAX)", "x")
rule("select(slt(x, 0), x, x | SMIN)", "x | SMIN")
rule("select(slt(x, 0), x | SMIN, x)", "x")
rule("select(slt(x, 0), x ^ SMIN, x)", "x & SMAX")
rule("select(slt(x, 0), x, x ^ SMIN)", "x | SMIN")
rule("select(eq(x & M, 0), (x >> C) & 1, 1)", "zext(ne(x & (M | 1 << C), 0))", when="C < W")
rule("select(eq(x & m, 0), x & 1, 1)", "zext(ne(x & (m | 1), 0))")
rule("select(eq(x & M, 0), 0, x << C)", "x << C", when="M == -1 >> C and C < W")
rule("select(slt(x, C), ashr(x, s), x >> s)", "ashr(x, s)", when="signed(C) >= 0")
rule("select(eq(x & M, 0), x, (x + M) & N)", "(x + M) & N", when="is_mask(M) and N == ~M")
rule(
    "select(eq(x & M, 0), x, (x + C) & N)",
    "(x + M) & N",
    when="is_mask(M) and N == ~M and C == M + 1",
)
rule(
    "select(eq(x & M, 0), x, (x & N) + C)",
    "(x + M) & N",
    when="is_mask(M) and N == ~M and C == M + 1",
)

# Equal values.
rule("select(eq(x, y), x, y)", "y")
rule("select(eq(x, 0), 0, x * y)", "x * freeze(y)")
rule("select(eq(x, 0), 0, x & y)", "x & freeze(y)")
for test, if_true, if_false in (
    ("eq(x & y, 0)", "x ^ y", "x | y"),
    ("eq(x & y, 0)", "x | y", "x ^ y"),
    ("eq(x & y, 0)", "x + y", "x | y"),
    ("eq(x | y, 0)", "x & y", "x ^ y"),
    ("eq(x | y, 0)", "x ^ y", "x & y"),
    ("eq(x & y, -1)", "x | y", "x & y"),
    ("eq(x, y)", "x & y", "x | y"),
    ("eq(x, y)", "x | y", "x & y"),
):
    rule(f"select({test}, {if_true}, {if_false})", if_false)

# Two selects.
for op in (
    "add",
    "mul",
    "and",
    "or",
    "xor",
    "eq",
    "smin",
    "smax",
    "umin",
    "umax",
    "uadd_sat",
    "sadd_sat",
):
    rule(f"{op}(select(c, x, y), select(c, y, x))", f"{op}(x, y)")
rule(
    "select(a, select(b, x, y), y)",
    "select(select(a, b, false), x, y)",
    when="one_use(select(b, x, y)) and width(x) > 1",
)
rule(
    "select(a, x, select(b, x, y))",
    "select(select(a, true, b), x, y)",
    when="one_use(select(b, x, y)) and width(x) > 1",
)
rule("select(a, select(b, x, y), select(b, y, x))", "select(a ^ b, y, x)")
rule("select(a, select(b, x, y), select(b, z, y))", "select(b, select(a, x, z), y)")
rule("select(a, select(b, x, y), select(b, x, z))", "select(b, x, select(a, y, z))")
for joined in ("a & b", "select(a, b, false)"):
    rule(f"select({joined}, x, select(a, y, z))", "select(a, select(b, x, y), z)")
for joined in ("~a & b", "select(~a, b, false)"):
    rule(f"select({joined}, x, select(a, y, z))", "select(a, y, select(b, x, z))")
for joined in ("~a | b", "select(~a, true, b)"):
    rule(f"select({joined}, select(a, x, y), z)", "select(a, select(b, x, z), y)")
for joined in ("a | b", "select(a, true, b)"):
    rule(f"select({joined}, select(a, x, y), z)", "select(a, x, select(b, y, z))")
rule("select(eq(x, y) & c, x, y)", "y")
rule("select(ne(x, y) | c, x, y)", "x")
rule("select(eq(x, y) & c, y, x)", "x")

# Three ways.
for sign in "us":
    lt, gt, cmp = f"{sign}lt(x, y)", f"{sign}gt(x, y)", f"{sign}cmp(x, y)"
    for pattern in (
        f"select({lt}, -1, zext(ne(x, y)))",
        f"select({lt}, -1, zext({gt}))",
        f"select({gt}, 1, sext(ne(x, y)))",
        f"select({gt}, 1, sext({lt}))",
        f"select(eq(x, y), 0, select({lt}, -1, 1))",
        f"select(eq(x, y), 0, select({gt}, 1, -1))",
        f"select(eq(x, y), 0, {cmp})",
    ):
        rule(pattern, cmp)
    rule(f"eq({cmp}, 0)", "eq(x, y)")
    rule(f"eq({cmp}, 1)", gt)
    rule(f"eq({cmp}, -1)", lt)
    rule(f"slt({cmp}, 0)", lt)
    rule(f"sgt({cmp}, 0)", gt)
    rule(f"ult({cmp}, C)", f"{sign}ge(x, y)", when="C > 1")
    rule(f"{sign}cmp(x, x)", "0")
    rule(cmp, "-1", when=f"known({lt})")
    rule(cmp, "1", when=f"known({gt})")
    rule(f"sext({cmp})", cmp)
rule("scmp(sub.nsw(x, y), 0)", "scmp(x, y)")
rule("scmp(sext(x), sext(y))", "scmp(x, y)")
rule("ucmp(zext(x), zext(y))", "ucmp(x, y)")

# A test that makes no difference.
for test in ("ne(x, y) & c", "eq(x, y) | c"):
    rule(f"select({test}, x, y)", "select(c, x, y)")
rule("select(ult(x, C), x, x & M)", "x & M", when="is_mask(M) and C <= M + 1")
rule("select(eq(x, z), eq(y, z), select(ne(y, z), eq(x, y), false))", "eq(x, y)")
rule("select(select(a, ~c, false), true, select(b, c, false))", "select(freeze(c), b, a)")
rule("select(select(a, c, false), true, select(b, ~c, false))", "select(freeze(c), a, b)")
rule("select(ugt(x, 1), -1, -x)", "sext(ne(x, 0))", when="width(x) > 1")

# The same operation, with a test that settles it.
rule("select(eq(x & y, 0), x + y, x ^ y)", "x ^ y")
rule("select(eq(x & y, -1), x - y, x ^ y)", "x ^ y")
rule("select(eq(x | y, 0), x | y, x & y)", "x & y")
rule("select(eq(x | y, 0), x & y, x | y)", "x | y")
rule("select(eq(x | y, 0), x ^ y, x | y)", "x | y")
rule("select(eq(x & y, -1), x & y, x | y)", "x | y")
rule("select(eq(x, 0), 0, umin(x, y))", "umin(x, freeze(y))")
rule("select(eq(x, -1), -1, x | y)", "x | freeze(y)")
rule("select(c, y, x & y) & x", "x & y")
rule("select(c, y, x | y) | x", "x | y")
rule(
    "select(eq(x & M, 0), y, y >> C)",
    "y >> ((x & M) << (log2(C) - log2(M)))",
    when="is_power_of_two(M) and is_power_of_two(C) and M <= C and C < W",
)
rule(
    "select(ugt(x, 1), 1 << (W - ctlz(x + -1)), 1)",
    "1 << (-ctlz(x + -1) & W - 1)",
    when="is_power_of_two(width(x)) and width(x) > 1",
)
