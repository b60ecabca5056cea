import pytest

from imugi.cli.main import run_command
from imugi.toolchain.reduce import reduce_module

MODULE = """
@g = global i32 1
define internal i32 @helper(i32 %x) nounwind {
  %r = load i32, ptr @g
  ret i32 %r
}
define i32 @f(i32 %a, i32 %b) {
  %c = icmp slt i32 %a, %b
  br i1 %c, label %yes, label %no
yes:
  %h = call i32 @helper(i32 %a)
  %q = sdiv exact i32 %h, 77
  br label %no
no:
  %r = phi i32 [%q, %yes], [0, %0]
  ret i32 %r
}
"""


def test_only_what_matters_is_left(parse):
    reduced = parse(reduce_module(parse(MODULE), lambda text: "sdiv" in text))
    assert [each.name for each in reduced.globals] == ["f"]
    assert [(each.opcode_name, each.flags) for each in reduced.functions[0].instructions] == [
        ("sdiv", 0),
        ("ret", 0),
    ]


@pytest.fixture
def reduce(tmp_path):
    def run(*words):
        (tmp_path / "in.ll").write_text(MODULE)
        paths = [str(tmp_path / "in.ll"), "-o", str(tmp_path / "out.ll")]
        return run_command(["reduce", *paths, *words])

    return run


def test_command_must_fail_in_the_same_way(reduce, tmp_path):
    script = 'grep -q sdiv "$0" && exit 5; exit 6'
    assert reduce("--", "sh", "-c", script) == 0
    text = (tmp_path / "out.ll").read_text()
    assert "sdiv" in text and "helper" not in text


def test_match_narrows_the_failure(reduce, tmp_path):
    assert reduce("-match=load", "--", "sh", "-c", 'cat "$0"; exit 1') == 0
    text = (tmp_path / "out.ll").read_text()
    assert "load" in text and "sdiv" not in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "true"], "does not fail"),
        (["-match=x", "--", "false"], "does not print"),
        (["--", "./no-such-program"], "cannot run"),
        ([], "expected a command"),
    ],
)
def test_useless_command_is_refused(reduce, capsys, words, cause):
    assert reduce(*words) == 1
    assert cause in capsys.readouterr().err
