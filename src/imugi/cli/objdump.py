"""`imugi objdump`: the code of an object or a program, with the instructions of plug-ins."""

from typing import Final

from imugi.cli.flags import CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.mc import MACHINE_FLAGS, chosen_target, disassembler_for
from imugi.cli.plugin_flags import load_plugins, set_plugin_options
from imugi.codegen.options import CodegenOptions
from imugi.driver.files import read_bytes, write_output
from imugi.support.extras import require_extra
from imugi.support.names import to_bytes

FLAGS: Final = [
    CommandFlag("d disassemble", "Disassemble the sections that hold code (the default)"),
    CommandFlag("r reloc dr", "Show the relocations among the instructions"),
    CommandFlag("disassemble-symbols", "Only these functions", "NAMES"),
    CommandFlag("no-show-raw-insn", "Leave out each instruction's bits"),
    *MACHINE_FLAGS,
]


def main(arguments: list[str]) -> int:
    flags = load_plugins(arguments, FLAGS)
    parsed = parse_flags(arguments, flags)
    if answer_help("objdump", parsed, flags):
        return 0
    set_plugin_options(parsed)
    require_extra("run", ["elftools"], "objdump needs pyelftools")
    from imugi.toolchain.listing import ObjectListing

    for path in parsed.inputs or ["-"]:
        listing = ObjectListing(read_bytes(path), path)
        listing.shows_bits = not parsed.on("no-show-raw-insn")
        listing.shows_relocations = parsed.on("r")
        options = CodegenOptions()
        options.triple = f"riscv{listing.width}"
        options.features = listing.features
        disassembler = disassembler_for(parsed, chosen_target(parsed, options))
        write_output("-", to_bytes(listing.text(disassembler, parsed.words("disassemble-symbols"))))
    return 0
