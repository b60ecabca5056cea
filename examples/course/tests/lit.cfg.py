"""Runs each file here by its `RUN:` lines: `lit examples/course/tests`."""

import os
import sys
import tempfile

import lit.formats

settings = globals()["config"]  # lit supplies it.
settings.name = "course"
settings.test_format = lit.formats.ShTest()
settings.suffixes = [".ll", ".ks"]
settings.excludes = ["Inputs"]
settings.substitutions.append(("%python", sys.executable))
settings.test_source_root = os.path.dirname(__file__)
settings.test_exec_root = os.environ.get("LIT_OUTPUT") or tempfile.mkdtemp(prefix="lit-")
