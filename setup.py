"""Compiles the package with mypyc where there is a C compiler. Without one it stays pure Python.

Editable installs, and any install with IMUGI_COMPILE=0, are interpreted. IMUGI_COMPILE=1 makes a
missing compiler an error.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import BaseError, CCompilerError

PACKAGE = Path("src/imugi")
# These gain nothing from being compiled, hand their own source to Z3, or keep docstrings.
INTERPRETED = [
    *["__init__.py", "__main__.py", "startup.py", "api", "prove", "simulate", "explain"],
    *["toolchain", "hardware", "cli/hardware.py", "discover", "cli/discover.py"],
    *["cli/prove.py", "cli/cc.py", "cli/cxx.py", "cli/run.py", "cli/explain.py"],
    *["backend.py", "riscv.py", "support/docstrings.py", "support/arguments.py"],
    "support/hints.py",
    "support/errors.py",  # Users catch these, and compiled classes have no docstrings.
    *["cli/building.py", "cli/reduce.py", "cli/refine.py", "cli/objdump.py"],
    *["isa/standard/v", "assembler/vectors.py"],  # Compiled, their strings would slow each start.
    "matcher/diagram_words.py",  # Its `==` gives a diagram.
]
PARTS = 24
NATIVE = Path("native")
MYPY_VERSION = "2.5.0"  # That folder and this file rely on the insides of its mypyc.
# What is in that folder is written for GCC or clang, 64-bit words and one thread at a time.
HAS_SHORTCUTS = (
    os.name == "posix" and sys.maxsize > 2**32 and not sysconfig.get_config_var("Py_GIL_DISABLED")
)
# These keep the code that runs on few pages, and make calls to Python direct.
GCC_FLAGS = ["-freorder-blocks-and-partition", "-freorder-functions", "-fno-plt"]
# How mypyc declares the names of a function's parameters.
KEYWORDS = re.compile(
    r"static const char \* const kwlist\[\] = {(.*)};\n"
    r'    static CPyArg_Parser parser = {(".*"), kwlist, 0};'
)
CHOICE = os.environ.get("IMUGI_COMPILE", "")


def compiled_sources():
    return [
        str(path)
        for path in sorted(PACKAGE.rglob("*.py"))
        if not any(path.is_relative_to(PACKAGE / part) for part in INTERPRETED)
    ]


def joined(sources):
    """Fewer and larger C files, since each module's own would parse the same huge header."""
    modules = [Path(each) for each in sources if Path(each).name.startswith("__native_imugi_")]
    parts = [modules[0].with_name(f"part{number}.c") for number in range(PARTS)]
    size = -(-len(modules) // PARTS)  # Neighbours are imported together, and so share pages.
    for number, part in enumerate(parts):
        lines = ['#include "shortcuts.h"'] if HAS_SHORTCUTS else []
        for each in modules[number * size : (number + 1) * size]:
            text = each.read_text(encoding="utf-8")
            lines += [*literal_lines(each.stem, text), KEYWORDS.sub(filled_when_called, text)]
        part.write_text("\n".join([*lines, ""]), encoding="utf-8")
    ours = sorted(NATIVE.glob("*.c")) if HAS_SHORTCUTS else []
    return [*map(str, parts + ours), *[each for each in sources if Path(each) not in modules]]


def filled_when_called(match):
    """Static pointers must be adjusted at each start, and few functions are called from Python."""
    names = match[1].split(", ")
    stores = "".join(f"kwlist[{index}] = {name}; " for index, name in enumerate(names))
    return (
        f"static const char *kwlist[{len(names)}];\n    static CPyArg_Parser parser;\n"
        f"    if (!parser.format) {{ {stores}parser.keywords = kwlist; "
        f"parser.format = {match[2]}; }}"
    )


def literal_lines(name, text):
    """The C that tells native/loading.c which of the library's literals a module uses."""
    if table := re.search(r"^PyObject \*CPyStatics\[(\d+)\];", text, re.M):
        return [f"const size_t LITERAL_COUNT = {table[1]};"]
    numbers = sorted({int(each) for each in re.findall(r"CPyStatics\[(\d+)\]", text)} - {0})
    listed = ", ".join(map(str, [*numbers, 0]))
    return [
        f"static const int literals{name}[] = {{{listed}}};",
        "#undef MODULE_LITERALS",
        f"#define MODULE_LITERALS literals{name}",
    ]


def shorten_shim(shim):
    """Each module has a file that leads to the library. Without Python.h it is quick to build."""
    name = shim.name.removesuffix(".__init__")
    capsule = f"imugi_native__mypyc.init_{name.replace('.', '___')}"
    Path(shim.sources[0]).write_text(
        "void *PyCapsule_Import(const char *, int);\n"
        f'__attribute__((visibility("default"))) void *PyInit_{name.split(".")[-1]}(void) {{\n'
        f'    void *(*initialise)(void) = PyCapsule_Import("{capsule}", 0);\n'
        "    return initialise ? initialise() : 0;\n"
        "}\n"
    )


def write_rule_summaries(folder):
    """From the source that has just been compiled: see rewrite/index.py."""
    program = (
        "import sys, imugi.passes.scalar.instcombine.rules, imugi.rewrite.index as index;"
        "open(f'{sys.argv[1]}/{index.SUMMARIES}', 'wb').write(index.summarise_built_in_rules())"
    )
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-B", "-c", program, folder.resolve()]
    environment = {name: text for name, text in os.environ.items() if name != "PYTHONSAFEPATH"}
    subprocess.run(command, cwd=PACKAGE.parent, env=environment, check=True)


class OptionalMypyc(build_ext):
    """Runs mypyc only once it is known that its output can be compiled."""

    def finalize_options(self):
        super().finalize_options()
        self.extensions = []  # Drops the placeholder.

    def run(self):
        if self.editable_mode or self.inplace:
            return
        if not can_compile([]):
            if CHOICE == "1":
                sys.exit("IMUGI_COMPILE=1 needs a C compiler and Python's headers")
            print("no C compiler or Python headers: Imugi stays interpreted", file=sys.stderr)
            return
        from mypy.version import __version__
        from mypyc.build import mypycify

        if __version__ != MYPY_VERSION:
            sys.exit(
                f"Compiling Imugi needs mypy {MYPY_VERSION}, and this is {__version__}.\n"
                "To install Imugi without compiling it, set IMUGI_COMPILE=0."
            )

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
        if HAS_SHORTCUTS:
            flags = GCC_FLAGS if can_compile(GCC_FLAGS) else []
            library.include_dirs = [*library.include_dirs, str(NATIVE)]
            library.extra_compile_args = [*library.extra_compile_args, "-Wno-error", *flags]
            for each in extensions:
                if each is not library:
                    shorten_shim(each)
        write_rule_summaries(Path(self.build_lib, "imugi", "rewrite"))
        command = ParallelBuild(self.distribution)
        command.build_lib = self.build_lib
        command.build_temp = self.build_temp
        command.parallel = os.cpu_count()
        command.ensure_finalized()
        try:
            command.run()
        except CCompilerError as error:
            sys.exit(f"{error}\nTo install Imugi without compiling it, set IMUGI_COMPILE=0.")


class FreshCopy(build_py):
    """An earlier build's files would be installed too, and a compiled one hides its source."""

    def run(self):
        if Path(self.build_lib).is_relative_to("build"):
            shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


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


def can_compile(flags):
    from setuptools import Distribution

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return 0; }\n")
        probe = Extension("probe", [str(source)], extra_compile_args=flags and ["-Werror", *flags])
        command = build_ext(Distribution({"ext_modules": [probe]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def commands(has_own_launcher):
    names = {"imugi-main" if has_own_launcher else "imugi": "main", "imugi-c++": "cxx"}
    names |= {f"imugi-{each}": each for each in ("opt", "llc", "cc")}
    scripts = [f"{name} = imugi.cli.main:{function}" for name, function in names.items()]
    return {
        "entry_points": {"console_scripts": scripts},
        "scripts": [str(NATIVE / "imugi")] if has_own_launcher else [],
    }


if CHOICE == "0" or sys.implementation.name != "cpython":
    setup(cmdclass={"build_py": FreshCopy}, **commands(False))
else:
    setup(
        ext_modules=[Extension("imugi_native", [])],  # It marks the wheel as for this platform.
        cmdclass={"build_py": FreshCopy, "build_ext": OptionalMypyc},
        **commands(os.name == "posix"),
    )
