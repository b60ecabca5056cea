"""The launcher of a compiled install, which starts `opt` and `llc` without Python's `site`."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import mypy_extensions
import pytest

import imugi

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the launcher is a program for sh")
LAUNCHER = Path(__file__).parent.parent.parent / "native" / "imugi"
PLUGIN = "import os, sys; print('seen', sys.prefix, os.environ['WORD'], os.__spec__.name, exit)"


@pytest.fixture
def packages(tmp_path):
    """The site-packages of a virtual environment `env` that has Imugi."""
    venv.create(tmp_path / "env", symlinks=True)
    folder = Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path / "env"}))
    home = Path(imugi.__file__).parent
    for each in [home, Path(mypy_extensions.__file__), *home.parent.glob("imugi_native*")]:
        (folder / each.name).symlink_to(each)
    shutil.copy(LAUNCHER, tmp_path / "env/bin/imugi")
    (tmp_path / "env/bin/imugi").chmod(0o755)
    (tmp_path / "in.ll").write_text("define i32 @f() {\n  ret i32 7\n}\n")
    return folder


def optimise(folder, *flags, command="env/bin/imugi"):
    """What the run prints."""
    done = subprocess.run(
        [command, "opt", "-S", "in.ll", "-o", "out.ll", *flags],
        cwd=folder, env={"WORD": "word"}, capture_output=True, text=True,
    )  # fmt: skip
    assert (done.returncode, done.stderr) == (0, "")
    assert "ret i32 7" in (folder / "out.ll").read_text()
    return done.stdout


def install_plugin(folder):
    (folder / "extra-1.dist-info").mkdir(parents=True)
    (folder / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (folder / "extra-1.dist-info/entry_points.txt").write_text("[imugi.plugins]\nextra = extra\n")
    (folder / "extra.py").write_text(PLUGIN)


def test_only_a_plugin_gets_the_whole_start(tmp_path, packages):
    (packages / "distutils-precedence.pth").write_text("import sys; print('site ran')\n")
    (tmp_path / "plugin.py").write_text(PLUGIN)
    assert optimise(tmp_path) == ""
    printed = optimise(tmp_path, "-load=plugin.py")
    assert "site ran" in printed and f"seen {tmp_path / 'env'} word os" in printed


@pytest.mark.parametrize("line", ["{}", "import sys; sys.path.append('{}')"])
def test_a_plugin_is_found_through_a_pth_file(tmp_path, packages, line):
    install_plugin(tmp_path / "elsewhere")
    (packages / "more.pth").write_text(line.format(tmp_path / "elsewhere") + "\n")
    assert f"seen {tmp_path / 'env'} word os" in optimise(tmp_path)


def test_an_editable_install_starts(tmp_path, packages):
    for each in packages.glob("imugi*"):  # A compiled library looks for the package beside it.
        each.unlink()
    (packages / "imugi.pth").write_text(f"{Path(imugi.__file__).parent.parent}\n")
    assert optimise(tmp_path) == ""


def test_it_starts_through_a_link_to_its_folder(tmp_path, packages):
    (tmp_path / "tools").symlink_to(tmp_path / "env/bin")
    assert optimise(tmp_path, command="tools/imugi") == ""


def test_it_starts_through_such_a_link_with_a_slash_at_its_end(tmp_path, packages):
    (tmp_path / "tools").symlink_to(tmp_path / "env/bin")
    assert optimise(tmp_path, command="tools//imugi") == ""


def test_a_plugin_may_start_a_fresh_python(tmp_path, packages):
    (tmp_path / "plugin.py").write_text(
        "from concurrent.futures import ProcessPoolExecutor\n"
        "from multiprocessing import get_context\n"
        "with ProcessPoolExecutor(1, get_context('spawn')) as pool:\n"
        "    print(pool.submit(abs, -7).result())\n"
    )
    assert optimise(tmp_path, "-load=plugin.py") == "7\n"
