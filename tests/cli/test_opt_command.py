import os
import pty
import signal
import subprocess
import sys

import pytest

TWO = """
define i32 @f(i32 %x) {
  %dead = add i32 %x, 1
  ret i32 %x
}
define i32 @g(i32 %x) {
  %unused = mul i32 %x, 3
  ret i32 %x
}
"""
OPT = [sys.executable, "-m", "imugi", "opt"]


def test_bitcode_is_told_by_its_bytes(imugi, tmp_path):
    assert imugi("opt", "-dce", "-o", tmp_path / "a.ll", input=TWO).returncode == 0
    assert (tmp_path / "a.ll").read_bytes().startswith(b"BC")
    text = imugi("opt", "-S", tmp_path / "a.ll").stdout
    assert "@g" in text and "mul" not in text


def test_bitcode_goes_to_a_terminal_only_by_force():
    near, far = pty.openpty()
    options = {"input": TWO.encode(), "stdout": far, "stderr": subprocess.PIPE}
    assert b"use -S" in subprocess.run(OPT, **options).stderr
    assert subprocess.run([*OPT, "-f"], **options).stderr == b""
    assert os.read(near, 2) == b"BC"
    os.close(near)
    os.close(far)


def test_a_fault_in_any_body_leaves_the_output_whole(imugi, tmp_path):
    (tmp_path / "out").write_text("old")
    done = imugi("opt", "-o", tmp_path / "out", input=TWO.replace("mul", "mull"))
    assert done.returncode == 1 and done.stderr.startswith("<stdin>:7:13: error:")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*OPT, "-S"], input=TWO.encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_interrupt_is_quiet(imugi, tmp_path):
    plugin = tmp_path / "interrupt.py"
    plugin.write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = imugi(
        "opt", "-load", plugin, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_optnone_is_noted_once_and_can_be_stripped(imugi):
    text = TWO.replace("%x) {", "%x) noinline optnone {")
    done = imugi("opt", "-S", "-passes=dce,verify,dce", input=text)
    assert "%dead" in done.stdout
    assert done.stderr.count("note:") == 1 and "-strip-optnone" in done.stderr
    done = imugi("opt", "-S", "-passes=dce", "-strip-optnone", input=text)
    assert "%dead" not in done.stdout and done.stderr == ""


def test_dumps_are_filtered(imugi):
    flags = ["-print-before=dce", "-print-after-all", "-filter-print-funcs=g"]
    report = imugi("opt", "-dce", "-disable-output", *flags, input=TWO).stderr
    before, after = report.split("; *** IR Dump After dce on g ***")
    assert "%unused" in before and "%unused" not in after and "@f" not in report


def test_changes_are_shown_as_a_diff(imugi):
    report = imugi("opt", "-passes=dce,dce", "-S", "-print-changed=diff", input=TWO).stderr
    assert "\n-  %dead = add i32 %x, 1\n   ret i32 %x\n" in report
    assert report.count("omitted because no change") == 2


def test_bisect_limit_stops_later_runs(imugi):
    done = imugi("opt", "-dce", "-S", "-opt-bisect-limit=1", "-time-passes", input=TWO)
    assert "%dead" not in done.stdout and "%unused" in done.stdout
    assert "BISECT: NOT running pass (2) dce on g" in done.stderr
    assert " 1  dce\n" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["op"], "did you mean 'opt'"),
        (["opt", "-passes=mem2rag"], "did you mean 'mem2reg'"),
        (["opt", "-mem2rag"], "did you mean '-mem2reg'"),
        (["opt", "-print-after=dcee"], "did you mean 'dce'"),
        (["opt", "-pass-remarks=("], "regular expression"),
        (["opt", "-load", "libPass.so"], "Python files"),
    ],
)
def test_mistakes_exit_1(imugi, arguments, message):
    done = imugi(*arguments)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_graph_files_stay_in_their_folder(imugi, tmp_path):
    text = 'define void @"../a\\22<b>"() {\n ret void\n}\ndefine void @plain() {\n ret void\n}'
    assert imugi("opt", "-dot-cfg", "-S", input=text, cwd=tmp_path).returncode == 0
    odd, plain = sorted(tmp_path.iterdir())
    assert plain.name == ".plain.dot" and "ret void\\l" in plain.read_text()
    assert "'../a\\\"<b>'" in odd.read_text()


def test_start_up_imports_little():
    code = (
        "import sys; from imugi.cli.main import run_command; known = set(sys.modules);"
        "run_command(['opt', '-O2', '-S']); print(*set(sys.modules) - known, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code], input=TWO, text=True, capture_output=True)
    loaded = set(done.stderr.split())
    assert "imugi.formats.text.printer" in loaded
    assert not loaded & {"argparse", "dataclasses", "inspect", "pathlib", "pickle", "imugi.api"}
