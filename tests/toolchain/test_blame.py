import os

from imugi import Op, function_pass
from imugi.driver.manager import run_pipeline
from imugi.simulate import native
from imugi.toolchain.blame import blame

PROGRAM = """
define i32 @half(i32 noundef %x) {
  %r = sdiv i32 %x, 2
  ret i32 %r
}
define i32 @main() {
  %n = add nsw i32 START, 1
  %r = call i32 @half(i32 %n)
  ret i32 %r
}
"""


@function_pass("forget-sign")
def forget_sign(function):
    for each in function.instructions:
        if each.opcode == Op.SDIV:
            each.replace_and_erase(each.operands[1])


def builder(parse, start, passes, word):
    """The program that it builds prints whether its own IR has the word."""

    def build(observers, is_optimised):
        module = parse(PROGRAM.replace("START", str(start)))
        run_pipeline(module, passes, observers=observers)
        return lambda: os.write(1, f"{word in str(module)}\n".encode()) and 0

    return build


def test_wrong_pass_is_found_and_refuted(parse, capsys):
    assert blame(builder(parse, 1, "dce,forget-sign,adce", "sdiv")) == 3
    printed = capsys.readouterr().out
    assert "optimised:   exit status 0, line 1 is 'False'" in printed
    assert "after the pass 'forget-sign' on @half" in printed and "counterexample" in printed


def test_programs_own_undefined_behaviour_is_pointed_out(parse, capsys):
    assert blame(builder(parse, 2**31 - 1, "instsimplify", "add nsw")) == 3
    printed = capsys.readouterr().out
    assert "after the pass 'instsimplify' on @main" in printed
    assert "The program has undefined behaviour in @main" in printed


def test_nothing_is_blamed_without_a_difference(parse, capsys):
    assert blame(builder(parse, 1, "dce", "sdiv")) == 0
    assert "behaves like" in capsys.readouterr().out


def test_building_the_simulator_is_not_held_to_the_programs_time(tmp_path, monkeypatch, capsys):
    """Only the optimised program may need a part of it, such as that for vectors."""
    needs_time = ["sh", "-c", '[ "$(ulimit -t)" -ge 60 ] && exec "$@"', "sh"]
    compiler = [*needs_time, *native._host_compiler()]
    monkeypatch.setattr(native, "_host_compiler", lambda: compiler)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def build(observers, is_optimised):
        return lambda: is_optimised and native.load_library("int zero(void) { return 0; }").zero()

    assert blame(build) == 0, capsys.readouterr().out
