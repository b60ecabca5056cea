"""Minimum, maximum and absolute value."""

from imugi.rewrite.rule import built_in as rule

for sign, flag, least, most in (("u", "nuw", "0", "-1"), ("s", "nsw", "SMIN", "SMAX")):
    for op, dual, wins, ties, neutral, absorbing in (
        (f"{sign}min", f"{sign}max", f"{sign}lt", f"{sign}le", most, least),
        (f"{sign}max", f"{sign}min", f"{sign}gt", f"{sign}ge", least, most),
    ):
        rule(f"select({wins}(x, y), x, y)", f"{op}(x, y)")
        rule(f"select({ties}(x, y), x, y)", f"{op}(x, y)")
        rule(f"select({wins}(x, y), ~x, ~y)", f"~{op}(x, y)")
        rule(f"select({wins}(x, C), ~x, D)", f"{dual}(~x, D)", when="D == ~C")
        rule(f"select({wins}(x, C), x + D, E)", f"{op}(x, C) + D", when="E == C + D")
        rule(f"select({ties}(x, C), x + D, E)", f"{op}(x, C) + D", when="E == C + D")
        for cast in ("zext", "sext"):
            rule(
                f"select({wins}(x, C), {cast}(x), D)", f"{cast}({op}(x, C))", when=f"D == {cast}(C)"
            )
            rule(
                f"select({ties}(x, C), {cast}(x), D)", f"{cast}({op}(x, C))", when=f"D == {cast}(C)"
            )
        rule(f"select({wins}(x, C), trunc(x), D)", f"trunc({op}(x, C))", when="D == trunc(C)")
        rule(f"select({ties}(x, C), trunc(x), D)", f"trunc({op}(x, C))", when="D == trunc(C)")
        for test in (wins, ties):
            rule(
                f"select({test}(x, C), {dual}(x, D), C)",
                f"{op}({dual}(x, D), C)",
                when=f"{ties}(D, C)",
            )
            rule(
                f"select({test}(x, C), trunc({dual}(x, D)), E)",
                f"trunc({op}({dual}(x, D), C))",
                when=f"{ties}(D, C) and E == trunc(C)",
            )
        rule(f"{op}(x, {neutral})", "x")
        rule(f"{op}(x, {absorbing})", absorbing)
        rule(f"{op}({op}(x, y), x)", f"{op}(x, y)")
        rule(f"{op}({dual}(x, y), x)", "x")
        rule(f"{op}({op}(x, y), {op}(x, y))", f"{op}(x, y)")
        rule(f"{op}({op}(x, y), {dual}(x, z))", f"{op}(x, y)")
        rule(f"{op}({op}(x, C1), C2)", f"{op}(x, {op}(C1, C2))")
        rule(f"{op}({op}(x, C1), {op}(y, C2))", f"{op}({op}(x, y), {op}(C1, C2))")
        rule(f"{op}({op}({op}(x, C1), y), C2)", f"{op}({op}(x, y), {op}(C1, C2))")
        rule(f"{op}({op}(x, y), {op}(x, z))", f"{op}({op}(x, y), z)", when=f"one_use({op}(x, z))")
        rule(f"{op}({op}({op}(x, y), z), x)", f"{op}({op}(x, y), z)")
        rule(f"{op}({dual}(x, y), {dual}(x, z))", f"{dual}(x, {op}(y, z))")
        rule(
            f"{op}({dual}({op}(x, C1), C2), C3)",
            f"{op}({dual}(x, C2), {op}(C1, C3))",
            when=f"{ties}(C2, C1)",
        )
        rule(f"{op}(add.{flag}(x, z), add.{flag}(y, z))", f"add.{flag}({op}(x, y), z)")
        rule(f"{op}(shl.{flag}(x, s), shl.{flag}(y, s))", f"shl.{flag}({op}(x, y), s)")
        rule(f"{op}(add.{flag}(x, y), x)", f"add.{flag}(x, {op}(y, 0))", when="is_constant(y)")
        rule(f"{op}(x, y)", "x", when=f"known({ties}(x, y))")
        rule(f"{op}(x, y)", "y", when=f"is_constant(y) and known({ties}(y, x))")
        rule(f"{op}(x, y) + {dual}(x, y)", "x + y")
        rule(f"(x + y) - {op}(x, y)", f"{dual}(x, y)")
        rule(f"eq({op}(x, y), x)", f"{ties}(x, y)")
        rule(f"eq({op}(x, y), {dual}(x, y))", "eq(x, y)")
        rule(f"{wins}({op}(x, y), x)", f"{wins}(y, x)")
        rule(f"{ties}({op}(x, y), x)", "true")
        rule(f"{ties}({op}(x, y), {dual}(x, z))", "true")
        for test, loses in ((wins, f"{ties}(z, x)"), (ties, f"{wins}(z, x)")):
            rule(f"{test}({op}(x, y), z)", f"{test}(y, z)", when=f"known({loses})")
            rule(f"{test}({op}(x, y), z)", "true", when=f"known({test}(x, z))")
        rule(f"eq({op}(x, y), z)", "false", when=f"known({wins}(x, z))")
        rule(f"eq({op}(x, y), z)", "eq(y, z)", when=f"known({wins}(z, x))")
    for op in "*&|^":
        rule(f"{sign}min(x, y) {op} {sign}max(x, y)", f"x {op} y")
rule("umin(i1(x), y)", "x & y")
rule("smax(i1(x), y)", "x & y")
rule("umax(i1(x), y)", "x | y")
rule("smin(i1(x), y)", "x | y")
rule("umin(x, 1)", "zext(ne(x, 0))")
rule("umax(shl.nuw(z, x), shl.nuw(z, y))", "shl.nuw(z, umax(x, y))")
rule("umin(shl.nuw(z, x), shl.nuw(z, y))", "shl.nuw(z, umin(x, y))")
rule("select(slt(x, 0), x, SMAX)", "umax(x, SMAX)")
rule("select(slt(x, 0), SMAX, x)", "umin(x, SMAX)")
rule("select(slt(x, 0), x, SMIN)", "umax(x, SMIN)")
rule("select(slt(x, 0), SMIN, x)", "umin(x, SMIN)")
rule("select(eq(x, 0), 1, x)", "umax(x, 1)")
rule("select(eq(x, -1), -2, x)", "umin(x, -2)")
rule("select(eq(x, SMIN), SMIN + 1, x)", "smax(x, SMIN + 1)")
rule("select(eq(x, SMAX), SMAX - 1, x)", "smin(x, SMAX - 1)")
rule("x & ashr(x, W - 1)", "smin(x, 0)")
rule("x & ~ashr(x, W - 1)", "smax(x, 0)")

# Absolute values.
for test in ("slt(x, 0)", "slt(x, 1)"):
    rule(f"select({test}, sub.nsw(0, x), x)", "abs.nsw(x)")
    rule(f"select({test}, -x, x)", "abs(x)")
    rule(f"select({test}, x, -x)", "-abs(x)")
    rule(f"select({test}, -sext(x), sext(x))", "abs(sext(x))")
for test in ("slt(-x, 0)", "slt(-x, 1)"):
    rule(f"select({test}, x, -x)", "abs(x)")
    rule(f"select({test}, -x, x)", "-abs(x)")
for test in ("slt(x - y, 0)", "slt(x - y, 1)"):
    rule(f"select({test}, y - x, x - y)", "abs(x - y)")
    rule(f"select({test}, x - y, y - x)", "-abs(x - y)")
for test in ("slt(x, y)", "sle(x, y)"):
    rule(f"select({test}, sub.nsw(y, x), sub.nsw(x, y))", "abs.nsw(sub.nsw(x, y))")
rule("sub.nsw(smax(x, y), smin(x, y))", "abs.nsw(sub.nsw(x, y))")
rule("smax(x, -x)", "abs(x)")
rule("umin(x, -x)", "abs(x)")
rule("smin(x, -x)", "-abs(x)")
rule("umax(x, -x)", "-abs(x)")
rule("abs(i1(x))", "x")
rule("abs(abs(x))", "abs(x)")
rule("abs(-x)", "abs(x)")
rule("abs(select(c, x, -x))", "abs(x)")
rule("abs(select(c, -x, x))", "abs(x)")
rule("abs(x * abs(y))", "abs(x * y)")
rule("abs(x)", "x", when="nonneg(x)")
rule("abs(x)", "-x", when="known(sle(x, 0))")
rule("abs(srem(x, 2))", "x & 1", when="width(x) > 2")

# Differences.
rule("smax(x - y, y - x)", "abs(x - y)")
rule("umin(x - y, y - x)", "abs(x - y)")
rule("abs(sub.nsw(x, y))", "sub.nsw(x, y)", when="known(sge(x, y))")
rule("abs(sub.nsw(x, y))", "y - x", when="known(sle(x, y))")
rule("select(sgt(x, y), sub.nuw(x, y), sub.nuw(y, x))", "abs(x - y)")
rule("smax(sub.nsw(0, x), sub.nsw(0, y))", "sub.nsw(0, smin(x, y))")
rule("smin(sub.nsw(0, x), sub.nsw(0, y))", "sub.nsw(0, smax(x, y))")

# Clamps.
for op in ("smin", "smax", "umin", "umax"):
    rule(f"{op}(x & M, y & M)", f"{op}(x, y) & M", when="is_mask(~M)")
for sign in "su":
    for op, wins in ((f"{sign}min", f"{sign}lt"), (f"{sign}max", f"{sign}gt")):
        for test in (wins, wins[:2] + "e"):
            rule(f"select({test}(x, y), {op}(x, y), z)", f"select({test}(x, y), x, z)")
            rule(f"select({test}(x, y), z, {op}(x, y))", f"select({test}(x, y), z, y)")
            rule(f"select({test}(x, C), x * D, E)", f"{op}(x, C) * D", when="E == C * D")
            rule(
                f"select({test}(x, C), x << D, E)", f"{op}(x, C) << D", when="E == C << D and D < W"
            )
            rule(f"select({test}(x, C), x & D, E)", f"{op}(x, C) & D", when="E == C & D")
            rule(f"select({test}(x, C), x ^ D, E)", f"{op}(x, C) ^ D", when="E == C ^ D")
            rule(f"select({test}(x, C), x | D, E)", f"{op}(x, C) | D", when="E == C | D")
rule(
    "select(ult(x + C, D), trunc(x), select(slt(x, 0), SMIN, SMAX))",
    "trunc(smin(smax(x, -C), C - 1))",
    when="C == 1 << width(trunc(x)) - 1 and D == C + C",
)
rule(
    "select(ult(x + C, D), x, select(slt(x, E), y, z))",
    "select(sge(x, D - C), z, select(slt(x, -C), y, x))",
    when="slt(-C, D - C) and sle(-C, E) and sle(E, D - C)",
)
rule(
    "select(ult(x, D), x, select(slt(x, E), 0, C))",
    "smin(smax(x, 0), C)",
    when="C + 1 == D and signed(D) > 0 and 0 <= signed(E) and E <= D",
)

# One operand is made of the other.
for smaller in ("x & y", "x >> y", "udiv(x, y)", "urem(x, y)", "sub.nuw(x, y)", "usub_sat(x, y)"):
    rule(f"umin({smaller}, x)", smaller)
    rule(f"umax({smaller}, x)", "x")
for larger in ("x | y", "add.nuw(x, y)", "uadd_sat(x, y)"):
    rule(f"umax({larger}, x)", larger)
    rule(f"umin({larger}, x)", "x")
rule("umax(x ^ y, x)", "x | y", when="is_power_of_two_or_zero(y)")
rule("umin(x ^ y, x)", "x & ~y", when="is_power_of_two_or_zero(y)")
rule("smax(abs.nsw(x), x)", "abs.nsw(x)")
rule("smin(abs(x), x)", "x")
rule("x - umax(x, y)", "-usub_sat(y, x)")
rule("umin(x, y) - x", "-usub_sat(x, y)")
rule("smax(smin(x, C1), C2)", "select(sgt(x, C2), C1, C2)", when="C1 == C2 + 1 and C1 != SMIN")
rule("smin(smax(x, C2), C1)", "select(sgt(x, C2), C1, C2)", when="C1 == C2 + 1 and C1 != SMIN")
rule("umax(umin(x, C1), C2)", "select(ugt(x, C2), C1, C2)", when="C1 == C2 + 1 and C1 != 0")
rule("umin(umax(x, C2), C1)", "select(ugt(x, C2), C1, C2)", when="C1 == C2 + 1 and C1 != 0")
rule("abs(x - y) - abs(y - x)", "0")
rule("select(slt(x, 0), -abs(x), abs(x))", "x")
rule("sgt(-abs(x), 0)", "false")
rule("sgt(-abs(x), x)", "false")
