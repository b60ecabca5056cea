"""Fixtures that any test may use."""

import os
import subprocess
import sys
import sysconfig

import pytest

from imugi.support.context import Context, current_context

# These are meant for whatever runs the tests, and would change what the tests' own commands do.
_NOT_INHERITED = """
    MAKEFLAGS MAKELEVEL CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CCACHE_DISABLE DEBUGINFOD_URLS
    FORCE_COLOR IMUGI_TOOLCHAIN PYTHONWARNINGS
"""


def pytest_configure():
    for name in _NOT_INHERITED.split():
        os.environ.pop(name, None)
    # So that a run can be repeated. The tests of determinism choose other seeds.
    os.environ.setdefault("PYTHONHASHSEED", "0")


@pytest.fixture(autouse=True)
def _apart_from_other_tests():
    """A plug-in or a flag of one test must not reach whichever test its process runs next."""
    folders = sys.path.copy()
    with Context(current_context()):
        yield
    sys.path[:] = folders


def _parse(text):
    from imugi.formats.text.reader import read_text

    return read_text(text.encode(), "<test>")


def _optimise(text, passes):
    from imugi.driver.manager import run_pipeline
    from imugi.driver.observers import Verifier
    from imugi.formats.text.printer import print_module

    module = _parse(text)
    run_pipeline(module, passes, observers=[Verifier()])
    return print_module(module)


def _imugi(*arguments, input="", **options):
    command = [sys.executable, "-m", "imugi", *map(str, arguments)]
    is_text = isinstance(input, str)
    return subprocess.run(
        command, input=input, capture_output=True, text=is_text, timeout=600, **options
    )


@pytest.fixture(scope="session")
def parse():
    """`parse(text)` is the verified module."""
    return _parse


@pytest.fixture(scope="session")
def optimise():
    """`optimise(text, "sroa,dce")` is the resulting text, verified after each pass."""
    return _optimise


@pytest.fixture(scope="session")
def imugi():
    """`imugi("opt", "-S", input=text)` is the finished process. Bytes in give bytes out."""
    return _imugi


@pytest.fixture
def scripts_on_path(monkeypatch):
    """Makes `imugi`, `lit` and the like mean those of the Python that runs the tests."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
