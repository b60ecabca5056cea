"""What the commands do, as calls: reading, verifying, optimising and compiling."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from imugi.api import core
from imugi.api.attributes import settle
from imugi.api.handles import unwrap, wrap
from imugi.api.modules import Module
from imugi.driver import manager
from imugi.driver.files import parse_module, read_module
from imugi.driver.plugins import load_installed_plugins
from imugi.ir.verify import verify_module
from imugi.rewrite.index import forget_matches
from imugi.support.context import Context, current_context, drop_caches
from imugi.support.errors import InputError
from imugi.support.names import to_bytes


@contextmanager
def _forgetting() -> Iterator[None]:
    """Nothing of ours holds on to a module once the caller has it back."""
    try:
        yield
    finally:
        drop_caches()
        forget_matches()


def _trusted(module: core.Module) -> Module:
    module.trust_attributes()
    return wrap(module)


def parse(source: str | bytes) -> Module:
    """The module that this text or bitcode holds. It raises `InputError` if that is not valid."""
    data = to_bytes(source) if isinstance(source, str) else source
    with _forgetting():
        return _trusted(parse_module(data, "<string>"))


def read(path: str | os.PathLike[str]) -> Module:
    """As `parse`, from a file."""
    with _forgetting():
        return _trusted(read_module(os.fspath(path)))


def link(modules: Iterable[Module]) -> Module:
    """A new module that joins these, as `imugi link` does. They are left as they are.

    It raises `InputError` if they clash, as when two define one name.
    """
    from imugi.linker.join import link_modules

    copies: list[core.Module] = []
    for number, module in enumerate(modules):
        verify(module)
        copies.append(module.copy()._ir)
        if copies[-1].path in ("", "<string>"):
            copies[-1].path = f"<module {number}>"
    with _forgetting():
        return _trusted(link_modules(copies)) if copies else Module()


def verify(module: Module) -> None:
    """Raises `InputError` if the module is not valid."""
    own = unwrap(module, core.Module)
    with _forgetting():
        verify_module(own)
        settle(own)


def run_passes(module: Module, passes: str = "default<O2>") -> None:
    """Edits the module in place and in this process, as `imugi opt -passes=` would."""
    load_installed_plugins()
    verify(module)
    with _forgetting():
        manager.run_pipeline(module._ir, passes)
    module._ir.trust_attributes()


def to_bitcode(module: Module) -> bytes:
    """Its bitcode."""
    from imugi.formats.bitcode.writer import write_bitcode

    verify(module)
    return write_bitcode(module._ir)


def compile_module(module: Module, *flags: str) -> bytes:
    """What `imugi llc` writes with these flags, such as `-O0`. The module is left as it is."""
    from imugi.cli import llc
    from imugi.cli.flags import parse_flags
    from imugi.cli.plugin_flags import load_plugins, set_plugin_options

    own = unwrap(module, core.Module)
    arguments = [*flags, "-j1"]  # A caller may have threads, which do not survive a fork.
    with Context(current_context()), _forgetting():  # The flags hold for this call alone.
        parsed = parse_flags(arguments, load_plugins(arguments, llc.FLAGS))
        if parsed.inputs or parsed.has("o"):
            raise InputError("compile_module takes no input or output file")
        set_plugin_options(parsed)
        verify_module(own)
        return llc.compile_with(parse(str(module))._ir, parsed)  # A copy: compiling edits it.
