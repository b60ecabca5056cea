import pytest

from imugi.rewrite.expression import parse_expression
from imugi.rewrite.public import match, rule
from imugi.rewrite.semantics import Outcome, apply, evaluate
from imugi.support.context import Context
from imugi.support.errors import InputError
from imugi.support.operations import INTEGERS


@pytest.fixture(autouse=True)
def forget_user_rules():
    with Context():
        yield


def last_value(parse, body, type="i8"):
    module = parse(f"define void @f({type} %x, {type} %y) {{\n{body}\nret void\n}}")
    return module.functions[0].entry.terminator.previous


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x + y", 0x7F),
        ("mulhu(x, y)", 0x7F),
        ("mulhs(x, y)", 0),
        ("mulhsu(y, x)", 0xFF),
        ("ashr(x, 3)", 0xF0),
        ("slt(x, y) + ult(y, x)", 1),
        ("sdiv(x, 3)", 0xD6),
        ("srem(x, 3)", 0xFE),
        ("udiv(x, 0)", 0xFF),
        ("fshl(x, y, 9)", 1),
        ("cttz(x) + ctpop(y) + ctlz(1)", 22),
        ("sadd_sat(x, y)", 0x80),
        ("bitreverse(x)", 1),
    ],
)
def test_evaluate_on_registers(text, expected):
    assert evaluate(parse_expression(text), {"x": 0x80, "y": -1}, 8) == expected


def test_extensions_inside_a_register():
    assert evaluate(parse_expression("sext8(x) + zext16(x)"), {"x": 0x12380}, 32) == 0x2300


def test_poison_and_undefined_behaviour():
    big, poison = Outcome(127), Outcome(0, True)
    assert apply(INTEGERS, "add", ["nsw"], [big, big], 8, 8).poison
    assert not apply(INTEGERS, "add", ["nuw"], [big, big], 8, 8).poison
    assert not apply(INTEGERS, "select", [], [Outcome(1), big, poison], 8, 8).poison
    assert apply(INTEGERS, "sdiv", [], [poison, Outcome(255)], 8, 8).undefined
    assert not apply(INTEGERS, "udiv", [], [poison, big], 8, 8).undefined


@pytest.mark.parametrize(
    ("pattern", "body", "names"),
    [
        ("(a + b) & b", "%s = add i8 %x, %y\n%r = and i8 %x, %s", {"a": "y", "b": "x"}),
        ("ult(a, b)", "%r = icmp ugt i8 %x, %y", {"a": "y", "b": "x"}),
        (
            "select(eq(a, 0), a, b)",
            "%c = icmp ne i8 %x, 0\n%r = select i1 %c, i8 %y, i8 %x",
            {"a": "x", "b": "y"},
        ),
        ("~(a + b)", "%s = or disjoint i8 %x, %y\n%r = xor i8 %s, -1", {"a": "x", "b": "y"}),
        ("ashr(a, W - 1)", "%r = ashr i8 %x, 7", {"a": "x"}),
        ("ashr(a, W - 1)", "%r = ashr i8 %x, 6", None),
        ("add.nsw(a, b)", "%r = add nuw i8 %x, %y", None),
        ("a + C", "%r = add i8 %x, %y", None),
        ("i16(a) + b", "%r = add i8 %x, %y", None),
    ],
)
def test_match(parse, pattern, body, names):
    found = match(pattern, last_value(parse, body))
    assert (found and {name: value.name for name, value in found.items()}) == names


def test_a_bound_is_adjusted_to_the_strictness_of_the_pattern(parse):
    assert match("ule(a, C)", last_value(parse, "%r = icmp ult i8 %x, 5"))["C"].signed == 4
    assert match("ule(a, C)", last_value(parse, "%r = icmp ult i8 %x, 0")) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x +", "x"), "expected a name"),
        (("x + y", "z"), "does not bind 'z'"),
        (("udvi(x, y)", "x"), "did you mean 'udiv'"),
        (("add.exact(x, y)", "x"), "no flag 'exact'"),
        (("smin(x)", "x"), "takes 2 operands"),
        (("x", "x"), "must be an operation"),
        (("x + y", "x", "x == y"), "only through a fact"),
        (("eq(x, y)", "eq(trunc(x), 0)"), "how wide"),
        (("x + y", "log2(x)"), "only constants"),
        (("x + y", "x", "one_use(x - y)"), "what the pattern matched"),
        (("i8(x) + i16(y)", "x"), "must be equal"),
    ],
)
def test_malformed_rules_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        rule(*arguments)


SQUARE = """
declare void @use(i8)
define i8 @f(i8 %x, i8 %y) {{
  %a = mul i8 %x, %y
  {extra}
  %r = urem i8 %a, 7
  ret i8 %r
}}"""


def test_a_users_rule_applies_only_where_it_pays(optimise):
    rule("urem(x * y, C)", "(x ^ y) + (x | C)", when="C > 3")
    assert "xor" in optimise(SQUARE.format(extra=""), "instcombine")
    assert "xor" not in optimise(SQUARE.format(extra="call void @use(i8 %a)"), "instcombine")


def test_rules_that_undo_each_other_still_end(optimise):
    rule("x * y", "smin(x, y)")
    rule("smin(x, y)", "x * y")
    assert "urem" in optimise(SQUARE.format(extra=""), "instcombine")
