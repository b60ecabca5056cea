"""What `-flto` adds to an object: its optimised IR, and how to generate code from that.

The section holds a line of JSON, and then bitcode.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from imugi.analysis.library import is_runtime_routine
from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.formats.bitcode.writer import write_bitcode
from imugi.ir.constants import InlineAsm
from imugi.ir.module import Module
from imugi.linker.flags import MODULE_FLAGS, spell_flag
from imugi.toolchain.lto.objects import ElfImage

SECTION = ".imugi.lto"
_VERSION = 1
# Where units differ in these, they can still be joined. Their functions say what matters.
_FREE_OPTIONS = "level stack_usage_file include_folders warning_levels reports_instructions".split()
_FREE_FLAGS = re.compile("Dwarf Version|Debug Info Version|debug-info-.*|frame-pointer")
# The back end calls these, and the functions that these attributes name.
_LATE_ROUTINES = ("_Unwind_Resume", "__emutls_get_address")
_NAMING_ATTRIBUTES = [
    "trap-func-name",
    *[f"instrument-function-{at}{when}" for at in ("entry", "exit") for when in ("", "-inlined")],
]
# The passes take the heap's own state to be out of the program's sight, so it must stay there.
_HEAP = re.compile(r"(__wrap_)?_?([mc]alloc|realloc|aligned_alloc|free|strn?dup|sbrk)(_r)?")
_WORD = re.compile(r"[A-Za-z_.][\w.$]*")
# Assembly that defines a name may not be copied or dropped, nor meet another unit's.
_DEFINES = re.compile(
    r"(?<![\w.${])[A-Za-z_.][\w.]*\s*(:|=(?!=))"
    r"|\.(macro|set|equ|equiv|globl|global|weak|weakref|symver|l?comm|include|incbin)\b"
)


@dataclass
class LtoRecord:
    level: str
    options: dict[str, Any]  # The fields of `CodegenOptions`.
    target: list[str]  # The triple, the layout and the module flags.
    plugins: list[str]  # Digests of their files, and their options.
    named: list[str]  # Words that its code may use as symbols, unseen by the passes.
    locals: list[str]
    digest: str = ""  # Of the machine code that the IR stands for.
    version: int = _VERSION

    @property
    def kind(self) -> str:
        """Equal for units whose code is generated alike."""
        fixed = {name: value for name, value in self.options.items() if name not in _FREE_OPTIONS}
        return json.dumps([fixed, self.target, self.level == "Og"])

    def codegen_options(self) -> CodegenOptions:
        options = CodegenOptions()
        for name, value in self.options.items():
            setattr(options, name, value)
        return options


def compile_with_record(
    module: Module,
    options: CodegenOptions,
    jobs: int,
    level: str,
    plugins: list[str],
    is_linked: bool = False,
) -> bytes:
    """`is_linked` says that the same command goes on to the link."""
    record = _make_record(module, level, options, plugins)
    if record is None:
        return compile_module(module, options, jobs)
    bitcode = write_bitcode(module)  # Before the back end changes the module.
    declared = set(module.symbols)
    # The link replaces this code, so it is for the link to say what became of it.
    quiet = {"pass-failed": "ignored", "unselected-instructions": "ignored"}
    options.warning_levels = options.warning_levels | quiet
    options.reports_instructions = options.reports_instructions and not is_linked
    image = ElfImage(compile_module(module, options, jobs))
    record.named += sorted(image.needed - declared)  # What the back end calls by itself.
    record.digest = image.digest()
    return image.with_section(SECTION, json.dumps(asdict(record)).encode() + b"\n" + bitcode)


def _make_record(
    module: Module, level: str, options: CodegenOptions, plugins: list[str]
) -> LtoRecord | None:
    """None if the module may depend on its being an object of its own."""
    texts = [
        each.callee.text
        for function in module.definitions
        for each in function.instructions
        if each.is_call and isinstance(each.callee, InlineAsm)
    ]
    named = {word for text in texts for word in _WORD.findall(text)}
    locals = [each.name for each in module.globals if each.is_local and each.linkage != "private"]
    if any(map(is_runtime_routine, locals)):  # It would take the calls of the other units too.
        return None
    if any(_HEAP.fullmatch(each.name) and not each.is_local for each in module.definitions):
        return None
    if module.assembly.strip() or named.intersection(locals) or any(map(_DEFINES.search, texts)):
        return None
    attribute_sets = {function.attributes.function for function in module.definitions}
    hooks = [each.string(name) for each in attribute_sets for name in _NAMING_ATTRIBUTES]
    named.update(filter(None, [*hooks, options.trap_function, *_LATE_ROUTINES]))
    flags = [
        spell_flag(flag)
        for flag in module.named_metadata.get(MODULE_FLAGS, [])
        if not _FREE_FLAGS.fullmatch(spell_flag(flag.operands[1]))
    ]
    features = ",".join([each.string("target-features") or "" for each in attribute_sets])
    flags += {"-relax"}.intersection(features.split(","))  # That holds for a whole object.
    target = [module.triple, module.layout.text, *sorted(flags)]
    return LtoRecord(level, _fields_of(options), target, plugins, sorted(named), locals)


def read_record(image: ElfImage) -> tuple[LtoRecord, bytes] | None:
    """With the bitcode. None if the object has no IR, or none that is still true of it."""
    head, _, bitcode = image.section(SECTION).partition(b"\n")
    try:
        record = LtoRecord(**json.loads(head))
    except (ValueError, TypeError):
        return None
    is_ours = record.version == _VERSION and list(record.options) == list(
        _fields_of(CodegenOptions())
    )
    return (record, bitcode) if is_ours and record.digest == image.digest() else None


def _fields_of(options: CodegenOptions) -> dict[str, Any]:
    fields = {name: getattr(options, name) for name in dir(options) if not name.startswith("_")}
    return {name: value for name, value in fields.items() if not callable(value)}
