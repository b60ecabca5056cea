"""Reads modules by what their bytes are, and writes output whole or not at all."""

import _signal  # `signal` itself is slow to import.
import os
import stat
import sys
from typing import Final

from imugi.ir.module import Module
from imugi.support.errors import InputError
from imugi.support.terminal import report

STANDARD_STREAM: Final = "-"
_BITCODE_MAGIC: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_GET_IR: Final = "To get IR, compile the source with: clang -S -emit-llvm"
_OTHER_MAGIC: Final = [
    (b"\x7fELF", "an ELF object or program", _GET_IR),
    (b"\xcf\xfa\xed\xfe", "a Mach-O object or program", _GET_IR),
    (b"MZ\x90\x00", "a Windows program", _GET_IR),
    (b"\0asm", "a WebAssembly module", _GET_IR),
    (b"!<arch>\n", "an archive", "Take its members out with: ar x"),
    (b"\x1f\x8b", "a gzip file", "Unpack it with: gunzip"),
    (b"\xfd7zXZ\0", "an xz file", "Unpack it with: unxz"),
    (b"PK\x03\x04", "a zip file", "Unpack it with: unzip"),
]
# What a file that does not parse may be: its suffixes, how its lines begin, and what to run.
_OTHER_SOURCES: Final = [
    ("C++ source", ".cpp .cc .cxx .hpp", (b"using namespace ",), "clang++ -S -emit-llvm"),
    ("C source", ".c .h .i", (b"#include", b"#define", b"int main"), "clang -S -emit-llvm"),
    ("Rust source", ".rs", (b"fn main(",), "rustc --emit=llvm-ir"),
    ("assembly", ".s .S", (b".text", b".globl"), "clang -c"),
    ("Python source", ".py", (b"from imugi ",), "imugi opt -load-pass-plugin"),
]


def read_module(path: str, lazy: bool = False) -> Module:
    """Reads text or bitcode from a file, or for "-" from standard input."""
    return parse_module(read_bytes(path), "<stdin>" if path == STANDARD_STREAM else path, lazy)


def read_bytes(path: str) -> bytes:
    try:
        if path != STANDARD_STREAM:
            with open(path, "rb") as file:
                return file.read()
        if sys.stdin is None:
            raise InputError("no input file was named, and standard input is closed")
        if sys.stdin.isatty():
            report("imugi: note: reading standard input; end it with Ctrl-D")
        return sys.stdin.buffer.read()
    except IsADirectoryError:
        raise InputError("this is a directory; name a file inside it", path) from None
    except FileNotFoundError:
        raise InputError(f"no such file{_similar_file(path)}", path) from None
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}", path) from None


def _similar_file(path: str) -> str:
    from imugi.support.names import did_you_mean

    folder, name = os.path.split(path)
    try:
        return did_you_mean(name, sorted(os.listdir(folder or "."))[:5000])
    except OSError:
        return ""


def parse_module(data: bytes, path: str, lazy: bool = False) -> Module:
    if data.startswith(_BITCODE_MAGIC):
        from imugi.formats.bitcode.reader import read_bitcode

        return read_bitcode(data, path, lazy)
    for magic, kind, advice in _OTHER_MAGIC:
        if data.startswith(magic):
            raise InputError(f"this is {kind}, not LLVM IR", path, detail=f"{advice} FILE")
    from imugi.formats.text.reader import read_text

    try:
        return read_text(data, path, lazy)
    except InputError as error:
        raise _as_other_source(data, path) or error from None


def _as_other_source(data: bytes, path: str) -> InputError | None:
    lines = [line.strip() for line in data[:20_000].splitlines()]
    if any(line.startswith((b"define ", b"declare ", b"target ")) for line in lines):
        return None
    suffix = os.path.splitext(path)[1]
    rows = [row for row in _OTHER_SOURCES if suffix in row[1].split()] or [
        row for row in _OTHER_SOURCES if any(line.startswith(row[2]) for line in lines)
    ]
    if not rows:
        return None
    import shlex

    kind, _, _, command = rows[0]
    name = "FILE" if path == "<stdin>" else shlex.quote(path)
    return InputError(f"this is {kind}, not LLVM IR", path, detail=f"Try: {command} {name}")


def is_terminal(path: str) -> bool:
    return path == STANDARD_STREAM and sys.stdout is not None and sys.stdout.isatty()


def protect_inputs(output: str, inputs: list[str]) -> None:
    """Refuses an output that is one of the inputs, by any name or link."""
    if output == STANDARD_STREAM or not os.path.isfile(output):
        return
    for path in inputs:
        if path != STANDARD_STREAM and os.path.isfile(path) and os.path.samefile(path, output):
            raise InputError("the output would replace this input; name another with -o", path)


def write_output(path: str, data: bytes) -> None:
    """Replaces a regular file in one step; writes straight to a device, a pipe or "-"."""
    try:
        if path == STANDARD_STREAM:
            _write_standard_output(data)
        elif not _replace_file(path, data):
            with open(path, "wb") as file:
                file.write(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "<stdout>" if path == STANDARD_STREAM else path
        raise InputError(f"cannot write: {error.strerror}", name) from None


def _write_standard_output(data: bytes) -> None:
    if sys.stdout is None:
        raise InputError("standard output is closed")
    sys.stdout.flush()
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)  # A failure leaves none behind.
    rest = memoryview(data)
    while len(rest):
        rest = rest[stream.write(rest) or 0 :]


def _replace_file(path: str, data: bytes) -> bool:
    """False if `path` is to be written in place."""
    mode = os.stat(path).st_mode if os.path.exists(path) else 0
    if mode and not (stat.S_ISREG(mode) and os.access(path, os.W_OK)):
        return False
    if not path or path.endswith(os.sep) or _is_open_descriptor(path):
        return False
    if not hasattr(_signal, "pthread_sigmask"):
        return _swap_in(path, data, mode)
    blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT, _signal.SIGTERM])
    try:  # A signal waits, so that it leaves no draft behind.
        return _swap_in(path, data, mode)
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, blocked)


def _swap_in(path: str, data: bytes, mode: int) -> bool:
    target = os.path.realpath(path)  # A symbolic link stays one.
    draft = os.path.join(os.path.dirname(target), f".imugi-{os.urandom(6).hex()}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(draft, flags, 0o666)
    except PermissionError:
        return False  # The file may be writable though its folder is not.
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        if mode:
            os.chmod(draft, stat.S_IMODE(mode))
        os.replace(draft, target)
    except BaseException:
        os.unlink(draft)
        raise
    return True


def _is_open_descriptor(path: str) -> bool:
    """`/dev/stdout` may lead to a regular file, which whoever opened it must go on seeing."""
    return os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
