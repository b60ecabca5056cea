"""Fuzzes the bitcode reader with atheris: `python fuzz/fuzz_bitcode.py CORPUS [libFuzzer flags]`.

The corpus folder is seeded from the tests' samples. Any input must be refused with InputError, or
else be printed, and be written as bitcode that reads again.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["imugi"], exclude=["imugi.bitcode.bit_writer"]):
    from imugi.bitcode.reader import read_bitcode
    from imugi.bitcode.writer import write_bitcode
    from imugi.support.errors import InputError
    from imugi.text.printer import print_module
    from imugi.text.reader import read_text

SAMPLES = Path(__file__).parent.parent / "tests" / "bitcode" / "samples"


def try_input(data):
    try:
        module = read_bitcode(data, "input.bc")
        print_module(module)
        written = write_bitcode(module)
    except InputError:
        return
    read_bitcode(written, "output.bc")


def seed(corpus):
    corpus.mkdir(exist_ok=True)
    for sample in SAMPLES.glob("*.ll"):
        module = read_text(sample.read_bytes(), sample.name)
        (corpus / sample.stem).write_bytes(write_bitcode(module))
    for sample in SAMPLES.glob("*.bc"):
        (corpus / sample.stem).write_bytes(sample.read_bytes())


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
