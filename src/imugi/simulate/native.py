"""Compiles C for this computer and loads it, keeping each library in the user's cache folder."""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import shutil
import sys
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from imugi.support.caches import cache_path
from imugi.support.errors import InputError
from imugi.support.extras import install_hint

_FLAGS = ["-O2", "-g0", "-w", "-shared", "-fPIC", "-fno-strict-aliasing", "-fno-stack-protector"]
_FLAGS += ["-fomit-frame-pointer"]
_FLAGS += ["-Wl,-undefined,dynamic_lookup"] if sys.platform == "darwin" else ["-nostdlib"]
# Zig would use all that this processor has, but other computers may share the cache.
_ANY_PROCESSOR = "-mcpu=baseline"
_SCALARS: dict[str, Any] = {
    "u8": ctypes.c_uint8,
    "u16": ctypes.c_uint16,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "i64": ctypes.c_int64,
    "Handler": ctypes.c_void_p,
    "Service": ctypes.c_void_p,
}


@cache
def runtime_text(*names: str) -> str:
    folder = Path(__file__).with_name("runtime")
    return "".join((folder / name).read_text(encoding="utf-8") for name in names)


_HEADER = re.sub(r"/\*.*?\*/", "", runtime_text("hart.h"), flags=re.S)
# The header's constants, by name.
C = SimpleNamespace(**{name: int(value) for name, value in re.findall(r"(\w+) = (\d+)", _HEADER)})


@cache
def structure(name: str) -> Any:
    """The ctypes class of a structure in `hart.h`."""
    body = _HEADER.partition(f"struct {name} {{")[2].partition("};")[0]
    fields = []
    for kind, members in re.findall(r"(\w+) ([^;]+);", body):
        for star, member, count in re.findall(r"(\*?)(\w+)(?:\[(\d+)\])?", members):
            element = ctypes.c_void_p if star else _SCALARS.get(kind) or structure(kind)
            fields.append((member, element * int(count) if count else element))
    return type(name, (ctypes.Structure,), {"_fields_": fields})


@cache
def run_loop() -> Any:
    return load_library(runtime_text("hart.h", "arena.h", "outcome.h", "pipeline.h", "run.c"))


@cache
def load_library(source: str) -> Any:
    """Its functions are there for the libraries that are loaded after it."""
    key = "\0".join([source, *_FLAGS, _ANY_PROCESSOR, sys.platform, os.uname().machine])
    name = hashlib.sha256(key.encode()).hexdigest()[:32] + ".so"
    path = Path(cache_path("imugi"), name)
    try:
        return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
    except OSError:  # It is missing, or damaged.
        return _build(source, path)


def _build(source: str, path: Path) -> Any:
    import resource
    import subprocess
    import tempfile

    soft, hard = resource.getrlimit(resource.RLIMIT_CPU)
    # A limit that is meant for the simulated program must not stop the compiler.
    lift_limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (hard, hard))
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=path.parent)
    except OSError:  # With nowhere to keep it, it is built each time.
        scratch = tempfile.TemporaryDirectory(prefix="imugi-")
        path = Path(scratch.name, path.name)
    with scratch as folder:
        Path(folder, "part.c").write_text(source, encoding="utf-8")
        command = [*_host_compiler(), *_FLAGS, "part.c", "-o", "part.so"]
        caches = {"ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder}
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **caches},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            preexec_fn=None if soft == hard else lift_limit,
        )
        if done.returncode:
            detail = os.fsdecode(done.stderr).strip()
            raise InputError(f"{command[0]} could not compile the simulator", detail=detail)
        os.replace(Path(folder, "part.so"), path)  # Another process never sees half a file.
        try:
            return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        except OSError as error:
            raise InputError(f"cannot load the simulator: {error}") from None


def _host_compiler() -> list[str]:
    """Zig's comes first, since a build may have made `cc` mean one for RISC-V."""
    package = find_spec("ziglang")
    if package is not None and package.origin is not None:
        return [os.path.join(os.path.dirname(package.origin), "zig"), "cc", _ANY_PROCESSOR]
    if system := shutil.which("cc"):
        return [system]
    raise InputError("the simulator needs a C compiler", detail=install_hint("run"))
