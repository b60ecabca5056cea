"""`imugi link`: joins modules of IR into one."""

from typing import Final

from imugi.cli.flags import CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.opt import OUTPUT_FLAGS, write_module
from imugi.driver.files import protect_inputs, read_module
from imugi.linker.join import link_modules
from imugi.passes.ipo.internalize import internalize
from imugi.support.errors import InputError

FLAGS: Final = [
    *OUTPUT_FLAGS,
    CommandFlag("internalize", "Make internal what the files after the first define"),
]


def main(arguments: list[str]) -> int:
    parsed = parse_flags(arguments, FLAGS)
    if answer_help("link", parsed, FLAGS):
        return 0
    if not parsed.inputs:
        raise InputError("no input files")
    protect_inputs(parsed.value("o", "-"), parsed.inputs)
    modules = [read_module(path) for path in parsed.inputs]
    first = set(modules[0].globals)
    joined = link_modules(modules)
    if parsed.on("internalize"):
        internalize(joined, lambda symbol: symbol in first)
    write_module(joined, parsed)
    return 0
