"""Compiles the package with mypyc where there is a C compiler. Without one it stays pure Python.

Editable installs, and any install with IMUGI_COMPILE=0, are interpreted. IMUGI_COMPILE=1 makes a
missing compiler an error.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

PACKAGE = Path("src/imugi")
# These gain nothing from being compiled, hand their own source to Z3, or keep docstrings.
INTERPRETED = [
    *["__init__.py", "__main__.py", "api", "prove", "simulate", "explain", "toolchain"],
    *["hardware", "cli/hardware.py", "discover", "cli/discover.py"],
    *["cli/prove.py", "cli/cc.py", "cli/cxx.py", "cli/run.py", "cli/explain.py"],
    *["backend.py", "riscv.py", "support/docstrings.py"],
    "support/errors.py",  # Users catch these, and compiled classes have no docstrings.
    *["cli/building.py", "cli/reduce.py", "cli/refine.py", "cli/objdump.py"],
    *["isa/standard/v", "assembler/vectors.py"],  # Compiled, their strings would slow each start.
    "matcher/diagram_words.py",  # Its `==` gives a diagram.
]
PARTS = 24
CHOICE = os.environ.get("IMUGI_COMPILE", "")


def compiled_sources():
    return [
        str(path)
        for path in sorted(PACKAGE.rglob("*.py"))
        if not any(path.is_relative_to(PACKAGE / part) for part in INTERPRETED)
        and (path.name != "__init__.py" or "import " in path.read_text(encoding="utf-8"))
    ]


def joined(sources):
    """Fewer and larger C files, since each module's own would parse the same huge header."""
    modules = [Path(each) for each in sources if "__native_imugi___" in each]
    parts = [modules[0].with_name(f"part{number}.c") for number in range(PARTS)]
    for number, part in enumerate(parts):
        part.write_text("".join(f'#include "{each.name}"\n' for each in modules[number::PARTS]))
    return [*map(str, parts), *[each for each in sources if Path(each) not in modules]]


class OptionalMypyc(build_ext):
    """Runs mypyc only once it is known that its output can be compiled."""

    def finalize_options(self):
        super().finalize_options()
        self.extensions = []  # Drops the placeholder.

    def run(self):
        if self.editable_mode or self.inplace:
            return
        if not has_c_compiler():
            if CHOICE == "1":
                sys.exit("IMUGI_COMPILE=1 needs a C compiler and Python's headers")
            print("no C compiler or Python headers: Imugi stays interpreted", file=sys.stderr)
            return
        from mypyc.build import mypycify

        # Only the interpreted modules import the optional libraries.
        options = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
        self.distribution.ext_modules = extensions = mypycify(
            [*options, *compiled_sources()],
            opt_level="1",  # As fast as -O3 on this code, and much quicker to build.
            debug_level="0",
            multi_file=True,
            group_name="imugi_native",
            target_dir=os.path.join(self.build_temp, "mypyc"),
        )
        library = max(extensions, key=lambda extension: len(extension.sources))
        library.sources = joined(library.sources)
        command = ParallelBuild(self.distribution)
        command.build_lib = self.build_lib
        command.build_temp = self.build_temp
        command.parallel = os.cpu_count()
        command.ensure_finalized()
        try:
            command.run()
        except CCompilerError as error:
            sys.exit(f"{error}\nTo install Imugi without compiling it, set IMUGI_COMPILE=0.")


class ParallelBuild(build_ext):
    """Compiles the many C files of the one shared library side by side."""

    def build_extensions(self):
        compile_serially = self.compiler.compile

        def compile_in_parallel(sources, **options):
            with ThreadPoolExecutor(self.parallel) as pool:
                batches = pool.map(lambda source: compile_serially([source], **options), sources)
                return [each for batch in batches for each in batch]

        self.compiler.compile = compile_in_parallel
        super().build_extensions()


def has_c_compiler():
    from setuptools import Distribution

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        command = build_ext(Distribution({"ext_modules": [Extension("probe", [str(source)])]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except (BaseError, CCompilerError, OSError):
            return False
    return True


if CHOICE == "0" or sys.implementation.name != "cpython":
    setup()
else:
    # The placeholder marks the wheel as one for this platform.
    setup(ext_modules=[Extension("imugi_native", [])], cmdclass={"build_ext": OptionalMypyc})
