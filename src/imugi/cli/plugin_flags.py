"""The flags that load plug-ins, and those that plug-ins add."""

from typing import Final

from imugi.cli.flags import Arguments, CommandFlag, parse_flags
from imugi.driver.options import OPTIONS
from imugi.driver.plugins import load_installed_plugins, load_plugin
from imugi.support.errors import InputError

PLUGIN_FLAGS: Final = [
    CommandFlag("load-pass-plugin load", "Load a plug-in (also spelled -load)", "FILE.py"),
    CommandFlag("disable-installed-plugins", "Do not load the plug-ins of installed packages"),
]
_VALUE_NAMES: Final = {"bool": "", "int": "N", "float": "NUMBER"}


def load_plugins(arguments: list[str], flags: list[CommandFlag]) -> list[CommandFlag]:
    """Loads what a command line asks for. Returns `flags` with the plug-ins' options added."""
    early = parse_flags(arguments, flags, partial=True)
    if not early.on("disable-installed-plugins"):
        load_installed_plugins()
    for path in early.values("load-pass-plugin"):
        load_plugin(path)
    added: list[CommandFlag] = []
    for name, option in OPTIONS.current.items():
        if any(name in flag.names for flag in flags):
            raise InputError(f"a plug-in declares the option -{name}, which Imugi already has")
        value = _VALUE_NAMES.get(type(option.value).__name__, "TEXT")
        added.append(CommandFlag(name, f"{option.help} (default: {option.value!r})".strip(), value))
    return flags + added


def set_plugin_options(parsed: Arguments) -> None:
    for name, option in OPTIONS.current.items():
        if parsed.has(name):
            kind = type(option.value)
            text = parsed.value(name)
            try:
                option.value = parsed.on(name) if kind is bool else kind(text)
            except ValueError:
                wanted = "a whole number" if kind is int else "a number"
                raise InputError(f"-{name} needs {wanted}, not '{text}'") from None
