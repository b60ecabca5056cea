from pathlib import Path

import pytest

from imugi.cli.main import run_command

PLUGIN = Path(__file__).with_name("planted_passes.py")
# For each pass: the code that it gets, and what its counterexample must say.
CASES = {
    "kept-nsw": (
        """define i8 @f(i8 noundef %a, i8 noundef %b, i8 noundef %c) {
          %s = add nsw i8 %a, %b
          %t = add nsw i8 %s, %c
          ret i8 %t
        }""",
        "after:  returns i8 poison",
    ),
    "hoisted-division": (
        """define i8 @f(i8 noundef %a, i8 noundef %b) {
          %zero = icmp eq i8 %b, 0
          br i1 %zero, label %no, label %yes
        yes:
          %p = mul i8 %a, 3
          %q = udiv i8 %a, %b
          %r = xor i8 %p, %q
          ret i8 %r
        no:
          ret i8 0
        }""",
        "after:  undefined behaviour at `%q = udiv i8 %a, %b`",
    ),
    "select-to-and": (
        """define i1 @f(i1 %a, i1 %b) {
          %r = select i1 %a, i1 %b, i1 false
          ret i1 %r
        }""",
        "%a = i1 false\n  %b = i1 poison\n  before: returns i1 false\n  after:  returns i1 poison",
    ),
    "store-over-load": (
        """define i8 @f(ptr noundef %p, ptr noundef %q) {
          %own = alloca i8
          store i8 1, ptr %own
          store i8 2, ptr %p
          %r = load i8, ptr %q
          ret i8 %r
        }""",
        "before: returns i8 2",
    ),
    "wrong-edge": (
        """define i32 @f(i32 %x) {
          %is = icmp eq i32 %x, 7
          br i1 %is, label %yes, label %no
        yes:
          ret i32 %x
        no:
          ret i32 %x
        }""",
        "after:  returns i32 7",
    ),
    "division-to-shift": (
        """define i8 @f(i8 noundef %x) {
          %r = sdiv i8 %x, 2
          ret i8 %r
        }""",
        "%x = i8 -",
    ),
    "doubled-undef": (
        """define i8 @f(i8 %x) {
          %r = mul i8 %x, 2
          ret i8 %r
        }""",
        "%x = i8 undef\n  before: returns i8 0b???????0",
    ),
    "load-over-call": (
        """@g = global i8 0
        declare void @h()
        define i8 @f() {
          %a = load i8, ptr @g
          call void @h()
          %b = load i8, ptr @g
          %c = load i8, ptr @g
          ret i8 %c
        }""",
        "@g is set by a call to",
    ),
    "added-zero": (
        """define half @f(half noundef %x) {
          %a = fadd half %x, -0.0
          %b = fadd half %a, 0.0
          ret half %b
        }""",
        "before: returns half 0.0\n  after:  returns half -0.0",
    ),
    "late-exit": (
        """define i8 @f() {
          br label %loop
        loop:
          %i = phi i8 [0, %0], [%next, %loop]
          %next = add i8 %i, 1
          %more = icmp ult i8 %next, 20
          br i1 %more, label %loop, label %done
        done:
          ret i8 %next
        }""",
        "before: returns i8 20\n  after:  returns i8 21",
    ),
}


@pytest.fixture
def check(tmp_path, capsys):
    def run(text, passes, *flags):
        source, output = tmp_path / "in.ll", tmp_path / "out.ll"
        source.write_text(text)
        words = [*flags, "-check-each", f"-passes={passes}", "-S", source, "-o", output]
        status = run_command(["opt", *map(str, words)])
        assert output.exists() == (status == 0)
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize("name", CASES)
def test_wrong_pass_is_named(check, name):
    text, evidence = CASES[name]
    status, message = check(text, f"verify,{name}", "-load", PLUGIN)
    assert status == 3
    assert f"the pass '{name}' is wrong on @f\n--- before\n+++ after" in message
    assert evidence in message


@pytest.mark.parametrize("name", CASES)
def test_corrected_twin_passes(check, name):
    status, message = check(CASES[name][0], f"{name}-fixed", "-load", PLUGIN)
    assert status == 0
    assert "0 unchecked" in message and "0 proved, 0 tested" not in message


MODULE = """
@count = internal global i32 5
declare void @show(i32)
define internal i32 @scale(i32 %x, i32 %by, i32 %unused) {
  %r = mul i32 %x, %by
  ret i32 %r
}
define void @f(i32 noundef %x) {
  %n = load i32, ptr @count
  %r = call i32 @scale(i32 %x, i32 3, i32 %n)
  call void @show(i32 %r)
  ret void
}
"""


def test_module_passes_may_rely_on_the_whole_module(check):
    status, message = check(MODULE, "ipsccp,globalopt,deadargelim,function-attrs,inline,globaldce")
    assert status == 0 and "0 unchecked" in message


def test_wrong_change_of_an_internal_callee_is_seen_through_its_caller(check, tmp_path):
    plugin = tmp_path / "spoil.py"
    plugin.write_text(
        "from imugi import module_pass\n"
        "@module_pass('spoil-callee')\n"
        "def spoil(module):\n"
        "    scale = module.get_function('scale')\n"
        "    scale.instructions[0].set_operand(1, scale.arguments[2])\n"
        "    module.get_function('f').instructions[0].name = 'renamed'\n"
    )
    status, message = check(MODULE, "spoil-callee", "-load", plugin)
    assert status == 3
    assert "'spoil-callee' is wrong on @f" in message and "after:  calls @show(" in message


def test_a_copy_as_an_integer_is_let_pass_but_not_proved(check, tmp_path, capsys):
    text = """define void @f(ptr noundef %p, ptr noundef %q) {
      call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
      ret void
    }"""
    assert check(text, "instcombine")[0] == 0
    assert run_command(["prove", str(tmp_path / "in.ll"), str(tmp_path / "out.ll")]) == 3
    assert "poison" in capsys.readouterr().out
