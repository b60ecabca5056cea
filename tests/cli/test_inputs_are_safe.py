"""No command writes over a file that it reads, and no mistake of a plug-in passes for success."""

import pytest

IR = 'target triple = "riscv64"\ndefine void @f() {\n  ret void\n}\n'


@pytest.mark.parametrize(
    "arguments",
    [
        "opt -S a.ll -o a.ll",
        "llc a.ll -o ./a.ll",
        "llc a.ll -o link.ll",
        "llc -load=p.py a.ll -o p.py",
        "cc -S -emit-llvm a.ll",
        "cc a.ll -o a.ll",
        "cc -load=p.py -c a.ll -o p.py",
        "cc a.ll -Wl,-T,p.py -o p.py",
        "explain a.ll -o a.ll",
        "reduce a.ll -o a.ll -- false",
    ],
)
def test_an_output_never_replaces_an_input(imugi, tmp_path, arguments):
    (tmp_path / "a.ll").write_text(IR)
    (tmp_path / "p.py").write_text("# Mine.")
    (tmp_path / "link.ll").symlink_to("a.ll")
    done = imugi(*arguments.split(), cwd=tmp_path)
    assert done.returncode == 1 and "would replace this input" in done.stderr
    assert ((tmp_path / "a.ll").read_text(), (tmp_path / "p.py").read_text()) == (IR, "# Mine.")


@pytest.mark.parametrize(
    "plugin",
    [
        "import sys\nsys.exit(0)\n",
        "import imugi\n@imugi.function_pass('p')\ndef p(function):\n    raise SystemExit\n",
        "import imugi\n@imugi.module_pass('p')\ndef p(module):\n    raise GeneratorExit\n",
    ],
)
def test_a_plug_in_that_exits_has_failed(imugi, tmp_path, plugin):
    (tmp_path / "a.ll").write_text(IR)
    (tmp_path / "p.py").write_text(plugin)
    done = imugi("opt", "-load=p.py", "-passes=p", "-S", "a.ll", cwd=tmp_path)
    assert done.returncode == 1 and "in the plug-in" in done.stderr
    assert 'p.py", line' in done.stderr and "bug in Imugi" not in done.stderr
