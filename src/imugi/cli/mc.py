"""`imugi mc`: assembly to an object, or bytes to assembly."""

import os
import re
from typing import Final

from imugi.assembler.disassembler import Disassembler
from imugi.cli.flags import Arguments, CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.plugin_flags import PLUGIN_FLAGS, load_plugins, set_plugin_options
from imugi.codegen.options import CodegenOptions
from imugi.driver.assembly import assemble_for, instructions_of, target_for
from imugi.driver.files import protect_inputs, read_bytes, write_output
from imugi.isa.decoder import instruction_size
from imugi.machine.target import Target
from imugi.support.errors import InputError
from imugi.support.names import from_bytes, to_bytes

MACHINE_FLAGS: Final = [
    CommandFlag("mattr", "Turn extensions on or off, as in +m,-c or +rva23u64", "FEATURES"),
    CommandFlag("mcpu", "Use this processor's extensions", "CPU"),
    CommandFlag("M", "no-aliases shows each instruction under its own name", "OPTION", joined=True),
    *PLUGIN_FLAGS,
]
FLAGS: Final = [
    CommandFlag("o", "Write to this file; by default the input's name with .o", "FILE"),
    CommandFlag("triple mtriple", "riscv32 or riscv64 (the default)", "TRIPLE"),
    CommandFlag("arch march", "Use a plug-in's target", "TARGET"),
    CommandFlag("target-abi", "ilp32, ilp32e, ilp32f, ilp32d, lp64, lp64f or lp64d", "ABI"),
    CommandFlag("position-independent", "Let `la` go through the global offset table"),
    CommandFlag("I", "Look in this folder for .incbin and .include", "FOLDER", joined=True),
    CommandFlag("defsym", "Set a symbol before the first line", "NAME=VALUE"),
    CommandFlag("g", "Write debug info for the lines of the assembly"),
    CommandFlag("filetype", "", "TYPE"),
    CommandFlag("disassemble", "Read bytes such as 0x13 0x05, and print their instructions"),
    *MACHINE_FLAGS,
]


def main(arguments: list[str]) -> int:
    flags = load_plugins(arguments, FLAGS)
    parsed = parse_flags(arguments, flags)
    if answer_help("mc", parsed, flags):
        return 0
    set_plugin_options(parsed)
    parsed.choice("filetype", ["obj"], "obj")
    path = parsed.one_input()
    name = "<stdin>" if path == "-" else path
    options = CodegenOptions()
    options.triple = parsed.value("triple", "riscv64")
    options.march = parsed.value("arch")
    options.abi = parsed.value("target-abi")
    options.relocation_model = "pic" if parsed.on("position-independent") else "static"
    target = chosen_target(parsed, options)
    text = from_bytes(read_bytes(path))
    if parsed.on("disassemble"):
        output = to_bytes(_disassembled(text, name, disassembler_for(parsed, target)))
        destination = parsed.value("o", "-")
    else:
        settings = parsed.values("defsym")
        output = assemble_for(target, text, parsed.values("I"), name, settings, parsed.on("g"))
        destination = parsed.value("o", "-" if path == "-" else os.path.splitext(path)[0] + ".o")
    protect_inputs(destination, [path, *parsed.values("load-pass-plugin")])
    write_output(destination, output)
    return 0


def chosen_target(parsed: Arguments, options: CodegenOptions) -> Target:
    options.cpu = parsed.value("mcpu")
    options.features = options.features + parsed.words("mattr")
    return target_for(options)


def disassembler_for(parsed: Arguments, target: Target) -> Disassembler:
    isa = instructions_of(target, target.extensions)
    made = Disassembler(isa, target.registers.width, target.extensions)
    made.uses_aliases = not parsed.choice("M", ["no-aliases"], "")
    return made


def _disassembled(text: str, path: str, disassembler: Disassembler) -> str:
    data = bytearray()
    places: list[tuple[int, int]] = []  # Each byte's line and column.
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        for word in re.finditer(r"[^\s,\[\]]+", line.partition("#")[0]):
            places.append((number, word.start() + 1))
            try:
                data.append(int(word[0], 0))
            except ValueError:
                cause = f"'{word[0]}' is no byte, such as 0x13"
                raise InputError(cause, path, number, word.start() + 1) from None
    lines: list[str] = []
    at = 0
    while at < len(data):
        size = instruction_size(data[at])
        bits = int.from_bytes(data[at : at + size], "little")
        found = disassembler.text(bits) if at + size <= len(data) else ""
        if not found:
            cause = f"{bits:#0{2 + 2 * size}x} is no instruction of the enabled extensions"
            if at + size > len(data):
                cause = f"the input ends inside an instruction of {size} bytes"
            raise InputError(cause, path, places[at][0], places[at][1])
        lines.append(f"\t{found}\n")
        at += size
    return "".join(lines)
