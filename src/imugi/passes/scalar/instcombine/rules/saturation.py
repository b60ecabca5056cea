"""Sums and differences that stop at the end of their range."""

from imugi.rewrite.rule import built_in as rule

for op in ("uadd_sat", "sadd_sat", "usub_sat", "ssub_sat"):
    rule(f"{op}(x, 0)", "x")
    flag = "nuw" if op[0] == "u" else "nsw"
    rule(f"{op}(x, y)", f"{op[1:4]}.{flag}(x, y)", when=f"never({op[:4]}o(x, y))")
rule("uadd_sat(x, y)", "-1", when="lowest(x) + lowest(y) >= highest(x) | -1")
rule("uadd_sat(x, ~x)", "-1")
rule("usub_sat(x, x)", "0")
rule("ssub_sat(x, x)", "0")
rule("usub_sat(x, y)", "0", when="known(ule(x, y))")
rule("usub_sat(x, y)", "sub.nuw(x, y)", when="known(uge(x, y))")
rule("ssub_sat(x, C)", "sadd_sat(x, -C)", when="C != SMIN")
rule("uadd_sat(uadd_sat(x, C1), C2)", "uadd_sat(x, uadd_sat(C1, C2))")
rule("usub_sat(usub_sat(x, C1), C2)", "usub_sat(x, uadd_sat(C1, C2))")
rule("usub_sat(sub.nuw(C1, x), C2)", "usub_sat(usub_sat(C1, C2), x)")
rule(
    "sadd_sat(sadd_sat(x, C1), C2)",
    "sadd_sat(x, C1 + C2)",
    when="signed(C1 ^ C2) >= 0 and not saddo(C1, C2)",
)

# Unsigned sums, as C spells them.
rule("select(ult(x + y, x), -1, x + y)", "uadd_sat(x, y)")
for test in ("ult", "ule"):
    rule(f"select({test}(~x, y), -1, x + y)", "uadd_sat(x, y)")
    rule(f"select({test}(x, y), -1, ~x + y)", "uadd_sat(~x, y)")
for test in ("ugt", "uge"):
    rule(f"select({test}(x, C1), -1, x + C2)", "uadd_sat(x, C2)", when="C1 == ~C2")
rule("select(eq(x, -1), -1, x + 1)", "uadd_sat(x, 1)")
rule("select(slt(x, 0), -1, x ^ SMIN)", "uadd_sat(x, SMIN)")
rule("umin(x, ~y) + y", "uadd_sat(x, y)")
rule("umin(x, C1) + C2", "uadd_sat(x, C2)", when="C1 == ~C2")
rule("sext(ult(x + y, x)) | (x + y)", "uadd_sat(x, y)")
rule("trunc(umin(zext(x) + zext(y), C))", "uadd_sat(x, y)", when="C == low_bits(width(x))")

# Unsigned differences.
for test in ("ugt", "uge"):
    rule(f"select({test}(x, y), x - y, 0)", "usub_sat(x, y)")
    rule(f"select({test}(x, y), y - x, 0)", "-usub_sat(x, y)")
    rule(f"select({test}(x, C1), x + C2, 0)", "usub_sat(x, C1)", when="C2 == -C1")
    rule(f"select({test}(C1, x), x + C2, 0)", "-usub_sat(C1, x)", when="C2 == -C1")
rule("select(eq(x, 0), 0, x + -1)", "usub_sat(x, 1)")
rule("select(slt(x, 0), x ^ SMIN, 0)", "usub_sat(x, SMIN)")
rule("umax(x, y) - y", "usub_sat(x, y)")
rule("umax(x, C1) + C2", "usub_sat(x, C1)", when="C2 == -C1")
rule("x - umin(x, y)", "usub_sat(x, y)")
rule("usub_sat(x, y) + y", "umax(x, y)")
rule("x - usub_sat(x, y)", "umin(x, y)")
rule("eq(usub_sat(x, y), 0)", "ule(x, y)")
rule("eq(uadd_sat(x, y), 0)", "eq(x | y, 0)")
rule("eq(ssub_sat(x, y), 0)", "eq(x, y)", when="width(x) > 1")
rule("slt(ssub_sat(x, y), 0)", "slt(x, y)")
rule("sgt(ssub_sat(x, y), 0)", "sgt(x, y)", when="width(x) > 1")
rule("ult(uadd_sat(x, y), x + y)", "false")
rule("ugt(usub_sat(x, y), x - y)", "false")

# Signed, as a clamp in a wider type.
_LIMITS = "HIGH == low_bits(width(x) - 1) and LOW == ~HIGH"
for op in ("add", "sub"):
    wide = f"{op}(sext(x), sext(y))"
    rule(f"smax(smin({wide}, HIGH), LOW)", f"sext(s{op}_sat(x, y))", when=_LIMITS)
    rule(f"smin(smax({wide}, LOW), HIGH)", f"sext(s{op}_sat(x, y))", when=_LIMITS)
