import os

import pytest

from imugi.prove.rules import rule_obligation
from imugi.prove.session import built_in_obligations, prove, prove_all
from imugi.rewrite.rule import Rule


def test_every_built_in_rule_is_proved_at_a_small_width():
    reports = prove_all(built_in_obligations()["rules"], [4], 10, os.cpu_count() or 1)
    assert len(reports) > 1000
    assert [report.name for report in reports if report.verdict != "proved"] == []


@pytest.mark.parametrize(
    "parts",
    [
        ("x + y", "x | y"),
        ("x + y", "add.nsw(x, y)"),  # More poison.
        ("select(a, b, false)", "a & b"),  # Poison that the select hid.
        ("select(c, udiv(x, C), 0)", "udiv(x, C + 1)"),  # New undefined behaviour.
        ("x & C", "x", "ones(x) | C == -1"),  # The wrong fact.
        ("x - y", "x", "not known(ne(y, 0))"),  # What is not known may still be so.
        ("zext(trunc(x))", "x"),
        ("(x << C1) << C2", "x << (C1 + C2)"),
    ],
)
def test_a_planted_wrong_rule_is_caught(parts):
    assert prove([1, 2, 3, 4], 10, rule_obligation(Rule(*parts))).verdict == "wrong"


def run_on(imugi, tmp_path, line, *flags):
    (tmp_path / "rules.py").write_text(f"from imugi import rule\n{line}\n")
    return imugi("prove", tmp_path / "rules.py", *flags)


def test_a_users_right_rule_exits_0(imugi, tmp_path):
    done = run_on(imugi, tmp_path, 'rule("(x & m) | (x & ~m)", "x")', "-list", "-widths=8,64")
    assert (done.returncode, done.stderr) == (0, "")
    assert "proved at 8, 64: (x & m) | (x & ~m) -> x" in done.stdout


def test_a_users_wrong_rule_exits_3_with_values(imugi, tmp_path):
    done = run_on(imugi, tmp_path, 'rule("sgt(x + 1, x)", "true")', "-widths=8")
    assert done.returncode == 3
    assert "x = i8 127\n  the pattern = i1 0\n  the result = i1 1" in done.stdout


def test_a_rule_that_never_applies_exits_4(imugi, tmp_path):
    done = run_on(imugi, tmp_path, 'rule("x + C", "x", when="C != C")')
    assert done.returncode == 4
    assert "never applies" in done.stdout


@pytest.mark.parametrize(
    ("line", "flag", "message"),
    [
        ('rule("x +", "x")', "-list", "expected a name"),
        ("", "-list", "no rule"),
        ('rule("x + 0", "x")', "-widths=0", "from 1 to"),
    ],
)
def test_bad_input_exits_1(imugi, tmp_path, line, flag, message):
    done = run_on(imugi, tmp_path, line, flag)
    assert done.returncode == 1
    assert message in done.stderr
