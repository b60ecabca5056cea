"""Assembly files that use a plug-in's instructions, which clang's assembler does not know."""

from __future__ import annotations

import re

from imugi.codegen.options import CodegenOptions
from imugi.isa.custom import custom_instructions
from imugi.support.errors import InputError
from imugi.support.names import from_bytes
from imugi.toolchain.cc1 import words_of_plan
from imugi.toolchain.front_end import FrontEnd
from imugi.toolchain.request import Request, Source

# What `clang -cc1as` may be given beside what is carried out here, and whether a value follows.
_HARMLESS = {
    **dict.fromkeys(["-filetype", "-main-file-name", "-dwarf-debug-producer", "-o"], True),
    **dict.fromkeys(["-dwarf-debug-flags", "-target-cpu", "-tune-cpu"], True),
    **dict.fromkeys(["-dwarf-version", "-object-file-name", "--compress-debug-sections"], False),
    **dict.fromkeys(["-massembler-no-warn", "-mrelax-all", "-fdebug-compilation-dir"], False),
}


def assembled_with_plugins(
    front_end: FrontEnd, source: Source, xlen: int, flags: list[str], request: Request
) -> bytes | None:
    """The object; or None, if clang can make it."""
    target = request.own_target
    mnemonics = [each.mnemonic for each in custom_instructions(xlen).declarations.values()]
    mnemonics += [each.mnemonic for each in target.own_instructions()] if target else []
    if not mnemonics:
        return None
    text = from_bytes(front_end.assembly_text(flags))
    wanted = "|".join([re.escape(each) for each in [*mnemonics, ".include"]])
    if front_end.can_run_again and not re.search(rf"(?<![\w.])({wanted})(?![\w.])", text, re.I):
        return None
    from imugi.driver.assembly import assemble_for, target_for

    options = CodegenOptions()
    options.triple = f"riscv{xlen}"
    if target is not None:
        options.march, options.features = target.name, target.features.copy()
    folders: list[str] = []
    settings: list[str] = []
    has_lines = False
    words = words_of_plan(front_end.assembler_command())[2:-1][::-1]
    while words:
        word = words.pop()
        name = word.partition("=")[0]
        if name in _HARMLESS or name == "-triple":
            del words[len(words) - _HARMLESS.get(name, True) :]
        elif name == "-target-feature":
            options.features.append(words.pop())
        elif name == "-target-abi":
            options.abi = words.pop()
        elif name == "-mrelocation-model":
            options.relocation_model = "pic" if words.pop() == "pic" else "static"
        elif name == "-I":
            folders.append(words.pop())
        elif name == "--defsym":
            settings.append(words.pop())
        elif name == "-debug-info-kind":
            has_lines = True
        elif name == "-mnoexecstack":
            text += '\n.section .note.GNU-stack, ""'
        elif name == "-mllvm" and words[-1] == "-riscv-add-build-attributes":
            words.pop()
        else:
            raise InputError(
                f"{word} is not supported in assembly that uses a plug-in's instructions",
                source.path,
            )
    return assemble_for(target_for(options), text, folders, source.path, settings, has_lines)
