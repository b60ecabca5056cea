"""`imugi hardware`: the Verilog of a plug-in's instructions, and what goes with it."""

from typing import Final

from imugi.cli.flags import CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.plugin_flags import load_plugins, set_plugin_options
from imugi.hardware.folder import size_lines, write_hardware
from imugi.hardware.header import why_no_macro
from imugi.hardware.interfaces import INTERFACES, UnitInterface
from imugi.hardware.meanings import XLEN
from imugi.hardware.synthesis import yosys_command
from imugi.isa.custom import custom_instructions
from imugi.isa.instructions import Declaration
from imugi.isa.standard import instruction_set
from imugi.support.errors import InputError
from imugi.support.extras import install_hint
from imugi.support.terminal import report

FLAGS: Final = [
    CommandFlag("o", "Write into this folder", "FOLDER"),
    CommandFlag("interface", "cfu, pcpi, both (the default), or none for no Verilog", "NAME"),
    CommandFlag("no-synthesis", "Estimate the area and the depth, and do not run Yosys"),
]
_LOADING: Final = [
    CommandFlag("load-pass-plugin", value="FILE"),
    CommandFlag("disable-installed-plugins"),
]


def main(arguments: list[str]) -> int:
    # The unit is of the named files alone, whatever plug-ins are installed.
    paths = parse_flags(arguments, FLAGS, partial=True).inputs
    loading = ["-disable-installed-plugins", *[f"-load-pass-plugin={each}" for each in paths]]
    flags = [each for each in load_plugins(loading, FLAGS + _LOADING) if each not in _LOADING]
    parsed = parse_flags(arguments, flags)
    if answer_help("hardware", parsed, flags):
        return 0
    set_plugin_options(parsed)
    if not paths or not parsed.value("o"):
        raise InputError("name a plug-in and a folder, as in: imugi hardware extension.py -o unit")
    choice = parsed.choice("interface", [*INTERFACES, "both", "none"], "both")
    interfaces = [each for name, each in INTERFACES.items() if choice in (name, "both")]
    declarations = _declarations(interfaces)
    measures = not parsed.on("no-synthesis")
    sizes = write_hardware(
        declarations, parsed.value("o"), interfaces, measures=measures, inputs=paths
    )
    for line in size_lines(sizes):
        print(line)
    for each in declarations:
        if why := why_no_macro(each):
            report(f"imugi: note: '{each.mnemonic}' has no macro in the header: {why}")
    if sizes and measures and not yosys_command():
        report(f"imugi: note: Yosys would measure the units. {install_hint('hardware')}")
    return 0


def _declarations(interfaces: list[UnitInterface]) -> list[Declaration]:
    found = dict(custom_instructions(XLEN).declarations)
    for name, each in custom_instructions(64).declarations.items():
        if name not in found and interfaces:
            file, _, line = each.origin.rpartition(":")
            message = f"'{each.mnemonic}' is only for RV64, and the cores with these units are RV32"
            raise InputError(
                message, file, int(line), 1, "-interface=none writes all but the Verilog."
            )
        found.setdefault(name, each)
    if interfaces:  # The core would keep an instruction whose bits are those of one of its own.
        instruction_set(XLEN, ["m"]).extend(custom_instructions(XLEN))
    if not found:
        report("imugi: note: the plug-in declares no instruction")
    return list(found.values())
