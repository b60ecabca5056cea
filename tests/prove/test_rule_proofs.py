import pytest

from imugi.prove.rules import rule_obligations
from imugi.prove.session import prove
from imugi.rewrite.rule import Rule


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
    assert prove([1, 2, 3, 4], 10, rule_obligations([Rule(*parts)])[0]).verdict == "wrong"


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


def test_a_rule_is_found_by_its_own_name_or_that_of_its_shape(imugi, tmp_path):
    lines = 'rule("x - x", "0", name="mine"); rule("(x & y) ^ x", "x & ~y"); '
    lines += 'rule("(x & y) ^ y", "y & ~x")'
    for name in ("mine", "xor-and-to-and-2"):
        done = run_on(imugi, tmp_path, lines, "-list", "-widths=4", f"-only={name}")
        assert f"  [{name}]\nrules: 1 proved" in done.stdout


def test_a_record_spares_only_what_has_not_changed(imugi, tmp_path):
    record = tmp_path / "record.tsv"
    run_on(imugi, tmp_path, 'rule("x - x", "0")', "-widths=8", f"-record={record}")
    lines = 'rule("x - x", "0"); rule("x ^ x", "0"); rule("x + x", "0")'
    assert run_on(imugi, tmp_path, lines, "-widths=4", f"-record={record}").returncode == 3
    rows = [line.split("\t")[1:3] for line in record.read_text().splitlines()[1:]]
    assert rows == [["sub-to-0", "8"], ["xor-to-0", "4"]]
    wider = run_on(imugi, tmp_path, 'rule("x - x", "0")', "-widths=32", f"-record={record}")
    assert "i32: 1 proved" in wider.stdout


def test_another_file_is_not_taken_for_a_record(imugi, tmp_path):
    done = run_on(imugi, tmp_path, 'rule("x - x", "0")', f"-record={tmp_path / 'rules.py'}")
    assert done.returncode == 1 and "is not a record of proofs" in done.stderr
    assert "x - x" in (tmp_path / "rules.py").read_text()
