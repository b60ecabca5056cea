"""Runs each `.ll` file here by its `RUN:` lines: `lit examples/tests`."""

import os
import tempfile

import lit.formats

settings = globals()["config"]  # lit supplies it.
settings.name = "examples"
settings.test_format = lit.formats.ShTest()
settings.suffixes = [".ll"]
settings.test_source_root = os.path.dirname(__file__)
settings.test_exec_root = os.environ.get("LIT_OUTPUT") or tempfile.mkdtemp(prefix="lit-")
