import os
import pkgutil
import textwrap

import pytest

import imugi

LOOPS = """
define i32 @f(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %v = zext i1 %c to i32
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  ret i32 %v
}
"""
GREETER = """
from imugi import *
loud = Option("loud", False, "Shout")
times = Option("times", 1)

@function_pass("greet")
def greet(function):
    "Say hello"
    print(("HELLO" if loud.value else "hello") * times.value, function.name)
    return False  # LLVM's habit of saying whether anything changed does no harm.
"""


@pytest.fixture
def with_plugin(imugi, tmp_path):
    def run(source, *flags, input=LOOPS):
        (tmp_path / "plugin.py").write_text("from imugi import *\n" + textwrap.dedent(source))
        return imugi("opt", "-load=plugin.py", "-disable-output", *flags, input=input, cwd=tmp_path)

    return run


def test_options_are_typed_and_listed(with_plugin):
    assert with_plugin(GREETER, "-greet", "-times", "2", "--loud").stdout == "HELLOHELLO f\n"
    assert "-times needs a whole number" in with_plugin(GREETER, "-times=x").stderr
    listed = with_plugin(GREETER, "--help").stdout
    assert "Shout (default: False)" in listed and "Say hello" in listed
    listed = with_plugin(GREETER, "-print-passes").stdout
    assert "Say hello" in listed and "mem2reg" in listed


def test_an_installed_package_is_found(imugi, tmp_path, monkeypatch):
    (tmp_path / "greeter.py").write_text(GREETER)
    info = tmp_path / "greeter-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: greeter\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[imugi.plugins]\ngreeter = greeter\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    flags = ["opt", "-passes=greet", "-disable-output"]
    assert imugi(*flags, input=LOOPS).stdout == "hello f\n"
    assert "unknown pass" in imugi(*flags, "-disable-installed-plugins").stderr


def test_a_hooked_pass_respects_optnone_and_a_named_one_does_not(with_plugin):
    source = GREETER + "add_to_pipeline('greet', at='last')"
    text = LOOPS + "define void @slow() noinline optnone {\n ret void\n}"
    assert with_plugin(source, "-O2", input=text).stdout == "hello f\n"
    assert with_plugin(source, "-greet", input=text).stdout == "hello f\nhello slow\n"


def test_loop_passes_go_innermost_first_and_see_fresh_loops(with_plugin):
    source = """
        @loop_pass("split", parameters=True)
        def split(loop, words):
            print(loop.header.name, len(loop.blocks), *words)
            split_block(loop.header.terminator)
    """
    assert with_plugin(source, "-passes=loop(split<a;b>)").stdout == "inner 1 a b\nouter 4 a b\n"


def test_an_exception_shows_only_the_users_frames(with_plugin):
    source = """
        @function_pass("careless")
        def careless(function):
            function.blocks[2].instructions[0].erase()
    """
    done = with_plugin(source, "-careless")
    lines = done.stderr.splitlines()
    assert done.returncode == 1 and lines[1] == '  File "plugin.py", line 5, in careless'
    assert "still used by" in lines[-2]
    assert lines[-1] == "imugi: error: EditError in the plug-in pass 'careless' on @f"


@pytest.mark.parametrize(
    "source",
    [
        "def broken(:",
        "rule('x +', 'x')",
        "@function_pass\ndef nameless(function): pass",
        "add_to_pipeline('dce', at='nowhere')",
        "Option('ratio', None)",
    ],
)
def test_a_mistake_while_loading_names_its_line(with_plugin, source):
    done = with_plugin(source)
    assert done.returncode == 1 and '  File "plugin.py", line 2' in done.stderr


def test_a_rule_joins_instcombine(with_plugin):
    text = "define i8 @f(i8 %x) {\n %y = udiv i8 %x, 7\n ret i8 %y\n}"
    flags = ["-instcombine", "-print-after-all"]
    assert "ret i8 42" in with_plugin("rule('udiv(x, 7)', '42')", *flags, input=text).stderr


def test_invalid_output_is_blamed_on_the_pass(with_plugin):
    source = """
        @function_pass("careless")
        def careless(function):
            function.blocks[-1].terminator.erase()
    """
    done = with_plugin(source, "-careless")
    assert done.returncode == 1 and "the pass 'careless' left @f invalid" in done.stderr


def test_a_bug_of_ours_exits_70_and_names_the_pass(with_plugin):
    source = """
        from imugi.driver.catalogue import find_pass
        find_pass("dce").run = int  # It fails with no frame of the plug-in on the stack.
    """
    done = with_plugin(source, "-dce")
    assert done.returncode == 70 and "in the pass 'dce' on @f" in done.stderr


def test_commentary_remarks_and_unclosed_files(with_plugin, tmp_path):
    source = """
        trace = channel("chatty")
        log = open("log", "w")

        @module_pass("chatty")
        def chatty(module):
            log.write("kept")
            if trace.on:
                trace.say("traced")
            remark("chatty", module.functions[0].entry.instructions[0], "noticed")
    """
    assert with_plugin(source, "-chatty", "-debug-only=x", "-pass-remarks=x").stderr == ""
    report = with_plugin(source, "-chatty", "-debug-only=chatty", "-pass-remarks=^ch").stderr
    assert report == "traced\nremark: @f: noticed [chatty]\n"
    assert (tmp_path / "log").read_text() == "kept"


def test_facts_about_the_whole_module_do_not_outlast_a_plug_in(with_plugin):
    text = """
        @hidden = internal global i32 0
        declare void @escape(ptr)
        define i32 @f(ptr %p) {
          store i32 1, ptr @hidden
          store i32 2, ptr %p
          %value = load i32, ptr @hidden
          ret i32 %value
        }
    """
    source = """
        @function_pass("leak")
        def leak(function):
            module = function.module
            Builder.at_start(function.entry).call(module.get_function("escape"), module.variables)
    """
    assert (
        "ret i32 1"
        in with_plugin(source, "-p=globals-aa,gvn", "-print-after=gvn", input=text).stderr
    )
    assert (
        "ret i32 %"
        in with_plugin(source, "-p=globals-aa,leak,gvn", "-print-after=gvn", input=text).stderr
    )


def test_no_folder_of_the_package_hides_a_name_of_the_api():
    folders = {each.name for each in pkgutil.iter_modules(imugi.__path__)}
    assert "matcher" in folders and not folders & set(imugi.__all__)
