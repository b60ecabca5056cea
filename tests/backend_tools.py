"""Compiles IR with the allocation checker on, and runs it in the emulator."""

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.formats.text.reader import read_text
from imugi.simulate.library import Library


def compiled(text, width=64, features="m", level=2, **fields):
    options = CodegenOptions()
    options.triple = f"riscv{width}"
    options.features = [f"+{name}" for name in features.split()]
    options.level = level
    options.verify = True
    for name, value in fields.items():
        setattr(options, name, value)
    return compile_module(read_text(text.encode(), "test.ll"), options)


def assembly(text, width=64, features="m", level=2, **fields):
    """The instructions, one a line, with single spaces."""
    lines = compiled(text, width, features, level, **fields).decode().splitlines()
    kept = [line for line in lines if line.startswith("\t") and not line.startswith("\t.")]
    return [" ".join(line.split()) for line in kept]


def library(text, width=64, features="m", level=2, imports=None, **fields):
    code = compiled(text, width, features, level, filetype="obj", **fields)
    return Library(code, imports={**arithmetic_library(width), **(imports or {})})


def signed(value, width):
    value %= 1 << width
    return value - (value >> width - 1 << width)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def arithmetic_library(width):
    """Stands in for libgcc's multiplication and division, of one word and of two."""
    operations = {
        "mul": (False, lambda a, b: a * b),
        "udiv": (False, lambda a, b: a // b),
        "umod": (False, lambda a, b: a % b),
        "div": (True, quotient),
        "mod": (True, lambda a, b: a - quotient(a, b) * b),
    }

    def stand_in(size, is_signed, operation):
        def call(_, *words):
            pairs = words[0] | words[1] << width, words[2] | words[3] << width
            values = words[:2] if size == width else pairs
            return operation(*[signed(each, size) if is_signed else each for each in values])

        return call

    modes = {32: "si", 64: "di", 128: "ti"}
    return {
        f"__{name}{modes[size]}3": stand_in(size, is_signed, operation)
        for name, (is_signed, operation) in operations.items()
        for size in (width, 2 * width)
    }
