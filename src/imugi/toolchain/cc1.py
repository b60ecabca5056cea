"""Decides what becomes of each flag, from the command that clang's driver gives its compiler.

Imugi takes over from clang at the IR. Most flags have done their work by then, or are written in
the IR as attributes. But some never get there: clang hands `-ffunction-sections` straight to its
own back end, so a compiler that read only the IR would drop it without a word.

The user's command line is the wrong place to look for those. A flag has several spellings, may be
undone by a later one, and can come from `-Wa,`, `-Xclang` or a configuration file. The driver
settles all that, and runs `clang -cc1` with one spelling of what is left. For example,

    clang -fdata-sections -fno-data-sections -mtls-dialect=desc -Wa,-Iblobs

becomes `clang -cc1 -enable-tlsdesc -I blobs ...`. So that line is what is judged. Each of its flags
is in `_SWITCHES` or `configure`, which carry it out; or in the lists of `cc1_flags.py`; or else it
is refused. A flag that a later clang adds is thus refused too, and never lost.
"""

from __future__ import annotations

import re

from imugi.codegen.options import CodegenOptions
from imugi.toolchain.cc1_flags import (
    ACCEPTED,
    ACCEPTED_FAMILIES,
    ACCEPTED_LLVM_OPTIONS,
    FRONT_END_SANITIZERS,
)

# The field of `CodegenOptions` that each sets, and to what.
_SWITCHES = {
    "-ffunction-sections": ("function_sections", True),
    "-fdata-sections": ("data_sections", True),
    "-fno-unique-section-names": ("unique_section_names", False),
    "-fno-zero-initialized-in-bss": ("zeros_in_bss", False),
    "-fno-use-init-array": ("uses_init_array", False),
    "-femulated-tls": ("emulated_tls", True),
    "-fno-emulated-tls": ("emulated_tls", False),
    "-fforce-dwarf-frame": ("has_debug_frame", True),
    "-faddrsig": ("lists_significant_addresses", True),
    "-fstack-size-section": ("stack_size_section", True),
}
_CARRIED_OUT = {*_SWITCHES, "-ftrap-function", "-stack-usage-file", "-falign-loops"}
_VECTOR_BOUNDS = ("-riscv-v-vector-bits-min", "-riscv-v-vector-bits-max")  # After `-mllvm`.
# The values with which these flags ask for nothing but what Imugi does anyway.
_USUAL_VALUES = {"-exception-model": ["dwarf"]}
# Flags whose value is the next word, where it is wanted or may begin with a dash.
_PAIRS = frozenset(
    """
    -I -D -U -MT -mllvm -target-feature -target-abi -target-cpu -mrelocation-model -main-file-name
    -stack-usage-file -split-dwarf-file -split-dwarf-output -opt-record-file -dependency-file
    -dumpdir -dwarf-debug-flags -record-command-line
    """.split()
)
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|([^ \n]+)', re.S)
_BACK_END_WARNINGS = ("unselected-instructions", "frame-larger-than", "attribute-warning")


def words_of_plan(log: str) -> list[str]:
    """Clang puts a backslash before `$` too, which `shlex` would leave there."""
    return [plain or re.sub(r"\\(.)", r"\1", quoted) for quoted, plain in _WORD.findall(log)]


class Cc1Line:
    def __init__(self, log: str) -> None:
        """`log` is what `clang -###` prints, or what it writes to `CC_PRINT_OPTIONS_FILE`."""
        words = words_of_plan(log)
        self.commands = words.count("-cc1") + words.count("-cc1as")
        self.flags: list[tuple[str, str]] = []  # Each name and value.
        rest = words[: words.index("-cc1") : -1] if "-cc1" in words else []
        while rest:
            word = rest.pop()
            if word in _PAIRS and rest:
                self.flags.append((word, rest.pop()))
            elif word.startswith("-I"):
                self.flags.append(("-I", word[2:]))
            elif word.startswith("-") and word != "-":
                name, _, value = word.partition("=")
                self.flags.append((name, value))

    @staticmethod
    def of_plain_flags(flags: list[str]) -> Cc1Line:
        """For flags that the driver is known to pass on as they are."""
        quoted = [re.sub(r'["\\]', r"\\\g<0>", flag) for flag in flags]
        return Cc1Line(" ".join(["-cc1", *[f'"{flag}"' for flag in quoted]]))

    def values(self, name: str) -> list[str]:
        return [value for flag, value in self.flags if flag == name]

    def last(self, name: str) -> str:
        return next(reversed(self.values(name)), "")

    def unsupported(self) -> list[str]:
        """The flags that are neither carried out nor known to be harmless."""
        found: list[str] = []
        for name, value in self.flags:
            if name == "-fsanitize":
                kinds = [kind for kind in value.split(",") if kind not in FRONT_END_SANITIZERS]
                found += [f"{name}={kind}" for kind in kinds]
            elif name == "-mllvm":
                option = value.partition("=")[0]
                is_known = option in ACCEPTED_LLVM_OPTIONS or option in _VECTOR_BOUNDS
                found += [] if is_known else [f"{name} {value}"]
            elif not _is_accepted(name) and value not in _USUAL_VALUES.get(name, ()):
                is_telling = value and name not in _PAIRS and "/" not in value
                found.append(f"{name}={value}" if is_telling else name)
        return found

    def configure(self, options: CodegenOptions, stack_usage_file: str) -> None:
        """Passes on what clang would have told its own back end."""
        for name, _ in self.flags:
            if name in _SWITCHES:
                setattr(options, *_SWITCHES[name])
        options.outlines = "-enable-machine-outliner=never" not in self.values("-mllvm")
        for name, _, value in [each.partition("=") for each in self.values("-mllvm")]:
            if name in _VECTOR_BOUNDS:
                options.bound_vectors(name[1:], value)
        options.trap_function = self.last("-ftrap-function")
        options.loop_alignment = int(self.last("-falign-loops") or 0)
        options.include_folders = self.values("-I")
        options.stack_usage_file = stack_usage_file if self.values("-stack-usage-file") else ""
        levels = {name: self._level_of(name) for name in _BACK_END_WARNINGS}
        options.warning_levels = {name: level for name, level in levels.items() if level}

    def configure_for_ir(self, options: CodegenOptions) -> None:
        """What the front end would have written in the IR, had the source not been IR already."""
        from imugi.cores.extensions import VERSIONS, feature_name

        features = self.values("-target-feature")
        options.features += [each for each in features if feature_name(each) not in VERSIONS]
        options.code_model = self.last("-mcmodel")
        if self.values("-mvscale-min"):
            from imugi.ir.vector_limits import BLOCK_BITS

            options.least_vector_bits = BLOCK_BITS * int(self.last("-mvscale-min"))
            options.greatest_vector_bits = BLOCK_BITS * int(self.last("-mvscale-max") or 0)

    def level_of_pragmas(self) -> str:
        """Plain `-Werror` would stop builds for the loops that LLVM transforms and Imugi cannot."""
        return self._level_of("pass-failed", heeds_werror=False) or "warning"

    def _level_of(self, warning: str, heeds_werror: bool = True) -> str:
        """Of a warning that is on by default: "error", "ignored", or empty for a plain warning."""
        is_on, is_error, are_all_errors = True, None, False
        for name, value in self.flags:
            if name in ("-Werror", "-Wno-error") and not value:
                are_all_errors = heeds_werror and name == "-Werror"
            elif name in ("-Werror", "-Wno-error") and value.rstrip("=") == warning:
                is_error = name == "-Werror"
                is_on = is_on or is_error
            elif name in (f"-W{warning}", f"-Wno-{warning}", "-Wno-everything"):
                is_on = name == f"-W{warning}"
        if not is_on or self.values("-w"):
            return "ignored"
        return "error" if (are_all_errors if is_error is None else is_error) else ""


def _is_accepted(name: str) -> bool:
    if name in _CARRIED_OUT:
        return True
    if name.startswith("-fsanitize-coverage"):
        return False
    positive = name.replace("-fno-", "-f", 1)
    return positive in ACCEPTED or positive.startswith(ACCEPTED_FAMILIES)
