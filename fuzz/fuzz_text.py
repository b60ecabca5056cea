"""Fuzzes the text reader with atheris: `python fuzz/fuzz_text.py CORPUS [libFuzzer flags]`.

The corpus folder is seeded from the tests' samples. Any input must be refused with InputError, or
else be printed as text that reads again and then prints the same. It must also be written as
bitcode that reads again, or be refused by the writer.
"""

import random
import re
import sys
from pathlib import Path

import atheris

UNWATCHED = [
    "imugi.formats.text.parse.scanner",
    "imugi.formats.bitcode.bit_reader",
    "imugi.formats.bitcode.bit_writer",
]

with atheris.instrument_imports(include=["imugi"], exclude=UNWATCHED):
    from imugi.formats.bitcode.reader import read_bitcode
    from imugi.formats.bitcode.writer import write_bitcode
    from imugi.formats.text.printer import print_module
    from imugi.formats.text.reader import read_text
    from imugi.support.errors import InputError
    from imugi.support.names import to_bytes

SAMPLES = sorted((Path(__file__).parent.parent / "tests").glob("*/samples/*.ll"))
TOKEN = re.compile(rb'[-\w.$%@!#]+|"[^"\n]*"|\n|\S')
LINES = [line for sample in SAMPLES for line in sample.read_bytes().splitlines(True)]
TOKENS = sorted({token for line in LINES for token in TOKEN.findall(line)})


def without_predecessors(module):
    return re.sub(r" *; preds = .*", "", print_module(module))  # Edits change their order.


def try_input(data):
    try:
        module = read_text(data, "input.ll")
    except InputError:
        return
    printed = without_predecessors(module)
    assert without_predecessors(read_text(to_bytes(printed), "input.ll")) == printed
    try:
        written = write_bitcode(module)
    except InputError:
        return
    read_bitcode(written, "output.bc")


def mutate(data, max_size, seed):
    """Mostly edits whole tokens and lines, since most edits of bytes stop at the scanner."""
    chance = random.Random(seed)
    spans = [match.span() for match in TOKEN.finditer(data)]
    if not spans or chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    start, end = chance.choice(spans)
    if chance.random() < 0.25:
        start = data.rfind(b"\n", 0, start) + 1
        end = chance.choice([start, data.find(b"\n", start) + 1 or len(data)])
        return (data[:start] + chance.choice([b"", chance.choice(LINES)]) + data[end:])[:max_size]
    old = data[start:end]
    alike = [data[low:high] for low, high in spans if data[low] == old[0]]
    other = chance.choice(TOKENS)
    new = chance.choice([b"", other, other, old + b" " + other, chance.choice(alike)])
    return (data[:start] + new + data[end:])[:max_size]


def seed(corpus):
    corpus.mkdir(exist_ok=True)
    for sample in SAMPLES:
        (corpus / sample.name).write_bytes(sample.read_bytes())


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, try_input, custom_mutator=mutate)
    atheris.Fuzz()
