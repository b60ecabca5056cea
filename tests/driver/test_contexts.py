"""What one compilation is given does not reach another, and a module can be freed."""

import gc

import pytest

import imugi
from imugi import Context, InputError
from imugi.ir.function import Function

SOURCE = """
target triple = "riscv64-unknown-elf"
@table = global [2 x ptr] [ptr @kept_by_nothing, ptr getelementptr (i8, ptr @table, i64 8)]
define i64 @kept_by_nothing(i64 %x, ptr %p) {
  %y = load i64, ptr %p, !tbaa !0
  %a = add i64 %x, 1
  %b = add i64 %a, 2
  %c = call i64 @llvm.smax.i64(i64 %b, i64 %y)
  %d = xor i64 %c, %x
  ret i64 %d
}
!0 = !{!1, !1, i64 0}
!1 = !{!"long", !2, i64 0}
!2 = !{!"root"}
"""


def optimised(passes="default<O2>"):
    module = imugi.parse(SOURCE)
    imugi.run_passes(module, passes)
    return str(module)


def test_passes_rules_and_hooks_stay_in_their_context():
    plain = optimised()
    seen = []
    with Context() as first:
        imugi.function_pass("note")(lambda function: seen.append(function.name))
        imugi.function_pass("dce")(lambda function: seen.append("mine"))
        imugi.add_to_pipeline("note", at="last")
        imugi.rule("x ^ y", "x | y")
        assert "xor" not in optimised()
    seen.clear()
    assert optimised() == plain
    optimised("dce")
    assert seen == []
    with pytest.raises(InputError, match="note"):
        optimised("note")
    with first:
        optimised("dce,note")
    assert seen == ["mine", "kept_by_nothing"]


def test_a_child_has_a_copy_of_its_parents_options_and_counts():
    counter = imugi.Statistic("test", "Things")
    with Context() as parent:
        option = imugi.Option("depth", 3)
        option.value = 4
        counter.add(2)
    with Context(parent):
        assert (option.value, counter.value) == (4, 2)
        option.value = 5
        counter.add()
    with parent:
        assert (option.value, counter.value) == (4, 2)
    assert (option.value, counter.value) == (3, 0)


def test_a_plugin_and_the_file_beside_it_load_for_one_call_each_time(tmp_path):
    (tmp_path / "beside_the_plugin.py").write_text(
        "from imugi.backend import CUSTOM_0, R, instruction\n"
        'instruction("mix rd, rs1, rs2", R(CUSTOM_0, 0, 1), does="smax(rs1, rs2)")\n'
    )
    (tmp_path / "plugin.py").write_text("import beside_the_plugin\n")
    module = imugi.parse(SOURCE)
    for _ in range(2):
        assert b"mix" in imugi.compile_module(module, f"-load={tmp_path / 'plugin.py'}")
        assert b"mix" not in imugi.compile_module(module)


def test_each_plugin_gets_its_own_file_of_one_name(tmp_path, capsys):
    module = imugi.parse(SOURCE)
    for name in "aba":
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "common_name.py").write_text(f"print({name!r})\n")
        (tmp_path / name / "plugin.py").write_text("import common_name\n")
        imugi.compile_module(module, f"-load={tmp_path / name / 'plugin.py'}")
    assert capsys.readouterr().out.split() == ["a", "b", "a"]


def test_a_dropped_module_is_freed():
    def is_alive():
        gc.collect()
        functions = [each for each in gc.get_objects() if type(each) is Function]
        return any(each.name == "freed_when_dropped" for each in functions)

    module = imugi.parse(SOURCE.replace("kept_by_nothing", "freed_when_dropped"))
    imugi.run_passes(module)
    imugi.to_bitcode(module)
    imugi.compile_module(module, "-filetype=obj")
    assert is_alive()
    del module
    assert not is_alive()
